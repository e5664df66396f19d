"""The outcome of a comparison: its verdict, the steps that differ, and what was left out."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from lite.host.compare.causes.diagnosis import Diagnosis
from lite.host.compare.steps import INCOMPLETE, Step

PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"
_EXIT_STATUSES = {PASSED: 0, FAILED: 1, UNDECIDED: 2}


@dataclass
class Difference:
    """A name that differs, in the runs in which it does."""

    steps: list[Step]
    diagnosis: Diagnosis

    @property
    def name(self) -> str:
        """Where the fault is."""
        return self.diagnosis.origin or self.steps[0].name

    @property
    def run(self) -> int:
        return self.steps[0].run

    @property
    def cause(self) -> str | None:
        return self.diagnosis.sentence

    @property
    def kind(self) -> str | None:
        """The kind of the likeliest cause, or None if no cause was found."""
        return self.diagnosis.causes[0].kind if self.diagnosis.causes else None

    @property
    def description(self) -> str:
        """How the values differ, and where they do if the fault is elsewhere."""
        step = self.steps[0]
        return step.description if self.name == step.name else f"it shows in {step.name}: {step.description}"


@dataclass
class TopClass:
    """Whether a model's output picks the class that the model picks when it is run on the input alone."""

    name: str
    runs: int
    changed: list[int]  # the runs in which it does not


@dataclass
class Comparison:
    steps: list[Step]  # run by run
    order: list[str]  # of their names
    only_in_capture: list[str]
    only_in_reference: list[str]
    against_model: bool = False  # each step was run on the captured values before it, so a fault shows once
    keeps_state: bool = True  # whether the reference's state carried over from each run to the next
    arithmetic: str | None = None  # the name of the known one that the board matched
    match: str | None = None  # the same in words: "matches TFLite Micro's arithmetic"
    doubt: str | None = None  # why steps that all agree are still no pass
    top_class: TopClass | None = None
    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # damage that belongs to no one tensor
    gaps: list[str] = field(default_factory=list)  # other signs that there was more to compare
    differences: list[Difference] = field(default_factory=list)  # the earliest step first

    @cached_property
    def by_name(self) -> dict[str, list[Step]]:
        """The steps of each name, with the names in step order."""
        found: dict[str, list[Step]] = {name: [] for name in self.order}
        for step in self.steps:
            found.setdefault(step.name, []).append(step)
        return {name: runs for name, runs in found.items() if runs}

    def fail(self, steps: list[Step], diagnosis: Diagnosis) -> None:
        """Record that one name differs in these runs."""
        for step in steps:
            step.status, step.note = "differs", step.note or "some values are a step off"
        self.differences.append(Difference(steps, diagnosis))
        self.arithmetic = self.match = None

    def runs_with(self, *statuses: str) -> list[int]:
        """The runs in which some step has one of these statuses."""
        return sorted({step.run for step in self.steps if step.status in statuses})

    @property
    def first(self) -> Difference | None:
        return self.differences[0] if self.differences else None

    @property
    def compared(self) -> bool:
        """Whether any value was compared at all."""
        return bool(self.runs_with("ok", "undecided", "differs"))

    @property
    def incomplete(self) -> str | None:
        """The first reason why something could not be compared or decided."""
        if self.gaps:
            return self.gaps[0]
        for step in self.steps:
            if step.status in INCOMPLETE:
                return f"cannot compare {step.name} in run {step.run}: {step.note}"
        if self.losses:
            return f"the capture is damaged: {self.losses[0]}"
        return next(iter(self.doubts), None)

    @property
    def doubts(self) -> list[str]:
        """For each thing that is undecided, a sentence that says why, and what would decide it."""
        doubts = [step.doubt for step in self.steps if step.status == "undecided"]
        return list(dict.fromkeys([*doubts, self.doubt] if self.doubt else doubts))

    @property
    def verdict(self) -> str:
        if self.runs_with("differs"):
            return FAILED
        return UNDECIDED if self.incomplete else PASSED

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES[self.verdict]
