"""Say why a step differs. A cause is offered only if making it, or undoing it, makes the two sides agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lite.host.compare.causes import operator, undoing
from lite.host.compare.causes.diagnosis import Diagnosis
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step
from lite.host.compare.values import Runs


@dataclass(frozen=True)
class Context:
    """All that a search may use besides the steps that differ."""

    comparison: Comparison  # every step of every run, and whether the state was kept
    captures: Runs  # with the inputs
    reference: Reference  # `evaluate` runs it again on other inputs


def diagnose(steps: Sequence[Step], context: Context) -> Diagnosis:
    """Explain the runs in which one name differs."""
    first = steps[0]
    if first.subgraph and first.errors and first.errors.count:
        alike = [
            step for step in steps if step.subgraph and step.subgraph.operators == first.subgraph.operators
        ]
        if causes := operator.reproduced([step for step in alike if step.errors]):
            return Diagnosis(causes, len(alike), reproduced=True)
    return undoing.explain(steps)
