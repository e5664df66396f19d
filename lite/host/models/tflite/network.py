"""A .tflite model behind the `Network` interface, on LiteRT."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from lite.host.models import network
from lite.host.models.network import Arithmetic, CannotRun, Changes, Kernel, Network, blamed
from lite.host.models.operators import (
    Alteration,
    Array,
    Operator,
    OperatorParams,
    TensorSpec,
    Unrounded,
    Values,
)
from lite.host.models.tflite import graph, kernels, kinds, load, micro_lstm, variables
from lite.host.models.tflite import values as tensor_values
from lite.host.models.tflite.excerpt import Excerpt, check_runnable

_RESOURCES = "resources"  # the key of the state that only the engine can hold
_LSTMS = ("UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM")


def _numbered(name: str, tensors: Sequence[graph.Tensor]) -> dict[str, graph.Tensor]:
    return {f"{name}:{place}" if place else name: tensor for place, tensor in enumerate(tensors)}


def _is_quantized_dense(operator: graph.Operator) -> bool:
    return operator.kind == "FULLY_CONNECTED" and any(tensor.is_quantized for tensor in operator.outputs)


def _arithmetics(model: graph.Model) -> list[Arithmetic]:
    quantized = [tensor for inner in model.graphs for tensor in inner.tensors if tensor.is_quantized]
    if not quantized:
        return [network.FLOATS]
    on_litert = [kernels.REFERENCE, kernels.OPTIMIZED, kernels.XNNPACK]
    if all(tensor.is_weight for tensor in quantized):  # a hybrid model, which TFLite Micro refuses
        return on_litert
    arithmetics = [kernels.MICRO, network.SINGLE_ROUNDING, *on_litert]
    if any(operator.kind == "AVERAGE_POOL_2D" for operator in model.graphs[0].operators):
        arithmetics.append(network.TIES_UP)
    return arithmetics


class TfliteNetwork(Network):
    """Keys are `input`, `input:1`, ..., `op0`, `op0:1`, ..., and `tensor7` for a weight or a variable."""

    engine = "LiteRT"

    def __init__(self, data: bytes) -> None:
        self._model = load(data)
        self._graph = main = self._model.graphs[0]
        self._variables = variables.find(self._model)
        self._in_floats = cache(partial(kernels.in_floats, self._model))

        inputs, outputs = _numbered("input", main.inputs), _numbered("output", main.outputs)
        self._tensors = dict(inputs)
        for operator in main.operators:
            self._tensors.update(_numbered(f"op{operator.index}", operator.outputs))
        self._keys = {tensor: f"tensor{tensor.index}" for tensor in main.tensors}
        self._keys.update({tensor: key for key, tensor in self._tensors.items()})
        if self._variables:
            self._keys.update(self._variables.keys)
        self._tensors.update({key: tensor for tensor, key in self._keys.items()})

        # Later names win. Lite's own come last, so that they mean the same in every model.
        self._named = {tensor.name: tensor for tensor in reversed(main.tensors)}
        self._named.update({tensor.alias: tensor for tensor in (*main.outputs, *main.inputs)})
        self._named.update({**self._tensors, **outputs})

        self.inputs = [tensor_values.spec_of(tensor, name) for name, tensor in inputs.items()]
        self.outputs = [tensor_values.spec_of(tensor, name) for name, tensor in outputs.items()]
        self.output_keys = [self._keys[tensor] for tensor in main.outputs]
        self.arithmetics = _arithmetics(self._model)
        self.classes = self._model.labels
        replaced = variables.SETUP if self._variables else ()
        operators = [self._describe(operator) for operator in main.operators if operator.kind not in replaced]
        super().__init__(partial(TfliteNetwork, data), inputs, operators)

    def _describe(self, operator: graph.Operator) -> Operator:
        inputs = [self._keys[tensor] for tensor in operator.operands]
        state = [self._keys[tensor] for tensor in operator.operands if tensor.variable]
        alone = bool(self._variables) or not variables.uses_resources(self._model, operator)
        if not alone:
            inputs.append(_RESOURCES)
            state.append(_RESOURCES)
        elif operator.kind in variables.ACCESS:
            state = inputs[:1]
        return Operator(
            operator.index,
            operator.kind,
            tuple(inputs),
            tuple(self._keys[tensor] for tensor in operator.outputs),
            tuple(state),
            moves=operator.kind in kinds.MOVERS,
            sums=operator.kind in kinds.SUMS,
            alone=alone,
            caveat=self._caveat(operator, alone),
        )

    def _caveat(self, operator: graph.Operator, alone: bool) -> str:
        is_quantized = any(tensor.is_quantized for tensor in operator.outputs)
        if operator.kind in _LSTMS and is_quantized and not micro_lstm.is_plain(operator):
            return "runtimes differ in how they round this kind of LSTM, and lite has only LiteRT's way"
        if alone and not operator.calls:
            return ""
        graphs_in_engine = self._model.graphs[1:] if alone else self._model.graphs
        if any(_is_quantized_dense(inner) for inside in graphs_in_engine for inner in inside.operators):
            return "it makes LiteRT run a FULLY_CONNECTED, which TFLite Micro rounds differently"
        return ""

    def find(self, name: str) -> str | None:
        return self._keys[self._named[name]] if name and name in self._named else None

    def spec(self, key: str, values: Values) -> TensorSpec:
        return tensor_values.spec_of(self._tensors[key], key)

    def params(self, operator: Operator, values: Values) -> OperatorParams:
        source = self._graph.operators[operator.index]
        data, weights, bias = kinds.data_of(source), kinds.weights_of(source), kinds.bias_of(source)
        is_pool = source.kind in kinds.POOLS
        if operator.state or (operator.moves and not is_pool) or data is None:
            return OperatorParams()
        return OperatorParams(
            zero_point=data.zero_points[0] if len(data.scales) == 1 and not is_pool else None,
            weight_scales=weights.scales if weights and data.scales else (),
            has_bias=bool(bias and bias.is_weight),
            padding=kinds.padding_of(source),
            output_zero_point=source.outputs[0].zero_points[0] if kinds.rounds(source) else None,
        )

    def unrounded(self, operator: Operator, values: Values) -> Unrounded | None:
        source = self._graph.operators[operator.index]
        limits = kinds.limits_of(source)
        if operator.state or limits is None or not kinds.rounds(source):
            return None
        given = {key: values[key] for key in operator.inputs if key in values}
        real = self._in_worker("_real_result", operator, given)
        return None if real is None else Unrounded(real, kinds.sum_unit(source), *limits)

    def _stored(self, key: str) -> Array:
        if self._variables and key in self._variables.initial:
            initial = self._variables.initial[key]
            return (
                tensor_values.stored(initial) if initial.is_weight else np.zeros(initial.shape, initial.dtype)
            )
        tensor = self._tensors[key]
        return tensor_values.at_reset(tensor) if tensor.variable else tensor_values.stored(tensor)

    # The methods below run in the worker.

    def _operands(self, operator: graph.Operator, values: Values) -> dict[graph.Tensor, Array]:
        fed = (tensor for tensor in operator.operands if not tensor.is_weight)
        return {tensor: self.read(self._keys[tensor], values) for tensor in fed}

    def _real_result(self, operator: Operator, values: Values) -> Array | None:
        source = self._graph.operators[operator.index]
        try:
            with blamed(f"LiteRT cannot run {operator} in floats"):
                check_runnable(source)
                return self._in_floats(source)(self._operands(source, values))
        except CannotRun:
            return None

    def _choose_kernel(self, operator: Operator, change: Alteration, arithmetic: Arithmetic) -> Kernel:
        if operator.kind == "READ_VARIABLE":
            return lambda values: {operator.outputs[0]: self.read(operator.inputs[0], values)}
        if operator.kind == "ASSIGN_VARIABLE":
            return lambda values: {operator.inputs[0]: self.read(operator.inputs[1], values)}
        source = self._graph.operators[operator.index]
        check_runnable(source)
        kernel = kernels.choose(self._model, source, change, arithmetic)

        def by_keys(values: Values) -> dict[str, Array]:
            results = kernel(self._operands(source, values))
            return {self._keys[tensor]: result for tensor, result in results.items()}

        return by_keys

    def _compute(
        self,
        operators: Sequence[Operator],
        runs: Sequence[Values],
        wanted: Sequence[str],
        arithmetic: Arithmetic,
        keep_state: bool,
        changes: Changes,
    ) -> list[dict[str, Array]]:
        if all(operator.alone for operator in operators):
            return super()._compute(operators, runs, wanted, arithmetic, keep_state, changes)
        if changes:
            raise CannotRun("operators that share a resource cannot be altered")

        sources = [self._graph.operators[operator.index] for operator in operators]
        computed = {tensor for source in sources for tensor in source.outputs}
        operands = dict.fromkeys(tensor for source in sources for tensor in source.operands)
        fed = [
            tensor for tensor in operands if not (tensor in computed or tensor.is_weight or tensor.variable)
        ]
        fetched = [self._tensors[key] for key in wanted if self._tensors[key] in computed]
        results = []
        with blamed("LiteRT cannot run the model"):
            excerpt = Excerpt(self._model, sources, fed, fetched, kernels.resolver_of(arithmetic, sources))
            for given in runs:
                arrays = excerpt.run({tensor: self.read(self._keys[tensor], given) for tensor in fed})
                values = {**given, **{self._keys[tensor]: array for tensor, array in arrays.items()}}
                results.append({key: self.read(key, values) for key in wanted})
                if not keep_state:
                    excerpt.reset()
        return results
