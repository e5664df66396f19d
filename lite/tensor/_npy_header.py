"""The header of a .npy file, for the board and the host.

It is written byte for byte as NumPy writes it, because ulab and emlearn read no other form.
"""

from struct import pack

from lite._base.compat import const
from lite._base.dtypes import BITS, KINDS, NUMPY_TYPES, name_of
from lite.tensor._expect import expect, refuse

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import IO

_MAGIC = const(b"\x93NUMPY")
_VERSION = const(b"\x01\x00")  # the one written
_VERSIONS = const((1, 2, 3))  # those read
_MAX_SIZE = const(10000)  # NumPy's own limit
_QUOTED = const(99)  # bytes of a bad header, in its error
_PREFIX_SIZE = const(10)  # the magic, the version, and the length of what follows
_ALIGNMENT = const(64)  # of the data
_GROWTH_DIGITS = const(21)  # NumPy leaves room for the first length to grow


def descr_of(code: int) -> str:
    """A header's name for one of NumPy's types, little-endian: `<f4`, or `|i1` where bytes have no order."""
    size = BITS[code] // 8
    return "%s%s%d" % ("<" if size > 1 else "|", KINDS[code], size)


def dtype_of(descr: str) -> str:
    """The name of the type that a header calls `descr`, in either byte order."""
    for code in range(NUMPY_TYPES):
        if descr_of(code)[1:] == descr[1:]:
            return name_of(code)
    refuse("the header of a numeric array", "the type " + repr(descr[:_QUOTED]))


def header_of(descr: str, shape: "tuple[int, ...]") -> bytes:
    """All that comes before the data of a row-major array."""
    text = "{'descr': '%s', 'fortran_order': False, 'shape': %s, }" % (descr, shape)
    if shape:
        text += " " * (_GROWTH_DIGITS - len(str(shape[0])))
    text += " " * (_ALIGNMENT - (_PREFIX_SIZE + len(text) + 1) % _ALIGNMENT) + "\n"
    return _MAGIC + _VERSION + pack("<H", len(text)) + bytes(text, "utf-8")


def read_exactly(file: "IO[bytes]", size: int) -> bytes:
    """`size` bytes, from a stream that may give fewer at a time."""
    data = b""
    while len(data) < size:
        more = file.read(size - len(data))
        expect(more, "a whole .npy file", "one cut short")
        data += more
    return data


def read_header(file: "IO[bytes]") -> "tuple[str, bool, list[int]]":
    """The descr, whether the order is Fortran's, and the shape. It leaves `file` at the first element."""
    expect(not isinstance(file.read(0), str), "a binary file", "a text one")
    magic = read_exactly(file, len(_MAGIC) + len(_VERSION))
    version = magic[len(_MAGIC)]
    expect(magic.startswith(_MAGIC) and version in _VERSIONS, "a .npy file, version 1 to 3", magic)
    field_size = 4 if version > 1 else 2
    size = int.from_bytes(read_exactly(file, field_size), "little")
    expect(size <= _MAX_SIZE, "a shorter header", size)
    header = read_exactly(file, size)
    expect(b"|O" not in header, "numbers", "pickled objects")
    try:  # It is a Python dict, which is never evaluated. Python 2 wrote an L after each length.
        text = "".join(str(header, "utf-8").split()).replace('"', "'").replace("L", "")
        descr = text.split("descr':'")[1].split("'")[0]  # that of records is a list, with no quote
        fortran = "FT".index(text.split("order':")[-1][0])
        shape = text.split("shape':")[-1]
        lengths = shape[1 : shape.index(")")].replace(",", " ").split()
        return descr, bool(fortran), list(map(int, lengths))
    except (IndexError, ValueError):
        refuse("the header of a numeric array", header[:_QUOTED].strip())
