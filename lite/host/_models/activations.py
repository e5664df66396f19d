"""The most memory that a model's activations take at once, if its nodes run in the file's order."""

from __future__ import annotations

import importlib.util
import math
from collections import ChainMap
from dataclasses import dataclass, field

from lite._base.dtypes import BITS, NAMES, byte_size
from lite.host._models.walk import subgraphs
from lite.onnx import Model
from lite.onnx._message import Message

# Given only weights, these give a weight: runtimes fold them, or fuse them into the next node.
_FOLDED = {"Constant", "DequantizeLinear", "Identity", "Cast", "Transpose", "Reshape", "Squeeze", "Unsqueeze"}
_LARGEST_PROTO = 2**31 - 1


@dataclass
class Peak:
    """`size` bytes are live while `node` runs. It leaves out the values in `unknown`."""

    size: int = 0
    node: str | bytes | None = None
    unknown: list[str | bytes] = field(default_factory=list)
    assumed: dict[str, int] = field(default_factory=dict)  # dimensions that the file leaves open
    shapes: str = "the file"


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
        self.unknown: list[str | bytes] = []

    def size(self, value: Message) -> int | None:
        shape, code = value.shape, NAMES.index(value.dtype)
        if shape is None or not BITS[code]:
            return None
        lengths = [
            dim if _is_fixed(dim) else self.dims.get(_dim_name(value, axis, dim))
            for axis, dim in enumerate(shape)
        ]
        return None if None in lengths else byte_size(code, math.prod(lengths))  # type: ignore[arg-type]

    def graph(
        self, graph: Message, outer: ChainMap[str | bytes, bool]
    ) -> tuple[int, str | bytes | None, set[str | bytes]]:
        """A graph's peak, the node at which it comes, and the names that it takes from outside."""
        sizes: dict[str | bytes, int] = {}
        for values in graph.value_info, graph.outputs, graph.inputs:
            sizes.update((value.name, size) for value in values if (size := self.size(value)) is not None)
        # Whether each value in scope is a weight.
        scope = outer.new_child({tensor.name: True for tensor in graph.initializers})
        scope.update((sparse.values.name, True) for sparse in graph.sparse)
        born = [[value.name for value in _inputs(graph)]]  # by step: the inputs, then each node
        scope.update(dict.fromkeys(born[0], False))
        last_use = dict.fromkeys(born[0], 0)
        inner = [0]
        labels: list[str | bytes | None] = [None]
        for step, node in enumerate(graph.nodes, 1):
            used = {name for name in node.inputs if name}
            outputs = [name for name in node.outputs if name]
            operator = node.op_type
            labels.append(node.name or next(iter(outputs), operator))
            inner.append(0)
            for subgraph in subgraphs(node):  # one runs at a time
                peak, _, captured = self.graph(subgraph, scope)
                inner[step] = max(inner[step], peak)
                used |= captured
            if (node.domain, operator) in self.functions:
                self.unknown.append(f"the inside of {operator}")
            folded = operator in _FOLDED and all(scope.get(name) for name in used)
            scope.update(dict.fromkeys(outputs, folded))
            born.append([] if folded else outputs)
            last_use.update(dict.fromkeys([*used, *outputs], step))
        last_use.update((value.name, len(born) - 1) for value in graph.outputs)

        change = [0] * (len(born) + 1)
        for step, names in enumerate(born):
            for name in names:
                if name not in sizes:
                    self.unknown.append(name)
                change[step] += sizes.get(name, 0)
                change[last_use[name] + 1] -= sizes.get(name, 0)
        live = peak = 0
        label = None
        for step in range(len(born)):
            live += change[step]
            if live + inner[step] > peak:
                peak, label = live + inner[step], labels[step]
        return peak, label, last_use.keys() - scope.maps[0].keys()


def _infer(data: bytes, dims: dict[str, int]) -> bytes:
    from lite.host._models.inference import infer  # imports onnx

    return infer(data, dims)


def _measure(model: Model, dims: dict[str, int]) -> Peak:
    walk = _Walk(model, dims)
    size, node, _ = walk.graph(model.graph, ChainMap())
    return Peak(size, node, list(dict.fromkeys(walk.unknown)))


def peak(model: Model, given: dict[str, int]) -> Peak:
    """The peak with the `given` sizes for the inputs' open dimensions, and 1 for the others."""
    names = _open_dims(model.graph)
    for name in given.keys() - names:
        raise ValueError(
            f"the inputs have no open dimension {name!r} (they have: {', '.join(names) or 'none'})"
        )
    dims = {name: given.get(name, 1) for name in names}
    result = _measure(model, dims)
    if result.unknown:
        if not importlib.util.find_spec("onnx"):
            result.shapes += "; install onnx to infer more"
        elif model._source.size > _LARGEST_PROTO:
            result.shapes += ", which is too large for onnx's shape inference"
        else:
            from concurrent.futures import ProcessPoolExecutor

            try:
                with ProcessPoolExecutor(1) as pool:  # inference is C++, and a malformed model can crash it
                    inferred = pool.submit(_infer, model._source.read(0, model._source.size), dims).result()
                result = _measure(Model(inferred), dims)
                result.shapes = "the file and onnx's shape inference"
            except Exception as error:
                result.shapes += f"; onnx's shape inference failed ({type(error).__name__})"
    result.assumed = {name: 1 for name in names if name not in given}
    return result
