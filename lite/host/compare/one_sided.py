"""Tell whether errors of one quantization step keep to one side, as those of a right board do not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lite.host.compare.rounding import rounding_of
from lite.host.compare.series import Computed, steps_off
from lite.host.models.network import Array

# Evidence in bits: chance reaches so many less than once in 2**bits tries.
DOUBTFUL = 5  # eight errors, all on one side
CERTAIN = 16  # nineteen


@dataclass(frozen=True)
class Misrounded:
    """The values of one run that are a step off."""

    up: Array  # for each, whether it is too high
    groups: Array  # for each, its group in each way of grouping them: a row to a way
    far_from_ties: bool  # whether those that a right board may round either way could be left out

    @property
    def count(self) -> int:
        return self.up.size


def misrounded(run: Computed) -> Misrounded | None:
    """None if there are no such values, or the step is not quantized."""
    errors, reference, subgraph = steps_off(run), run.step.reference, run.step.subgraph
    if errors is None or not (errors.any() and reference and subgraph):
        return None
    wrong, exact = errors != 0, reference.stored
    rounding = rounding_of(subgraph.network, subgraph.last, run.values)
    if rounding:
        exact = rounding.exact
        wrong &= np.abs(reference.stored + errors - exact) > 0.5 + rounding.slack
    wrong = np.atleast_1d(wrong)
    if not wrong.any():
        return None
    # Flooring shows in all of them together, cutting towards 0 by their sign, and a bias by their channel.
    together = np.zeros(wrong.sum(), int)
    by_sign = [np.atleast_1d(exact > zero)[wrong] for zero in (0, reference.zero_point)]
    groups = np.array([together, *by_sign, *np.nonzero(wrong)])
    return Misrounded(np.atleast_1d(errors > 0)[wrong], groups, far_from_ties=rounding is not None)


def _bits(ups: int, downs: int) -> float:
    """How much likelier these counts are from a coin of unknown bias than from a fair one."""
    ways = math.lgamma(ups + 0.5) + math.lgamma(downs + 0.5) - math.lgamma(ups + downs + 1)
    return (ways - math.log(math.pi)) / math.log(2) + ups + downs


def evidence(runs: Sequence[Misrounded]) -> float:
    """In bits, that the errors of all these runs keep to one side in some way of grouping them."""
    if not runs:
        return 0.0
    up = np.concatenate([run.up for run in runs])
    most = 0.0
    for way in zip(*(run.groups for run in runs)):
        groups = np.concatenate(way)
        ups, counts = np.bincount(groups, up).astype(int), np.bincount(groups)
        most = max(most, sum(map(_bits, ups, counts - ups)))
    return most
