"""Every node and graph of a model, however deep."""

from __future__ import annotations

from collections.abc import Iterator

from lite.onnx import Model
from lite.onnx._message import Message


def subgraphs(node: Message) -> Iterator[Message]:
    """The graphs in a node's attributes."""
    for attribute in node.attributes:
        if attribute.has("graph"):
            yield attribute.graph
        yield from attribute.graphs


def walk(model: Model) -> Iterator[Message]:
    """The main graph, the functions and all their subgraphs, each followed by its nodes."""
    pending = list(reversed([model.graph, *model.functions]))
    while pending:
        body = pending.pop()
        yield body
        inner: list[Message] = []
        for node in body.nodes:
            yield node
            inner += subgraphs(node)
        pending += reversed(inner)
