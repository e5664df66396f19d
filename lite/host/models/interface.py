"""What `lite show` and `lite info` ask of a model, whatever its format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Protocol


@dataclass
class Facts:
    """The summary as data. The fields are the keys of `lite info --json`."""

    file_bytes: int
    ir_version: int
    producer: str
    opsets: dict[str, int]
    inputs: list[dict[str, object]]
    outputs: list[dict[str, object]]
    nodes: int
    operators: dict[str, int]
    parameters: int
    bytes: int
    types: dict[str, dict[str, int]]
    largest: list[dict[str, object]]
    quantization: list[str]
    external_faults: list[str]


@dataclass
class Memory:
    """The bytes that a model needs to run. No runtime can do with less than the two `least_` figures."""

    weights: int
    stored: int | None  # in flash: the weights, or all of a file that is run as it is; None if unknown
    least_stored: int
    activations: int  # at their peak, without the values in `unknown`
    least_heap: int
    peak_node: str | None
    unknown: Sequence[str] = ()
    variables: int = 0
    overhead: int = 0  # the runtime's own, where the format implies a runtime
    margin: int = 0  # how much more that runtime has been seen to take
    refusal: str | None = None  # why that runtime does not run the model at all
    shapes_from: str = "the file"
    assumed: dict[str, int] = field(default_factory=dict)  # dimensions that the file leaves open
    notes: Sequence[str] = ()

    @property
    def total(self) -> int:
        return self.activations + self.variables + self.overhead


class ModelFile(Protocol):
    """A method raises ValueError, having written nothing, if the model is not sound."""

    def write_text(self, out: BinaryIO, *, full: bool, classic: bool) -> None:
        """Print the whole model."""

    def write_tensor(self, name: str, out: BinaryIO, *, full: bool, style: str) -> None:
        """Print one weight, then its statistics."""

    def summary(self) -> bytes:
        """The text of `lite info`."""

    def facts(self) -> Facts: ...

    def memory(self, dims: dict[str, int]) -> Memory:
        """What it needs, with these sizes for the inputs' open dimensions."""

    def warn(self, command: str) -> None:
        """After the results, say on stderr what gave cause for doubt."""


def text_of(name: str | bytes) -> str:
    """A name from a file, with `\\xNN` for each byte that is not UTF-8."""
    data = name.encode(errors="surrogateescape") if isinstance(name, str) else name
    return data.decode(errors="backslashreplace")
