"""One pass over a dense tensor's real values, a run at a time: counts, extremes and sums.

The sums are big ints, so they neither drift nor overflow, whatever the width of the board's floats.
Integers are summed as they are stored, and the sums are dequantized. The loops are the built-ins', but for
the common types in a native bundle, which has `_sum_loops`.
"""

from math import frexp, isfinite, isnan, ldexp
from struct import unpack_from

from lite._base.compat import const
from lite._base.config import NATIVE
from lite._base.dtypes import LETTERS, NUMPY_TYPES

if NATIVE:
    from array import array

    from lite.tensor._sum_loops import (
        ARGMAX,
        ARGMIN,
        CELLS,
        COLUMNS,
        FINITE,
        HIGH_BY_LOW,
        HIGH_SQUARES,
        LOW_SQUARES,
        MAX,
        MIN,
        MOST,
        NANS,
        NEGATIVES,
        RAILS,
        SINGLE,
        SINGLE_PLACES,
        SQUARES,
        TOTAL,
        ZEROS,
        all_finite,
        carry,
        sum_ints,
        sum_singles,
    )

    _NOTHING_FOUND = bytes(4 * CELLS)

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterator, Sequence

    from lite._base.compat import ptr8
    from lite.tensor import Tensor, Value

_RUN = const(64)  # parts that are read at a time
_KEPT_BITS = const(60)  # of the largest magnitude: more than a double has, and their square fits a single
_LOOPED_INTS = "int8", "uint8", "int16", "uint16"
_LOOPED_FLOATS = "float32", "complex64"


def _places(low: float, high: float) -> int:
    """The binary places that keep `_KEPT_BITS` of the largest magnitude between `low` and `high`."""
    return _KEPT_BITS - frexp(max(-low, high))[1]


def _to_fixed_point(value: "Value") -> "tuple[int, int]":
    """`value` exactly, as an int and its binary places."""
    if type(value) is not float:
        return value, 0
    places = _KEPT_BITS - frexp(value)[1]
    return (int(ldexp(value, places)), places) if places > 0 else (int(value), 0)


def _shifted(value: int, bits: int) -> int:
    return value << bits if bits > 0 else value >> -bits


def _rails(tensor: "Tensor") -> "tuple[int, int]":
    """The two ends of an integer type."""
    count = 1 << tensor._bits
    lowest = -count // 2 if tensor._kind == "i" else 0
    return lowest, lowest + count - 1


def _pieces(positions: range, size: int = _RUN) -> "Iterator[range]":
    for done in range(0, len(positions), size):
        yield positions[done : done + size]


def _read(tensor: "Tensor", positions: range) -> "Sequence[Value]":
    """The stored parts at `positions`."""
    if positions.step == 1:
        return tensor._values(positions[0], len(positions))
    if tensor.data is None or tensor._code >= NUMPY_TYPES:
        return [tensor._values(at, 1)[0] for at in positions]
    size = tensor._bits // 8
    gap = "%dx" % ((positions.step - 1) * size)
    layout = "<" + gap.join([LETTERS[tensor._code]] * len(positions))
    return unpack_from(layout, tensor.data, positions[0] * size)


def _channel_runs(tensor: "Tensor") -> "Iterator[tuple[Sequence[Value], Sequence[Value]]]":
    """The scales and the zero points, a run of channels at a time."""
    for first in range(0, tensor._channels, _RUN):
        count = min(_RUN, tensor._channels - first)
        yield tensor._scales._values(first, count), tensor._zeros._values(first, count)


def _channel_ranges(tensor: "Tensor", channel: int) -> "Iterator[range]":
    """The positions of a channel, as the fewest ranges."""
    stride, size = tensor._stride, tensor._size
    first, period = channel * stride, stride * tensor._channels
    if size <= period * stride:
        for start in range(first, size, period):
            yield range(start, start + stride)
    else:  # the channels alternate quickly, as along the last axis
        for start in range(first, first + stride):
            yield range(start, size, period)


def real_values(tensor: "Tensor", start: int = 0) -> "Iterator[float]":
    """Each part's real value, from `start` on."""
    first = stop = 0  # the channels whose scales have been read
    for run in tensor._runs(type(tensor)._values, _RUN, start):
        if not tensor._quantized:
            yield from run
            continue
        for stored in run:
            channel = tensor._channel_at(start)
            if not first <= channel < stop:
                first = channel - channel % _RUN
                stop = min(first + _RUN, tensor._channels)
                scales = tensor._scales._values(first, stop - first)
                zeros = tensor._zeros._values(first, stop - first)
            yield (stored - zeros[channel - first]) * scales[channel - first]
            start += 1


if NATIVE:

    def _byte_ranges(tensor: "Tensor", positions: range) -> "Iterator[tuple[ptr8, int, int, range]]":
        """For `_sum_loops`: a buffer, where some of the parts start and stop in it, and their positions."""
        size = tensor._bits // 8
        for piece in _pieces(positions, _RUN if tensor.data is None else MOST):
            first, last = piece[0], piece[-1]
            if tensor.data is None:
                data = tensor._bytes(first, last + 1 - first)
                yield data, 0, len(data), piece  # type: ignore[misc]  # viper reads any buffer
            else:
                unpack_from("B", tensor.data, (last + 1) * size - 1)  # raises if the buffer has shrunk
                yield tensor.data, first * size, (last + 1) * size, piece


def _may_overflow(tensor: "Tensor") -> bool:
    """False unless a quantized tensor has a scale so large that some integer might stand for infinity."""
    lowest, highest = _rails(tensor)
    for scales, zeros in _channel_runs(tensor):
        furthest = max(max(zeros) - lowest, highest - min(zeros))  # from a zero point
        if not isfinite(furthest * max(scales)):
            return True
    return False


def _finite_until(tensor: "Tensor") -> int:
    """A position before which every part is finite. It is the end if all are, and is found quickly."""
    if tensor._kind != "f":
        return 0 if _may_overflow(tensor) else tensor._size
    positions = range(tensor._size)
    if NATIVE and tensor.dtype in _LOOPED_FLOATS:
        for data, at, stop, piece in _byte_ranges(tensor, positions):
            if not all_finite(data, at, stop):
                return piece[0]
    else:
        for piece in _pieces(positions):
            if not all(map(isfinite, _read(tensor, piece))):
                return piece[0]
    return tensor._size


def first_non_finite(tensor: "Tensor") -> "tuple[int, float] | None":
    """The position and the value of the first NaN or infinity."""
    start = _finite_until(tensor)
    if start < tensor._size:
        for at, value in enumerate(real_values(tensor, start), start):
            if not isfinite(value):
                return at, value
    return None


class Tally:
    """What has been added so far. The extremes are of the finite values, once there are any."""

    def __init__(self) -> None:
        self.finite = self.nans = self.zeros = self.rails = 0
        self.low = self.high = 0.0
        self.argmin = self.argmax = 0
        self._total = self._squares = 0  # with `_places` binary places, and twice as many
        self._places = 0

    def add(self, tensor: "Tensor") -> None:
        """Add all the values of a tensor."""
        if not tensor._quantized:
            self._add_stored(tensor, range(tensor._size), zero=0)
        elif tensor._size:
            channel = 0
            for scales, zeros in _channel_runs(tensor):
                for scale, zero in zip(scales, zeros):
                    self._add_channel(tensor, channel, scale, zero)
                    channel += 1

    def mean_and_std(self) -> "tuple[float, float]":
        count, total = self.finite, self._total
        places = _places(self.low, self.high)
        more = places - self._places
        variance = _shifted(self._squares * count - total * total, 2 * more) // (count * count)
        mean = _shifted(total, more) // count
        return ldexp(mean, -places), ldexp(variance**0.5, -places)

    def _add_extremes(self, low: float, argmin: int, high: float, argmax: int) -> None:
        """Of equal extremes, the first counts. Call this before `_add_sums`."""
        if not self.finite or low < self.low or (low == self.low and argmin < self.argmin):
            self.low, self.argmin = low, argmin
        if not self.finite or high > self.high or (high == self.high and argmax < self.argmax):
            self.high, self.argmax = high, argmax

    def _add_sums(self, count: int, total: int, squares: int, places: int) -> None:
        more = places - self._places
        if more > 0:
            self._total <<= more
            self._squares <<= 2 * more
            self._places = places
        elif more:
            total <<= -more
            squares <<= -2 * more
        self.finite += count
        self._total += total
        self._squares += squares

    def _add_run(self, run: "Sequence[Value]", positions: range, floats: bool) -> None:
        """Add Python numbers: ints, or `floats`, which need not be finite."""
        values = run
        if floats and not all(map(isfinite, run)):
            self.nans += sum(map(isnan, run))
            values = list(filter(isfinite, run))
        count = len(values)
        if count:
            low, high = min(values), max(values)
            is_within_extremes = self.finite and self.low < low and high < self.high
            if not is_within_extremes:  # most runs need no search
                self._add_extremes(low, positions[run.index(low)], high, positions[run.index(high)])
            places = 0
            if floats:
                places = _places(low, high)
                values = list(map(int, map(ldexp, values, [places] * count)))
            self._add_sums(count, sum(values), sum(map(pow, values, [2] * count)), places)

    def _add_stored(self, tensor: "Tensor", positions: range, zero: float) -> None:
        """Add parts as they are stored. Those equal to `zero` count as zeros."""
        if NATIVE:
            if tensor.dtype in _LOOPED_INTS:
                return self._loop_ints(tensor, positions, zero)
            if tensor.dtype in _LOOPED_FLOATS:
                return self._loop_singles(tensor, positions)
        rails = _rails(tensor) if tensor._quantized else ()
        for piece in _pieces(positions):
            run = _read(tensor, piece)
            self.rails += sum(map(run.count, rails))
            self.zeros += run.count(zero)
            self._add_run(run, piece, floats=tensor._kind == "f")

    def _add_channel(self, tensor: "Tensor", channel: int, scale: float, zero: float) -> None:
        """Add the quantized integers that share a scale."""
        stored = Tally()
        for positions in _channel_ranges(tensor, channel):
            stored._add_stored(tensor, positions, zero)
        self.zeros += stored.zeros
        self.rails += stored.rails
        low, high = (stored.low - zero) * scale, (stored.high - zero) * scale
        if not (isfinite(low) and isfinite(high)):  # so the sums cannot take all of them
            for positions in _channel_ranges(tensor, channel):
                for piece in _pieces(positions):
                    run = [(value - zero) * scale for value in _read(tensor, piece)]
                    self._add_run(run, piece, floats=True)
            return
        self._add_extremes(low, stored.argmin, high, stored.argmax)
        factor, factor_places = _to_fixed_point(scale)
        offset, places = _to_fixed_point(zero)
        count, total = stored.finite, stored._total << places
        squares = (stored._squares << (2 * places)) - offset * (2 * total - count * offset)
        total -= count * offset
        self._add_sums(count, total * factor, squares * factor * factor, places + factor_places)

    if NATIVE:

        def _loop_ints(self, tensor: "Tensor", positions: range, zero: float) -> None:
            lowest, highest = _rails(tensor)
            size, bias = tensor._bits // 8, -lowest
            can_store_zero = lowest <= zero <= highest and zero == int(zero)
            biased_zero = int(zero) + bias if can_store_zero else -1
            for data, at, stop, piece in _byte_ranges(tensor, positions):
                found = array("i", _NOTHING_FOUND)
                sum_ints(data, at, stop, size * piece.step, size, bias, biased_zero, found)
                self.rails += found[RAILS]
                self.zeros += found[ZEROS]
                argmin, argmax = piece[found[ARGMIN]], piece[found[ARGMAX]]
                self._add_extremes(found[MIN] - bias, argmin, found[MAX] - bias, argmax)
                count, total = len(piece), found[TOTAL]
                squares = (found[HIGH_SQUARES] << 16) + 2 * (found[HIGH_BY_LOW] << 8) + found[LOW_SQUARES]
                squares -= bias * (2 * total - count * bias)
                self._add_sums(count, total - count * bias, squares, places=0)

        def _loop_singles(self, tensor: "Tensor", positions: range) -> None:
            digits = bytearray(COLUMNS)
            for data, at, stop, piece in _byte_ranges(tensor, positions):
                found, columns = array("i", _NOTHING_FOUND), array("i", bytes(4 * COLUMNS))
                sum_singles(data, at, stop, columns, found)
                self.nans += found[NANS]
                if found[FINITE]:
                    self.zeros += found[ZEROS]
                    low = unpack_from("<f", data, at + SINGLE * found[ARGMIN])[0]
                    high = unpack_from("<f", data, at + SINGLE * found[ARGMAX])[0]
                    self._add_extremes(low, piece[found[ARGMIN]], high, piece[found[ARGMAX]])
                    carry(columns, digits)
                    total = int.from_bytes(digits[:NEGATIVES], "little")
                    total -= int.from_bytes(digits[NEGATIVES:SQUARES], "little")
                    squares = int.from_bytes(digits[SQUARES:], "little")
                    self._add_sums(found[FINITE], total, squares, SINGLE_PLACES)
