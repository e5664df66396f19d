"""A comparison as a table with a verdict, or as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np

from lite.host._common.terminal import printable
from lite.host.diff._comparison import Comparison
from lite.host.diff._names import listing
from lite.host.diff._steps import INCOMPLETE, Step
from lite.host.diff._values import Value, shape_text

_FIGURES = {"max_abs": ".3g", "max_rel": ".3g", "rmse": ".3g", "cosine": ".6f", "max_steps": ".1f"}
_HEADINGS = ("max abs", "max rel", "rmse", "cosine", "steps")
_SEVERITY = ("input", "ok", *reversed(INCOMPLETE), "differs")
_MOST_NOTES = 10


def worst(comparison: Comparison, name: str) -> Step:
    """The run that stands for a name: the one that is diagnosed, else the one that is furthest off."""
    if comparison.first and comparison.first.name == name:
        return comparison.first

    def severity(step: Step) -> tuple[int, float]:
        return _SEVERITY.index(step.status), (step.errors and step.errors.max_abs) or 0.0

    return max(comparison.by_name[name], key=severity)


def _several_runs(comparison: Comparison) -> bool:
    return comparison.steps[0].run != comparison.steps[-1].run


def _table(comparison: Comparison) -> Iterator[str]:
    several = _several_runs(comparison)
    rows = [["step", "tensor", *["run"] * several, *_HEADINGS, "result"]]
    for name, runs in comparison.by_name.items():
        step = worst(comparison, name)
        result = step.status if step.status in ("ok", "input") else step.status.upper()
        if several and result.isupper():
            result += f" in {sum(each.status == step.status for each in runs)} of {len(runs)} runs"
        figures = [(getattr(step.errors, key, None), spec) for key, spec in _FIGURES.items()]
        rows.append(
            [
                printable(name).replace("\t", "\\x09"),
                step.capture.dtype + shape_text(step.capture.shape) if step.capture else "-",
                *["-" if step.status == "input" else str(step.run)] * several,
                *("-" if figure is None else format(figure, spec) for figure, spec in figures),
                result,
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        cells = [*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:-1], widths[2:]), row[-1]]
        yield "  ".join(cells)


def _notes(comparison: Comparison) -> Iterator[str]:
    notes: dict[tuple[str, str, str], list[str]] = {}
    for step in comparison.steps:
        if step.note and step.status != "differs":
            notes.setdefault((step.name, step.status, step.note), []).append(str(step.run))
    for (name, status, note), runs in list(notes.items())[:_MOST_NOTES]:
        where = f" (run {listing(runs)})" * _several_runs(comparison)
        yield f"{'Note' if status == 'ok' else status.capitalize()}: {name}{where}: {note}"
    if len(notes) > _MOST_NOTES:
        yield f"And {len(notes) - _MOST_NOTES} more such, which --json lists"
    for loss in comparison.losses:
        yield f"Lost: {loss}"
    if comparison.only_in_capture:
        yield f"Only in the capture: {listing(comparison.only_in_capture)}"
    if comparison.only_in_reference:
        yield f"Only in the reference: {listing(comparison.only_in_reference)}"
    if inputs := {step.name: None for step in comparison.steps if step.status == "input"}:
        yield f"Fed to the model, so not checked: {listing(inputs)}"


def _example(step: Step) -> str:
    """The first element that differs."""
    if not (step.errors and step.aligned):
        return ""
    index = tuple(map(int, np.unravel_index(step.errors.where[0], step.aligned[0].shape)))
    got, want = (side.real()[index] for side in step.aligned)
    return f"; {shape_text(index)} is {got!s}, not {want!s}"


def _allowance(step: Step) -> str:
    assert step.tolerance
    terms = [f"--{name} {value:.3g}" for name, value in _tolerance(step).items() if value is not None]
    return " ".join(terms)


def _verdict(comparison: Comparison) -> Iterator[str]:
    first, diagnosis = comparison.first, comparison.diagnosis
    if not (first and diagnosis):
        if comparison.passed:
            runs = len({step.run for step in comparison.steps})
            count = sum(each[0].status == "ok" for each in comparison.by_name.values())
            steps = "The one step agrees" if count == 1 else f"All {count} steps agree"
            yield f"{steps}{f' in all {runs} runs' * (runs > 1)}."
        else:
            yield "Nothing that could be compared differs, but the comparison is incomplete."
        return
    several = _several_runs(comparison)
    yield f"First difference: {first.name}{f' (run {first.run})' * several}: {first.note}{_example(first)}"
    for index, cause in enumerate(diagnosis.causes):
        yield f"{'Also fits' if index else 'Cause'}: {cause.text}"
    if diagnosis.causes:
        differing = sum(step.status == "differs" for step in comparison.by_name[first.name])
        scope = f" in {diagnosis.runs} of the {differing} runs that differ" * (differing > 1)
        yield f"Undoing that makes the two agree{scope}."
    else:
        yield "Cause: none found" + ("" if diagnosis.telling else "; too few distinct values to prove one")
        if first.errors:
            yield f"The tolerance was {_allowance(first)}"


def as_text(comparison: Comparison) -> str:
    parts = (_table(comparison), _notes(comparison), _verdict(comparison))
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in parts)))


def why_incomplete(comparison: Comparison) -> str:
    if not comparison.incomplete:
        return f"the capture is damaged: {comparison.losses[0]}"
    step = comparison.incomplete[0]
    return f"cannot compare {step.name} in run {step.run}: {step.note}"


def _tolerance(step: Step) -> dict[str, float | None]:
    return {name: getattr(step.tolerance, name) for name in ("atol", "rtol", "steps") if step.tolerance}


def _tensor(value: Value | None) -> dict[str, object] | None:
    return value and {"dtype": value.dtype, "shape": value.shape, "quantized": value.quantized}  # type: ignore[return-value]


def _finite(data: object) -> object:
    """JSON has no NaN or inf: they become null."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, Sequence) and not isinstance(data, str):
        return list(map(_finite, data))
    return None if isinstance(data, float) and not math.isfinite(data) else data


def as_json(comparison: Comparison) -> str:
    first = comparison.first
    causes = comparison.diagnosis.causes if comparison.diagnosis else []
    steps = [
        {
            "run": step.run,
            "name": step.name,
            "status": step.status,
            "note": step.note or None,
            "capture": _tensor(step.capture),
            "reference": _tensor(step.reference),
            **{key: getattr(step.errors, key, None) for key in ("bad", "nonfinite", *_FIGURES)},
            "tolerance": _tolerance(step) or None,
        }
        for step in comparison.steps
    ]
    result = {
        "passed": comparison.passed,
        "first": first and first.name,
        "run": first and first.run,
        "cause": causes[0].text if causes else None,
        "causes": [{"kind": cause.kind, "text": cause.text, **cause.values} for cause in causes],
        "steps": steps,
        "only_in_capture": comparison.only_in_capture,
        "only_in_reference": comparison.only_in_reference,
        "losses": comparison.losses,
    }
    return json.dumps(_finite(result), indent=2, allow_nan=False)
