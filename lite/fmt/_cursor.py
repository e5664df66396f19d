"""The state of one call of `format_into`."""

# emit: viper

from builtins import len  # a global is found many times sooner than a built-in
from io import IOBase

from lite._base.compat import const, ptr8
from lite._base.missing import MISSING
from lite._base.printf.loops import NOTHING
from lite._base.printf.printer import Printer
from lite.fmt._lock import Lock

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

VALUES = const(6)  # that a call can pass without the heap


class Cursor(IOBase):
    """A stream into `_data[_pos:_end]`, and a printer that writes to it. `_pos` counts on past the end."""

    # @micropython.bytecode
    def __init__(self) -> None:
        self._lock = Lock()
        self._out = Printer(self, NOTHING)
        self._values: "list[object]" = [MISSING] * (VALUES + 1)
        self._data: "Any" = None
        self._pos = self._end = 0

    def write(self, data: "Any") -> int:
        size = int(len(data))
        pos = int(self._pos)
        self._pos = pos + size
        count = int(self._end) - pos
        if count > size:
            count = size
        source = ptr8(data)
        target = ptr8(self._data)
        while count > 0:
            count -= 1
            target[pos + count] = source[count]
        return size
