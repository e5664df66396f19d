"""Find which tensors of an ONNX graph are quantized, and which names stand for the same rounded value."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import onnx

# operator: {tensor: (scale, zero point)}. Numbers index a node's inputs, and "y" is its first output.
_QUANTIZED: dict[str, dict[int | str, tuple[int, int]]] = {
    "QuantizeLinear": {"y": (1, 2)},
    "DequantizeLinear": {0: (1, 2)},
    **dict.fromkeys(
        ("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), {0: (1, 2), 3: (4, 5), "y": (6, 7)}
    ),
    "QGemm": {0: (1, 2), 3: (4, 5), "y": (7, 8)},
}


@dataclass(frozen=True)
class Quantization:
    """The names of a tensor's scale and zero point (empty for 0)."""

    scale: str
    zero_point: str
    axis: int


def quantizations(graph: onnx.GraphProto) -> dict[str, Quantization]:
    """The quantization of each tensor of integers, by its name."""
    found = {}
    for node in graph.node:
        attributes = {attribute.name: attribute.i for attribute in node.attribute}
        if attributes.get("block_size") or not node.output:
            continue
        if node.op_type == "DynamicQuantizeLinear" and node.output[2:]:
            integers, scale_name, zero_point_name = node.output[:3]
            found[integers] = Quantization(scale_name, zero_point_name, axis=1)
        inputs = dict(enumerate(node.input))
        has_channels_first = node.op_type == "QLinearConv" or attributes.get("transB")
        axis = attributes.get("axis", 0 if has_channels_first else 1)
        for tensor, (scale, zero_point) in _QUANTIZED.get(node.op_type, {}).items():
            if inputs.get(scale):
                name = inputs[tensor] if isinstance(tensor, int) else node.output[0]
                found[name] = Quantization(inputs[scale], inputs.get(zero_point, ""), axis)
    return found


def rounded_forms(graph: onnx.GraphProto, quantized: Collection[str]) -> dict[str, str]:
    """For each float value on either side of a quantize and dequantize pair, the integers between them.

    The value before the pair is not what a board holds: quantizers drop a ReLU there, and clip instead.
    """
    forms: dict[str, str] = {}
    needed_as_floats = {value.name for value in (*graph.input, *graph.output)}
    for node in graph.node:
        if node.op_type == "QuantizeLinear" and node.input and node.output:
            forms.setdefault(node.input[0], node.output[0])
        else:
            needed_as_floats.update(node.input)
    forms = {name: form for name, form in forms.items() if name not in needed_as_floats}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input and node.output:
            forms[node.output[0]] = node.input[0]
    return {name: form for name, form in forms.items() if form in quantized}
