"""What rounding can do to a step, and what it cannot.

No bound that holds for any weights is tight enough to use. So the step is run again as other right boards
might run it, with values near a tie rounded the other way, and the spread of the results is measured.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.tolerance import Tolerance, unmasked
from lite.host.compare.values import Value
from lite.host.models.network import Array, Network, Operator, Values

# In steps:
_MOST_SLACK = 0.25  # how far a kernel that rounds twice can be off before its second rounding
_FLOAT_SLACK = 0.01  # and the engine's floats, that stand for the exact sums

_TRIALS = 8  # each is run twice, with opposite errors, so that any one tie goes both ways
_OFTENER = 4  # than a kernel, a trial rounds a value near a tie the other way
MARGIN = 2  # on the worst of the trials
_LEAN_MARGIN = 1.25  # and on their typical error, for the mean
_BITS = 16  # errors count as one-sided if chance would make them so less than once in 2**_BITS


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


class _OtherBoard:
    """Runs a span as a right board might.

    In trial 0 all ties go one way. In the others each goes its own, but for those of the last operator that
    computes: no later one magnifies them, and the tolerance has room for them already.
    """

    def __init__(self, subgraph: Subgraph, precision: float, trial: int, sign: int) -> None:
        self._subgraph, self._network, self._precision = subgraph, subgraph.network, precision
        self._trial, self._sign = trial, sign
        self._random = np.random.default_rng(trial)
        self._last = max((each.index for each in subgraph.shown if not each.moves), default=0)

    def _noise(self, like: Array, size: float) -> Array:
        return np.asarray(self._random.uniform(-1, 1, like.shape) * size * self._sign)

    def _blurred(self, array: Array) -> Array:
        if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
            return array
        return np.asarray(array * (1 + self._noise(array, self._precision)), array.dtype)

    def _rounded(self, operator: Operator, values: Values, result: Value) -> Array:
        stored = result.stored.astype(np.float64)
        if rounding := rounding_of(self._network, operator, values):
            exact, slack = rounding.exact, rounding.slack
        else:  # any value may have been near a tie, unless it was clipped
            exact = stored + self._noise(stored, 0.5) * ~np.isin(stored, result.limits())
            slack = _MOST_SLACK / 2
        if self._precision:  # a board that rounds to other integers, or to none, is held to no tie
            slack = _MOST_SLACK
        nudge = self._noise(exact, min(_OFTENER * slack, _MOST_SLACK + _FLOAT_SLACK))
        nudge = nudge if self._trial else np.asarray(self._sign * slack)
        return result.nearest(np.clip(exact + nudge, stored - 1, stored + 1))

    def _apply(self, operator: Operator, values: Values) -> dict[str, Array]:
        if operator.sums and self._precision:  # rounding each term matters where they cancel
            values = {
                **values,
                **{key: self._blurred(values[key]) for key in operator.inputs if key in values},
            }
        results = self._network.apply(operator, values)
        if operator.moves or (self._trial and operator.index >= self._last):
            return results
        values = {**values, **results}
        if result := quantized_result(self._network, operator, values):
            return {**results, operator.outputs[0]: self._rounded(operator, values, result)}
        if operator.converts:
            return results
        return {
            key: each if key == self._subgraph.key else self._blurred(each) for key, each in results.items()
        }

    def run(self) -> Array:
        sources = dict(self._subgraph.sources)
        for key, exact in self._subgraph.unrounded.items():
            source = value_of(self._network, key, sources)
            if isinstance(source, Value):
                sources[key] = source.nearest(exact + self._noise(exact, 0.5))
        return self._subgraph.run(self._apply, sources)[self._subgraph.key]


def widenings(
    subgraph: Subgraph, reference: Value, tolerance: Tolerance, precision: float
) -> Iterator[Tolerance]:
    """`tolerance`, widened by each trial in turn.

    The board's floats are off by the share `precision`. That is 0 if it computes in the model's own integers.
    """
    want = reference.real()
    counted = unmasked(reference, want) & np.isfinite(want)
    step = (
        float(np.abs(reference.scale).max()) if reference.quantized and reference.scale is not None else 0.0
    )
    worst = lean = 0.0
    for trial in range(_TRIALS):
        for sign in 1, -1:
            stored = _OtherBoard(subgraph, precision, trial, sign).run()
            if stored.size != want.size:
                continue
            got = replace(reference, stored=stored.reshape(want.shape)).real()
            errors = np.subtract(got, want, dtype=np.float64)
            errors = errors[counted & np.isfinite(errors)]
            if errors.size and trial:  # one early error reaches many values, so all may lean with it
                worst, lean = max(worst, np.abs(errors).max()), max(lean, np.sqrt(np.square(errors).mean()))
            elif errors.size:
                worst, lean = max(worst, np.abs(errors).max() - step), max(lean, abs(errors.mean()))
        yield tolerance.widened(float(MARGIN * worst), float(_LEAN_MARGIN * lean), want)


@dataclass(frozen=True)
class Misrounded:
    """The values that a board rounded to the farther integer, too far from a tie for that to be right."""

    up: Array  # for each, whether it is too high
    groups: Array  # for each, its group in each way of grouping them: a row to a way


def misrounded(subgraph: Subgraph, board: Array) -> Misrounded | None:
    """None unless the span's last operator is the only one that rounds, and the engine can tell how."""
    values = subgraph.run()
    *earlier, last = subgraph.operators
    for operator in earlier:
        if not operator.moves and (result := quantized_result(subgraph.network, operator, values)):
            before = rounding_of(subgraph.network, operator, values)
            if before is None or np.abs(before.exact - result.stored).max(initial=0) > _FLOAT_SLACK:
                return None
    rounding = rounding_of(subgraph.network, last, values)
    if rounding is None or subgraph.unrounded:
        return None
    exact, result = rounding.exact, rounding.result
    wrong = np.atleast_1d((board != result.stored) & (np.abs(board - exact) > 0.5 + rounding.slack))
    # Flooring shows in all of them together, cutting towards 0 by their sign, and a bias by their channel.
    signs = [np.atleast_1d(each)[wrong] for each in (exact > 0, exact > result.zero_point)]
    groups = np.array([np.zeros(wrong.sum(), int), *signs, *np.nonzero(wrong)])
    return Misrounded(np.atleast_1d(board > exact)[wrong], groups)


def _bits(ups: int, downs: int) -> float:
    """How much likelier these counts are from a coin of unknown bias than from a fair one."""
    ways = math.lgamma(ups + 0.5) + math.lgamma(downs + 0.5) - math.lgamma(ups + downs + 1)
    return (ways - math.log(math.pi)) / math.log(2) + ups + downs


def one_sided(runs: Sequence[Misrounded]) -> bool:
    """Whether the errors of all these runs keep to one side, in any way of grouping them."""
    up = np.concatenate([run.up for run in runs])
    for ways in zip(*(run.groups for run in runs)):
        groups = np.concatenate(ways)
        ups, counts = np.bincount(groups, up).astype(int), np.bincount(groups)
        if sum(map(_bits, ups, counts - ups)) >= _BITS:
            return True
    return False
