"""A log file of bounded size that spares the flash and survives power cuts and a full disk.

Lines gather in a batch in RAM. Writing it opens the file, appends and closes, so the filesystem commits
each batch and no handle stays open. With the heap locked `open` fails before it touches the filesystem,
which keeps hard interrupts out of that: their lines wait in the batch.

Adding to the batch and writing it take different locks, so a line can arrive during a slow write. Nobody
waits for either lock.
"""

import os

from lite._base.compat import MICROPYTHON, const
from lite._base.lock import Lock
from lite._base.loops import copy

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_RESERVE = const(512)  # bytes beyond a full batch, for lines that arrive while it cannot be written
_SMALLEST_LIMIT = const(128)  # each file holds a note of dropped records, and then some text
_CUT_MARK_SIZE = const(4)
_ERROR = const(40)


class RotatingFile:
    """A sink that appends to `path`, and keeps the lines before those in `path + ".1"`.

    The two files never hold more than `limit` bytes. Lines are written when `batch` bytes of them have
    gathered, at once from ERROR up, and by `flush()`. `dropped` counts those that could not be written,
    and `error` is the OSError that says why, until a write succeeds.
    """

    def __init__(self, path: str, limit: int = 32768, batch: int = 1024) -> None:
        if limit < _SMALLEST_LIMIT:
            raise ValueError("limit < 128")
        path = str(path)
        self._file = path, path + ".1", (limit >> 1) - _CUT_MARK_SIZE, batch
        self._data = bytearray(batch + _RESERVE)
        self._start = self._end = 0  # `_data[_start:_end]` is not written yet
        self._due = batch  # write once `_end` reaches this
        self._add = add = Lock()
        self._lock = lock = Lock()
        # Chosen by index, not by `if`: KeyboardInterrupt strikes at jumps, and must not skip a release.
        self._free: "Any" = int, add.release, lock.release
        self.dropped = self._noted = 0  # `_noted`: how many of those the files tell of
        self.error: "OSError | None" = None
        self._torn: object = True  # whether the file may end in the middle of a line

    def write(self, data: "str | bytes | bytearray | memoryview") -> int:
        """Add lines, such as frames, to the batch as they are. Return 0 if it cannot take them now."""
        if isinstance(data, str):
            data = data.encode()
        return self._put_line(0, data, len(data)) * len(data)

    def _put_line(self, level: int, data: "Any", end: int) -> bool:
        """Add `data[:end]` to the batch, all or nothing."""
        if self._end + end > len(self._data):
            self.flush()
        adding = self._add.acquire(0)
        try:
            if not adding:
                return False
            at = self._end
            if at + end > len(self._data):
                if at:  # the batch cannot be written now
                    return False
                self._data = bytearray(end)
            copy(self._data, at, data, 0, end)
            self._end = at + end
        finally:
            self._free[adding]()
        if level >= _ERROR:
            self._due = 0  # stays so if this line cannot be written now
        if self._end >= self._due:
            self.flush()
        return True

    def flush(self) -> None:
        """Write and sync the batch. A full disk does not raise: see `dropped` and `error`."""
        adding = False
        writing = self._lock.acquire(0)
        try:
            if not writing:
                return
            path, older, room, batch = self._file
            end = self._end
            data = self._data
            while (start := self._start) < end:
                base: "Any" = None  # where `data[start]` goes in the file
                try:
                    with open(path, "a+b") as file:
                        size = file.seek(0, 2)
                        if self._torn and 0 < size <= room:
                            file.seek(size - 1)
                            if file.read(1) != b"\n":
                                size += file.write(b"...\n")
                        gap = self.dropped - self._noted
                        note = b"[lite][WARNING] %d records dropped\n" % gap if gap else b""
                        stop = end
                        fits = start + max(0, room - size - len(note))
                        if fits < end:  # take whole lines, unless one is longer than an empty file
                            stop = data.rfind(b"\n", start, fits) + 1 or fits * (not size)
                        if stop:
                            base = size + file.write(note)
                            file.write(memoryview(data)[start:stop])
                            self._start = stop  # before the next jump, where Ctrl-C would strike
                    if stop:
                        self._noted += gap
                        self._torn = self.error = None
                    else:
                        (os.rename if MICROPYTHON else os.replace)(path, older)
                except OSError as error:
                    try:  # littlefs keeps nothing of a failed write; FAT keeps what it had room for
                        kept = os.stat(path)[6] - base
                        if kept >= 0:
                            self._noted += gap
                            start += kept
                    except Exception:  # no file, or the write was not reached
                        pass
                    self.dropped += data.count(b"\n", start, end)
                    self._start = end
                    self._torn = self.error = error
            if adding := self._add.acquire(0):
                # Keep the lines that arrived meanwhile, and write them soon: one may be an ERROR.
                copy(self._data, 0, self._data, end, self._end)
                self._start = 0
                self._end -= end
                self._due = 0 if self._end else batch
        except MemoryError:
            pass
        finally:
            self._free[adding]()
            self._free[writing * 2]()
