"""Shapes from onnx's inference. Only this module imports onnx, and it runs in a process of its own."""

from __future__ import annotations

import contextlib
import math

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

# onnx does not know the operators that ONNX Runtime's quantizer writes. Each gives the same shape and
# type as a standard one does from some of its inputs; the others are scales and zero points.
_STAND_INS = {
    "QuantizeLinear": ("QuantizeLinear", slice(None)),
    "DequantizeLinear": ("DequantizeLinear", slice(None)),
    "QLinearAdd": ("Add", slice(0, 4, 3)),
    "QLinearMul": ("Mul", slice(0, 4, 3)),
    "QLinearSigmoid": ("Identity", slice(1)),
    "QLinearLeakyRelu": ("Identity", slice(1)),
    "QLinearSoftmax": ("Identity", slice(1)),
    "QLinearAveragePool": ("AveragePool", slice(1)),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", slice(1)),
    "QLinearConcat": ("Concat", slice(2, None, 3)),
    "QGemm": ("Gemm", slice(0, 4, 3)),
}
_QGEMM_INPUTS = 9  # with fewer, it has no output zero point and gives floats

# The operators with which exporters compute shapes, as for `x.view(x.size(0), -1)`.
_ARITHMETIC = {
    *"Add Cast Ceil Concat Constant ConstantOfShape Div Equal Expand Floor Gather Identity Max Min".split(),
    *"Mod Mul Neg Range ReduceProd Reshape Slice Squeeze Sub Transpose Unsqueeze Where".split(),
}
_SMALL = 128  # elements in a value that may be a shape


def _standardize(node: onnx.NodeProto) -> None:
    if node.domain != "com.microsoft" or node.op_type not in _STAND_INS:
        return
    channels_last = any(item.name == "channels_last" and item.i for item in node.attribute)
    if channels_last or (node.op_type == "QGemm" and len(node.input) < _QGEMM_INPUTS):
        return
    node.op_type, kept = _STAND_INS[node.op_type]
    node.input[:] = node.input[kept]
    node.domain = ""


def _shape(kind: onnx.TypeProto) -> list[int] | None:
    """The dimensions of a tensor type, if all are known."""
    dims = kind.tensor_type.shape.dim
    known = kind.tensor_type.HasField("shape") and all(dim.HasField("dim_value") for dim in dims)
    return [dim.dim_value for dim in dims] if known else None


class _Arithmetic:
    """Adds the shapes that the main graph computes from other shapes. onnx follows only some of those."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        graph = model.graph
        self.opsets = {opset.domain: opset.version for opset in model.opset_import}
        self.values = {value.name: value for value in [*graph.input, *graph.value_info, *graph.output]}
        self.types = {name: value.type for name, value in self.values.items()}
        self.constants: dict[str, onnx.TensorProto] = {}
        for tensor in graph.initializer:
            self.types[tensor.name] = onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            if math.prod(tensor.dims) <= _SMALL and tensor.data_location != tensor.EXTERNAL:
                self.constants[tensor.name] = tensor

    def follow(self) -> None:
        for node in self.model.graph.node:
            inputs = [name for name in node.input if name]
            given = {name: self.constants[name] for name in inputs if name in self.constants}
            with contextlib.suppress(Exception), np.errstate(all="ignore"):  # its outputs stay unknown
                self._add_types(node, inputs, given)
                self._add_constant(node, inputs, given)

    def _add_types(self, node: onnx.NodeProto, inputs: list[str], given: dict[str, onnx.TensorProto]) -> None:
        schema = onnx.defs.get_schema(node.op_type, self.opsets[node.domain], node.domain)
        types = {name: self.types[name] for name in inputs}
        found = onnx.shape_inference.infer_node_outputs(
            schema, node, types, given, opset_imports=list(self.model.opset_import)
        )
        for name, kind in found.items():
            if _shape(kind) is not None and (name not in self.types or _shape(self.types[name]) is None):
                self.types[name] = kind
                (self.values.get(name) or self.model.graph.value_info.add(name=name)).type.CopyFrom(kind)

    def _add_constant(
        self, node: onnx.NodeProto, inputs: list[str], given: dict[str, onnx.TensorProto]
    ) -> None:
        shape = _shape(self.types[node.output[0]])
        if shape is None or math.prod(shape) > _SMALL or any(item.t.external_data for item in node.attribute):
            return
        if node.op_type == "Shape" and (shape := _shape(self.types[inputs[0]])) is not None:
            feeds = {inputs[0]: np.broadcast_to(0, shape)}
        elif node.op_type in _ARITHMETIC and given.keys() == set(inputs):
            feeds = {name: onnx.numpy_helper.to_array(tensor) for name, tensor in given.items()}
        else:
            return
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output]
        alone = onnx.helper.make_graph([node], "alone", [], outputs)
        first, *_ = ReferenceEvaluator(alone, opsets=self.opsets).run(None, feeds)
        self.constants[node.output[0]] = onnx.numpy_helper.from_array(np.asarray(first))


def infer(data: bytes, dims: dict[str, int]) -> bytes:
    """The model in `data` with the shapes that onnx infers, given the sizes of its open `dims`."""
    model = onnx.load_from_string(data)
    for value in [*model.graph.input, *model.graph.value_info, *model.graph.output]:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            name = dim.dim_param or f"{value.name}[{axis}]"
            if name in dims:
                dim.dim_value = dims[name]
            elif dim.dim_value < 0 or dim.dim_param:  # let inference fill it in
                dim.Clear()
    for node in model.graph.node:
        _standardize(node)
    model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    _Arithmetic(model).follow()
    return bytes(model.SerializeToString())
