"""Values that were recorded as the reference: an .npz, or another capture."""

from __future__ import annotations

from dataclasses import replace

from lite.host.compare.options import Options
from lite.host.compare.recording import Recording
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import Comparison
from lite.host.compare.values import LACKING, Run, Runs, Value, common_shape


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
    uncaptured = range(after, after + rows - len(captures))
    references: Runs = {}
    for row, number in enumerate([*captures, *uncaptured]):
        references[number] = run = dict(only)
        for name, value in batches.items():
            run[name] = replace(value, stored=value.stored[row, ...]) if row < len(value.stored) else LACKING
    return references


class Recorded(Reference):
    """A recording as the reference. Its runs are paired with the capture's by their numbers."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def evaluate(self, runs: Runs, keep_state: bool = True) -> Runs:
        recorded = self._recording.runs
        return recorded if len(recorded) > 1 else _by_row(runs, *recorded.values())

    def check(self, captures: Runs, options: Options) -> Comparison:
        losses, errors = self._recording.problems(options.run)
        errors = [f"in the reference, {text}" for text in errors]
        try:
            comparison = super().check(captures, options)
        except ValueError as error:  # a crash may be why there is nothing to compare
            raise ValueError("; ".join([str(error), *errors[:1]])) from None
        comparison.losses += [f"in the reference, {text}" for text in losses]
        comparison.gaps[:0] = errors
        return comparison
