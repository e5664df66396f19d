"""The formatter's text: quoted, escaped, cut to its precision and padded to its width.

Widths and precisions count characters, as they are after escaping.
"""

from builtins import len  # a global is found many times sooner than a built-in
from io import IOBase

from lite._base.ascii import (
    BACKSLASH,
    BLANK,
    DELETE,
    DOUBLE_QUOTE,
    LOWER_B,
    LOWER_N,
    LOWER_R,
    LOWER_S,
    LOWER_T,
    LOWER_X,
    NEWLINE,
    QUOTE,
    RETURN,
    TAB,
    ZERO,
)
from lite._base.compat import const
from lite._base.digit_loops import write_digits
from lite._base.digits import LETTER
from lite._base.printf.loops import NON_ASCII, UNPRINTABLE, WHOLE, count_characters, put, skip_plain
from lite._base.printf.spec import BYTES, CHARACTER, FORMAT, LEFT, STR, TEXT, WRONG_TYPE
from lite._base.printf.streams import write_part

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite._base.printf.printer import Printer

BLANKS = const("        ")
ESCAPE_SIZE = const(4)  # of `\xff`


def put_repeated(out: "Printer", text: str, count: int) -> None:
    """Write `count` characters, all as in `text`, which is as long as BLANKS."""
    while count > 0:
        put(out, text, 0, count)
        count -= len(BLANKS)


def _put_symbol(out: "Printer", byte: int) -> None:
    """Write one ASCII character, if the field may take it."""
    if out._limit:
        out._limit -= 1
        out._symbols[0] = byte
        put(out, out._symbols, 0, 1)


def _write_escape(data: bytearray, byte: int) -> int:
    """Put the escape for `byte` at the start of `data`, and return its size."""
    data[0] = BACKSLASH
    if BLANK <= byte < DELETE:
        data[1] = byte
    elif byte == TAB or byte == NEWLINE or byte == RETURN:
        data[1] = LOWER_T if byte == TAB else LOWER_N if byte == NEWLINE else LOWER_R
    else:
        data[1] = LOWER_X
        data[2] = ZERO
        write_digits(data, ESCAPE_SIZE, byte, 16)
        return ESCAPE_SIZE
    return 2


def put_escaped(out: "Printer", data: "Any", start: int, escapes: int) -> None:
    """Write `data[start:out._end]` with escapes, up to `out._limit` characters."""
    while start < out._end and out._limit:
        at = skip_plain(data, start, out._end, escapes) if escapes else out._end
        if at > start:
            count = count_characters(out, data, start, at)
            put(out, data, start, count)
        if at < out._end:
            count = _write_escape(out._symbols, data[at])
            count = count_characters(out, out._symbols, 0, count)
            put(out, out._symbols, 0, count)
        start = at + 1


def _put_characters(out: "Printer", data: "Any") -> int:
    """Write a field's text without its padding, and return how many characters that was."""
    out._limit = out._precision
    out._end = len(data)
    if out._style & LETTER == LOWER_R and out._style & (STR | BYTES):
        quote = DOUBLE_QUOTE if b"'" in data and b'"' not in data else QUOTE  # as `repr` chooses it
        if out._style & BYTES:
            _put_symbol(out, LOWER_B)
        _put_symbol(out, quote)
        put_escaped(out, data, 0, (NON_ASCII if out._style & BYTES else UNPRINTABLE) | quote)
        _put_symbol(out, quote)
    else:
        put_escaped(out, data, 0, out._escapes)
    return out._precision - out._limit


def _is_character(out: "Printer", data: "Any") -> bool:
    out._limit = 1
    return 0 < count_characters(out, data, 0, len(data)) == len(data)


class Field(IOBase):
    """A stream that writes the bytes that it is lent as the field that the printer `out` is at."""

    def __init__(self, out: "Printer") -> None:
        self._out = out

    def write(self, data: "Any") -> None:
        out = self._out
        if not (out._style & TEXT or (out._style & CHARACTER and _is_character(out, data))):
            return out._complain(WRONG_TYPE, data)
        if out._precision < 0 or out._style & CHARACTER:
            out._precision = WHOLE

        if out._width and not out._style & LEFT:
            room = out._room
            out._room = 0  # so that this only counts
            count = _put_characters(out, data)
            out._room = room
            put_repeated(out, BLANKS, out._width - count)
            out._width = 0
        count = _put_characters(out, data)
        put_repeated(out, BLANKS, out._width - count)


def put_text(out: "Printer", text: "Any", start: int = 0, count: int = WHOLE) -> None:  # type: ignore[has-type]
    """Like `put`, but as the field asks."""
    if out._style & (LETTER | FORMAT) == LOWER_S and not out._width and out._precision < 0:
        put(out, text, start, count)
    elif write_part(out if out._style & FORMAT else out._field, text, start, count) == 0:
        out._field.write(b"")  # the firmware lends no empty text
