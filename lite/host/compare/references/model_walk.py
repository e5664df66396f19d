"""Take a capture through a model, computing each tensor from the board's own values before it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from lite.host.compare import fitting
from lite.host.compare.judging import Judge, precision_of
from lite.host.compare.options import Options
from lite.host.compare.series import Computed, Series, best_match
from lite.host.compare.steps import Step, judge, pair
from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.tolerance import choose
from lite.host.compare.values import Absent, Value
from lite.host.models.network import Array, CannotRun, EngineCrashed, Network, TensorSpec

Column = dict[int, "Value | Absent"]  # the captures of one name, by run

_STATE_UNKNOWN = "the model's state is not known, since an earlier run lacks a value"


class Walk:
    """`steps` is the outcome, and `quantized` has the series in which an arithmetic has a part."""

    def __init__(self, network: Network, runs: list[int], options: Options, keep_state: bool) -> None:
        self._network, self._options, self._keep_state = network, options, keep_state
        self._arithmetics = list(network.arithmetics)  # the last to match comes first
        self._given: dict[int, dict[str, fitting.Fed]] = {run: {} for run in runs}  # to go on from
        self._precisions: dict[str, float] = {}  # of those
        self.steps: list[Step] = []
        self.quantized: list[Series] = []

    def inputs(self, run: int) -> dict[str, Array]:
        """The model's inputs that were given for `run`, by name."""
        given = self._given[run]
        return {spec.name: given[spec.name].stored for spec in self._network.inputs if spec.name in given}

    def check(self, columns: Mapping[str, Mapping[str, Column]]) -> None:
        """`columns` has, for each tensor's key, the names that it was captured under."""
        network = self._network
        input_keys = [spec.name for spec in network.inputs]
        fed_names = [self._feed(spec, columns.get(spec.name, {})) for spec in network.inputs]
        # Only now, since one input may be another's scale.
        for key in [*filter(network.is_constant, columns), *input_keys]:
            for name, column in columns.get(key, {}).items():
                for run, capture in column.items():
                    self.steps.append(self._given_step(run, key, name, capture, fed=name in fed_names))
        for operator in network.operators:
            for key in operator.outputs:
                for name, column in columns.get(key, {}).items():
                    self._check_computed(key, name, column)

    def _feed(self, spec: TensorSpec, columns: Mapping[str, Column]) -> str | None:
        """Feed an input from the first name that it was captured under, and return that."""
        for name, column in columns.items():
            values = {run: value for run, value in column.items() if isinstance(value, Value)}
            for run, fed in zip(values, fitting.as_inputs(list(values.values()), spec)):
                self._given[run][spec.name] = fed
            return name
        return None

    def _given_step(self, run: int, key: str, name: str, capture: Value | Absent, fed: bool) -> Step:
        """The step of an input or a constant, which no operator computes."""
        if isinstance(capture, Absent) or not fed:
            return self._judged(pair(run, name, capture, self._given_value(run, key, name)))
        # An input's integers are fed as they are, and so must mean what the model takes them to.
        spec = self._network.spec(key, {})
        if capture.quantized and capture.dtype == spec.dtype and isinstance(spec.scale, float):
            step = self._judged(pair(run, name, capture, self._given_value(run, key, name)))
            if step.status == "differs":
                reading = f"scale {spec.scale:.7g} and zero point {spec.zero_point}"
                return replace(step, note=f"the model reads these integers with {reading}")
        return Step(run, name, "input", capture=capture)

    def _given_value(self, run: int, key: str, name: str) -> Value | Absent:
        network, inputs = self._network, self.inputs(run)
        if any(key in operator.state for operator in network.operators):
            return Absent("unchecked", "it is a state, which changes in the course of a run")
        if not (key in inputs or network.is_constant(key)):
            return Absent("unchecked", f"input {key!r} did not arrive whole")
        try:
            value = value_of(network, key, inputs)
        except CannotRun as error:
            return Absent("unchecked", str(error))
        if isinstance(value, Value):
            return replace(value, stands_for_floats=network.stands_for_floats(name))
        return value

    def _judged(self, step: Step) -> Step:
        if step.aligned:
            capture, reference = step.aligned
            same_integers = capture.quantized and capture.dtype == reference.dtype
            judge(step, choose(capture, reference, self._options.settings(step.name), same_integers))
        return step

    def _subgraphs(self, key: str, column: Column) -> Iterator[dict[int, Subgraph]]:
        """The subgraph of each run, in groups that have the same tensors to start from."""
        groups: dict[tuple[str, ...], list[int]] = {}
        for run in column:
            groups.setdefault(tuple(name for name in self._given[run] if name != key), []).append(run)
        for given, runs in groups.items():
            operators = self._network.subgraph(given, [key])
            used = {name for operator in operators for name in operator.inputs}
            group = {}
            for run in runs:
                sources = {
                    name: fed for name, fed in self._given[run].items() if name in used and name != key
                }
                group[run] = Subgraph(
                    self._network,
                    key,
                    operators,
                    {name: fed.stored for name, fed in sources.items()},
                    {name: fed.unrounded for name, fed in sources.items() if fed.unrounded is not None},
                    {name: fed.printed for name, fed in sources.items() if fed.printed is not None},
                )
            yield group

    def _check_computed(self, key: str, name: str, column: Column) -> None:
        floats = self._network.stands_for_floats(name) or self._network.find(name) != key
        for group in list(self._subgraphs(key, column)):
            runs = list(group)
            if self._keep_state and group[runs[0]].has_state:  # it must see every run from the first
                runs = list(takewhile(group.__contains__, self._given))
                for run in group.keys() - {*runs}:
                    self._leave_unchecked(run, name, column[run], group[run], _STATE_UNKNOWN)
            if not runs:
                continue
            captures = {run: column[run] for run in runs}
            try:
                self._check_series(
                    Series(name, captures, [group[run] for run in runs], floats, self._keep_state)
                )
            except EngineCrashed:
                raise
            except CannotRun as error:
                for run in runs:
                    self._leave_unchecked(run, name, column[run], group[run], str(error))

    def _check_series(self, series: Series) -> None:
        runs = self._nearest(series)
        source_precision = max(
            (self._precisions.get(key, 0.0) for key in series.subgraph.sources), default=0.0
        )
        Judge(series, runs, source_precision).judge(self._options.settings(series.name))
        if series.subgraph.is_quantized:
            self.quantized.append(series)
        key = series.subgraph.key
        for run in runs:
            self.steps.append(run.step)
            if run.fed:  # the first name that the model can go on from stands for the tensor
                self._given[run.step.run].setdefault(key, run.fed)
                self._precisions.setdefault(key, precision_of(run.step))

    def _nearest(self, series: Series) -> list[Computed]:
        """The series in the arithmetic that the board matches, or else comes nearest to."""
        arithmetics = self._arithmetics
        series.computed(arithmetics[0], count=1)  # what the engine cannot run is not tried in other ways
        if not series.subgraph.is_quantized:
            return series.computed(arithmetics[0])
        match = best_match([series], arithmetics)
        if match is None:
            return series.computed(min(arithmetics, key=series.distance))
        arithmetics.insert(0, arithmetics.pop(arithmetics.index(match)))
        return series.computed(match)

    def _leave_unchecked(
        self, run: int, name: str, capture: Value | Absent, subgraph: Subgraph, reason: str
    ) -> None:
        """The operators could not be run, but those after them may still start from the capture."""
        step = pair(run, name, capture, Absent("unchecked", reason))
        step.subgraph = subgraph
        self.steps.append(step)
        if isinstance(capture, Absent):
            return
        spec = self._network.spec(subgraph.key, subgraph.sources)
        if spec.dtype == "undefined":
            spec = replace(spec, dtype=capture.dtype)
        with suppress(ValueError):
            self._given[run].setdefault(subgraph.key, fitting.as_input(capture, spec))
