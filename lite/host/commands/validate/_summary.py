"""The figures of a validation, and its verdict."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lite.host.commands.validate._classes import Classes, Outputs
from lite.host.commands.validate._criteria import Check
from lite.host.commands.validate._heap import Heap, heap_of
from lite.host.commands.validate._plan import Plan
from lite.host.commands.validate._run import Stop, ValidationRun
from lite.host.compare.result import FAILED, PASSED, UNDECIDED, Comparison, Difference
from lite.host.compare.values import Value
from lite.host.models.network import Array


@dataclass
class Errors:
    """How far the outputs are off."""

    worst: Array  # the largest of each sample
    rmse: float
    steps: float | None  # the largest in quantization steps


@dataclass
class Summary:
    """All that is reported. Arrays have an entry for each sample that was done."""

    title: str
    plan: Plan
    notes: list[tuple[str, str]]  # what was converted, assumed or left out, each under a heading
    errors: Errors
    milliseconds: Array
    heap: Heap | None
    classes: Classes | None
    checks: list[Check]
    differing: list[int]  # the samples whose values differ; or their classes, if only those count
    agreeing: set[int]  # the samples whose values were shown to agree
    comparison: Comparison | None  # None if the work was stopped first, or the classes made it needless
    unchecked: list[str]  # outputs that the script did not return, or that no criterion judges
    not_finite: list[int]  # the samples for which the reference gives nothing but NaN or inf
    stop: Stop | None

    @property
    def samples(self) -> int:
        return len(self.milliseconds)

    @property
    def first(self) -> Difference | None:
        return self.comparison.first if self.comparison else None

    @property
    def values_differ(self) -> bool:
        return self.plan.values_count and bool(self.differing)

    @property
    def incomplete(self) -> str | None:
        """The first reason why something could not be compared, decided or measured."""
        if self.plan.values_count and self.comparison and self.comparison.incomplete:
            return self.comparison.incomplete
        if self.samples and len(self.not_finite) == self.samples:
            return "the reference gives only NaN or inf for every sample, so there is nothing to compare"
        return next((str(check) for check in self.checks if check.value is None), None)

    @property
    def verdict(self) -> str:
        if self.values_differ or any(check.is_broken for check in self.checks):
            return FAILED
        return UNDECIDED if self.stop or self.incomplete else PASSED

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    @property
    def exit_status(self) -> int:
        if self.verdict == FAILED:
            return 1
        return 0 if self.passed else 2

    @property
    def near_ties(self) -> list[int]:
        """The samples whose top class changed though their outputs agree."""
        return sorted({*self.classes.changed} & self.agreeing) if self.classes else []


def _distances(board: Value, reference: Value) -> Array:
    """How far each value is off. NaN or inf on one side only is infinitely far."""
    got, want = board.real(), reference.real()
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    error = np.abs(got.astype(np.float64) - want)
    return np.where(same, 0.0, np.where(np.isnan(error), np.inf, error))


def _errors(results: Sequence[Outputs]) -> Errors:
    worst, steps = np.zeros(len(results)), []
    squares = count = 0.0
    for sample, outputs in enumerate(results):
        for board, reference in outputs.values():
            distances = _distances(board, reference)
            worst[sample] = distances.max(initial=worst[sample])
            squares += np.square(distances).sum()
            count += distances.size
            if reference.scale is not None:
                steps.append(round(float((distances / reference.scale).max(initial=0)), 4))
    return Errors(worst, rmse=float(np.sqrt(squares / max(count, 1))), steps=max(steps, default=None))


def _is_not_finite(outputs: Outputs) -> bool:
    values = [reference.real() for _, reference in outputs.values() if reference.stored.size]
    return bool(values) and not any(np.isfinite(array).any() for array in values)


def _unchecked(plan: Plan, returned: Collection[str], classes: Classes | None) -> dict[str, list[str]]:
    """The outputs that were not compared, by the reason."""
    lacking = [name for name in plan.reference.outputs if name not in returned]
    reasons = {
        "the script returns only a class": list(plan.replaced_outputs),
        "not returned by the script, or no tensor": lacking,
    }
    if classes and not plan.values_count:
        others = [name for name in returned if name != classes.output]
        reasons[f"the criteria judge only {classes.output}"] = others
    return {reason: names for reason, names in reasons.items() if names}


def summarise(run: ValidationRun, title: str) -> Summary:
    """The figures, over the samples that were done."""
    plan, validation = run.plan, run.plan.validation
    results = run.outputs
    milliseconds = np.array([cost.microseconds for cost in run.costs]) / 1000
    heap, classes, checks = None, None, []
    if results:
        heap, classes = heap_of(run.costs, run.idle), plan.classifier.classes(results)
        if len(results) == len(plan.samples):  # a share of some samples says nothing of all
            checks += plan.criteria.check_classes(classes)
        checks += plan.criteria.check_budgets(milliseconds, heap)

    differing = validation.differing
    if not plan.values_count:
        differing = classes.changed if classes else []
    unchecked = _unchecked(plan, results[0], classes) if results else {}
    notes = list(plan.notes)
    notes += [("Unchecked", f"{', '.join(names)}: {reason}") for reason, names in unchecked.items()]
    if classes:
        notes += [("Labels", note) for note in (classes.note, classes.doubt) if note]
    return Summary(
        title=title,
        plan=plan,
        notes=notes,
        errors=_errors(results),
        milliseconds=milliseconds,
        heap=heap,
        classes=classes,
        checks=checks,
        differing=differing,
        agreeing=set(validation.agreeing),
        comparison=validation.comparison,
        unchecked=[name for names in unchecked.values() for name in names],
        not_finite=[sample for sample, outputs in enumerate(results) if _is_not_finite(outputs)],
        stop=run.stop,
    )
