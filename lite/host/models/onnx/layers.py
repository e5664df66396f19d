"""Find the groups of nodes in a quantized ONNX graph that a board runs as one integer operator.

In a QDQ graph such a layer dequantizes its operands, computes in floats, perhaps adds a bias and clips, and
quantizes the result. A node such as QLinearConv is a layer on its own.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import onnx
from onnx import helper

ACTIVATIONS = ("Clip", "Relu")
CONVERTERS = ("QuantizeLinear", "DequantizeLinear")
MOVERS = frozenset(
    "Concat DepthToSpace Dropout Expand Flatten Gather Identity MaxPool Pad Reshape Slice SpaceToDepth Split "
    "Squeeze Tile Transpose Unsqueeze".split()
)
PRODUCTS = ("Conv", "Gemm", "MatMul")
POOLS = ("AveragePool", "GlobalAveragePool")
DATA, WEIGHTS, BIAS = range(3)  # the inputs of a product

# For each integer operator: the float operator that it stands for, and the place of its bias.
_INTEGER_OPERATORS = {
    "QLinearConv": ("Conv", 8),
    "QLinearMatMul": ("MatMul", None),
    "QGemm": ("Gemm", 6),
    "QLinearAdd": ("Add", None),
    "QLinearMul": ("Mul", None),
}
_SECOND_OPERAND = 3  # after the first one's scale and zero point


@dataclass
class Layer:
    """A float operator between quantized tensors. Nodes are given by their indexes in the graph."""

    node: onnx.NodeProto  # the float operator at its heart
    index: int  # of that one
    operands: list[str]  # the integers behind that node's inputs; empty for an input that is not quantized
    output: str  # integers
    bias: str = ""  # real numbers in a QDQ graph, and otherwise integers
    is_qdq: bool = True
    activations: list[onnx.NodeProto] = field(default_factory=list)
    members: list[int] = field(default_factory=list)  # from that node to the one that gives the output
    dequantizers: list[int] = field(default_factory=list)


def _input(node: onnx.NodeProto, place: int | None) -> str:
    return str(node.input[place]) if place is not None and place < len(node.input) else ""


def _integer_layer(index: int, node: onnx.NodeProto) -> Layer:
    kind, bias_place = _INTEGER_OPERATORS[node.op_type]
    operands = [_input(node, DATA), _input(node, _SECOND_OPERAND)]
    in_floats = helper.make_node(kind, operands, node.output)
    in_floats.attribute.extend(node.attribute)
    bias = _input(node, bias_place)
    return Layer(in_floats, index, operands, node.output[0], bias, is_qdq=False, members=[index])


def _qdq_layer(graph: onnx.GraphProto, makers: Mapping[str, int], quantizer: int) -> Layer | None:
    def kind_behind(name: str) -> str:
        """The kind of the node that computes `name`."""
        return str(graph.node[makers[name]].op_type) if name in makers else ""

    members, activations, bias = [quantizer], [], ""
    name = _input(graph.node[quantizer], DATA)
    while kind_behind(name) in ACTIVATIONS and makers[name] < members[0]:
        members.insert(0, makers[name])
        activations.append(graph.node[makers[name]])
        name = _input(activations[-1], DATA)
    if kind_behind(name) == "Add":
        left, right = (_input(graph.node[makers[name]], place) for place in range(2))
        if "MatMul" in (kind_behind(left), kind_behind(right)):
            members.insert(0, makers[name])
            name, bias = (left, right) if kind_behind(left) == "MatMul" else (right, left)
    if name not in makers or kind_behind(name) in (*CONVERTERS, *MOVERS):
        return None

    index, node = makers[name], graph.node[makers[name]]
    if node.op_type in PRODUCTS:
        bias = bias or _input(node, BIAS)
    dequantizers = {
        source: makers[source] for source in (*node.input, bias) if kind_behind(source) == "DequantizeLinear"
    }
    operands = [
        _input(graph.node[dequantizers[source]], DATA) if source in dequantizers else ""
        for source in node.input
    ]
    if not any(operands):
        return None
    output = graph.node[quantizer].output[0]
    return Layer(
        node,
        index,
        operands,
        output,
        bias,
        activations=activations,
        members=[index, *members],
        dequantizers=sorted(dequantizers.values()),
    )


def find_layers(graph: onnx.GraphProto) -> dict[int, Layer]:
    """The layers, each under the index of its last node."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    layers = {}
    for index, node in enumerate(graph.node):
        if node.op_type in _INTEGER_OPERATORS and node.output:
            layers[index] = _integer_layer(index, node)
        elif node.op_type == "QuantizeLinear" and node.output and (layer := _qdq_layer(graph, makers, index)):
            layers[index] = layer
    return layers
