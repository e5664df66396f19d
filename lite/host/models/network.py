"""What `diff` and `validate` need of a model, whatever its format.

A tensor goes by one key, which is a name that a board may capture it under. Values are NumPy arrays of the
stored elements; a type that NumPy lacks is widened, exactly, to float32 or to 8 bits.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Values = Mapping[str, Array]


class CannotRun(ValueError):
    """The engine lacks an operator, or refuses what it was given."""


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn an engine's failure into a CannotRun of one line, which starts with `what`."""
    try:
        yield
    except (OSError, MemoryError, CannotRun):
        raise
    except Exception as error:  # onnx, protobuf, onnxruntime and LiteRT have no narrower class in common
        raise CannotRun(f"{what}: {' '.join(str(error).split())}") from None


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's type. `scale`, `zero_point` and `axis` are as in `Tensor`."""

    name: str
    dtype: str  # one of lite._base.dtypes.NAMES
    shape: tuple[int | str, ...] | None  # a length that is left open is a name; None if even the rank is
    scale: float | list[float] | None = None
    zero_point: int | list[int] = 0
    axis: int | None = None


@dataclass(frozen=True)
class Operator:
    """One step of a network. Its tensors are keys."""

    index: int  # in the file
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    state: tuple[str, ...] = ()  # inputs that it also writes, and so keeps from one run to the next
    moves: bool = False  # it only moves or picks values, so it rounds nothing
    sums: bool = False  # it adds up many terms, which may cancel
    converts: bool = False  # it only marks where a QDQ graph clips or rounds: a board has no such step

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


@dataclass(frozen=True)
class Alteration:
    """Changes to the parts that an OperatorParams names. The defaults change nothing."""

    zero_point: int | None = None
    weight_scale: float | None = None  # for every channel
    no_bias: bool = False
    padding: tuple[Padding, ...] | None = None
    pad_value: int | None = None  # as stored


UNALTERED = Alteration()


class Unrounded(NamedTuple):
    """The real numbers that an operator quantizes, and where its activation then clips them.

    A kernel may round twice, and so be `unit` off before its last rounding: one unit of its integer sum.
    """

    real: Array
    unit: float  # inf where that is not known
    low: float = -math.inf
    high: float = math.inf


class Network(ABC):
    """A model that can be run."""

    inputs: list[TensorSpec]
    outputs: list[TensorSpec]

    def __init__(self, inputs: Iterable[str], operators: Iterable[Operator]) -> None:
        self.operators: list[Operator] = []  # those that depend on an input, in the order that they run
        self._folded: dict[str, Operator] = {}  # the others, by their outputs
        self._constants: dict[str, Array] = {}
        self._varying = set(inputs)
        for operator in operators:
            if operator.state or self._varying.intersection(operator.inputs):
                self.operators.append(operator)
                self._varying.update(operator.outputs)
            else:
                self._folded.update(dict.fromkeys(operator.outputs, operator))

    def is_constant(self, key: str) -> bool:
        """Whether a tensor is the same whatever the inputs. A state counts, with its value at reset."""
        return key not in self._varying

    def read(self, key: str, values: Values) -> Array:
        """A tensor's value: the one in `values`, unless it is a constant."""
        if key in values or not self.is_constant(key):
            return values[key]
        if key not in self._constants:
            folded = self._folded.get(key)
            self._constants.update(self.apply(folded, {}) if folded else {key: self._stored(key)})
        return self._constants[key]

    @abstractmethod
    def run(self, *inputs: Array) -> list[Array]:
        """The outputs for one value of each input, in the model's own types. A state carries over."""

    @abstractmethod
    def find(self, name: str) -> str | None:
        """The key of the tensor that a board means by `name`."""

    def stands_for_floats(self, name: str) -> bool:
        """Whether `name` is a float value, for which `find` gives the integers that it is rounded to."""
        return False

    def names(self) -> list[str]:
        """A name for each value that depends on an input, in order."""
        computed = (name for operator in self.operators for name in operator.outputs)
        return [*(port.name for port in self.inputs), *computed]

    @abstractmethod
    def spec(self, key: str, values: Values) -> TensorSpec:
        """The type of an input, or of a tensor that has been computed. A scale may be among `values`."""

    @abstractmethod
    def apply(self, operator: Operator, values: Values, change: Alteration = UNALTERED) -> dict[str, Array]:
        """The outputs and the new state of one operator, whose inputs are in `values`."""

    @abstractmethod
    def params(self, operator: Operator, values: Values) -> OperatorParams:
        """What `apply` can alter. `values` holds the operator's inputs and outputs."""

    @abstractmethod
    def unrounded(self, operator: Operator, values: Values) -> Unrounded | None:
        """What an operator rounds to get its output, if that is quantized and the engine can tell."""

    @abstractmethod
    def _stored(self, key: str) -> Array:
        """A constant that the file holds."""


def along(numbers: Sequence[float] | Array, axis: int | None, rank: int) -> Array:
    """One number, or one for each index of `axis`, shaped to broadcast against a tensor of `rank` axes."""
    array = np.asarray(numbers, np.float64)
    if array.size == 1 or axis is None:
        return array.reshape(())
    return array.reshape([-1 if each == axis % rank else 1 for each in range(rank)])
