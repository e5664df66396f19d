"""Elements as IEEE bytes, and those as text, with no float arithmetic: a board's floats may be narrow."""

from struct import pack, unpack

from lite._base.compat import MICROPYTHON, const
from lite._base.config import FULL, NATIVE
from lite._base.digits import WORK_SIZE, put_float

if FULL and NATIVE:
    from lite.tensor._kernels import put_row, scan

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable

    from lite.tensor import Tensor

_MINUS = const(45)
_FORMATS = {2: [10, 15], 4: [23, 127], 8: [52, 1023]}  # by size: the fraction's bits, the exponent's bias


def ratio(value: bytes) -> "tuple[int, int]":
    """A float32 or a float64 as numerator and denominator. The latter is 0 if it is not finite."""
    fraction, bias = _FORMATS[len(value)]
    bits = int.from_bytes(value, "little")
    exponent = bits >> fraction & 2 * bias + 1
    top = bits & (1 << fraction) - 1 | (exponent > 0) << fraction
    shift = (exponent or 1) - bias - fraction
    return (-top if value[-1] > 127 else top) << max(shift, 0), (exponent <= 2 * bias) << max(-shift, 0)


def nearest(top: int, bottom: int, size: int = 8) -> bytes:
    """The float of `size` bytes that is nearest to `top / bottom`, half to even."""
    fraction, bias = _FORMATS[size]
    sign = (top < 0) << 8 * size - 1
    # Count in units of the least subnormal, then double the unit `shift` times, until the bits fit.
    top = abs(top)
    shift = top and max(len(bin(top)) - len(bin(bottom)) + bias - 2, 0)
    top <<= bias + fraction - 1
    bottom <<= shift
    if top >> fraction + 1 >= bottom:
        bottom *= 2
        shift += 1
    bits, rest = divmod(top, bottom)
    bits += (shift << fraction) + (2 * rest + (bits & 1) > bottom)
    return (min(bits, 2 * bias + 1 << fraction) | sign).to_bytes(size, "little")


def divide(value: bytes, top: int, bottom: int) -> bytes:
    """`value / (top / bottom)` as a double."""
    times, over = ratio(value)
    if over and not top:  # the factor has underflowed: inf, or -nan for 0 / 0
        return nearest(times << 2100, 1) if times else b"\xff" * 8
    if times and over:
        return nearest(times * bottom, over * top)
    return value if len(value) > 4 else pack("<d", *unpack("<f", value))  # zero, inf or nan


def load(tensor: "Tensor", start: int, count: int) -> bytes:
    """The real values of `count` parts from `start`: as float32 if that holds the type, else float64."""
    wide = tensor._bits > 16
    if tensor._kind == "f":
        return (tensor._bytes if wide else tensor._widened)(start, count)
    values = tensor._values(start, count)
    scales = tensor._scales
    if scales is None and not wide:  # exact in the narrowest floats of any board
        return pack("<%df" % count, *values)
    row = b""
    for top in values:
        if scales is None:
            row += nearest(top, 1)
            continue
        # Dequantize with libtorch's roundings to float32, which differ between its schemes.
        channel = start // tensor._stride % tensor._channels
        start += 1
        times, over = ratio(load(scales, channel, 1))
        zero, unit = ratio(load(tensor._zeros, channel, 1))
        bottom = 1
        if scales.shape:
            top, bottom = ratio(nearest(top, 1, 4))
            zero, unit = ratio(nearest(zero, unit, 4))
        if not scales.shape or tensor._zeros._kind == "f":
            times, over = ratio(nearest(times, over, 4))
        top, bottom = ratio(nearest(top * unit - zero * bottom, bottom * unit, 4))
        row += nearest(top * times, bottom * over or 1, 4)
    return row


def survey(values: "Iterable[bytes]", size: int) -> "tuple[bytes, int, int]":
    """The smallest magnitude but zero, then the largest, as a row; and if any value is zero, or fractional.

    Only finite values count. A magnitude that does not exist is zero.
    """
    if FULL and NATIVE:
        seen = bytearray(b"\xff" * 8 + bytes(10))
        for row in values:
            scan(row, size, seen)
        largest = seen[8 : 8 + size]
        return bytes((seen[:size] if any(largest) else largest) + largest), seen[16], seen[17]
    else:
        fraction, bias = _FORMATS[size]
        unsigned = (1 << 8 * size - 1) - 1
        low = infinity = 2 * bias + 1 << fraction
        high = zero = fractional = 0
        for row in values:
            for at in range(0, len(row), size):
                value = row[at : at + size]
                bits = int.from_bytes(value, "little") & unsigned  # these sort as the magnitudes do
                if not bits:
                    zero = True
                elif bits < infinity:
                    if bits < low:
                        low = bits
                    if bits > high:
                        high = bits
                    if not fractional:
                        top, bottom = ratio(value)
                        fractional = top % bottom
        return (min(low, high) | high << 8 * size).to_bytes(2 * size, "little"), zero, fractional


def cells(
    values: bytes,
    size: int,
    conv: str,
    precision: int,
    width: int = 0,
    start: int = 0,
    count: int = 0,
    power: int = 0,
) -> str:
    """A row of floats as text. For `%f`, `width` must cover the digits before the point.

    Each is right-aligned in `width` and followed by a space, or by a newline if it ends a line of
    `count` values. The first is in column `start`. Only native bundles take a `power`: see `put_row`.
    """
    if not MICROPYTHON:  # the same text, sooner, but for a NaN's sign
        length = len(values) // size
        if not count and precision >= 0:
            numbers = unpack("<%d%s" % (length, "fd"[size >> 3]), values)
            quick = "%%.%d%s " % (precision, conv) * length % numbers
            if "a" not in quick:
                return quick
    room = width + precision + 26
    work = bytearray(WORK_SIZE)
    if FULL and NATIVE:
        text = bytearray(len(values) // size * room)
        text = text[: put_row(text, values, size, ord(conv), precision, width, start, count, power, work)]
    else:
        text = bytearray()
        cell = bytearray(room)
        for at in range(0, len(values), size):
            cell[0] = _MINUS  # the digits overwrite it unless the sign bit is set
            end = put_float(
                cell, values[at + size - 1] >> 7, room, values, at, size, ord(conv), precision, work
            )
            start += 1
            text += b" " * (width - end) + cell[:end] + (b"\n" if count and not start % count else b" ")
    return str(text, "utf-8")


def number(value: "Any", precision: int = 6) -> str:
    """A Python number as `%g`, or in full if it is an int."""
    return str(value) if type(value) is int else cells(pack("<d", value), 8, "g", precision)[:-1]
