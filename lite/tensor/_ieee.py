"""Elements as the bytes of IEEE floats, with no float arithmetic: a board's floats may be narrow."""

from struct import pack, unpack

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.tensor import Tensor

# The sizes of floats, in bytes.
HALF = const(2)
SINGLE = const(4)
DOUBLE = const(8)
FORMATS = {HALF: (10, 15), SINGLE: (23, 127), DOUBLE: (52, 1023)}  # the fraction's bits, the exponent's bias

_SIGN = const(0x80)  # in a float's last byte
_PAST_ANY_DOUBLE = const(2100)  # bits from the least subnormal to infinity
_NARROW_BITS = const(16)  # an element of up to this width is exact in the narrowest floats of any board


def ratio(value: bytes) -> "tuple[int, int]":
    """A float32 or a float64 as numerator and denominator. The latter is 0 if it is not finite."""
    fraction, bias = FORMATS[len(value)]
    bits = int.from_bytes(value, "little")
    exponent = (bits >> fraction) & (2 * bias + 1)
    numerator = bits & ((1 << fraction) - 1)
    if exponent:
        numerator |= 1 << fraction
    if value[-1] & _SIGN:
        numerator = -numerator
    shift = (exponent or 1) - bias - fraction
    is_finite = exponent <= 2 * bias
    denominator = 1 << max(-shift, 0) if is_finite else 0
    return numerator << max(shift, 0), denominator


def nearest(numerator: int, denominator: int, size: int = DOUBLE) -> bytes:
    """The float of `size` bytes that is nearest to `numerator / denominator`, half to even."""
    fraction, bias = FORMATS[size]
    sign = 1 << (8 * size - 1) if numerator < 0 else 0
    # Count in units of the least subnormal, then double the unit `shift` times, until the bits fit.
    numerator = abs(numerator)
    exponent = len(bin(numerator)) - len(bin(denominator))  # or one too many. A board has no `bit_length`
    shift = max(exponent + bias - 2, 0) if numerator else 0
    numerator <<= bias + fraction - 1
    denominator <<= shift
    if numerator >> (fraction + 1) >= denominator:
        denominator *= 2
        shift += 1
    bits, rest = divmod(numerator, denominator)
    if 2 * rest + (bits & 1) > denominator:
        bits += 1
    infinity = (2 * bias + 1) << fraction
    return (min(bits + (shift << fraction), infinity) | sign).to_bytes(size, "little")


def divide(value: bytes, numerator: int, denominator: int) -> bytes:
    """`value / (numerator / denominator)` as a double."""
    value_numerator, value_denominator = ratio(value)
    is_finite = value_denominator != 0
    if is_finite and not numerator:  # the divisor has underflowed: inf, or -nan for 0 / 0
        return nearest(value_numerator << _PAST_ANY_DOUBLE, 1) if value_numerator else b"\xff" * DOUBLE
    if is_finite and value_numerator:
        return nearest(value_numerator * denominator, value_denominator * numerator)
    return value if len(value) == DOUBLE else pack("<d", *unpack("<f", value))  # zero, inf or nan


def _to_single(numerator: int, denominator: int) -> "tuple[int, int]":
    return ratio(nearest(numerator, denominator, SINGLE))


def _dequantized(stored: int, scales: "Tensor", zeros: "Tensor", channel: int) -> bytes:
    """A float32, with libtorch's roundings, which differ between its schemes."""
    scale, scale_divisor = ratio(load(scales, channel, 1))
    zero, zero_divisor = ratio(load(zeros, channel, 1))
    value, divisor = stored, 1
    is_per_channel = bool(scales.shape)
    if is_per_channel:
        value, divisor = _to_single(value, divisor)
        zero, zero_divisor = _to_single(zero, zero_divisor)
    if not is_per_channel or zeros._kind == "f":
        scale, scale_divisor = _to_single(scale, scale_divisor)
    value, divisor = _to_single(value * zero_divisor - zero * divisor, divisor * zero_divisor)
    return nearest(value * scale, (divisor * scale_divisor) or 1, SINGLE)


def load(tensor: "Tensor", start: int, count: int) -> bytes:
    """The real values of `count` parts from `start`: as float32 if that holds the type, else float64."""
    narrow = tensor._bits <= _NARROW_BITS
    if tensor._kind == "f":
        return tensor._widened(start, count) if narrow else tensor._bytes(start, count)
    values = tensor._values(start, count)
    if narrow and not tensor._quantized:
        return pack("<%df" % count, *values)
    row = b""
    for at, value in enumerate(values, start):
        if tensor._quantized:
            row += _dequantized(value, tensor._scales, tensor._zeros, tensor._channel_at(at))
        else:
            row += nearest(value, 1)
    return row
