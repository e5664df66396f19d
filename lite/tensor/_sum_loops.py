"""The loops of `_tally`, over little-endian elements from `data[at]` to `data[stop]`.

Only native bundles use them: as bytecode, the built-ins are quicker. So an int here may take 31 bits.
They read bytes, as a Cortex-M0 faults on a word that is not aligned. Viper checks no bounds.
"""

# emit: viper

from lite._base.compat import const, ptr8, ptr32

MOST = const(2048)  # elements in one call, so that no sum passes 2**30
SINGLE = const(4)  # bytes in a float32

# The cells of `found`, which start as zero. A position counts elements from the first.
ARGMIN = const(0)
ARGMAX = const(1)
ZEROS = const(2)
NANS = const(3)  # these two are of floats
FINITE = const(4)
RAILS = const(5)  # the rest are of integers
MIN = const(6)
MAX = const(7)
TOTAL = const(8)
HIGH_SQUARES = const(9)  # a value is 256 * high + low
HIGH_BY_LOW = const(10)
LOW_SQUARES = const(11)
CELLS = const(12)

# The sums of floats are exact: three numbers in base 256, lowest column first, wide enough for any float32.
POSITIVES = const(0)
NEGATIVES = const(38)
SQUARES = const(76)
COLUMNS = const(150)
SINGLE_PLACES = const(150)  # the unit of the first two is 2**-150

_BYTE = const(0xFF)
_SIGN = const(0x80)  # in the last byte
_UNSIGNED = const(0x7F)
_FRACTION_BITS = const(23)
_LEADING_ONE = const(1 << _FRACTION_BITS)
_NOT_FINITE = const(0xFF)  # as an exponent


def sum_ints(
    data: ptr8, at: int, stop: int, step: int, size: int, bias: int, zero: int, found: ptr32
) -> None:
    """Sum integers of `size` 1 or 2 that start every `step` bytes.

    Each counts with `bias` added, which makes it unsigned. `zero` has the bias too.
    """
    top = (1 << (8 * size)) - 1
    least = top + 1
    most = -1
    position = total = low_squares = 0
    while at < stop:
        value = data[at]
        if size > 1:
            value |= data[at + 1] << 8
        value ^= bias
        if value < least:
            least = value
            found[ARGMIN] = position
        if value > most:
            most = value
            found[ARGMAX] = position
        if value == zero:
            found[ZEROS] += 1
        if value == 0 or value == top:
            found[RAILS] += 1
        total += value
        low = value & _BYTE
        low_squares += low * low
        high = value >> 8
        if high:
            found[HIGH_SQUARES] += high * high
            found[HIGH_BY_LOW] += high * low
        position += 1
        at += step
    found[MIN] = least
    found[MAX] = most
    found[TOTAL] = total
    found[LOW_SQUARES] = low_squares


def sum_singles(data: ptr8, at: int, stop: int, columns: ptr32, found: ptr32) -> None:
    """Add the finite float32 values and their squares to `columns`, and leave the carries to `carry`."""
    least = most = finite = 0
    position = -1
    while at < stop:
        last = data[at + 3]
        magnitude = ((last & _UNSIGNED) << 24) | (data[at + 2] << 16) | (data[at + 1] << 8) | data[at]
        at += SINGLE
        position += 1
        exponent = magnitude >> _FRACTION_BITS
        mantissa = magnitude & (_LEADING_ONE - 1)
        if exponent == _NOT_FINITE:
            found[NANS] += 1 if mantissa else 0
            continue

        rank = 0 - magnitude if last & _SIGN else magnitude  # these sort as the values do
        if rank < least or not finite:
            least = rank
            found[ARGMIN] = position
        if rank > most or not finite:
            most = rank
            found[ARGMAX] = position
        finite += 1
        if not magnitude:
            found[ZEROS] += 1
            continue

        # The value is mantissa * 2**exponent units. Shifted to a column's edge, that is four digits.
        mantissa = (mantissa | _LEADING_ONE) << (exponent & 7) if exponent else mantissa << 1
        column = (NEGATIVES if last & _SIGN else POSITIVES) + (exponent >> 3)
        square = SQUARES + 2 * (exponent >> 3)
        while mantissa:  # (digit + 256 * rest)**2 is digit**2 + 256 * 2 * digit * rest + 256**2 * rest**2
            digit = mantissa & _BYTE
            mantissa >>= 8
            columns[column] += digit
            columns[square] += digit * digit
            columns[square + 1] += 2 * digit * (mantissa & _BYTE)
            columns[square + 2] += 2 * digit * ((mantissa >> 8) & _BYTE)
            columns[square + 3] += 2 * digit * (mantissa >> 16)
            column += 1
            square += 2
    found[FINITE] = finite


def carry(columns: ptr32, digits: ptr8) -> None:
    """Write `columns` as the bytes of little-endian integers."""
    pending = 0
    for column in range(COLUMNS):
        pending += columns[column]
        digits[column] = pending & _BYTE
        pending >>= 8


def all_finite(data: ptr8, at: int, stop: int) -> bool:
    """Whether no float32 has an exponent of all ones."""
    at += SINGLE - 1
    while at < stop:
        if (data[at] & _UNSIGNED) == _UNSIGNED and (data[at - 1] & _SIGN) != 0:
            return False
        at += SINGLE
    return True
