"""Say why a step differs. A cause is offered only if making it, or undoing it, makes the two sides agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lite.host.commands.diff import _layouts as layouts
from lite.host.commands.diff import _mistakes as mistakes
from lite.host.commands.diff import _ranges as ranges
from lite.host.commands.diff import _scaling as scaling
from lite.host.commands.diff._evidence import Cause, Evidence
from lite.host.commands.diff._steps import Step

_Finder = Callable[[Evidence], Iterator[Cause]]

# Where several fit, the earlier is the likelier.
_OF_VALUES: tuple[_Finder, ...] = (
    ranges.truncated,
    ranges.swapped_bytes,
    ranges.misread_sign,
    scaling.affine,
    ranges.flipped_top_bit,
    ranges.saturated,
    ranges.overflowed,
)
_FINDERS = (layouts.transposed, layouts.reversed_axis, *_OF_VALUES, layouts.shifted)
# A kind that goes without saying once another was found.
_IMPLIED_BY = {"overflow": {"signedness"}, "offset": {"offset"}, "not_dequantized": {"truncated"}}


@dataclass(frozen=True)
class Diagnosis:
    causes: list[Cause] = field(default_factory=list)  # likeliest first
    runs: int = 0  # how many runs they were proved on
    telling: bool = True  # whether the values were varied enough to prove any
    together: bool = False  # the causes are not alternatives: it takes all of them
    reproduced: bool = False  # they were proved by altering an operator

    @property
    def sentence(self) -> str | None:
        return "; and ".join(cause.text for cause in self.causes[: None if self.together else 1]) or None


def _found(evidence: Evidence, finders: Sequence[_Finder]) -> list[Cause]:
    causes: list[Cause] = []
    for finder in finders:
        cause = next(finder(evidence), None)
        if cause and not _IMPLIED_BY.get(cause.kind, set()) & {each.kind for each in causes}:
            causes.append(cause)
    return causes


def _with_a_layout(evidence: Evidence) -> list[Cause]:
    """Faults that come together: values in the wrong places, and then reversed or changed as well."""
    for layout in layouts.likely(evidence):
        rest = evidence.rearranged(layout.apply)
        if rest.agrees(rest.got):
            if rest.telling(1):
                return list(layout.causes)
        elif causes := _found(rest, _OF_VALUES):
            return [*layout.causes, causes[0]]
    return []


def _explain(steps: Sequence[Step]) -> Diagnosis:
    first = steps[0]
    if first.span and first.errors and (causes := mistakes.reproduced(steps)):
        return Diagnosis(causes, len(steps), reproduced=True)
    evidence = Evidence.of(steps)
    if first.errors and not first.errors.bad:  # only the mean is off, so anything would agree
        return Diagnosis(_found(evidence, [scaling.affine]), len(steps))
    if causes := _found(evidence, [layouts.transposed] if first.misshapen else _FINDERS):
        return Diagnosis(causes, len(steps))
    causes = _with_a_layout(evidence)
    return Diagnosis(causes, len(steps), evidence.telling(1), together=len(causes) > 1)


def diagnose(steps: Sequence[Step]) -> Diagnosis:
    """Explain the differing runs of one name: all those like the first together, else the first alone."""

    def form(step: Step) -> object:
        sides = [(side.dtype, side.shape, side.scale is None) for side in step.aligned or ()]
        return sides, step.misshapen, step.span and step.span.operators

    if not steps[0].aligned or not steps[0].aligned[0].stored.size:
        return Diagnosis()
    alike = [step for step in steps if form(step) == form(steps[0])]
    telling = False
    for group in (alike, alike[:1])[: len(alike)]:
        diagnosis = _explain(group)
        if diagnosis.causes:
            return diagnosis
        telling |= diagnosis.telling
    return Diagnosis(telling=telling)
