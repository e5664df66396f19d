"""How far a step may be from its reference. docs/diff.md gives the rules and the reasons."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lite._base import dtypes
from lite.host.diff._measure import peak, sample_positions
from lite.host.diff._values import Array, Value

# By type: rtol, and the gap between 1 and the next value.
_FLOATS = {
    "float64": (1e-9, 2.0**-52),
    "float32": (1e-4, 2.0**-23),
    "complex128": (1e-9, 2.0**-52),
    "complex64": (1e-4, 2.0**-23),
    "float16": (1e-2, 2.0**-10),
    "bfloat16": (5e-2, 2.0**-7),
    # Below 16 bits: one unit in the last place, and the smallest value.
    **dict.fromkeys(("float8e4m3fn", "float8e4m3fnuz"), (0.125, 2.0**-9)),
    **dict.fromkeys(("float8e5m2", "float8e5m2fnuz"), (0.25, 2.0**-16)),
    "float8e8m0": (0.5, 0.0),
    "float6e2m3": (0.125, 0.125),
    "float6e3m2": (0.25, 0.0625),
    "float4e2m1": (0.5, 0.5),
}
_STEPS_FROM_FLOAT = 4.0
_STEPS_FROM_QUANTIZED = 2.0
_GROWTH = 4  # how much a step may magnify the rounding that reaches it
_MOST_CARRIED = 0.1  # of the peak
_PROBABILITY = 0.1


@dataclass(frozen=True)
class Options:
    """What the user set. None stands for the default."""

    atol: float | None = None
    rtol: float | None = None
    steps: float | None = None


@dataclass(frozen=True)
class Tolerance:
    """An element passes if `abs(got - want) <= max(atol, steps * step) + rtol * abs(want)`."""

    atol: float
    rtol: float
    steps: float | None
    step: Array | None  # the coarser of the two sides' quantization steps
    rounds: bool  # whether a side is coarser than float32, so that later steps inherit its error

    def floor(self) -> Array:
        """The part that does not depend on the reference's value."""
        if self.step is None or self.steps is None:
            return np.asarray(self.atol)
        return np.asarray(np.maximum(self.atol, self.steps * self.step))


def _median_magnitude(want: Array) -> float:
    """Unlike the mean or the peak, this is not blinded by a mask of -1e9."""
    sizes = np.abs(want.flat[sample_positions(want.size)], dtype=np.float64)
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if sizes.size else 0.0


def _single_precision(stored: Array) -> bool:
    """Most boards compute in float32 even what they keep in a list or a "d" array."""
    sample = stored.flat[sample_positions(stored.size)]
    return bool(np.array_equal(sample.astype(np.float32), sample, equal_nan=True))


def _probabilities(want: Array) -> bool:
    if want.size < 2 or want.min() < 0:
        return False
    return bool(np.all(np.abs(want.squeeze().sum(axis=-1, dtype=np.float64) - 1) < 0.02))


def choose(capture: Value, reference: Value, want: Array, options: Options, carried: float) -> Tolerance:
    """The tolerance of one step, whose reference has the real values `want`.

    `carried` is the largest error of the earlier steps that round and passed, as a fraction of their peak.
    """
    sides = (capture, reference)
    floats = [_FLOATS.get(side.dtype, _FLOATS["float64"]) for side in sides if not side.integer]
    if capture.dtype == "float64" and _single_precision(capture.stored):
        floats.append(_FLOATS["float32"])
    rtol, epsilon = max(floats, default=(0.0, 0.0))
    rounds = rtol > _FLOATS["float32"][0]
    rtol = rtol if options.rtol is None else options.rtol
    largest = peak(want)
    atol = max(rtol * _median_magnitude(want), epsilon * min(1.0, largest or 1.0))

    step = steps = None
    scales = [np.abs(side.scale) for side in sides if side.integer and side.scale is not None]
    if scales:
        rounds = True
        step = np.asarray(np.maximum(scales[0], scales[-1]))
        bits = min(dtypes.BITS[dtypes.code_of(side.dtype)] for side in sides if side.quantized)
        steps = _STEPS_FROM_QUANTIZED if len(scales) == 2 else _STEPS_FROM_FLOAT
        if bits < 8:  # several steps would be most of the range
            steps = 1.0
        if bits > 16 and len(scales) == 1:  # a sum of 8-bit products is no better than they are
            atol = max(atol, steps * largest / 127)
        rtol = rtol or 1e-6 * (options.rtol is None)  # dequantizing rounds too
    if scales or floats:
        atol = max(atol, min(_GROWTH * carried, _MOST_CARRIED) * largest)
        if (carried or len(scales) == 1) and _probabilities(want):
            atol = max(atol, _PROBABILITY)
    if scales and options.steps is not None:
        atol, steps = 0.0, options.steps
    return Tolerance(atol if options.atol is None else options.atol, rtol, steps, step, rounds)
