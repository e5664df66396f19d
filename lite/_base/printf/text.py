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
)
from lite._base.compat import const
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
_HEX_DIGITS = const(b"0123456789abcdef")


def put_repeated(out: "Printer", text: str, count: int) -> None:
    """Write `count` characters, all as in `text`, which is as long as BLANKS."""
    while count > 0:
        put(out, text, 0, count)
        count -= len(BLANKS)


def _put_symbol(out: "Printer", byte: int) -> None:
    """Write one ASCII character, if the field may take it."""
    if out.limit:
        out.limit -= 1
        out.symbols[0] = byte
        put(out, out.symbols, 0, 1)


def _write_escape(data: bytearray, byte: int) -> int:
    """Put the escape for `byte` at the start of `data`, and return its size."""
    data[0] = BACKSLASH
    if BLANK <= byte < DELETE:
        data[1] = byte
    elif byte == TAB or byte == NEWLINE or byte == RETURN:
        data[1] = LOWER_T if byte == TAB else LOWER_N if byte == NEWLINE else LOWER_R
    else:
        data[1] = LOWER_X
        data[2] = _HEX_DIGITS[byte >> 4]
        data[3] = _HEX_DIGITS[byte & 0xF]
        return ESCAPE_SIZE
    return 2


def put_escaped(out: "Printer", data: "Any", start: int, escapes: int) -> None:
    """Write `data[start:out.end]` with escapes, up to `out.limit` characters."""
    while start < out.end and out.limit:
        at = skip_plain(data, start, out.end, escapes) if escapes else out.end
        if at > start:
            count = count_characters(out, data, start, at)
            put(out, data, start, count)
        if at < out.end:
            count = _write_escape(out.symbols, data[at])
            count = count_characters(out, out.symbols, 0, count)
            put(out, out.symbols, 0, count)
        start = at + 1


def _put_characters(out: "Printer", data: "Any") -> int:
    """Write a field's text without its padding, and return how many characters that was."""
    out.limit = out.precision
    out.end = len(data)
    if out.style & LETTER == LOWER_R and out.style & (STR | BYTES):
        quote = DOUBLE_QUOTE if b"'" in data and b'"' not in data else QUOTE  # as `repr` chooses it
        if out.style & BYTES:
            _put_symbol(out, LOWER_B)
        _put_symbol(out, quote)
        put_escaped(out, data, 0, (NON_ASCII if out.style & BYTES else UNPRINTABLE) | quote)
        _put_symbol(out, quote)
    else:
        put_escaped(out, data, 0, out.escapes)
    return out.precision - out.limit


def _is_character(out: "Printer", data: "Any") -> bool:
    out.limit = 1
    return 0 < count_characters(out, data, 0, len(data)) == len(data)


class TextField(IOBase):
    """A stream that writes the bytes that it is lent as the field that the printer `out` is at."""

    def __init__(self, out: "Printer") -> None:
        self.out = out

    def write(self, data: "Any") -> None:  # type: ignore[override]
        out = self.out
        if not (out.style & TEXT or (out.style & CHARACTER and _is_character(out, data))):
            return out.complain(WRONG_TYPE, data)
        if out.precision < 0 or out.style & CHARACTER:
            out.precision = WHOLE

        if out.width and not out.style & LEFT:
            room = out.room
            out.room = 0  # so that this only counts
            count = _put_characters(out, data)
            out.room = room
            put_repeated(out, BLANKS, out.width - count)
            _put_characters(out, data)
        else:
            count = _put_characters(out, data)
            put_repeated(out, BLANKS, out.width - count)


def put_text(out: "Printer", text: "Any", start: int, count: int) -> None:
    """Like `put`, but as the field asks."""
    if out.style & (LETTER | FORMAT) == LOWER_S and not out.width and out.precision < 0:
        put(out, text, start, count)
    elif write_part(out if out.style & FORMAT else out.field, text, start, count) == 0:
        out.field.write(b"")  # the firmware lends no empty text
