"""A .tflite model behind the commands' interface."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from lite import tensor as lite_tensor
from lite.host._base.tables import shorten
from lite.host._base.terminal import printable
from lite.host.models import tensors
from lite.host.models.interface import Facts, Memory
from lite.host.models.tflite import arena, summary, text
from lite.host.models.tflite.graph import Model, Tensor
from lite.tensor.stats import Stats

_IDS_SHOWN = 5


def _encoded(lines: Iterable[str]) -> Iterator[bytes]:
    return (printable(line).encode() + b"\n" for line in lines)


def _find(model: Model, wanted: str) -> Tensor:
    """A tensor by its name, its number, or its name as a table shortens it."""
    candidates = [tensor for graph in model.graphs for tensor in graph.tensors]
    found = (
        [tensor for tensor in candidates if tensor.id == wanted]
        or [tensor for tensor in candidates if wanted in (tensor.label, tensor.alias or None)]
        or [tensor for tensor in candidates if shorten(tensor.label, text.NAME_WIDTH) == wanted]
    )
    if len(found) > 1:
        ids = ", ".join(tensor.id for tensor in found[:_IDS_SHOWN])
        if len(found) > _IDS_SHOWN:
            ids += ", ..."
        raise ValueError(f"{len(found)} tensors are named {wanted!r}: give one's number ({ids})")
    if not found:
        names = [tensor.label for tensor in candidates if tensor.is_weight]
        hint = f"; the nearest: {tensors.nearest(wanted, names)}" if names else ": the model stores none"
        raise ValueError(f"no tensor named {wanted!r}{hint}")
    return found[0]


def _load(weight: Tensor) -> lite_tensor.Tensor:
    """Its real values; or the stored ones, if it has no scale that means anything."""
    if weight.elements is None:
        what = f"{weight.id} is {text.type_of(weight)}{text.quantization(weight)}"
        if weight.is_weight:
            raise ValueError(f"{what}: lite cannot print {weight.encoding or weight.dtype} weights")
        raise ValueError(f"{what}, and not a weight: it has values only while the model runs")
    stored = lite_tensor.Tensor(weight.elements, weight.shape, weight.dtype)
    has_usable_scales = weight.is_quantized and all(0 < scale < math.inf for scale in weight.scales)
    if not has_usable_scales:
        return stored
    if weight.axis is None:
        return lite_tensor.Tensor(stored, scale=weight.scales[0], zero_point=weight.zero_points[0])
    return lite_tensor.Tensor(stored, scale=weight.scales, zero_point=weight.zero_points, axis=weight.axis)


class TfliteFile:
    """A `ModelFile` that was read and checked whole."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def write_text(self, out: BinaryIO, *, full: bool, classic: bool) -> None:
        if classic:
            raise ValueError("--classic is for ONNX models")
        out.writelines(_encoded(text.lines(self.model, full)))

    def write_tensor(self, name: str, out: BinaryIO, *, full: bool, style: str) -> None:
        weight = _find(self.model, name)
        tensor = _load(weight)
        tensors.write(tensor, out, style, full)
        notes = list(text.channels(weight)) if full and style == "compact" else []  # ATen's style has them
        if weight.scales and tensor.scale is None:
            notes.append(f"as stored, since{text.quantization(weight)} cannot apply")
        out.writelines(_encoded([*notes, str(Stats(tensor))]))

    def summary(self) -> bytes:
        return b"".join(_encoded(summary.lines(self.model)))

    def facts(self) -> Facts:
        return summary.facts(self.model)

    def memory(self, dims: dict[str, int]) -> Memory:
        if dims:
            raise ValueError("--dim is for ONNX models: TFLite Micro runs the shapes that the file has")
        return arena.measure(self.model, self.facts().bytes)

    def warn(self, command: str) -> None:
        """There is nothing to warn of, since loading has checked the whole file."""
