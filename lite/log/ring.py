"""A sink that stores records in the caller's buffer and formats them later."""

from array import array
from struct import pack_into

from lite._compat import const
from lite._config import FULL, LINE_SIZE, NATIVE
from lite._missing import MISSING
from lite.log._channel import Channel, sleep_us, ticks_ms
from lite.log._export import export, reserve
from lite.log._lines import ensure_sink, lines
from lite.log._record import HEADER, SLACK, pack, read_int, render, unpack
from lite.log._store import COUNT, END, EVICTED, NUMBER, START, append, copy, make_way
from lite.log._stream import put_line

if FULL and NATIVE:
    from lite.log._quick_record import TOOLS, submit_record

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_MAGIC = const(0xB1)
_SEQUENCE = const(8)
_MASK = const((1 << 30) - 1)
_MIN_BUFFER = const(64)
_OVERHEAD = const(32)  # of a record beyond its line: the header, tags and lengths
_MAX_RECORD = const(4096 + _OVERHEAD)
_TRIES = const(20)  # to get the locks for one record, before `drain` leaves the rest for its next call
_WARNING = const(30)


class _Fork:
    """A logger's route to `second`, for records at `level` and above, beside its earlier route."""

    def __init__(self, first: "Any", second: "Any", level: int) -> None:
        self._routes = first, second, level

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
        first, second, floor = self._routes
        if level >= floor:
            second._submit(log, level, rank, fmt, a, b, c, d, e, f, rest)
        if first is not lines or log._sinks:
            first._submit(log, level, rank, fmt, a, b, c, d, e, f, rest)


class Ring(Channel):
    """Keeps whole records in `buffer`, which it empties. When full, it drops the `"oldest"` or `"newest"`."""

    _spare = 0
    _found = 0  # size of the longest record that `recover` found, whose logger's `size` is unknown
    if FULL and NATIVE:
        _submit = submit_record

    def __init__(self, buffer: "Any", drop: str = "oldest") -> None:
        if drop not in ("oldest", "newest"):
            raise ValueError("drop must be 'oldest' or 'newest'")
        if len(buffer) < _MIN_BUFFER or len(bytes(memoryview(buffer)[:1])) > 1:
            raise ValueError("a ring needs a buffer of 64 single bytes or more")
        buffer[0] |= 0  # viper would write even to bytes: let Python refuse them first
        self.buffer = buffer
        self._state = array("i", (0, 0, 0, 0, 0, len(buffer), drop == "newest"))
        self._seen = 0  # the sequence number of the next record out
        self._held = 0  # size of the record that left the buffer for `_record`, and waits for a stream
        self._lost = [0] * 4  # records that were never stored
        self._numbered = 0  # how many of those have a sequence number, so that they leave a gap
        self._late = False  # whether some have none yet
        self._size = 0  # of a line
        self._record = bytearray()
        Channel.__init__(self)
        self._widen(LINE_SIZE)
        self._open()

    def _open(self) -> None:
        self._clear(0, len(self.buffer))

    @staticmethod
    def recover(buffer: "Any", drop: str = "oldest") -> "Ring":
        """A ring that keeps the records it finds in `buffer`, as after a reset. All else reads as empty."""
        return _Recovered(buffer, drop)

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
        return export(self, stream, limit)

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
        self._widen(log._size)
        route = log._route
        if isinstance(route, Ring):
            route = lines if route is self else _Fork(lines, route, 0)
        alone = route is lines and not log._sinks and level <= 0
        log._route = self if alone else _Fork(route, self, level)

    def _widen(self, size: int) -> None:
        """Make room for lines of `size` bytes."""
        if size > self._size:
            reserve(size)
            self._reserve(size + _OVERHEAD + SLACK)
            self._record = self._record + bytes(len(self._buffer) - len(self._record))
            self._size = size
            if FULL and NATIVE:
                self._kit = TOOLS + (self._owner, self._ready, self._buffer, size, self._state, self.buffer)

    def _clear(self, start: int, stop: int) -> None:
        for at in range(start, stop):
            self.buffer[at] = 0

    def _fill(
        self,
        buffer: bytearray,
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
    ) -> int:
        pack_into("<B10sI", buffer, 1, bool(log.timestamp), b"", ticks_ms() & _MASK)  # type: ignore[operator]
        end = min(len(buffer) - SLACK, len(self.buffer))
        return pack(buffer, end, log.name, level, rank, fmt, a, b, c, d, e, f, rest)

    def _lose(self, log: "Any") -> None:
        Channel._lose(self, log)
        Channel._lose(self, self)
        self._late = True

    def _number_losses(self) -> None:
        if self._late:
            self._late = False
            lost = sum(self._lost)
            self._state[NUMBER] = self._state[NUMBER] + lost - self._numbered & _MASK
            self._numbered = lost

    def _deliver(self, log: "Any", level: int, buffer: bytearray, size: int) -> None:
        self._number_losses()
        at = make_way(self._state, self.buffer, size)
        if at < 0:
            self._lose(log)
        else:
            append(self._state, self.buffer, at, buffer, size)

    def _hold(self) -> None:
        """Move the oldest record to `_record`, or first a notice of those that are missing before it."""
        self._number_losses()
        state, buffer, record = self._state, self.buffer, self._record
        start = state[START]
        if state[COUNT]:
            size = copy(record, 0, len(record), buffer, start, start + _size_at(buffer, start))
        else:
            pack_into("<II", record, _SEQUENCE, state[NUMBER], ticks_ms() & _MASK)  # type: ignore[operator]
        number = read_int(record, _SEQUENCE)
        gap = number - self._seen & _MASK
        if gap:  # the notice keeps the time of the record that follows it
            no = MISSING
            size = pack(
                record, _MIN_BUFFER, "lite", _WARNING, None, "%d records dropped", gap, no, no, no, no, no, ()
            )
            pack_into("<H", record, 2, size)
            self._held, self._seen = size, number
        elif state[COUNT]:
            make_way(state, buffer, 0)
            self._held, self._seen = size, number + 1 & _MASK

    def _pump(self, put: "Any", stream: object, limit: "int | None") -> int:
        """Call `put(ring, stream)` for each record in turn, which is in `ring._record[:ring._held]`.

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
                        self._hold()
                finally:
                    self._release[reading]()
                self._flush()
                if writing and self._held:
                    if not put(self, stream):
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


class _Recovered(Ring):
    def _open(self) -> None:
        """Find the records whose checksum holds, and the oldest and newest of them. Clear all between."""
        buffer, state = self.buffer, self._state
        at = clean = 0
        while at + HEADER < len(buffer):
            size = _size_at(buffer, at)
            if buffer[at] == _MAGIC and HEADER < size <= min(_MAX_RECORD, len(buffer) - at):
                found = bytes(memoryview(buffer)[at : at + size])
                number = read_int(found, _SEQUENCE) & _MASK
                again = bytearray(found)
                append(array("i", (0, at, 0, number)), again, 0, again, size)
                if again == found:
                    self._widen(size - _OVERHEAD)
                    lines._reserve(size)
                    self._found = max(self._found, size)
                    if not state[COUNT] or number - self._seen & _MASK > _MASK >> 1:
                        state[START], self._seen = at, number
                    if not state[COUNT] or number - state[NUMBER] & _MASK <= _MASK >> 1:
                        state[END], state[NUMBER] = at + size, number + 1 & _MASK
                    state[COUNT] += 1
                    self._clear(clean, at)
                    clean = at = at + size
                    continue
            at += 1
        self._clear(clean, len(buffer))


def _size_at(buffer: bytearray, start: int) -> int:
    return buffer[start + 2] | buffer[start + 3] << 8


def _put_text(ring: Ring, stream: object) -> bool:
    size = render(ring._record, lines._buffer, max(ring._size, ring._found))
    return put_line(stream, unpack(ring._record)[0], lines._buffer, size)
