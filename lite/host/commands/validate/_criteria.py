"""The user's own conditions for a pass: on the classes, and on time and heap."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lite.host.commands.validate._classes import Classes
    from lite.host.commands.validate._heap import Heap
    from lite.host.models.network import Array

_ROUNDING = 1e-9  # so that a drop from 0.93 to 0.92 is no more than 0.01
_NO_CLASSES = "no output that the script returned tells a class"
_REFERENCE_IS_NAN = "it depends on samples for which the reference gives NaN"


@dataclass(frozen=True)
class Check:
    """How one condition fared."""

    option: str  # as it is typed
    limit: float
    value: float | None  # None if it could not be measured
    is_met: bool
    finding: str  # the value in words, or why there is none

    @property
    def is_broken(self) -> bool:
        """Whether there is evidence against it. One that could not be measured is only not met."""
        return not self.is_met and self.value is not None

    def __str__(self) -> str:
        return f"{self.option} {self.limit:.12g} is {'met' if self.is_met else 'not met'}: {self.finding}"


def _unmeasured(option: str, limit: float, reason: str) -> Check:
    return Check(option, limit, None, False, f"it could not be measured, as {reason}")


def _agreement(limit: float, classes: Classes | None) -> Check:
    option = "--min-agreement"
    if classes is None:
        return _unmeasured(option, limit, _NO_CLASSES)
    is_met = classes.agreement >= limit - _ROUNDING
    if not is_met and classes.agreement + classes.unanswered.mean() >= limit - _ROUNDING:
        return _unmeasured(option, limit, _REFERENCE_IS_NAN)
    finding = f"{classes.agrees.sum()} of {len(classes.agrees)} have the reference's class"
    return Check(option, limit, classes.agreement, is_met, finding)


def _accuracy_drop(limit: float, classes: Classes | None) -> Check:
    option = "--max-accuracy-drop"
    if classes is None:
        return _unmeasured(option, limit, _NO_CLASSES)
    if classes.doubt:
        return _unmeasured(option, limit, "the labels do not seem to match the classes")
    board, reference = classes.accuracy(classes.board), classes.accuracy(classes.reference)
    drop = reference - board
    is_met = drop <= limit + _ROUNDING
    if is_met and drop + classes.unanswered.mean() > limit + _ROUNDING:
        return _unmeasured(option, limit, _REFERENCE_IS_NAN)
    finding = f"the accuracy is {board:.1%} on the board and {reference:.1%} in the reference"
    return Check(option, limit, drop, is_met, finding)


def _latency(limit: float, milliseconds: Array) -> Check:
    worst = float(milliseconds.max())
    finding = f"the slowest call took {worst:,.3f} ms (sample {milliseconds.argmax()})"
    return Check("--max-latency", limit, worst, worst <= limit, finding)


def _allocation(limit: float, heap: Heap) -> Check:
    option = "--max-alloc"
    if not heap.is_exact and heap.call <= limit:
        return _unmeasured(option, limit, "the collector ran during a call")
    return Check(option, limit, heap.call, heap.call <= limit, heap.allocation)


@dataclass(frozen=True)
class Criteria:
    """The limits that a validation must meet. None means no limit."""

    min_agreement: float | None = None
    max_accuracy_drop: float | None = None
    max_latency: float | None = None  # ms
    max_alloc: float | None = None  # bytes

    @property
    def are_on_classes(self) -> bool:
        return self.min_agreement is not None or self.max_accuracy_drop is not None

    def check_classes(self, classes: Classes | None) -> list[Check]:
        checks = []
        if self.min_agreement is not None:
            checks.append(_agreement(self.min_agreement, classes))
        if self.max_accuracy_drop is not None:
            checks.append(_accuracy_drop(self.max_accuracy_drop, classes))
        return checks

    def check_budgets(self, milliseconds: Array, heap: Heap) -> list[Check]:
        checks = []
        if self.max_latency is not None:
            checks.append(_latency(self.max_latency, milliseconds))
        if self.max_alloc is not None:
            checks.append(_allocation(self.max_alloc, heap))
        return checks
