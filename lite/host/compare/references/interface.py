"""The one interface of recorded values, a model and a Python function."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

from lite.host.compare.options import Options
from lite.host.compare.references import by_name
from lite.host.compare.result import Comparison
from lite.host.compare.values import Runs
from lite.host.models.network import TensorSpec


class Reference(ABC):
    """Gives the values that a board should have. A new kind needs only `evaluate`, and these attributes."""

    inputs: Sequence[TensorSpec] = ()  # what `evaluate` reads from each run
    outputs: Sequence[str] = ()  # the names of what a board's function returns, in order
    has_state = False  # whether a run's values depend on the runs before it

    @abstractmethod
    def evaluate(self, runs: Runs, keep_state: bool = True) -> Runs:
        """Each run's values, from its inputs alone. They include the outputs, and are in step order."""

    def meaning(self, name: str) -> Hashable:
        """Something that is equal for two names if they stand for the same value."""
        return name

    def check(self, captures: Runs, options: Options) -> Comparison:
        """Judge each captured value. This looks for no causes."""
        expected = self.evaluate(captures, options.keeps_state)
        return by_name.check(captures, expected, options, inputs=[spec.name for spec in self.inputs])
