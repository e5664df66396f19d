"""One run of a capture, taken through a model twice: on the board's own values, and on the input alone."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lite.host.compare import fitting, rounding
from lite.host.compare.measure import measure
from lite.host.compare.options import Options
from lite.host.compare.steps import Step, judge, pair
from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.tolerance import choose, float_rounding
from lite.host.compare.values import LACKING, Absent, Run, Value
from lite.host.models.network import Array, CannotRun, Network, Operator, TensorSpec

_INT8_ROUNDING = 2.0**-6  # of a typical weight or value, on a board that has quantized a float model


@dataclass
class _Track:
    """The values of the model's tensors, as far as it has run."""

    values: dict[str, Array] = field(default_factory=dict)
    unknown: dict[str, str] = field(default_factory=dict)  # why each of the others could not be computed

    def advance(self, network: Network, operator: Operator) -> None:
        try:
            for key in operator.inputs:
                if key in self.unknown:
                    raise CannotRun(self.unknown[key])
            self.values.update(network.apply(operator, self.values))
        except CannotRun as error:
            self.unknown.update(dict.fromkeys((*operator.outputs, *operator.state), str(error)))

    def only(self, keys: Collection[str]) -> _Track:
        values = {key: self.values[key] for key in keys if key in self.values}
        return _Track(values, {key: self.unknown[key] for key in keys if key in self.unknown})

    def shares(self, other: _Track, key: str) -> bool:
        known = key not in self.unknown and key not in other.unknown
        return known and self.values.get(key) is other.values.get(key)


def _precision(step: Step) -> float:
    """The share by which the board's own number types can change a value."""
    if step.capture and step.reference and step.capture.quantized and not step.reference.integer:
        return _INT8_ROUNDING
    return max(float_rounding(side) for side in (step.capture, step.reference) if side)


class Pass:
    """`check` gives the steps. The model's state comes from the pass `before`, if there is one."""

    def __init__(self, network: Network, options: Options, number: int, before: Pass | None) -> None:
        self._network, self._options, self._number = network, options, number
        self._makers = {key: each for each in network.operators for key in each.outputs}
        self._states = {key for each in network.operators for key in each.state}
        self._board: _Track = before._board.only(self._states) if before else _Track()
        self._whole: _Track = before._whole.only(self._states) if before else _Track()
        self._start = dict(self._board.values)
        self._waiting: dict[str, Run] = {}  # by tensor, the captures that have not been judged
        self._given: dict[str, fitting.Fed] = {}  # those that the model went on from
        self._precisions: dict[str, float] = {}  # of those
        self._steps: list[Step] = []

    def check(self, run: Run, keys: Mapping[str, str]) -> list[Step]:
        """`keys` has the tensor that each name means."""
        for name, capture in run.items():
            if name in keys:
                self._waiting.setdefault(keys[name], {})[name] = capture
            elif isinstance(capture, Absent):  # its name may be what was lost
                self._steps.append(pair(self._number, name, capture, LACKING))

        for key in list(filter(self._network.is_constant, self._waiting)):
            self._check_tensor(key)
        for port in self._network.inputs:
            self._feed(port)
        for port in self._network.inputs:  # only now, since one may be another's scale
            self._check_tensor(port.name)
        for operator in self._network.operators:
            if self._waiting or self._states:
                self._advance(operator)
                for key in operator.outputs:
                    self._check_tensor(key)
        return self._steps

    def _advance(self, operator: Operator) -> None:
        same = all(self._board.shares(self._whole, key) for key in operator.inputs)
        self._board.advance(self._network, operator)
        results = (*operator.outputs, *operator.state)
        if same and self._board.unknown.keys().isdisjoint(results):
            self._whole.values.update({key: self._board.values[key] for key in results})
        else:
            self._whole.advance(self._network, operator)

    def _feed(self, port: TensorSpec) -> None:
        captures = self._waiting.get(port.name, {})
        name = next((name for name, each in captures.items() if isinstance(each, Value)), None)
        capture = None if name is None else captures.pop(name)
        if name is None or not isinstance(capture, Value):
            reason = f"input {port.name!r} " + ("did not arrive whole" if captures else "was not captured")
            self._board.unknown[port.name] = self._whole.unknown[port.name] = reason
            return
        self._given[port.name] = fed = fitting.as_input(capture, port)
        self._board.values[port.name] = self._whole.values[port.name] = fed.stored
        misread = self._misread(name, capture, port)
        self._steps.append(misread or Step(self._number, name, "input", capture=capture))

    def _misread(self, name: str, capture: Value, port: TensorSpec) -> Step | None:
        """An input's integers are fed as they are, and so must mean what the model takes them to."""
        if not (capture.quantized and capture.dtype == port.dtype and isinstance(port.scale, float)):
            return None
        step = pair(self._number, name, capture, self._reference(port.name, name, self._board))
        if step.aligned:
            judge(step, choose(*step.aligned, self._options.settings(name), same_integers=True))
        note = f"the model reads these integers with scale {port.scale:.7g} and zero point {port.zero_point}"
        return replace(step, note=note) if step.status == "differs" else None

    def _reference(self, key: str, name: str, track: _Track) -> Value | Absent:
        if key in track.unknown:
            return Absent("unchecked", track.unknown[key])
        if key in self._states:
            return Absent("unchecked", "it is a state, which changes in the course of a run")
        try:
            value = value_of(self._network, key, track.values)
        except CannotRun as error:
            return Absent("unchecked", str(error))
        floats = self._network.stands_for_floats(name)
        return replace(value, stands_for_floats=floats) if isinstance(value, Value) else value

    def _subgraph(self, key: str) -> Subgraph | None:
        """The operators that lead to `key` from the values that the board gave."""
        operators: dict[int, Operator] = {}
        sources, unrounded, needed = dict(self._start), {}, [key]
        while needed:
            each = needed.pop()
            if fed := self._given.get(each):
                sources[each] = fed.stored
                if fed.unrounded is not None:
                    unrounded[each] = fed.unrounded
            elif (maker := self._makers.get(each)) and maker.index not in operators:
                operators[maker.index] = maker
                needed += maker.inputs
        ordered = [operators[index] for index in sorted(operators)]
        return Subgraph(self._network, key, ordered, sources, unrounded) if operators else None

    def _check_tensor(self, key: str) -> None:
        """Judge each name for one tensor. The first that the model can go on from then stands for it."""
        for name, capture in self._waiting.pop(key, {}).items():
            step = pair(self._number, name, capture, self._reference(key, name, self._board))
            step.subgraph = self._subgraph(key)
            self._steps.append(step)
            fed = self._as_fed(step, key)
            self._judge(step, fed)
            if not self._network.is_constant(key):
                self._measure_drift(step, key)
                if fed and key not in self._given:
                    self._go_on_from(fed, key, _precision(step))

    def _as_fed(self, step: Step, key: str) -> fitting.Fed | None:
        if step.aligned and step.reference and not step.misshapen:
            return fitting.as_computed(step.aligned[0].reshaped(step.reference.shape), step.reference)
        if not step.capture or key not in self._board.unknown:
            return None
        port = self._network.spec(key, self._board.values)  # its operator could not be run, but the next may
        if port.dtype == "undefined":
            port = replace(port, dtype=step.capture.dtype)
        try:
            return fitting.as_input(step.capture, port)
        except ValueError:
            return None

    def _go_on_from(self, fed: fitting.Fed, key: str, precision: float) -> None:
        self._given[key], self._precisions[key] = fed, precision
        self._board.unknown.pop(key, None)
        if key not in self._board.values or not np.array_equal(fed.stored, self._board.values[key]):
            self._board.values[key] = fed.stored  # otherwise both tracks still share it, and their work

    def _judge(self, step: Step, fed: fitting.Fed | None) -> None:
        if not step.aligned:
            return
        settings, subgraph, reference = self._options.settings(step.name), step.subgraph, step.aligned[1]
        same_integers = bool(fed and fed.same_integers)
        tolerance = choose(*step.aligned, settings, same_integers)
        judge(step, tolerance)
        if not (subgraph and step.errors and step.errors.max_abs) or settings.fixed:
            return
        if step.status == "differs" and tolerance.rtol and "complex" not in reference.dtype:
            precision = max(self._precisions.get(key, 0.0) for key in (subgraph.key, *subgraph.sources))
            precision = 0.0 if same_integers and not subgraph.unrounded else max(precision, _precision(step))
            for wider in rounding.widenings(subgraph, reference, tolerance, precision):
                judge(step, wider)
                if step.status == "ok":
                    break
        if fed and same_integers and not step.errors.bad:
            step.misrounded = rounding.misrounded(subgraph, fed.stored)

    def _measure_drift(self, step: Step, key: str) -> None:
        whole = self._reference(key, step.name, self._whole)
        if not (step.aligned and step.errors and step.tolerance and isinstance(whole, Value)):
            return
        got, want = step.aligned[0].real(), whole.real()
        if got.size != want.size:
            return
        shared = self._board.shares(self._whole, key)
        step.drift = (
            step.errors if shared else measure(got, want.reshape(got.shape), 0, 0, step.tolerance.step)
        )
        if want.squeeze().ndim == 1 and want.size:
            step.top_changed = bool(want.flat[got.argmax()] != want.max())
