"""The weights that `ai.onnx.ml` keeps in lists of attributes: trees, linear models and support vectors."""

from __future__ import annotations

from typing import NamedTuple

from lite.host.models.onnx.walk import walk
from lite.onnx import Model
from lite.onnx._message import Message

DOMAIN = "ai.onnx.ml"

_FLOAT_SIZE = 4
_INT_SIZE = 8

# ONNX takes 56 bytes or more for a node of a tree, and no runtime for boards keeps it so. A packed branch is
# a feature, a threshold and two children, which emlearn holds in 8 or 12 bytes. About half of all nodes are
# branches, and none can take under 4 bytes.
_NODE_SIZE = 16
_SMALLEST_NODE_SIZE = 2
_LEAF_VALUES = "class_weights", "target_weights"


class ListSizes(NamedTuple):
    """Bytes on a board: a generous estimate, and the fewest that are possible."""

    likely: int
    least: int
    tree_nodes: int


def _sizes_of(node: Message) -> ListSizes:
    if not str(node.op_type).startswith("TreeEnsemble"):
        size = sum(_FLOAT_SIZE * len(item.floats) + _INT_SIZE * len(item.ints) for item in node.attributes)
        return ListSizes(likely=size, least=size, tree_nodes=0)
    nodes = sum(len(item.ints) for item in node.attributes if item.name == "nodes_featureids")
    leaf_values = sum(len(item.floats) for item in node.attributes if item.name in _LEAF_VALUES)
    likely = nodes * _NODE_SIZE + leaf_values * _FLOAT_SIZE
    return ListSizes(likely=likely, least=nodes * _SMALLEST_NODE_SIZE, tree_nodes=nodes)


def measure(model: Model) -> ListSizes:
    """Add up the lists of all the model's nodes."""
    found = [_sizes_of(part) for part in walk(model) if part._kind == "node" and part.domain == DOMAIN]
    return ListSizes(
        likely=sum(sizes.likely for sizes in found),
        least=sum(sizes.least for sizes in found),
        tree_nodes=sum(sizes.tree_nodes for sizes in found),
    )
