"""A sink that stores records in the caller's buffer and formats them later."""

from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.config import FULL, LINE_SIZE, NATIVE
from lite._base.loops import copy
from lite.log._channel import Channel, lines
from lite.log._clock import sleep_us, ticks_ms
from lite.log._lines import ensure_sink
from lite.log._stream import put_line
from lite.log.ring._export import put_frame, reserve
from lite.log.ring._record import (
    HEADER,
    SEQUENCE,
    SIZE,
    SLACK,
    TIME,
    pack,
    pack_notice,
    read_int,
    read_size,
    unpack,
)
from lite.log.ring._store import COUNT, END, EVICTED, MAGIC, MASK, NUMBER, START, append, make_way

if NATIVE:
    from array import array
if FULL and NATIVE:
    from lite.log.ring._quick_record import TOOLS, submit_record

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_BEHIND = const(1 << 29)  # the sign bit of a difference of sequence numbers
_MIN_BUFFER = const(64)
_OVERHEAD = const(32)  # of a record beyond its line: the header, tags and lengths
_MAX_RECORD = const(4096 + _OVERHEAD)
_TRIES = const(20)  # to get the locks for one record, before `drain` leaves the rest for its next call


class _Fork(tuple):  # type: ignore[type-arg]
    """A logger's route to two: its earlier route, a ring, and the lowest level that goes to that ring."""

    def _submit(
        self,
        log: "Any",
        level: int,
        rank: object,
        fmt: object,
        a: object,
        b: object,
        c: object,
        d: object,
        e: object,
        f: object,
        rest: object,
    ) -> None:
        first, second, floor = self
        if level >= floor:
            second._submit(log, level, rank, fmt, a, b, c, d, e, f, rest)
        if first is not lines or log._sinks:
            first._submit(log, level, rank, fmt, a, b, c, d, e, f, rest)


class Ring(Channel):
    """Keeps whole records in `buffer`, which it empties. When full, it drops the `"oldest"` or `"newest"`."""

    _spare = 0
    _fill = pack
    _submit = submit_record if FULL and NATIVE else Channel._send

    def __init__(self, buffer: "Any", drop: str = "oldest", _keep: bool = False) -> None:
        if drop not in ["oldest", "newest"]:
            raise ValueError("drop must be 'oldest' or 'newest'")
        room = len(buffer)
        usable = room >= _MIN_BUFFER and len(bytes(memoryview(buffer)[:1])) == 1
        if not MICROPYTHON:
            usable = usable and memoryview(buffer).format.endswith("B")
        if usable:
            # Only a write shows that a board's bytes are signed, or read-only, which viper would not notice.
            buffer[0] |= 128  # a record that starts here has this bit already
        if not usable or buffer[0] < 0:
            raise ValueError("a ring needs 64 single bytes or more, unsigned")
        self.buffer = buffer
        self._state: "array[int]" = [0, 0, 0, 0, 0, room, drop == "newest"]  # type: ignore[assignment]
        self._lost = [0] * 4  # records that were never stored. Each leaves a gap in the numbers
        if NATIVE:  # viper reads arrays
            self._state, self._lost = array("i", self._state), array("i", self._lost)  # type: ignore[assignment]
        self._seen = -1  # the last sequence number that has left, as a record or in a notice
        self._held = 0  # size of the record that left the buffer for `_record`, and waits for a stream
        self._size = 0  # of a line
        self._record = bytearray()
        Channel.__init__(self)
        self._widen(LINE_SIZE, _OVERHEAD)
        at = 0
        while at < room:  # clear all that is not a record to keep
            if size := _keep and buffer[at] == MAGIC and _adopt(self, at, room - at):
                at += size
            else:
                buffer[at] = 0
                at += 1

    @staticmethod
    def recover(buffer: "Any", drop: str = "oldest") -> "Ring":
        """A ring that keeps the records it finds in `buffer`, as after a reset. All else reads as empty."""
        return Ring(buffer, drop, True)

    def __len__(self) -> int:
        """The number of records that wait."""
        return self._state[COUNT] + (self._held > 0)

    @property
    def dropped(self) -> int:
        """How many records were overwritten or refused."""
        return self._state[EVICTED] + sum(self._lost)

    def drain(self, stream: object = None, limit: "int | None" = None) -> int:
        """Move up to `limit` records to `stream` as text lines, and return how many.

        If the stream fails, this stops and the record waits for the next call.
        """
        return self._pump(_put_text, stream, limit)

    def export(self, stream: object = None, limit: "int | None" = None) -> int:
        """Like `drain`, but as frames for `lite decode`."""
        return self._pump(put_frame, stream, limit)

    async def drain_forever(
        self, stream: object = None, limit: int = 4, period: float = 0.05, frames: bool = False
    ) -> None:
        """An asyncio task: drain, or export, `limit` records at a time; when idle, look every `period` s."""
        from asyncio import sleep

        move = self.export if frames else self.drain
        while True:
            await sleep(0 if move(stream, limit) == limit else period)

    def _join(self, log: "Any", level: int) -> None:
        """Add this ring to the logger's route, for records from `level` up."""
        self._widen(log._size, _OVERHEAD)
        route = log._route
        if isinstance(route, Ring):
            route = lines if route is self else _Fork((lines, route, 0))
        alone = route is lines and not log._sinks and level <= 0
        log._route = self if alone else _Fork((route, self, level))

    def _widen(self, size: int, overhead: int) -> None:
        """Make room for lines of `size` bytes, and records of `overhead` more."""
        reserve(size)
        self._reserve(size + overhead + SLACK)
        if more := len(self._buffer) - len(self._record):
            self._record = self._record + bytes(more)
        self._size = max(self._size, size)
        if FULL and NATIVE:
            longest = min(len(self._buffer) - _OVERHEAD - SLACK, len(self.buffer))
            parts = self._owner, self._ready, self._buffer, longest, self._state, self._lost, self.buffer
            self._kit = TOOLS + parts

    def _lose(self, log: "Any") -> None:
        lines._lose(log)
        Channel._lose(self, self)

    def _deliver(self, log: "Any", level: int, record: bytearray, size: int) -> None:
        state, buffer = self._state, self.buffer
        at = make_way(state, buffer, size)
        if at < 0:
            self._lose(log)
        else:
            pack_into("<I", record, SEQUENCE, state[NUMBER] + sum(self._lost) & MASK)
            append(state, buffer, at, record, size)

    def _pump(self, put: "Any", stream: object, limit: "int | None") -> int:
        """Call `put(ring, stream, last)` for each record in turn, which is in `ring._record[:ring._held]`.

        `put` returns whether the stream took it; if not, it comes again. It runs under the owner lock
        of `lines`, so it may use `_record.unpack`, `lines._buffer` and `put_line`.
        """
        ensure_sink(stream)
        if isinstance(stream, Ring):
            raise TypeError("a ring is not a stream")
        if limit is None:  # what is here now, each with a notice: a busy logger must not keep us for ever
            limit = 2 * len(self) + 8
        done = 0
        tries = _TRIES
        while done < limit and tries:
            writing = reading = False
            try:
                self._flush()
                writing = lines._owner.acquire(0)
                try:
                    reading = writing and not self._held and self._owner.acquire(0)
                    if reading:
                        _hold(self)
                finally:
                    self._release[reading]()
                self._flush()
                if writing and self._held:
                    if not put(self, stream, done + 1 == limit):
                        break
                    self._held = 0
                    done += 1
                    tries = _TRIES
                elif reading and not self:
                    break
                else:
                    tries -= 1
                    sleep_us(50)
            except Exception:
                break
            finally:
                lines._release[writing]()
                lines._flush()
        return done


def _adopt(ring: Ring, at: int, room: int) -> int:
    """If a sound record lies in the `room` bytes from `at`, count it in and return its size. Else 0."""
    buffer, state = ring.buffer, ring._state
    size = room > HEADER and read_size(buffer, at + SIZE)
    if not HEADER < size <= min(_MAX_RECORD, room):
        return 0
    found = bytes(buffer[at : at + size])
    again, trial = bytearray(found), state[:]
    trial[END] = at
    append(trial, again, 0, again, size)  # gives it the checksum that a record here must have
    if again != found:
        return 0
    ring._widen(size, 0)  # with an overhead, records could grow at each reset
    number = read_int(found, SEQUENCE)
    first = not state[COUNT]
    if first or number - 1 - ring._seen & _BEHIND:
        state[START], ring._seen = at, number - 1
    if first or not number - state[NUMBER] & _BEHIND:
        state[END], state[NUMBER] = at + size, number + 1 | ~MASK
    state[COUNT] += 1
    return size


def _hold(ring: Ring) -> None:
    """Move the oldest record to `ring._record`, or first a notice of those that are missing before it."""
    state, buffer, record = ring._state, ring.buffer, ring._record
    start = state[START]
    if state[COUNT]:
        size = copy(record, 0, buffer, start, start + min(read_size(buffer, start + SIZE), len(record)))
        number = read_int(record, SEQUENCE)
    else:
        pack_into("<I", record, TIME, ticks_ms() & MASK)  # type: ignore[operator]
        number = state[NUMBER] + sum(ring._lost) & MASK
    if gap := number - 1 - ring._seen & MASK:  # the notice keeps the time of the record that follows it
        ring._held, ring._seen = pack_notice(record, gap), number - 1
    elif state[COUNT]:
        make_way(state, buffer, 0)
        ring._held, ring._seen = size, number


def _put_text(ring: Ring, stream: object, last: bool) -> bool:
    record, line = ring._record, lines._buffer
    level, name, rank, fmt, a, b, c, d, e, f = unpack(record, HEADER, ring._held)
    time = read_int(record, TIME) if record[1] else -1
    size = lines._fill(line, ring._size, time, name, level, rank, fmt, a, b, c, d, e, f, ())
    return put_line(stream, level, line, size)
