"""The element types, and how to read one element out of little-endian bytes.

A type's code is its number in ONNX's `TensorProto.DataType`, and indexes the three tables.
"""

from lite._base.compat import const

_E4M3FN = const(17)
_E4M3FNUZ = const(18)
_E5M2FNUZ = const(20)
_E8M0 = const(24)

# Ten codes to a line. Three flat constants take a third of the bytes of a tuple of rows.
NAMES = (
    "undefined float32 uint8 int8 uint16 int16 int32 int64 string bool "
    "float16 float64 uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 "
    "float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2 float6e2m3 float6e3m2"
).split()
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
_FRACTION_BITS = (  # of the floats narrower than float32, from code 10 on
    b"\x0a\x00\x00\x00\x00\x00\x07\x03\x03\x02"
    b"\x02\x00\x00\x01\x00\x00\x00\x03\x02"
)
# fmt: on


def code_of(name: str) -> int:
    """The code of the fixed-width type called `name`."""
    if name in NAMES and BITS[NAMES.index(name)]:
        return NAMES.index(name)
    raise ValueError("unknown dtype %r" % (name,))


def byte_size(code: int, count: int) -> int:
    """The bytes that `count` elements take. Those narrower than a byte are packed, low bits first."""
    return (BITS[code] * count + 7) >> 3


def read_element(code: int, data: bytes, index: int) -> int:
    """Element `index` of `data`, with no float arithmetic.

    An integer gives its value, and a bool its byte. A float gives its IEEE bits: those of the
    equal float32 if it is narrower. In a complex type, `index` counts real and imaginary parts.
    """
    kind = KINDS[code]
    width = BITS[code] >> (kind == "c")
    index *= width
    sign = 1 << width - 1
    bits = int.from_bytes(data[index >> 3 : index + width + 7 >> 3], "little") >> index % 8 & 2 * sign - 1
    if kind == "i":
        return (bits ^ sign) - sign
    if kind != "f" or width > 16:
        return bits

    if code == _E8M0:  # only an exponent: no sign, no zero
        return bits << 23 | (bits == 0 or bits == 255) << 22
    fraction = _FRACTION_BITS[code - 10]
    magnitude = bits & sign - 1
    wide = magnitude << 23 - fraction
    rebias = 128 - (sign >> fraction + 1)
    unit = 1 << 23  # of float32's exponent
    if code == _E4M3FNUZ or code == _E5M2FNUZ:
        if bits == sign:  # the one NaN takes the place of -0
            return 255 * unit | unit >> 1
        rebias -= 1
    elif width > 6 and magnitude >= sign - (1 if code == _E4M3FN else 1 << fraction):
        wide |= 255 * unit  # inf or NaN
        rebias = 0
    if wide:
        while rebias and wide < unit:  # subnormal there, normal here
            wide <<= 1
            rebias -= 1
        wide += rebias * unit
    return wide | (bits >= sign) << 31
