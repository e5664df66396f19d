"""Log a traceback a line at a time, as the interpreter prints it, with no heap."""

import sys
from io import IOBase

from lite._base.ascii import BLANK, NEWLINE
from lite._base.compat import MICROPYTHON, const
from lite._base.lock import RELEASE_IF, Lock
from lite.log._channel import LANES
from lite.log._lines import lines

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log import Logger


def first_error(one: object, other: object, otherwise: object) -> object:
    """The first of the two that is an exception, or else `otherwise`."""
    if isinstance(one, BaseException):
        return one
    return other if isinstance(other, BaseException) else otherwise


class _Splitter(IOBase):
    """A stream that logs each line it gets. The formatter takes it for a String that holds that line."""

    _is_span = True
    _kind = str
    _start = 0

    def __init__(self) -> None:
        self.lock = Lock()
        self.log: "Logger | None" = None
        self._data = lines._spare
        self._size = self.level = 0

    def write(self, data: bytes) -> int:
        for byte in data:
            if byte == NEWLINE and self.log:
                # In a hard interrupt, lines wait in lanes. Keep the last for the line that names the error.
                if (
                    self._data[0] == BLANK
                    and self.log._route is self.log._console_channel
                    and lines._ready[LANES - 2]
                ):
                    lines._lose(self.log)
                else:
                    self.log.log(self.level, self)
                self._size = 0
            elif self._size < len(self._data):
                self._data[self._size] = byte
                self._size += 1
        return len(data)


_splitter = _Splitter()


def log_traceback(log: "Logger", level: int, error: BaseException) -> None:
    out = _splitter
    own = False
    try:
        own = out.lock.acquire(0)
        if not own:
            out = _Splitter()
        out._data = lines._spare if own else bytearray(log._size)
        out.log, out.level, out._size = log, level, 0
        if MICROPYTHON:
            sys.print_exception(error, out)
        else:
            from traceback import format_exception  # type: ignore[import-not-found]

            text = "".join(format_exception(None, error, error.__traceback__))
            out.write(text.encode("utf-8", "backslashreplace"))
    except Exception:  # no memory for a second splitter
        log.log(level, error)
    finally:
        RELEASE_IF[own](out.lock)
