"""How an int8 runtime holds the values of a QDQ graph.

Such a graph writes a quantized operator as a float one between DequantizeLinear and QuantizeLinear.
The runtime fuses the three, so the floats between them never exist.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_QUANTIZE, _DEQUANTIZE = "QuantizeLinear", "DequantizeLinear"
# These only move elements, so they work on integers too, and quantizers leave them without a pair.
_MOVERS = {
    *"Concat DepthToSpace Expand Flatten Gather Identity MaxPool Pad Reshape Shape Slice".split(),
    *"SpaceToDepth Split Squeeze Tile Transpose Unsqueeze".split(),
}
_CLAMPS = {"Relu", "Clip"}
_WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}  # they stay float if their second input does


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]


@dataclass
class Fusion:
    """What fusing does to a graph's values."""

    # For each float that is held as integers, a quantized value of the same type.
    typed_like: dict[str, str] = field(default_factory=dict)
    # For each value that needs no buffer of its own, the value whose buffer it uses.
    buffer_of: dict[str, str] = field(default_factory=dict)


class _Graph:
    def __init__(self, nodes: Sequence[Node], floats: Collection[str], outputs: Collection[str]) -> None:
        self.nodes = nodes
        self.floats = floats
        self.outputs = outputs
        self.readers: defaultdict[str, list[int]] = defaultdict(list)
        for at, node in enumerate(nodes):
            for name in node.inputs:
                self.readers[name].append(at)

    def float_inputs(self, node: Node) -> list[str]:
        return [name for name in node.inputs if name in self.floats]

    def is_absorbed(self, node: Node) -> bool:
        """Whether the operator before it does its work too. That is so for a clamp, or for adding a bias."""
        return node.operator in _CLAMPS or (node.operator == "Add" and len(self.float_inputs(node)) == 1)

    def read_only_by(self, name: str, nodes: Collection[int]) -> bool:
        return name not in self.outputs and all(at in nodes for at in self.readers[name])

    def destinations(self) -> dict[str, str]:
        """For each value that goes nowhere but to QuantizeLinear, what it becomes there."""
        found: dict[str, str] = {}
        onward: dict[int, str] = {}  # the same, for the nodes on the way
        for at, node in reversed(list(enumerate(self.nodes))):
            for name in node.outputs:
                if self.readers[name] and self.read_only_by(name, onward):
                    found[name] = onward[self.readers[name][0]]
            passes = node.operator in _MOVERS or self.is_absorbed(node)
            if node.outputs and node.operator == _QUANTIZE:
                onward[at] = node.outputs[0]
            elif node.outputs and passes and all(name in found for name in node.outputs):
                onward[at] = found[node.outputs[0]]
        return found

    def integer_nodes(self) -> tuple[set[int], Mapping[str, str]]:
        """The nodes that can run on integers, and a value of the type that each of their outputs has."""
        destinations = self.destinations()
        integer: set[int] = set()
        like: dict[str, str] = {}
        for at, node in enumerate(self.nodes):
            needed = node.inputs[:2] if node.operator in _WEIGHTED else self.float_inputs(node)
            if node.operator in _MOVERS:
                needed = needed or node.inputs[:1]  # a weight, on its way from DequantizeLinear
            if node.operator == _DEQUANTIZE:
                like.update(zip(node.outputs, node.inputs))
            elif needed and all(name in like for name in needed):
                is_quantized_next = all(name in destinations for name in node.outputs)
                if is_quantized_next or node.operator in {_QUANTIZE, *_MOVERS}:
                    integer.add(at)
                    like.update((name, destinations.get(name, like[needed[0]])) for name in node.outputs)
        return integer, like


def fuse(nodes: Sequence[Node], floats: Collection[str], outputs: Collection[str]) -> Fusion:
    """`floats` are the activations of a float type, and `outputs` the graph's."""
    graph = _Graph(nodes, floats, outputs)
    integer, like = graph.integer_nodes()
    fusion = Fusion(
        {name: like[name] for name in like if name in floats and graph.read_only_by(name, integer)}
    )
    dequantized: set[str] = set()
    for node in nodes:
        source = (graph.float_inputs(node) or node.inputs)[:1]
        result = node.outputs[:1]
        if node.operator == _DEQUANTIZE:
            dequantized.update(result)
            in_place = all(name in fusion.typed_like for name in result)
        else:
            fresh = all(name in fusion.typed_like and name not in dequantized for name in source)
            absorbed = graph.is_absorbed(node) and all(name in fusion.typed_like for name in result)
            in_place = fresh and (node.operator == _QUANTIZE or absorbed)
        if in_place and source and result:
            fusion.buffer_of[result[0]] = fusion.buffer_of.get(source[0], source[0])
    return fusion
