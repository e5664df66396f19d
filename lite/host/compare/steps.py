"""Pair a captured tensor with its reference, and judge it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lite.host.compare.measure import Errors, measure, peak
from lite.host.compare.subgraph import Subgraph
from lite.host.compare.tolerance import Tolerance
from lite.host.compare.values import Absent, Value, common_shape, shape_text

INCOMPLETE = ("damaged", "missing", "unchecked")


@dataclass
class Step:
    """One name in one run."""

    run: int
    name: str
    status: str  # "ok", "differs", "undecided", "input" (fed to the model), or one of INCOMPLETE
    note: str = ""
    capture: Value | None = None
    reference: Value | None = None
    # The two sides in one shape, if they have equally many elements.
    aligned: tuple[Value, Value] | None = None
    misshapen: bool = False
    tolerance: Tolerance | None = None
    errors: Errors | None = None  # None unless the shapes match
    doubt: str = ""  # if it is undecided: why, and what would decide it
    # With a model:
    subgraph: Subgraph | None = None  # what computed the reference
    rounding_tolerance: Tolerance | None = None  # what rounding between int8 operators could explain
    unexplained: bool = False  # it is within a step, but rounding in its last operator does not explain that
    drift: Errors | None = None  # against the model run on its input alone
    top_changed: bool | None = None  # whether a vector's largest value is elsewhere than in that run

    @property
    def description(self) -> str:
        """The note, with the first element that is off: as stored, where both sides mean the same by that."""
        if not (self.errors and self.errors.bad and self.aligned):
            return self.note
        capture, reference = self.aligned
        index = tuple(map(int, np.unravel_index(self.errors.where[0], capture.shape)))
        if capture.quantized and capture.means_the_same(reference):
            got, want = capture.stored[index], reference.stored[index]
        else:
            got, want = capture.real()[index], reference.real()[index]
        if not index:
            return f"it is {got!s}, not {want!s}"
        return f"{self.note}; {shape_text(index)} is {got!s}, not {want!s}"


def _share_quantization(capture: Value, reference: Value) -> tuple[Value, Value]:
    """Where only one side says what its integers mean, they mean the same on the other."""
    if capture.integer and reference.integer and not reference.stands_for_floats:
        if reference.quantized and not capture.quantized:
            return replace(capture, scale=reference.scale, zero_point=reference.zero_point), reference
        if capture.quantized and not reference.quantized and capture.dtype == reference.dtype:
            return capture, replace(reference, scale=capture.scale, zero_point=capture.zero_point)
    return capture, reference


def pair(run: int, name: str, capture: Value | Absent, reference: Value | Absent) -> Step:
    """A step with its sides lined up, for `judge`; or one that says why they cannot be."""
    if isinstance(capture, Absent):
        return Step(run, name, capture.status, capture.reason)
    if isinstance(reference, Absent):
        return Step(run, name, reference.status, reference.reason, capture)
    step = Step(run, name, "ok", "", capture, reference)
    shape = common_shape(capture.shape, reference.shape)
    if shape is None:
        step.status, step.misshapen = "differs", True
        step.note = f"the shape is {shape_text(capture.shape)}, not {shape_text(reference.shape)}"
        shape = reference.shape
    if capture.stored.size == reference.stored.size:
        step.aligned = _share_quantization(capture.reshaped(shape), reference.reshaped(shape))
    return step


def amount(error: float, tolerance: Tolerance, spec: str = ".3g") -> str:
    """An error as text, in steps where there is one."""
    if tolerance.step is None or tolerance.step.size != 1 or not tolerance.step:
        return format(error, spec)
    text = format(error / tolerance.step.item(), spec)
    return f"{text} step" if text.lstrip("+-") == "1" else f"{text} steps"


def judge(step: Step, tolerance: Tolerance) -> None:
    """Give a step whose sides are lined up its figures and its status. It may be judged again."""
    step.tolerance = tolerance
    if step.misshapen or not step.aligned:
        return
    got, want = (side.real() for side in step.aligned)
    floor = tolerance.floor()
    step.errors = errors = measure(got, want, floor, tolerance.rtol, tolerance.step)
    step.status, step.note = "ok", ""
    if errors.bad:
        step.status, step.note = "differs", f"{errors.bad} of {errors.count} values past the tolerance"
        if errors.nonfinite:
            step.note += f", {errors.nonfinite} of them NaN or inf on one side"
    elif errors.mean and abs(errors.mean) > tolerance.mean:
        step.status = "differs"
        step.note = f"the errors are one-sided, with a mean of {amount(errors.mean, tolerance, '+.2g')}"
    elif errors.shared_nonfinite:
        step.note = f"both sides have NaN or inf in {errors.shared_nonfinite} of {errors.count} values"
    elif errors.max_abs and 0 < peak(want) <= floor.min():
        step.note = "every reference value is smaller than the tolerance, so zeros would pass too"
