"""A comparison as a table with a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lite.host._base import tables
from lite.host._base.terminal import printable
from lite.host.compare.causes.diagnosis import Diagnosis
from lite.host.compare.measure import Errors
from lite.host.compare.result import Comparison, Difference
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
    return max((step.drift for step in runs if step.drift), key=lambda each: each.max_abs or 0, default=None)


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
        row["result"] += f" in {sum(each.status == step.status for each in runs)} of {len(runs)} runs"
    return row


def _table(comparison: Comparison) -> list[str]:
    rows = [_row(comparison, name) for name in comparison.by_name]
    sides = "".join("<" if heading in _LEFT else ">" for heading in rows[0])
    return tables.align([list(rows[0]), *(list(row.values()) for row in rows)], sides)


def _whole_model(comparison: Comparison) -> Iterator[str]:
    """How far the last step has drifted."""
    runs = next((runs for runs in reversed(comparison.by_name.values()) if _drift(runs)), [])
    drift, top = _drift(runs), comparison.top_class
    tolerance = next((step.tolerance for step in runs if step.tolerance), None)
    if drift and drift.max_abs is not None and tolerance:
        text = f"drifts by up to {amount(drift.max_abs, tolerance)}" if drift.max_abs else "does not drift"
        text = f"Whole model: {runs[0].name} {text}"
        if top and top.changed:
            text += "; the top class changed" + f" in {len(top.changed)} of {top.runs} runs" * (top.runs > 1)
        elif top:
            text += "; the top class is the same" + f" in all {top.runs} runs" * (top.runs > 1)
        yield text


def _excused(comparison: Comparison) -> Iterator[str]:
    """The steps that passed only because several operators round in them."""
    for name in comparison.by_name:
        step = worst(comparison, name)
        steps = step.errors and step.errors.max_steps
        if step.status == "ok" and step.subgraph and step.subgraph.shown[1:] and steps and round(steps) > 1:
            yield (
                f"Note: {name} is up to {steps:.0f} steps off. Rounding in operators "
                f"{step.subgraph.numbers()} can do that, and so can a small fault: "
                "capture the values between them to tell"
            )


def _notes(comparison: Comparison) -> Iterator[str]:
    grouped: dict[tuple[str, str, str], list[str]] = {}
    for step in comparison.steps:
        if step.note and step.status != "differs":
            grouped.setdefault((step.name, step.status, step.note), []).append(str(step.run))
    notes = [f"Incomplete: {gap}" for gap in comparison.gaps]
    for (name, status, note), runs in grouped.items():
        where = f" (run {listing(runs)})" * _several_runs(comparison)
        notes.append(f"{'Note' if status == 'ok' else status.capitalize()}: {name}{where}: {note}")
    notes += _excused(comparison)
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
    yield "Cause: none found" + ("" if diagnosis.varied_enough else "; too few distinct values to prove one")
    if step.tolerance and step.errors and step.errors.bad:
        terms = [
            f"--{name} {value:.3g}" for name, value in step.tolerance.terms().items() if value is not None
        ]
        yield f"The tolerance was {' '.join(terms)}"
    if step.subgraph and step.subgraph.shown[1:]:
        yield "To narrow it down, capture the values between those operators."


def _explained(difference: Difference, heading: str, several: bool) -> Iterator[str]:
    step, diagnosis = difference.steps[0], difference.diagnosis
    where = f" (run {step.run})" * several + (f", from {step.subgraph}" if step.subgraph else "")
    yield f"{heading} difference: {difference.name}{where}: {difference.description}"
    further = "And" if diagnosis.together else "Also fits"
    for index, cause in enumerate(diagnosis.causes):
        yield f"{further if index else 'Cause'}: {cause.text}"
    differing = len(difference.steps)
    scope = f" in {diagnosis.runs} of the {differing} runs that differ" * (differing > 1)
    if diagnosis.reproduced:
        yield f"With that mistake, the model gives the board's values{scope}."
    elif diagnosis.causes:
        yield f"Undoing that makes the two agree{scope}."
    else:
        yield from _unexplained(step, diagnosis)


def _verdict(comparison: Comparison) -> Iterator[str]:
    for index, difference in enumerate(comparison.differences):
        if index:
            yield ""
        yield from _explained(difference, "Another" if index else "First", _several_runs(comparison))
    if comparison.passed:
        runs = len({step.run for step in comparison.steps})
        count = sum(each[0].status == "ok" for each in comparison.by_name.values())
        steps = "The one step agrees" if count == 1 else f"All {count} steps agree"
        yield f"{steps}{f' in all {runs} runs' * (runs > 1)}."
    elif not comparison.first:
        yield "Nothing that could be compared differs, but the comparison is incomplete."


def as_text(comparison: Comparison) -> str:
    parts = (_table(comparison), _notes(comparison), _verdict(comparison))
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in parts)))
