"""Write a network of networks.py as a .tflite or an ONNX model. Layer 3's output is `op3` in both."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.harness.tflite_models import Net
from tests.host.diff.networks import PRODUCTS

_TFLITE = {
    "conv": "CONV_2D",
    "depthwise": "DEPTHWISE_CONV_2D",
    "dense": "FULLY_CONNECTED",
    "average": "AVERAGE_POOL_2D",
    "max": "MAX_POOL_2D",
    "add": "ADD",
    "flatten": "RESHAPE",
    "softmax": "SOFTMAX",
}
_ONNX = {
    "conv": "Conv",
    "depthwise": "Conv",
    "dense": "Gemm",
    "average": "AveragePool",
    "max": "MaxPool",
    "add": "Add",
    "flatten": "Flatten",
    "softmax": "Softmax",
}


def _bias_scales(layer):
    return None if layer.scales is None else layer.scales * np.float32(layer.inputs[0].scale)


def _tflite_options(layer):
    if layer.kind in ("average", "max"):
        return {
            "padding": "VALID",
            **dict.fromkeys(["stride_w", "stride_h", "filter_width", "filter_height"], 2),
        }
    if layer.kind not in PRODUCTS:
        return {"flatten": {"new_shape": layer.shape}, "softmax": {"beta": 1.0}, "add": {}}[layer.kind]
    options = {"fused_activation_function": "RELU" if layer.relu else "NONE"}
    if layer.kind != "dense":
        options |= {"padding": "SAME", "stride_w": layer.stride, "stride_h": layer.stride}
    return options | ({"depth_multiplier": 1} if layer.kind == "depthwise" else {})


def as_tflite(network, outputs=(-1,)):
    """`outputs` are the layers whose values the model gives."""
    net, dtype = Net(), "int8" if network.quantized else "float32"
    tensors = [net.input("x", dtype, network.shape, *(network.input if network.quantized else ()))]
    for index, layer in enumerate(network.layers):
        inputs = tensors[:-3:-1] if layer.kind == "add" else tensors[-1:]
        if layer.kind in PRODUCTS:
            axis = 3 if layer.kind == "depthwise" else 0
            inputs.append(
                net.weight(f"weights{index}", layer.weights.swapaxes(0, axis), layer.scales, axis=axis)
            )
            inputs.append(net.weight(f"bias{index}", layer.bias, _bias_scales(layer)))
        tensors.append(net.tensor(f"{layer.kind}{index}", dtype, layer.shape, *layer.output or ()))
        net.operator(_TFLITE[layer.kind], inputs, tensors[-1:], **_tflite_options(layer))
    return net.build([tensors[1:][index] for index in outputs])


def planar(array):
    return array.transpose(0, 3, 1, 2) if array.shape[3:] else array


def _onnx_attributes(layer):
    if layer.kind in ("average", "max"):
        return {"kernel_shape": [2, 2], "strides": [2, 2]}
    if layer.kind in ("conv", "depthwise"):
        pads = [end for ends in zip(*layer.padding) for end in ends]
        groups = len(layer.weights) if layer.kind == "depthwise" else 1
        return {"pads": pads, "strides": [layer.stride] * 2, "group": groups}
    return {"transB": 1} if layer.kind == "dense" else {}


def as_onnx(network):
    """A quantized network is in QDQ form."""
    nodes, constants = [], []

    def constant(name, array):
        constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(kind, inputs, output, **attributes):
        nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def mapping(name, scale, zero):
        return [constant(f"{name}.scale", np.float32(scale)), constant(f"{name}.zero", np.int8(zero))]

    def weight(name, array, scales):
        if scales is None:
            return constant(name, array)
        inputs = [constant(f"{name}.stored", array), constant(f"{name}.scale", scales.squeeze())]
        return node("DequantizeLinear", inputs, name, axis=0)

    values = ["input"]
    if network.quantized:
        values = [node("DequantizeLinear", ["input", *mapping("input", *network.input)], "input.real")]
    for index, layer in enumerate(network.layers):
        name, inputs = f"op{index}", values[:-3:-1] if layer.kind == "add" else values[-1:]
        if layer.kind in PRODUCTS:
            inputs.append(weight(f"weights{index}", planar(layer.weights), layer.scales))
            inputs.append(weight(f"bias{index}", layer.bias, _bias_scales(layer)))
        real = f"{name}.unrounded" if network.quantized else name
        last = node(
            _ONNX[layer.kind], inputs, f"{name}.sum" if layer.relu else real, **_onnx_attributes(layer)
        )
        last = node("Relu", [last], real) if layer.relu else last
        if network.quantized:
            numbers = mapping(name, *layer.output)
            last = node(
                "DequantizeLinear", [node("QuantizeLinear", [last, *numbers], name), *numbers], f"{name}.real"
            )
        values.append(last)

    dtype = onnx.TensorProto.INT8 if network.quantized else onnx.TensorProto.FLOAT
    given = helper.make_tensor_value_info("input", dtype, planar(np.empty(network.shape)).shape)
    result = helper.make_tensor_value_info(values[-1], onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "random", [given], [result], constants)
    return helper.make_model(
        graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]
    ).SerializeToString()
