"""The formatter's numbers: their digits, and before those a sign, a base's prefix and padding."""

from builtins import float, type  # a global is found many times sooner than a built-in
from struct import pack_into

from lite._base.ascii import (
    BLANK,
    DASH,
    LOWER_A,
    LOWER_B,
    LOWER_CASE,
    LOWER_D,
    LOWER_O,
    LOWER_R,
    LOWER_X,
    PLUS_SIGN,
    ZERO,
)
from lite._base.compat import MICROPYTHON, const
from lite._base.config import SINGLE_FLOATS
from lite._base.digit_loops import DECIMAL, multiply, write_digits
from lite._base.digits import ALTERNATE, DOUBLE, LETTER, NARROW, SHORTEST, SINGLE, load_float, write_float
from lite._base.printf.loops import put
from lite._base.printf.spec import CAPITALS, LEFT, NO_PRECISION, PLUS, REAL, SPACE, TEXT, WRONG_TYPE, ZEROS
from lite._base.printf.text import BLANKS, put_repeated, put_text

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite._base.printf.printer import Printer

LARGEST = const(0x3FFFFFFF)  # the largest int that needs no heap
SMALLEST = const(-LARGEST)

FLOAT_SIZE = SINGLE if SINGLE_FLOATS or not float("1e-60") else DOUBLE
FLOAT_FORMAT = "<d" if FLOAT_SIZE == DOUBLE else "<f"
_OWN_STYLE = NARROW if float("4194305") == float("4194304") else 0  # the ESP8266 keeps 22 bits of 24

_DEFAULT_PRECISION = const(6)
_PREFIX_SIZE = const(3)  # of `-0x`
_LONG_SIZE = const(8)  # bytes of the longest int that is written without the heap
_INT_END = const(_LONG_SIZE + _PREFIX_SIZE + 64)  # in the printer's `_data`


def _decorate(out: "Printer", data: bytearray) -> None:
    """Put the sign and the base's prefix before the digits, and turn letters into capitals if asked."""
    style = out._style
    at = out._first
    letter = style & LETTER
    if style & ALTERNATE and (letter == LOWER_X or letter == LOWER_O or letter == LOWER_B):
        at -= 2
        data[at] = ZERO
        data[at + 1] = letter
    if out._negative or (style & (PLUS | SPACE) and not style & TEXT):
        at -= 1
        data[at] = DASH if out._negative else PLUS_SIGN if style & PLUS else BLANK
    out._first = at
    while style & CAPITALS and at < out._end:
        if data[at] >= LOWER_A:
            data[at] -= LOWER_CASE
        at += 1


def _put_zeros(out: "Printer", data: bytearray, at: int, count: int) -> None:
    """Write the text up to `at`, and `count` zeros after it."""
    put(out, data, out._first, at - out._first)
    out._first = at
    put_repeated(out, "00000000", count)


def _put_padded(out: "Printer", data: bytearray, start: int) -> None:
    """Write a number whose digits are from `start` on, with the zeros and blanks that it lacks."""
    blanks = out._width - (out._end - out._first) - out._zeros
    zeros = out._precision - (out._end - start)
    if out._style & (ZEROS | LEFT) == ZEROS and blanks > zeros:
        zeros = blanks
    if zeros > 0:
        blanks -= zeros
    if not out._style & LEFT:
        put_repeated(out, BLANKS, blanks)
    if zeros > 0:
        _put_zeros(out, data, start, zeros)
    if out._zeros:
        _put_zeros(out, data, out._zeros_at, out._zeros)
    put(out, data, out._first, out._end - out._first)
    if out._style & LEFT:
        put_repeated(out, BLANKS, blanks)


def _put_number(out: "Printer", data: bytearray) -> None:
    """Write the number in `data` as the field asks. Its precision is the least count of digits."""
    start = out._first
    if out._negative or out._style & (SPACE | PLUS | ALTERNATE | CAPITALS):
        _decorate(out, data)
    if out._style & TEXT:
        put_text(out, data, out._first, out._end - out._first)
    elif out._width or out._precision > 1 or out._zeros:
        _put_padded(out, data, start)
    else:
        put(out, data, out._first, out._end - out._first)


def _write_long(out: "Printer", value: int, base: int) -> None:
    """Write the magnitude of an int of up to 64 bits, 16 of them at a time."""
    pack_into("<q" if value < 0 else "<Q", out._data, 0, value)
    out._first = _INT_END
    at = _LONG_SIZE
    while at:
        at -= 2
        part = (out._data[at + 1] << 8) | out._data[at]
        if value < 0:  # `-value` would allocate, so invert the bits and add one
            part = (part ^ 0xFFFF) + (at == 0)
        multiply(out, 16, part, base)


def _put_huge(out: "Printer", value: int) -> None:
    """Write an int of more than 64 bits, which needs the heap."""
    try:
        spec = "{:%c}" % (LOWER_D if out._style & TEXT else out._style & LETTER)
        data = bytearray(_PREFIX_SIZE) + spec.format(abs(value)).encode()
    except Exception as error:
        return out._complain(error)
    out._first = _PREFIX_SIZE
    out._end = len(data)
    _put_number(out, data)


def put_integer(out: "Printer", value: int) -> None:
    """Write an int, under a conversion of ints or of text."""
    letter = out._style & LETTER
    base = 16 if letter == LOWER_X else 8 if letter == LOWER_O else 2 if letter == LOWER_B else DECIMAL
    out._negative = value < 0
    out._zeros = 0
    out._end = _INT_END
    if SMALLEST <= value <= LARGEST:
        out._first = write_digits(out._data, _INT_END, -value if value < 0 else value, base)
    elif -(1 << 63) <= value < 1 << 64:
        _write_long(out, value, base)
    else:
        return _put_huge(out, value)
    _put_number(out, out._data)


def put_real(out: "Printer", value: "Any") -> None:
    """Write a float, a span of one, or what can be taken for one."""
    if type(value) is not float and hasattr(type(value), "_is_span"):
        load_float(out, value._data, value._start, value._size)
    else:
        pack_into(FLOAT_FORMAT, out._data, 0, value if MICROPYTHON else float(value))
        load_float(out, out._data, 0, FLOAT_SIZE)
    if out._style & REAL:
        write_float(out, out._style, out._precision if out._precision >= 0 else _DEFAULT_PRECISION)
        out._precision = NO_PRECISION  # or it would count again, as the least number of digits
    elif out._style & TEXT:
        write_float(out, LOWER_R | _OWN_STYLE, SHORTEST)
    elif out._style & LETTER == LOWER_D:
        write_float(out, LOWER_D, 0)
    else:
        return out._complain(WRONG_TYPE, value)
    _put_number(out, out._data)
