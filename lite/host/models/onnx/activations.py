"""The most memory that a model's activations take at once, if its nodes run in the file's order."""

from __future__ import annotations

import importlib.util
import math
from collections import ChainMap
from dataclasses import dataclass, field
from functools import partial

from lite._base.dtypes import BITS, KINDS, NAMES, byte_size
from lite.host.models import liveness
from lite.host.models.interface import text_of
from lite.host.models.onnx import qdq
from lite.host.models.onnx.walk import subgraphs
from lite.onnx import Model
from lite.onnx._message import Message

# Given only weights, these give a weight: runtimes fold them, or fuse them into the next node.
_FOLDED = {
    *"Cast Constant DequantizeLinear Identity QuantizeLinear Reshape Squeeze Transpose Unsqueeze".split(),
}
_LARGEST_PROTO = 2**31 - 1


@dataclass
class Peak:
    """`size` bytes are live while `node` runs. It leaves out the values in `unknown`."""

    size: int = 0
    largest: int = 0  # of one value, which no reuse of buffers can avoid
    node: str | None = None
    unknown: list[str] = field(default_factory=list)
    is_fused: bool = False  # whether some floats of a QDQ graph count as integers
    assumed: dict[str, int] = field(default_factory=dict)  # dimensions that the file leaves open
    shapes_from: str = "the file"


def _inputs(graph: Message) -> list[Message]:
    weights = {tensor.name for tensor in graph.initializers}
    return [value for value in graph.inputs if value.name not in weights]


def _is_fixed(dim: object) -> bool:
    return isinstance(dim, int) and dim >= 0


def _dim_name(value: Message, axis: int, dim: object) -> str:
    return dim if isinstance(dim, str) else f"{value.name}[{axis}]"


def _open_dims(graph: Message) -> list[str]:
    """The inputs' dimensions that have no size: by their names, or as `input[axis]`."""
    names = (
        _dim_name(value, axis, dim)
        for value in _inputs(graph)
        for axis, dim in enumerate(value.shape or ())
        if not _is_fixed(dim)
    )
    return list(dict.fromkeys(names))


class _Walk:
    def __init__(self, model: Model, dims: dict[str, int]) -> None:
        self.dims = dims
        self.functions = {(function.domain, function.name) for function in model.functions}
        self.unknown: list[str] = []
        self.is_fused = False
        self.largest = 0

    def count(self, value: Message) -> int | None:
        shape = value.shape
        lengths = [
            dim if _is_fixed(dim) else self.dims.get(_dim_name(value, axis, dim), -1)
            for axis, dim in enumerate(shape or ())
        ]
        return None if shape is None or -1 in lengths else math.prod(lengths)

    def types(self, graph: Message) -> tuple[dict[str, int], dict[str, int]]:
        """The code of each value's element type, and the number of its elements, as far as known."""
        codes, counts = {}, {}
        for value in (*graph.value_info, *graph.outputs, *graph.inputs):
            name = text_of(value.name)
            code = NAMES.index(value.dtype)
            if BITS[code]:
                codes[name] = code
            if (count := self.count(value)) is not None:
                counts[name] = count
        return codes, counts

    def step(self, message: Message, scope: ChainMap[str, bool]) -> tuple[qdq.Node, liveness.Step[str]]:
        """Read a node, and add its outputs to `scope`."""
        inputs = [text_of(name) for name in message.inputs if name]
        outputs = [text_of(name) for name in message.outputs if name]
        operator = text_of(message.op_type)
        inner = 0
        for subgraph in subgraphs(message):  # one runs at a time
            peak, _, captured = self.graph(subgraph, scope)
            inner = max(inner, peak)
            inputs += sorted(captured)
        if (message.domain, message.op_type) in self.functions:
            self.unknown.append(f"the inside of {operator}")
        gives_weights = operator in _FOLDED and all(map(scope.get, inputs))
        scope.update(dict.fromkeys(outputs, gives_weights))
        label = text_of(message.name) or next(iter(outputs), operator)
        return qdq.Node(operator, inputs, outputs), liveness.Step(label, inputs + outputs, inner)

    def graph(self, graph: Message, outer: ChainMap[str, bool]) -> tuple[int, str | None, set[str]]:
        """A graph's peak, the node at which it comes, and the names that it takes from outside."""
        weights = [*graph.initializers, *(sparse.values for sparse in graph.sparse)]
        inputs = [text_of(value.name) for value in _inputs(graph)]
        outputs = [text_of(value.name) for value in graph.outputs]
        # Whether each value in scope is a weight.
        own = {text_of(tensor.name): True for tensor in weights} | dict.fromkeys(inputs, False)
        scope = outer.new_child(own)
        read = [self.step(message, scope) for message in graph.nodes]
        steps = [liveness.Step(None, inputs), *(step for _, step in read), liveness.Step(None, outputs)]
        used = {name for step in steps for name in step.values}

        codes, counts = self.types(graph)
        floats = {name for name in used if not scope.get(name) and KINDS[codes.get(name, 0)] in "f-"}
        fusion = qdq.fuse([node for node, _ in read], floats, set(outputs))
        self.is_fused |= bool(fusion.typed_like)
        for step in steps:
            step.values = [fusion.buffer_of.get(name, name) for name in step.values]
        sizes = {}
        for name, is_weight in own.items():
            if is_weight or name in fusion.buffer_of:
                continue
            code = codes.get(fusion.typed_like.get(name, name))
            if code and name in counts:
                sizes[name] = byte_size(code, counts[name])
            else:
                self.unknown.append(name)
        self.largest = max(self.largest, max(sizes.values(), default=0))
        return *liveness.peak(steps, sizes), used - own.keys()


def _infer(model: Model, dims: dict[str, int]) -> Model:
    """The model with onnx's inferred shapes. That is C++, which a malformed model can crash."""
    from lite.host.models import worker

    open_inference = partial(importlib.import_module, "lite.host.models.onnx.inference")
    return Model(worker.call(open_inference, "infer", model._source.read(0, model._source.size), dims))


def _measure(model: Model, dims: dict[str, int]) -> Peak:
    walk = _Walk(model, dims)
    size, node, _ = walk.graph(model.graph, ChainMap())
    unknown = list(dict.fromkeys(walk.unknown))
    return Peak(size=size, largest=walk.largest, node=node, unknown=unknown, is_fused=walk.is_fused)


def peak(model: Model, given: dict[str, int]) -> Peak:
    """The peak with the `given` sizes for the inputs' open dimensions, and 1 for the others."""
    names = _open_dims(model.graph)
    for name in given:
        if name not in names:
            known = ", ".join(names) or "none"
            raise ValueError(f"the inputs have no open dimension {name!r} (they have: {known})")
    dims = {name: given.get(name, 1) for name in names}
    result = _measure(model, dims)
    if result.unknown:
        if not importlib.util.find_spec("onnx"):
            result.shapes_from += "; install onnx to infer more"
        elif model._source.size > _LARGEST_PROTO:
            result.shapes_from += ", which is too large for onnx's shape inference"
        else:
            try:
                result = _measure(_infer(model, dims), dims)
                result.shapes_from = "the file and onnx's shape inference"
            except Exception as error:
                result.shapes_from += f"; onnx's shape inference failed ({type(error).__name__})"
    result.assumed = {name: 1 for name in names if name not in given}
    return result
