"""Compare a capture with a model: run each captured step on the board's own values from before it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lite.host._models.engines.network import Array, CannotRun, Network, Operator, Port
from lite.host.diff import _feeding as feeding
from lite.host.diff import _rounding as rounding
from lite.host.diff._comparison import Comparison, TopClass, set_up, step_order
from lite.host.diff._measure import measure
from lite.host.diff._names import listing, no_match
from lite.host.diff._span import Span, value_of
from lite.host.diff._steps import LACKING, Step, judge, pair
from lite.host.diff._tolerance import Options, choose, float_rounding
from lite.host.diff._values import Absent, Run, Runs, Value

_INT8_ROUNDING = 2.0**-6  # of a typical weight or value, on a board that has quantized a float model


@dataclass
class _Track:
    """The values of one pass through the model."""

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

    def only(self, keys: set[str]) -> _Track:
        values = {key: self.values[key] for key in keys & self.values.keys()}
        return _Track(values, {key: self.unknown[key] for key in keys & self.unknown.keys()})


class _Checker:
    """Takes the runs of a capture through a model, twice: on the board's values, and on the input alone."""

    def __init__(self, network: Network, keys: Mapping[str, str], options: Options, resets: bool) -> None:
        """`keys` has the tensor that each name means. With `resets`, no state is kept between runs."""
        self._network, self._keys, self._options = network, keys, options
        self._makers = {key: each for each in network.operators for key in each.outputs}
        self._states = {key for each in network.operators for key in each.state}
        self._resets = resets
        self._board, self._whole = _Track(), _Track()
        self._misrounded: dict[str, list[tuple[Step, rounding.Misrounded]]] = {}
        self.steps: list[Step] = []
        self.top_class: TopClass | None = None

    def check(self, number: int, run: Run) -> None:
        """Add the steps of one run."""
        kept = set() if self._resets else self._states
        self._board, self._whole = self._board.only(kept), self._whole.only(kept)
        self._number, self._state = number, dict(self._board.values)
        self._given: dict[str, feeding.Fed] = {}  # what the board captured, where the model can go on from it
        self._precisions: dict[str, float] = {}  # of those
        self._waiting: dict[str, Run] = {}
        for name, capture in run.items():
            if name in self._keys:
                self._waiting.setdefault(self._keys[name], {})[name] = capture
            elif isinstance(capture, Absent):  # its name may be what was lost
                self.steps.append(pair(number, name, capture, LACKING))

        for key in filter(self._network.is_constant, list(self._waiting)):
            self._check_tensor(key)
        for port in self._network.inputs:
            self._feed(port)
            self._check_tensor(port.name)
        for operator in self._network.operators:
            if not (self._waiting or self._states):
                break
            self._advance(operator)
            for key in operator.outputs:
                self._check_tensor(key)

    def _advance(self, operator: Operator) -> None:
        board, whole = self._board, self._whole
        same = all(
            board.values.get(key) is whole.values.get(key) and key not in {*board.unknown, *whole.unknown}
            for key in operator.inputs
        )
        board.advance(self._network, operator)
        results = (*operator.outputs, *operator.state)
        if same and board.unknown.keys().isdisjoint(results):
            whole.values.update({key: board.values[key] for key in results})
        else:
            whole.advance(self._network, operator)

    def _feed(self, port: Port) -> None:
        captures = self._waiting.get(port.name, {})
        name = next((name for name, each in captures.items() if isinstance(each, Value)), "")
        capture = captures.pop(name, None)
        if not isinstance(capture, Value):
            reason = f"input {port.name!r} " + ("did not arrive whole" if captures else "was not captured")
            self._board.unknown[port.name] = self._whole.unknown[port.name] = reason
            return
        self._given[port.name] = fed = feeding.as_input(capture, port)
        self._board.values[port.name] = self._whole.values[port.name] = fed.stored
        step = Step(self._number, name, "input", capture=capture)
        if capture.quantized and capture.dtype == port.dtype and port.scale is not None:
            # The model reads the same integers by its own scale and zero point.
            read = pair(self._number, name, capture, self._reference(port.name, name, self._board))
            if read.aligned:
                judge(read, choose(*read.aligned, self._options.of(name), same_integers=True))
            if read.status == "differs":
                read.note = f"the model's input has scale {port.scale} and zero point {port.zero_point}"
                step = replace(read, note=f"it was quantized otherwise: {read.note}")
        self.steps.append(step)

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

    def _span(self, key: str) -> Span | None:
        """The operators that lead to `key` from the values that the board gave."""
        operators: dict[int, Operator] = {}
        sources, needed = dict(self._state), [key]
        while needed:
            each = needed.pop()
            if each in self._given:
                sources[each] = self._board.values[each]
            elif each in self._makers and self._makers[each].index not in operators:
                operators[self._makers[each].index] = self._makers[each]
                needed += self._makers[each].inputs
        loose = {each: fed.unrounded for each, fed in self._given.items() if each in sources}
        unrounded = {each: exact for each, exact in loose.items() if exact is not None}
        ordered = [operators[index] for index in sorted(operators)]
        return Span(self._network, key, ordered, sources, unrounded) if operators else None

    def _check_tensor(self, key: str) -> None:
        """Judge each name for one tensor. The first that the model can go on from then stands for it."""
        for name, capture in self._waiting.pop(key, {}).items():
            step = pair(self._number, name, capture, self._reference(key, name, self._board))
            self.steps.append(step)
            step.span = self._span(key) if step.capture else None
            fed = None
            if step.aligned and step.reference:
                if not step.misshapen:
                    fed = feeding.as_computed(step.aligned[0].reshaped(step.reference.shape), step.reference)
                self._judge(step, fed)
                self._measure_drift(step, key)
            elif step.capture and key in self._board.unknown:
                fed = self._unchecked(step.capture, key)
            if fed and step.capture and key not in self._given and not self._network.is_constant(key):
                self._go_on_from(fed, key, self._precision(step))

    def _unchecked(self, capture: Value, key: str) -> feeding.Fed | None:
        """The board's result of an operator that could not be run, so that the next ones can."""
        port = self._network.port(key, self._board.values)
        try:
            return feeding.as_input(
                capture, replace(port, dtype=capture.dtype) if port.dtype == "undefined" else port
            )
        except ValueError:
            return None

    def _go_on_from(self, fed: feeding.Fed, key: str, precision: float) -> None:
        self._given[key], self._precisions[key] = fed, precision
        self._board.unknown.pop(key, None)
        if key not in self._board.values or not np.array_equal(fed.stored, self._board.values[key]):
            self._board.values[key] = fed.stored  # otherwise both tracks still share it, and their work

    @staticmethod
    def _precision(step: Step) -> float:
        if step.capture and step.reference and step.capture.quantized and not step.reference.integer:
            return _INT8_ROUNDING
        return max(float_rounding(side) for side in (step.capture, step.reference) if side)

    def _judge(self, step: Step, fed: feeding.Fed | None) -> None:
        assert step.aligned
        settings, span = self._options.of(step.name), step.span
        same_integers = bool(fed and fed.same_integers)
        tolerance = choose(*step.aligned, settings, same_integers)
        judge(step, tolerance)
        if not (span and step.errors and step.errors.max_abs) or settings.fixed:
            return
        if step.status == "differs" and "complex" not in step.aligned[1].dtype and tolerance.rtol:
            precision = max(self._precision(step), *(self._precisions.get(key, 0) for key in span.sources), 0)
            for wider in rounding.widenings(span, step.aligned[1], tolerance, precision):
                judge(step, wider)
                if step.status == "ok":
                    break
        if fed and same_integers and not step.errors.bad:
            if found := rounding.misrounded(span, fed.stored):
                self._misrounded.setdefault(step.name, []).append((step, found))

    def _measure_drift(self, step: Step, key: str) -> None:
        whole = self._reference(key, step.name, self._whole)
        if not (step.aligned and step.errors and step.tolerance and isinstance(whole, Value)):
            return
        got, want = step.aligned[0].real(), whole.real()
        if got.size != want.size or self._network.is_constant(key):
            return
        want = want.reshape(got.shape)
        shared = self._whole.values[key] is self._board.values[key]
        step.drift = step.errors if shared else measure(got, want, 0.0, 0.0, step.tolerance.step)
        is_output = (
            key == self._network.find(self._network.outputs[0].name) if self._network.outputs else False
        )
        if is_output and want.squeeze().ndim == 1 and want.size:
            self.top_class = top = self.top_class or TopClass(step.name)
            if top.name == step.name and self._options.run in (None, step.run):
                top.runs += 1
                if want.flat[got.argmax()] != want.max():
                    top.changed.append(step.run)

    def finish(self) -> list[Step]:
        """The steps of the chosen runs, once errors too small to tell in one have been weighed together."""
        chosen = self._options.run
        for runs in self._misrounded.values():
            runs = [(step, found) for step, found in runs if chosen in (None, step.run) and found.up.size]
            if runs and rounding.one_sided([found for _, found in runs]):
                for step, found in runs:
                    if step.status == "ok" and step.errors:
                        step.status = "differs"
                        step.note = (
                            f"{found.up.size} of {step.errors.count} values are a step off, one-sidedly"
                        )
        return [step for step in self.steps if chosen in (None, step.run)]


def _whole_runs(network: Network, captures: Runs, keys: Mapping[str, str]) -> Iterator[tuple[int, Run]]:
    """Each run, with a mark for the names that it lacks and other runs have."""
    inputs = [port.name for port in network.inputs]
    once = {name for name in set_up(captures) if keys.get(name) not in inputs}
    for number, run in captures.items():
        yield number, {**run, **{name: LACKING for name in keys if name not in run and name not in once}}


def _checked(
    network: Network, captures: Runs, keys: Mapping[str, str], options: Options, resets: bool
) -> _Checker:
    checker = _Checker(network, keys, options, resets)
    for number, run in _whole_runs(network, captures, keys):
        if options.run in (None, number) or (not resets and options.run is not None and number < options.run):
            checker.check(number, run)
    checker.steps = checker.finish()
    return checker


def _differing(checker: _Checker) -> int:
    return sum(step.status == "differs" for step in checker.steps)


def compare(captures: Runs, network: Network, options: Options) -> Comparison:
    """Check every captured name that the model has."""
    captured = step_order(captures.values())
    keys = {name: key for name in captured if (key := network.find(name)) is not None}
    known: dict[str | None, str] = {}  # one name for each tensor, in order
    for name in network.names():
        known.setdefault(network.find(name), name)
    inputs = [port.name for port in network.inputs]
    lacking = [name for name in inputs if name not in keys.values()]
    if not keys:
        raise no_match(captured, known.values())

    stateful = any(each.state for each in network.operators) and len(captures) > 1
    checker, notes = _checked(network, captures, keys, options, resets=not stateful), []
    if stateful and _differing(checker):  # a board may as well reset the state before each run
        afresh = _checked(network, captures, keys, options, resets=True)
        if _differing(afresh) < _differing(checker):
            checker, notes = afresh, ["the board seems to reset the model's state before each run"]

    places = {key: place for place, key in enumerate(known)}
    comparison = Comparison(
        checker.steps,
        sorted(keys, key=lambda name: places.get(keys[name], -1)),
        [name for name in captured if name not in keys],
        [name for key, name in known.items() if key not in {*keys.values()}],
        alone=True,
        top_class=checker.top_class,
        notes=notes,
    )
    if lacking and not comparison.compared:
        raise ValueError(f"the capture lacks the model's input: capture it as {listing(lacking)}")
    if not (comparison.compared or comparison.incomplete):
        raise no_match(step_order([[step.name for step in checker.steps]]), known.values(), fed=True)
    return comparison
