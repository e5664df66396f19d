"""The most memory that values take at once, if each lives from its first step to its last."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value")


@dataclass
class Step(Generic[Value]):
    """An operator; or, with no label, the graph's inputs before the first or its outputs after the last."""

    label: str | None
    values: Collection[Value]  # that it reads or writes
    inner: int = 0  # the peak of the graphs that it runs


def peak(steps: Sequence[Step[Value]], sizes: Mapping[Value, int]) -> tuple[int, str | None]:
    """The peak in bytes, and the first step that reaches it. Only the values in `sizes` count."""
    first: dict[Value, int] = {}
    last: dict[Value, int] = {}
    for at, step in enumerate(steps):
        for value in step.values:
            first.setdefault(value, at)
            last[value] = at
    change = [0] * (len(steps) + 1)
    for value in first:
        change[first[value]] += sizes.get(value, 0)
        change[last[value] + 1] -= sizes.get(value, 0)
    live = highest = 0
    label = None
    for step, growth in zip(steps, change):
        live += growth
        if live + step.inner > highest:
            highest, label = live + step.inner, step.label
    return highest, label
