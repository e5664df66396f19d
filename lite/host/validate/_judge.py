"""Ask `lite diff` about some samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from lite.host._common.capture import Captured
from lite.host._models.engines.network import Network
from lite.host.diff import check


@dataclass(frozen=True)
class Verdict:
    """What differs, where it starts, and why."""

    differing: frozenset[int] = frozenset()  # samples
    first: str | None = None  # the name of a step
    sample: int | None = None  # in which that was diagnosed
    note: str = ""  # how it differs
    cause: str | None = None
    kind: str | None = None
    incomplete: str | None = None  # what could not be compared
    unknown: list[str] = field(default_factory=list)  # captured names that the model lacks


def judge(network: Network, runs: Mapping[int, Sequence[Captured]]) -> Verdict:
    """Compare the tensors of each sample with the model."""
    found = check(network, (replace(each, run=number) for number, run in runs.items() for each in run))
    return Verdict(
        frozenset(found.differing),
        found.first,
        found.run,
        found.note,
        found.cause,
        found.kind,
        found.incomplete,
        found.unknown,
    )
