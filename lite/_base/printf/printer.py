"""The one printf. A Printer walks a format, and writes each conversion to a stream, with no heap.

The work is done by functions and not by methods, because a method takes three times as long to call. They
have few variables, because bytecode takes a frame of more than 11 words from the heap.
"""

# emit: viper

# A global is found many times sooner than a built-in.
from builtins import bytes, float, len, str, type
from io import IOBase

from lite._base.ascii import LOWER_S, PERCENT
from lite._base.compat import const
from lite._base.digits import LETTER, Digits
from lite._base.missing import MISSING
from lite._base.printf.loops import WHOLE, put
from lite._base.printf.numbers import FLOAT_SIZE, put_integer, put_real
from lite._base.printf.spec import (
    BAD_FORMAT,
    BYTES,
    CHARACTER,
    FORMAT,
    NO_PRECISION,
    REAL,
    STR,
    TEXT,
    read_spec,
    take,
)
from lite._base.printf.streams import write_part
from lite._base.printf.text import ESCAPE_SIZE, Field, put_text
from lite._base.printf.values import put_object, put_rare

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_INT = int  # in viper, that name is a cast


def _put_field(out: "Printer", value: "Any") -> None:
    """Write `value` as the printer's style, width and precision say."""
    kind = type(value)
    style = int(out._style)
    if kind is _INT and not style & (REAL | CHARACTER):
        put_integer(out, value)
    elif kind is str or kind is bytes:
        out._style = style | (STR if kind is str else BYTES)
        put_text(out, value)
    elif kind is float:
        put_real(out, value)
    elif not put_rare(out, value):
        put_object(out, value)


# @micropython.bytecode
def put_value(out: "Printer", value: object, style: int = LOWER_S | TEXT) -> None:
    """Write `value` as `%s` does."""
    out._style = style
    out._width = 0
    out._precision = NO_PRECISION
    _put_field(out, value)


# @micropython.bytecode
def printf(out: "Printer", text: object, values: "list[Any]", index: int) -> None:
    """Write `text % values[index:]`. The values end at a MISSING."""
    out._values = values
    out._index = index
    if type(text) is str:
        write_part(out, text, 0, WHOLE)
    else:
        put_value(out, text, LOWER_S | TEXT | FORMAT)
    while values[out._index] is not MISSING:
        out._complain("extra value", take(out))


class Printer(IOBase, Digits):
    """Writes up to `_room` more bytes to `stream`. `escapes` applies to text that has a width or a precision.

    Nothing raises for a bad format, as raising needs the heap. The text says what was wrong, and `_problem`
    keeps that phrase, or the exception that a value raised.

    The attributes are for this package and for the printer's owner. They start with `_` so that a bundle
    shortens them.
    """

    # @micropython.bytecode
    def __init__(self, stream: "Any", escapes: int) -> None:
        Digits.__init__(self, FLOAT_SIZE)
        self._stream = stream
        self._escapes = escapes
        self._size = self._room = 0  # `_size - _room` bytes are written
        self._problem: "str | Exception | None" = None
        self._values: "Any" = None  # those from `_index` on are still to be written
        self._index = 0
        self._style = self._width = self._precision = 0  # of the field
        self._limit = 0  # characters that the field may still take
        self._field = Field(self)
        self._symbols = bytearray(ESCAPE_SIZE)

    # @micropython.bytecode
    def _complain(self, problem: "str | Exception", value: object = MISSING) -> None:
        """Write `<problem: value>`, or `<failed: Type>` for an exception. Keep the first problem."""
        if self._problem is None:
            self._problem = problem
        if type(problem) is not str:
            problem, value = "failed", type(problem).__name__
        put(self, "<", 0, 1)
        put(self, problem, 0, WHOLE)
        if value is not MISSING:
            put(self, ": ", 0, 2)
            put_value(self, value)
        put(self, ">", 0, 1)

    def write(self, data: "Any") -> None:
        """Walk the format that `write_part` lends."""
        at = 0
        size = int(len(data))
        while at < size:
            end = int(data.find(b"%", at))
            if end < 0:
                put(self, data, at, WHOLE)
                break
            if end > at:
                put(self, data, at, end - at)
            at = int(read_spec(self, data, end + 1, size))
            if not at:
                self._complain(BAD_FORMAT)
                put(self, "%", 0, 1)
                at = end + 1
            elif int(self._style) & LETTER == PERCENT:
                put(self, "%", 0, 1)
            elif self._values[self._index] is MISSING:
                self._complain("missing value")
            else:
                self._index = int(self._index) + 1
                _put_field(self, self._values[int(self._index) - 1])
