"""Short cuts in native code for `_floats`, over rows of little-endian IEEE floats of `size` 4 or 8 bytes.

Byte loops gain nothing as bytecode, so only native bundles have this module. Viper checks no bounds.
"""

# emit: viper only

from lite._base.compat import const, ptr8
from lite._base.digits import put_float

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any as object  # viper's name for a buffer that it hands on untouched

_NEWLINE = const(10)
_SPACE = const(32)
_MINUS = const(45)
_POINT = const(46)
_ZERO = const(48)


def scan(values: object, size: int, work: ptr8) -> None:
    """Fold the finite `values` into `work`.

    | Bytes | Hold |
    |---|---|
    | 0 to size | the smallest magnitude but zero |
    | 8 to 8 + size | the largest magnitude |
    | 16, 17 | whether any value is zero; whether any has a fraction |
    """
    row = ptr8(values)
    last = size - 1
    shift = 7 if size == 4 else 4  # fraction bits in the top two bytes
    bias = 16383 >> shift
    at = int(len(values))
    while at:
        at -= size
        top = (row[at + last] & 127) << 8 | row[at + last - 1]
        if work[17] and work[last] << 8 | work[last - 1] < top < work[last + 8] << 8 | work[last + 7]:
            continue  # as most do, it tells nothing new
        exponent = top >> shift
        if exponent <= 2 * bias:
            # How many of the value's bits lie below the binary point.
            point = 64 if exponent < bias else bias + size * 8 - 16 + shift - exponent
            # Subtract from both extremes, low byte first, and keep only the borrows.
            below = above = some = 0
            for index in range(size):
                byte = row[at + index] & (127 if index == last else 255)
                some |= byte
                below = byte - work[index] + below >> 8
                above = work[index + 8] - byte + above >> 8
                if point > 0:
                    work[17] |= byte if point > 7 else byte << 8 - point & 255
                point -= 8
            if not some:
                work[16] = 1
            elif below | above:
                for index in range(size):
                    byte = row[at + index] & (127 if index == last else 255)
                    if below:
                        work[index] = byte
                    if above:
                        work[index + 8] = byte


def put_row(
    out: object,
    values: object,
    size: int,
    conv: int,
    precision: int,
    width: int,
    start: int,
    count: int,
    power: int,
    work: object,
) -> int:
    """Write `values` into `out`, which has room for them, and return where the text ends.

    Each is right-aligned in `width` and followed by a space, or by a newline if it ends a line of
    `count` values. The first is in column `start`.

    With a `power`, float32 values are written as `%.4f` of value / 10**power. `conv` and `precision`
    must then ask for `%.8e`; the result is 0 if those nine digits leave a tie or round to 10.
    """
    text = ptr8(out)
    row = ptr8(values)
    room = int(len(out))
    end = int(len(values))
    pos = at = 0
    while at < end:
        text[pos] = _MINUS
        first = pos + (row[at + size - 1] >> 7)
        stop = int(put_float(out, first, room, values, at, size, conv, precision, work))
        if power != 0 and stop > first + 3:  # d.dddddddde+XX, not nan or inf
            exponent = (text[stop - 2] * 10 + text[stop - 1] - 11 * _ZERO) * (_MINUS - 1 - text[stop - 3])
            shift = power - exponent if text[first] > _ZERO else 0  # places that the digits move right
            if shift < 0:
                return 0
            text[first + 1] = text[first]  # the nine digits are now side by side
            carry = rest = 0
            index = 9 + shift
            while index:  # from the last digit of the quotient to its units, at 0
                index -= 1
                digit = text[first + 1 + index - shift] - _ZERO if index >= shift else 0
                if index > 5:
                    rest |= digit
                elif index == 5:
                    if digit == 5 and not rest:
                        return 0
                    carry = digit + 3 >> 3  # 1 from 5 up
                else:
                    digit += carry
                    carry = digit + 6 >> 4  # 1 for 10
                    text[first + index + 1] = _ZERO + digit - 10 * carry
            if carry:
                return 0
            text[first] = text[first + 1]
            text[first + 1] = _POINT
            stop = first + 6
        pad = pos + width - stop
        if pad > 0:
            index = stop = stop + pad
            while index > pos:
                index -= 1
                text[index] = text[index - pad] if index - pad >= pos else _SPACE
        text[stop] = _SPACE
        start += 1
        if start == count:
            start = 0
            text[stop] = _NEWLINE
        pos = stop + 1
        at += size
    return pos
