"""TFLite Micro's quantized LSTM, which drifts from LiteRT's by dozens of steps over a long sequence.

It is made of the same parts as other operators: integer sums, `fixed_point`'s rescaling, and the engine's
own LOGISTIC and TANH of int16.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from lite.host.models.fixed_point import Multiplier, Rounding
from lite.host.models.operators import Array
from lite.host.models.tflite import values
from lite.host.models.tflite.excerpt import Arrays
from lite.host.models.tflite.graph import Operator, Tensor
from lite.host.models.tflite.reader import SCHEMA_VERSION, pack

# Places among the operator's inputs. Each group is for the input, forget, cell and output gates.
_INPUT_WEIGHTS, _RECURRENT_WEIGHTS, _BIASES = range(1, 5), range(5, 9), range(12, 16)
_SOURCE, _HIDDEN, _CELL = 0, 18, 19
_PLAIN_INPUTS = {_SOURCE, *_INPUT_WEIGHTS, *_RECURRENT_WEIGHTS, *_BIASES, _HIDDEN, _CELL}

_INT16 = np.iinfo(np.int16)
_SUM_SCALE = 2.0**-12  # of what goes into a gate
_GATE_SCALE = 2.0**-15  # of what comes out


def is_plain(operator: Operator) -> bool:
    """Whether it is the one kind of quantized LSTM that TFLite Micro has: no peephole, projection or norm."""
    present = {place for place, tensor in enumerate(operator.inputs) if tensor}
    return (
        operator.kind == "UNIDIRECTIONAL_SEQUENCE_LSTM"
        and present == _PLAIN_INPUTS
        and all(len(tensor.scales) == 1 for tensor in operator.operands)
        and operator.options.get("fused_activation_function") == "TANH"
    )


@cache
def _table(code: int, input_scale: float) -> Array:
    """What one of the engine's operators gives for every int16. A negative input is a negative index."""
    every = np.arange(1 << _INT16.bits).astype(np.int16)
    tensors = [
        schema.TensorT(
            every.shape,
            schema.TensorType.INT16,
            quantization=schema.QuantizationParametersT(scale=[scale], zeroPoint=[0]),
        )
        for scale in (input_scale, _GATE_SCALE)
    ]
    graph = schema.SubGraphT(tensors, [0], [1], [schema.OperatorT(inputs=[0], outputs=[1])])
    codes = [schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)]
    model = pack(schema.ModelT(SCHEMA_VERSION, codes, [graph], buffers=[schema.BufferT()]))
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, every)
    interpreter.invoke()
    return np.asarray(interpreter.get_tensor(1), np.int64)


def _saturate(integers: Array) -> Array:
    return np.minimum(np.maximum(integers, _INT16.min), _INT16.max)


class _Gates(NamedTuple):
    """What one operand adds to the sums of all four gates."""

    operand: Tensor
    weights: Array
    biases: Array | int
    multiplier: Multiplier

    @classmethod
    def of(cls, operand: Tensor, weights: list[Tensor], biases: Array | int) -> _Gates:
        scales = np.array([tensor.scales[0] for tensor in weights], np.float32) * np.float32(
            operand.scales[0]
        )
        multiplier = Multiplier.of(np.repeat(scales, weights[0].shape[0]) / _SUM_SCALE)
        stacked = np.concatenate([values.stored(tensor) for tensor in weights]).T.astype(np.float64)
        return cls(
            operand, stacked, biases, multiplier.shortened() if operand.dtype == "int16" else multiplier
        )

    def sums(self, elements: Array, rounding: Rounding) -> Array:
        products = values.centered(self.operand, elements) @ self.weights  # exact, in float64
        return _saturate(self.multiplier.apply(products.astype(np.int64) + self.biases, rounding))


class Lstm:
    """The kernel for an operator that `is_plain`."""

    def __init__(self, operator: Operator, rounding: Rounding) -> None:
        inputs = {place: tensor for place, tensor in enumerate(operator.inputs) if tensor}
        self._source, self._hidden, self._cell = inputs[_SOURCE], inputs[_HIDDEN], inputs[_CELL]
        (self._output,) = operator.outputs
        self._rounding = rounding
        self._time_axis = 0 if operator.options["time_major"] else 1

        biases = np.concatenate([values.stored(inputs[place]) for place in _BIASES])
        self._from_source = _Gates.of(self._source, [inputs[place] for place in _INPUT_WEIGHTS], biases)
        self._from_hidden = _Gates.of(self._hidden, [inputs[place] for place in _RECURRENT_WEIGHTS], biases=0)

        cell_scale, cell_clip = self._cell.scales[0], operator.options["cell_clip"]
        assert isinstance(cell_clip, float)
        self._cell_limit = int(min(cell_clip / cell_scale, _INT16.max)) if cell_clip > 0 else -_INT16.min
        self._sigmoid = _table(schema.BuiltinOperator.LOGISTIC, _SUM_SCALE)
        self._tanh = _table(schema.BuiltinOperator.TANH, _SUM_SCALE)
        self._cell_tanh = _table(schema.BuiltinOperator.TANH, cell_scale)
        self._to_kept = Multiplier.of(_GATE_SCALE)
        self._to_added = Multiplier.of(_GATE_SCALE**2 / cell_scale)
        self._to_hidden = Multiplier.of(_GATE_SCALE**2 / self._hidden.scales[0])

    def __call__(self, arrays: Arrays) -> dict[Tensor, Array]:
        hidden, cell = arrays[self._hidden], arrays[self._cell]
        rounding, limits = self._rounding, np.iinfo(hidden.dtype)
        outputs = []
        for from_source in np.moveaxis(
            self._from_source.sums(arrays[self._source], rounding), self._time_axis, 0
        ):
            sums = _saturate(from_source + self._from_hidden.sums(hidden, rounding))
            input_sums, forget_sums, cell_sums, output_sums = np.split(sums, len(_BIASES), axis=-1)
            kept = self._to_kept.apply(self._sigmoid[forget_sums] * cell, rounding)
            added = self._to_added.apply(self._sigmoid[input_sums] * self._tanh[cell_sums], rounding)
            cell = _saturate(kept + _saturate(added)).clip(-self._cell_limit, self._cell_limit)
            steps = self._to_hidden.apply(self._sigmoid[output_sums] * self._cell_tanh[cell], rounding)
            hidden = np.clip(steps + self._hidden.zero_points[0], limits.min, limits.max).astype(hidden.dtype)
            outputs.append(hidden)
        sequence = np.stack(outputs, self._time_axis)
        return {self._output: sequence, self._hidden: hidden, self._cell: cell.astype(np.int16)}
