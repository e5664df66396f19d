"""Search the operators of a step for the one whose mistake gives the board's values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from lite.host.compare.causes import chance
from lite.host.compare.causes.alterations import (
    SMALL_ERRORS,
    ZERO_POINT_FAULTS,
    Fault,
    Suspect,
    WithError,
    plain_faults,
)
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.reproduction import Mistake, Reproduction
from lite.host.compare.causes.rerun import ModelRerun
from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.values import Value
from lite.host.models.network import CannotRun, Operator, Values

_STRIDES = (64, 16, 4, 1)  # of the search for a larger one
_VALUES_TO_SEARCH_ON = 32
_MOST_RUNS_TO_SEARCH_ON = 4


def _as_on_a_board(subgraph: Subgraph, operator: Operator) -> Operator:
    """A board rounds inside the operator whose result a QDQ graph rounds in a node of its own."""
    for earlier in reversed(subgraph.operators):
        if operator.converts and operator.inputs[0] in earlier.outputs:
            operator = earlier
    return operator


def _first_quantized(subgraph: Subgraph, keys: Sequence[str], values: Values) -> Value | None:
    for key in keys:
        value = value_of(subgraph.network, key, values) if key in values else None
        if isinstance(value, Value) and value.quantized:
            return value
    return None


def _suspect(subgraph: Subgraph, operator: Operator, values: Values) -> Suspect:
    """In a QDQ graph, an operator's integers are those of the nodes before and after it."""
    before, after = list(operator.inputs[:1]), list(operator.outputs[:1])
    for other in subgraph.operators:
        if other.converts and set(other.outputs) & set(before):
            before += other.inputs[:1]
        if set(other.inputs) & set(after):
            after += other.outputs[:1]
    return Suspect(
        operator,
        _as_on_a_board(subgraph, operator),
        subgraph.network.params(operator, values),
        source=_first_quantized(subgraph, before, values),
        result=_first_quantized(subgraph, after, values),
        reads_the_input=any(spec.name in before for spec in subgraph.network.inputs),
    )


class _Operators:
    """Makes mistakes in the suspects, which are in the order of the model."""

    def __init__(self, search: Reproduction, rerun: ModelRerun, suspects: Sequence[Suspect]) -> None:
        self._search, self._rerun, self._suspects = search, rerun, suspects
        step = rerun.steps[search.differing[0]]
        assert step.aligned
        self._values_per_run = step.aligned[0].stored.size

    def _mistake(self, suspect: Suspect, fault: Fault, fitted: bool = False) -> Mistake:
        facts = {"operator": suspect.named.index, **fault.cause.values}
        cause = Cause(fault.cause.kind, f"{suspect.named} {fault.cause.text}", facts)
        predict = self._rerun.when_altered({suspect.operator.index: fault.change})
        return Mistake((cause,), predict, fitted=fitted)

    def plain(self) -> Iterator[Mistake]:
        for suspect in reversed(self._suspects):  # the later, the less there is to run again
            yield from (self._mistake(suspect, fault) for fault in plain_faults(suspect))

    def shared(self) -> Iterator[Mistake]:
        """A kernel's mistake is in every operator of its kind, and a helper's in all of them."""
        groups: dict[tuple[str, str], dict[int, tuple[Suspect, Fault]]] = {}
        for suspect in self._suspects:
            for fault in plain_faults(suspect):
                kinds = [suspect.named.kind, "operator"]
                if suspect.params.has_bias:
                    kinds.append("operator with weights")
                for kind in kinds if fault.variant else ():
                    groups.setdefault((fault.variant, kind), {})[suspect.operator.index] = suspect, fault
        seen = set()
        for (variant, kind), group in groups.items():
            if len(group) == 1 or (variant, *group) in seen:
                continue
            seen.add((variant, *group))
            (first,) = self._mistake(*next(iter(group.values()))).causes
            facts = {**first.values, "operators": [suspect.named.index for suspect, _ in group.values()]}
            cause = Cause(first.kind, f"{first.text}; each later {kind} makes the same mistake", facts)
            changes = {index: fault.change for index, (_, fault) in group.items()}
            yield Mistake((cause,), self._rerun.when_altered(changes))

    def _with_zero_points(self) -> Iterator[tuple[Suspect, WithError]]:
        """The zero points for which a number may be fitted, from the last backwards."""
        has_few_outputs = self._values_per_run <= chance.FEW_OUTPUTS and len(self._rerun.subgraph.shown) > 1
        weighted = 0
        for suspect in reversed(self._suspects):
            if suspect.params.has_bias or suspect.params.weight_scales:
                weighted += 1
            if weighted > 1 or not has_few_outputs:
                yield from ((suspect, with_error) for with_error in ZERO_POINT_FAULTS)

    def small_errors(self) -> Iterator[Mistake]:
        for suspect, with_error in self._with_zero_points():
            faults = filter(None, (with_error(suspect, error) for error in SMALL_ERRORS))
            yield from (self._mistake(suspect, fault, fitted=True) for fault in faults)

    def _nearest_error(self, suspect: Suspect, with_error: WithError) -> int:
        """The error of a zero point that comes nearest to the board's values, by walking downhill."""
        count = min(_MOST_RUNS_TO_SEARCH_ON, math.ceil(_VALUES_TO_SEARCH_ON / self._values_per_run))
        indexes, arithmetic = self._search.differing[:count], self._rerun.arithmetics[0]

        @cache
        def distance(error: int) -> float:
            fault = with_error(suspect, error)
            if error and not fault:
                return math.inf
            predict = self._mistake(suspect, fault).predict if fault else self._rerun.unaltered
            return sum(self._search.distance(index, predict(index, arithmetic)) ** 2 for index in indexes)

        best = 0
        for stride in _STRIDES:
            while (better := min(best, best - stride, best + stride, key=distance)) != best:
                best = better
        return best

    def large_errors(self) -> Iterator[Mistake]:
        for suspect, with_error in self._with_zero_points():
            if self._search.is_spent:
                return
            nearest = self._nearest_error(suspect, with_error)
            for error in nearest, nearest - 1, nearest + 1:  # another arithmetic may move the nearest by one
                if error not in SMALL_ERRORS and (fault := with_error(suspect, error)):
                    yield self._mistake(suspect, fault, fitted=True)


def attempt(search: Reproduction, rerun: ModelRerun, blamed: Collection[object]) -> None:
    """If an earlier step has `blamed` some of these operators, by their numbers, only those are tried."""
    subgraph = rerun.subgraph
    if search.is_over or not all(operator.alone for operator in subgraph.operators):
        return
    index = next(index for index, step in enumerate(rerun.steps) if step.subgraph is subgraph)
    try:
        values = rerun.inner_values(index, rerun.arithmetics[0])
        suspects = [_suspect(subgraph, operator, values) for operator in subgraph.operators]
    except CannotRun:
        return
    known = [suspect for suspect in suspects if suspect.named.index in blamed]
    operators = _Operators(search, rerun, known or suspects)
    search.attempt(itertools.chain(operators.plain(), operators.shared()))
    search.attempt(operators.small_errors())
    search.attempt_other_arithmetics()
    search.attempt(operators.large_errors())
    search.attempt_other_arithmetics()
