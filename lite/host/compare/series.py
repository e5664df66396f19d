"""One captured name over many runs, computed under each known arithmetic until one matches the board."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite.host.compare import fitting, measure
from lite.host.compare.options import Settings
from lite.host.compare.steps import Step, pair
from lite.host.compare.subgraph import Subgraph, value_of
from lite.host.compare.tolerance import choose
from lite.host.compare.values import Absent, Value
from lite.host.models.network import Arithmetic, Array, CannotRun, Values

_FIRST_RUNS = 4  # most wrong arithmetics show in so few
_GROWTH = 4  # of the number of runs, while one still matches


@dataclass
class Computed:
    """One run of a series under one arithmetic."""

    step: Step  # not yet judged
    values: Values  # the sources, and the last operator's inputs and outputs
    fed: fitting.Fed | None  # the capture in the model's type, if it fits that


class Series:
    """The runs of one name that have the same operators between it and the captured values before it."""

    def __init__(
        self,
        name: str,
        captures: dict[int, Value | Absent],
        subgraphs: Sequence[Subgraph],
        stands_for_floats: bool,
        keep_state: bool,
    ) -> None:
        self.name, self.subgraph, self.keep_state = name, subgraphs[0], keep_state
        self._captures, self._subgraphs = list(captures.items()), subgraphs
        self._stands_for_floats = stands_for_floats
        self._computed: dict[Arithmetic, list[Computed]] = {}

    def computed(self, arithmetic: Arithmetic, count: int | None = None) -> list[Computed]:
        """The first `count` runs, or all. It raises CannotRun."""
        done = self._computed.setdefault(arithmetic, [])
        subgraphs = self._subgraphs[:count]
        if len(done) < len(subgraphs):
            if self.keep_state and self.subgraph.has_state:  # each request starts from the reset state
                done.clear()
            subgraphs = subgraphs[len(done) :]
            results = self.subgraph.network.compute(
                [subgraph.sources for subgraph in subgraphs],
                self._wanted(),
                arithmetic=arithmetic,
                keep_state=self.keep_state,
            )
            for (run, capture), subgraph, values in zip(self._captures[len(done) :], subgraphs, results):
                subgraph = replace(subgraph, arithmetic=arithmetic)
                done.append(self._paired(run, capture, subgraph, {**subgraph.sources, **values}))
        return done[:count]

    def _wanted(self) -> list[str]:
        """The tensor, and what tells its scale and how it was rounded."""
        subgraph, last = self.subgraph, self.subgraph.last
        if last.state or not last.alone:
            return [subgraph.key]
        inputs = [key for key in last.inputs if not subgraph.network.is_constant(key)]
        return [*last.outputs, *(key for key in inputs if key not in subgraph.sources)]

    def _paired(self, run: int, capture: Value | Absent, subgraph: Subgraph, values: Values) -> Computed:
        reference = value_of(subgraph.network, subgraph.key, values)
        if isinstance(reference, Value):
            reference = replace(reference, stands_for_floats=self._stands_for_floats)
        step = pair(run, self.name, capture, reference)
        step.subgraph = subgraph
        fed = None
        if step.aligned and step.reference and not step.misshapen:
            fed = fitting.as_computed(step.aligned[0].reshaped(step.reference.shape), step.reference)
        return Computed(step, values, fed)

    def mismatches(self, arithmetic: Arithmetic) -> Iterator[float]:
        """For each run in turn, how many values are a step off; inf if any is further."""
        done, count = 0, _FIRST_RUNS
        try:
            while done < len(self._captures):
                yield from map(_mismatches, self.computed(arithmetic, count)[done:])
                done, count = count, count * _GROWTH
        except CannotRun:
            yield math.inf

    def distance(self, arithmetic: Arithmetic) -> float:
        """The sum of the squared errors of the first runs."""
        try:
            pairs = [run.step.aligned for run in self.computed(arithmetic, _FIRST_RUNS) if run.step.aligned]
        except CannotRun:
            return math.inf
        errors = (np.subtract(got.real(), want.real(), dtype=np.float64) for got, want in pairs)
        return sum(float(np.nansum(np.square(error))) for error in errors)


def steps_off(computed: Computed) -> Array | None:
    """The board's integers less the reference's, but for what printing explains. None for other types."""
    reference, fed = computed.step.reference, computed.fed
    if not (fed and reference and reference.quantized):
        return None
    errors = np.subtract(fed.stored, reference.stored, dtype=np.float64)
    if fed.printed is not None:
        errors = np.where(np.abs(errors) <= np.round(fed.printed), 0, errors)
    return errors


def _mismatches(computed: Computed) -> float:
    step = computed.step
    if not step.aligned:
        return math.inf if step.misshapen else 0
    errors = steps_off(computed)
    if errors is not None:
        return int(np.count_nonzero(errors)) if measure.peak(errors) <= 1 else math.inf
    tolerance = choose(*step.aligned, Settings())
    got, want = (side.real() for side in step.aligned)
    return 0 if measure.agree(got, want, tolerance.floor(), tolerance.rtol) else math.inf


def best_match(all_series: Sequence[Series], arithmetics: Sequence[Arithmetic]) -> Arithmetic | None:
    """Of the arithmetics that are within a step in every run, the first with the fewest mismatches."""
    best, fewest = None, math.inf
    for arithmetic in arithmetics:
        total = 0.0
        for count in (count for series in all_series for count in series.mismatches(arithmetic)):
            total += count
            if total >= fewest:
                break
        else:
            best, fewest = arithmetic, total
        if not fewest:
            break
    return best
