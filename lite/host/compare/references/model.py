"""Compare a capture with a model: run each captured step on the board's own values from before it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from lite.host.compare import fitting
from lite.host.compare.options import Options
from lite.host.compare.references.interface import Reference
from lite.host.compare.references.model_run import Pass
from lite.host.compare.result import Comparison, TopClass
from lite.host.compare.rounding import one_sided
from lite.host.compare.steps import Step
from lite.host.compare.subgraph import value_of
from lite.host.compare.values import LACKING, Runs, Value, captured_once, step_order
from lite.host.compare.wording import listing, no_match
from lite.host.models.network import Array, Network


def _weigh_together(steps: Sequence[Step]) -> None:
    """Errors of one step that are too few to tell in one run may be one-sided over all."""
    by_name: dict[str, list[Step]] = {}
    for step in steps:
        if step.misrounded and step.misrounded.up.size:
            by_name.setdefault(step.name, []).append(step)
    for runs in by_name.values():
        if one_sided([step.misrounded for step in runs if step.misrounded]):
            for step in runs:
                if step.status == "ok" and step.misrounded and step.errors:
                    share = f"{step.misrounded.up.size} of {step.errors.count}"
                    step.status, step.note = (
                        "differs",
                        f"the errors are one-sided: {share} values are a step off",
                    )


def _steps(
    network: Network, captures: Runs, keys: Mapping[str, str], options: Options, keep: bool
) -> list[Step]:
    """Those of the chosen runs. With `keep`, the model's state carries over from each run to the next."""
    inputs = [port.name for port in network.inputs]
    once = {name for name in captured_once(captures) if keys.get(name) not in inputs}
    steps: list[Step] = []
    latest = None
    for number, run in captures.items():
        chosen = options.run in (None, number)
        if chosen or keep:
            latest = Pass(network, options, number, latest if keep else None)
            lacking = {name: LACKING for name in keys if name not in run and name not in once}
            found = latest.check({**run, **lacking}, keys)
            steps += found if chosen else []
    _weigh_together(steps)
    return steps


def _differing(steps: Sequence[Step]) -> int:
    return sum(step.status == "differs" for step in steps)


def _top_class(network: Network, keys: Mapping[str, str], steps: Sequence[Step]) -> TopClass | None:
    """Of the model's first output, if that is a vector and was captured."""
    outputs = [network.find(port.name) for port in network.outputs[:1]]
    name = next((name for name, key in keys.items() if key in outputs), None)
    runs = [step for step in steps if step.name == name and step.top_changed is not None]
    return (
        TopClass(runs[0].name, len(runs), [step.run for step in runs if step.top_changed]) if runs else None
    )


def _compare(captures: Runs, network: Network, options: Options) -> Comparison:
    """Check every captured name that the model has."""
    captured = step_order(captures.values())
    keys = {name: key for name in captured if (key := network.find(name)) is not None}
    known: dict[str | None, str] = {}  # one name for each tensor, in order
    for name in network.names():
        known.setdefault(network.find(name), name)
    if not keys:
        raise no_match(captured, known.values())

    stateful = any(each.state for each in network.operators) and len(captures) > 1 and options.keeps_state
    steps, notes = _steps(network, captures, keys, options, keep=stateful), []
    if stateful and _differing(steps):
        afresh = _steps(network, captures, keys, options, keep=False)
        if _differing(afresh) < _differing(steps):
            steps, notes = afresh, ["the board seems to reset the model's state before each run"]

    places, found = {key: place for place, key in enumerate(known)}, {*keys.values()}
    comparison = Comparison(
        steps,
        sorted(keys, key=lambda name: places.get(keys[name], -1)),
        [name for name in captured if name not in keys],
        [name for key, name in known.items() if key not in found],
        against_model=True,
        top_class=_top_class(network, keys, steps),
        notes=notes,
        keeps_state=options.keeps_state and not notes,
    )
    if not comparison.compared:
        if lacking := [port.name for port in network.inputs if port.name not in found]:
            raise ValueError(f"the capture lacks the model's input: capture it as {listing(lacking)}")
        if not comparison.incomplete:
            raise no_match(
                captured if options.run is None else captures[options.run], known.values(), fed=True
            )
    return comparison


class ModelReference(Reference):
    """A .tflite or ONNX model."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.inputs = network.inputs
        self.outputs = [spec.name for spec in network.outputs]
        self.has_state = any(operator.state for operator in network.operators)

    def meaning(self, name: str) -> Hashable:
        return self.network.find(name) or name, self.network.stands_for_floats(name)

    def evaluate(self, runs: Runs, keep_state: bool = True) -> Runs:
        network = self.network
        found: Runs = {}
        values: dict[str, Array] = {}
        for number, run in runs.items():
            values = values if keep_state else {}
            by_key = {network.find(name): value for name, value in run.items()}
            for spec in network.inputs:
                value = by_key.get(spec.name)
                if not isinstance(value, Value):
                    raise ValueError(f"run {number} lacks the model's input {spec.name}")
                values[spec.name] = fitting.as_input(value, spec).stored
            for operator in network.operators:
                values.update(network.apply(operator, values))
            found[number] = {
                name: value_of(network, network.find(name) or name, values) for name in self.outputs
            }
        return found

    def check(self, captures: Runs, options: Options) -> Comparison:
        return _compare(captures, self.network, options)
