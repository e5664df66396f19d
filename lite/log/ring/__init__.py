"""A sink that stores records in the caller's buffer and formats them later."""

from builtins import sum  # see `lite.fmt._text`
from struct import pack_into

from lite._base.buffers import holds_bytes
from lite._base.clock import sleep_us, ticks_ms
from lite._base.compat import const
from lite._base.config import LINE_SIZE, NATIVE
from lite._base.levels import TICKS_MASK, TRACE
from lite._base.lock import RELEASE_IF, THREADS
from lite.log._channel import CELLS, Channel, count_loss, heap_is_locked
from lite.log._lines import lines
from lite.log._sinks import ensure_sink, writer_for
from lite.log.ring._export import exporter
from lite.log.ring._pack import INT, INT_SIZE, SLACK, pack, write_int
from lite.log.ring._store import (
    COUNT,
    END,
    EVICTED,
    HEADER,
    MASK,
    NUMBER,
    SEQUENCE,
    START,
    TIME,
    TIMESTAMPED,
    append,
    fetch,
    make_way,
    oldest_size,
    read_int,
    remove,
    size_at,
)
from lite.log.ring._unpack import Origin, is_well_formed, render_fields, unpack

if NATIVE:
    from array import array

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log import Logger
    from lite.log._channel import Line
    from lite.log._sinks import Writer

_BEHIND = const(1 << 29)  # the sign bit of a difference of sequence numbers
_MIN_BUFFER = const(64)
_OVERHEAD = const(32)  # of a record beyond its line: the header, tags and lengths
_MAX_RECORD = const(4096 + _OVERHEAD)
_TRIES = const(20)  # to get the locks for one record, before `drain` leaves the rest for its next call
_PAUSE = const(50)  # us between them

# The fields of a notice, but for its value: level 30, the name, no rank, the format.
_NOTICE = const(b"\x1e\xf4\x04\x00lite\xf1\xf4\x12\x00%d records dropped")
_NOTICE_SIZE = const(30)


class _Fork(tuple):  # type: ignore[type-arg]
    """A logger's route to two: its earlier route, a ring, and the lowest level that goes to that ring."""

    def _submit(
        self,
        log: "Logger",
        level: int,
        rank: object,
        fmt: object,
        a: object,
        b: object,
        c: object,
        d: object,
        e: object,
        f: object,
        rest: "tuple[object, ...]",
    ) -> None:
        first, second, floor = self
        if level >= floor:
            second._submit(log, level, rank, fmt, a, b, c, d, e, f, rest)
        if first is not lines or log._sinks:
            first._submit(log, level, rank, fmt, a, b, c, d, e, f, rest)


class Ring(Channel):
    """Keeps whole records in `buffer`, which it empties. When full, it drops the `"oldest"` or `"newest"`."""

    def __init__(self, buffer: bytearray, drop: str = "oldest", _keep: bool = False) -> None:
        if drop not in ["oldest", "newest"]:
            raise ValueError("drop must be 'oldest' or 'newest'")
        if not holds_bytes(buffer, 0) or (room := len(buffer)) < _MIN_BUFFER:
            raise ValueError("a ring's buffer needs 64 single bytes or more, unsigned")
        Channel.__init__(self)
        self.buffer = buffer
        self._state: "array[int]" = [0, 0, 0, 0, 0, room, drop == "newest"]  # type: ignore[assignment]
        if NATIVE:  # viper reads arrays
            self._state = array("i", self._state)
        self._lost = [0] * CELLS  # records that were never stored. Each leaves a gap in the numbers
        self._seen = -1  # the last sequence number that has left, as a record or in a notice
        self._held = 0  # size of the record that left the buffer for `_record`, and waits for a stream
        self._record = bytearray()
        self._longest = 0  # of a new record
        self._origin = Origin(0)
        writer_for(self)  # loads the writer for streams in Python, so that a drain needs no heap
        self._widen(LINE_SIZE, _OVERHEAD)
        at = 0
        while at < room:  # clear all that is not a record to keep
            if size := _keep and self._adopt(at):
                at += size
            else:
                buffer[at] = 0
                at += 1

    @staticmethod
    def recover(buffer: bytearray, drop: str = "oldest") -> "Ring":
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
        return self._pump(stream, limit, False, TICKS_MASK)

    def export(self, stream: object = None, limit: "int | None" = None) -> int:
        """Like `drain`, but as frames for `lite decode`."""
        return self._pump(stream, limit, True, TICKS_MASK)

    async def drain_forever(
        self,
        stream: object = None,
        limit: int = 4,
        period: float = 0.05,
        frames: bool = False,
        turn: float = 0.002,
    ) -> None:
        """An asyncio task that drains, or exports. When idle, it looks every `period` seconds.

        It lets other tasks run after `limit` records, or after the first that ends `turn` seconds or more.
        """
        from asyncio import sleep

        milliseconds = int(turn * 1000)
        while True:
            await sleep(0 if self._pump(stream, limit, frames, milliseconds) and len(self) else period)

    def _join(self, log: "Logger", level: int, replace: bool) -> None:
        """Add this ring to the logger's route, for records from `level` up, or `replace` all its sinks."""
        self._widen(log._size, _OVERHEAD)
        route: "Any" = lines if replace else log._route
        if isinstance(route, Ring):
            route = lines if route is self else _Fork((lines, route, TRACE))
        alone = route is lines and (replace or not log._sinks) and level <= TRACE
        log._route = self if alone else _Fork((route, self, level))  # type: ignore[assignment]
        if replace:
            log._sinks = ()

    def _widen(self, size: int, overhead: int) -> None:
        """Make room for lines of `size` bytes, and records of `overhead` more."""
        exporter.reserve(size)
        self._reserve(size + overhead + SLACK)
        room = len(self._line.buffer)
        if more := room - len(self._record):
            self._record = self._record + bytes(more)
        self._origin._size = max(self._origin._size, size)
        self._longest = min(room - SLACK, len(self.buffer))

    def _adopt(self, at: int) -> int:
        """If a sound record lies at `at`, count it in and return its size. Else 0."""
        size = size_at(self.buffer, at, min(at + _MAX_RECORD, len(self.buffer)))
        if not size:
            return 0
        record = bytearray(size)
        if not (fetch(record, self.buffer, at, size) and is_well_formed(record, size)):
            return 0
        self._widen(size, 0)  # with an overhead, records could grow at each reset
        state, number = self._state, read_int(record, SEQUENCE) & MASK
        first = not state[COUNT]
        if first or (number - 1 - self._seen) & _BEHIND:
            state[START], self._seen = at, number - 1
        if first or not (number - state[NUMBER]) & _BEHIND:
            state[END], state[NUMBER] = at + size, (number + 1) | ~MASK
        state[COUNT] += 1
        return size

    # The way in.

    _fill = pack

    def _lose(self, log: "Logger") -> None:
        count_loss(log._lost)
        count_loss(self._lost)

    # @micropython.native
    def _deliver(self, line: "Line") -> None:
        state = self._state
        if make_way(state, self.buffer, line.size) < 0:
            self._lose(line.log)
        else:
            write_int(line.data, SEQUENCE, (state[NUMBER] + sum(self._lost)) & MASK)
            append(state, self.buffer, line.data, line.size)

    # The way out.

    def _line_size(self) -> int:
        return self._origin._size

    def _disown(self, count: int) -> None:
        """Report the last `count` records that left as dropped."""
        self._seen -= count
        self._state[EVICTED] += count

    def _pump(self, stream: object, limit: "int | None", frames: bool, milliseconds: int) -> int:
        """Move records to `stream` until `limit` have gone or the time is up, and return how many."""
        ensure_sink(stream)
        if isinstance(stream, Ring):
            raise TypeError("a ring is not a stream")
        if limit is None:  # what is here now, each with a notice: a busy logger must not keep us for ever
            limit = 2 * len(self) + 8
        write, began = writer_for(stream), ticks_ms()
        self._flush()
        done = 0
        while done < limit:
            if done and (ticks_ms() - began) & TICKS_MASK >= milliseconds:
                if not frames:
                    break
                limit = done + 1  # so that no record is left in an unsent frame
            writing = False
            try:
                for _ in range(_TRIES):
                    writing = writing or lines._line.lock.acquire(0)
                    if (writing and (self._held or self._hold())) or not THREADS or heap_is_locked():
                        break
                    sleep_us(_PAUSE)  # another thread has a lock
                if not (writing and self._held and self._send(stream, write, frames, done + 1 == limit)):
                    break
                self._held = 0
                done += 1
            except Exception:
                break
            finally:
                RELEASE_IF[writing](lines._line.lock)
                lines._flush()
        return done

    def _send(self, stream: object, write: "Writer", frames: bool, last: bool) -> bool:
        """Give the record in hand to `stream`, and return whether that took it."""
        if frames:
            return exporter.put(self, stream, last or not self._state[COUNT])
        exporter.abandon(self)
        record, origin = self._record, self._origin
        origin.timestamp, origin.time = record[TIMESTAMPED], read_int(record, TIME)
        render_fields(lines._line, origin, unpack(record, HEADER, self._held))
        return write(stream, lines._line)

    def _hold(self) -> bool:
        """Have the next record in `_record`, if there is one. False if a log call is using the buffer."""
        own = False
        try:
            own = self._line.lock.acquire(0)
            if own:
                self._take_oldest()
        finally:
            RELEASE_IF[own](self._line.lock)
        self._flush()
        return own

    def _take_oldest(self) -> None:
        """Move the oldest sound record to `_record`, or first a notice of those missing before it."""
        state, buffer, record = self._state, self.buffer, self._record
        upcoming = (state[NUMBER] + sum(self._lost)) & MASK
        unseen = (upcoming - 1 - self._seen) & MASK
        timestamped = record[TIMESTAMPED]
        while state[COUNT]:
            size = oldest_size(state, buffer)
            if 0 < size <= len(record) and fetch(record, buffer, state[START], size):
                gap = (read_int(record, SEQUENCE) - 1 - self._seen) & MASK
                if gap < unseen:  # or else it is from another ring on the same buffer
                    break
            remove(state, buffer, 0, 0)
        else:
            gap, record[TIMESTAMPED] = unseen, timestamped
            write_int(record, TIME, ticks_ms() & TICKS_MASK)
        if gap:  # the notice keeps the time of the record that follows it
            pack_into("<30sBi", record, HEADER, _NOTICE, min(gap, INT), gap)
            size = HEADER + _NOTICE_SIZE + (1 if gap < INT else 1 + INT_SIZE)
            self._held, self._seen = size, (upcoming - 1 - (unseen - gap)) & MASK
        elif state[COUNT]:
            remove(state, buffer, size, 0)
            self._held, self._seen = size, read_int(record, SEQUENCE)
