"""Compare two sides that each have their own values, name by name."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from lite.host.compare.measure import peak, sample_positions
from lite.host.compare.options import Options
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step, judge, pair
from lite.host.compare.tolerance import MASK, choose
from lite.host.compare.values import LACKING, Absent, Array, Run, Runs, Value, captured_once, step_order
from lite.host.compare.wording import counted, listing, no_match

_GROWTH = 2  # how much a step may magnify the rounding that reaches it
_MOST_INHERITED = 0.1  # of its peak
_MOST_SHARE = 1e-3  # of its standard deviation, from float32 steps
_PEAK_OVER_DEVIATION = 50  # at most, of a feature that is then standardized


def _share_handed_on(step: Step) -> float:
    """What a float step's error may come to in the next step, as a share of that one's standard deviation.

    Standardizing magnifies an error, and a logarithm turns a relative error into an absolute one.
    """
    assert step.aligned and step.errors
    want = step.aligned[1].real()
    if not step.errors.max_abs:
        return 0.0
    share = _PEAK_OVER_DEVIATION * step.errors.max_abs / (peak(want) or math.inf)
    if want.min() > 0:
        share = max(share, step.errors.max_rel or 0.0)
    return min(share, _MOST_SHARE)


def _deviation(want: Array) -> float:
    sample = want.flat[sample_positions(want.size)].astype(np.float64)
    sample = sample[np.isfinite(sample) & (sample > MASK)]
    return float(sample.std()) if sample.size else 0.0


def _compare_run(number: int, captures: Run, references: Run, options: Options) -> Iterator[Step]:
    # What the step before hands on: its error if it was rounded coarsely, or else a share.
    inherited = share = 0.0
    for name, capture in captures.items():
        reference = references.get(name, LACKING)
        if isinstance(reference, Absent):
            reference = replace(reference, reason=f"in the reference, {reference.reason}")
        step = pair(number, name, capture, reference)
        if step.aligned:
            settings = options.settings(name)
            tolerance = choose(*step.aligned, settings)
            if (inherited or share) and tolerance.rtol and not settings.fixed:
                want = step.aligned[1].real()
                room = min(_GROWTH * max(inherited, share * _deviation(want)), _MOST_INHERITED * peak(want))
                tolerance = tolerance.widened(room, room / math.sqrt(want.size or 1), want)
            judge(step, tolerance)
            if step.status == "ok" and step.errors:
                if tolerance.coarse or inherited:
                    inherited = step.errors.max_abs or 0.0
                else:
                    share = _share_handed_on(step)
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
