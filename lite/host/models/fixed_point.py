"""How a board gets from an operator's integer sums to its quantized output.

Engines differ from boards, and from each other, almost only in this last stage. So lite takes the sums from
an engine, which can compute them exactly, and rescales them here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lite.host.models.operators import UNALTERED, Alteration, Array, TensorSpec

_MANTISSA_BITS = 31
_SHORT_MANTISSA_BITS = 15  # of the multiplier for a sum of 64 bits
_LONGEST_SHIFT = 62
_FLOAT32_BITS = 24  # a float32 holds every integer up to this many bits
_ADD_HEADROOM = {1: 20, 2: 15}  # bits by which ADD shifts its inputs up, by the bytes of an element
_FRACTIONS = 4096  # of a step: rounding to these removes float32's noise from a tie or a whole number

# Whether a quotient is rounded up, given its floor, the remainder, the divisor and the output's zero point.
_RoundsUp = Callable[[Array, Array, Array, int], Array]
WRONG_ROUNDINGS: dict[str, _RoundsUp] = {
    "down": lambda floor, rest, divisor, zero: np.zeros_like(floor),
    "towards zero": lambda floor, rest, divisor, zero: (rest > 0) & (floor < 0),
    "towards zero, after adding the zero point": lambda floor, rest, divisor, zero: (
        (rest > 0) & (floor + zero < 0)
    ),
    "up": lambda floor, rest, divisor, zero: rest > 0,
}
_ROUNDINGS: dict[str, _RoundsUp] = {
    **WRONG_ROUNDINGS,
    "ties up": lambda floor, rest, divisor, zero: 2 * rest >= divisor,
    "ties away": lambda floor, rest, divisor, zero: 2 * rest + (floor + zero >= 0) > divisor,
}


class Rounding(NamedTuple):
    """The choices in which right fixed-point kernels differ."""

    twice: bool  # a product is rounded to 31 bits, and again after its shift
    pool_ties: str = "ties away"


DOUBLE = Rounding(twice=True)
SINGLE = Rounding(twice=False)
TIES_UP = Rounding(twice=False, pool_ties="ties up")


def _divide(dividend: Array, divisor: Array, rounding: str, zero_point: int = 0) -> Array:
    floor, rest = np.divmod(dividend, divisor)
    return np.asarray(floor + _ROUNDINGS[rounding](floor, rest, divisor, zero_point))


def _shift_ties_up(values: Array, bits: Array) -> Array:
    return np.asarray((values + (1 << bits >> 1)) >> bits)


def round_away(values: Array | float) -> Array:
    """Round to the nearest whole number as C does, with ties away from zero."""
    return np.asarray(np.trunc(values + np.copysign(0.5, values, dtype=np.float64)))


class Multiplier(NamedTuple):
    """The real factor `mantissa / 2**shift`; or one for each channel, shaped to broadcast."""

    mantissa: Array
    shift: Array
    is_short: bool = False  # every kernel then rounds once

    @classmethod
    def of(cls, factor: Array | float) -> Multiplier:
        fraction, exponent = np.frexp(np.asarray(factor, np.float64))
        shift = _MANTISSA_BITS - exponent.astype(np.int64)
        mantissa = round_away(np.ldexp(fraction, _MANTISSA_BITS)).astype(np.int64)
        return cls(np.where(shift > _LONGEST_SHIFT, 0, mantissa), np.clip(shift, 0, _LONGEST_SHIFT))

    def shortened(self) -> Multiplier:
        """The multiplier that kernels use for sums of 64 bits, which the full one would overflow."""
        dropped = np.asarray(_MANTISSA_BITS - _SHORT_MANTISSA_BITS)
        mantissa = np.minimum(_shift_ties_up(self.mantissa, dropped), 2**_SHORT_MANTISSA_BITS - 1)
        return Multiplier(mantissa, np.maximum(self.shift - dropped, 0), is_short=True)

    def divided_by(self, count: int) -> Multiplier:
        """The multiplier that turns a sum of `count` values into their mean."""
        extra = np.minimum(count.bit_length() - 1, _LONGEST_SHIFT - self.shift)
        return Multiplier((self.mantissa << extra) // count, self.shift + extra)

    def apply(self, sums: Array, rounding: Rounding) -> Array:
        """Multiply, and round to integers."""
        product = sums * self.mantissa
        if self.is_short or not rounding.twice:
            return _shift_ties_up(product, self.shift)
        first_shift = np.minimum(self.shift, _MANTISSA_BITS)
        high = _shift_ties_up(product, first_shift)
        return np.asarray(np.sign(high) * _shift_ties_up(np.abs(high), self.shift - first_shift))


class Requantizer:
    """An operator's last stage: round, add the output's zero point, and clip.

    `limits` are the activation's, as real numbers. `change` may ask for a mistake in any of the three.
    """

    def __init__(
        self,
        output: TensorSpec,
        limits: Sequence[float],
        rounding: Rounding,
        change: Alteration = UNALTERED,
    ) -> None:
        assert isinstance(output.scale, float) and isinstance(output.zero_point, int)
        self.scale = output.scale
        self.rounding = rounding
        self._change = change
        self._dtype = np.dtype(output.dtype)
        self._zero_point = output.zero_point + change.output_offset

        type_range = np.iinfo(self._dtype)
        limits_zero_point = self._zero_point if change.offset_moves_limits else output.zero_point
        steps = round_away(np.asarray(limits, np.float32) / np.float32(output.scale))
        low, high = np.clip(steps + limits_zero_point, type_range.min, type_range.max)
        self._low, self._high = int(low), int(high)

    def _store(self, steps: Array) -> Array:
        return np.asarray(np.clip(steps + self._zero_point, self._low, self._high), self._dtype)

    def rescale(self, sums: Array, multiplier: Multiplier) -> Array:
        """The output for integer sums."""
        if wrong := self._change.rounding:
            divisor = 1 << multiplier.shift
            return self._store(_divide(sums * multiplier.mantissa, divisor, wrong, self._zero_point))
        return self._store(multiplier.apply(sums, self.rounding))

    def quantize(self, real: Array) -> Array:
        """The output for real numbers, such as a pool's averages."""
        steps = np.nan_to_num(np.asarray(real, np.float64) / self.scale).clip(-(2**32), 2**32)
        fractions = np.rint(steps * _FRACTIONS).astype(np.int64)
        rounding = self._change.rounding or self.rounding.pool_ties
        return self._store(_divide(fractions, np.asarray(_FRACTIONS), rounding, self._zero_point))

    def alter(self, right: Array, real: Array) -> Array:
        """The output with the change, given an engine's without it and the real numbers that it rounded."""
        if self._change.rounding:
            return self.quantize(real)
        steps = right.astype(np.int64) - (self._zero_point - self._change.output_offset)
        was_clipped = np.abs(real / self.scale - steps) > 1
        return np.where(was_clipped, self.quantize(real), self._store(steps))

    def add(self, terms: Sequence[Array], scales: Sequence[float]) -> Array:
        """The output for a sum of tensors. Each is given less its zero point, and has its own scale."""
        headroom = _ADD_HEADROOM[self._dtype.itemsize]
        common_scale = 2 * max(scales)
        rescaled = [
            Multiplier.of(scale / common_scale).apply(term << headroom, self.rounding)
            for term, scale in zip(terms, scales)
        ]
        return self.rescale(np.asarray(sum(rescaled)), Multiplier.of(common_scale / 2**headroom / self.scale))

    def multiply(self, factors: Sequence[Array], scales: Sequence[float]) -> Array:
        """The output for a product of two tensors, given as for `add`."""
        return self.rescale(factors[0] * factors[1], Multiplier.of(math.prod(scales) / self.scale))


def exact_sums(linear: Callable[[Array], Array], integers: Array, gain: int) -> Array:
    """Apply an engine's float32 operator, whose weights are whole numbers, to integers without any rounding.

    No output's weights add up to more than `gain` in size. Integers so large that a sum could pass what
    float32 holds go through in several digits.
    """
    digit_bits = max(1, _FLOAT32_BITS - gain.bit_length())
    if np.abs(integers).max(initial=0) <= 1 << digit_bits:
        return linear(integers.astype(np.float32)).astype(np.int64)
    low_digit = integers & ((1 << digit_bits) - 1)
    high_sums = exact_sums(linear, integers >> digit_bits, gain)
    return np.asarray((high_sums << digit_bits) + exact_sums(linear, low_digit, gain))


def gain_of(weights: Array, channel_axis: int) -> int:
    """The largest sum of the sizes of one output channel's weights."""
    by_channel = np.moveaxis(np.abs(weights), channel_axis, 0).reshape(weights.shape[channel_axis], -1)
    return int(by_channel.sum(axis=1).max(initial=0))
