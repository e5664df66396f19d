"""A .tflite or ONNX model as the reference."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from lite.host.compare import fitting
from lite.host.compare.causes.diagnosis import Cause, Diagnosis
from lite.host.compare.measure import measure
from lite.host.compare.options import KEEP, Options
from lite.host.compare.references.interface import Reference
from lite.host.compare.references.model_walk import Column, Walk
from lite.host.compare.result import Comparison, TopClass
from lite.host.compare.series import best_match
from lite.host.compare.steps import Step, pair
from lite.host.compare.subgraph import value_of
from lite.host.compare.values import LACKING, Absent, Runs, Value, captured_once, step_order
from lite.host.compare.wording import listing, no_match
from lite.host.models.network import Arithmetic, Array, CannotRun, Network

_IF_RESET = "if the model's state is reset before each run"


def _badness(comparison: Comparison) -> tuple[int, int]:
    return len(comparison.runs_with("differs")), len(comparison.runs_with("undecided"))


def _blame_lost_state(comparison: Comparison) -> None:
    """Fail the first step that is off, where resetting the state is known to give the board's values."""
    for runs in comparison.by_name.values():
        if off := [step for step in runs if step.status in ("differs", "undecided")]:
            cause = Cause("lost_state", "the board resets the model's state before each run: keep it")
            comparison.fail(off, Diagnosis([cause], len(off), reproduced=True))
            return


class ModelReference(Reference):
    """Each captured step is computed from the board's own values before it, so a fault shows once."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.inputs = network.inputs
        self.outputs = [spec.name for spec in network.outputs]
        self.has_state = network.has_state
        self._output_keys = {name: network.find(name) or name for name in self.outputs}
        self._makers = {key: operator for operator in network.operators for key in operator.outputs}

    def meaning(self, name: str) -> Hashable:
        return self.network.find(name) or name, self.network.stands_for_floats(name)

    def evaluate(self, runs: Runs, keep_state: bool = True) -> Runs:
        network = self.network
        by_key = [{network.find(name): value for name, value in run.items()} for run in runs.values()]
        fed: list[dict[str, Array]] = [{} for _ in runs]
        for spec in network.inputs:
            values = [value for run in by_key if isinstance(value := run.get(spec.name), Value)]
            if len(values) < len(runs):
                raise ValueError(f"a run lacks the model's input {spec.name}")
            for inputs, fitted in zip(fed, fitting.as_inputs(values, spec)):
                inputs[spec.name] = fitted.stored
        keys = self._output_keys
        results = network.compute(fed, list(dict.fromkeys(keys.values())), keep_state=keep_state)
        return {
            number: {name: value_of(network, key, {**inputs, **result}) for name, key in keys.items()}
            for number, inputs, result in zip(runs, fed, results)
        }

    def check(self, captures: Runs, options: Options) -> Comparison:
        as_asked = self._check(captures, options, options.keeps_state)
        if not (self.has_state and options.keeps_state and len(captures) > 1 and any(_badness(as_asked))):
            return as_asked
        reset = self._check(captures, options, keep_state=False)
        if options.state == KEEP:
            if not any(_badness(reset)):
                _blame_lost_state(as_asked)
            return as_asked
        if _badness(reset) >= _badness(as_asked):
            return as_asked
        if any(_badness(reset)):
            reset.notes.append(f"the board agrees better {_IF_RESET}, so it is compared that way")
        else:
            reset.doubt = (
                f"the board agrees only {_IF_RESET}, which is right for separate samples and wrong for "
                "a stream: give --state reset or --state keep to decide"
            )
        return reset

    def _check(self, captures: Runs, options: Options, keep_state: bool) -> Comparison:
        """Check every captured name that the model has."""
        network = self.network
        captured = step_order(captures.values())
        keys = {name: key for name in captured if (key := network.find(name)) is not None}
        known: dict[str | None, str] = {}  # one name for each tensor, in order
        for name in network.names():
            known.setdefault(network.find(name), name)
        if not keys:
            raise no_match(captured, known.values())

        chosen = [number for number in captures if options.run in (None, number)]
        walked = list(captures) if self.has_state and keep_state else chosen
        walk = Walk(network, walked, options, keep_state)
        walk.check(self._columns(captures, keys, walked))
        # What is damaged is reported even under a name that the model lacks, which may be what was lost.
        damaged = [
            pair(number, name, value, LACKING)
            for number in chosen
            for name, value in captures[number].items()
            if isinstance(value, Absent) and name not in keys
        ]
        steps = [step for step in damaged + walk.steps if options.run in (None, step.run)]
        positions = {number: position for position, number in enumerate(captures)}
        steps.sort(key=lambda step: positions[step.run])

        places = {key: place for place, key in enumerate(known)}
        found = set(keys.values())
        comparison = Comparison(
            steps,
            order=sorted(keys, key=lambda name: places.get(keys[name], -1)),
            only_in_capture=[name for name in captured if name not in keys],
            only_in_reference=[name for key, name in known.items() if key not in found],
            against_model=True,
            keeps_state=keep_state or not self.has_state,
        )
        if not comparison.compared:
            if lacking := [spec.name for spec in network.inputs if spec.name not in found]:
                raise ValueError(f"the capture lacks the model's input: capture it as {listing(lacking)}")
            if not comparison.incomplete:
                names = captured if options.run is None else captures[options.run]
                raise no_match(names, known.values(), fed=True)
        arithmetic = self._name_arithmetic(comparison, walk)
        self._measure_drift(steps, walk, walked, arithmetic, keep_state)
        comparison.top_class = self._top_class(comparison, keys)
        return comparison

    def _columns(
        self, captures: Runs, keys: Mapping[str, str], runs: list[int]
    ) -> dict[str, dict[str, Column]]:
        """For each tensor and each of its names, the capture of each run."""
        inputs = [spec.name for spec in self.network.inputs]
        once = {name for name in captured_once(captures) if keys.get(name) not in inputs}
        columns: dict[str, dict[str, Column]] = {}
        for name, key in keys.items():
            integers = self._integers_behind(key)
            if integers and integers not in keys.values():
                key = integers
            expected = [run for run in runs if name in captures[run] or name not in once]
            columns.setdefault(key, {})[name] = {run: captures[run].get(name, LACKING) for run in expected}
        return columns

    def _integers_behind(self, key: str) -> str | None:
        """What a DEQUANTIZE made a tensor from, so that its errors can be counted in steps."""
        maker = self._makers.get(key)
        if maker is None or maker.kind != "DEQUANTIZE" or maker.inputs[0] not in self._makers:
            return None
        return None if self.network.spec(maker.inputs[0], {}).scale is None else maker.inputs[0]

    def _name_arithmetic(self, comparison: Comparison, walk: Walk) -> Arithmetic | None:
        """Say which one arithmetic all the quantized steps match, if they all passed."""
        if not walk.quantized or comparison.runs_with("differs", "undecided"):
            return None
        arithmetic = best_match(walk.quantized, self.network.arithmetics)
        if arithmetic:
            comparison.arithmetic, comparison.match = arithmetic.name, f"matches {arithmetic.title}"
            if any(any(series.mismatches(arithmetic)) for series in walk.quantized):
                comparison.match += " to within a step"
        return arithmetic

    def _measure_drift(
        self, steps: list[Step], walk: Walk, runs: list[int], arithmetic: Arithmetic | None, keep_state: bool
    ) -> None:
        """Compare each step with the model as it runs on the input alone."""
        network = self.network
        inputs = {run: given for run in runs if len(given := walk.inputs(run)) == len(network.inputs)}
        later = []  # the steps that start from other captured values too
        for step in steps:
            if step.subgraph and step.errors and step.aligned and step.run in inputs:
                if step.subgraph.sources.keys() <= inputs[step.run].keys():
                    _set_drift(step, step.aligned[1])
                else:
                    later.append((step, step.subgraph))
        if not later:
            return
        keys = list({key: None for _, subgraph in later for key in subgraph.last.outputs})
        arithmetic = arithmetic or later[0][1].arithmetic
        try:
            results = network.compute(
                list(inputs.values()), keys, arithmetic=arithmetic, keep_state=keep_state
            )
        except CannotRun:
            return
        by_run = {run: {**inputs[run], **values} for run, values in zip(inputs, results)}
        for step, subgraph in later:
            if isinstance(whole := value_of(network, subgraph.key, by_run[step.run]), Value):
                _set_drift(step, whole)

    def _top_class(self, comparison: Comparison, keys: Mapping[str, str]) -> TopClass | None:
        """Of the model's first output, if that is a vector and was captured."""
        for name, key in keys.items():
            if key in list(self._output_keys.values())[:1]:
                steps = [step for step in comparison.by_name.get(name, ()) if step.top_changed is not None]
                changed = [step.run for step in steps if step.top_changed]
                return TopClass(name, len(steps), changed) if steps else None
        return None


def _set_drift(step: Step, whole: Value) -> None:
    assert step.aligned and step.tolerance
    got, want = step.aligned[0].real(), whole.real()
    if got.size != want.size:
        return
    if whole is step.aligned[1]:
        step.drift = step.errors
    else:
        step.drift = measure(got, want.reshape(got.shape), atol=0, rtol=0, step=step.tolerance.step)
    if want.squeeze().ndim == 1 and want.size:
        step.top_changed = bool(want.flat[got.argmax()] != want.max())
