"""Run some operators of a .tflite on LiteRT, as a model of their own.

That model is made of copies of their parts, which can be altered before it first runs.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from lite.host.models.network import CannotRun
from lite.host.models.operators import Alteration, Array, Padding
from lite.host.models.tflite import kinds, values
from lite.host.models.tflite.graph import Model, Operator, Tensor
from lite.host.models.tflite.reader import OMITTED, pack

Arrays = Mapping[Tensor, Array]

_POSITIVE_OPTIONS = ("stride_", "filter_", "dilation_", "beta")  # how their names start
_CUSTOM_OPERATORS = ("TFLite_Detection_PostProcess", "AudioSpectrogram", "Mfcc")  # those that LiteRT has
_QUANTIZED_TYPES = ("int8", "uint8", "int16")


def check_runnable(operator: Operator) -> None:
    """Name what LiteRT lacks, and what only a damaged file has. Over that, it would crash without a word."""
    if operator.custom and operator.kind not in _CUSTOM_OPERATORS:
        raise ValueError("it is a custom operator")
    numbers = {name: value for name, value in operator.options.items() if name.startswith(_POSITIVE_OPTIONS)}
    tensors = [*operator.operands, *operator.outputs]
    needs_scales = operator.kind in kinds.SUMS and any(tensor.is_quantized for tensor in tensors)
    for tensor in tensors:
        if needs_scales and tensor.dtype in _QUANTIZED_TYPES and not tensor.scales:
            raise ValueError(f"{tensor.id} has no scale")
        if tensor.is_quantized and not (tensor.is_weight or tensor.variable):
            numbers[f"the scale of {tensor.id}"] = min(tensor.scales)
    for name, value in numbers.items():
        if isinstance(value, (int, float)) and not 0 < value < math.inf:
            raise ValueError(f"{name} is {value}")


class Excerpt:
    """A model of `operators`, which takes the tensors `fed` and gives the tensors `fetched`."""

    def __init__(
        self,
        whole: Model,
        operators: Sequence[Operator],
        fed: Sequence[Tensor],
        fetched: Sequence[Tensor],
        kernels: OpResolverType,
    ) -> None:
        self.fed, self.fetched = fed, fetched
        self._kernels = kernels
        self._interpreter: Interpreter | None = None
        self._shapes: dict[Tensor, tuple[int, ...]] = {}  # of what was fed last

        main = whole.schema.subgraphs[0]
        used = [*fed, *fetched]
        for operator in operators:
            used += [*operator.operands, *operator.outputs, *operator.intermediates]
        self._copies = {tensor: copy(main.tensors[tensor.index]) for tensor in used}
        self._places = {tensor.index: place for place, tensor in enumerate(self._copies)}
        self._nodes = [self._renumbered(main.operators[operator.index]) for operator in operators]
        graph = schema.SubGraphT(
            tensors=list(self._copies.values()),
            inputs=[self._places[tensor.index] for tensor in fed if not tensor.variable],
            outputs=[self._places[tensor.index] for tensor in fetched if not tensor.variable],
            operators=self._nodes,
        )

        codes = whole.schema.operatorCodes
        self._model = schema.ModelT(whole.version, codes, [graph], buffers=[schema.BufferT()])
        if any(operator.calls for operator in operators):  # control flow names other graphs by their places
            self._model.subgraphs += whole.schema.subgraphs[1:]
            self._model.buffers = list(whole.schema.buffers)
        else:  # LiteRT refuses a model that so much as lists an operator that it lacks
            self._model.operatorCodes = [codes[node.opcodeIndex] for node in self._nodes]
            for place, node in enumerate(self._nodes):
                node.opcodeIndex = place
        for tensor, copied in self._copies.items():
            copied.quantization = copy(copied.quantization)
            self._store(tensor, tensor.data if tensor.is_weight else None)

    def _renumbered(self, original: schema.OperatorT) -> schema.OperatorT:
        node = copy(original)
        node.builtinOptions = copy(node.builtinOptions)
        for field in "inputs", "outputs", "intermediates":
            if (indexes := getattr(node, field)) is not None:
                setattr(node, field, [self._places.get(index, OMITTED) for index in indexes])
        return node

    def _store(self, tensor: Tensor, data: bytes | memoryview | None) -> None:
        self._copies[tensor].buffer = 0 if data is None else len(self._model.buffers)
        if data is not None:
            self._model.buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))

    def reset(self) -> None:
        """Forget all that earlier runs have left in the engine."""
        self._interpreter = None

    def run(self, arrays: Arrays) -> dict[Tensor, Array]:
        """The values of `fetched`, given those of `fed`."""
        shapes = {tensor: arrays[tensor].shape for tensor in self.fed}
        if self._interpreter is None or shapes != self._shapes:
            self._start(shapes)
        assert self._interpreter
        for tensor in self.fed:
            self._interpreter.set_tensor(self._places[tensor.index], arrays[tensor])
        self._interpreter.invoke()
        fetch = self._interpreter.get_tensor
        return {tensor: np.asarray(fetch(self._places[tensor.index])) for tensor in self.fetched}

    def _start(self, shapes: dict[Tensor, tuple[int, ...]]) -> None:
        for tensor, shape in shapes.items():
            self._copies[tensor].shape = shape
        interpreter = Interpreter(
            model_content=pack(self._model), num_threads=1, experimental_op_resolver_type=self._kernels
        )
        interpreter.allocate_tensors()
        self._interpreter, self._shapes = interpreter, shapes


class OperatorExcerpt(Excerpt):
    """A model of one operator."""

    def __init__(
        self, whole: Model, operator: Operator, kernels: OpResolverType = OpResolverType.BUILTIN_REF
    ) -> None:
        fed = [tensor for tensor in dict.fromkeys(operator.operands) if not tensor.is_weight]
        fetched = [*operator.outputs, *(tensor for tensor in fed if tensor.variable)]
        super().__init__(whole, [operator], fed, fetched, kernels)
        self._operator = operator
        self._options = self._nodes[0].builtinOptions

    def alter(self, change: Alteration) -> None:
        """Make the changes to the input's zero point, the weights' scales and the bias."""
        data = kinds.data_of(self._operator)
        weights = kinds.weights_of(self._operator)
        bias = kinds.bias_of(self._operator)
        if data and change.zero_point is not None:
            self._copies[data].quantization.zeroPoint = [change.zero_point]
        if bias and change.no_bias:
            self._store(bias, bytes(bias.size or 0))
        if data and weights and change.weight_scale is not None:
            scales = np.full(len(weights.scales), change.weight_scale, np.float32)
            self._copies[weights].quantization.scale = scales
            if bias and len(bias.scales) == len(scales):  # LiteRT checks that they are in step
                self._copies[bias].quantization.scale = scales * np.float32(data.scales[0])

    def make_float(self, constants: Arrays) -> None:
        """Leave out the quantization and the activation. Weights get their real values, or `constants`."""
        for tensor, copied in self._copies.items():
            if tensor.is_quantized or tensor in constants:
                copied.type, copied.quantization = schema.TensorType.FLOAT32, None
                if tensor in constants:
                    self._store(tensor, constants[tensor].astype(np.float32).tobytes())
                elif tensor.is_weight:
                    self._store(tensor, values.real(tensor, values.stored(tensor)).tobytes())
        if "fused_activation_function" in self._operator.options:
            self._options.fusedActivationFunction = schema.ActivationFunctionType.NONE

    def pad_by_hand(self, image: Array, padding: Sequence[Padding] | None, value: int) -> Array:
        """Switch a convolution's padding off, and return `image` with `padding`, or else with its own."""
        self._options.padding = schema.Padding.VALID
        widths = [(0, 0), *(padding or kinds.padding_of(self._operator)), (0, 0)]
        return np.pad(image, widths, constant_values=value)

    def run_padded(self, arrays: Arrays, change: Alteration) -> dict[Tensor, Array]:
        """`run`, with the padding that `change` asks for in place of the operator's own."""
        image = self.fed[0]
        if self._operator.kind not in kinds.POOLS:
            zero_point = image.zero_points[0] if image.scales else 0
            value = zero_point if change.pad_value is None else change.pad_value
            return self.run({**arrays, image: self.pad_by_hand(arrays[image], change.padding, value)})

        # A pool does not count its padding as values. Mirroring its input puts the padding on the other side.
        swapped = tuple(Padding(after, before) for before, after in kinds.padding_of(self._operator))
        if change.padding != swapped:
            raise CannotRun("a pool can only have the sides of its padding swapped")
        results = self.run({image: np.flip(arrays[image], kinds.SPATIAL_AXES).copy()})
        return {tensor: np.flip(result, kinds.SPATIAL_AXES) for tensor, result in results.items()}
