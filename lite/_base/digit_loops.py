"""Arithmetic on digits that are kept as text: the inner loops of every number that lite prints.

Viper checks no bounds, so the callers do.
"""

# emit: viper

from lite._base.ascii import NINE, ZERO
from lite._base.compat import const, ptr8

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite._base.digits import Digits

DECIMAL = const(10)
MAX_SHIFT = const(26)  # a decimal digit that is shifted this far still fits a small int

_LETTER_ZERO = const(87)  # add a digit of ten or more, to get the code of its letter


def write_digits(data: ptr8, end: int, value: int, base: int) -> int:
    """Write `value`, which is 0 or more, so that it ends at `end`. Return where it starts."""
    while True:
        digit = value % base
        end -= 1
        data[end] = digit + (ZERO if digit < DECIMAL else _LETTER_ZERO)
        value //= base
        if not value:
            return end


def multiply(number: "Digits", shift: int, value: int, base: int) -> None:
    """Multiply the digits by 2**shift and add `value`. They grow at the front."""
    data = ptr8(number._data)
    first = int(number._first)
    at = int(number._end)
    while at > first or value:
        at -= 1
        if at >= first:
            digit = data[at]
            digit -= ZERO if digit <= NINE else _LETTER_ZERO
            value += digit << shift
        digit = value % base
        data[at] = digit + (ZERO if digit < DECIMAL else _LETTER_ZERO)
        value //= base
    number._first = at


def divide(number: "Digits", at: int, zeros_from: int, shift: int, value: int) -> int:
    """Go on with a long division by 2**shift, from the digit at `at` and the remainder `value`.

    The digits from `zeros_from` on are not read, and count as zeros. Return the last remainder.
    """
    data = ptr8(number._data)
    end = int(number._end)
    while at < end:
        value *= DECIMAL
        if at < zeros_from:
            value += data[at] - ZERO
        data[at] = ZERO + (value >> shift)
        value &= (1 << shift) - 1
        at += 1
    return value
