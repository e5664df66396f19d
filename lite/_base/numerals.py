"""Read a number from `text[start:stop]`, which has no white space around it, or return None.

The text is checked before any arithmetic, and no step is larger than the result. So only a result of
2**30 or more allocates.
"""

from lite._base.ascii import DASH, DOT, LOWER_A, LOWER_CASE, LOWER_E, NINE, PLUS_SIGN, ZERO
from lite._base.compat import const

LARGEST_BASE = const(36)
LARGEST_EXPONENT = const(999)  # so that no power of ten takes long

_PREFIXES = const(b"  b     o       x")  # by base: the letter of 0b, 0o and 0x
_DECIMAL = const(10)
_EXPONENT_SIZE = const(6)  # the most bytes, with the letter and the sign


def _digit(byte: int) -> int:
    """The value of a digit or a letter. Any other byte gives one that no base has."""
    if ZERO <= byte <= NINE:
        return byte - ZERO
    letter = (byte | LOWER_CASE) - LOWER_A
    return LARGEST_BASE if letter < 0 else letter + _DECIMAL


def _after_sign(text: bytearray, start: int, stop: int) -> int:
    if start < stop and (text[start] == PLUS_SIGN or text[start] == DASH):  # a tuple of these would allocate
        return start + 1
    return start


def _after_digits(text: bytearray, at: int, stop: int, base: int) -> int:
    while at < stop and _digit(text[at]) < base:
        at += 1
    return at


def parse_int(text: bytearray, start: int, stop: int, base: int) -> "int | None":
    """A sign, the base's prefix, and digits. Only the digits must be there."""
    at = _after_sign(text, start, stop)
    if base in (2, 8, 16) and at + 1 < stop and text[at] == ZERO:
        if (text[at + 1] | LOWER_CASE) == _PREFIXES[base]:
            at += 2
    if at == stop or _after_digits(text, at, stop, base) < stop:
        return None
    sign = -1 if text[start] == DASH else 1
    value = 0
    while at < stop:
        value = value * base + sign * _digit(text[at])
        at += 1
    return value


def parse_fixed(text: bytearray, start: int, stop: int, places: int) -> "int | None":
    """A decimal such as -21.5, .5 or 2.15E+01, times 10**places, rounded half to even."""
    first = _after_sign(text, start, stop)
    end = point = _after_digits(text, first, stop, _DECIMAL)
    if point < stop and text[point] == DOT:
        end = _after_digits(text, point + 1, stop, _DECIMAL)
    if point == first and end <= point + 1:  # no digit on either side
        return None
    if end < stop:
        is_exponent = (text[end] | LOWER_CASE) == LOWER_E and stop - end <= _EXPONENT_SIZE
        exponent = parse_int(text, end + 1, stop, _DECIMAL) if is_exponent else None
        if exponent is None or abs(exponent) > LARGEST_EXPONENT:
            return None
        places += exponent
    return _rounded(text, first, end, point - first + places, -1 if text[start] == DASH else 1)


def _rounded(text: bytearray, start: int, stop: int, wanted: int, sign: int) -> int:
    """The first `wanted` digits as an integer, rounded by the others or filled up with zeros."""
    value = 0
    rest = 0  # in twentieths: twice the first digit that is dropped, and 1 if any after it is not 0
    for at in range(start, stop):
        if text[at] != DOT:
            digit = text[at] - ZERO
            if wanted > 0:
                value = value * _DECIMAL + sign * digit
            elif not wanted:
                rest = 2 * digit
            elif digit:
                rest |= 1
            wanted -= 1
    if value and wanted > 0:
        value *= _DECIMAL**wanted
    return value + sign if rest + (value & 1) > _DECIMAL else value
