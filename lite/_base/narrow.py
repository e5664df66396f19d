"""How to read one element of any type out of little-endian bytes. A board needs it only for narrow types."""

from lite._base.compat import const
from lite._base.dtypes import BITS, KINDS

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

# fmt: off
_FRACTION_BITS = (  # of the floats narrower than float32, from code 10 on
    b"\x0a\x00\x00\x00\x00\x00\x07\x03\x03\x02"
    b"\x02\x00\x00\x01\x00\x00\x00\x03\x02"
)
# fmt: on


def _as_single(code: int, bits: int) -> int:
    """The bits of the float32 that equals a narrower float."""
    if code == _E8M0:  # only an exponent, with no sign: its lowest is a subnormal, and its highest NaN
        has_fraction = bits in (0, _NOT_FINITE)
        return (bits * _EXPONENT_UNIT) | (_QUIET if has_fraction else 0)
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
        not_finite_count = 1 if code == _E4M3FN else 1 << fraction  # they are the highest magnitudes
        if magnitude >= sign - not_finite_count:
            wide |= _NOT_FINITE * _EXPONENT_UNIT
            bias = _SINGLE_BIAS
    if wide:
        while bias < _SINGLE_BIAS and wide < _EXPONENT_UNIT:  # a narrow subnormal is a normal float32
            wide <<= 1
            bias += 1
        wide += (_SINGLE_BIAS - bias) * _EXPONENT_UNIT
    if bits & sign:
        wide |= 1 << (_SINGLE_BITS - 1)
    return wide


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
