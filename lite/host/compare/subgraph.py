"""The operators between one captured value and the next, which can be run again in other ways."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lite.host.compare.values import Absent, Value, from_spec
from lite.host.models.network import Array, Network, Operator, Values

Apply = Callable[[Operator, Values], dict[str, Array]]


def value_of(network: Network, key: str, values: Values) -> Value | Absent:
    """A tensor that has been computed, or a constant, with its type and quantization."""
    array = network.read(key, values)
    port = network.spec(key, values)
    if not isinstance(array, np.ndarray):
        return Absent("unchecked", f"it is not a tensor but {port.dtype}")
    return from_spec(array, port)


@dataclass(frozen=True)
class Subgraph:
    """How the tensor `key` is computed from `sources`, which the board captured."""

    network: Network
    key: str
    operators: list[Operator]  # in the order that they run
    sources: dict[str, Array]
    # The sources that had to be rounded to be fed, as they were before.
    unrounded: dict[str, Array] = field(default_factory=dict)

    @property
    def shown(self) -> list[Operator]:
        """The operators that a board has too."""
        return [each for each in self.operators if not each.converts] or self.operators

    def run(
        self, apply: Apply | None = None, values: Values | None = None, start: int = 0
    ) -> dict[str, Array]:
        """Every value on the way. `values` replaces the sources, and has what the first `start` gave."""
        found = dict(self.sources if values is None else values)
        for operator in self.operators[start:]:
            # A state, and an output that was captured, stay as they were given.
            results = (apply or self.network.apply)(operator, found)
            found.update({key: result for key, result in results.items() if key not in self.sources})
        return found

    def __str__(self) -> str:
        first, *others = self.shown
        if not others:
            return str(first)
        return f"operators {self.numbers()} ({first.kind} to {others[-1].kind})"

    def numbers(self) -> str:
        """Such as `3`, `3-7` or `3,5-7`. An operator that a board does not have leaves no gap."""
        places = {each.index: place for place, each in enumerate(self.network.operators)}
        stretches: list[list[int]] = []
        for operator in self.shown:
            last = places[stretches[-1][-1]] if stretches else None
            if last is not None and all(
                each.converts for each in self.network.operators[last + 1 : places[operator.index]]
            ):
                stretches[-1][1:] = [operator.index]
            else:
                stretches.append([operator.index])
        return ",".join("-".join(map(str, stretch)) for stretch in stretches)
