"""Exact decimal digits of a float, from its bits, with small ints and no heap.

A float is m * 2**e. With e negative, that is the integer m * 5**-e with the point moved -e places.
The integer is built in full in `work`, in base 100, lowest limb first, with two zero limbs above
it for carries. A digit's position counts from the integer's last digit, which is at 0.
"""

# emit: viper

from lite._base.compat import const, ptr8

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any as object  # viper's name for a buffer that it hands on untouched

_LIMBS = const(388)  # a double has up to 770 digits
_SHIFT = const(12)  # limbs: more than the 17 digits that tell two doubles apart
WORK_SIZE = const(_LIMBS + _SHIFT + 8)  # bytes, for one call at a time. The last 8 are the caller's own
_LOWER = const(32)  # the bit that makes a letter lower case
_ALTERNATE = const(256)

_NAN = const(78 | 65 << 7 | 78 << 14)  # 7 bits to a letter: as bytes, each would take 32 of the heap
_INF = const(73 | 78 << 7 | 70 << 14)

_D = const(100)
_E = const(101)
_G = const(103)
_R = const(114)


def _multiply(limbs: ptr8, at: int, stop: int, factor: int, carry: int) -> int:
    """Set `limbs[at:stop]` to itself * factor + carry, and return its new stop. factor < 10**7."""
    while at < stop or carry > 0:
        limb = carry
        if at < stop:
            limb += limbs[at] * factor
        carry = limb // 100
        limbs[at] = limb - carry * 100
        at += 1
    limbs[at] = limbs[at + 1] = 0
    return at


def _add(limbs: ptr8, position: int, amount: int) -> int:
    """Add amount * 10**position."""
    if position & 1:
        amount *= 10
    position >>= 1
    while amount:
        limb = limbs[position] + amount
        amount = limb // 100
        limbs[position] = limb - amount * 100
        position += 1
    return 0


def _digit(limbs: ptr8, position: int) -> int:
    limb = limbs[position >> 1]
    tens = limb * 205 >> 11  # limb // 10, with no call
    return tens if position & 1 else limb - tens * 10


def _expand(work: object, at: int, src: ptr8, low: int, high: int, top: int, nudge: int, e: int) -> int:
    """Build the digits of (4 * m + nudge) * 2**e at `work[at:]`, and return the first one's position.

    m is `top`, followed by the bytes from `src[high - 1]` down to `src[low]`.
    """
    stop = int(_multiply(work, at, at, 0, top * 4))
    while high > low:
        high -= 2
        word = src[high + 1] << 8 | src[high]
        stop = int(_multiply(work, at, stop, 65536, word * 4 + (nudge if high == low else 0)))
    while e:
        factor = 1
        while e and factor < 2000000:
            factor *= 2 if e > 0 else 5
            e -= 1 if e > 0 else -1
        stop = int(_multiply(work, at, stop, factor, 0))
    if not stop:  # zero
        return 0
    return 2 * stop - (2 if ptr8(work)[stop - 1] < 10 else 1)


def put_float(
    out: object, pos: int, end: int, src: object, at: int, size: int, conv: int, precision: int, work: object
) -> int:
    """Write the magnitude of the little-endian float of `size` 4 or 8 at `src[at:]` into `out[pos:end]`.

    Return where the text ends, or would end if it is cut. `conv` is the code of one of `fFeEgG`, plus
    256 for printf's `#`; or of `r`, the layout of `repr`; or of `d`, which truncates.
    A `precision` of -1 asks for the fewest digits that read back as the same float.
    """
    text = ptr8(out)
    bits = ptr8(src)
    high = at + size - 2
    shift = 4 if size == 8 else 7
    top = (bits[high + 1] & 127) << 8 | bits[high]
    e = top >> shift
    top -= e << shift
    fraction = top
    for i in range(at, high):
        fraction |= bits[i]
    case = conv & _LOWER
    if e == 0x7FFF >> shift:
        letters = _NAN if fraction else _INF
        while letters:
            if pos < end:
                text[pos] = letters & 127 | case
            pos += 1
            letters >>= 7
        return pos

    below = -2 if fraction or e < 2 else -1  # the float below a power of two is half as far away
    if e:
        top += 1 << shift
    elif fraction:
        e = 1
    if e:
        e -= 1077 if size == 8 else 152  # the bias, the bits of m, and the 4 in `_expand`
    point = -e if e < 0 else 0  # the position of the units
    alternate = conv & _ALTERNATE
    conv = conv & 127 | _LOWER

    last = floor = 0  # the position of the last digit to keep
    shortest = precision < 0
    if shortest and (top or fraction):
        # What lies between the midpoints to the neighbours reads back as this float; if m is even,
        # the midpoints do too. Keep digits down to the first at which the two bounds differ.
        odd = bits[at] & 1
        last = int(_expand(work, _SHIFT, src, at, high, top, 2, e)) - 2 * _SHIFT
        _add(work, 2 * _SHIFT, -odd)
        _expand(work, 0, src, at, high, top, below, e)
        _add(work, 0, odd - 1)
        while int(_digit(work, last)) == int(_digit(work, last + 2 * _SHIFT)):
            last -= 1
        floor = int(_digit(work, last)) + 1
    first = int(_expand(work, 0, src, at, high, top, 0, e))
    if shortest:
        precision = 16  # where `g` and `r` turn to an exponent
    elif conv == _G:
        if not precision:
            precision = 1
        last = first + 1 - precision
    else:
        last = (first if conv == _E else point) - precision

    if 0 < last and last <= first + 1 and conv != _D:
        kept = int(_digit(work, last))
        if kept + 1 == floor:  # rounding down would pass the lower bound
            _add(work, last, 1)
        else:  # half to even
            _add(work, last - 1, 5)
            _add(work, 0, (kept & 1) - 1)
        if int(_digit(work, first + 1)):
            first += 1
            if not shortest and (conv == _E or conv == _G):
                last += 1

    exponent = first - point
    scientific = conv == _E or (conv >= _G and (exponent < -4 or exponent >= precision))
    if scientific:
        point = first
    if shortest or (conv == _G and not alternate):
        while last < point and (last < 0 or not int(_digit(work, last))):
            last += 1

    stop = point - 1 if conv == _R and not scientific else point  # `repr` keeps one decimal
    if last < stop:
        stop = last
    position = first if first > point else point
    limbs = ptr8(work)
    while position >= stop:
        if pos < end:  # `_digit`, inlined: this loop is most of the time
            limb = 0
            if position >= 0 and position >= last and position <= first:
                limb = limbs[position >> 1]
            tens = limb * 205 >> 11
            text[pos] = 48 + (tens if position & 1 else limb - tens * 10)
        pos += 1
        if position == point and (stop < point or alternate):
            if pos < end:
                text[pos] = 46  # .
            pos += 1
        position -= 1

    if scientific:
        left = -exponent if exponent < 0 else exponent
        letters = 0
        while left or letters < 128:  # two digits at least
            letters = letters << 7 | 48 + left % 10
            left //= 10
        letters = letters << 7 | (45 if exponent < 0 else 43)  # - or +
        letter = 69 | case  # E
        while letter:
            if pos < end:
                text[pos] = letter
            pos += 1
            letter = letters & 127
            letters >>= 7
    return pos
