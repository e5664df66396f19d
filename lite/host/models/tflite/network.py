"""A .tflite model on LiteRT's reference kernels, which TFLite Micro's follow.

One operator is run as a model of its own, made of copies of its parts. So those can be altered first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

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
from lite.host.models.tflite import graph
from lite.host.models.tflite.reader import pack

_MOVERS = frozenset(
    "BROADCAST_TO CONCATENATION DEPTH_TO_SPACE EXPAND_DIMS GATHER MAX_POOL_2D MIRROR_PAD PACK PAD PADV2 "
    "REDUCE_MAX REDUCE_MIN RESHAPE RESIZE_NEAREST_NEIGHBOR SLICE SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE "
    "STRIDED_SLICE TILE TRANSPOSE UNPACK".split()
)
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D")
_WEIGHTS = 1  # the place among an operator's inputs
_BIASES = {**dict.fromkeys((*_CONVOLUTIONS, "FULLY_CONNECTED"), 2), "TRANSPOSE_CONV": 3}
_SUMS = frozenset((*_BIASES, "AVERAGE_POOL_2D", "BATCH_MATMUL", "MEAN", "SUM"))
_LIMITS = {"NONE": (), "RELU": (0.0, math.inf), "RELU6": (0.0, 6.0), "RELU_N1_TO_1": (-1.0, 1.0)}
_POSITIVE = ("stride_", "filter_", "dilation_", "beta")  # how the names of such options start
_SPATIAL = (1, 2)  # the axes of NHWC
_OMITTED = -1  # in place of an optional input's index


def _start(model: schema.ModelT) -> Interpreter:
    interpreter = Interpreter(
        model_content=pack(model), num_threads=1, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    return interpreter


def _invoke(interpreter: Interpreter, feeds: dict[int, Array], fetches: Sequence[int]) -> list[Array]:
    resized = [
        each["index"]
        for each in interpreter.get_input_details()
        if tuple(each["shape"]) != feeds[each["index"]].shape
    ]
    for index in resized:
        interpreter.resize_tensor_input(index, feeds[index].shape)
    if resized:
        interpreter.allocate_tensors()
    for index, array in feeds.items():
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return [interpreter.get_tensor(index) for index in fetches]


def _real(tensor: graph.Tensor, stored: Array) -> Array:
    if not tensor.scales:
        return stored
    scale, zero = (along(each, tensor.axis, stored.ndim) for each in (tensor.scales, tensor.zero_points))
    return np.asarray((stored - zero) * scale, np.float32)


def _weight(tensor: graph.Tensor) -> Array:
    if tensor.encoding or tensor.data is None:
        raise CannotRun(f"the values of tensor {tensor.index} are {tensor.encoding or 'not in the file'}")
    if tensor.dtype == "int4":  # two to a byte, the low half first
        packed = np.frombuffer(tensor.data, np.int8)
        return np.stack([(packed << 4) >> 4, packed >> 4], -1).ravel()[: tensor.count].reshape(tensor.shape)
    with blamed(f"tensor {tensor.index} cannot be read"):
        return np.frombuffer(tensor.data, tensor.dtype, tensor.count).reshape(tensor.shape)


def _bias(operator: graph.Operator) -> graph.Tensor | None:
    place = _BIASES.get(operator.kind, len(operator.inputs))
    return operator.inputs[place] if place < len(operator.inputs) else None


def _refuse_nonsense(operator: graph.Operator) -> None:
    """LiteRT ends the process over some numbers that only a damaged file has."""
    numbers = {name: value for name, value in operator.options.items() if name.startswith(_POSITIVE)}
    for tensor in filter(None, (*operator.inputs, *operator.outputs)):
        if tensor.scales and "int" in tensor.dtype and not (tensor.is_weight or tensor.variable):
            numbers[f"the scale of {tensor.id}"] = min(tensor.scales)
    for name, value in numbers.items():
        if isinstance(value, (int, float)) and not 0 < value < math.inf:
            raise CannotRun(
                f"LiteRT cannot run operator {operator.index} ({operator.kind}): {name} is {value}"
            )


def _unit(operator: graph.Operator) -> float:
    operands = list(filter(None, operator.inputs))[: _WEIGHTS + 1]
    if operator.kind in _POOLS or not all(each.scales for each in operands):
        return 0.0
    if operator.kind in (*_BIASES, "BATCH_MATMUL", "MUL"):
        return math.prod(max(each.scales) for each in operands)
    return math.inf


def _padding(operator: graph.Operator) -> list[Padding]:
    options = operator.options
    if operator.kind not in (*_CONVOLUTIONS, *_POOLS) or options.get("padding") != "SAME":
        return []
    numbers = {name: value for name, value in options.items() if isinstance(value, int)}
    image, *others = filter(None, operator.inputs)
    padding = []
    for axis, side in zip(_SPATIAL, ("height", "width")):
        kernel = others[0].shape[axis] if others else numbers[f"filter_{side}"]
        stride, dilation = numbers[f"stride_{side[0]}"], numbers.get(f"dilation_{side[0]}_factor", 1)
        length = image.shape[axis]
        total = needed_padding(length, kernel, stride, dilation, math.ceil(length / stride))
        padding.append(Padding(total // 2, total - total // 2))
    return padding


class _Excerpt:
    """A model of one operator. Its tensors keep their order, and are copies that may be changed."""

    def __init__(self, whole: schema.ModelT, operator: graph.Operator) -> None:
        self.operator = operator
        self.sources = {
            tensor.index: tensor
            for tensor in (*filter(None, operator.inputs), *operator.outputs, *operator.intermediates)
        }
        self.places = {index: place for place, index in enumerate(self.sources)}
        self.fed = [each for each in self.sources.values() if each in operator.inputs and not each.is_weight]
        self.fetched = [*operator.outputs, *(each for each in self.fed if each.variable)]

        main = whole.subgraphs[0]
        self.tensors = {index: copy(main.tensors[index]) for index in self.sources}
        self.node = node = copy(main.operators[operator.index])
        node.builtinOptions = copy(node.builtinOptions)
        for name in "inputs", "outputs", "intermediates":
            if (indexes := getattr(node, name)) is not None:
                setattr(node, name, [self.places.get(index, _OMITTED) for index in indexes])
        inputs = [self.places[each.index] for each in self.fed if not each.variable]
        graphs = [schema.SubGraphT(list(self.tensors.values()), inputs, node.outputs, [node])]
        if operator.calls:  # control flow names the other graphs by their places
            self.model = schema.ModelT(whole.version, whole.operatorCodes, graphs + whole.subgraphs[1:])
            self.model.buffers = list(whole.buffers)
        else:
            self.model = schema.ModelT(whole.version, [whole.operatorCodes[node.opcodeIndex]], graphs)
            self.model.buffers, node.opcodeIndex = [schema.BufferT()], 0
        for index, source in self.sources.items():
            self.tensors[index].quantization = copy(self.tensors[index].quantization)
            self._store(source, source.data if source.is_weight else None)
        self._interpreter: Interpreter | None = None

    def _store(self, tensor: graph.Tensor, data: bytes | memoryview | None) -> None:
        self.tensors[tensor.index].buffer = 0 if data is None else len(self.model.buffers)
        if data is not None:
            self.model.buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))

    def alter(self, change: Alteration) -> None:
        inputs, bias = list(filter(None, self.operator.inputs)), _bias(self.operator)
        if change.zero_point is not None:
            self.tensors[self.fed[0].index].quantization.zeroPoint = [change.zero_point]
        if change.no_bias and bias:
            self._store(bias, bytes(bias.size or 0))
        if change.weight_scale is not None:
            weights = inputs[_WEIGHTS]
            scales = np.full(len(weights.scales), change.weight_scale, np.float32)
            self.tensors[weights.index].quantization.scale = scales
            if bias and len(bias.scales) == len(scales):  # LiteRT checks that they are in step
                self.tensors[bias.index].quantization.scale = scales * np.float32(self.fed[0].scales[0])

    def make_float(self) -> None:
        """Leave out the quantization and the activation."""
        for index, source in self.sources.items():
            if source.scales:
                self.tensors[index].type, self.tensors[index].quantization = schema.TensorType.FLOAT32, None
                if source.is_weight:
                    self._store(source, _real(source, _weight(source)).tobytes())
        if "fused_activation_function" in self.operator.options:
            self.node.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.NONE

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """The values of `fetched`, given those of `fed`."""
        self._interpreter = self._interpreter or _start(self.model)
        feeds = {self.places[tensor.index]: array for tensor, array in zip(self.fed, arrays)}
        return _invoke(self._interpreter, feeds, [self.places[each.index] for each in self.fetched])

    def run_padded(self, arrays: Sequence[Array], change: Alteration) -> list[Array]:
        """`run`, with the padding that `change` asks for in place of the operator's own."""
        own = _padding(self.operator)
        if self.operator.kind in _POOLS and change.padding:  # a pool does not count its padding as values
            if change.padding != tuple(Padding(after, before) for before, after in own):
                raise CannotRun("a pool can only have the sides of its padding swapped")
            return [np.flip(self.run([np.flip(arrays[0], _SPATIAL).copy()])[0], _SPATIAL)]
        value = (self.fed[0].zero_points or [0])[0] if change.pad_value is None else change.pad_value
        padded = np.pad(arrays[0], [(0, 0), *(change.padding or own), (0, 0)], constant_values=value)
        self.node.builtinOptions.padding = schema.Padding.VALID
        self.tensors[self.fed[0].index].shape = padded.shape
        return self.run([padded, *arrays[1:]])


def _numbered(name: str, tensors: Sequence[graph.Tensor]) -> dict[str, graph.Tensor]:
    return {f"{name}:{place}" if place else name: tensor for place, tensor in enumerate(tensors)}


class TfliteNetwork(Network):
    """Keys are `input`, `input:1`, ..., `op0`, `op0:1`, ..., and `tensor7` for a weight or a variable."""

    def __init__(self, model: graph.Model) -> None:
        self._model, self._graph = model, model.graphs[0]
        main = self._graph
        inputs, outputs = _numbered("input", main.inputs), _numbered("output", main.outputs)
        self._tensors = dict(inputs)
        for each in main.operators:
            self._tensors.update(_numbered(f"op{each.index}", each.outputs))
        self._keys = {tensor: f"tensor{tensor.index}" for tensor in main.tensors}
        self._keys.update({tensor: key for key, tensor in self._tensors.items()})
        self._tensors.update({key: tensor for tensor, key in self._keys.items()})
        # Lite's own names win over a tensor's, so that they mean the same in every model.
        self._named = {**{each.name: each for each in reversed(main.tensors)}, **self._tensors, **outputs}
        self.inputs = [self._spec(*each) for each in inputs.items()]
        self.outputs = [self._spec(*each) for each in outputs.items()]
        self._whole: Interpreter | None = None
        self._excerpts: dict[tuple[int, Alteration | None], _Excerpt] = {}  # None for the float one
        super().__init__(inputs, map(self._operator, main.operators))

    def _operator(self, operator: graph.Operator) -> Operator:
        inputs = list(filter(None, operator.inputs))
        return Operator(
            operator.index,
            operator.kind,
            tuple(self._keys[each] for each in inputs),
            tuple(self._keys[each] for each in operator.outputs),
            tuple(self._keys[each] for each in inputs if each.variable),
            moves=operator.kind in _MOVERS,
            sums=operator.kind in _SUMS,
        )

    @staticmethod
    def _spec(name: str, tensor: graph.Tensor) -> TensorSpec:
        if len(tensor.scales) > 1:
            return TensorSpec(
                name, tensor.dtype, tensor.shape, tensor.scales, tensor.zero_points, tensor.axis
            )
        if tensor.scales and "int" in tensor.dtype:
            return TensorSpec(name, tensor.dtype, tensor.shape, tensor.scales[0], tensor.zero_points[0])
        return TensorSpec(name, tensor.dtype, tensor.shape)

    def run(self, *inputs: Array) -> list[Array]:
        feeds = {tensor.index: array for tensor, array in zip(self._graph.inputs, inputs)}
        for operator in () if self._whole else self._graph.operators:
            _refuse_nonsense(operator)
        with blamed("LiteRT cannot run the model"):
            self._whole = self._whole or _start(self._model.schema)
            return _invoke(self._whole, feeds, [tensor.index for tensor in self._graph.outputs])

    def find(self, name: str) -> str | None:
        return self._keys[self._named[name]] if name and name in self._named else None

    def spec(self, key: str, values: Values) -> TensorSpec:
        return self._spec(key, self._tensors[key])

    def _stored(self, key: str) -> Array:
        tensor = self._tensors[key]
        if tensor.variable:  # as a runtime resets it
            zero = tensor.zero_points[0] if tensor.scales and tensor.dtype == "int8" else 0
            return np.full(tensor.shape, zero, tensor.dtype)
        return _weight(tensor)

    def _excerpt(self, operator: Operator, change: Alteration | None) -> _Excerpt:
        if (operator.index, change) not in self._excerpts:
            source = self._graph.operators[operator.index]
            _refuse_nonsense(source)
            excerpt = _Excerpt(self._model.schema, source)
            if source.custom:
                raise CannotRun(f"LiteRT cannot run {operator}: it is a custom operator")
            if any(each.dtype in ("resource", "variant") for each in excerpt.sources.values()):
                raise CannotRun(f"LiteRT cannot run {operator} alone: it shares a resource with others")
            if change is None:
                excerpt.make_float()
            else:
                excerpt.alter(change)
            self._excerpts[operator.index, change] = excerpt
        return self._excerpts[operator.index, change]

    def apply(self, operator: Operator, values: Values, change: Alteration = UNALTERED) -> dict[str, Array]:
        with blamed(f"LiteRT cannot run {operator}"):
            excerpt = self._excerpt(operator, change)
            arrays = [self.read(self._keys[each], values) for each in excerpt.fed]
            padded = change.padding or change.pad_value is not None
            results = excerpt.run_padded(arrays, change) if padded else excerpt.run(arrays)
        return {self._keys[tensor]: result for tensor, result in zip(excerpt.fetched, results)}

    def params(self, operator: Operator, values: Values) -> OperatorParams:
        source = self._graph.operators[operator.index]
        fed, bias = self._excerpt(operator, UNALTERED).fed, _bias(source)
        if operator.state or (operator.moves and source.kind not in _POOLS) or not fed:
            return OperatorParams()
        weights = source.inputs[_WEIGHTS] if source.kind in _BIASES else None
        return OperatorParams(
            fed[0].zero_points[0] if len(fed[0].scales) == 1 and source.kind not in _POOLS else None,
            weights.scales if weights and fed[0].scales else (),
            bool(bias and bias.is_weight),
            _padding(source),
        )

    def unrounded(self, operator: Operator, values: Values) -> Unrounded | None:
        source = self._graph.operators[operator.index]
        limits = _LIMITS.get(str(source.options.get("fused_activation_function", "NONE")))
        if operator.state or limits is None or len(source.outputs) != 1 or not source.outputs[0].scales:
            return None
        try:
            with blamed(f"LiteRT cannot run {operator} in floats"):
                excerpt = self._excerpt(operator, None)
                arrays = [_real(each, self.read(self._keys[each], values)) for each in excerpt.fed]
                real = arrays[0] if source.kind == "QUANTIZE" else excerpt.run(arrays)[0]
                return Unrounded(real, _unit(source), *limits)
        except CannotRun:
            return None
