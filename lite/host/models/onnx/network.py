"""An ONNX model behind the `Network` interface, on onnxruntime, a node at a time.

A QDQ graph computes in floats, so a mistake in the integers is made by altering a node's operands. In the
other arithmetics, the QuantizeLinear that ends a layer computes that whole layer again from its integers.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import onnx
from onnx import numpy_helper

from lite.host.models import fixed_point, network
from lite.host.models.fixed_point import Requantizer
from lite.host.models.interface import text_of
from lite.host.models.network import Arithmetic, CannotRun, Changes, Kernel, Network, blamed
from lite.host.models.onnx import boards, classifiers, windows
from lite.host.models.onnx.layers import (
    ACTIVATIONS,
    BIAS,
    CONVERTERS,
    DATA,
    MOVERS,
    POOLS,
    PRODUCTS,
    WEIGHTS,
    Layer,
    find_layers,
)
from lite.host.models.onnx.quantization import quantizations, rounded_forms
from lite.host.models.onnx.session import Session, type_name, widened
from lite.host.models.operators import (
    UNALTERED,
    Alteration,
    Array,
    Operator,
    OperatorParams,
    TensorSpec,
    Unrounded,
    Values,
    along,
)
from lite.onnx import Model

AS_WRITTEN = Arithmetic("onnx-float", "the graph as written, on onnxruntime")
FUSED = Arithmetic("onnxruntime-integer", "onnxruntime's integer kernels")
DOUBLE_ROUNDING = Arithmetic(
    "double-rounding", "fixed-point arithmetic that rounds twice, as CMSIS-NN's does", fixed_point.DOUBLE
)

_SUMS = (*PRODUCTS, *POOLS, "ConvTranspose", "Einsum", "ReduceMean", "ReduceSum")


def _load(path: str) -> onnx.ModelProto:
    with blamed(path):
        Model(path).close()  # it says what a file is instead, and notices one that was cut short
        model = onnx.load(path, format="protobuf")
    graph = model.graph
    if not graph.node:
        raise ValueError(f"{path} is not a model: it has no nodes")
    names = [value.name for value in (*graph.input, *graph.output, *graph.initializer)]
    names += [dim.dim_param for value in graph.input for dim in value.type.tensor_type.shape.dim]
    for node in graph.node:
        names += [node.op_type, *_reads(node), *node.output]
    for name in names:
        if isinstance(name, bytes):  # which is how protobuf hands over such a string
            raise ValueError(f"{path}: the name '{text_of(name)}' is not UTF-8, which ONNX requires")
    return model


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """A node's inputs, and what its subgraphs take from outside."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            local = {value.name for value in (*graph.input, *graph.initializer)}
            local.update(name for inner in graph.node for name in inner.output)
            yield from (name for inner in graph.node for name in _reads(inner) if name not in local)


def _shape(value: onnx.ValueInfoProto) -> tuple[int | str, ...] | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return tuple(dim.dim_value if dim.dim_value > 0 else dim.dim_param or "?" for dim in tensor.shape.dim)


def _arithmetics(layers: Sequence[Layer]) -> list[Arithmetic]:
    if not layers:
        return [network.FLOATS]
    arithmetics = [AS_WRITTEN, DOUBLE_ROUNDING, network.SINGLE_ROUNDING]
    if any(layer.is_qdq for layer in layers):
        arithmetics.append(FUSED)
    if any(layer.node.op_type in (*POOLS, "ReduceMean") for layer in layers):
        arithmetics.append(network.TIES_UP)
    return arithmetics


class OnnxNetwork(Network):
    """An ONNX model that can be run. A tensor's key is its name in the graph."""

    engine = "onnxruntime"

    def __init__(self, path: str) -> None:
        self._model = _load(path)
        graph = self._model.graph
        with blamed(path):
            self.classes = classifiers.find_classes(graph)
        classifiers.remove_zipmaps(graph)
        self._weights: dict[str, onnx.TensorProto | onnx.SparseTensorProto] = {
            **{weight.name: weight for weight in graph.initializer},
            **{weight.values.name: weight for weight in graph.sparse_initializer},
        }
        inputs = [value for value in graph.input if value.name not in self._weights]
        self._shapes = {value.name: _shape(value) for value in (*inputs, *graph.output)}
        self._makers = {name: node for node in graph.node for name in node.output if name}
        self._quantizations = quantizations(graph)
        self._forms = rounded_forms(graph, self._quantizations)
        self._layers = find_layers(graph)
        self._layer_of = {index: layer for layer in self._layers.values() for index in layer.members}
        # The sums that a QDQ graph clips and then rounds. A board does all that in one operator.
        self._fused = {
            name
            for node in graph.node
            if node.op_type in ACTIVATIONS and self._forms.keys() & node.output
            for name in node.input[:1]
            if name in self._makers and name not in self._forms
        }

        operators = [self._describe(index, node) for index, node in enumerate(graph.node)]
        opener = partial(OnnxNetwork, os.path.abspath(path))
        super().__init__(opener, [value.name for value in inputs], operators)
        self._dtypes.update({weight.name: type_name(weight.data_type) for weight in graph.initializer})
        for value in (*inputs, *graph.output):
            self._dtypes[value.name] = type_name(value.type.tensor_type.elem_type)
        for name, found in self._quantizations.items():  # integers have the type of their zero point
            if found.zero_point in self._dtypes:
                self._dtypes.setdefault(name, self._dtypes[found.zero_point])

        self.inputs = [self.spec(value.name, {}) for value in inputs]
        self.outputs = [self.spec(value.name, {}) for value in graph.output]
        self.output_keys = [value.name for value in graph.output]
        self.arithmetics = _arithmetics(list(self._layers.values()))

    def _describe(self, index: int, node: onnx.NodeProto) -> Operator:
        kind = node.op_type
        inputs = tuple(dict.fromkeys(_reads(node)))
        outputs = tuple(filter(None, node.output))
        is_fused = kind in ACTIVATIONS and not self._fused.isdisjoint(inputs)
        converts = kind in CONVERTERS or is_fused
        return Operator(
            index, kind, inputs, outputs, moves=kind in MOVERS, sums=kind in _SUMS, converts=converts
        )

    def find(self, name: str) -> str | None:
        known = name in self._dtypes or name in self._makers
        return self._forms.get(name, name) if known else None

    def names(self) -> list[str]:
        return [name for name in super().names() if name not in self._fused]

    def stands_for_floats(self, name: str) -> bool:
        return name in self._forms

    def spec(self, key: str, values: Values) -> TensorSpec:
        shape = self._shapes.get(key)
        open_batch = bool(shape and isinstance(shape[0], str))
        make = partial(TensorSpec, key, self._dtypes.get(key, "undefined"), shape, open_batch=open_batch)
        found = self._quantizations.get(key)
        if found is None:
            return make()
        if not all(name in values or self.is_constant(name) for name in (found.scale, found.zero_point)):
            return make()
        scale = self.read(found.scale, values)
        zero_point = self.read(found.zero_point, values) if found.zero_point else np.zeros(scale.shape, int)
        if scale.size == 1:
            return make(float(scale.item()), int(zero_point.item()))
        return make(scale.tolist(), zero_point.tolist(), found.axis)

    def _stored(self, key: str) -> Array:
        weight = self._weights.get(key)
        if not isinstance(weight, onnx.TensorProto):
            raise CannotRun(f"the model has no plain value for {key!r}")
        with blamed(f"the weight {key!r} cannot be read"):
            return widened(numpy_helper.to_array(weight), self._dtypes[key])

    def _integers_behind(self, name: str, values: Values) -> TensorSpec:
        """The type of the integers that a DequantizeLinear made `name` from."""
        return self.spec(self._forms.get(name, name), values)

    def _mapping(self, name: str, values: Values) -> tuple[float, int] | None:
        """The one scale and zero point of a dequantized value."""
        spec = self._integers_behind(name, values)
        if isinstance(spec.scale, float) and isinstance(spec.zero_point, int):
            return spec.scale, spec.zero_point
        return None

    def _bias(self, node: onnx.NodeProto) -> str | None:
        """A product's third input, or the constant that an Add puts on a product."""
        if node.op_type in PRODUCTS:
            return next(filter(None, node.input[BIAS:]), None)
        if node.op_type == "Add":
            for product, bias in (node.input, reversed(node.input)):
                maker = self._makers.get(product)
                while maker and maker.op_type in CONVERTERS:
                    maker = self._makers.get(maker.input[0])
                if maker and maker.op_type in PRODUCTS and self.is_constant(bias):
                    return str(bias)
        return None

    def _output_zero_point(self, operator: Operator) -> int | None:
        """Of the layer at whose heart `operator` is, or of a QuantizeLinear that is in no layer."""
        layer = self._layer_of.get(operator.index)
        if layer and layer.is_qdq and layer.index == operator.index:
            output = self.spec(layer.output, {})
        elif operator.kind == "QuantizeLinear" and not layer:
            maker = self._makers.get(operator.inputs[DATA])
            if maker and maker.op_type in MOVERS:
                return None
            output = self.spec(operator.outputs[0], {})
        else:
            return None
        return (
            output.zero_point if boards.has_one_scale(output) and isinstance(output.zero_point, int) else None
        )

    def params(self, operator: Operator, values: Values) -> OperatorParams:
        node = self._model.graph.node[operator.index]
        has_bias, output_zero_point = bool(self._bias(node)), self._output_zero_point(operator)
        if node.op_type not in PRODUCTS:
            return OperatorParams(has_bias=has_bias, output_zero_point=output_zero_point)
        data, weights = node.input[DATA], node.input[WEIGHTS]
        mapping = self._mapping(data, values)
        scales = self._integers_behind(weights, values).scale
        padding = []
        if node.op_type == "Conv":
            padding = windows.padding_of(
                node, self.read(data, values).shape, self.read(weights, values).shape
            )
        return OperatorParams(
            zero_point=mapping[1] if mapping else None,
            weight_scales=scales if isinstance(scales, list) else (),
            has_bias=has_bias,
            padding=padding,
            output_zero_point=output_zero_point,
        )

    def _sum_unit(self, name: str, values: Values) -> float:
        """One unit of the integer sum that a board would have in place of the float value `name`."""
        node = self._makers.get(name)
        while node and node.op_type in ACTIVATIONS:
            node = self._makers.get(node.input[0])
        if node is None or node.op_type in POOLS:
            return 0.0
        if node.op_type not in ("Conv", "Gemm"):  # a board may not round a MatMul until it has added a bias
            return math.inf
        scales = (self._integers_behind(operand, values).scale for operand in node.input[:BIAS])
        return math.prod(float(np.max(scale or math.inf)) for scale in scales)

    def unrounded(self, operator: Operator, values: Values) -> Unrounded | None:
        if operator.kind != "QuantizeLinear":
            return None
        source = operator.inputs[DATA]
        return Unrounded(self.read(source, values), self._sum_unit(source, values))

    # The methods below run in the worker.

    def _change_of(self, operator: Operator, changes: Changes) -> Alteration:
        """The last node of a layer answers for a change to any of its nodes."""
        layer = self._layers.get(operator.index)
        indexes = layer.members if layer else [operator.index]
        return next((changes[index] for index in indexes if index in changes), UNALTERED)

    def _choose_kernel(self, operator: Operator, change: Alteration, arithmetic: Arithmetic) -> Kernel:
        layer = self._layers.get(operator.index)
        if layer or operator.kind == "QuantizeLinear":
            return self._quantizing_kernel(operator, layer, change, arithmetic)
        if change.alters_output and operator.index not in self._layer_of:
            raise CannotRun(f"{operator} does not round its output")
        if arithmetic != self.arithmetics[0]:  # they all share this kernel
            return self._kernel(operator, change, self.arithmetics[0])
        node = self._model.graph.node[operator.index]
        run = self._session_kernel([windows.without_padding(node) if change.alters_padding else node])
        if not change.alters_input:
            return run
        return lambda values: run({**values, **self._altered_operands(node, values, change)})

    def _session_kernel(self, nodes: Sequence[onnx.NodeProto], optimize: bool = False) -> Kernel:
        """A kernel for the last node's outputs. It starts its session when it first sees its inputs."""
        inner = {name for node in nodes for name in node.output}
        inputs = [
            name for name in dict.fromkeys(n for node in nodes for n in _reads(node)) if name not in inner
        ]
        outputs = list(filter(None, nodes[-1].output))
        sessions: dict[tuple[str, ...], Session] = {}

        def kernel(values: Values) -> dict[str, Array]:
            fed = tuple(name for name in inputs if name in values or name not in self._weights)
            feeds = {name: self.read(name, values) for name in fed}
            if fed not in sessions:
                types = {name: self._dtypes.get(name) or feeds[name].dtype.name for name in fed}
                weights = [self._weights[name] for name in inputs if name not in fed]
                sessions[fed] = Session(self._model, nodes, weights, types, outputs, optimize)
                self._dtypes.update(sessions[fed].types)
            return sessions[fed].run(feeds)

        return kernel

    def _quantizing_kernel(
        self, operator: Operator, layer: Layer | None, change: Alteration, arithmetic: Arithmetic
    ) -> Kernel:
        nodes, name = self._model.graph.node, operator.outputs[0]
        is_integer_node = layer is not None and not layer.is_qdq
        as_written = self._session_kernel([nodes[operator.index]], optimize=is_integer_node)
        output = self.spec(name, {})
        if not boards.has_one_scale(output):
            return as_written
        limits = boards.limits_of(self, layer) if layer else (-math.inf, math.inf)
        stage = Requantizer(output, limits, arithmetic.rounding or fixed_point.SINGLE, change)

        def from_floats(values: Values, engine: Kernel = as_written) -> dict[str, Array]:
            results = engine(values)
            if not change.alters_output:
                return results
            unclipped = layer.activations[-1].input[DATA] if layer and layer.activations else ""
            real = self.read(unclipped if unclipped in values else operator.inputs[DATA], values)
            return {name: stage.alter(results[name], real)}

        if layer is None:
            return from_floats
        if arithmetic.rounding and (own := boards.kernel_for(self._model, self, layer, stage, change)):
            return self._with_fallback(layer, lambda values: {name: own(values)}, from_floats)
        if arithmetic == FUSED and layer.is_qdq and not change.alters_input:
            fused = self._session_kernel(
                [nodes[at] for at in (*layer.dequantizers, *layer.members)], optimize=True
            )
            return self._with_fallback(layer, partial(from_floats, engine=fused), from_floats)
        return from_floats

    def _with_fallback(self, layer: Layer, from_integers: Kernel, from_floats: Kernel) -> Kernel:
        """A run that starts inside a layer lacks its integers, and goes on in floats."""
        needed = [name for name in layer.operands if not self.is_constant(name)]
        return lambda values: (from_integers if all(name in values for name in needed) else from_floats)(
            values
        )

    def _altered_operands(self, node: onnx.NodeProto, values: Values, change: Alteration) -> dict[str, Array]:
        data, bias = node.input[DATA], self._bias(node)
        scale, zero_point = self._mapping(data, values) or (0.0, 0)
        operands = {data: self.read(data, values)}
        if change.zero_point is not None:
            operands[data] = operands[data] + (zero_point - change.zero_point) * scale
        if change.no_bias and bias:
            operands[bias] = np.zeros_like(self.read(bias, values))
        if change.weight_scale is not None:
            name = node.input[WEIGHTS]
            spec, weights = self._integers_behind(name, values), self.read(name, values)
            gains = change.weight_scale / np.asarray(spec.scale)
            operands[name] = (weights * along(gains, spec.axis, weights.ndim)).astype(weights.dtype)
            if bias:  # on a board it is added to the sum before that is scaled
                operands[bias] = (self.read(bias, values) * gains).astype(weights.dtype)
        if change.alters_padding:
            filter_shape = self.read(node.input[WEIGHTS], values).shape
            padding = change.padding or windows.padding_of(node, operands[data].shape, filter_shape)
            value = 0.0 if change.pad_value is None else (change.pad_value - zero_point) * scale
            operands[data] = windows.pad(operands[data], padding, value)
        return operands
