"""The memory that TFLite Micro needs to run a model: what it calls the arena."""

from __future__ import annotations

from lite.host.models import liveness
from lite.host.models.interface import Memory
from lite.host.models.tflite.graph import Graph, Model, Operator, Tensor

_ALIGNMENT = 16  # of each buffer
_DEEPEST = 64  # graphs that run one inside another

# What it keeps for itself, fitted to the arenas that its 64-bit build reports. Pointers are much of
# the first three, so a board needs somewhat less.
_FIXED = 640
_PER_TENSOR = 24
_PER_OPERATOR = 180
_PER_CHANNEL = 8  # a multiplier and a shift
_CONVOLUTIONS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": -1, "TRANSPOSE_CONV": 0}  # the filter's axis of channels

_WEIGHTED = {*_CONVOLUTIONS, "BATCH_MATMUL", "FULLY_CONNECTED", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"}
_NARROW_INTEGERS = {"int4", "int8", "uint8"}
_ADVICE = "Convert it to full int8, with a representative dataset, or leave it all float32."


def _aligned(size: int | None) -> int:
    return ((size or 0) + _ALIGNMENT - 1) // _ALIGNMENT * _ALIGNMENT


def _channels(operator: Operator) -> int:
    """For how many channels an operator keeps a scale."""
    weights = operator.inputs[1] if len(operator.inputs) > 1 else None
    if weights is None or not weights.shape:
        return 0
    if operator.kind in _CONVOLUTIONS:
        return weights.shape[_CONVOLUTIONS[operator.kind]]
    return 0 if weights.axis is None else len(weights.scales)


def _overhead(graph: Graph) -> int:
    operators = sum(_PER_OPERATOR + _PER_CHANNEL * _channels(operator) for operator in graph.operators)
    return operators + _PER_TENSOR * len(graph.tensors)


def _variables(model: Model) -> int:
    """The state that is kept between runs: in variable tensors, and behind resource handles."""
    handles: dict[Tensor | None, str] = {}
    resources: dict[str, int] = {}
    for operator in (operator for graph in model.graphs for operator in graph.operators):
        if operator.kind == "VAR_HANDLE":
            handles.update(dict.fromkeys(operator.outputs, str(operator.options)))  # which name the variable
        elif operator.kind == "ASSIGN_VARIABLE":
            for handle, value in zip(operator.inputs[:1], operator.inputs[1:]):
                if value and handle in handles:
                    resources[handles[handle]] = _aligned(value.size)
    tensors = (tensor for graph in model.graphs for tensor in graph.tensors if tensor.variable)
    return sum(resources.values()) + sum(_aligned(tensor.size) for tensor in tensors)


class _Planner:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._peaks: dict[int, int] = {}
        self.unknown: dict[str, None] = {}

    def _inner(self, index: int, callers: tuple[int, ...]) -> int:
        if index in callers or len(callers) > _DEEPEST:
            self.unknown[f"the depth of the calls of graph {index}"] = None
            return 0
        if index not in self._peaks:
            self._peaks[index], _ = self.peak(index, callers)
        return self._peaks[index]

    def peak(self, index: int = 0, callers: tuple[int, ...] = ()) -> tuple[int, str | None]:
        graph = self._model.graphs[index]
        steps = [liveness.Step(None, graph.inputs)]
        for operator in graph.operators:
            inner = max((self._inner(callee, (*callers, index)) for callee in operator.calls), default=0)
            values = [*filter(None, operator.inputs), *operator.outputs]
            steps.append(liveness.Step(f"op{operator.index}", values, inner))
        steps.append(liveness.Step(None, graph.outputs))
        sizes = {}
        for tensor in (tensor for step in steps for tensor in step.values):
            if not (tensor.is_weight or tensor.variable or tensor.dtype == "resource"):
                sizes[tensor] = _aligned(tensor.size)
                if tensor.size is None:
                    self.unknown[tensor.label] = None
        return liveness.peak(steps, sizes)


def _refusal(model: Model) -> str | None:
    """Why TFLite Micro does not run the model, if it has an operator that mixes floats with other weights."""
    for graph in model.graphs:
        for operator in graph.operators:
            weights = {tensor.dtype for tensor in operator.operands if tensor.is_weight}
            data = {tensor.dtype for tensor in operator.operands if not tensor.is_weight}
            place = f"op{operator.index} ({operator.kind})"
            if operator.kind in _WEIGHTED and "float32" in data and (narrow := weights & _NARROW_INTEGERS):
                return f"it is hybrid, since {place} has a float32 input and {min(narrow)} weights"
            if operator.kind == "DEQUANTIZE" and "float16" in weights:
                return f"{place} reads float16 weights"
    return None


def measure(model: Model, weights: int) -> Memory:
    """TFLite Micro runs the file where it lies, so all of that takes flash and the weights take no heap."""
    planner = _Planner(model)
    activations, node = planner.peak()
    variables = _variables(model)
    overhead = _FIXED + sum(map(_overhead, model.graphs))
    memory = Memory(
        weights=weights,
        stored=model.size,
        least_stored=max(weights, model.size),
        activations=activations,
        least_heap=activations + variables,
        peak_node=node,
        unknown=list(planner.unknown),
        variables=variables,
        overhead=overhead,
        # Its planner leaves gaps, and some kernels add scratch buffers and tables of their own.
        margin=activations // 2 + overhead // 3,
    )
    if reason := _refusal(model):
        memory.refusal = f"TFLite Micro refuses this model: {reason}. {_ADVICE}"
    return memory
