"""Rows of IEEE floats, of `size` 4 or 8 bytes each, as text: what both styles of printing share."""

from struct import pack, unpack

from lite._base.compat import MICROPYTHON, const
from lite._base.digits import SHORTEST, Digits
from lite.tensor._cell_loops import HAS_FRACTION, HAS_ZERO, LARGEST, SEEN_SIZE, put_row, scan
from lite.tensor._ieee import DOUBLE

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterable

_MOST_DIGITS = const(17)  # that `SHORTEST` can give
_FRAME = const(8)  # characters of `-d.e+308`, which surround the decimals


def survey(rows: "Iterable[bytes]", size: int) -> "tuple[bytes, int, int]":
    """Return the extremes of `rows`, whether any value is zero, and whether any has a fraction.

    The extremes are a row of two floats: the smallest magnitude but zero, and the largest.
    Only finite values count. A magnitude that does not exist is zero.
    """
    seen = bytearray(b"\xff" * LARGEST + bytes(SEEN_SIZE - LARGEST))
    for row in rows:
        scan(row, size, seen)
    largest = seen[LARGEST : LARGEST + size]
    smallest = seen[:size] if any(largest) else largest
    return bytes(smallest + largest), seen[HAS_ZERO], seen[HAS_FRACTION]


def cells(
    values: bytes,
    size: int,
    conv: str,
    precision: int,
    width: int = 0,
    column: int = 0,
    columns: int = 0,
    power: int = 0,
) -> str:
    """A row of floats as text. For `%f`, `width` must cover the longest, but for its sign.

    Each is right-aligned in `width` and followed by a space, or by a newline if it ends a line of
    `columns` values. The first is in `column`.

    With a `power`, float32 values are written as `%.4f` of value / 10**power. `conv` and `precision`
    must then ask for `%.8e`, and there is no text if those nine digits cannot settle a rounding.
    """
    count = len(values) // size
    if not MICROPYTHON and not columns and precision != SHORTEST:  # CPython's `%` is exact, and faster
        numbers = unpack("<%d%s" % (count, "d" if size == DOUBLE else "f"), values)
        layout = "%%%d.%d%s " % (width, precision, conv)
        row = layout * count % numbers
        if "nan" not in row:  # `%` drops a NaN's sign
            return row
    longest = max(width + 1, _FRAME + (_MOST_DIGITS if precision == SHORTEST else precision))
    text = bytearray(count * (longest + 1))
    end = put_row(text, values, size, ord(conv), precision, width, column, columns, power, Digits(size))
    return str(memoryview(text)[:end], "utf-8")


def number(value: float, precision: int = 6) -> str:
    """A Python number as `%g`, or in full if it is an int."""
    return str(value) if type(value) is int else cells(pack("<d", value), DOUBLE, "g", precision)[:-1]
