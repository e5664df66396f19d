"""The byte loops of `_cells`, over rows of little-endian IEEE floats of `size` 4 or 8 bytes.

Viper checks no bounds, so the callers do.
"""

# emit: viper

from lite._base.ascii import BLANK, DASH, DOT, NEWLINE, ZERO
from lite._base.compat import const, ptr8
from lite._base.digits import SINGLE, load_float, write_float

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any as object  # viper's name for a buffer that it hands on untouched

# What `scan` has seen: two magnitudes, each in the floats' own format, then two flags.
SMALLEST = const(0)  # but for zero
LARGEST = const(8)
HAS_ZERO = const(16)
HAS_FRACTION = const(17)
SEEN_SIZE = const(18)

_BYTE = const(0xFF)
_BYTE_BITS = const(8)
_UNSIGNED = const(0x7F)  # of a float's last byte
_TOP_BITS = const(16)  # the last two bytes: the sign, the exponent, and the first of the fraction
_TOP_ONE = const(0x3FFF)  # holds the exponent of 1.0, in either size

# In `d.dddddddde+XX`, counted from the first digit.
_DIGITS = const(9)
_EXPONENT_SIGN = const(11)
_KEPT = const(5)  # digits of `d.dddd`

_BASE = const(10)
_HALF = const(5)


def _note_value(row: ptr8, at: int, size: int, point: int, seen: ptr8) -> None:
    """Fold in the finite value at `row[at:]`, of which `point` bits lie below the binary point."""
    last = size - 1
    # Subtract from both extremes, low byte first, and keep only the borrows.
    below = above = any_bits = 0
    for index in range(size):
        byte = row[at + index] & (_UNSIGNED if index == last else _BYTE)
        any_bits |= byte
        below = (byte - seen[SMALLEST + index] + below) >> 8
        above = (seen[LARGEST + index] - byte + above) >> 8
        if point > 0:
            seen[HAS_FRACTION] |= byte if point >= _BYTE_BITS else byte & ((1 << point) - 1)
        point -= _BYTE_BITS
    if not any_bits:
        seen[HAS_ZERO] = 1
    elif below | above:
        for index in range(size):
            byte = row[at + index] & (_UNSIGNED if index == last else _BYTE)
            if below:
                seen[SMALLEST + index] = byte
            if above:
                seen[LARGEST + index] = byte


def scan(values: object, size: int, state: object) -> None:
    """Fold the finite `values` into `state`, which starts with `SMALLEST` all ones and the rest zero."""
    row = ptr8(values)
    seen = ptr8(state)
    last = size - 1
    shift = 7 if size == SINGLE else 4  # fraction bits in the top two bytes
    fraction_bits = size * _BYTE_BITS - _TOP_BITS + shift
    bias = _TOP_ONE >> shift
    at = int(len(values))
    while at:
        at -= size
        top = ((row[at + last] & _UNSIGNED) << 8) | row[at + last - 1]
        if seen[HAS_FRACTION]:
            smallest = (seen[SMALLEST + last] << 8) | seen[SMALLEST + last - 1]
            largest = (seen[LARGEST + last] << 8) | seen[LARGEST + last - 1]
            if smallest < top and top < largest:
                continue  # it lies between the extremes, as most values do
        exponent = top >> shift
        if exponent < bias:
            _note_value(values, at, size, size * _BYTE_BITS, state)
        elif exponent <= 2 * bias:
            _note_value(values, at, size, fraction_bits + bias - exponent, state)


def _rescale(text: ptr8, first: int, power: int) -> bool:
    """Turn the `%.8e` at `text[first:]` into the `%.4f` of that number / 10**power.

    False if the nine digits cannot settle that: they leave a tie, or the quotient reaches 10.
    """
    sign = first + _EXPONENT_SIGN
    exponent = (text[sign + 1] - ZERO) * _BASE + text[sign + 2] - ZERO
    if text[sign] == DASH:
        exponent = 0 - exponent
    shift = power - exponent if text[first] > ZERO else 0  # places that the digits move right
    if shift < 0:
        return False
    text[first + 1] = text[first]
    first += 1  # the nine digits are now side by side, from here
    carry = rest = 0
    index = _DIGITS + shift
    while index:  # from the last digit of the quotient to its units, at 0
        index -= 1
        digit = text[first + index - shift] - ZERO if index >= shift else 0
        if index > _KEPT:
            rest |= digit
        elif index == _KEPT:
            if digit == _HALF and not rest:
                return False
            carry = 1 if digit >= _HALF else 0
        else:
            digit += carry
            carry = 1 if digit == _BASE else 0
            text[first + index] = ZERO + digit - _BASE * carry
    text[first - 1] = text[first]
    text[first] = DOT
    return carry == 0


def _put_digits(text: ptr8, pos: int, digits: object) -> int:
    """Copy a float's text to `text[pos:]`, and return where it ends.

    A tensor has at most 40 decimals, so none are left over as `_zeros`.
    """
    data = ptr8(digits._data)
    for at in range(int(digits._first), int(digits._end)):
        text[pos] = data[at]
        pos += 1
    return pos


def put_row(
    out: object,
    values: object,
    size: int,
    conv: int,
    precision: int,
    width: int,
    column: int,
    columns: int,
    power: int,
    digits: object,
) -> int:
    """Write `values` into `out`, as `_cells.cells` describes, and return where the text ends."""
    text = ptr8(out)
    row = ptr8(values)
    end = int(len(values))
    pos = at = 0
    while at < end:
        text[pos] = DASH  # the digits overwrite it unless the sign bit is set
        first = pos + (row[at + size - 1] >> 7)
        load_float(digits, values, at, at + size)
        write_float(digits, conv, precision)
        stop = int(_put_digits(out, first, digits))
        if power != 0 and stop > first + _DIGITS:  # not nan or inf
            if not _rescale(out, first, power):
                return 0
            stop = first + _KEPT + 1
        pad = pos + width - stop
        if pad > 0:
            index = stop = stop + pad
            while index > pos:
                index -= 1
                text[index] = text[index - pad] if index - pad >= pos else BLANK
        text[stop] = BLANK
        column += 1
        if column == columns:
            column = 0
            text[stop] = NEWLINE
        pos = stop + 1
        at += size
    return pos
