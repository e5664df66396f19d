"""The element types, and how to read one element out of little-endian bytes.

A type's code is its number in ONNX's `TensorProto.DataType`, and indexes the three tables.
"""

from lite._base.compat import const

NUMPY_TYPES = const(16)  # NumPy and `struct` have the types with lower codes

_FLOAT16 = const(10)
_E4M3FN = const(17)
_E4M3FNUZ = const(18)
_E5M2FNUZ = const(20)
_E8M0 = const(24)

_SINGLE_BITS = const(32)
_SINGLE_FRACTION = const(23)  # bits
_SINGLE_BIAS = const(127)
_EXPONENT_UNIT = const(1 << _SINGLE_FRACTION)
_NOT_FINITE = const(0xFF)  # as an exponent
_QUIET = const(_EXPONENT_UNIT >> 1)  # the fraction of a NaN
_ALL_FINITE_BITS = const(6)  # floats up to this wide have neither infinity nor NaN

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


def _as_single(code: int, bits: int) -> int:
    """The bits of the float32 that equals a narrower float."""
    if code == _E8M0:  # only an exponent, with no sign: its lowest is a subnormal, and its highest NaN
        return (bits * _EXPONENT_UNIT) | (_QUIET if bits in (0, _NOT_FINITE) else 0)
    sign = 1 << (BITS[code] - 1)
    fraction = _FRACTION_BITS[code - _FLOAT16]
    magnitude = bits & (sign - 1)
    wide = magnitude << (_SINGLE_FRACTION - fraction)
    bias = (sign >> (fraction + 1)) - 1
    if code in (_E4M3FNUZ, _E5M2FNUZ):
        if bits == sign:  # the one NaN takes the place of -0
            return (_NOT_FINITE * _EXPONENT_UNIT) | _QUIET
        bias += 1
    elif BITS[code] > _ALL_FINITE_BITS:
        not_finite = 1 if code == _E4M3FN else 1 << fraction  # how many of the highest magnitudes
        if magnitude >= sign - not_finite:
            wide |= _NOT_FINITE * _EXPONENT_UNIT
            bias = _SINGLE_BIAS
    if wide:
        while bias < _SINGLE_BIAS and wide < _EXPONENT_UNIT:  # subnormal there, normal here
            wide <<= 1
            bias += 1
        wide += (_SINGLE_BIAS - bias) * _EXPONENT_UNIT
    return wide | (1 << (_SINGLE_BITS - 1)) if bits & sign else wide


def read_element(code: int, data: bytes, index: int) -> int:
    """Element `index` of `data`, with no float arithmetic.

    An integer gives its value, and a bool its byte. A float gives its IEEE bits: those of the
    equal float32 if it is narrower. In a complex type, `index` counts real and imaginary parts.
    """
    kind = KINDS[code]
    width = BITS[code] // 2 if kind == "c" else BITS[code]
    start = index * width  # in bits
    bits = int.from_bytes(data[start // 8 : (start + width + 7) // 8], "little")
    bits = (bits >> (start % 8)) & ((1 << width) - 1)
    if kind == "i" and bits >> (width - 1):
        return bits - (1 << width)
    return _as_single(code, bits) if kind == "f" and width < _SINGLE_BITS else bits
