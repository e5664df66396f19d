"""The formatter's inner loops: copying, reading a conversion, and finding what must be escaped.

Viper checks no bounds, so the callers do.
"""

# emit: viper

from lite._base.ascii import BACKSLASH, BLANK, CONTINUATION, DELETE
from lite._base.compat import const, ptr8
from lite._base.printf.streams import write_part

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite._base.printf.printer import Printer

WHOLE = const(0x3FFFFFFF)  # as an end or a count: all that there is

# What is escaped. With the code of a quote added, that quote and the backslash are too.
NOTHING = const(0)
UNPRINTABLE = const(1 << 7)
NON_ASCII = const(1 << 8)  # and the unprintable

LAST_CODE_POINT = const(0x10FFFF)
_FIRST_LEAD = const(0xC2)  # the lowest first byte of a longer character
_LEAD = const(0xC0)  # the top bits of such a byte. It has one more for each further byte
_LONGEST = const(4)  # bytes in a character
_LAST_CONTROL = const(0x9F)
_SEPARATORS = const(0x2028)  # of lines and of paragraphs
_SURROGATES = const(0xD800)


def put(out: "Printer", text: "Any", start: int, count: int) -> None:
    """Write up to `count` bytes of a str or a buffer from `start` on, or as many as there is room for."""
    room = int(out._room)
    if count > room:
        count = room
    count = int(write_part(out._stream, text, start, count))
    out._room = room - count


def count_characters(out: "Printer", data: ptr8, start: int, end: int) -> int:
    """Take the characters of `data[start:end]` off `out._limit`. Return the bytes of those within it."""
    limit = int(out._limit)
    at = start
    while at < end and limit:
        lead = data[at]
        at += 1
        limit -= 1
        while (lead & _LEAD) == _LEAD and at < end and data[at] >> 6 == CONTINUATION:
            lead <<= 1
            at += 1
    out._limit = limit
    return at - start


# @micropython.bytecode
def _is_printable(code: int, size: int) -> bool:
    """Whether a code point that took `size` bytes, two or more, may be shown."""
    if code <= _LAST_CONTROL or code > LAST_CODE_POINT or not code >> (5 * size - 4):  # an overlong form
        return False
    return (code & ~1) != _SEPARATORS and (code & ~0x7FF) != _SURROGATES


def skip_plain(data: ptr8, at: int, end: int, escapes: int) -> int:
    """Where the first byte of `data[at:end]` lies that `escapes` applies to, or `end`."""
    quote = escapes & DELETE
    while at < end:
        code = data[at]
        if code < _FIRST_LEAD or escapes & NON_ASCII:
            if code < BLANK or code >= DELETE or (quote and (code == quote or code == BACKSLASH)):
                break
            at += 1
        else:
            size = 1
            while (data[at] << size) & 0x80:
                if size == _LONGEST or at + size == end or data[at + size] >> 6 != CONTINUATION:
                    return at
                code = (data[at + size] & 0x3F) | (code << 6)
                size += 1
            code &= (2 << (5 * size)) - 1
            if not _is_printable(code, size):
                break
            at += size
    return at
