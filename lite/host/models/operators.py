"""The values that describe a model's tensors and operators, whatever its format."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Values = Mapping[str, Array]


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's type. `scale`, `zero_point` and `axis` are as in `Tensor`."""

    name: str
    dtype: str  # one of lite._base.dtypes.NAMES
    shape: tuple[int | str, ...] | None  # a length that is left open is a name; None if even the rank is
    scale: float | list[float] | None = None
    zero_point: int | list[int] = 0
    axis: int | None = None
    open_batch: bool = False  # the first axis may have any length, even if `shape` gives one


@dataclass(frozen=True)
class Operator:
    """One operator of a network. Its tensors are keys."""

    index: int  # in the file
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    state: tuple[str, ...] = ()  # inputs that it also writes, and so keeps from one run to the next
    moves: bool = False  # it only moves or picks values, so it rounds nothing
    sums: bool = False  # it adds up many terms, which may cancel
    converts: bool = False  # it only marks where a QDQ graph clips or rounds: a board has no such operator
    alone: bool = True  # if not, it shares something inside the engine with others, and only runs with them
    caveat: str = ""  # why no engine at hand computes it as boards do

    def __str__(self) -> str:
        return f"operator {self.index} ({self.kind})"


class Padding(NamedTuple):
    """How far a window reaches past one axis of its input."""

    before: int
    after: int


def needed_padding(length: int, kernel: int, stride: int, dilation: int, outputs: int) -> int:
    """How much padding, at both ends together, lets a window take `outputs` places along an axis."""
    return max(0, (outputs - 1) * stride + (kernel - 1) * dilation + 1 - length)


@dataclass(frozen=True)
class OperatorParams:
    """The parts of an operator that a port of it can get wrong."""

    zero_point: int | None = None  # of its first input
    weight_scales: Sequence[float] = ()
    has_bias: bool = False
    padding: Sequence[Padding] = ()  # of each axis that a window slides along
    output_zero_point: int | None = None  # None unless it rounds its result to integers


@dataclass(frozen=True)
class Alteration:
    """Changes to an operator's params. The defaults change nothing."""

    zero_point: int | None = None
    weight_scale: float | None = None  # for every channel
    no_bias: bool = False
    padding: tuple[Padding, ...] | None = None
    pad_value: int | None = None  # as stored
    rounding: str | None = None  # one of fixed_point.WRONG_ROUNDINGS
    output_offset: int = 0  # added to the output's zero point
    offset_moves_limits: bool = False  # the activation's limits follow that zero point

    @property
    def alters_padding(self) -> bool:
        return bool(self.padding) or self.pad_value is not None

    @property
    def alters_input(self) -> bool:
        """Whether it changes anything that comes before the rounding."""
        changes_numbers = self.zero_point is not None or self.weight_scale is not None
        return changes_numbers or self.no_bias or self.alters_padding

    @property
    def alters_output(self) -> bool:
        return bool(self.rounding or self.output_offset)


UNALTERED = Alteration()


class Unrounded(NamedTuple):
    """The real numbers that an operator quantizes, and where its activation then clips them.

    A kernel may round twice, and so be `unit` off before its last rounding: one unit of its integer sum.
    """

    real: Array
    unit: float  # inf where that is not known
    low: float = -math.inf
    high: float = math.inf


def along(numbers: Sequence[float] | Array, axis: int | None, rank: int) -> Array:
    """One number, or one for each index of `axis`, shaped to broadcast against a tensor of `rank` axes."""
    array = np.asarray(numbers, np.float64)
    if array.size == 1 or axis is None:
        return array.reshape(())
    shape = [1] * rank
    shape[axis] = -1
    return array.reshape(shape)
