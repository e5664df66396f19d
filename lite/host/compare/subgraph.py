"""The operators between one captured value and the next."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from lite.host.compare.values import Absent, Value, from_spec
from lite.host.models.network import Arithmetic, Array, Network, Operator, Values


def value_of(network: Network, key: str, values: Values) -> Value | Absent:
    """A tensor that has been computed, or a constant, with its type and quantization."""
    array = network.read(key, values)
    spec = network.spec(key, values)
    if not isinstance(array, (np.ndarray, np.generic)):
        return Absent("unchecked", f"it is not a tensor but {spec.dtype}")
    return from_spec(np.asarray(array), spec)


def computes(operator: Operator) -> bool:
    """Whether an operator makes new values, and so may magnify an error that reaches it."""
    return operator.alone and not (operator.moves or operator.converts or operator.kind == "DEQUANTIZE")


@dataclass(frozen=True)
class Subgraph:
    """How the tensor `key` is computed in one run from `sources`, which the board captured."""

    network: Network
    key: str
    operators: list[Operator]  # in the order that they run
    sources: dict[str, Array]
    # The sources that had to be rounded to be fed, as they were before.
    unrounded: dict[str, Array] = field(default_factory=dict)
    # For the sources that were read from printed digits, how far each value may be from the board's.
    printed: dict[str, Array] = field(default_factory=dict)
    arithmetic: Arithmetic | None = None  # the known one that is nearest to the board

    @property
    def shown(self) -> list[Operator]:
        """The operators that a board has too."""
        return [operator for operator in self.operators if not operator.converts] or self.operators

    @property
    def last(self) -> Operator:
        """The operator that gives the tensor. Others may follow it, to write a state."""
        return next(operator for operator in self.operators if self.key in operator.outputs)

    @property
    def has_state(self) -> bool:
        return any(operator.state for operator in self.operators)

    @property
    def caveat(self) -> str:
        """Why no engine computes these operators as a board does, if none does."""
        return next((operator.caveat for operator in self.operators if operator.caveat), "")

    @property
    def is_quantized(self) -> bool:
        """Whether the result depends on an integer arithmetic."""
        return any(self._quantizes(operator) and not operator.moves for operator in self.operators)

    @property
    def rounds_inside(self) -> bool:
        """Whether values are rounded to integers and then computed with, so that errors can grow."""
        on_grid = all(self._has_scale(key) for key in self.sources)  # quantizing them again changes nothing
        rounded = False
        for operator in self.operators:
            if computes(operator):
                if rounded or (operator.state and self._quantizes(operator)):
                    return True
                on_grid = False
            rounded = rounded or (self._quantizes(operator) and not on_grid)
        return False

    def _has_scale(self, key: str) -> bool:
        return self.network.spec(key, self.sources).scale is not None

    def _quantizes(self, operator: Operator) -> bool:
        return operator.kind == "DynamicQuantizeLinear" or any(map(self._has_scale, operator.outputs))

    def __str__(self) -> str:
        first, *others = self.shown
        if not others:
            return str(first)
        return f"operators {self.numbers()} ({first.kind} to {others[-1].kind})"

    def numbers(self) -> str:
        """Such as `3`, `3-7` or `3,5-7`. An operator that a board does not have leaves no gap."""
        shown = {operator.index for operator in self.shown}
        stretches: list[list[int]] = []
        after_gap = True
        for operator in self.network.operators:
            if operator.index not in shown:
                after_gap = after_gap or not operator.converts
            elif after_gap:
                stretches.append([operator.index])
                after_gap = False
            else:
                stretches[-1][1:] = [operator.index]
        return ",".join("-".join(map(str, stretch)) for stretch in stretches)
