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

# Bytes of `_data` that hold all the digits of any such float.
_SINGLE_ROOM = const(176)
_DOUBLE_ROOM = const(1104)
_FRONT_ROOM = const(16)  # for a sign, a carry and the digits of the mantissa's top bits
_BACK_ROOM = const(6)  # for `e+308`

_ULP = const(4)  # the mantissa has two more bits than the float, for the midpoints to its neighbours
_SINGLE_BITS = const(25)  # of the mantissa, below its leading one
_DOUBLE_BITS = const(54)
_SINGLE_BIAS = const(127)
_DOUBLE_BIAS = const(1023)
_NOT_FINITE = const(9999)  # as `_magnitude`

_LOG10_OF_2 = const(78913)  # times 2**18
_LOWEST_PLAIN = const(-4)  # the exponents that `g` and `r` write without an `e`
_REPR_DIGITS = const(16)


class Digits:
    """Room for one number's text, which is `_data[_first:_end]`."""

    def __init__(self, size: int = SINGLE) -> None:
        """`size` is that of the floats to expect. A wider one makes `_data` grow."""
        self._data = bytearray(_SINGLE_ROOM if size == SINGLE else _DOUBLE_ROOM)
        self._first = self._end = 0
        self._point = 0  # where the decimals start
        self._zeros = self._zeros_at = 0  # decimals that `_data` had no room for, and where they belong

        # The float: (high * 2**MAX_SHIFT + low) * 2**exponent.
        self._negative = self._high = self._low = self._exponent = 0
        self._magnitude = 0  # it is 2**magnitude or more
        self._gap = 0  # from its mantissa down to the midpoint with the float below


def load_float(number: Digits, data: "bytes | bytearray", start: int, end: int) -> None:
    """Take the little-endian single or double `data[start:end]` apart."""
    top = (data[end - 1] << 8) | data[end - 2]
    number._negative = top >> 15
    low = (data[start + 2] << 18) | (data[start + 1] << 10) | (data[start] << 2)
    if end - start == SINGLE:
        number._high = 0
        number._low = low & ((1 << _SINGLE_BITS) - 1)
        _load_exponent(number, (top >> 7) & 0xFF, _SINGLE_BIAS, _SINGLE_BITS)
    else:
        number._high = ((top & 0xF) << 24) | (data[end - 3] << 16) | (data[end - 4] << 8) | data[end - 5]
        number._low = low
        _load_exponent(number, (top >> 4) & 0x7FF, _DOUBLE_BIAS, _DOUBLE_BITS)
        if len(number._data) < _DOUBLE_ROOM:
            number._data = bytearray(_DOUBLE_ROOM)


def _load_exponent(number: Digits, field: int, bias: int, bits: int) -> None:
    """Apply the stored exponent, `field`, to a number that so far has only its stored fraction."""
    fraction = number._high | number._low
    if field > 2 * bias:
        number._magnitude = _NOT_FINITE
        if fraction:  # Python shows no sign for a NaN
            number._negative = 0
    elif field:
        number._magnitude = field - bias
        number._exponent = field - bias - bits
        number._gap = _ULP // 2 if fraction else _ULP // 4  # below a power of two, floats lie twice as close
        if bits == _SINGLE_BITS:
            number._low |= 1 << _SINGLE_BITS
        else:
            number._high |= 1 << (_DOUBLE_BITS - MAX_SHIFT)
    else:  # subnormal, or zero
        number._magnitude = number._exponent = 1 - bias - bits if fraction else 0
        number._gap = _ULP // 2 if fraction else 0


def _expand(number: Digits, low: int, end: int) -> None:
    """Write the digits of the float with `low` as its mantissa's low part, up to `end`.

    One more follows at `end`: 1 if digits were cut off, else 0. `_first` is the first that is not zero.
    """
    left = number._exponent  # bits still to shift by
    # The first shift to the right, by up to MAX_SHIFT, only splits `low` at the point.
    shift = 0 if left > 0 else -left if left > -MAX_SHIFT else MAX_SHIFT
    left += shift

    number._first = number._end = number._point
    if number._high:
        multiply(number, 0, number._high, DECIMAL)
    multiply(number, MAX_SHIFT - shift, low >> shift, DECIMAL)
    while left > 0:
        multiply(number, left if left < MAX_SHIFT else MAX_SHIFT, 0, DECIMAL)
        left -= MAX_SHIFT
    number._data[number._first - 1] = ZERO  # for a carry, and before a number that is less than 1

    number._end = end
    _expand_fraction(number, shift, low & ((1 << shift) - 1))


def _expand_fraction(number: Digits, shift: int, rest: int) -> None:
    """Write the decimals of `rest` / 2**shift, and then divide by what is left of the exponent."""
    rest = divide(number, number._point, 0, shift, rest)
    left = -number._exponent - shift
    while True:
        while number._first < number._end and number._data[number._first] == ZERO:
            number._first += 1
        if left <= 0:
            break
        rest |= divide(number, number._first, number._end, left if left < MAX_SHIFT else MAX_SHIFT, 0)
        left -= MAX_SHIFT
    number._data[number._end] = ZERO + 1 if rest else ZERO


def _rounds_up(number: Digits, at: int) -> bool:
    """Whether dropping the digits from `at` on rounds up. A tie goes to the even digit."""
    data = number._data
    if data[at] != FIVE:
        return data[at] > FIVE
    is_odd = data[at - 1] & 1 == 1
    while at < number._end:
        at += 1
        if data[at] != ZERO:
            return True
    return is_odd


def _step_below(number: Digits) -> None:
    """Make the digits just less than the number that was expanded. If some were cut off, they are."""
    if number._data[number._end] == ZERO:
        number._end += 1
        multiply(number, 0, -1, DECIMAL)


def _expand_bounds(number: Digits, style: int, end: int) -> int:
    """Expand the two bounds of what reads back as this float, and return the `low` between them.

    They are the midpoints to its neighbours, which themselves read back so if the float is even.
    """
    middle = 0
    if style & NARROW:  # it stands for the four singles from this one up
        number._low &= ~(4 * _ULP - 1)
        middle = 3 * _ULP // 2
    is_odd = number._low & _ULP

    number._point += end  # the lower bound lies `end` bytes further on
    _expand(number, number._low - number._gap, 2 * end)
    if not is_odd:  # it must be just outside
        _step_below(number)
    number._point -= end
    _expand(number, number._low + 2 * middle + _ULP // 2, end)
    if is_odd or middle:  # and the upper bound just inside
        _step_below(number)
    return number._low + middle


def _shorten(number: Digits, low: int, end: int) -> None:
    """Keep the digits down to the first at which the bounds differ, and make that one the nearest.

    The lower bound's digits lie `end` bytes after the upper's. `low` is the float's own.
    """
    data = number._data
    last = number._first
    while data[last] == data[last + end]:
        last += 1
    highest = data[last]
    if data[last + end] + 1 < highest:
        _expand(number, low, end)
        digit = _rounds_up(number, last + 1) + data[last]
        data[last] = min(digit, highest) if digit > data[last + end] else data[last + end] + 1
    if data[number._first] == ZERO:  # the upper bound was a power of ten
        number._first += 1
    if number._first > last:  # the float rounds up to one
        number._first = last
    last += 1
    while last < number._point:
        data[last] = ZERO
        last += 1
    number._end = last


def _count_decimals(number: Digits, letter: int, precision: int) -> int:
    """How many decimals are enough to round by. Even a large float needs one."""
    if precision < 0:
        count = ((-number._exponent * _LOG10_OF_2) >> 18) + 3
    elif letter == LOWER_E or letter == LOWER_G:
        count = ((-number._magnitude * _LOG10_OF_2) >> 18) + precision + 2
    else:
        return precision + 1
    return count if count > 0 else 1


def _round(number: Digits, letter: int, precision: int) -> None:
    """Drop the digits that `precision` does not ask for. For `d`, that truncates."""
    if letter == LOWER_E:
        end = number._first + 1 + precision
    elif letter == LOWER_G:
        end = number._first + precision
    else:
        end = number._point + precision
    if end < number._end:
        goes_up = letter != LOWER_D and _rounds_up(number, end)
        number._end = end
        if goes_up:
            number._first = min(number._first, end)
            multiply(number, 0, 1, DECIMAL)


def _write_fixed(number: Digits, style: int, count: int) -> None:
    """Put the point in, with `count` decimals after it."""
    data = number._data
    point = number._point
    if number._first >= point:
        number._first = point - 1
    if number._end > point + count:
        number._end = point + count
    number._zeros = point + count - number._end
    number._zeros_at = number._end
    if count or style & ALTERNATE:
        number._first = at = number._first - 1
        point -= 1
        while at < point:
            data[at] = data[at + 1]
            at += 1
        data[point] = DOT


def _write_exponent(number: Digits, value: int) -> None:
    """Append an exponent, such as `e+05`."""
    data = number._data
    at = number._end
    data[at] = LOWER_E
    data[at + 1] = DASH if value < 0 else PLUS_SIGN
    data[at + 2] = ZERO
    value = abs(value)
    number._end = at + (4 if value < DECIMAL**2 else 5)
    write_digits(data, number._end, value, DECIMAL)


def _write_general(number: Digits, style: int, precision: int) -> None:
    """Lay the digits out with an exponent if they need one, and without the zeros that end them."""
    letter = style & LETTER
    exponent = number._point - number._first - 1
    is_plain = letter == LOWER_F or (
        letter != LOWER_E and _LOWEST_PLAIN <= exponent < (precision if precision > 0 else _REPR_DIGITS)
    )
    if not is_plain:
        number._point = number._first + 1

    if precision < 0 or (letter == LOWER_G and not style & ALTERNATE):
        while number._end > number._point and number._data[number._end - 1] == ZERO:
            number._end -= 1
        if letter == LOWER_R and is_plain and number._end == number._point:  # as in `1.0`
            number._data[number._end] = ZERO
            number._end += 1
        precision = number._end - number._point
    elif letter == LOWER_G:
        precision -= number._point - number._first
    _write_fixed(number, style, precision)
    if not is_plain:
        _write_exponent(number, exponent)


def write_float(number: Digits, style: int, precision: int) -> None:
    """Write the magnitude of the float that was loaded.

    The style's letter is `f`, `e` or `g`; or `r`, for the layout of `repr`; or `d`, which truncates.
    """
    if number._magnitude == _NOT_FINITE:
        pack_into("3s", number._data, _FRONT_ROOM, b"nan" if number._high | number._low else b"inf")
        number._first = _FRONT_ROOM
        number._end = _FRONT_ROOM + len("nan")
        number._zeros = 0
        return
    letter = style & LETTER
    if letter == LOWER_G and not precision:
        precision = 1

    # A digit holds more than three bits.
    number._point = _FRONT_ROOM + number._magnitude // 3 if number._magnitude > 0 else _FRONT_ROOM
    end = number._point + _count_decimals(number, letter, precision)
    if end > len(number._data) - _BACK_ROOM:  # all further decimals are zeros
        end = len(number._data) - _BACK_ROOM
    if precision < 0 and number._gap:
        _shorten(number, _expand_bounds(number, style, end), end)
    else:
        _expand(number, number._low, end)
        if not number._gap:  # zero has one digit
            number._first = number._point - 1
        if precision >= 0:
            _round(number, letter, precision)

    if letter == LOWER_D and (number._first >= number._point or not number._gap):  # an int has no `-0`
        number._negative = 0
    if letter == LOWER_D or (letter == LOWER_F and precision >= 0):
        _write_fixed(number, style, precision)
    else:
        _write_general(number, style, precision)
