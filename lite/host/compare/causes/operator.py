"""The mistakes that a port of an operator can make: bias, scales, zero points, padding and rounding."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from lite.host.compare.causes import chance
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.reproduction import Mistake, Reproduction
from lite.host.compare.causes.rerun import ModelRerun
from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.values import Value
from lite.host.models.fixed_point import WRONG_ROUNDINGS
from lite.host.models.network import Alteration, CannotRun, Operator, OperatorParams, Padding, Values

_SMALL_ERRORS = (1, -1, 2, -2, 3, -3, 4, -4, 8, -8)  # of a zero point: these are all tried
_LARGEST_SMALL_ERROR = max(_SMALL_ERRORS)
_STRIDES = (64, 16, 4, 1)  # of the search for a larger one
_VALUES_TO_SEARCH_ON = 32
_MOST_RUNS_TO_SEARCH_ON = 4


class _Fault(NamedTuple):
    change: Alteration
    cause: Cause  # its text goes on from the operator's name
    variant: str = ""  # the same for each operator that can have this fault; empty if only one can


@dataclass(frozen=True)
class _Suspect:
    operator: Operator
    named: Operator  # the one that a board has for it
    params: OperatorParams
    source: Value | None  # its first input, if that is quantized
    result: Value | None  # the integers that it rounds to, if it does


def _padding_text(padding: Sequence[Padding]) -> str:
    return " by ".join(f"{before}+{after}" for before, after in padding)


def _other_paddings(own: Sequence[Padding]) -> dict[tuple[Padding, ...], str]:
    """Each, with the name of its variant."""
    choices = [(axis, Padding(axis.after, axis.before)) for axis in own]
    paddings = dict.fromkeys(itertools.product(*choices), "")
    paddings[tuple(Padding(sum(axis), 0) for axis in own)] = ""
    paddings[tuple(Padding(0, sum(axis)) for axis in own)] = ""
    paddings[tuple(swapped for _, swapped in choices)] = "swapped padding"
    del paddings[tuple(own)]
    return paddings


def _weight_faults(params: OperatorParams) -> Iterator[_Fault]:
    if params.has_bias:
        text = "leaves out its bias: add it to each sum, before any rescaling"
        yield _Fault(Alteration(no_bias=True), Cause("missing_bias", text), "no bias")
    scales = params.weight_scales
    if len(set(scales)) > 1:
        picks = {
            sum(scales) / len(scales): "mean",
            min(scales): "smallest",
            max(scales): "largest",
            scales[-1]: "last",
            scales[0]: "first",
        }
        for scale, which in picks.items():
            text = f"uses the {which} of its {len(scales)} weight scales for every channel: give each its own"
            cause = Cause("per_tensor_scale", text, {"scale": scale})
            yield _Fault(Alteration(weight_scale=scale), cause, "first scale" if which == "first" else "")


def _padding_faults(params: OperatorParams) -> Iterator[_Fault]:
    right = tuple(params.padding)
    if params.zero_point and any(map(any, right)):
        text = f"pads its input with 0: pad with the input's zero point, {params.zero_point}"
        cause = Cause("padding_value", text, {"used": 0, "right": params.zero_point})
        yield _Fault(Alteration(pad_value=0), cause, "padding with 0")
    for padding, variant in _other_paddings(right).items():
        text = f"pads on the wrong side, {_padding_text(padding)} (before+after): pad {_padding_text(right)}"
        cause = Cause("padding_side", text, {"used": padding, "right": right})
        yield _Fault(Alteration(padding=padding), cause, variant)


def _legal(zero_point: int, tensor: Value | None) -> int | None:
    """A zero point, if the tensor's type can hold it."""
    low, high = tensor.limits() if tensor else (-math.inf, math.inf)
    return zero_point if low <= zero_point <= high else None


def _input_zero_point(suspect: _Suspect, error: int) -> _Fault | None:
    """None if that would take a zero point that no port could have."""
    right = suspect.params.zero_point
    if right is None or not error:
        return None
    used, variant = _legal(right + error, suspect.source), ""
    if used == 0:
        what, variant = "ignores its input's zero point", "no zero point"
    elif right + error == -right and abs(error) > _LARGEST_SMALL_ERROR:
        what, variant = "adds its input's zero point, which it should subtract", "zero point added"
    elif used is not None:
        what = f"takes its input's zero point for {used}"
    elif abs(error) <= _LARGEST_SMALL_ERROR:
        what = f"has an input offset that is {abs(error)} off"
    else:
        return None
    remedy = f"add {-right} to" if right < 0 else f"subtract {right} from"
    cause = Cause("input_zero_point", f"{what}: {remedy} each input value", {"used": used, "right": right})
    return _Fault(Alteration(zero_point=right + error), cause, variant)


def _output_offset(suspect: _Suspect, error: int, moves_limits: bool) -> _Fault | None:
    """None if that would take a zero point that no port could have."""
    right, result = suspect.params.output_zero_point, suspect.result
    if right is None or result is None or result.scale is None or not error:
        return None
    used = _legal(right + error, result)
    if used is not None:
        text = f"adds the output zero point {used}, which is {abs(error)} off: add {right}"
    elif abs(error) <= _LARGEST_SMALL_ERROR:
        text = f"adds an output offset which is {abs(error)} off: add the zero point, {right}"
    else:
        return None
    facts = {"scale": 1.0, "offset": error * float(result.scale), "used": used, "right": right}
    return _Fault(
        Alteration(output_offset=error, offset_moves_limits=moves_limits), Cause("offset", text, facts)
    )


_WithError = Callable[[_Suspect, int], "_Fault | None"]
_ZERO_POINT_FAULTS: tuple[_WithError, ...] = (
    _input_zero_point,
    lambda suspect, error: _output_offset(suspect, error, moves_limits=True),
    lambda suspect, error: _output_offset(suspect, error, moves_limits=False),
)


def _plain_faults(suspect: _Suspect) -> Iterator[_Fault]:
    """Those that need no search."""
    params = suspect.params
    yield from _weight_faults(params)
    yield from _padding_faults(params)
    if params.output_zero_point is not None:
        for way in WRONG_ROUNDINGS:
            text = f"rounds {way}: round to the nearest, by adding half a step before the shift or the cast"
            yield _Fault(Alteration(rounding=way), Cause("rounding", text), way)
    zero_points = params.zero_point, params.output_zero_point, params.output_zero_point
    for with_error, right in zip(_ZERO_POINT_FAULTS, zero_points):
        for error in (-right, -2 * right) if right else ():  # it is left out, or has the wrong sign
            if abs(error) > _LARGEST_SMALL_ERROR and (fault := with_error(suspect, error)):
                yield fault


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


def _suspect(subgraph: Subgraph, operator: Operator, values: Values) -> _Suspect:
    """In a QDQ graph, an operator's integers are those of the nodes before and after it."""
    before, after = list(operator.inputs[:1]), list(operator.outputs[:1])
    for other in subgraph.operators:
        if other.converts and set(other.outputs) & set(before):
            before += other.inputs[:1]
        if set(other.inputs) & set(after):
            after += other.outputs[:1]
    return _Suspect(
        operator,
        _as_on_a_board(subgraph, operator),
        subgraph.network.params(operator, values),
        source=_first_quantized(subgraph, before, values),
        result=_first_quantized(subgraph, after, values),
    )


class _Operators:
    """Makes mistakes in the suspects, which are in the order of the model."""

    def __init__(self, search: Reproduction, rerun: ModelRerun, suspects: Sequence[_Suspect]) -> None:
        self._search, self._rerun, self._suspects = search, rerun, suspects
        step = rerun.steps[search.differing[0]]
        assert step.aligned
        self._values_per_run = step.aligned[0].stored.size

    def _mistake(self, suspect: _Suspect, fault: _Fault, fitted: bool = False) -> Mistake:
        facts = {"operator": suspect.named.index, **fault.cause.values}
        cause = Cause(fault.cause.kind, f"{suspect.named} {fault.cause.text}", facts)
        predict = self._rerun.when_altered({suspect.operator.index: fault.change})
        return Mistake((cause,), predict, fitted=fitted)

    def plain(self) -> Iterator[Mistake]:
        for suspect in reversed(self._suspects):  # the later, the less there is to run again
            yield from (self._mistake(suspect, fault) for fault in _plain_faults(suspect))

    def shared(self) -> Iterator[Mistake]:
        """A kernel's mistake is in every operator of its kind, and a helper's in all of them."""
        groups: dict[tuple[str, str], dict[int, tuple[_Suspect, _Fault]]] = {}
        for suspect in self._suspects:
            for fault in _plain_faults(suspect):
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

    def _with_zero_points(self) -> Iterator[tuple[_Suspect, _WithError]]:
        """The zero points for which a number may be fitted, from the last backwards."""
        has_few_outputs = self._values_per_run <= chance.FEW_OUTPUTS and len(self._rerun.subgraph.shown) > 1
        weighted = 0
        for suspect in reversed(self._suspects):
            weighted += suspect.params.has_bias or bool(suspect.params.weight_scales)
            if weighted > 1 or not has_few_outputs:
                yield from ((suspect, with_error) for with_error in _ZERO_POINT_FAULTS)

    def small_errors(self) -> Iterator[Mistake]:
        for suspect, with_error in self._with_zero_points():
            left_out = -(suspect.params.zero_point or 0)
            is_small = with_error is _input_zero_point and abs(left_out) <= _LARGEST_SMALL_ERROR
            errors = dict.fromkeys([*_SMALL_ERRORS, left_out]) if is_small else _SMALL_ERRORS
            faults = filter(None, (with_error(suspect, error) for error in errors))
            yield from (self._mistake(suspect, fault, fitted=True) for fault in faults)

    def _nearest_error(self, suspect: _Suspect, with_error: _WithError) -> int:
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
                if error not in _SMALL_ERRORS and (fault := with_error(suspect, error)):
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
