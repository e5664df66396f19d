"""The element types.

A type's code is its number in ONNX's `TensorProto.DataType`, and indexes the three tables.
"""

from lite._base.compat import MICROPYTHON, const

NUMPY_TYPES = const(16)  # NumPy and `struct` have the types with lower codes

# Ten codes to a line. Three flat constants take a third of the bytes of a tuple of rows.
# The names stay one str on a board, where a list of them would take 1 kB.
_NAMES = (
    " undefined float32 uint8 int8 uint16 int16 int32 int64 string bool "
    "float16 float64 uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 "
    "float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2 float6e2m3 float6e3m2 "
)
if not MICROPYTHON:
    NAMES = _NAMES.split()
# fmt: off
BITS = (  # 0: no fixed width
    b"\x00\x20\x08\x08\x10\x10\x20\x40\x00\x08"
    b"\x10\x40\x20\x40\x40\x80\x10\x08\x08\x08"
    b"\x08\x04\x04\x04\x08\x02\x02\x06\x06"
)
KINDS = (  # NumPy's letters: bool, int, unsigned, float, complex; and s for string
    "-fuiuiiisb"
    "ffuuccffff"
    "fuiffuiff"
)
# fmt: on
# `struct`'s, by code: of NumPy's types, then of what the others are widened to.
LETTERS = "-fBbHhiq-BedIQfdfffffbbffbbff"


def name_of(code: int) -> str:
    """The name of a type, or "undefined"."""
    return _NAMES.split()[code if 0 < code < len(BITS) else 0]


def index_of(name: object) -> int:
    """The code of the type called `name`, or -1."""
    if not isinstance(name, str) or " " in name:
        return -1
    blank = _NAMES.find(" %s " % name)  # the one before it, or -1
    return _NAMES.count(" ", 0, blank + 1) - 1


def code_of(name: str) -> int:
    """The code of the fixed-width type called `name`."""
    code = index_of(name)
    if code > 0 and BITS[code]:
        return code
    raise ValueError("unknown dtype %r" % (name,))


def byte_size(code: int, count: int) -> int:
    """The bytes that `count` elements take. Those narrower than a byte are packed, low bits first."""
    return (BITS[code] * count + 7) >> 3
