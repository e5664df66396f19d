"""Read a number from `text[start:stop]`, which has no white space around it, or return None.

The text is checked before any arithmetic, and no step is larger than the result. So only a result of
2**30 or more allocates.
"""

from lite._base.ascii import DASH, DOT, LOWER_A, LOWER_CASE, LOWER_E, NINE, PLUS_SIGN, ZERO
from lite._base.compat import const

LARGEST_BASE = const(36)
LARGEST_EXPONENT = const(999)  # so that no power of ten takes long
DECIMAL = const(10)

_PREFIXES = const(b"  b     o       x")  # by base: the letter of 0b, 0o and 0x
_EXPONENT_SIZE = const(6)  # the most bytes, with the letter and the sign


def _after_digits(text: bytearray, at: int, stop: int, base: int) -> int:
    while at < stop:
        byte = text[at]
        if byte <= NINE:
            if not 0 <= byte - ZERO < base:
                break
        elif not 0 <= (byte | LOWER_CASE) - LOWER_A < base - DECIMAL:
            break
        at += 1
    return at


def parse(text: bytearray, start: int, stop: int, base: int, places: "int | None") -> "int | None":
    """With no `places`, a sign, the base's prefix and digits. Only the digits must be there.

    With `places`, a decimal such as -21.5, .5 or 2.15E+01, times 10**places, rounded half to even.
    """
    sign = 1
    if start < stop and (text[start] == PLUS_SIGN or text[start] == DASH):  # a tuple of these would allocate
        sign = -1 if text[start] == DASH else 1
        start += 1
    if base in (2, 8, 16) and start + 1 < stop and text[start] == ZERO:
        if (text[start + 1] | LOWER_CASE) == _PREFIXES[base]:
            start += 2
    end = _after_digits(text, start, stop, base)
    wanted = end - start  # how many digits make the result
    if places is not None:
        if end < stop and text[end] == DOT:
            end = _after_digits(text, end + 1, stop, base)
            if end == start + 1:  # no digit on either side
                return None
        if end < stop <= end + _EXPONENT_SIZE and (text[end] | LOWER_CASE) == LOWER_E:
            exponent = parse(text, end + 1, stop, base, None)
            if exponent is not None and abs(exponent) <= LARGEST_EXPONENT:
                places += exponent
                stop = end
        wanted += places
    if end == start or end != stop:  # no digits, or something after them
        return None
    return _rounded(text, start, stop, base, wanted, sign)


def _rounded(text: bytearray, start: int, stop: int, base: int, wanted: int, sign: int) -> int:
    """The first `wanted` digits as an integer, rounded by the others or filled up with zeros."""
    value = 0
    rest = 0  # in twentieths: twice the first digit that is dropped, and 1 if any after it is not 0
    while start < stop:
        digit = text[start]
        start += 1
        if digit != DOT:
            digit = digit - ZERO if digit <= NINE else (digit | LOWER_CASE) - (LOWER_A - DECIMAL)
            if wanted > 0:
                value = value * base + sign * digit
            elif not wanted:
                rest = 2 * digit
            elif digit:
                rest |= 1
            wanted -= 1
    if value and wanted > 0:
        value *= base**wanted
    rounds_up = rest + (value & 1) > DECIMAL  # a tie goes to the even number
    return value + sign if rounds_up else value
