"""An ONNX model on onnxruntime, a node at a time.

A QDQ graph computes in floats, so a mistake in the integers is made by altering a node's operands.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lite.host.models.network import (
    UNALTERED,
    Alteration,
    Array,
    CannotRun,
    Network,
    Operator,
    OperatorParams,
    Padding,
    TensorSpec,
    Unrounded,
    Values,
    along,
    blamed,
    needed_padding,
)
from lite.host.models.onnx.quantization import quantizations, rounded_forms
from lite.host.models.onnx.session import Session, type_name, widened
from lite.onnx import Model

_MOVERS = frozenset(
    "Concat DepthToSpace Dropout Expand Flatten Gather Identity MaxPool Pad Reshape Slice SpaceToDepth Split "
    "Squeeze Tile Transpose Unsqueeze".split()
)
_CONVERTERS = ("QuantizeLinear", "DequantizeLinear")
_PRODUCTS = ("Conv", "Gemm", "MatMul")
_POOLS = ("AveragePool", "GlobalAveragePool")
_SUMS = (*_PRODUCTS, *_POOLS, "ConvTranspose", "Einsum", "ReduceMean", "ReduceSum")
_FUSED = ("Clip", "Relu")  # into the operator before them, on a board
_DATA, _WEIGHTS, _BIAS = range(3)  # the inputs of a product
_LEADING = 2  # axes of an image or a filter before those that a window slides along


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """A node's inputs, and what its subgraphs take from outside."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            inner = {each.name for each in (*graph.input, *graph.initializer)}
            inner.update(name for each in graph.node for name in each.output)
            yield from (name for each in graph.node for name in _reads(each) if name not in inner)


def _operator(index: int, node: onnx.NodeProto, fused: Collection[str]) -> Operator:
    inputs, outputs = tuple(dict.fromkeys(_reads(node))), tuple(filter(None, node.output))
    kind = node.op_type
    converts = kind in _CONVERTERS or (kind in _FUSED and any(name in fused for name in inputs))
    return Operator(
        index, kind, inputs, outputs, moves=kind in _MOVERS, sums=kind in _SUMS, converts=converts
    )


def _shape(value: onnx.ValueInfoProto) -> tuple[int | str, ...] | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return tuple(dim.dim_value if dim.dim_value > 0 else dim.dim_param or "?" for dim in tensor.shape.dim)


def _padding(node: onnx.NodeProto, image: Array, kernel: Array, result: Array) -> list[Padding]:
    """The padding that a Conv reads. It may declare more at the end, which no window reaches."""
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    padding = []
    lengths = zip(*(each.shape[_LEADING:] for each in (image, kernel, result)))
    for axis, (length, size, outputs) in enumerate(lengths):
        stride, dilation = (given[name][axis] if name in given else 1 for name in ("strides", "dilations"))
        total = needed_padding(length, size, stride, dilation, outputs)
        declared = given["pads"][axis] if "pads" in given else 0
        same = {b"SAME_UPPER": total // 2, b"SAME_LOWER": total - total // 2}
        before = same.get(given.get("auto_pad", b""), declared)
        padding.append(Padding(before, max(0, total - before)))
    return padding


def _without_padding(node: onnx.NodeProto) -> onnx.NodeProto:
    bare = helper.make_node(node.op_type, node.input, node.output, domain=node.domain)
    bare.attribute.extend(each for each in node.attribute if each.name not in ("pads", "auto_pad"))
    return bare


class OnnxNetwork(Network):
    """Keys are the graph's own names."""

    def __init__(self, path: str) -> None:
        with blamed(path):
            Model(path).close()  # it says what a file is instead, and notices one that was cut short
            self._model = onnx.load(path, format="protobuf")
        graph = self._model.graph
        if not graph.node:
            raise ValueError(f"{path} is not a model: it has no nodes")
        self._weights: dict[str, onnx.TensorProto | onnx.SparseTensorProto] = {
            **{each.name: each for each in graph.initializer},
            **{each.values.name: each for each in graph.sparse_initializer},
        }
        inputs = [each for each in graph.input if each.name not in self._weights]
        self._shapes = {each.name: _shape(each) for each in (*inputs, *graph.output)}
        self._types = {each.name: type_name(each.data_type) for each in graph.initializer}
        for each in (*inputs, *graph.output):
            self._types[each.name] = type_name(each.type.tensor_type.elem_type)
        self._makers = {name: node for node in graph.node for name in node.output if name}
        self._quantizations = quantizations(graph)
        self._forms = rounded_forms(graph, self._quantizations)
        self._sessions: dict[object, Session] = {}
        # The sums that a QDQ graph clips and then rounds. A board does all that in one operator.
        self._fused = {
            name
            for node in graph.node
            if node.op_type in _FUSED and self._forms.keys() & node.output
            for name in node.input[:1]
            if name in self._makers and name not in self._forms
        }
        operators = (_operator(index, node, self._fused) for index, node in enumerate(graph.node))
        super().__init__((each.name for each in inputs), operators)
        self.inputs = [self.spec(each.name, {}) for each in inputs]
        self.outputs = [self.spec(each.name, {}) for each in graph.output]

    def run(self, *inputs: Array) -> list[Array]:
        names = [port.name for port in self.outputs]
        with blamed("onnxruntime cannot run the model"):
            if "whole" not in self._sessions:
                types = {port.name: port.dtype for port in self.inputs}
                nodes, weights = self._model.graph.node, self._weights.values()
                self._sessions["whole"] = Session(self._model, nodes, weights, types, names)
            results = self._sessions["whole"].run({port.name: x for port, x in zip(self.inputs, inputs)})
        return [results[name] for name in names]

    def find(self, name: str) -> str | None:
        known = name in self._types or name in self._makers
        return self._forms.get(name, name) if known else None

    def names(self) -> list[str]:
        return [name for name in super().names() if name not in self._fused]

    def stands_for_floats(self, name: str) -> bool:
        return name in self._forms

    def spec(self, key: str, values: Values) -> TensorSpec:
        dtype, shape = self._types.get(key, "undefined"), self._shapes.get(key)
        found = self._quantizations.get(key)
        names = [found.scale, *filter(None, [found.zero_point])] if found else []
        if not found or not all(name in values or self.is_constant(name) for name in names):
            return TensorSpec(key, dtype, shape)
        scale = self.read(found.scale, values)
        zero_point = self.read(found.zero_point, values) if found.zero_point else np.zeros(scale.shape, int)
        if scale.size == 1:
            return TensorSpec(key, dtype, shape, float(scale.item()), int(zero_point.item()))
        return TensorSpec(key, dtype, shape, scale.tolist(), zero_point.tolist(), found.axis)

    def _stored(self, key: str) -> Array:
        weight = self._weights.get(key)
        if not isinstance(weight, onnx.TensorProto):
            raise CannotRun(f"the model has no plain value for {key!r}")
        with blamed(f"the weight {key!r} cannot be read"):
            return widened(numpy_helper.to_array(weight), self._types[key])

    def apply(self, operator: Operator, values: Values, change: Alteration = UNALTERED) -> dict[str, Array]:
        node = self._model.graph.node[operator.index]
        with blamed(f"onnxruntime cannot run {operator}"):
            feeds = {name: self.read(name, values) for name in operator.inputs if name not in self._weights}
            padded = bool(change.padding) or change.pad_value is not None
            if change != UNALTERED:
                feeds.update(self._altered_operands(node, values, change))
            if padded:
                feeds[node.input[_DATA]] = self._padded(operator, values, change)
            which = operator.index, tuple(feeds), padded
            if which not in self._sessions:
                types = {name: self._types.get(name) or feeds[name].dtype.name for name in feeds}
                weights = [self._weights[name] for name in operator.inputs if name not in feeds]
                nodes = [_without_padding(node) if padded else node]
                self._sessions[which] = Session(self._model, nodes, weights, types, operator.outputs)
                self._types.update(self._sessions[which].types)
            return self._sessions[which].run(feeds)

    def _rounded(self, name: str, values: Values) -> TensorSpec:
        """The type of the integers that a DequantizeLinear made `name` from."""
        return self.spec(self._forms.get(name, name), values)

    def _mapping(self, name: str, values: Values) -> tuple[float, int] | None:
        """The one scale and zero point of a dequantized value."""
        port = self._rounded(name, values)
        if isinstance(port.scale, float) and isinstance(port.zero_point, int):
            return port.scale, port.zero_point
        return None

    def _bias(self, node: onnx.NodeProto) -> str | None:
        """A product's third input, or the constant that an Add puts on a product."""
        if node.op_type in _PRODUCTS:
            return next(filter(None, node.input[_BIAS:]), None)
        if node.op_type == "Add":
            for product, bias in (node.input, reversed(node.input)):
                maker = self._makers.get(product)
                while maker and maker.op_type in _CONVERTERS:
                    maker = self._makers.get(maker.input[0])
                if maker and maker.op_type in _PRODUCTS and self.is_constant(bias):
                    return str(bias)
        return None

    def _altered_operands(self, node: onnx.NodeProto, values: Values, change: Alteration) -> dict[str, Array]:
        data, bias = node.input[_DATA], self._bias(node)
        operands = {}
        if change.zero_point is not None and (mapping := self._mapping(data, values)):
            scale, zero_point = mapping
            operands[data] = values[data] + (zero_point - change.zero_point) * scale
        if change.no_bias and bias:
            operands[bias] = np.zeros_like(self.read(bias, values))
        if change.weight_scale is not None:
            name = node.input[_WEIGHTS]
            port, weights = self._rounded(name, values), self.read(name, values)
            gains = change.weight_scale / np.asarray(port.scale)
            operands[name] = (weights * along(gains, port.axis, weights.ndim)).astype(weights.dtype)
            if bias:  # on a board it is added to the sum before that is scaled
                operands[bias] = (self.read(bias, values) * gains).astype(weights.dtype)
        return operands

    def _padded(self, operator: Operator, values: Values, change: Alteration) -> Array:
        name = self._model.graph.node[operator.index].input[_DATA]
        padding: Sequence[Padding] | None = change.padding
        if padding is None:
            padding = self.params(operator, {**values, **self.apply(operator, values)}).padding
        value = 0.0
        if change.pad_value is not None and (mapping := self._mapping(name, values)):
            scale, zero_point = mapping
            value = (change.pad_value - zero_point) * scale
        return np.pad(values[name], [(0, 0)] * _LEADING + list(padding), constant_values=value)

    def params(self, operator: Operator, values: Values) -> OperatorParams:
        node = self._model.graph.node[operator.index]
        if node.op_type not in _PRODUCTS:
            return OperatorParams(has_bias=bool(self._bias(node)))
        data, weights = node.input[:_BIAS]
        mapping, scales = self._mapping(data, values), self._rounded(weights, values).scale
        padding = []
        if node.op_type == "Conv":
            padding = _padding(node, *(self.read(name, values) for name in (data, weights, node.output[0])))
        return OperatorParams(
            mapping[1] if mapping else None,
            scales if isinstance(scales, list) else (),
            bool(self._bias(node)),
            padding,
        )

    def _unit(self, name: str, values: Values) -> float:
        """One unit of the integer sum that a board would have in place of the float value `name`."""
        node = self._makers.get(name)
        while node and node.op_type in _FUSED:
            node = self._makers.get(node.input[0])
        if node is None or node.op_type in _POOLS:
            return 0.0
        if node.op_type not in ("Conv", "Gemm"):  # a board may not round a MatMul until it has added a bias
            return math.inf
        scales = (self._rounded(operand, values).scale for operand in node.input[:_BIAS])
        return math.prod(float(np.max(scale or math.inf)) for scale in scales)

    def unrounded(self, operator: Operator, values: Values) -> Unrounded | None:
        if operator.kind != "QuantizeLinear":
            return None
        return Unrounded(self.read(operator.inputs[0], values), self._unit(operator.inputs[0], values))
