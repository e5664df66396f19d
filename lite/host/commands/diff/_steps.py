"""Pair a captured tensor with its reference, and judge it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lite.host.commands.diff._measure import Errors, measure, peak
from lite.host.commands.diff._tolerance import Tolerance
from lite.host.commands.diff._values import Absent, Value, common_shape, shape_text

if TYPE_CHECKING:
    from lite.host.commands.diff._rounding import Misrounded
    from lite.host.commands.diff._span import Span

INCOMPLETE = ("damaged", "missing", "unchecked")
LACKING = Absent("missing", "this run lacks it")


@dataclass
class Step:
    """One name in one run."""

    run: int
    name: str
    status: str  # "ok", "differs", "input" (fed to the model), or one of INCOMPLETE
    note: str = ""
    capture: Value | None = None
    reference: Value | None = None
    # The two sides in one shape, if they have equally many elements.
    aligned: tuple[Value, Value] | None = None
    misshapen: bool = False
    tolerance: Tolerance | None = None
    errors: Errors | None = None  # None unless the shapes match
    # With a model:
    span: Span | None = None  # what computed the reference
    misrounded: Misrounded | None = None
    drift: Errors | None = None  # against the model run on its input alone
    top_changed: bool | None = None  # whether a vector's largest value is elsewhere than in that run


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
    return f"{text} step{'s' * (text.lstrip('+-') != '1')}"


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
