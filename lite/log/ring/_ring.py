"""The Ring: its buffer, what a reset left there, and the way out to a stream."""

import sys
from struct import pack_into

from lite._base.buffers import holds_bytes
from lite._base.clock import ticks_ms, ticks_us
from lite._base.compat import const
from lite._base.config import LINE_SIZE, NATIVE
from lite._base.levels import TICKS_MASK
from lite.log._channel import (
    MUTEX,
    OWNERS,
    QUEUE,
    flush,
    new_route,
    prepare,
    run_as_owner,
    serve,
)
from lite.log._interrupts import HARD_INTERRUPT, charge, find_caller, is_resting, jobs
from lite.log._lines import lines, reserve_lines
from lite.log._mutex import EXITS, acquire, disable_irq, enable_irq, recover
from lite.log._render import render
from lite.log._sinks import writer_for
from lite.log.ring._export import exporter
from lite.log.ring._fill import rings, splitter
from lite.log.ring._pack import INT, INT_SIZE, reserve_record
from lite.log.ring._store import (
    COUNT,
    DROPPED,
    END,
    HEADER,
    MASK,
    NUMBER,
    SEQUENCE,
    START,
    TIME,
    TIMESTAMPED,
    fetch,
    oldest_size,
    read_int,
    remove,
    size_at,
    write_int,
)
from lite.log.ring._unpack import Origin, is_well_formed, unpack

if NATIVE:
    from array import array

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._channel import Route
    from lite.log._logger import Logger
    from lite.log._sinks import Writer

_BEHIND = const(1 << 29)  # the sign bit of a difference of sequence numbers
_MIN_BUFFER = const(64)
_OVERHEAD = const(32)  # of a record beyond its line: the header, tags and lengths
_MAX_RECORD = const(4096 + _OVERHEAD)
_MOST_DEFERRED = const(4)  # rings, which fit in a list without the heap

# Under overload nearly every record follows a loss. So a notice costs credit, which records earn.
_NOTICE_COST = const(16)
_FULL_CREDIT = const(4 * _NOTICE_COST)

# The fields of a notice, but for its value: level 30, the name, no rank, the format.
_NOTICE = const(b"\x1e\xf4\x04\x00lite\xf1\xf4\x12\x00%d records dropped")
_NOTICE_SIZE = const(30)


_deferred: "list[Ring]" = []  # those that a hard interrupt has asked to drain to the console


def _is_console(stream: object) -> bool:
    """Whether a hard interrupt that writes to `stream` may wait for ever on the code that it stopped."""
    return stream is None or type(stream) is type(sys.stdout) or stream is getattr(sys.stdout, "buffer", None)


def _drain_deferred(_: object) -> None:
    while _deferred and not is_resting():
        start = ticks_us()
        state = disable_irq()
        ring = _deferred.pop()
        enable_irq(state)
        stream, limit, frames = ring._request
        ring._move(stream, limit, frames, TICKS_MASK, may_wait=False)
        charge(start, HARD_INTERRUPT)


jobs.append((_drain_deferred, None))


class Ring:
    """Keeps whole records in `buffer`, which it empties. When full, it drops the `"oldest"` or `"newest"`."""

    def __init__(self, buffer: bytearray, drop: str = "oldest", _keep: bool = False) -> None:
        if drop not in ["oldest", "newest"]:
            raise ValueError("drop must be 'oldest' or 'newest'")
        if not holds_bytes(buffer, 0) or (room := len(buffer)) < _MIN_BUFFER:
            raise ValueError("a ring's buffer needs 64 single bytes or more, unsigned")
        self.buffer = buffer
        self._state: "array[int]" = [0, 0, 0, 0, 0, room, drop == "newest"]  # type: ignore[assignment]
        if NATIVE:  # viper reads arrays
            self._state = array("i", self._state)
        self._seen = -1  # the last sequence number that has left, or that `_unreported` counts
        self._unreported = 0  # missing records that are still to get a notice
        self._credit = _FULL_CREDIT
        self._request: "list[Any]" = [None, None, False]  # the arguments of a deferred drain
        self._held = 0  # size of the record that left the buffer for `_record`, and waits for a stream
        self._record = bytearray()
        self._longest = 0  # of a new record
        self._origin = Origin(0)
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
        return self._state[DROPPED]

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

    def _attach(self, log: "Logger", level: int) -> "Route":
        self._widen(log._size, _OVERHEAD)
        return new_route(rings, log, self, level)

    def _widen(self, size: int, overhead: int) -> None:
        """Make room for lines of `size` bytes, and for records of `overhead` more."""
        longest = min(size + overhead, len(self.buffer))
        if size > self._origin._size or longest > self._longest:
            prepare(lines, self._reserve_for_draining, (size, longest))
            prepare(rings, self._reserve_for_storing, (size, longest))

    def _reserve_for_draining(self, sizes: "tuple[int, int]") -> bool:
        size, longest = sizes
        writer_for(self)  # loads the writer for streams in Python, so that a drain needs no heap
        reserve_lines(size)
        exporter.reserve(size)
        self._record.extend(bytes(max(0, longest - len(self._record))))
        self._origin._size = max(self._origin._size, size)
        return True

    def _reserve_for_storing(self, sizes: "tuple[int, int]") -> bool:
        size, longest = sizes
        splitter._reserve(size)
        reserve_record(longest)
        self._longest = max(self._longest, longest)
        return True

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

    def _line_size(self) -> int:
        return self._origin._size

    def _disown(self, count: int) -> None:
        """Report the last `count` records that left as dropped."""
        self._unreported += count
        self._state[DROPPED] += count

    def _pump(self, stream: object, limit: "int | None", frames: bool, milliseconds: int) -> int:
        """Call `_move`, or in a hard interrupt leave the console to a scheduled callback."""
        if isinstance(stream, Ring):
            raise TypeError("a ring is not a stream")
        if find_caller(lines[OWNERS]) < HARD_INTERRUPT:
            return self._move(stream, limit, frames, milliseconds, may_wait=True)
        if not _is_console(stream):
            return self._move(stream, limit, frames, milliseconds, may_wait=False)
        self._request[0], self._request[1], self._request[2] = stream, limit, frames
        if self not in _deferred and len(_deferred) < _MOST_DEFERRED:
            _deferred.append(self)
        return 0

    def _move(
        self, stream: object, limit: "int | None", frames: bool, milliseconds: int, may_wait: bool
    ) -> int:
        """Move records to `stream` until `limit` have gone or the time is up, and return how many."""
        write = writer_for(stream)
        began = ticks_ms()
        if limit is None:  # what is here now, each with a notice: a busy logger must not keep us for ever
            limit = 2 * len(self) + _NOTICE_COST + 2
        done = 0
        while done < limit:
            if done and (ticks_ms() - began) & TICKS_MASK >= milliseconds:
                if not frames:
                    break
                limit = done + 1  # so that no record is left in an unsent frame
            is_owner = False
            try:
                try:
                    is_owner = acquire(lines[MUTEX], may_wait)
                    if is_owner and not self._held:
                        run_as_owner(rings, may_wait, Ring._take_oldest, self)
                        flush(rings)
                    if not (is_owner and self._held and self._send(stream, write, frames, done + 1 == limit)):
                        break
                    self._held = 0
                    done += 1
                finally:
                    lines[MUTEX][is_owner] = None
                    if may_wait:
                        flush(lines)
            except EXITS:
                recover(lines[MUTEX], lines[QUEUE])
                raise
            except Exception:
                break
        return done

    def _send(self, stream: object, write: "Writer", frames: bool, is_last: bool) -> bool:
        """Give the record in hand to `stream`, and return whether that took it."""
        if frames:
            return exporter.put(self, stream, is_last or not self._state[COUNT])
        exporter.abandon(self)
        stored = self._record
        self._origin.timestamp = stored[TIMESTAMPED] > 0
        return write(stream, render(unpack(self._origin, read_int(stored, TIME), stored, HEADER, self._held)))

    def _take_oldest(self) -> None:
        """Move the oldest sound record to `_record`, or first a notice of those missing before it."""
        if not self._state[COUNT]:
            serve(rings)  # which reports the last losses, even in a rest
        size = self._fetch_oldest()
        missing = self._unreported
        if missing and (self._credit >= _NOTICE_COST or self._state[COUNT] <= 1):
            # The notice keeps the time of the record that follows it.
            pack_into("<30sBi", self._record, HEADER, _NOTICE, min(missing, INT), missing)
            self._held = HEADER + _NOTICE_SIZE + (1 if missing < INT else 1 + INT_SIZE)
            self._unreported = 0
            self._credit = max(0, self._credit - _NOTICE_COST)
        elif size:
            remove(self._state, self.buffer, size, 0)
            self._held, self._seen = size, read_int(self._record, SEQUENCE)
            self._credit = min(self._credit + 1, _FULL_CREDIT)
        if not self._state[COUNT]:
            self._credit = _FULL_CREDIT

    def _fetch_oldest(self) -> int:
        """Copy the oldest sound record to `_record` and return its size, or 0. Count the gap before it."""
        state, buffer, stored = self._state, self.buffer, self._record
        last = (state[NUMBER] & MASK) - 1
        unseen = (last - self._seen) & MASK
        timestamped = stored[TIMESTAMPED]
        while state[COUNT]:
            size = oldest_size(state, buffer)
            if 0 < size <= len(stored) and fetch(stored, buffer, state[START], size):
                gap = (read_int(stored, SEQUENCE) - 1 - self._seen) & MASK
                if gap < unseen:  # or else it is from another ring on the same buffer
                    break
            remove(state, buffer, 0, 0)
        else:
            size, gap = 0, unseen
            stored[TIMESTAMPED] = timestamped
            write_int(stored, TIME, ticks_ms() & TICKS_MASK)
        self._seen = (last - (unseen - gap)) & MASK
        self._unreported += gap
        return size
