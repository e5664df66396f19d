"""Pack a number, or nested rows of numbers, into a little-endian, row-major buffer."""

from math import isfinite
from struct import pack, unpack_from

from lite._base.compat import MICROPYTHON, const
from lite._base.dtypes import KINDS, LETTERS, NUMPY_TYPES, code_of
from lite.tensor._expect import MAX_RANK, NUMBERS, ROWS, expect, refuse

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_DTYPES = "bool", "int64", "float64", "complex128"  # for each of NUMBERS


def _pack_part(layout: str, value: float) -> bytes:
    """`value` packed, or nothing if it does not fit. It is read back, since a board's `struct` wraps."""
    try:
        item = pack(layout, value)
        if layout == "<e" and value and isfinite(value):  # a board's `struct` packs 1.9999 as 1
            from lite.tensor._ieee import HALF, nearest, ratio

            numerator, denominator = ratio(pack("<d", value))
            item = nearest(numerator, denominator, HALF)
        stored = unpack_from(layout, item)[0]
    except Exception:  # each interpreter has errors of its own for a number of the wrong kind or size
        return b""
    if type(stored) is float:  # a finite number may be rounded, but must stay finite
        fits = isfinite(stored) or (type(value) is float and not isfinite(value))
    else:
        fits = stored == value
    return item if fits else b""


def _packed(values: "list[float]", dtype: str) -> bytes:
    code = code_of(dtype)
    if code >= NUMPY_TYPES:
        refuse("a buffer for " + dtype, "lists")
    layout = "<" + LETTERS[code]
    data = bytearray()
    for value in values:
        parts = (complex(value).real, complex(value).imag) if KINDS[code] == "c" else (value,)
        for part in parts:
            item = _pack_part(layout, part)
            if not item:
                refuse("values that fit " + dtype, value)
            data += item
    return bytes(data)


def from_lists(data: object, dtype: "str | None") -> "tuple[bytes, list[int], str | None]":
    """The buffer, the shape and the dtype: the one given, or else the widest of the values', if any."""
    values: "list[Any]" = [data]  # rows at first, and numbers in the end
    shape: "list[int]" = []
    while True:
        if not MICROPYTHON:  # NumPy's scalars and arrays
            values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
        has_rows = values and type(values[0]).__name__ in ROWS
        if not has_rows or len(shape) > MAX_RANK:
            break
        rows, values = values, []
        shape.append(len(rows[0]))
        for row in rows:
            expect(type(row).__name__ in ROWS and len(row) == shape[-1], "equal rows", "ragged lists")
            values += row
    widest = 0
    for value in values:
        source = type(value).__name__
        expect(source in NUMBERS, "numbers", source)
        widest = max(widest, NUMBERS.index(source))
    if values and not dtype:
        dtype = _DTYPES[widest]
    buffer = _packed(values, dtype) if dtype else b""
    return buffer, shape, dtype
