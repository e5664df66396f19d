"""Exact decimal digits of a float, from its bits, with small ints and no heap.

A float is m * 2**e. It is laid out in `work` in binary fixed point, a byte to a limb, lowest
first. Dividing the whole part gives the digits before the point, and multiplying the fraction gives those
after it, only as many as are wanted. They go further up in `work`, as text, around the index `point`.
"""

# emit: viper

from lite._base.ascii import (
    DASH,
    DELETE,
    DOT,
    FIVE,
    LOWER_CASE,
    LOWER_D,
    LOWER_E,
    LOWER_G,
    LOWER_R,
    NINE,
    PLUS_SIGN,
    ZERO,
)
from lite._base.compat import const, ptr8
from lite._base.spelling import DECIMAL, GROUP, put_slice, spell, spell_long

SINGLE = const(4)  # bytes in a float
DOUBLE = const(8)

# Bytes of `work`, for one call at a time: the limbs, the digits before the point and those after it.
WORK_SIZE = const(1260)
SINGLE_WORK_SIZE = const(204)

# Added to the code of a conversion's letter, to make a style.
ALTERNATE = const(1 << 15)  # printf's `#`, at the bit that the formatter has for it
NARROW = const(1 << 9)  # the float is a single whose last two bits are not stored, as on the ESP8266

# `work` starts with the bytes of m, lowest first.
_BELOW = const(7)  # quarter steps of m down to halfway to the next float. 0 for the float zero
_LIMBS = const(8)

_GROUP_SCALE = const(10**4)
_LOG10_OF_2 = const(78913)  # times 2**18
_LOWEST_PLAIN = const(-4)  # the exponents that `g` and `r` write without an `e`
_REPR_DIGITS = const(16)

# In place of an exponent: these words, 7 bits to a letter. As bytes, each would take 32 of the heap.
_INF = const(73 | (78 << 7) | (70 << 14))
_NAN = const(78 | (65 << 7) | (78 << 14))


def _put_repeated(out: ptr8, pos: int, end: int, byte: int, count: int) -> int:
    """Write `byte` to `out[pos:end]`, `count` times, and return where that ends, or would if it is cut."""
    while count > 0:
        if pos < end:
            out[pos] = byte
        pos += 1
        count -= 1
    return pos


def _decode(work: ptr8, src: ptr8, at: int, size: int) -> int:
    """Put m at the start of `work`, and return e, `_INF` or `_NAN`."""
    high = size - 2
    shift = 4 if size == DOUBLE else 7
    top = ((src[at + high + 1] & 0x7F) << 8) | src[at + high]
    stored = top >> shift
    top -= stored << shift
    fraction = top
    for i in range(high):
        work[i] = src[at + i]
        fraction |= work[i]
    if stored == 0x7FFF >> shift:
        return _NAN if fraction else _INF
    if stored:
        top |= 1 << shift
    elif fraction:
        stored = 1
    work[high] = top
    if not stored:
        work[_BELOW] = 0
        return 0
    work[_BELOW] = 2 if fraction or stored == 1 else 1  # below a power of two, floats lie twice as close
    return stored - (1075 if size == DOUBLE else 150)


def _expand(work: bytearray, size: int, e: int, nudge: int, point: int, stop: int) -> int:
    """Write the digits of (m + nudge / 4) * 2**e, after a spare zero. Return the first that is not zero.

    The last, before `stop`, is 1 or 0, for whether any more would follow.
    """
    limbs = ptr8(work)
    e -= 2
    low = units = _LIMBS
    if e < 0:
        units -= e >> 3
    else:
        low = int(_put_repeated(work, low, stop, 0, e >> 3))
    scale = 1 << (e & 7)
    carry = nudge * scale
    high = low
    while high <= low + size or high < units:
        if high < low + size - 1:
            carry += limbs[high - low] * scale * 4
        limbs[high] = carry & 0xFF
        carry >>= 8
        high += 1

    first = int(spell_long(work, units, high, point, DECIMAL))
    limbs[first - 1] = ZERO
    rest = 0  # of the fraction
    at = point
    while at < stop - 1:
        carry = rest = 0
        for i in range(_LIMBS, units):
            carry += limbs[i] * _GROUP_SCALE
            limbs[i] = carry & 0xFF
            rest |= limbs[i]
            carry >>= 8
        spell(work, at, at + GROUP, carry, DECIMAL)
        at += GROUP
    limbs[at] = ZERO + 1 if rest else ZERO

    while first < stop and limbs[first] == ZERO:
        first += 1
    return first if first < stop else point - 1


def _add(digits: ptr8, at: int, one: int) -> None:
    """Add 1 or -1 to the digit at `at`."""
    while digits[at] == (NINE if one > 0 else ZERO):
        digits[at] -= 9 * one
        at -= 1
    digits[at] += one


def _rounds_up(digits: ptr8, last: int, stop: int) -> int:
    """1 if dropping `digits[last:stop]` rounds up, else 0. A tie goes to the even digit."""
    if digits[last] != FIVE:
        return int(digits[last] > FIVE)
    for i in range(last + 1, stop):
        if digits[i] != ZERO:
            return 1
    return digits[last - 1] & 1


# @micropython.bytecode
def _shortest(work: bytearray, size: int, e: int, style: int, point: int, stop: int) -> int:
    """Like `_expand`, but all digits are zero after the fewest that read back as this float.

    What lies between the midpoints to its neighbours reads back so, and if m is even the midpoints do too.
    So digits are kept down to the first at which the two bounds differ.
    """
    digits = ptr8(work)
    middle = 0
    if style & NARROW:  # it stands for the four singles from this one up
        digits[0] &= ~3
        middle = 6
    apart = stop - _LIMBS  # from a digit of the upper bound to that of the lower
    _expand(work, size, e, -digits[_BELOW], point + apart, stop + apart)
    first = int(_expand(work, size, e, 2 * middle + 2, point, stop))
    odd = digits[0] & 1
    if not odd:  # the lower bound must be just outside
        _add(work, stop + apart - 1, -1)
    if odd or middle:  # and the upper just inside
        _add(work, stop - 1, -1)
    last = first
    while digits[last] == digits[last + apart]:
        last += 1
    lowest = digits[last + apart] + 1
    highest = digits[last]
    if lowest < highest:
        _expand(work, size, e, middle, point, stop)
        digit = digits[last] + int(_rounds_up(work, last + 1, stop))
        if digit < lowest:
            digit = lowest
        digits[last] = digit if digit < highest else highest
    _put_repeated(work, last + 1, stop, ZERO, stop - last - 1)
    return first + 1 if digits[first] == ZERO else first


def _places(work: ptr8, size: int, e: int, conv: int, precision: int) -> int:
    """How many digits after the point are enough to round by, in whole groups."""
    places = precision + 1
    if precision < 0:
        places = ((-e * _LOG10_OF_2) >> 18) + 3
    elif conv == LOWER_E or conv == LOWER_G:
        top = e + 8 * (size - 2) if work[size - 2] else e  # the float is 2**top or more
        places += ((-top * _LOG10_OF_2) >> 18) + 1
    if places > 2 - e:  # there are no more
        places = 2 - e
    if places < 1:  # even a large float may have a fraction, which breaks a tie
        places = 1
    return (places + GROUP - 1) & -GROUP


# @micropython.bytecode
def _put_word(out: ptr8, pos: int, end: int, letters: int, case: int) -> int:
    while letters:
        if pos < end:
            out[pos] = (letters & DELETE) | case
        pos += 1
        letters >>= 7
    return pos


def _put_exponent(out: bytearray, pos: int, end: int, work: bytearray, exponent: int, case: int) -> int:
    sign = PLUS_SIGN
    if exponent < 0:
        sign = DASH
        exponent = -exponent
    start = int(spell(work, _LIMBS - 2, _LIMBS, exponent, DECIMAL)) - 2
    text = ptr8(work)
    text[start] = (LOWER_E - LOWER_CASE) | case
    text[start + 1] = sign
    return int(put_slice(out, pos, end, work, start, _LIMBS))


def _lay_out(
    out: bytearray,
    pos: int,
    end: int,
    work: bytearray,
    first: int,
    point: int,
    stop: int,
    style: int,
    precision: int,
) -> int:
    """Write the rounded digits `work[first:stop]` with their point, and any exponent."""
    digits = ptr8(work)
    conv = (style & DELETE) | LOWER_CASE
    exponent = point - first - 1
    longest = precision if precision > 0 else _REPR_DIGITS
    scientific = conv == LOWER_E or (conv >= LOWER_G and (exponent < _LOWEST_PLAIN or exponent >= longest))
    if scientific:
        point = first + 1

    decimals = precision - (point - first) if conv == LOWER_G else precision
    if precision < 0 or (conv == LOWER_G and not style & ALTERNATE):
        while stop > point and digits[stop - 1] == ZERO:
            stop -= 1
        decimals = stop - point
        if conv == LOWER_R and not (decimals or scientific):
            decimals = 1
    if stop > point + decimals:
        stop = point + decimals

    pos = int(put_slice(out, pos, end, work, first if first < point else point - 1, point))
    if decimals or style & ALTERNATE:
        digits[point - 1] = DOT
        pos = int(put_slice(out, pos, end, work, point - 1, stop))
    if point + decimals > stop:
        pos = int(_put_repeated(out, pos, end, ZERO, point + decimals - stop))
    if scientific:
        pos = int(_put_exponent(out, pos, end, work, exponent, style & LOWER_CASE))
    return pos


def put_float(
    out: bytearray,
    pos: int,
    end: int,
    src: "bytes | bytearray",
    at: int,
    size: int,
    style: int,
    precision: int,
    work: bytearray,
) -> int:
    """Write the magnitude of the little-endian float of `size` 4 or 8 at `src[at:]` into `out[pos:end]`.

    Return where the text ends, or would end if it is cut. `style` is the code of one of `fFeEgG`; or of
    `r`, the layout of `repr`; or of `d`, which truncates. A `precision` of -1 asks for the fewest digits
    that read back as the same float.
    """
    e = int(_decode(work, src, at, size))  # type: ignore[arg-type]
    if e >= _INF:
        return int(_put_word(out, pos, end, e, style & LOWER_CASE))
    digits = ptr8(work)
    conv = (style & DELETE) | LOWER_CASE
    if conv == LOWER_G and not precision:
        precision = 1
    point = _LIMBS + 4 * size + 7 + (e >> 1 if e > 0 else -e >> 3)  # past the limbs and the whole part
    stop = point + int(_places(work, size, e, conv, precision)) + 1

    if precision < 0 and digits[_BELOW]:
        first = int(_shortest(work, size, e, style, point, stop))
    else:
        first = int(_expand(work, size, e, 0, point, stop))
    last = point + precision
    if conv == LOWER_E:
        last = first + precision + 1
    elif conv == LOWER_G:
        last = first + precision
    if precision >= 0 and last < stop:
        if conv != LOWER_D and int(_rounds_up(work, last, stop)):
            _add(work, last - 1, 1)
            if digits[first - 1] != ZERO:
                first -= 1
        stop = last
    return int(_lay_out(out, pos, end, work, first, point, stop, style, precision))


# @micropython.bytecode
def shows_minus(src: bytearray, at: int, size: int, style: int, work: bytearray) -> bool:
    """Whether Python writes this float's sign bit as a minus: not for a NaN, nor for `d` of a fraction."""
    e = int(_decode(work, src, at, size))
    if (style & DELETE) == LOWER_D and e < _INF:
        return ptr8(work)[_BELOW] > 0 and e >= (-52 if size == DOUBLE else -23)
    return e != _NAN
