"""The formatter's numbers: digits, and before them zeros, a base's prefix and a sign."""

# emit: viper

from builtins import float, type  # see `_text`
from struct import pack_into

from lite._base.ascii import BLANK, DASH, DELETE, LOWER_CASE, LOWER_D, LOWER_O, LOWER_X, PLUS_SIGN, ZERO
from lite._base.compat import MICROPYTHON, const, ptr8
from lite._base.digits import NARROW, WORK_SIZE, put_float, shows_minus
from lite._base.spelling import DECIMAL, put_slice, spell, spell_long
from lite.fmt._printer import FLOAT_FORMAT, FLOAT_SIZE, UNCOUNTED
from lite.fmt._text import WINDOW_SIZE, insert

_OWN_STYLE = NARROW if float("4194305") == float("4194304") else 0  # the ESP8266 keeps 22 bits of 24

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.fmt._printer import Printer

# A style is the code of a conversion's letter, plus a bit for each flag. The flags lie between the blank
# and `0`, so the bit is FIRST_FLAG plus the flag's distance from the blank.
FIRST_FLAG = const(12)
_SPACE = const(1 << FIRST_FLAG)
HASH = const(_SPACE << 3)
_PLUS = const(_SPACE << 11)
LEFT = const(_SPACE << 13)
_ZEROS = const(_SPACE << 16)
_NEGATIVE = const(1 << 10)  # no flag, but the value's sign

_BYTES = const(8)  # of the longest int that needs no heap

# Not constants: viper compares an object only with another.
_NOUGHT = 0
SMALLEST = 1 - (1 << 30)
LARGEST = (1 << 30) - 1


def _decorate(printer: "Printer", start: int, pos: int, style: int, width: int, precision: int) -> int:
    """Put what belongs before the digits from `start` to `pos`. In `style`, HASH asks for a prefix."""
    sign = 0
    if style & _NEGATIVE:
        sign = DASH
    elif style & (_PLUS | _SPACE):
        sign = PLUS_SIGN if style & _PLUS else BLANK
    width -= (1 if sign else 0) + (2 if style & HASH else 0)
    if (style & (_ZEROS | LEFT)) == _ZEROS and width > precision:
        precision = width
    pos = int(insert(printer, start, pos, start + precision - pos, ZERO))
    if style & HASH:
        pos = int(insert(printer, start, insert(printer, start, pos, 1, style & DELETE), 1, ZERO))
    return int(insert(printer, start, pos, 1, sign)) if sign else pos


# @micropython.bytecode
def _put_large(printer: "Printer", pos: int, value: int, base: int, conv: int) -> int:
    """Write the magnitude of an int of any size. Past 64 bits, that needs the heap."""
    work = printer.work
    if not -(1 << 63) <= value < 1 << 64:
        room, printer.room = printer.room, UNCOUNTED  # as other digits are not
        pos = printer.put_object(pos, value, conv)
        printer.room = room
        return pos
    pack_into("<q" if value < 0 else "<Q", work, 0, value)
    if value < 0:  # `-value` would allocate
        carry = 0
        for i in range(_BYTES):
            carry -= work[i]
            work[i] = carry & 0xFF
            carry >>= 8
    return put_slice(
        printer.data, pos, printer.end, work, spell_long(work, 0, _BYTES, WINDOW_SIZE, base), WINDOW_SIZE
    )


def put_integer(
    printer: "Printer", start: int, value: "int", role: int, style: int, width: int, precision: int
) -> int:
    """Write an int as `role` says, in `precision` digits or more. Only the flag `0` heeds `width`.

    The type of `value` is in quotes, or viper would take it for a machine word.
    """
    base = 16
    if role == LOWER_D:
        base = DECIMAL
        style = (style & ~(DELETE | HASH)) | LOWER_D
    elif role != LOWER_X:
        base = 8 if role == LOWER_O else 2
    if not style & LOWER_CASE:
        base = -base
    if value >= SMALLEST and value <= LARGEST:
        number = int(value)
        if number < 0:
            style |= _NEGATIVE
            number = -number
        work = printer.work
        at = spell(work, WINDOW_SIZE - 1, WINDOW_SIZE, number, base)
        pos = int(put_slice(printer.data, start, printer.end, work, at, WINDOW_SIZE))
    else:
        if value < _NOUGHT:
            style |= _NEGATIVE
        pos = int(_put_large(printer, start, value, base, style & DELETE))
    if style > DELETE or precision > 1:
        return int(_decorate(printer, start, pos, style, width, precision))
    return pos


def put_real(printer: "Printer", start: int, value: "Any", style: int, width: int, precision: int) -> int:
    """Write a float, a span of one, or what can be taken for one. `width` counts only for the flag `0`."""
    data = work = printer.work
    at = 0
    size = int(FLOAT_SIZE)
    if type(value) is not float and hasattr(type(value), "_is_span"):
        data = value._data
        at = int(value._start)
        if int(value._size) - at > size:  # in a record that other firmware left
            work = bytearray(WORK_SIZE)
        size = int(value._size) - at
    else:
        at = WINDOW_SIZE  # clear of where `shows_minus` works
        pack_into(FLOAT_FORMAT, data, at, value if MICROPYTHON else float(value))
    if ptr8(data)[at + size - 1] > DELETE and shows_minus(data, at, size, style, work):
        style |= _NEGATIVE
    whole = (style & DELETE) == LOWER_D  # then `precision` is as for an int
    pos = int(
        put_float(
            printer.data,
            start,
            printer.end,
            data,
            at,
            size,
            style | int(_OWN_STYLE),
            0 if whole else precision,
            work,
        )
    )
    if whole or style > DELETE:
        return int(_decorate(printer, start, pos, style & ~HASH, width, precision if whole else 0))
    return pos
