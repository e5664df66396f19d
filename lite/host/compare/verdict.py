"""Compare a recording with a reference, and explain what differs."""

from __future__ import annotations

import numpy as np

from lite.host.compare.causes.search import Context, diagnose
from lite.host.compare.options import Options
from lite.host.compare.recording import Recording
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import Comparison
from lite.host.compare.values import Runs, step_order
from lite.host.compare.wording import listing

_MOST_DIFFERENCES = 8


def explain(comparison: Comparison, captures: Runs, reference: Reference, most: int) -> None:
    """Find the first `most` differences, and their causes.

    A step that is undecided or inexact differs after all if a cause reproduces it.
    The earliest step comes first, in whichever run: what shows later in another run has its root there.
    """
    if comparison.differences:  # the reference knew the cause
        return
    context = Context(comparison, captures, reference)
    for runs in comparison.by_name.values():
        differing = [step for step in runs if step.status == "differs"]
        suspects = differing or [step for step in runs if step.status == "undecided" or step.unexplained]
        if not suspects:
            continue
        diagnosis = diagnose(suspects, context)
        if differing or diagnosis.causes:
            comparison.fail(suspects, diagnosis)
        if len(comparison.differences) == most or diagnosis.origin:
            break


def compare(capture: Recording, reference: Reference, options: Options) -> Comparison:
    """The whole of `lite diff`, but for files and the report. Bad input is a ValueError."""
    runs = capture.runs
    if options.run is not None and options.run not in runs:
        raise ValueError(f"the capture has no run {options.run}: it has {min(runs)} to {max(runs)}")
    names = step_order(runs.values())
    if unknown := [name for name in options.names() if name not in names]:
        raise ValueError(f"a tolerance is set for {listing(unknown)}, but the capture has {listing(names)}")

    losses, errors = capture.problems(options.run)
    with np.errstate(all="ignore"):  # NaN and inf are data here
        try:
            comparison = reference.check(runs, options)
        except ValueError as error:  # a crash may be why there is nothing to compare
            raise ValueError("; ".join([str(error), *errors[:1]])) from None
        # Without a model, every later step shows the first fault again.
        explain(comparison, runs, reference, most=_MOST_DIFFERENCES if comparison.against_model else 1)
    comparison.losses[:0] = losses
    comparison.gaps[:0] = errors
    if options.strict and comparison.only_in_reference:
        comparison.gaps.append(f"never captured: {listing(comparison.only_in_reference)}")
    return comparison
