"""Compare two sides that each have their own values, name by name."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from lite.host.compare.measure import peak
from lite.host.compare.options import Options
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step, judge, pair
from lite.host.compare.tolerance import choose
from lite.host.compare.values import LACKING, Absent, Run, Runs, Value, captured_once, step_order
from lite.host.compare.wording import counted, listing, no_match

_GROWTH = 2  # how much a step may magnify the rounding that reaches it
_MOST_INHERITED = 0.1  # of its peak


def _compare_run(number: int, captures: Run, references: Run, options: Options) -> Iterator[Step]:
    inherited = 0.0  # the error of the step before, if that comes from rounding
    for name, capture in captures.items():
        reference = references.get(name, LACKING)
        if isinstance(reference, Absent):
            reference = replace(reference, reason=f"in the reference, {reference.reason}")
        step = pair(number, name, capture, reference)
        if step.aligned:
            settings = options.settings(name)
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
    filled = {
        number for number, run in references.items() if any(value is not LACKING for value in run.values())
    }
    counts = f"the capture has {counted(len(captures), 'run')} and the reference {len(filled)}"
    for side, numbers in ("capture", filled - {*captures}), ("reference", {*captures} - filled):
        if numbers:
            yield f"{counts}: the {side} lacks run {listing(list(map(str, sorted(numbers))))}"


def check(captures: Runs, references: Runs, options: Options, inputs: Collection[str]) -> Comparison:
    """Pair the runs by number, and in each the tensors by name. The reference was fed the `inputs`."""
    order, known = step_order(captures.values()), step_order(references.values())
    shared = ({*order} & {*known}) - {*inputs}
    if not shared:
        raise no_match(order, known)
    repeated = shared - captured_once(captures)

    steps: list[Step] = []
    for number in sorted({*captures, *references}) if options.run is None else [options.run]:
        captured, reference = captures.get(number, {}), references.get(number, {})
        for name in inputs:
            if isinstance(value := captured.get(name), Value):
                steps.append(Step(number, name, "input", capture=value))
        # What is damaged is reported even with no reference: its name may be what was lost.
        run = {name: value for name, value in captured.items() if name in shared or isinstance(value, Absent)}
        run.update({name: LACKING for name in reference if name in repeated and name not in run})
        steps += _compare_run(number, run, reference, options)

    matched = {*shared, *inputs}
    comparison = Comparison(
        steps,
        order,
        only_in_capture=[name for name in order if name not in matched],
        only_in_reference=[name for name in known if name not in matched],
        keeps_state=options.keeps_state,
    )
    if options.run is None:
        comparison.gaps += _uneven(captures, references)
    if not (comparison.compared or comparison.incomplete):
        raise no_match(order if options.run is None else captures[options.run], known)
    return comparison
