"""Turn what people hold into a little-endian, row-major buffer, or refuse it."""

from struct import pack, unpack_from

from lite._base.compat import MICROPYTHON, const
from lite._base.dtypes import KINDS, code_of

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Sequence

_MAX_RANK = const(64)
_NUMPY_TYPES = const(16)  # NumPy and `struct` have the types with lower codes
# `struct`'s, by code: of NumPy's types, then of what the others are widened to.
_LETTERS = "-fBbHhiq-BedIQfdfffffbbffbbff"
# Types go by their names, since a board may have no `complex` and `array` need not be loaded.
_NUMBERS = ["bool", "int", "float", "complex"]
_ROWS = ["list", "tuple", "range", "array"]


def _expect(holds: object, what: str, value: object) -> None:
    """Refuse bad input. Sharing one message keeps each check to a few bytes."""
    if not holds:
        raise ValueError("expected %s, got %s" % (what, value))


def _count(shape: "Sequence[int]") -> int:
    """How many elements `shape` holds."""
    count = 1
    for length in shape:
        _expect(type(length) is int and length >= 0, "non-negative int dimensions", shape)
        count *= length
    return count


def _flat(data: "Any") -> "tuple[memoryview, int]":
    """A one-dimensional view of a buffer, and the bytes in each of its items."""
    view: "Any" = memoryview(data)
    if not MICROPYTHON:
        _expect(view.format[0] not in ">!", "little-endian data", "big-endian")
        view = view.cast("B")
    return view, len(bytes(view[:1])) or 1


def _pack(values: "list[Any]", dtype: str) -> bytes:
    """Numbers as elements. Each is read back, since a board's `struct` wraps what does not fit."""
    code = code_of(dtype)
    _expect(code < _NUMPY_TYPES, "a buffer for " + dtype, "lists")
    layout = "<" + _LETTERS[code]
    data = bytearray()
    for value in values:
        for part in (complex(value).real, complex(value).imag) if KINDS[code] == "c" else (value,):
            try:
                item = pack(layout, part)
                if layout == "<e" and part and part - part == 0:  # a board's `struct` packs 1.9999 as 1
                    from lite.tensor._floats import nearest, ratio

                    top, bottom = ratio(pack("<d", part))
                    item = nearest(top, bottom, 2)
                stored = unpack_from(layout, item)[0]
                # A finite number may be rounded, but must stay finite. `x - x` is NaN for the others.
                fits = stored - stored == 0 or part - part != 0 if type(stored) is float else stored == part
            except Exception:
                fits = False
            _expect(fits, "values that fit " + dtype, value)
            data += item
    return bytes(data)


def _from_lists(data: "Any", dtype: "str | None") -> "tuple[bytes, list[int], Any]":
    """As `_describe`, for a number or nested rows of them."""
    values = [data]
    shape: "list[int]" = []
    while True:
        if not MICROPYTHON:  # NumPy's scalars and arrays
            values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
        if not values or type(values[0]).__name__ not in _ROWS or len(shape) > _MAX_RANK:
            break
        rows, values = values, []
        shape.append(len(rows[0]))
        for row in rows:
            _expect(type(row).__name__ in _ROWS and len(row) == shape[-1], "equal rows", "ragged lists")
            values += row
    widest = -1
    for value in values:
        source = type(value).__name__
        _expect(source in _NUMBERS, "numbers", source)
        widest = max(widest, _NUMBERS.index(source))
    dtype = dtype or ["bool", "int64", "float64", "complex128", None][widest]
    return _pack(values, dtype) if dtype else b"", shape, dtype


def _describe(data: "Any", dtype: "str | None") -> "tuple[Any, Any, Any]":
    """The buffer of `data`, then its shape and dtype if it knows them. Only lists heed `dtype`."""
    source = type(data).__name__
    # A Vector's typecode is None if it holds objects.
    letter = "B" if source == "String" else getattr(data, "typecode", "")
    if source == "array":
        letter = repr(data[:0])[7]  # a board's array tells its typecode in no other way
    elif letter:
        data = data.data()
    elif letter is None or source in _ROWS + _NUMBERS:
        return _from_lists(list(data) if letter is None else data, dtype)

    if letter:
        shape = [len(data)]
        size = len(pack(letter, 0))
    elif not MICROPYTHON and hasattr(data, "flags"):  # NumPy's
        dtype = str(data.dtype).replace("_", "")  # ml_dtypes' names have a "_"
        _expect(dtype[0] != ">", "little-endian data", "big-endian")
        _expect(data.flags.c_contiguous, "a contiguous array", "a strided one: copy it")
        return (
            data.reshape(-1).view("B"),
            data.shape,
            dtype,
        )  # it lends only some types and shapes as they are
    elif type(getattr(data, "dtype", None)) is int:
        # ulab's. It checks only the first stride before it lends its buffer.
        shape = data.shape
        size = data.itemsize
        for axis in range(len(shape)):
            _expect(
                data.strides[axis] == size * _count(shape[axis + 1 :]), "contiguous strides", data.strides
            )
        letter = chr(data.dtype)
    else:
        return data, None, None
    dtype = "float" if letter in "fd" else "int" if letter > "Z" else "uint"
    if letter == "c":  # ulab's again: a typecode that memoryview cannot size
        data, dtype = bytes(data), "complex"
    return data, shape, dtype + str(8 * size)
