"""Compute a layer of a quantized ONNX graph as a board with fixed-point kernels does, such as CMSIS-NN's."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper

from lite.host.models import fixed_point
from lite.host.models.fixed_point import Multiplier, Requantizer
from lite.host.models.network import Network
from lite.host.models.onnx import windows
from lite.host.models.onnx.layers import DATA, POOLS, PRODUCTS, WEIGHTS, Layer
from lite.host.models.onnx.session import Session
from lite.host.models.operators import Alteration, Array, TensorSpec, Values, along

OutputKernel = Callable[[Values], Array]

_FIXED_POINT_TYPES = ("int8", "uint8", "int16", "uint16")


def has_one_scale(spec: TensorSpec) -> bool:
    """Whether a tensor has the kind of integers that fixed-point kernels take and give."""
    return isinstance(spec.scale, float) and spec.dtype in _FIXED_POINT_TYPES


def limits_of(network: Network, layer: Layer) -> tuple[float, float]:
    """Where a layer's activations clip its output."""
    low, high = -math.inf, math.inf
    for node in layer.activations:
        bounds = {attribute.name: attribute.f for attribute in node.attribute}  # before opset 11
        for side, name in zip(("min", "max"), node.input[1:]):
            if name and network.is_constant(name):
                bounds[side] = network.read(name, {}).item()
        low = max(low, 0.0 if node.op_type == "Relu" else bounds.get("min", low))
        high = min(high, bounds.get("max", high))
    return low, high


def _weights_channel_axis(node: onnx.NodeProto, rank: int) -> int:
    is_transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    return 0 if node.op_type == "Conv" or is_transposed else rank - 1


def _product(
    model: onnx.ModelProto, network: Network, layer: Layer, stage: Requantizer, change: Alteration
) -> OutputKernel | None:
    node = layer.node
    data, weights = network.spec(layer.operands[DATA], {}), network.spec(layer.operands[WEIGHTS], {})
    is_scaled = any(attribute.name in ("alpha", "beta") and attribute.f != 1 for attribute in node.attribute)
    is_fixed = network.is_constant(weights.name) and network.is_constant(layer.bias)
    if is_scaled or not is_fixed or not has_one_scale(data) or weights.scale is None:
        return None
    stored = network.read(weights.name, {})
    channel_axis = _weights_channel_axis(node, stored.ndim)
    if weights.axis is not None and weights.axis % stored.ndim != channel_axis:
        return None

    whole_weights = stored - along(np.asarray(weights.zero_point), channel_axis, stored.ndim)
    gain = fixed_point.gain_of(whole_weights, channel_axis)
    linear_node = helper.make_node(node.op_type, ["data", "weights"], ["sums"])
    linear_node.attribute.extend(node.attribute)
    if change.alters_padding:
        linear_node = windows.without_padding(linear_node)
    initializer = onnx.numpy_helper.from_array(whole_weights.astype(np.float32), "weights")
    session = Session(model, [linear_node], [initializer], {"data": "float32"}, ["sums"])

    def by_channel(numbers: Array) -> Array:
        """The sums have their channels second for a Conv, and otherwise last."""
        return numbers.reshape(-1, *[1] * (stored.ndim - 2)) if node.op_type == "Conv" else numbers

    sum_scales = np.multiply(data.scale or 0, weights.scale)
    biases = np.zeros((), np.int64)
    if layer.bias and not change.no_bias:
        bias = network.read(layer.bias, {})
        biases = np.rint(bias / sum_scales if layer.is_qdq else bias).astype(np.int64)
    if change.weight_scale is not None:
        sum_scales = np.multiply(data.scale or 0, change.weight_scale)
    multiplier = Multiplier.of(by_channel(np.asarray(sum_scales / stage.scale)))
    if "16" in data.dtype:
        multiplier = multiplier.shortened()
    assert isinstance(data.zero_point, int)
    zero_point = data.zero_point if change.zero_point is None else change.zero_point

    def kernel(values: Values) -> Array:
        integers = network.read(data.name, values).astype(np.int64) - zero_point
        if change.alters_padding:
            padding = change.padding or windows.padding_of(node, integers.shape, stored.shape)
            value = 0 if change.pad_value is None else change.pad_value - zero_point
            integers = windows.pad(integers, padding, value)
        sums = fixed_point.exact_sums(lambda floats: session.run({"data": floats})["sums"], integers, gain)
        return stage.rescale(sums + by_channel(biases), multiplier)

    return kernel


def _elementwise(network: Network, layer: Layer, stage: Requantizer) -> OutputKernel | None:
    specs = [network.spec(name, {}) for name in layer.operands]
    if not all(map(has_one_scale, specs)):
        return None
    scales = [spec.scale for spec in specs if isinstance(spec.scale, float)]

    def kernel(values: Values) -> Array:
        left, right = (network.read(spec.name, values).astype(np.int64) - spec.zero_point for spec in specs)
        if layer.node.op_type == "Mul":
            return stage.multiply([left, right], scales)
        return stage.add([left, -right if layer.node.op_type == "Sub" else right], scales)

    return kernel


def kernel_for(
    model: onnx.ModelProto, network: Network, layer: Layer, stage: Requantizer, change: Alteration
) -> OutputKernel | None:
    """The kernel for a layer's output; None for a layer that boards compute as its floats do."""
    kind = layer.node.op_type
    if kind in PRODUCTS:
        return _product(model, network, layer, stage, change)
    if kind in ("Add", "Sub", "Mul") and not change.no_bias:
        return _elementwise(network, layer, stage)
    if kind in (*POOLS, "ReduceMean"):
        averages = layer.node.output[0]
        return lambda values: stage.quantize(values[averages])
    return None
