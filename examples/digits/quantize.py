"""On a PC: write digits.onnx in int8, as digits.tflite, and its numbers for int8.py, as digits.json.

It stands for your converter, and needs `pip install ai-edge-litert`.
"""

import json

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from lite.onnx import Model

graph = schema.SubGraphT([], [0], [], [], "digits")
kinds = [schema.BuiltinOperator.FULLY_CONNECTED, schema.BuiltinOperator.SOFTMAX]
codes = [schema.OperatorCodeT(kind, builtinCode=kind) for kind in kinds]
model = schema.ModelT(3, codes, [graph], "examples/digits", [schema.BufferT()])


def tensor(name, shape, scale, zero=0, data=None):
    """Add a tensor, and return its number."""
    added = schema.TensorT(shape, schema.TensorType.INT8, name=name)
    added.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero])
    if data is not None:
        added.type, added.buffer = getattr(schema.TensorType, data.dtype.name.upper()), len(model.buffers)
        model.buffers.append(schema.BufferT(np.frombuffer(data.tobytes(), np.uint8)))
    graph.tensors.append(added)
    return len(graph.tensors) - 1


x = np.load("samples.npy").reshape(-1, 64) / 8 - 1  # the ranges are measured on these
scale, zero = 1 / 8, 8  # so a pixel is stored as it is
last, layers = tensor("pixels", [1, 64], scale, zero), []
with Model("digits.onnx") as floats:
    for layer, name, relu in ("fc1", "hidden", True), ("fc2", "logits", False):
        weight, bias = (np.array(floats.tensor(layer + part).tolist()) for part in (".weight", ".bias"))
        x = (x @ weight + bias).clip(0 if relu else -np.inf)
        weight_scale, output_scale = np.abs(weight).max() / 127, np.ptp(x) / 255
        unit, output_zero = scale * weight_scale, round(-128 - x.min() / output_scale)
        rows, sums = np.int8(np.round(weight.T / weight_scale)), np.int32(np.round(bias / unit))
        inputs = [
            last,
            tensor(layer + ".weight", rows.shape, weight_scale, data=rows),
            tensor(layer + ".bias", sums.shape, unit, data=sums),
        ]
        last = tensor(name, [1, len(rows)], output_scale, output_zero)
        activation = schema.ActivationFunctionType.RELU if relu else schema.ActivationFunctionType.NONE
        options = schema.BuiltinOptions.FullyConnectedOptions, schema.FullyConnectedOptionsT(activation)
        graph.operators.append(schema.OperatorT(0, inputs, [last], *options))
        layers.append([rows.tolist(), sums.tolist(), zero, unit / output_scale, output_scale, output_zero])
        scale, zero = output_scale, output_zero

graph.outputs = [tensor("probabilities", [1, 10], 1 / 256, -128)]
options = schema.BuiltinOptions.SoftmaxOptions, schema.SoftmaxOptionsT(1.0)
graph.operators.append(schema.OperatorT(1, [last], graph.outputs, *options))

builder = flatbuffers.Builder()
builder.Finish(model.Pack(builder), b"TFL3")
with open("digits.tflite", "wb") as file:
    file.write(builder.Output())
with open("digits.json", "w") as file:
    json.dump(layers, file)
