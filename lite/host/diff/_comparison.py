"""Compare all the runs of a capture with their references, and find the first step that differs."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from lite.host.diff._causes import Diagnosis, diagnose
from lite.host.diff._names import no_match
from lite.host.diff._steps import INCOMPLETE, Step, compare_run
from lite.host.diff._tolerance import Options
from lite.host.diff._values import Absent, Run, Runs, Value, common_shape


@dataclass
class Comparison:
    steps: list[Step]  # run by run
    by_name: dict[str, list[Step]]  # in step order
    only_in_capture: list[str]
    only_in_reference: list[str]
    losses: list[str]  # damage that belongs to no one tensor
    first: Step | None = None
    diagnosis: Diagnosis | None = None

    @property
    def incomplete(self) -> list[Step]:
        return [step for step in self.steps if step.status in INCOMPLETE]

    @property
    def passed(self) -> bool:
        return not (self.first or self.incomplete or self.losses)


def step_order(runs: Iterable[Run]) -> list[str]:
    """All names, in the order of the fullest run: the first may have been joined halfway."""
    return list({name: None for run in sorted(runs, key=len, reverse=True) for name in run})


def _set_up(runs: Runs) -> set[str]:
    """The names captured once, before the loop began, as weights are."""
    first, *later = runs.values()
    repeated = {name for run in later for name in run}
    names = list(first)
    return set(names[: next((index for index, name in enumerate(names) if name in repeated), 0)])


def _row(value: Value | Absent, like: Value | Absent | None, index: int, count: int) -> Value | Absent:
    """One run's part of a reference that was computed as a batch of `count`; else all of it."""
    if isinstance(value, Absent) or not isinstance(like, Value) or value.shape[:1] != (count,):
        return value
    if count == 1 or common_shape(like.shape, value.shape[1:]) is None:
        return value
    if value.scale is not None and (value.scale.ndim or value.zero_point.ndim):
        return value
    return replace(value, stored=value.stored[index, ...])


def pair_runs(captures: Runs, recorded: Runs) -> Runs:
    """Each run's reference: the run of the same number, or the only one there is."""
    if len(recorded) > 1:
        return {number: recorded.get(number, {}) for number in sorted({*captures, *recorded})}
    (only,) = recorded.values()
    return {
        number: {name: _row(value, run.get(name), index, len(captures)) for name, value in only.items()}
        for index, (number, run) in enumerate(captures.items())
    }


def compare(
    captures: Runs,
    references: Runs,
    known: list[str],
    inputs: Collection[str],
    options: Options,
    losses: list[str],
) -> Comparison:
    """Compare the runs in `references`. `known` names what the reference has; `inputs` were fed to it."""
    order = step_order(captures.values())
    shared = {*known, *(name for run in references.values() for name in run)} & {*order}
    if not shared:
        raise no_match(order, known)
    set_up = _set_up(captures)

    steps: list[Step] = []
    for number, reference in references.items():
        run = dict(captures.get(number, {}))
        for name in filter(shared.__contains__, order):
            if name in run:
                if name not in inputs:
                    reference.setdefault(name, Absent("missing", "this run lacks it"))
            elif name in inputs or (name in reference and name not in set_up):
                run[name] = Absent("missing", "this run lacks it")
        steps += compare_run(number, run, reference, inputs, options)

    by_name: dict[str, list[Step]] = {name: [] for name in order}
    for step in steps:
        by_name[step.name].append(step)
    comparison = Comparison(
        steps,
        {name: runs for name, runs in by_name.items() if runs},
        [name for name in order if name not in shared],
        [name for name in known if name not in shared],
        losses,
    )
    # The earliest step, in whichever run: a fault that shows only later in another run has its root here.
    for runs in by_name.values():
        if differing := [step for step in runs if step.status == "differs"]:
            comparison.first, comparison.diagnosis = differing[0], diagnose(differing)
            break
    if comparison.passed and not any(step.status == "ok" for step in steps):
        raise no_match(step_order(captures.get(number, {}) for number in references), known, bool(inputs))
    return comparison
