"""How far a step may be from its reference. docs/diff.md gives the rules and the reasons."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lite._base import dtypes
from lite.host.compare.measure import peak, sample_positions
from lite.host.compare.options import Settings
from lite.host.compare.values import Array, Value


class _Precision(NamedTuple):
    rtol: float
    of_peak: float  # what rounding the largest values can leave in the smallest
    least: float = 0.0  # the smallest value of a type that has few


# For these two, `of_peak` is 32 units in the last place.
_DOUBLE = _Precision(rtol=1e-9, of_peak=2.0**-47)
_SINGLE = _Precision(rtol=1e-4, of_peak=2.0**-18)
_FLOATS = {
    **dict.fromkeys(("float64", "complex128"), _DOUBLE),
    **dict.fromkeys(("float32", "complex64"), _SINGLE),
    "float16": _Precision(rtol=1e-2, of_peak=2.0**-10),
    "bfloat16": _Precision(rtol=5e-2, of_peak=2.0**-7),
    # Below 16 bits, `rtol` is one unit in the last place.
    **dict.fromkeys(("float8e4m3fn", "float8e4m3fnuz"), _Precision(rtol=0.125, of_peak=0, least=2.0**-9)),
    **dict.fromkeys(("float8e5m2", "float8e5m2fnuz"), _Precision(rtol=0.25, of_peak=0, least=2.0**-16)),
    "float8e8m0": _Precision(rtol=0.5, of_peak=0),
    "float6e2m3": _Precision(rtol=0.125, of_peak=0, least=0.125),
    "float6e3m2": _Precision(rtol=0.25, of_peak=0, least=0.0625),
    "float4e2m1": _Precision(rtol=0.5, of_peak=0, least=0.5),
}
MASK = -1e4  # this and less are taken for a mask, as attention layers use
_STEPS_FROM_FLOAT = 4.0
_STEPS_FROM_QUANTIZED = 2.0
_MOST_OF_PEAK = 0.25  # a tolerance of several steps is at most this share of the largest value
_DEQUANTIZING = 1e-6  # the relative error of dequantizing in float32
_BYTE, _HALF_WORD = 8, 16  # bits
_LEAN = 0.05  # in steps: the mean error that a right operator may have, however many values it has


@dataclass(frozen=True)
class Tolerance:
    """An element passes if `abs(got - want) <= max(atol, steps * step) + rtol * abs(want)`."""

    atol: float
    rtol: float
    steps: float | None
    step: Array | None  # the coarser of the two sides' quantization steps
    mean: float  # the most that the errors may come to on average, with their signs
    coarse: bool  # whether a side rounds more than float32 does
    printed: Array | float = 0.0  # how far printing may have moved each value, which is allowed on top

    def terms(self) -> dict[str, float | None]:
        """The tolerance's terms, by the names of the options that set them."""
        return {"atol": self.atol, "rtol": self.rtol, "steps": self.steps}

    def floor(self) -> Array:
        """The part that does not depend on the reference's value."""
        if self.step is None or self.steps is None:
            return np.asarray(self.atol + self.printed)
        return np.asarray(np.maximum(self.atol, self.steps * self.step * (1 + _DEQUANTIZING)) + self.printed)

    def widened(self, error: float, mean: float, want: Array) -> Tolerance:
        """With room for a value to be `error` off, and for the errors' mean to be `mean` further off."""
        own = self.mean
        if own == math.inf:
            own = float(self.floor().max()) + self.rtol * peak(want)
        if self.step is not None and self.step.size == 1 and self.steps and self.step:
            return replace(self, steps=max(self.steps, round(error / self.step.item(), 2)), mean=own + mean)
        return replace(self, atol=max(self.atol, error), mean=own + mean)


def unmasked(reference: Value, want: Array) -> Array | bool:
    """Which of the real values `want` count, because they are not an attention mask."""
    if reference.integer or "complex" in reference.dtype or want.min(initial=0) > MASK:
        return True
    return want > MASK


def _median_magnitude(want: Array) -> float:
    sizes = np.abs(want.flat[sample_positions(want.size)], dtype=np.float64)
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if sizes.size else 0.0


def _single_precision(stored: Array) -> bool:
    """Most boards compute in float32 even what they keep in a list or a "d" array."""
    sample = stored.flat[sample_positions(stored.size)]
    return bool(np.array_equal(sample.astype(np.float32), sample, equal_nan=True))


def _precision(capture: Value, reference: Value) -> _Precision:
    floats = [_FLOATS.get(side.dtype, _DOUBLE) for side in (capture, reference) if not side.integer]
    if floats and capture.dtype in ("float64", "complex128") and _single_precision(capture.stored):
        floats.append(_SINGLE)
    return max(floats, default=_Precision(rtol=0.0, of_peak=0.0))


def float_rounding(value: Value) -> float:
    """The share by which computing in a value's type, or in float32 if that is finer, can change it."""
    return max(_FLOATS.get(value.dtype, _SINGLE).of_peak, _SINGLE.of_peak)


def _for_quantized(floats: Tolerance, sides: list[Value], largest: float) -> Tolerance:
    """The tolerance when one or both sides are quantized. `sides` holds the quantized ones."""
    scales = [np.abs(side.scale) for side in sides if side.scale is not None]
    step = np.asarray(np.maximum(scales[0], scales[-1]))
    bits = min(dtypes.BITS[dtypes.code_of(side.dtype)] for side in sides)
    against_floats = len(sides) == 1
    atol = floats.atol
    steps = _STEPS_FROM_FLOAT if against_floats else _STEPS_FROM_QUANTIZED
    if bits > _HALF_WORD and against_floats:  # a sum of 8-bit products is no better than they are
        atol = max(atol, steps * largest / np.iinfo(np.int8).max)
    if bits < _BYTE:  # several steps would be most of the range
        steps = 1.0
    if step.max(initial=0):
        steps = min(steps, max(1.0, math.floor(_MOST_OF_PEAK * largest / step.max())))
    return replace(floats, atol=atol, steps=steps, step=step, coarse=True)


def _within_a_step(tolerance: Tolerance, sides: list[Value], settings: Settings) -> Tolerance:
    scales = [np.abs(side.scale) for side in sides if side.scale is not None]
    rtol = tolerance.rtol
    if settings.rtol is None:  # a board's scale may have been typed with fewer digits
        rtol += float(np.abs(scales[0] / scales[-1] - 1).max())
    mean = float(scales[-1].max()) * (_LEAN + 2 / math.sqrt(sides[0].stored.size))
    return replace(tolerance, atol=0.0, rtol=rtol, steps=1.0, mean=mean)


def choose(capture: Value, reference: Value, settings: Settings, same_integers: bool = False) -> Tolerance:
    """The tolerance of one step. With `same_integers`, both sides round to the same quantized values."""
    want = reference.real()
    if (kept := unmasked(reference, want)) is not True:
        want = want[kept]
    precision, largest = _precision(capture, reference), peak(want)
    rtol = precision.rtol if settings.rtol is None else settings.rtol
    atol = max(rtol * _median_magnitude(want), precision.of_peak * largest, precision.least)
    printed = sum((side.precision for side in (capture, reference) if side.precision is not None), 0.0)
    tolerance = Tolerance(
        atol, rtol, steps=None, step=None, mean=math.inf, coarse=precision > _SINGLE, printed=printed
    )

    if sides := [side for side in (capture, reference) if side.quantized]:
        tolerance = _for_quantized(tolerance, sides, largest)
        if settings.rtol is None:
            tolerance = replace(tolerance, rtol=rtol or _DEQUANTIZING)
        if settings.steps is not None:
            tolerance = replace(tolerance, atol=0.0, steps=settings.steps)
        elif same_integers and want.size and not settings.fixed:
            tolerance = _within_a_step(tolerance, sides, settings)
    return tolerance if settings.atol is None else replace(tolerance, atol=settings.atol)
