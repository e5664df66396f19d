"""Compute a step again with a mistake made on purpose: in what the reference is fed, or in its operators."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Optional

from lite.host.compare.references.interface import Reference
from lite.host.compare.steps import Step
from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.values import Array, Runs, Value
from lite.host.models.network import NO_CHANGES, Arithmetic, Changes

# From a run's inputs, the stored elements of the tensors that are fed in their place.
Feed = Callable[[Mapping[str, Value]], Mapping[str, Array]]
# From the index of a step and an arithmetic, the step's real values; None if they cannot be computed.
Predict = Callable[[int, Optional[Arithmetic]], Optional[Array]]

# Work is counted in values computed, of which an engine does some 25 million a second.
_WORK_PER_OPERATOR = 3_000
_WORK_PER_REQUEST = 20_000
_WORK_PER_KERNEL = 60_000  # that has to be made first
_RUNS_KEPT = 32  # with all their inner values


def _real(step: Step, stored: Array) -> Array | None:
    """The real values of a step's reference, if it stored these."""
    assert step.aligned
    reference = step.aligned[1]
    if stored.size != reference.stored.size:
        return None
    return replace(reference, stored=stored.reshape(reference.shape)).real()


class Rerun:
    """The runs of one name, against a reference that is only called: a function, or recorded values."""

    arithmetics: Sequence[Arithmetic | None] = (None,)
    in_order = False  # whether a run can only be computed after those before it
    work = 0  # that was done so far

    def __init__(self, steps: Sequence[Step], reference: Reference, captures: Runs) -> None:
        self.steps = steps
        self._reference, self._captures = reference, captures

    def inputs(self, index: int) -> dict[str, Value]:
        """The inputs that the step is computed from, and which may be altered."""
        if self._reference.has_state:  # a function's state cannot be put back
            return {}
        run = self._captures.get(self.steps[index].run, {})
        found = {spec.name: run.get(spec.name) for spec in self._reference.inputs}
        return {name: value for name, value in found.items() if isinstance(value, Value)}

    def unaltered(self, index: int, arithmetic: Arithmetic | None) -> Array | None:
        aligned = self.steps[index].aligned
        return aligned and aligned[1].real()

    def when_fed(self, feed: Feed) -> Predict:
        def predict(index: int, arithmetic: Arithmetic | None) -> Array | None:
            step, inputs = self.steps[index], self.inputs(index)
            try:
                fed = {name: replace(inputs[name], stored=stored) for name, stored in feed(inputs).items()}
                result = self._reference.evaluate({step.run: {**inputs, **fed}})[step.run].get(step.name)
            except ValueError:  # the function refuses such an input
                return None
            return _real(step, result.stored) if isinstance(result, Value) else None

        return predict


class ModelRerun(Rerun):
    """The same against a model, in which each run has a subgraph."""

    def __init__(self, steps: Sequence[Step], reference: Reference, captures: Runs, keep_state: bool) -> None:
        super().__init__(steps, reference, captures)
        self._subgraphs = [step.subgraph for step in steps if step.subgraph]
        # Some runs may have more captured than others, and those narrow the fault down.
        self.subgraph = subgraph = min(self._subgraphs, key=lambda subgraph: len(subgraph.operators))
        self.network = subgraph.network
        self.in_order = keep_state and subgraph.has_state
        self.arithmetics = list(self.network.arithmetics) if subgraph.is_quantized else [None]
        self.inner_values = lru_cache(_RUNS_KEPT)(self._inner_values)
        self._unaltered = cache(self._predictor(NO_CHANGES, feed=None))
        self._sizes: dict[str, int] = {}

    def inputs(self, index: int) -> dict[str, Value]:
        sources = self._subgraphs[index].sources
        names = [spec.name for spec in self.network.inputs if spec.name in self.subgraph.sources]
        found = {name: value_of(self.network, name, sources) for name in names if name in sources}
        return {name: value for name, value in found.items() if isinstance(value, Value)}

    def unaltered(self, index: int, arithmetic: Arithmetic | None) -> Array | None:
        if arithmetic in (None, self._subgraphs[index].arithmetic):
            return super().unaltered(index, arithmetic)
        return self._unaltered(index, arithmetic)

    def when_fed(self, feed: Feed) -> Predict:
        return self._predictor(NO_CHANGES, feed)

    def when_altered(self, changes: Changes) -> Predict:
        return self._predictor(changes, feed=None)

    def _inner_values(self, index: int, arithmetic: Arithmetic | None) -> dict[str, Array]:
        """Every tensor of one run, from the reset state. It raises CannotRun."""
        subgraph = self._subgraphs[index]
        keys = [key for operator in subgraph.operators for key in operator.outputs]
        (values,) = self.network.compute([subgraph.sources], keys, arithmetic=arithmetic)
        self._sizes.update({key: getattr(value, "size", 0) for key, value in values.items()})
        self._count_work(subgraph, subgraph.sources)
        return {**values, **subgraph.sources}

    def _values_before(self, index: int, arithmetic: Arithmetic | None, first: int) -> dict[str, Array]:
        """The tensors that the operators before `first` give, so that only the rest need run again."""
        subgraph, values = self._subgraphs[index], self.inner_values(index, arithmetic)
        keys = [key for operator in subgraph.operators if operator.index < first for key in operator.outputs]
        if self.arithmetics != [None]:  # a layer of a QDQ graph must start from its integers
            keys = [key for key in keys if self.network.spec(key, values).scale is not None]
        return {key: values[key] for key in keys}

    def _count_work(self, subgraph: Subgraph, given: Mapping[str, Array]) -> None:
        self.work += _WORK_PER_REQUEST
        for operator in self.network.subgraph(given, [subgraph.key]):
            self.work += _WORK_PER_OPERATOR + sum(self._sizes.get(key, 0) for key in operator.outputs)

    def _predictor(self, changes: Changes, feed: Feed | None) -> Predict:
        computed: dict[Arithmetic | None, dict[int, Array]] = {}

        def given(index: int, arithmetic: Arithmetic | None) -> dict[str, Array]:
            subgraph = self._subgraphs[index]
            values = {**subgraph.sources, **(feed(self.inputs(index)) if feed else {})}
            is_first_try = not computed[arithmetic]  # all mistakes get theirs on the same run
            if changes and is_first_try and not subgraph.has_state:
                values.update(self._values_before(index, arithmetic, min(changes)))
            self._count_work(subgraph, values)
            return values

        def predict(index: int, arithmetic: Arithmetic | None) -> Array | None:
            if arithmetic not in computed:
                self.work += _WORK_PER_KERNEL * len(changes)
            done = computed.setdefault(arithmetic, {})
            if index not in done:
                indexes = range(len(self.steps))[: 2 * index + 1] if self.in_order else [index]
                key = self._subgraphs[index].key
                try:
                    runs = [given(index, arithmetic) for index in indexes]
                    results = self.network.compute(runs, [key], arithmetic=arithmetic, changes=changes)
                except ValueError:  # the engine refuses the mistake
                    return None
                if not self.in_order:
                    done.clear()
                done.update({index: result[key] for index, result in zip(indexes, results)})
            return _real(self.steps[index], done[index])

        return predict
