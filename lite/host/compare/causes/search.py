"""Say why a step differs. A cause is offered only if making it, or undoing it, makes the two sides agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lite.host.compare.causes import layout, operator, ranges, scaling
from lite.host.compare.causes.diagnosis import Cause, Diagnosis
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step
from lite.host.compare.values import Runs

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
_FINDERS = (layout.transposed, layout.reversed_axis, *_OF_VALUES, layout.shifted)
# A kind that goes without saying once another was found.
_IMPLIED_BY = {"overflow": {"signedness"}, "offset": {"offset"}, "not_dequantized": {"truncated"}}


@dataclass(frozen=True)
class Context:
    """All that a search may use besides the steps that differ."""

    comparison: Comparison  # every step of every run, and whether the state was kept
    captures: Runs  # with the inputs
    reference: Reference  # `evaluate` runs it again on other inputs


def _found(evidence: Evidence, finders: Sequence[_Finder]) -> list[Cause]:
    causes: list[Cause] = []
    for finder in finders:
        cause = next(finder(evidence), None)
        if cause and not _IMPLIED_BY.get(cause.kind, set()) & {each.kind for each in causes}:
            causes.append(cause)
    return causes


def _with_a_layout(evidence: Evidence) -> list[Cause]:
    """Faults that come together: values in the wrong places, and then reversed or changed as well."""
    for likely in layout.likely(evidence):
        rest = evidence.rearranged(likely.apply)
        if rest.agrees(rest.got):
            if rest.telling(1):
                return list(likely.causes)
        elif causes := _found(rest, _OF_VALUES):
            return [*likely.causes, causes[0]]
    return []


def _explain(steps: Sequence[Step]) -> Diagnosis:
    first = steps[0]
    if first.subgraph and first.errors and (causes := operator.reproduced(steps)):
        return Diagnosis(causes, len(steps), reproduced=True)
    evidence = Evidence.of(steps)
    if first.errors and not first.errors.bad:  # only the mean is off, so anything would agree
        return Diagnosis(_found(evidence, [scaling.affine]), len(steps))
    if causes := _found(evidence, [layout.transposed] if first.misshapen else _FINDERS):
        return Diagnosis(causes, len(steps))
    causes = _with_a_layout(evidence)
    return Diagnosis(causes, len(steps), evidence.telling(1), together=len(causes) > 1)


def diagnose(steps: Sequence[Step], context: Context) -> Diagnosis:
    """Explain the differing runs of one name: all those like the first together, else the first alone."""

    def form(step: Step) -> object:
        sides = [(side.dtype, side.shape, side.scale is None) for side in step.aligned or ()]
        return sides, step.misshapen, step.subgraph and step.subgraph.operators

    if not steps[0].aligned or not steps[0].aligned[0].stored.size:
        return Diagnosis()
    alike = [step for step in steps if form(step) == form(steps[0])]
    telling = False
    for group in (alike, alike[:1])[: len(alike)]:
        diagnosis = _explain(group)
        if diagnosis.causes:
            return diagnosis
        telling |= diagnosis.varied_enough
    return Diagnosis(varied_enough=telling)
