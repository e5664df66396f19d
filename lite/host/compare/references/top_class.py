"""A reference's top class, for a board that returns a class in place of the scores."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from lite.host.compare.options import Options, Settings
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step, judge, pair
from lite.host.compare.tolerance import choose
from lite.host.compare.values import Absent, Array, Runs, Value, from_array, step_order


class TopClassReference(Reference):
    """Its one output is the index of the highest of `scores`, for each of a batch. `inner` does the rest."""

    def __init__(self, inner: Reference, is_known: Callable[[str], object], scores: str, batch: int) -> None:
        """`is_known` tells whether `inner` has a value of some name."""
        self._inner, self._is_known = inner, is_known
        self._scores, self._batch = scores, batch
        self.name = f"the class of {scores}"
        self.inputs, self.outputs, self.has_state = inner.inputs, [self.name], inner.has_state

    def meaning(self, name: str) -> Hashable:
        return self._inner.meaning(name)

    def evaluate(self, runs: Runs, keep_state: bool = True) -> Runs:
        return {
            number: {**run, self.name: self._top_class(run[self._scores])}
            for number, run in self._inner.evaluate(runs, keep_state).items()
        }

    def check(self, captures: Runs, options: Options) -> Comparison:
        stages = {
            number: {name: value for name, value in run.items() if name != self.name}
            for number, run in captures.items()
        }
        comparison = self._check_stages(stages, options)
        expected = self.evaluate(stages, comparison.keeps_state)
        steps = list(comparison.steps)
        for number, run in expected.items():
            step = pair(number, self.name, captures[number][self.name], run[self.name])
            self._judge(step, run[self._scores], options.settings(self._scores))
            steps.append(step)
        return replace(comparison, steps=steps, order=[*comparison.order, self.name])

    def _rows(self, scores: Value) -> Array:
        return scores.real().reshape(self._batch, -1)

    def _top_class(self, scores: Value | Absent) -> Value | Absent:
        if isinstance(scores, Absent):
            return scores
        rows = self._rows(scores)
        classes, has_nan = rows.argmax(axis=1), np.isnan(rows).any(axis=1)
        if has_nan.any():
            classes = np.where(has_nan, np.nan, classes)
        return from_array(classes.squeeze())

    def _check_stages(self, stages: Runs, options: Options) -> Comparison:
        """Judge what was captured on the way to the class. That may be nothing that the reference has."""
        inputs = [spec.name for spec in self.inputs]
        names = [name for name in step_order(stages.values()) if name not in inputs]
        if any(map(self._is_known, names)):
            return self._inner.check(stages, options)
        return Comparison(
            [], order=[], only_in_capture=names, only_in_reference=[], keeps_state=options.keeps_state
        )

    def _judge(self, step: Step, scores: Value | Absent, settings: Settings) -> None:
        """Another class passes only if its score is within the tolerance of the highest."""
        if not step.aligned or isinstance(scores, Absent):
            return
        judge(step, choose(*step.aligned, Settings()))
        rows, answers = self._rows(scores), step.aligned[0].stored.ravel()
        if step.status == "ok" or not np.isin(answers, np.arange(rows.shape[1])).all():
            return
        tolerance = choose(scores, scores, settings)
        highest, chosen = rows.max(axis=1), rows[np.arange(len(rows)), answers.astype(int)]
        room = tolerance.floor().min() + tolerance.rtol * np.abs(highest)
        if np.isfinite(highest).all() and np.all(highest - chosen <= room):
            step.status, step.note = "ok", "a near tie"
