"""Turn what people hold into a little-endian, row-major buffer, or refuse it.

A source is known by its type's name or its attributes, so that none of their modules has to be loaded.
That is also why they are typed `Any`.
"""

from struct import calcsize, pack

from lite._base.compat import MICROPYTHON, const
from lite.tensor._expect import NUMBERS, ROWS, expect

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Sequence

    Described = tuple[Any, Sequence[int] | None, str | None]  # a buffer; its shape and dtype, if it has them

_SURELY_FITS = const(1 << 29)
_TYPECODE_AT = const(7)  # in `array('f')`


def _flat(data: "Any") -> "tuple[memoryview, int]":
    """A one-dimensional view of a buffer, and the bytes in each of its items."""
    view: "Any" = memoryview(data)  # a board's has no `format` or `cast`
    if not MICROPYTHON:
        expect(view.format[0] not in ">!", "little-endian data", "big-endian")
        view = view.cast("B")
    return view, len(bytes(view[:1])) or 1


def _dtype(typecode: str, size: int = 0) -> str:
    """The name of the type of an array's items, or of ulab's."""
    if typecode in "fd":
        kind = "float"
    elif typecode == "c":
        kind = "complex"
    else:
        kind = "int" if typecode.islower() else "uint"
    return kind + str(8 * (size or calcsize(typecode)))


def _copied(data: "Any", may_copy: bool) -> "Any":
    """A strided view of NumPy's or ulab's, in row-major order."""
    expect(may_copy, "a contiguous array to fill", "a strided one")
    return data.copy()


def _from_ulab(data: "Any", may_copy: bool) -> "Described":
    typecode = chr(data.dtype)
    dtype = _dtype(typecode, data.itemsize)
    if not data.size:  # it may have neither strides nor a buffer
        return b"", data.shape, dtype
    stride = data.itemsize
    for axis in reversed(range(len(data.shape))):  # ulab checks only the first before it lends its buffer
        if data.strides[axis] != stride:
            data = _copied(data, may_copy)
            break
        stride *= data.shape[axis]
    # A memoryview cannot size the items of a complex array.
    buffer = bytes(data) if typecode == "c" else data
    return buffer, data.shape, dtype


def _describe(data: "Any", dtype: "str | None", may_copy: bool = False) -> "Described":
    """The buffer of `data`, then its shape and dtype if it knows them. Only lists are converted to `dtype`.

    Without `may_copy`, a strided array is refused. A caller that will fill the buffer must leave it out.
    """
    source = type(data).__name__
    if hasattr(data, "_samples"):  # a Window
        expect(may_copy, "a buffer to fill", source)
        return _describe(data._samples(), dtype)
    if source == "array":  # a board's array shows its typecode only in its repr
        return data, (len(data),), _dtype(repr(data[:0])[_TYPECODE_AT])
    # A scale or a zero point is packed here, so that it does not load `_lists`.
    if source == "float" and not dtype:
        return pack("<d", data), (), "float64"
    if source == "int" and not dtype and abs(data) < _SURELY_FITS:
        return pack("<q", data), (), "int64"
    typecode = "B" if source == "String" else getattr(data, "typecode", "")
    if typecode is None or source in NUMBERS or source in ROWS:  # None is a Vector of objects
        from lite.tensor._lists import from_lists

        return from_lists(list(data) if typecode is None else data, dtype)
    if typecode:
        return data.data(), (len(data),), _dtype(typecode)
    if not MICROPYTHON and hasattr(data, "flags"):  # NumPy's
        dtype = str(data.dtype).replace("_", "")  # ml_dtypes' names have a "_"
        expect(dtype[0] != ">", "little-endian data", "big-endian")
        if not data.flags.c_contiguous:
            data = _copied(data, may_copy)
        return data.reshape(-1).view("B"), data.shape, dtype  # many arrays have no buffer as they are
    if type(getattr(data, "dtype", None)) is int:
        return _from_ulab(data, may_copy)
    return data, None, None
