"""Find causes in a step's own values: undo a mistake in the capture, and see whether the two sides agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from lite.host.compare.causes import chance, curves, layout, order, ranges, scaling
from lite.host.compare.causes.diagnosis import Cause, Diagnosis
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.steps import Step

_Finder = Callable[[Evidence], Iterator[Cause]]

# Where several fit, the earlier is the likelier.
_OF_VALUES: tuple[_Finder, ...] = (
    ranges.truncated,
    ranges.swapped_bytes,
    ranges.swapped_rgb565,
    ranges.misread_sign,
    curves.usual_power,
    curves.logarithm,
    scaling.affine,
    ranges.flipped_top_bit,
    ranges.saturated,
    ranges.not_clipped,
    ranges.overflowed,
)
_FINDERS = (layout.transposed, layout.reversed_axis, *_OF_VALUES, order.shifted)
_LAST_RESORTS = (order.permuted, curves.fitted_power)  # these also fit much that has a simpler cause
# A kind that goes without saying once another was found.
_IMPLIED_BY = {"overflow": "signedness", "offset": "offset", "not_dequantized": "truncated"}
_SEED_RUNS = (1, 4)  # how many to guess from, where no cause holds in all


def _found(evidence: Evidence, finders: Sequence[_Finder]) -> list[Cause]:
    causes: list[Cause] = []
    for finder in finders:
        cause = next(finder(evidence), None)
        if cause and _IMPLIED_BY.get(cause.kind) not in [earlier.kind for earlier in causes]:
            causes.append(cause)
    return causes


def _with_a_layout(evidence: Evidence) -> list[Cause]:
    """Faults that come together: values in the wrong places, and then reversed or changed as well."""
    for likely in layout.best_correlated(evidence):
        rest = evidence.rearranged(likely.apply)
        if rest.agrees(rest.got):
            if rest.is_varied_enough(fitted=1):
                return list(likely.causes)
        elif causes := _found(rest, _OF_VALUES):
            return [*likely.causes, causes[0]]
    return []


def _without_repeats(steps: Sequence[Step]) -> list[Step]:
    """A run that repeats another is no further evidence."""
    distinct: dict[tuple[int, ...], Step] = {}
    for step in steps:
        distinct.setdefault(tuple(hash(side.real().tobytes()) for side in step.aligned or ()), step)
    return list(distinct.values())


def _in_every_run(steps: Sequence[Step]) -> Diagnosis:
    evidence = Evidence.of(_without_repeats(steps) if len(steps) > 1 else steps)
    if all(step.errors and not step.errors.bad for step in steps):  # only the mean is off: anything agrees
        return Diagnosis(_found(evidence, [scaling.affine]), len(steps))
    misshapen = steps[0].misshapen
    if causes := _found(evidence, [layout.transposed] if misshapen else _FINDERS):
        return Diagnosis(causes, len(steps))
    if causes := _with_a_layout(evidence):
        return Diagnosis(causes, len(steps), together=len(causes) > 1)
    causes = [] if misshapen else _found(evidence, _LAST_RESORTS)
    return Diagnosis(causes, len(steps), varied_enough=evidence.is_varied_enough(fitted=1))


def _kinds(diagnosis: Diagnosis) -> set[str]:
    return {cause.kind for cause in diagnosis.causes}


def _runs_like(seed: Sequence[Step], steps: Sequence[Step]) -> list[Step]:
    """The runs that share the cause of those in `seed`, if nearly all do."""
    kinds = _kinds(_in_every_run(seed))
    if not kinds:
        return []
    alike = []
    for tried, step in enumerate(steps, start=1):
        if kinds & _kinds(_in_every_run([*seed, step])):
            alike.append(step)
        elif not chance.is_nearly_all(len(alike) + len(steps) - tried, len(steps)):
            return []
    return alike


def _in_nearly_every_run(steps: Sequence[Step]) -> Diagnosis:
    diagnosis = _in_every_run(steps)
    one_may_fail = chance.is_nearly_all(len(steps) - 1, len(steps))
    if diagnosis.causes or not one_may_fail:
        return diagnosis
    for count in _SEED_RUNS:
        for seed in steps[:count], steps[-count:]:
            if alike := _runs_like(seed, steps):
                return _in_every_run(alike)
    return diagnosis


def _form(step: Step) -> object:
    """A key of a step's types and shapes. Runs with equal keys can be stacked."""
    sides = tuple((side.dtype, side.shape, side.scale is None) for side in step.aligned or ())
    return sides, step.misshapen


def explain(steps: Sequence[Step]) -> Diagnosis:
    """The causes that hold in nine of ten of these runs. Runs of different shapes must share a kind."""
    groups: dict[object, list[Step]] = {}
    for step in steps:
        if step.aligned and step.aligned[0].stored.size:
            groups.setdefault(_form(step), []).append(step)
    if not groups:
        return Diagnosis()
    first, *others = groups.values()
    diagnosis = _in_nearly_every_run(first)
    if not diagnosis.causes:
        return diagnosis
    further = [_in_nearly_every_run(group) for group in others]
    runs = diagnosis.runs + sum(other.runs for other in further if _kinds(other) & _kinds(diagnosis))
    return replace(diagnosis, runs=runs) if chance.is_nearly_all(runs, len(steps)) else Diagnosis()
