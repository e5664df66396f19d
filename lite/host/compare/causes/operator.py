"""Name a fault by making it: alter one operator as a port of it might, and see if the board's values come."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.rounding import MARGIN, Rounding, quantized_result, rounding_of
from lite.host.compare.steps import Step
from lite.host.compare.subgraph import Apply, Subgraph
from lite.host.compare.values import Value
from lite.host.models.network import Alteration, Array, CannotRun, Operator, OperatorParams, Padding, Values

_MOST_OPERATORS = 8  # the last of a subgraph, to suspect
_MOST_RUNS = 8  # to guess from; what is left is then tried on all
_ENOUGH = 1000  # values to guess from
_STRIDES = (64, 16, 4, 1)  # of the search for a zero point
_FARTHEST = 255  # that one can be off

# A mistake is offered if it leaves at most this share of the surprise, and removes at least these bits.
_LEFT = 1 / 6
_BITS = 16
_BITS_PER_VALUE = 8  # at most


@dataclass(frozen=True)
class _Suspect:
    cause: Cause
    operator: Operator
    apply: Apply  # in place of that operator
    fitted: bool = False  # a number in it was searched for, so another that fits as well is likelier


class _Scene:
    """One run of a step that differs, with every value inside it."""

    def __init__(self, step: Step) -> None:
        assert step.subgraph and step.aligned and step.tolerance
        self.subgraph, self.tolerance, self._reference = step.subgraph, step.tolerance, step.aligned[1]
        self.values = self.subgraph.run()
        self.got = step.aligned[0].real()

    def want(self, suspect: _Suspect | None) -> Array:
        """The step's real values, had the model made the mistake."""
        if suspect is None:
            return self._reference.real()

        def apply(operator: Operator, values: Values) -> dict[str, Array]:
            return (suspect.apply if operator is suspect.operator else self.subgraph.network.apply)(
                operator, values
            )

        try:
            values = self.subgraph.run(apply, self.values, self.subgraph.operators.index(suspect.operator))
            return replace(self._reference, stored=values[self.subgraph.key].reshape(self.got.shape)).real()
        except ValueError:  # the engine refuses the altered operator, or it gives another shape
            return np.full(self.got.shape, np.nan)

    def squares(self, want: Array) -> Array:
        """The errors, in units of the tolerance and squared."""
        allowed = self.tolerance.floor() + self.tolerance.rtol * np.abs(want)
        errors = np.square(np.subtract(self.got, want, dtype=np.float64) / allowed)
        return np.where(self.got == want, 0, np.nan_to_num(errors, nan=math.inf, posinf=math.inf))

    def surprise(self, want: Array) -> float:
        """In bits: one for a value that is just at the tolerance, and next to none for one well within it."""
        return float(np.minimum(np.log2(1 + self.squares(want)), _BITS_PER_VALUE).sum())

    def agrees(self, want: Array, fitted: bool) -> bool:
        """A number that was searched for finds its way into a wide tolerance, so it gets no margin."""
        tolerance = self.tolerance
        if fitted and tolerance.steps:
            tolerance = replace(tolerance, steps=max(1.0, tolerance.steps / MARGIN))
        return measure.agree(self.got, want, tolerance.floor(), tolerance.rtol)


def _pairs(padding: Sequence[Padding]) -> str:
    return " by ".join(f"{before}+{after}" for before, after in padding)


def _other_paddings(own: Sequence[Padding]) -> list[tuple[Padding, ...]]:
    swapped = itertools.product(*((each, Padding(each.after, each.before)) for each in own))
    before, after = tuple(Padding(sum(each), 0) for each in own), tuple(Padding(0, sum(each)) for each in own)
    return [each for each in dict.fromkeys((*swapped, before, after)) if each != tuple(own)]


def _alterations(anatomy: OperatorParams) -> Iterator[tuple[Alteration, Cause]]:
    """The mistakes that need no search. Each text goes on from the operator's name."""
    if anatomy.has_bias:
        text = "leaves out its bias: add it to each sum, before any rescaling"
        yield Alteration(no_bias=True), Cause("missing_bias", text)
    if len(set(scales := anatomy.weight_scales)) > 1:
        picks = {"mean": sum(scales) / len(scales), "smallest": min(scales), "largest": max(scales)}
        picks |= {"last": scales[-1], "first": scales[0]}
        for scale, which in {scale: which for which, scale in picks.items()}.items():
            text = f"uses the {which} of its {len(scales)} weight scales for every channel: give each its own"
            yield Alteration(weight_scale=scale), Cause("per_tensor_scale", text, {"scale": scale})
    if anatomy.zero_point and any(map(any, anatomy.padding)):
        text = f"pads its input with 0: pad with the input's zero point, {anatomy.zero_point}"
        yield Alteration(pad_value=0), Cause("padding_value", text, {"used": 0, "right": anatomy.zero_point})
    for padding in _other_paddings(anatomy.padding):
        text = f"pads on the wrong side, {_pairs(padding)} (before+after): pad {_pairs(anatomy.padding)}"
        facts = {"used": padding, "right": tuple(anatomy.padding)}
        yield Alteration(padding=padding), Cause("padding_side", text, facts)


_ROUNDINGS: dict[str, Callable[[Array, Array], Array]] = {
    "down": lambda exact, zero: np.floor(exact),
    "towards zero": lambda exact, zero: np.trunc(exact - zero) + zero,
    "towards zero, after adding the zero point": lambda exact, zero: np.trunc(exact),
    "up": lambda exact, zero: np.ceil(exact),
}


def _misrounded(rounding: Rounding, way: str) -> Array:
    exact = np.round(rounding.exact, 3)  # so that float32 leaves no whole number just below itself
    return _ROUNDINGS[way](exact, rounding.result.zero_point)


def _moved(rounding: Rounding, by: int, with_limits: bool) -> Array:
    """With an output zero point that is `by` off, which the activation's limits may follow or not."""
    stored = rounding.result.stored
    inside = np.where(rounding.free == rounding.exact, stored, np.round(rounding.free))
    return np.asarray(np.clip(inside + by, rounding.low + by * with_limits, rounding.high + by * with_limits))


class _Suspects:
    """The mistakes that one operator of a span could have made."""

    def __init__(self, scenes: Sequence[_Scene], operator: Operator) -> None:
        self._scenes, self._operator = scenes, operator
        self._network, self._values = scenes[0].subgraph.network, scenes[0].values
        self._named = _as_on_a_board(scenes[0].subgraph, operator)

    def _suspect(self, cause: Cause, apply: Apply) -> _Suspect:
        facts = {"operator": self._named.index, **cause.values}
        return _Suspect(Cause(cause.kind, f"{self._named} {cause.text}", facts), self._operator, apply)

    def _altered(self, change: Alteration, cause: Cause) -> _Suspect:
        return self._suspect(cause, partial(self._network.apply, change=change))

    def _rerounded(self, cause: Cause, redo: Callable[[Rounding], Array]) -> _Suspect:
        def apply(operator: Operator, values: Values) -> dict[str, Array]:
            results = self._network.apply(operator, values)
            values = {**values, **results}
            rounding = rounding_of(self._network, operator, values)
            if rounding is None and (result := quantized_result(self._network, operator, values)):
                ends = np.asarray(-math.inf), np.asarray(math.inf)
                rounding = Rounding(result, result.stored.astype(np.float64), *ends, slack=0)
            assert rounding
            return {**results, operator.outputs[0]: rounding.result.nearest(redo(rounding))}

        return self._suspect(cause, apply)

    def _search(self, make: Callable[[int], _Suspect], lowest: int, highest: int) -> Iterator[_Suspect]:
        """The suspect for the number, other than 0, that comes nearest to the board's values."""
        costs: dict[int, float] = {}

        def cost(by: int) -> float:
            if by not in costs:
                suspect = make(by) if by else None
                costs[by] = sum(scene.squares(scene.want(suspect)).sum() for scene in self._scenes)
            return costs[by]

        best = 0
        for stride in _STRIDES:
            last = None
            while best != last:
                last = best
                best = min(best, max(lowest, best - stride), min(highest, best + stride), key=cost)
        if best:
            yield replace(make(best), fitted=True)

    def _input_zero_point(self, right: int, by: int) -> _Suspect:
        used = right + by
        text = f"takes its input's zero point for {used}" if used else "ignores its input's zero point"
        text += (
            f": add {-right} to each input value"
            if right < 0
            else f": subtract {right} from each input value"
        )
        cause = Cause("input_zero_point", text, {"used": used, "right": right})
        return self._altered(Alteration(zero_point=used), cause)

    def _offset(self, result: Value, with_limits: bool, by: int) -> _Suspect:
        assert result.scale is not None
        right = int(result.zero_point)
        text = f"adds the output zero point {right + by}, which is {abs(by)} off: add {right}"
        facts = {"scale": 1.0, "offset": by * float(result.scale), "used": right + by, "right": right}
        return self._rerounded(Cause("offset", text, facts), partial(_moved, by=by, with_limits=with_limits))

    def _in_inputs(self) -> Iterator[_Suspect]:
        anatomy = self._network.params(self._operator, self._values)
        yield from itertools.starmap(self._altered, _alterations(anatomy))
        if (right := anatomy.zero_point) is not None:
            make = partial(self._input_zero_point, right)
            yield from (make(used - right) for used in (0, -right) if right)
            yield from self._search(make, -_FARTHEST, _FARTHEST)

    def _in_output(self) -> Iterator[_Suspect]:
        result = quantized_result(self._network, self._operator, self._values)
        if result is None or result.scale is None or self._named.moves:
            return
        if not (result.scale.ndim or result.zero_point.ndim):
            for with_limits in True, False:
                yield from self._search(partial(self._offset, result, with_limits), -_FARTHEST, _FARTHEST)
        if rounding_of(self._network, self._operator, self._values):
            for way in _ROUNDINGS:
                text = (
                    f"rounds {way}: round to the nearest, by adding half a step before the shift or the cast"
                )
                yield self._rerounded(Cause("rounding", text), partial(_misrounded, way=way))

    def __iter__(self) -> Iterator[_Suspect]:
        try:
            yield from self._in_inputs()
            yield from self._in_output()
        except CannotRun:
            return


def _as_on_a_board(subgraph: Subgraph, operator: Operator) -> Operator:
    """A board rounds inside the operator whose result a QDQ graph rounds in a node of its own."""
    for each in reversed(subgraph.operators):
        if operator.converts and operator.inputs[0] in each.outputs:
            operator = each
    return operator


def _suspected(subgraph: Subgraph) -> list[Operator]:
    named = subgraph.shown[-_MOST_OPERATORS:]
    return [each for each in subgraph.operators if each in named or _as_on_a_board(subgraph, each) in named]


def reproduced(steps: Sequence[Step]) -> list[Cause]:
    """The mistakes that give the board's values in all these runs of one step, likeliest first."""
    first = steps[0]
    assert first.subgraph and first.errors
    few = [_Scene(step) for step in steps[: min(_MOST_RUNS, math.ceil(_ENOUGH / first.errors.count))]]
    if not np.ptp([scene.got.astype(np.float64) for scene in few]):  # a constant has too many ways to come
        return []
    suspects = [each for operator in _suspected(first.subgraph) for each in _Suspects(few, operator)]

    before, left = 0.0, dict.fromkeys(range(len(suspects)), 0.0)
    for scene in itertools.chain(few, map(_Scene, steps[len(few) :])):
        before += scene.surprise(scene.want(None))
        for index in list(left):
            want = scene.want(suspects[index])
            if scene.agrees(want, suspects[index].fitted):
                left[index] += scene.surprise(want)
            else:
                del left[index]
        if not left:
            return []
    least = min(left.values())
    causes: dict[tuple[str, object], Cause] = {}
    for index in sorted(left, key=lambda index: left[index] + suspects[index].fitted):
        if left[index] <= min(_LEFT * before, before - _BITS, 2 * least + 2):
            cause = suspects[index].cause
            causes.setdefault((cause.kind, cause.values["operator"]), cause)
    return list(causes.values())
