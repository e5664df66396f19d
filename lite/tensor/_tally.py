"""One pass over a dense tensor's real values, a run at a time: counts, extremes and sums.

The sums are big ints, so they neither drift nor overflow, whatever the width of the board's floats.
Integers are summed as they are stored, and the sums are dequantized. The loops are the built-ins', but for
the common types in a native bundle, which has `_sum_loops`.
"""

from math import frexp, isfinite, isnan, ldexp

from lite._base.compat import const
from lite._base.config import NATIVE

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
        MOST,
        NANS,
        NEGATIVES,
        RAILS,
        SINGLE_PLACES,
        SQUARES,
        TOTAL,
        ZEROS,
        all_finite,
        carry,
        sum_ints,
        sum_singles,
    )

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterator, Sequence

    from lite.tensor import Tensor

_RUN = const(64)  # parts in hand at once
_KEPT_BITS = const(60)  # of the largest magnitude: more than a double has, and their square fits a single
_SHORT_STRIDE = const(8)  # a channel of fewer elements in a row is quicker to dequantize one by one
_LOOPED_INTS = "int8", "uint8", "int16", "uint16"
_LOOPED_FLOATS = "float32", "complex64"


def _places(low: float, high: float) -> int:
    """The binary places that keep `_KEPT_BITS` of the largest magnitude between `low` and `high`."""
    return _KEPT_BITS - frexp(max(-low, high))[1]


def _fixed(value: float) -> "tuple[int, int]":
    """`value` exactly, as an int and its binary places."""
    places = max(_places(value, value), 0) if type(value) is float else 0
    return int(ldexp(value, places) if places else value), places


def _shifted(value: int, bits: int) -> int:
    return value << bits if bits > 0 else value >> -bits


def _rails(tensor: "Tensor") -> "tuple[int, int]":
    """The two ends of an integer type."""
    span = 1 << tensor._bits
    lowest = -span // 2 if tensor._kind == "i" else 0
    return lowest, lowest + span - 1


def _dequantized(tensor: "Tensor", start: int, stored: "Sequence[int]") -> "list[float]":
    reals: "list[float]" = []
    while len(reals) < len(stored):
        done = len(reals)
        scale, zero = tensor._channel(tensor._channel_at(start + done))
        left = tensor._stride - (start + done) % tensor._stride  # in this channel
        for value in stored[done : done + left]:
            reals.append((value - zero) * scale)
    return reals


def real_values(tensor: "Tensor", start: int = 0) -> "Iterator[float]":
    """Each part's real value, from `start` on."""
    for run in tensor._runs(type(tensor)._values, _RUN, start):
        yield from _dequantized(tensor, start, run) if tensor._quantized else run
        start += len(run)


def _spans(tensor: "Tensor", start: int, stop: int) -> "Iterator[tuple[Any, int, int]]":
    """For `_sum_loops`: a buffer of any kind, where some parts lie in it, and how many they are."""
    size = tensor._bits // 8
    in_memory = tensor.data is not None
    if in_memory and stop:
        tensor._bytes(stop - 1, 1)  # raises if the buffer has shrunk
    while start < stop:
        count = min(MOST if in_memory else _RUN, stop - start)
        yield (tensor.data, start * size, count) if in_memory else (tensor._bytes(start, count), 0, count)
        start += count


def _can_overflow(tensor: "Tensor") -> bool:
    """Whether a quantized tensor has a scale so large that some integer would stand for infinity."""
    lowest, highest = _rails(tensor)
    for channel in range(tensor._channels):
        scale, zero = tensor._channel(channel)
        if not isfinite(max(zero - lowest, highest - zero) * scale):
            return True
    return False


def _finite_until(tensor: "Tensor") -> int:
    """A position before which every part is finite. It is the end if all are, and is found quickly."""
    if tensor._kind != "f":
        return 0 if _can_overflow(tensor) else tensor._size
    done = 0
    if NATIVE and tensor.dtype in _LOOPED_FLOATS:
        for data, at, count in _spans(tensor, 0, tensor._size):
            if not all_finite(data, at, at + 4 * count):
                break
            done += count
        return done
    for run in tensor._runs(type(tensor)._values):
        if not all(map(isfinite, run)):
            break
        done += len(run)
    return done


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
        """All of a tensor."""
        size = tensor._size
        if tensor._kind == "f":
            if NATIVE and tensor.dtype in _LOOPED_FLOATS:
                self._loop_singles(tensor)
            else:
                self._add_reals(tensor, 0, size)
        elif not tensor._quantized:
            self._add_ints(tensor, 0, size, 0)
        elif tensor._stride < _SHORT_STRIDE:
            self._add_reals(tensor, 0, size)
        else:
            for start in range(0, size, tensor._stride):
                self._add_channel(tensor, start, start + tensor._stride)

    def mean_and_std(self) -> "tuple[float, float]":
        count, total = self.finite, self._total
        places = _places(self.low, self.high)
        more = places - self._places
        variance = _shifted(self._squares * count - total * total, 2 * more) // (count * count)
        return ldexp(_shifted(total, more) // count, -places), ldexp(variance**0.5, -places)

    def _add_extremes(self, low: float, argmin: int, high: float, argmax: int) -> None:
        """Those of some values that follow all earlier ones. `_add_sums` comes next."""
        if not self.finite or low < self.low:
            self.low, self.argmin = low, argmin
        if not self.finite or high > self.high:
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

    def _add_run(self, run: "Sequence[Any]", start: int, floats: bool) -> None:
        """Python's ints, or else its `floats`, which need not be finite. The first is at `start`."""
        values = run
        if floats and not all(map(isfinite, run)):
            self.nans += sum(map(isnan, run))
            values = list(filter(isfinite, run))
        count = len(values)
        if count:
            low, high = min(values), max(values)
            if not self.finite or low < self.low or high > self.high:  # most runs need no search
                self._add_extremes(low, start + run.index(low), high, start + run.index(high))
            places = 0
            if floats:
                places = _places(low, high)
                values = list(map(int, map(ldexp, values, [places] * count)))
            self._add_sums(count, sum(values), sum(map(pow, values, [2] * count)), places)

    def _add_reals(self, tensor: "Tensor", start: int, stop: int) -> None:
        """Parts as floats, whatever their type."""
        for run in tensor._runs(type(tensor)._values, _RUN, start, stop):
            if tensor._quantized:
                self.rails += sum(map(run.count, _rails(tensor)))
                run = _dequantized(tensor, start, run)
            self.zeros += run.count(0)
            self._add_run(run, start, True)
            start += len(run)

    def _add_ints(self, tensor: "Tensor", start: int, stop: int, zero: float) -> None:
        """Integers as they are stored. Those equal to `zero` count as zeros."""
        if NATIVE and tensor.dtype in _LOOPED_INTS:
            self._loop_ints(tensor, start, stop, zero)
            return
        for run in tensor._runs(type(tensor)._values, _RUN, start, stop):
            if tensor._quantized:
                self.rails += sum(map(run.count, _rails(tensor)))
            self.zeros += run.count(zero)
            self._add_run(run, start, False)
            start += len(run)

    def _add_channel(self, tensor: "Tensor", start: int, stop: int) -> None:
        """Quantized integers that share a scale."""
        scale, zero = tensor._channel(tensor._channel_at(start))
        stored = Tally()
        stored._add_ints(tensor, start, stop, zero)
        low, high = (stored.low - zero) * scale, (stored.high - zero) * scale
        if not (isfinite(low) and isfinite(high)):
            self._add_reals(tensor, start, stop)
            return
        self.zeros += stored.zeros
        self.rails += stored.rails
        self._add_extremes(low, stored.argmin, high, stored.argmax)
        factor, factor_places = _fixed(scale)
        offset, places = _fixed(zero)
        count, total = stored.finite, stored._total << places
        squares = (stored._squares << (2 * places)) - offset * (2 * total - count * offset)
        total -= count * offset
        self._add_sums(count, total * factor, squares * factor * factor, places + factor_places)

    if NATIVE:

        def _add_found(self, tensor: "Tensor", start: int, found: "array[int]") -> None:
            """The zeros and the extremes that a loop has found from `start` on."""
            self.zeros += found[ZEROS]
            argmin, argmax = start + found[ARGMIN], start + found[ARGMAX]
            self._add_extremes(tensor._values(argmin, 1)[0], argmin, tensor._values(argmax, 1)[0], argmax)

        def _loop_ints(self, tensor: "Tensor", start: int, stop: int, zero: float) -> None:
            lowest, highest = _rails(tensor)
            size, bias = tensor._bits // 8, -lowest
            biased_zero = int(zero) + bias if lowest <= zero <= highest and zero == int(zero) else -1
            for data, at, count in _spans(tensor, start, stop):
                found = array("i", bytes(4 * CELLS))
                sum_ints(data, at, at + size * count, size, bias, biased_zero, found)
                self.rails += found[RAILS]
                self._add_found(tensor, start, found)
                total = found[TOTAL]
                squares = (found[HIGH_SQUARES] << 16) + 2 * (found[HIGH_BY_LOW] << 8) + found[LOW_SQUARES]
                self._add_sums(count, total - count * bias, squares - bias * (2 * total - count * bias), 0)
                start += count

        def _loop_singles(self, tensor: "Tensor") -> None:
            start = 0
            digits = bytearray(COLUMNS)
            for data, at, count in _spans(tensor, 0, tensor._size):
                found, columns = array("i", bytes(4 * CELLS)), array("i", bytes(4 * COLUMNS))
                sum_singles(data, at, at + 4 * count, columns, found)
                self.nans += found[NANS]
                if found[FINITE]:
                    self._add_found(tensor, start, found)
                    carry(columns, digits)
                    total = int.from_bytes(digits[:NEGATIVES], "little")
                    total -= int.from_bytes(digits[NEGATIVES:SQUARES], "little")
                    squares = int.from_bytes(digits[SQUARES:], "little")
                    self._add_sums(found[FINITE], total, squares, SINGLE_PLACES)
                start += count
