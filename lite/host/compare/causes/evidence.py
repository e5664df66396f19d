"""The two sides of a step that differs, and the tests that any explanation of its values must pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lite.host.compare import measure
from lite.host.compare.causes import chance
from lite.host.compare.steps import Step
from lite.host.compare.values import Array, Value, whole

_PROBES = 64  # differing elements, on which a guess is tried first
_ROUNDING_VARIANCE = 1 / 12  # of a number that was rounded to a whole one


def _stack(arrays: Sequence[Array], rank: int) -> Array:
    """One array with a first axis for the run. Scalars get `rank` more, so that they broadcast."""
    arrays = np.broadcast_arrays(*(array if array.ndim else array.reshape((1,) * rank) for array in arrays))
    return arrays[0][np.newaxis] if len(arrays) == 1 else np.stack(arrays)


def _stack_values(values: Sequence[Value]) -> Value:
    rank = len(values[0].shape)
    scales = [value.scale for value in values if value.scale is not None]
    precisions = [np.zeros(()) if value.precision is None else value.precision for value in values]
    return Value(
        values[0].dtype,
        _stack([value.stored for value in values], rank),
        _stack(scales, rank) if scales else None,
        _stack([value.zero_point for value in values], rank),
        precision=_stack(precisions, rank),
    )


class Evidence:
    """Runs of one step, with equal types and shapes. Every array has a first axis for the run."""

    def __init__(self, capture: Value, reference: Value, floor: Array, step: Step) -> None:
        """`floor` is the absolute part of the tolerance, and `step` is the first of the runs."""
        assert step.tolerance
        self.step = step
        self.capture, self.reference = capture, reference
        self.got, self.want = capture.real(), reference.real()
        self.floor, self.rtol = floor, step.tolerance.rtol
        self._tolerance = step.tolerance

        # Guesses are made from a sample, which includes differing elements however few they are.
        known_bad = step.errors.where if step.errors else np.zeros(0, np.intp)
        self.positions = np.union1d(measure.sample_positions(self.want.size), known_bad)
        got, want = self._sampled(self.got), self._sampled(self.want)
        bad = ~measure.close(got, want, self._sampled(floor), self.rtol)
        differing = self.positions[bad] if bad.any() else self.positions
        self.probes = differing[np.linspace(0, len(differing) - 1, _PROBES).astype(int)]

        finite = np.isfinite(got) & np.isfinite(want)
        self.got_sample = got[finite].astype(float)
        self.want_sample = want[finite].astype(float)
        self.bad_sample = bad[finite]
        self._finite_wants = want[np.isfinite(want)].astype(float)

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Evidence:
        captures, references = zip(*(step.aligned for step in steps if step.aligned))
        floors = [step.tolerance.floor() for step in steps if step.tolerance]
        floor = _stack(floors, len(references[0].shape))
        return cls(_stack_values(captures), _stack_values(references), floor, steps[0])

    def _sampled(self, array: ArrayLike) -> Array:
        return np.broadcast_to(array, self.want.shape).flat[self.positions]

    def rearranged(self, move: Callable[[Array], Array]) -> Evidence:
        """The same, with the reference's elements in other places."""
        shape = self.want.shape

        def moved(array: Array) -> Array:
            return array if array.size == 1 else move(np.broadcast_to(array, shape)).reshape(shape)

        old = self.reference
        scale = None if old.scale is None else moved(old.scale)
        reference = Value(old.dtype, moved(old.stored), scale, moved(old.zero_point))
        return Evidence(self.capture, reference, self.floor, self.step)

    def common_step(self) -> float | None:
        """The quantization step of the capture, else of the reference, if it is one number."""
        for scale in (self.capture.scale, self.reference.scale):
            if scale is not None and scale.min() == scale.max():
                return float(scale.flat[0])
        return None

    def capture_rounding(self) -> Array:
        """How far printing, and rounding to integers, may have moved each of the capture's real values."""
        capture = self.capture
        printed = np.zeros(()) if capture.precision is None else capture.precision
        if not capture.integer:
            return printed
        return np.asarray(printed + (1.0 if capture.scale is None else np.abs(capture.scale)))

    def floor_once_divided(self, divisor: float) -> float | None:
        """The tolerance of a quantized capture that is divided, and whose step is divided with it."""
        if self.capture.scale is None or self._tolerance.steps is None:
            return None
        step = float(self.capture.scale.max()) / abs(divisor)
        if self.reference.scale is not None:
            step = max(step, float(self.reference.scale.max()))
        return max(self._tolerance.atol, self._tolerance.steps * step)

    def agrees(self, got: Array, want: Array | None = None, floor: ArrayLike | None = None) -> bool:
        """Whether every element is within the step's tolerance, given other values for either side."""
        want = self.want if want is None else want
        floor = np.broadcast_to(self.floor if floor is None else floor, want.shape)
        probes = self.probes % want.size  # most wrong guesses fail here, at no cost
        if not measure.close(got.flat[probes], want.flat[probes], floor.flat[probes], self.rtol).all():
            return False
        return measure.agree(got, want, floor, self.rtol)

    def is_varied_enough(
        self, fitted: int, choices: int = 1, values: Array | None = None, floor: float | None = None
    ) -> bool:
        """Whether the reference, or else `values`, varies so much that agreeing with it cannot be chance.

        The explanation took `fitted` numbers from the data, and is the best of `choices` guesses. Either the
        pattern of the values counts or their precision, so a constant or a one-hot vector never does.
        """
        values = self._finite_wants if values is None else values[np.isfinite(values)].astype(float)
        spread = float(np.ptp(values)) if values.size else 0.0
        if not 0 < spread < math.inf:
            return False
        if floor is None:
            floor = float(self.floor.max())
        allowed = floor + self.rtol * measure.peak(values)
        resolution = max(2 * allowed, spread * np.finfo(float).eps) if allowed else 1.0
        _, counts = np.unique(np.floor((values - values.min()) / resolution), return_counts=True)
        if fitted > 1 and len(counts) <= 2 * fitted:  # a line fits any two levels, even if they waver
            return False

        pattern_bits = float(-(counts * np.log2(counts / values.size)).sum())
        bits_per_level = min(chance.MOST_BITS_PER_VALUE, math.log2(max(1.0, spread / resolution)))
        precision_bits = (len(counts) - fitted) * bits_per_level
        return max(pattern_bits, precision_bits) >= chance.bits_needed(choices)

    def is_nearer(self, got: Array, want: Array) -> bool:
        """Whether these have at most half the two sides' squared error. A wide tolerance lets much agree."""
        positions = measure.sample_positions(want.size)
        errors = np.subtract(got.flat[positions], want.flat[positions], dtype=np.float64)
        after = np.square(errors[np.isfinite(errors)])
        before = np.square(self.got_sample - self.want_sample)
        if not (before.any() and after.any()):
            return True
        return bool(2 * after.mean() <= before.mean())

    def explains_error(self, undone: Array, scale: float, fitted: int) -> bool:
        """Whether a fit that turns the sample into `undone` removes more error than noise would yield."""
        before = np.square(self.got_sample - self.want_sample).sum()
        after = np.square(undone - self.want_sample).sum()
        if self.capture.integer or whole(self.got_sample):  # integers often meet exactly, by rounding alone
            step = (self.common_step() if self.capture.quantized else None) or 1.0
            after = max(after, len(undone) * np.square(step / scale) * _ROUNDING_VARIANCE)
        free_values = np.count_nonzero((self.got_sample != 0) | (self.want_sample != 0)) - fitted
        bits_per_value = np.log2(before / after) / 2
        return bool(bits_per_value >= 1 and bits_per_value * free_values >= chance.ENOUGH_BITS)
