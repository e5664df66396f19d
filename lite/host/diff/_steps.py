"""Pair each captured tensor with its reference, and judge it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lite.host.diff._measure import Errors, measure, peak
from lite.host.diff._tolerance import Options, Tolerance, choose
from lite.host.diff._values import Absent, Run, Value, common_shape, shape_text

INCOMPLETE = ("damaged", "missing", "unchecked")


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
    tolerance: Tolerance | None = None
    errors: Errors | None = None  # None unless the shapes match


def _share_quantization(capture: Value, reference: Value) -> tuple[Value, Value]:
    """Where only one side says what its integers mean, they mean the same on the other."""
    if capture.integer and reference.integer and not reference.stands_for_floats:
        if reference.quantized and not capture.quantized:
            return replace(capture, scale=reference.scale, zero_point=reference.zero_point), reference
        if capture.quantized and not reference.quantized and capture.dtype == reference.dtype:
            return capture, replace(reference, scale=capture.scale, zero_point=capture.zero_point)
    return capture, reference


def _judge(step: Step, capture: Value, reference: Value, options: Options, carried: float) -> float:
    """Fill in `step`. Return the rounding error that it hands on, as a fraction of its peak."""
    step.reference = reference
    shape = common_shape(capture.shape, reference.shape)
    if shape is None:
        step.status = "differs"
        step.note = f"the shape is {shape_text(capture.shape)}, not {shape_text(reference.shape)}"
        if capture.stored.size != reference.stored.size:
            return 0.0
    aligned = reference.shape if shape is None else shape
    step.aligned = capture, reference = _share_quantization(
        capture.reshaped(aligned), reference.reshaped(aligned)
    )
    want = reference.real()
    step.tolerance = tolerance = choose(capture, reference, want, options, carried)
    if shape is None:
        return 0.0

    floor, largest = tolerance.floor(), peak(want)
    step.errors = errors = measure(capture.real(), want, floor, tolerance.rtol, tolerance.step)
    if errors.bad:
        step.status = "differs"
        step.note = f"{errors.bad} of {errors.count} values past the tolerance"
        if errors.nonfinite:
            step.note += f", {errors.nonfinite} of them NaN or inf on one side"
        return 0.0
    if errors.shared_nonfinite:
        step.note = f"both sides have NaN or inf in {errors.shared_nonfinite} of {errors.count} values"
    elif errors.max_abs and 0 < largest <= floor.min():
        step.note = "every reference value is smaller than the tolerance, so zeros would pass too"
    return (errors.max_abs or 0.0) / largest if tolerance.rounds and largest else 0.0


def compare_run(
    run: int, captures: Run, references: Run, inputs: Collection[str], options: Options
) -> Iterator[Step]:
    """Judge the names that both sides have, in the capture's order. `inputs` were fed to the reference."""
    carried = 0.0
    for name, capture in captures.items():
        reference = references.get(name)
        if isinstance(capture, Absent):  # reported even with no reference: its name may be what was lost
            yield Step(run, name, capture.status, capture.reason)
        elif isinstance(reference, Absent):
            yield Step(run, name, reference.status, f"in the reference, {reference.reason}", capture)
        elif name in inputs:
            yield Step(run, name, "input", capture=capture)
        elif reference is not None:
            step = Step(run, name, "ok", capture=capture)
            carried = max(carried, _judge(step, capture, reference, options, carried))
            yield step
