"""A .tflite model in plain values, with every index checked."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Union

from lite._base.dtypes import BITS, NAMES, byte_size

if TYPE_CHECKING:
    from ai_edge_litert.schema_py_generated import ModelT

Option = Union[bool, int, float, str, list[int], list[float]]  # an enumeration's value is its name


@dataclass(eq=False)
class Tensor:
    """A value of a graph: a weight, an activation or a variable."""

    index: int  # in its graph
    name: str  # may be empty, or another's too; bytes that are not UTF-8 are surrogates
    dtype: str  # one of lite._base.dtypes.NAMES, or `resource` or `variant`
    shape: tuple[int, ...]  # as it is run; a batch that could be resized is 1
    scales: list[float] = field(default_factory=list)  # none, one, or one for each index of `axis`
    zero_points: list[int] = field(default_factory=list)  # as many
    axis: int | None = None
    data: memoryview | None = None  # of a weight
    buffer: int = 0  # weights that have the same one share their data
    encoding: str = ""  # `sparse`, `compressed` or `external`, where `data` is not simply the elements
    variable: bool = False
    graph: int = 0
    open_batch: bool = False  # the first axis can be resized
    alias: str = ""  # an input's or an output's name in the model's signature

    @property
    def id(self) -> str:
        """Such as `t3`, or `g1.t3` outside the main graph."""
        return f"g{self.graph}.t{self.index}" if self.graph else f"t{self.index}"

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_quantized(self) -> bool:
        return bool(self.scales) and "int" in self.dtype

    @property
    def is_weight(self) -> bool:
        return not self.variable and (self.data is not None or bool(self.encoding))

    @property
    def size(self) -> int | None:
        """The bytes that its elements take, if its type has a width."""
        code = NAMES.index(self.dtype) if self.dtype in NAMES else 0
        return byte_size(code, self.count) if BITS[code] else None

    @property
    def elements(self) -> memoryview | None:
        """The bytes of a weight that is a plain array of numbers."""
        size = self.size
        return None if self.data is None or self.encoding or size is None else self.data[:size]


@dataclass(eq=False)
class Operator:
    """One operator of a graph."""

    index: int  # in its graph
    kind: str  # such as CONV_2D; a custom operator's own name
    custom: bool
    inputs: list[Tensor | None]  # None for an optional one that is left out
    outputs: list[Tensor]
    intermediates: list[Tensor]  # they only carry the scales of an LSTM's inner values
    options: dict[str, Option]  # by the schema's names, such as stride_w
    calls: list[int]  # the graphs that it runs

    @property
    def operands(self) -> list[Tensor]:
        """The inputs that are not left out."""
        return [tensor for tensor in self.inputs if tensor]


@dataclass(eq=False)
class Graph:
    """Operators in the order that they run."""

    name: str
    tensors: list[Tensor]
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]


@dataclass(eq=False)
class Model:
    """The first of `graphs` is the main one."""

    size: int  # of the file
    version: int
    description: str
    metadata: dict[str, bytes]
    graphs: list[Graph]
    schema: ModelT  # the same model in LiteRT's objects, to copy parts from
    labels: list[str] | None = None  # of the classes, if its metadata has them
