"""Say why a step differs. A cause is offered only if undoing it makes the two sides agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lite.host.diff import _layouts as layouts
from lite.host.diff import _ranges as ranges
from lite.host.diff import _scaling as scaling
from lite.host.diff._evidence import Cause, Evidence
from lite.host.diff._steps import Step

# Where several fit, the earlier is the likelier.
_FINDERS = (
    layouts.transposed,
    layouts.reversed_axis,
    ranges.swapped_bytes,
    ranges.misread_sign,
    scaling.affine,
    ranges.flipped_top_bit,
    ranges.saturated,
    ranges.overflowed,
    layouts.shifted,
)
# A kind that goes without saying once another was found.
_IMPLIED_BY = {"overflow": {"signedness"}, "offset": {"offset"}}


@dataclass(frozen=True)
class Diagnosis:
    causes: list[Cause]  # likeliest first
    runs: int  # how many runs they were proved on
    telling: bool  # whether the values were varied enough to prove any


def _causes(evidence: Evidence) -> list[Cause]:
    causes: list[Cause] = []
    for finder in _FINDERS if evidence.step.errors else _FINDERS[:1]:
        cause = next(finder(evidence), None)
        if cause and not _IMPLIED_BY.get(cause.kind, set()) & {each.kind for each in causes}:
            causes.append(cause)
    return causes


def diagnose(steps: Sequence[Step]) -> Diagnosis:
    """Explain the differing runs of one name: all those like the first together, else the first alone."""

    def form(step: Step) -> object:
        return [(side.dtype, side.shape, side.scale is None) for side in step.aligned or ()], not step.errors

    if not steps[0].aligned or not steps[0].aligned[0].stored.size:
        return Diagnosis([], 0, True)
    alike = [step for step in steps if form(step) == form(steps[0])]
    telling = False
    for group in (alike, alike[:1])[: len(alike)]:
        evidence = Evidence(group)
        if causes := _causes(evidence):
            return Diagnosis(causes, len(group), True)
        telling |= evidence.telling(1)
    return Diagnosis([], 0, telling)
