"""The outcome of comparing a capture with its reference: which steps differ, and what was left out."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from lite.host.commands.diff._causes import Diagnosis, diagnose
from lite.host.commands.diff._steps import INCOMPLETE, Step
from lite.host.commands.diff._values import Runs

_MOST_DIAGNOSED = 8


@dataclass
class Difference:
    """A name that differs, in the runs in which it does."""

    steps: list[Step]
    diagnosis: Diagnosis


@dataclass
class TopClass:
    """Whether a model's output picks the class that the model picks when it is run on the input alone."""

    name: str
    runs: int
    changed: list[int]  # the runs in which it does not


@dataclass
class Comparison:
    steps: list[Step]  # run by run
    order: list[str]
    only_in_capture: list[str]
    only_in_reference: list[str]
    alone: bool = False  # each step was run on the captured values before it, so each fault shows once
    top_class: TopClass | None = None
    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # damage that belongs to no one tensor
    gaps: list[str] = field(default_factory=list)  # other signs that there was more to compare

    @cached_property
    def by_name(self) -> dict[str, list[Step]]:
        """In step order."""
        found: dict[str, list[Step]] = {name: [] for name in self.order}
        for step in self.steps:
            found.setdefault(step.name, []).append(step)
        return {name: runs for name, runs in found.items() if runs}

    @cached_property
    def differences(self) -> list[Difference]:
        """The earliest step comes first, in whichever run: what shows later in another has its root there."""
        groups = [[step for step in runs if step.status == "differs"] for runs in self.by_name.values()]
        groups = list(filter(None, groups))[: _MOST_DIAGNOSED if self.alone else 1]
        return [Difference(steps, diagnose(steps)) for steps in groups]

    @property
    def first(self) -> Step | None:
        return self.differences[0].steps[0] if self.differences else None

    @property
    def cause(self) -> str | None:
        return self.differences[0].diagnosis.sentence if self.differences else None

    @property
    def compared(self) -> bool:
        return any(step.status in ("ok", "differs") for step in self.steps)

    @property
    def incomplete(self) -> str | None:
        """The first reason, if something could not be compared."""
        steps = (step for step in self.steps if step.status in INCOMPLETE)
        reasons = [
            *self.gaps,
            *(f"cannot compare {step.name} in run {step.run}: {step.note}" for step in steps),
            *(f"the capture is damaged: {loss}" for loss in self.losses),
        ]
        return reasons[0] if reasons else None

    @property
    def passed(self) -> bool:
        return not (self.first or self.incomplete)


def step_order(runs: Iterable[Collection[str]]) -> list[str]:
    """All names, in the order of the fullest run: the first may have been joined halfway."""
    return list({name: None for run in sorted(runs, key=len, reverse=True) for name in run})


def set_up(runs: Runs) -> set[str]:
    """The names captured once, before the loop began, as weights are."""
    first, *later = runs.values()
    repeated = {name for run in later for name in run}
    names = list(first)
    return set(names[: next((index for index, name in enumerate(names) if name in repeated), 0)])
