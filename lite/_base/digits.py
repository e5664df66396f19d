"""The exact decimal digits of a float, made from its bits with small ints and no heap.

A float is a mantissa times 2**exponent. The mantissa is written in decimal, and that text is then multiplied
or divided by two as often as the exponent says. Only as many decimals are kept as rounding needs.

Functions here have few variables, because bytecode takes a frame of more than 11 words from the heap.
"""

from builtins import len, min  # a global is found many times sooner than a built-in
from struct import pack_into

from lite._base.ascii import (
    DASH,
    DOT,
    FIVE,
    LOWER_D,
    LOWER_E,
    LOWER_F,
    LOWER_G,
    LOWER_R,
    PLUS_SIGN,
    ZERO,
)
from lite._base.compat import const
from lite._base.digit_loops import DECIMAL, MAX_SHIFT, divide, multiply, write_digits

SINGLE = const(4)  # bytes in a float
DOUBLE = const(8)
SHORTEST = const(-1)  # as a precision: the fewest digits that read back as the same float

# A style is the code of a conversion's small letter, plus flags.
LETTER = const(0x7F)
ALTERNATE = const(1 << 15)  # printf's `#`, at the bit that the formatter has for it
NARROW = const(1 << 16)  # the float is a single whose last two bits are not stored, as on the ESP8266

# Bytes of `data` that hold all the digits of any such float.
_SINGLE_ROOM = const(176)
_DOUBLE_ROOM = const(1104)
_FRONT_ROOM = const(16)  # for a sign, a carry and the digits of the mantissa's top bits
_BACK_ROOM = const(6)  # for `e+308`

_ULP = const(4)  # the mantissa has two more bits than the float, for the midpoints to its neighbours
_SINGLE_BITS = const(25)  # of the mantissa, below its leading one
_DOUBLE_BITS = const(54)
_SINGLE_BIAS = const(127)
_DOUBLE_BIAS = const(1023)
_NOT_FINITE = const(9999)  # as `magnitude`

_LOG10_OF_2 = const(78913)  # times 2**18
_LOWEST_PLAIN = const(-4)  # the exponents that `g` and `r` write without an `e`
_REPR_DIGITS = const(16)


class Digits:
    """Room for one number's text, which is `data[first:end]`."""

    def __init__(self, size: int = SINGLE) -> None:
        """`size` is that of the floats to expect. A wider one makes `data` grow."""
        self.data = bytearray(_SINGLE_ROOM if size == SINGLE else _DOUBLE_ROOM)
        self.first = self.end = 0
        self.point = 0  # where the decimals start
        self.zeros = self.zeros_at = 0  # decimals that `data` had no room for, and where they belong

        # The float: (high * 2**MAX_SHIFT + low) * 2**exponent.
        self.negative = self.high = self.low = self.exponent = 0
        self.magnitude = 0  # it is 2**magnitude or more
        self.gap = 0  # from its mantissa down to the midpoint with the float below


def load_float(number: Digits, data: "bytes | bytearray", start: int, end: int) -> None:
    """Take the little-endian single or double `data[start:end]` apart."""
    top = (data[end - 1] << 8) | data[end - 2]
    number.negative = top >> 15
    low = (data[start + 2] << 18) | (data[start + 1] << 10) | (data[start] << 2)
    if end - start == SINGLE:
        number.high = 0
        number.low = low & ((1 << _SINGLE_BITS) - 1)
        _load_exponent(number, (top >> 7) & 0xFF, _SINGLE_BIAS, _SINGLE_BITS)
    else:
        number.high = ((top & 0xF) << 24) | (data[end - 3] << 16) | (data[end - 4] << 8) | data[end - 5]
        number.low = low
        _load_exponent(number, (top >> 4) & 0x7FF, _DOUBLE_BIAS, _DOUBLE_BITS)
        if len(number.data) < _DOUBLE_ROOM:
            number.data = bytearray(_DOUBLE_ROOM)


def _load_exponent(number: Digits, value: int, bias: int, bits: int) -> None:
    """Apply the exponent's field, `value`, to a number that has only the fraction's."""
    fraction = number.high | number.low
    if value > 2 * bias:
        number.magnitude = _NOT_FINITE
        if fraction:  # Python shows no sign for a NaN
            number.negative = 0
    elif value:
        number.magnitude = value - bias
        number.exponent = value - bias - bits
        number.gap = _ULP // 2 if fraction else _ULP // 4  # below a power of two, floats lie twice as close
        if bits == _SINGLE_BITS:
            number.low |= 1 << _SINGLE_BITS
        else:
            number.high |= 1 << (_DOUBLE_BITS - MAX_SHIFT)
    else:  # subnormal, or zero
        number.magnitude = number.exponent = 1 - bias - bits if fraction else 0
        number.gap = _ULP // 2 if fraction else 0


def _expand(number: Digits, low: int, end: int) -> None:
    """Write the digits of the float with `low` as its mantissa's low part, up to `end`.

    One more follows at `end`: 1 if digits were cut off, else 0. `first` is the first that is not zero.
    """
    left = number.exponent  # bits still to shift by
    shift = 0 if left > 0 else -left if left > -MAX_SHIFT else MAX_SHIFT
    left += shift

    number.first = number.end = number.point
    if number.high:
        multiply(number, 0, number.high, DECIMAL)
    multiply(number, MAX_SHIFT - shift, low >> shift, DECIMAL)
    while left > 0:
        multiply(number, left if left < MAX_SHIFT else MAX_SHIFT, 0, DECIMAL)
        left -= MAX_SHIFT
    number.data[number.first - 1] = ZERO

    number.end = end
    _expand_fraction(number, shift, low & ((1 << shift) - 1))


def _expand_fraction(number: Digits, shift: int, rest: int) -> None:
    """Write the decimals of `rest` / 2**shift, and then divide by what is left of the exponent."""
    rest = divide(number, number.point, 0, shift, rest)
    left = -number.exponent - shift
    while True:
        while number.first < number.end and number.data[number.first] == ZERO:
            number.first += 1
        if left <= 0:
            break
        rest |= divide(number, number.first, number.end, left if left < MAX_SHIFT else MAX_SHIFT, 0)
        left -= MAX_SHIFT
    number.data[number.end] = ZERO + 1 if rest else ZERO


def _rounds_up(number: Digits, at: int) -> bool:
    """Whether dropping the digits from `at` on rounds up. A tie goes to the even digit."""
    data = number.data
    if data[at] != FIVE:
        return data[at] > FIVE
    is_odd = data[at - 1] & 1
    while at < number.end:
        at += 1
        if data[at] != ZERO:
            return True
    return is_odd == 1


def _step_below(number: Digits) -> None:
    """Make the digits just less than the number that was expanded. If some were cut off, they are."""
    if number.data[number.end] == ZERO:
        number.end += 1
        multiply(number, 0, -1, DECIMAL)


def _expand_bounds(number: Digits, style: int, end: int) -> int:
    """Expand the two bounds of what reads back as this float, and return the `low` between them.

    They are the midpoints to its neighbours, which themselves read back so if the float is even.
    """
    middle = 0
    if style & NARROW:  # it stands for the four singles from this one up
        number.low &= ~(4 * _ULP - 1)
        middle = 3 * _ULP // 2
    is_odd = number.low & _ULP

    number.point += end  # the lower bound lies `end` bytes further on
    _expand(number, number.low - number.gap, 2 * end)
    if not is_odd:  # it must be just outside
        _step_below(number)
    number.point -= end
    _expand(number, number.low + 2 * middle + _ULP // 2, end)
    if is_odd or middle:  # and the upper bound just inside
        _step_below(number)
    return number.low + middle


def _shorten(number: Digits, low: int, end: int) -> None:
    """Keep the digits down to the first at which the bounds differ, and make that one the nearest."""
    data = number.data
    last = number.first
    while data[last] == data[last + end]:
        last += 1
    highest = data[last]
    if data[last + end] + 1 < highest:
        _expand(number, low, end)
        digit = _rounds_up(number, last + 1) + data[last]
        data[last] = min(digit, highest) if digit > data[last + end] else data[last + end] + 1
    number.first = min(number.first + (data[number.first] == ZERO), last)
    last += 1
    while last < number.point:
        data[last] = ZERO
        last += 1
    number.end = last


def _count_decimals(number: Digits, letter: int, precision: int) -> int:
    """How many decimals are enough to round by. Even a large float needs one."""
    if precision < 0:
        count = ((-number.exponent * _LOG10_OF_2) >> 18) + 3
    elif letter == LOWER_E or letter == LOWER_G:
        count = ((-number.magnitude * _LOG10_OF_2) >> 18) + precision + 2
    else:
        return precision + 1
    return count if count > 0 else 1


def _round(number: Digits, letter: int, precision: int) -> None:
    """Drop the digits that `precision` does not ask for. For `d`, that truncates."""
    if letter == LOWER_E:
        end = number.first + 1 + precision
    elif letter == LOWER_G:
        end = number.first + precision
    else:
        end = number.point + precision
    if end < number.end:
        up = letter != LOWER_D and _rounds_up(number, end)
        number.end = end
        if up:
            number.first = min(number.first, end)
            multiply(number, 0, 1, DECIMAL)


def _write_fixed(number: Digits, style: int, count: int) -> None:
    """Put the point in, with `count` decimals after it."""
    data = number.data
    point = number.point
    if number.first >= point:
        number.first = point - 1
    if number.end > point + count:
        number.end = point + count
    number.zeros = point + count - number.end
    number.zeros_at = number.end
    if count or style & ALTERNATE:
        number.first = at = number.first - 1
        point -= 1
        while at < point:
            data[at] = data[at + 1]
            at += 1
        data[point] = DOT


def _write_exponent(number: Digits, value: int) -> None:
    """Add the likes of `e+05`."""
    data = number.data
    at = number.end
    data[at] = LOWER_E
    data[at + 1] = DASH if value < 0 else PLUS_SIGN
    data[at + 2] = ZERO
    value = abs(value)
    number.end = at + (4 if value < DECIMAL**2 else 5)
    write_digits(data, number.end, value, DECIMAL)


def _write_general(number: Digits, style: int, precision: int) -> None:
    """Lay the digits out with an exponent if they need one, and without the zeros that end them."""
    letter = style & LETTER
    exponent = number.point - number.first - 1
    is_plain = letter == LOWER_F or (
        letter != LOWER_E and _LOWEST_PLAIN <= exponent < (precision if precision > 0 else _REPR_DIGITS)
    )
    if not is_plain:
        number.point = number.first + 1

    if precision < 0 or (letter == LOWER_G and not style & ALTERNATE):
        while number.end > number.point and number.data[number.end - 1] == ZERO:
            number.end -= 1
        if letter == LOWER_R and is_plain and number.end == number.point:  # as in `1.0`
            number.data[number.end] = ZERO
            number.end += 1
        precision = number.end - number.point
    elif letter == LOWER_G:
        precision -= number.point - number.first
    _write_fixed(number, style, precision)
    if not is_plain:
        _write_exponent(number, exponent)


def write_float(number: Digits, style: int, precision: int) -> None:
    """Write the magnitude of the float that was loaded.

    The style's letter is `f`, `e` or `g`; or `r`, for the layout of `repr`; or `d`, which truncates.
    """
    if number.magnitude == _NOT_FINITE:
        pack_into("3s", number.data, _FRONT_ROOM, b"nan" if number.high | number.low else b"inf")
        number.first = _FRONT_ROOM
        number.end = _FRONT_ROOM + len("nan")
        number.zeros = 0
        return
    letter = style & LETTER
    if letter == LOWER_G and not precision:
        precision = 1

    # A digit holds more than three bits.
    number.point = _FRONT_ROOM + number.magnitude // 3 if number.magnitude > 0 else _FRONT_ROOM
    end = number.point + _count_decimals(number, letter, precision)
    if end > len(number.data) - _BACK_ROOM:  # all further decimals are zeros
        end = len(number.data) - _BACK_ROOM
    if precision < 0 and number.gap:
        _shorten(number, _expand_bounds(number, style, end), end)
    else:
        _expand(number, number.low, end)
        if not number.gap:  # zero has one digit
            number.first = number.point - 1
        if precision >= 0:
            _round(number, letter, precision)

    if letter == LOWER_D and (number.first >= number.point or not number.gap):  # an int has no `-0`
        number.negative = 0
    if letter == LOWER_D or (letter == LOWER_F and precision >= 0):
        _write_fixed(number, style, precision)
    else:
        _write_general(number, style, precision)
