"""Log a traceback a line at a time, as the interpreter prints it, with no heap."""

import sys
from io import IOBase

from lite._base.compat import MICROPYTHON, const
from lite._base.lock import Lock
from lite.log._channel import lines

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any


class _Splitter(IOBase):
    """A stream that logs each line it gets. The formatter takes it for a String that holds that line."""

    _is_span = True
    _kind = str
    _start = 0

    def __init__(self) -> None:
        self.lock = Lock()
        self.log: "Any" = None
        self._data: "Any" = None
        self._size = self.level = 0

    def write(self, data: "Any") -> int:
        for byte in data:
            if byte == 10:
                self.log.log(self.level, self)
                self._size = 0
            elif self._size < len(self._data):
                self._data[self._size] = byte
                self._size += 1
        return len(data)


_splitter = _Splitter()


def log_traceback(log: "Any", level: int, error: "Any") -> None:
    out = _splitter
    own = False
    try:
        own = out.lock.acquire(0)
        if not own:
            out = type(out)()  # not by name: a bundle then needs no global for the class
        out._data = lines._buffers[-2] if own else bytearray(log._size)
        out.log, out.level, out._size = log, level, 0
        if MICROPYTHON:
            sys.print_exception(error, out)
        else:
            from traceback import format_exception  # type: ignore[import-not-found]

            text = "".join(format_exception(None, error, error.__traceback__))
            out.write(text.encode("utf-8", "backslashreplace"))
    except Exception:  # not an exception at all, or no memory for a second splitter
        log.log(level, error)
    finally:
        if own:
            out.lock.release()
