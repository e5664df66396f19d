"""The two sides of a step that differs, and the tests that any explanation of it must pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lite.host.compare import measure
from lite.host.compare.steps import Step
from lite.host.compare.values import Array, Value, whole

# An agreement counts only if unrelated numbers would reach it less than once in 2**_BITS tries.
_BITS = 16
_BITS_PER_VALUE = 12  # at most: round numbers such as 0 and 1 meet by chance at any precision
_PROBES = 64


def _stack(arrays: Sequence[Array], rank: int) -> Array:
    """One array with a first axis for the run. Scalars get `rank` more, so that they broadcast."""
    arrays = np.broadcast_arrays(*(each if each.ndim else each.reshape((1,) * rank) for each in arrays))
    return arrays[0][np.newaxis] if len(arrays) == 1 else np.stack(arrays)


def _stack_values(values: Sequence[Value]) -> Value:
    rank = len(values[0].shape)
    scales = [value.scale for value in values if value.scale is not None]
    return Value(
        values[0].dtype,
        _stack([value.stored for value in values], rank),
        _stack(scales, rank) if scales else None,
        _stack([value.zero_point for value in values], rank),
    )


class Evidence:
    """Runs of one step, with equal types and shapes. Every array has a first axis for the run."""

    def __init__(self, capture: Value, reference: Value, floor: Array, like: Step) -> None:
        """`floor` is the absolute part of the tolerance, and `like` one of the runs."""
        assert like.tolerance
        self.step, self.capture, self.reference, self.floor = like, capture, reference, floor
        self.got, self.want = capture.real(), reference.real()
        self.rtol, self._steps, self._atol = like.tolerance.rtol, like.tolerance.steps, like.tolerance.atol

        # Guesses are made from a sample, which includes differing elements however few they are.
        where = like.errors.where if like.errors else np.zeros(0, np.intp)
        self.positions = np.union1d(measure.sample_positions(self.want.size), where)
        got, want, floor = (self._pick(each, self.positions) for each in (self.got, self.want, self.floor))
        bad = ~measure.close(got, want, floor, self.rtol)
        differing = self.positions[bad] if bad.any() else self.positions
        self.probes = differing[np.linspace(0, len(differing) - 1, _PROBES).astype(int)]
        finite = np.isfinite(got) & np.isfinite(want)
        self.got_sample, self.want_sample = got[finite].astype(float), want[finite].astype(float)
        self.bad_sample = bad[finite]
        self._finite_wants = want[np.isfinite(want)].astype(float)

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Evidence:
        captures, references = zip(*(step.aligned for step in steps if step.aligned))
        floors = [step.tolerance.floor() for step in steps if step.tolerance]
        floor = _stack(floors, len(references[0].shape))
        return cls(_stack_values(captures), _stack_values(references), floor, steps[0])

    def rearranged(self, move: Callable[[Array], Array]) -> Evidence:
        """With the reference's elements in other places."""

        def moved(array: Array) -> Array:
            shape = self.want.shape
            return array if array.size == 1 else move(np.broadcast_to(array, shape)).reshape(shape)

        old = self.reference
        scale = None if old.scale is None else moved(old.scale)
        reference = Value(old.dtype, moved(old.stored), scale, moved(old.zero_point))
        return Evidence(self.capture, reference, self.floor, self.step)

    def _pick(self, array: ArrayLike, positions: Array) -> Array:
        return np.broadcast_to(array, self.want.shape).flat[positions]

    def common_step(self) -> float | None:
        """The quantization step of the capture, else of the reference, if it is one number."""
        for scale in (self.capture.scale, self.reference.scale):
            if scale is not None and scale.min() == scale.max():
                return float(scale.flat[0])
        return None

    def floor_once_divided(self, divisor: float) -> float | None:
        """The tolerance of a quantized capture that is divided, and whose step is divided with it."""
        if self.capture.scale is None or self._steps is None:
            return None
        other = 0.0 if self.reference.scale is None else float(self.reference.scale.max())
        return max(self._atol, self._steps * max(float(self.capture.scale.max()) / abs(divisor), other))

    def agrees(self, got: Array, want: Array | None = None, floor: ArrayLike | None = None) -> bool:
        """Whether every element is within the step's tolerance, given other values for either side."""
        want = self.want if want is None else want
        floor = np.broadcast_to(self.floor if floor is None else floor, want.shape)
        probes = self.probes % want.size  # most wrong guesses fail here, at no cost
        return bool(
            measure.close(got.flat[probes], want.flat[probes], floor.flat[probes], self.rtol).all()
            and measure.agree(got, want, floor, self.rtol)
        )

    def telling(
        self, fitted: int, choices: int = 1, want: Array | None = None, floor: float | None = None
    ) -> bool:
        """Whether the reference is varied enough that agreeing with it cannot be chance.

        `fitted` numbers were taken from the data, and the best of `choices` guesses. What counts is
        either the pattern of the values or their precision, so a constant or a one-hot vector never does.
        """
        values = self._finite_wants if want is None else want[np.isfinite(want)].astype(float)
        spread = float(np.ptp(values)) if values.size else 0.0
        if not 0 < spread < math.inf:
            return False
        allowed = (float(self.floor.max()) if floor is None else floor) + self.rtol * measure.peak(values)
        resolution = max(2 * allowed, spread * 2.0**-52) if allowed else 1.0
        _, counts = np.unique(np.floor((values - values.min()) / resolution), return_counts=True)
        pattern = float(-(counts * np.log2(counts / values.size)).sum())
        precision = (len(counts) - fitted) * min(_BITS_PER_VALUE, math.log2(max(1.0, spread / resolution)))
        return max(pattern, precision) >= _BITS + math.log2(choices)

    def nearer(self, got: Array, want: Array) -> bool:
        """Whether these are well nearer each other than the two sides: a wide tolerance lets much agree."""
        positions = measure.sample_positions(want.size)
        errors = np.subtract(got.flat[positions], want.flat[positions], dtype=np.float64)
        after = np.square(errors[np.isfinite(errors)])
        before = np.square(self.got_sample - self.want_sample)
        return not (before.any() and after.any()) or bool(2 * after.mean() <= before.mean())

    def explains_error(self, undone: Array, scale: float, fitted: int) -> bool:
        """Whether a fit that turns the sample into `undone` removes more error than noise would yield."""
        before, after = (np.square(each - self.want_sample).sum() for each in (self.got_sample, undone))
        if self.capture.integer or whole(self.got_sample):  # integers often meet exactly, by rounding alone
            step = (self.capture.quantized and self.common_step()) or 1.0
            after = max(after, len(undone) * np.square(step / scale) / 12)
        freedom = np.count_nonzero((self.got_sample != 0) | (self.want_sample != 0)) - fitted
        gain = np.log2(before / after) / 2
        return bool(gain >= 1 and gain * freedom >= _BITS)
