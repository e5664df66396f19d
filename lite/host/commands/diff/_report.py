"""A comparison as a table with a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lite.host._base import tables
from lite.host._base.terminal import printable
from lite.host.compare.causes.diagnosis import Diagnosis
from lite.host.compare.measure import Errors
from lite.host.compare.result import Comparison, Difference, TopClass
from lite.host.compare.steps import INCOMPLETE, Step, amount
from lite.host.compare.values import shape_text
from lite.host.compare.wording import listing

_FIGURES = {"max_abs": ".3g", "max_rel": ".3g", "rmse": ".3g", "cosine": ".6f", "max_steps": ".1f"}
_HEADINGS = ("max abs", "max rel", "rmse", "cosine", "steps")
_LEFT = ("step", "operator", "tensor", "result")  # the columns of text
_SEVERITY = ("input", "ok", "undecided", *reversed(INCOMPLETE), "differs")
_MOST_NOTES = 10
_LONGEST_NAME = 40


def worst(comparison: Comparison, name: str) -> Step:
    """The run that stands for a name: the one that is diagnosed, else the one that is furthest off."""
    for difference in comparison.differences:
        if difference.steps[0].name == name:
            return difference.steps[0]

    def severity(step: Step) -> tuple[int, float]:
        return _SEVERITY.index(step.status), (step.errors and step.errors.max_abs) or 0.0

    return max(comparison.by_name[name], key=severity)


def _several_runs(comparison: Comparison) -> bool:
    return comparison.steps[0].run != comparison.steps[-1].run


def _figure(errors: Errors | None, key: str) -> str:
    figure = getattr(errors, key, None)
    return "-" if figure is None else format(figure, _FIGURES[key])


def _drift(runs: Sequence[Step]) -> Errors | None:
    drifts = [step.drift for step in runs if step.drift]
    return max(drifts, key=lambda drift: drift.max_abs or 0, default=None)


def _operators(step: Step) -> str:
    if not step.subgraph:
        return "-"
    first, *others = step.subgraph.shown
    return step.subgraph.numbers() if others else f"{first.index} {first.kind}"


def _row(comparison: Comparison, name: str) -> dict[str, str]:
    runs, step, several = comparison.by_name[name], worst(comparison, name), _several_runs(comparison)
    row = {"step": tables.shorten(name, _LONGEST_NAME)}
    if comparison.against_model:
        row["operator"] = tables.shorten(_operators(step), _LONGEST_NAME)
    row["tensor"] = step.capture.dtype + shape_text(step.capture.shape) if step.capture else "-"
    if several:
        row["run"] = "-" if step.status == "input" else str(step.run)
    row.update({heading: _figure(step.errors, key) for heading, key in zip(_HEADINGS, _FIGURES)})
    if comparison.against_model:  # in place of two that say little of one operator
        del row["max rel"], row["cosine"]
        row["drift"] = _figure(_drift(runs), "max_abs" if row["steps"] == "-" else "max_steps")
    row["result"] = step.status if step.status in ("ok", "input") else step.status.upper()
    if several and row["result"].isupper():
        count = sum(run.status == step.status for run in runs)
        row["result"] += f" in {count} of {len(runs)} runs"
    return row


def _table(comparison: Comparison) -> list[str]:
    rows = [_row(comparison, name) for name in comparison.by_name]
    sides = "".join("<" if heading in _LEFT else ">" for heading in rows[0])
    return tables.align([list(rows[0]), *(list(row.values()) for row in rows)], sides)


def _top_class(top: TopClass) -> str:
    if top.runs == 1:
        return "the top class changed" if top.changed else "the top class is the same"
    if top.changed:
        return f"the top class changed in {len(top.changed)} of {top.runs} runs"
    return f"the top class is the same in all {top.runs} runs"


def _whole_model(comparison: Comparison) -> Iterator[str]:
    """How far the last step has drifted."""
    runs = next((runs for runs in reversed(comparison.by_name.values()) if _drift(runs)), [])
    drift = _drift(runs)
    tolerance = next((step.tolerance for step in runs if step.tolerance), None)
    if not (drift and tolerance) or drift.max_abs is None:
        return
    text = f"drifts by up to {amount(drift.max_abs, tolerance)}" if drift.max_abs else "does not drift"
    if comparison.top_class:
        text += f"; {_top_class(comparison.top_class)}"
    yield f"Whole model: {runs[0].name} {text}"


def _step_notes(comparison: Comparison) -> Iterator[str]:
    """What the steps that do not differ have to say. Runs that say the same share a line."""
    grouped: dict[tuple[str, str, str], list[str]] = {}
    for step in comparison.steps:
        if step.note and step.status not in ("differs", "undecided"):
            grouped.setdefault((step.name, step.status, step.note), []).append(str(step.run))
    for (name, status, note), runs in grouped.items():
        heading = "Note" if status == "ok" else status.capitalize()
        where = f" (run {listing(runs)})" if _several_runs(comparison) else ""
        yield f"{heading}: {name}{where}: {note}"


def _notes(comparison: Comparison) -> Iterator[str]:
    notes = [*(f"Incomplete: {gap}" for gap in comparison.gaps), *_step_notes(comparison)]
    yield from notes[:_MOST_NOTES]
    if len(notes) > _MOST_NOTES:
        yield f"And {len(notes) - _MOST_NOTES} more such, which --json lists"
    yield from (f"Note: {note}" for note in comparison.notes)
    yield from (f"Lost: {loss}" for loss in comparison.losses)
    if comparison.only_in_capture:
        yield f"Only in the capture: {listing(comparison.only_in_capture)}"
    if comparison.only_in_reference:
        yield f"Only in the reference: {listing(comparison.only_in_reference)}"
    if inputs := {step.name: None for step in comparison.steps if step.status == "input"}:
        yield f"Fed to the model, so not checked: {listing(inputs)}"
    yield from _whole_model(comparison)


def _unexplained(step: Step, diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.varied_enough:
        yield "Cause: none found"
    else:
        yield "Cause: none found; too few distinct values to prove one"
    if step.tolerance and step.errors and step.errors.bad:
        terms = {name: value for name, value in step.tolerance.terms().items() if value is not None}
        yield "The tolerance was " + " ".join(f"--{name} {value:.3g}" for name, value in terms.items())
    if step.subgraph and step.subgraph.shown[1:]:
        yield "To narrow it down, capture the values between those operators."


def _explained(difference: Difference, heading: str, several_runs: bool) -> Iterator[str]:
    step, diagnosis = difference.steps[0], difference.diagnosis
    where = f" (run {step.run})" if several_runs else ""
    if step.subgraph and not diagnosis.origin:
        where += f", from {step.subgraph}"
    yield f"{heading} difference: {difference.name}{where}: {difference.description}"
    further = "And" if diagnosis.together else "Also fits"
    for index, cause in enumerate(diagnosis.causes):
        yield f"{further if index else 'Cause'}: {cause.text}"
    differing = len(difference.steps)
    scope = f" in {diagnosis.runs} of the {differing} runs that differ" if differing > 1 else ""
    if diagnosis.causes:
        yield f"{diagnosis.proof}{scope}."
    else:
        yield from _unexplained(step, diagnosis)


def _agreement(comparison: Comparison) -> Iterator[str]:
    runs = len({step.run for step in comparison.steps})
    count = sum(steps[0].status == "ok" for steps in comparison.by_name.values())
    sentence = "The one step agrees" if count == 1 else f"All {count} steps agree"
    yield f"{sentence} in all {runs} runs." if runs > 1 else f"{sentence}."
    if comparison.match:
        yield f"The board {comparison.match}."


def _verdict(comparison: Comparison) -> Iterator[str]:
    for index, difference in enumerate(comparison.differences):
        if index:
            yield ""
        yield from _explained(difference, "Another" if index else "First", _several_runs(comparison))
    if comparison.differences and comparison.doubts:
        yield ""
    yield from (f"Undecided: {doubt}." for doubt in comparison.doubts[:_MOST_NOTES])
    if comparison.passed:
        yield from _agreement(comparison)
    elif not (comparison.differences or comparison.doubts):
        if comparison.compared:
            yield "Nothing that could be compared differs, but the comparison is incomplete."
        else:
            yield "Nothing could be compared."


def as_text(comparison: Comparison) -> str:
    parts = (_table(comparison), _notes(comparison), _verdict(comparison))
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in parts)))
