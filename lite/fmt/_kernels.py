"""The formatter's byte loops. They write to `printer.out`, never at or past `printer.end`."""

# emit: viper

from lite._base.compat import const, ptr8
from lite._base.config import FULL

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any as object  # viper's name for a Python object

_PERCENT = const(37)
_QUOTE = const(39)
_DOUBLE_QUOTE = const(34)
_BACKSLASH = const(92)


def text(printer: object, src: ptr8, start: int, stop: int, mark: int) -> int:
    """Copy `src[start:stop]`, within `printer.room` characters and escaped as `printer.strict` says.

    A `mark` that is `%` ends the copy, and one that is a quote is escaped. Return where the copy ended.
    """
    out = ptr8(printer.out)
    pos = int(printer.pos)
    end = int(printer.end)
    room = int(printer.room)
    strict = int(printer.strict)
    if FULL and mark == _QUOTE and room:
        found = 0
        for i in range(start, stop):
            found |= 1 if src[i] == _QUOTE else 2 if src[i] == _DOUBLE_QUOTE else 0
        if found == 1:  # as `repr` does, change the opening quote to the one that needs no escapes
            printer.mark = mark = _DOUBLE_QUOTE
            if pos <= end:
                out[pos - 1] = mark
    checked = start  # bytes before this are part of a printable character
    while start < stop:
        byte = src[start]
        more = 0  # characters that follow `byte`, 7 bits each
        if byte == mark or (strict and (byte < 32 or byte > 126 or byte == strict & 255)):
            if byte == _PERCENT:
                break
            if FULL and byte > 0xC1 and strict < 256:
                size = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
                code = byte & 0xFF >> size
                for i in range(start + 1, start + size):
                    code = code << 6 | src[i] & 63 if i < stop and src[i] >> 6 == 2 else -1
                # Not: an overlong form, a C1 control, a line or paragraph separator, a surrogate.
                if code > 0x9F and code >> 5 * size - 4 and code >> 1 != 0x1014 and code >> 11 != 27:
                    if code >> 16 < 17:
                        checked = start + size
            if start >= checked:
                more = 116 if byte == 9 else 110 if byte == 10 else 114 if byte == 13 else 0  # t n r
                if byte > 31 and byte < 127:
                    more = byte
                elif not more:
                    for _ in range(2):  # hex digits, the last one first
                        more = more << 7 | (byte & 15) + (48 if byte & 15 < 10 else 87)
                        byte >>= 4
                    more = more << 7 | 120  # x
                byte = _BACKSLASH
        start += 1
        while True:
            if byte >> 6 != 2:  # a character starts
                if not room:
                    start = stop
                    break
                room -= 1
            if pos < end:
                out[pos] = byte
            pos += 1
            if not more:
                break
            byte = more & 127
            more >>= 7
    printer.pos = pos
    printer.room = room
    return start


def insert(printer: object, start: int, count: int, byte: int) -> None:
    """Put `count` times `byte` before the text from `start` on."""
    if count > 0:
        out = ptr8(printer.out)
        printer.pos = pos = int(printer.pos) + count
        if pos > int(printer.end):
            pos = int(printer.end)
        while pos > start:
            pos -= 1
            out[pos] = out[pos - count] if pos - count >= start else byte


def integer(raw: ptr8, end: int, negative: int, base: int, case: int) -> int:
    """Spell the magnitude of the 64-bit int in `raw[:8]` so that it ends at `raw[end]`. Return its start."""
    flip = 255 * negative  # a negative number's magnitude is its complement, plus one
    carry = negative
    size = 8
    while size or carry:
        digit = 0
        i = size
        while i:
            i -= 1
            digit = digit << 8 | raw[i] ^ flip
            raw[i] = digit // base
            digit %= base
        while size and not raw[size - 1]:
            size -= 1
        digit += carry
        flip = carry = 0
        if digit == base:
            digit, carry = 0, 1
        end -= 1
        raw[end] = digit + 48 if digit < 10 else digit + 55 | case
    return end
