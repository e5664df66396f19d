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
    top = bits & ((1 << fraction) - 1)
    if exponent:
        top |= 1 << fraction
    if value[-1] & _SIGN:
        top = -top
    shift = (exponent or 1) - bias - fraction
    finite = exponent <= 2 * bias
    return top << max(shift, 0), finite << max(-shift, 0)


def nearest(top: int, bottom: int, size: int = DOUBLE) -> bytes:
    """The float of `size` bytes that is nearest to `top / bottom`, half to even."""
    fraction, bias = FORMATS[size]
    sign = (top < 0) << (8 * size - 1)
    # Count in units of the least subnormal, then double the unit `shift` times, until the bits fit.
    top = abs(top)
    shift = max(len(bin(top)) - len(bin(bottom)) + bias - 2, 0) if top else 0
    top <<= bias + fraction - 1
    bottom <<= shift
    if top >> (fraction + 1) >= bottom:
        bottom *= 2
        shift += 1
    bits, rest = divmod(top, bottom)
    if 2 * rest + (bits & 1) > bottom:
        bits += 1
    infinity = (2 * bias + 1) << fraction
    return (min(bits + (shift << fraction), infinity) | sign).to_bytes(size, "little")


def divide(value: bytes, top: int, bottom: int) -> bytes:
    """`value / (top / bottom)` as a double."""
    times, over = ratio(value)
    if over and not top:  # the divisor has underflowed: inf, or -nan for 0 / 0
        return nearest(times << _PAST_ANY_DOUBLE, 1) if times else b"\xff" * DOUBLE
    if times and over:
        return nearest(times * bottom, over * top)
    return value if len(value) == DOUBLE else pack("<d", *unpack("<f", value))  # zero, inf or nan


def _to_single(top: int, bottom: int) -> "tuple[int, int]":
    return ratio(nearest(top, bottom, SINGLE))


def _dequantized(stored: int, scales: "Tensor", zeros: "Tensor", channel: int) -> bytes:
    """A float32, with libtorch's roundings, which differ between its schemes."""
    times, over = ratio(load(scales, channel, 1))
    zero, unit = ratio(load(zeros, channel, 1))
    top, bottom = stored, 1
    if scales.shape:
        top, bottom = _to_single(top, bottom)
        zero, unit = _to_single(zero, unit)
    if not scales.shape or zeros._kind == "f":
        times, over = _to_single(times, over)
    top, bottom = _to_single(top * unit - zero * bottom, bottom * unit)
    return nearest(top * times, (bottom * over) or 1, SINGLE)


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
