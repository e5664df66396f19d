"""A log file of bounded size that spares the flash and survives power cuts and a full disk.

Lines gather in a batch in RAM. Writing it opens the file, appends and closes, so the filesystem commits
each batch and no handle stays open. Nothing is written with the heap locked, or by the callback that delivers
a hard interrupt's lines: those wait in the batch.

Adding to the batch and writing it take different mutexes, so an interrupt's line can arrive during a slow
write. A thread waits for its turn.
"""

import os

from lite._base.buffers import has_single_bytes
from lite._base.compat import MICROPYTHON, const
from lite._base.levels import ERROR
from lite._base.loops import copy
from lite.log._anchor import clocks
from lite.log._headroom import repeat_anchors, with_headroom
from lite.log._mutex import (
    EXITS,
    THREADS,
    UNLOCKED,
    acquire,
    callback_thread,
    heap_is_locked,
    recover,
    this_thread,
)

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from array import array
    from typing import Any, BinaryIO, Union

    from lite.log._mutex import Mutex
    from lite.log._record import Line
    from lite.string import String

    _Bytes = Union[bytes, bytearray, memoryview]
    _Data = Union[_Bytes, str, String, array[int], array[float]]

_RESERVE = const(512)  # bytes beyond a full batch, for lines that arrive while it cannot be written
_SMALLEST_LIMIT = const(128)  # each file holds a note of dropped records, and then some text
_SMALLEST_DATED = const(252)  # in a smaller file, each clock anchor could cause another rotation
_CUT_MARK = const(b"...\n")
_FROM_END = const(2)  # for `seek`
_ST_SIZE = const(6)

_NO_HEAP = MemoryError("no heap to open the log file")  # made at import, while there is heap


def _as_bytes(data: "_Data") -> "_Bytes":
    """`data` as a buffer of single bytes. If it is one already, this needs no heap."""
    if type(data) is bytes or type(data) is bytearray:
        return data
    if MICROPYTHON and type(data) is memoryview and has_single_bytes(data):
        return data
    if isinstance(data, str):
        return data.encode()
    contents = getattr(data, "data", None)  # of a String or a packed Vector
    return bytes(memoryview(contents() if callable(contents) else data))


class RotatingFile:
    """A sink that appends to `path`, and keeps the lines before those in `path + ".1"`.

    The two files never hold more than `limit` bytes. Lines are written when `batch` bytes of them have
    gathered, at once from ERROR up, and by `flush()`. Until a write succeeds, `error` says why the last one
    failed: after an OSError its lines count in `dropped`, and after a MemoryError they wait.
    """

    def __init__(self, path: str, limit: int = 32768, batch: int = 1024) -> None:
        if not (isinstance(limit, int) and isinstance(batch, int)):
            raise TypeError("limit and batch must be ints")
        if limit < _SMALLEST_LIMIT:
            raise ValueError("limit < 128")
        self._path = str(path)
        self._older = self._path + ".1"
        self._room = limit // 2 - len(_CUT_MARK)  # in one file
        self._batch = batch
        self._data = bytearray(batch + _RESERVE)
        self._start = self._end = 0  # `_data[_start:_end]` is not written yet
        self._due = batch  # write once `_end` reaches this
        self._adding = UNLOCKED[:]
        self._writing = UNLOCKED[:]
        self._base = -1  # the file offset at which the current write puts `_data[_start]`, or -1
        self._torn = True  # whether the file may end in the middle of a line
        self._undated = False  # whether the clock's anchor must be repeated, after a rotation or a loss
        self.dropped = self._noted = 0  # `_noted`: how many of those the files have reported
        self.error: "OSError | MemoryError | None" = None

    def write(self, data: "_Data") -> int:
        """Add text or a buffer to the batch as it is. Return its size in bytes, or 0 if it must wait."""
        try:
            data = _as_bytes(data)
            return len(data) if self._put_bytes(0, data, len(data)) else 0
        except MemoryError:
            return 0

    def _put_line(self, line: "Line") -> bool:
        return self._put_bytes(line.level, line.data, line.size)

    def _put_small_line(self, level: int, data: bytes, is_callback: bool) -> bool:
        """Take a line of the small logger, which has a scheduled callback of its own."""
        if not is_callback:
            return self._put_bytes(level, data, len(data))
        try:
            callback_thread[0] = this_thread()
            return self._put_bytes(level, data, len(data))
        finally:
            callback_thread[0] = None

    def _put_bytes(self, level: int, data: "_Bytes", size: int) -> bool:
        """Add `data[:size]` to the batch, all or nothing."""
        if self._end + size > len(self._data):
            self._holding(self._writing, RotatingFile._write_batch, None, None)
        if not self._holding(self._adding, RotatingFile._add, data, size):
            return False
        if level >= ERROR:
            self._due = 0  # write now, or with the next line if that fails
        if self._end >= self._due or self._undated:
            self.flush()
        return True

    def _holding(self, mutex: "Mutex", method: "Any", first: object, second: object) -> object:
        """Return `method(self, first, second)` with `mutex` held, or None if this caller cannot have it.

        The method is not bound, as that would need the heap.
        """
        is_held = False
        try:
            try:
                is_held = acquire(mutex, THREADS and not heap_is_locked())
                result = method(self, first, second) if is_held else None
            finally:
                mutex[is_held] = None
        except EXITS:
            recover(mutex, [])
            raise
        return result

    def _add(self, data: "_Bytes", size: int) -> bool:
        """Copy `data[:size]` to the batch. An empty batch grows to fit it. Hold `_adding`."""
        at = self._end
        if at + size > len(self._data):
            if at:  # the batch cannot be written now
                return False
            self._data = bytearray(size)
        copy(self._data, at, data, 0, size)  # type: ignore[arg-type]
        self._end = at + size
        return True

    def flush(self) -> None:
        """Write and sync the batch. Neither a full disk nor a full heap raises: see `error`."""
        self._holding(self._writing, RotatingFile._write_batch, None, None)
        if self._undated:
            self._undated = False
            self._due = 0  # the anchor is written as soon as it comes
            if not with_headroom(repeat_anchors, None, None):
                self._undated = True

    def _write_batch(self, _first: object, _second: object) -> None:
        """Write the batch and empty it. Hold `_writing`. The arguments are those that `_holding` passes."""
        end = self._end
        if not end or callback_thread[0] == this_thread():
            return
        if with_headroom(RotatingFile._write_to, self, end):
            self._holding(self._adding, RotatingFile._forget, end, None)
        else:
            self.error = _NO_HEAP

    def _write_to(self, end: int) -> None:
        while self._start < end:
            self._write_part(end)

    def _write_part(self, end: int) -> None:
        """Append what fits of `_data[_start:end]`, or else rotate. If that fails, drop it all."""
        start, unreported = self._start, self.dropped - self._noted
        self._base = -1
        try:
            with open(self._path, "a+b") as file:
                self._append(file, end, unreported)
            is_full = self._start == start
            if is_full:
                (os.rename if MICROPYTHON else os.replace)(self._path, self._older)
            else:
                self._noted += unreported
                self._torn = False
                self.error = None
            if (is_full or unreported) and clocks and self._room >= _SMALLEST_DATED:
                self._undated = True
        except OSError as error:
            kept = self._kept()
            if kept >= 0:
                self._noted += unreported
                start += kept
            self.dropped += self._data.count(b"\n", start, end)
            self._start = end
            self._torn = True
            self.error = error

    def _append(self, file: "BinaryIO", end: int, gap: int) -> None:
        """Write the note of `gap` dropped lines and the lines that fit, or nothing if none does."""
        size = file.seek(0, _FROM_END)
        if self._torn and 0 < size <= self._room:
            file.seek(size - 1)
            if file.read(1) != b"\n":
                size += file.write(_CUT_MARK)
        note = b"[lite][WARNING] %d records dropped\n" % gap if gap else b""
        start, stop = self._start, end
        room_end = start + max(0, self._room - size - len(note))
        if room_end < end:
            stop = self._data.rfind(b"\n", start, room_end) + 1
            if not (stop or size):  # a line longer than an empty file
                stop = room_end
        if stop:
            self._base = size + file.write(note)
            file.write(memoryview(self._data)[start:stop])
            self._start = stop  # at once: a board raises Ctrl-C at the next jump

    def _kept(self) -> int:
        """How many bytes of a failed write's lines are in the file. Negative if its note is missing too.

        littlefs keeps nothing of a failed write. FAT keeps what it had room for.
        """
        try:
            return -1 if self._base < 0 else os.stat(self._path)[_ST_SIZE] - self._base
        except OSError:
            return -1

    def _forget(self, end: int, _second: object) -> None:
        """Empty the batch up to `end`. Lines that arrived meanwhile are written soon: one may be an ERROR."""
        copy(self._data, 0, self._data, end, self._end)
        self._start = 0
        self._end -= end
        self._due = 0 if self._end else self._batch
