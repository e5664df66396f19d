"""Measure what rounding can do to a step.

No bound that holds for any weights is tight enough to use. So the step is run again as other right boards
might run it, with values near a tie rounded the other way, and the spread of the results is measured.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite.host.compare.steps import Step
from lite.host.compare.subgraph import Subgraph, computes, value_of
from lite.host.compare.tolerance import Tolerance, unmasked
from lite.host.compare.values import Value
from lite.host.models.network import Array, Network, Operator, Values

# In steps:
_MOST_SLACK = 0.25  # how far a kernel that rounds twice can be off before its second rounding
_FLOAT_SLACK = 0.01  # and the engine's floats, that stand for the exact sums

_TRIALS = 8  # each is run twice, with opposite errors, so that any one tie goes both ways
_FLIP_FACTOR = 4  # a trial rounds a near-tie the other way this many times as often as a kernel does
MARGIN = 2  # on the worst of the trials
_LEAN_MARGIN = 1.25  # and on their typical error, for the mean


@dataclass(frozen=True)
class Rounding:
    """The quantized output of an operator, and the numbers that it was rounded from, in the same units."""

    result: Value
    free: Array  # before any clipping
    low: Array  # where the activation clips
    high: Array
    slack: float  # how far from a tie a right kernel may still round the other way

    @property
    def exact(self) -> Array:
        return np.asarray(np.clip(np.clip(self.free, self.low, self.high), *self.result.limits()))


def quantized_result(network: Network, operator: Operator, values: Values) -> Value | None:
    result = value_of(network, operator.outputs[0], values) if operator.outputs else None
    return result if isinstance(result, Value) and result.quantized else None


def rounding_of(network: Network, operator: Operator, values: Values) -> Rounding | None:
    """How `operator` rounded, if it does and the engine can tell. `values` holds its inputs and outputs."""
    result = None if operator.moves else quantized_result(network, operator, values)
    unrounded = network.unrounded(operator, values) if result else None
    if result is None or result.scale is None or unrounded is None or unrounded.real.shape != result.shape:
        return None
    low, high = (np.round(result.unrounded(np.asarray(end))) for end in (unrounded.low, unrounded.high))
    slack = min(_MOST_SLACK, unrounded.unit / np.abs(result.scale).min()) + _FLOAT_SLACK
    return Rounding(result, result.unrounded(unrounded.real), low, high, slack)


@dataclass(frozen=True)
class Spread:
    """How far the trials so far have moved a step's real values."""

    worst: float = 0.0  # one value
    lean: float = 0.0  # the mean of a run

    def widened(self, step: Step) -> Tolerance:
        """The step's tolerance, widened by this spread."""
        assert step.tolerance and step.aligned
        return step.tolerance.widened(MARGIN * self.worst, _LEAN_MARGIN * self.lean, step.aligned[1].real())


class _OtherBoard:
    """Runs a subgraph as a right board might.

    In trial 0 all ties go one way. In the others each goes its own, but for those of the last operator that
    computes: no later one magnifies them, and the tolerance has room for them already.
    """

    def __init__(self, subgraph: Subgraph, precision: float, keep_state: bool, trial: int, sign: int) -> None:
        self._subgraph, self._network, self._precision = subgraph, subgraph.network, precision
        self._keep_state, self._trial, self._sign = keep_state, trial, sign
        self._random = np.random.default_rng(trial)
        computing = [operator.index for operator in subgraph.operators if computes(operator)]
        self._last_computing = max(computing, default=0)

    def _noise(self, like: Array, size: float | Array) -> Array:
        return np.asarray(self._random.uniform(-1, 1, like.shape) * size * self._sign)

    def _blurred(self, array: Array) -> Array:
        """Floats, as the board's precision leaves them."""
        if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
            return array
        return np.asarray(array * (1 + self._noise(array, self._precision)), array.dtype)

    def _rounded(self, operator: Operator, values: Values, result: Value) -> Array:
        stored = result.stored.astype(np.float64)
        if rounding := rounding_of(self._network, operator, values):
            exact, slack = rounding.exact, rounding.slack
        else:  # any value may have been near a tie, unless it was clipped
            exact = np.where(np.isin(stored, result.limits()), stored, stored + self._noise(stored, 0.5))
            slack = _MOST_SLACK / 2
        if self._precision:  # a board that rounds to other integers, or to none, is held to no tie
            slack = _MOST_SLACK
        if self._trial:
            nudge = self._noise(exact, min(_FLIP_FACTOR * slack, _MOST_SLACK + _FLOAT_SLACK))
        else:
            nudge = np.asarray(self._sign * slack)
        return result.nearest(np.clip(exact + nudge, stored - 1, stored + 1))

    def _sources(self, subgraph: Subgraph) -> dict[str, Array]:
        """The sources of one run, as they may have been on the board."""
        sources = dict(subgraph.sources)
        for key in subgraph.sources:
            if key not in subgraph.unrounded and key not in subgraph.printed:
                continue
            source = value_of(self._network, key, subgraph.sources)
            assert isinstance(source, Value)
            exact = subgraph.unrounded.get(key, source.stored)
            doubt = subgraph.printed.get(key, 0.0) + (0.5 if key in subgraph.unrounded else 0.0)
            moved = exact + self._noise(exact, doubt)
            sources[key] = source.nearest(moved) if source.integer else moved.astype(source.stored.dtype)
        return sources

    def _compute(self, runs: Sequence[Values], wanted: Sequence[str]) -> list[dict[str, Array]]:
        """The runs, with the wanted tensors added."""
        wanted = [key for key in wanted if key not in runs[0] and not self._network.is_constant(key)]
        if not wanted:
            return [dict(run) for run in runs]
        arithmetic = self._subgraph.arithmetic
        results = self._network.compute(runs, wanted, arithmetic=arithmetic, keep_state=self._keep_state)
        return [{**run, **result} for run, result in zip(runs, results)]

    def _advance(self, operator: Operator, runs: list[dict[str, Array]]) -> list[dict[str, Array]]:
        """The runs, with the outputs of one more operator."""
        given = runs = self._compute(runs, operator.inputs)
        if operator.sums and self._precision:  # rounding each term matters where they cancel
            terms = [key for key in operator.inputs if key in runs[0]]
            given = [{**run, **{key: self._blurred(run[key]) for key in terms}} for run in runs]
        outputs = [key for key in operator.outputs if key not in runs[0]]
        keeps_its_rounding = self._trial and operator.index >= self._last_computing
        for run, values in zip(runs, self._compute(given, outputs)):
            for key in outputs:
                run[key] = values[key]
                if keeps_its_rounding:
                    continue
                if key == operator.outputs[0] and (
                    result := quantized_result(self._network, operator, values)
                ):
                    run[key] = self._rounded(operator, values, result)
                elif computes(operator) and key != self._subgraph.key:
                    run[key] = self._blurred(values[key])
        return runs

    def run(self, subgraphs: Sequence[Subgraph]) -> list[Array]:
        """The subgraph's tensor in each of these runs."""
        runs = list(map(self._sources, subgraphs))
        for operator in self._subgraph.operators:
            if operator.alone and not operator.moves:
                runs = self._advance(operator, runs)
        return [run[self._subgraph.key] for run in self._compute(runs, [self._subgraph.key])]


def _moved(reference: Value, stored: Array) -> Array:
    """How far each real value that counts is from the reference's."""
    want = reference.real()
    if stored.size != want.size:
        return np.zeros(0)
    got = replace(reference, stored=stored.reshape(want.shape)).real()
    errors = np.subtract(got, want, dtype=np.float64)
    return np.asarray(errors[unmasked(reference, want) & np.isfinite(errors)])


def spreads(steps: Sequence[Step], precision: float, keep_state: bool) -> Iterator[Spread]:
    """The spread over these runs of one step, after each trial in turn.

    The board's floats are off by the share `precision`. That is 0 if it computes in the model's own integers.
    """
    subgraphs = [step.subgraph for step in steps if step.subgraph]
    worst = lean = 0.0
    for trial in range(_TRIALS):
        for sign in 1, -1:
            results = _OtherBoard(subgraphs[0], precision, keep_state, trial, sign).run(subgraphs)
            for step, stored in zip(steps, results):
                reference = step.reference
                if reference is None or not (errors := _moved(reference, stored)).size:
                    continue
                if trial:  # one early error reaches many values, so all may lean with it
                    worst = max(worst, np.abs(errors).max())
                    lean = max(lean, np.sqrt(np.square(errors).mean()))
                else:  # the last operator's own rounding is in the tolerance already
                    own = 0.0 if reference.scale is None else np.abs(reference.scale).max()
                    worst = max(worst, np.abs(errors).max() - own)
                    lean = max(lean, abs(errors.mean()))
        yield Spread(float(worst), float(lean))
