"""Split a traceback into records as the interpreter prints it, with no heap."""

import sys
from io import IOBase

from lite._base.ascii import NEWLINE
from lite._base.compat import MICROPYTHON, const
from lite._base.missing import MISSING
from lite.log._record import FORMAT, VALUES

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Splitter(IOBase):
    """A stream that delivers a record for each line it gets. To the formatter it is a span of that line."""

    _is_span = True
    _kind = str
    _start = 0

    def __init__(self) -> None:
        self._data = bytearray()
        self._size = 0
        self._record: "Any" = None
        self._deliver: "Any" = None

    def _reserve(self, size: int) -> None:
        """Get ready for lines of `size` bytes. Longer ones are cut there."""
        self._data.extend(bytes(max(size - len(self._data), 0)))

    def _split(self, record: "list[Any]", deliver: "Callable[[list[Any]], object]") -> None:
        """Call `deliver(record)` with each line of the traceback of its first value as its message."""
        error = record[VALUES]
        record[FORMAT] = self
        record[VALUES] = MISSING
        self._record = record
        self._deliver = deliver
        self._size = 0
        if MICROPYTHON:
            sys.print_exception(error, self)
        else:
            from traceback import format_exception  # type: ignore[import-not-found]

            text = "".join(format_exception(None, error, error.__traceback__))
            self.write(text.encode("utf-8", "backslashreplace"))

    def write(self, data: bytes) -> int:
        """What the interpreter calls with each piece of the traceback."""
        for byte in data:
            if byte == NEWLINE:
                self._deliver(self._record)
                self._size = 0
            elif self._size < len(self._data):
                self._data[self._size] = byte
                self._size += 1
        return len(data)
