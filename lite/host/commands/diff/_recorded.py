"""Compare a capture with values that were recorded: an .npz, or another capture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from lite.host.commands.diff._comparison import Comparison, set_up, step_order
from lite.host.commands.diff._measure import peak
from lite.host.commands.diff._names import listing, no_match
from lite.host.commands.diff._steps import LACKING, Step, judge, pair
from lite.host.commands.diff._tolerance import Options, choose
from lite.host.commands.diff._values import Absent, Run, Runs, Value, common_shape

_GROWTH = 2  # how much a step may magnify the rounding that reaches it
_MOST_INHERITED = 0.1  # of its peak


def _is_batch(value: Value, like: Value) -> bool:
    """Whether each index of the first axis of `value` is one run's `like`."""
    if value.scale is not None and (value.scale.ndim or value.zero_point.ndim):
        return False
    return value.shape[:1] > (1,) and common_shape(like.shape, value.shape[1:]) is not None


def _by_row(captures: Runs, only: Run) -> Runs:
    """A reference of one run serves for all, but an array that was computed as a batch has a row for each."""
    likes = {name: like for run in captures.values() for name, like in run.items() if isinstance(like, Value)}
    batches = {
        name: value
        for name, value in only.items()
        if isinstance(value, Value) and name in likes and _is_batch(value, likes[name])
    }
    rows = max((len(value.stored) for value in batches.values()), default=0)
    after = max(captures) + 1
    references: Runs = {}
    for row, number in enumerate([*captures, *range(after, after + rows - len(captures))]):
        references[number] = run = dict(only)
        for name, value in batches.items():
            run[name] = replace(value, stored=value.stored[row, ...]) if row < len(value.stored) else LACKING
    return references


def _compare_run(number: int, captures: Run, references: Run, options: Options) -> Iterator[Step]:
    inherited = 0.0  # the error of the step before, if that comes from rounding
    for name, capture in captures.items():
        reference = references.get(name, LACKING)
        if isinstance(reference, Absent):
            reference = replace(reference, reason=f"in the reference, {reference.reason}")
        step = pair(number, name, capture, reference)
        if step.aligned:
            settings = options.of(name)
            tolerance = choose(*step.aligned, settings)
            if inherited and tolerance.rtol and not settings.fixed:
                want = step.aligned[1].real()
                room = min(_GROWTH * inherited, _MOST_INHERITED * peak(want))
                tolerance = tolerance.widened(room, room / math.sqrt(want.size or 1), want)
            judge(step, tolerance)
            if step.status == "ok" and step.errors and (tolerance.coarse or inherited):
                inherited = step.errors.max_abs or 0.0
        yield step


def _uneven(captures: Runs, references: Runs) -> Iterator[str]:
    """Say which whole runs one side lacks."""
    filled = [
        number for number, run in references.items() if any(each is not LACKING for each in run.values())
    ]
    counts = f"the capture has {len(captures)} run{'s' * (len(captures) > 1)} and the reference {len(filled)}"
    for side, numbers in ("capture", {*filled} - {*captures}), ("reference", {*captures} - {*filled}):
        if numbers:
            yield f"{counts}: the {side} lacks run {listing(list(map(str, sorted(numbers))))}"


def compare(captures: Runs, recorded: Runs, options: Options) -> Comparison:
    """Pair the runs by number, and in each the tensors by name."""
    order, known = step_order(captures.values()), step_order(recorded.values())
    shared = {*order} & {*known}
    if not shared:
        raise no_match(order, known)
    references = recorded if len(recorded) > 1 else _by_row(captures, *recorded.values())
    repeated = shared - set_up(captures)

    steps: list[Step] = []
    for number in sorted({*captures, *references}) if options.run is None else [options.run]:
        reference = references.get(number, {})
        # What is damaged is reported even with no reference: its name may be what was lost.
        run = {
            name: value
            for name, value in captures.get(number, {}).items()
            if name in shared or isinstance(value, Absent)
        }
        run.update({name: LACKING for name in reference if name in repeated and name not in run})
        steps += _compare_run(number, run, reference, options)

    comparison = Comparison(
        steps,
        order,
        [name for name in order if name not in shared],
        [name for name in known if name not in shared],
    )
    if options.run is None:
        comparison.gaps += _uneven(captures, references)
    if not (comparison.compared or comparison.incomplete):
        raise no_match(step_order(captures[number] for number in captures if number == options.run), known)
    return comparison
