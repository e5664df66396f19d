"""Print a .tflite model in the style of ONNX's text.

Its names are too long for that, or missing. So operators refer to tensors by number, and a table
has the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import numpy as np

from lite import tensor as lite_tensor
from lite.host._base.tables import align, shorten
from lite.host.models.tflite.graph import Graph, Model, Operator, Option, Tensor

NAME_WIDTH = 48
_INDENT = "   "
_FEW = 6  # values of a weight that stand in the table, such as a shape
_MOST_TEXT = 256  # bytes of metadata
# The options that change nothing. The schema's zero for a type is FLOAT32, which there means unset.
_DEFAULTS = {
    "dilation_h_factor": 1,
    "dilation_w_factor": 1,
    "fused_activation_function": "NONE",
    "quantized_bias_type": "FLOAT32",
    "weights_format": "DEFAULT",
}


def quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def identifier(name: str) -> str:
    """`name`, in quotes unless it is one word."""
    return name if name.isascii() and name.isidentifier() else quoted(name)


def type_of(tensor: Tensor) -> str:
    return f"{tensor.dtype}[{','.join(map(str, tensor.shape))}]"


def float32_text(value: float) -> str:
    """The shortest text that reads back as the same float32."""
    with np.errstate(over="ignore"):
        return str(np.float32(value))


def _scale(tensor: Tensor) -> str:
    scales = tensor.scales
    if tensor.axis is None:
        return "".join(map(float32_text, scales))
    return f"{min(scales):.3g}..{max(scales):.3g} on axis {tensor.axis}"


def _zero_point(tensor: Tensor) -> str:
    zeros = tensor.zero_points
    return "..".join(map(str, sorted({min(zeros), max(zeros)}))) if zeros else ""


def quantization(tensor: Tensor) -> str:
    """The scale and the zero point, after a space; nothing for a tensor that has none."""
    return f" scale={_scale(tensor)} zero_point={_zero_point(tensor)}" if tensor.scales else ""


def signature_name(tensor: Tensor) -> str:
    """Its name in the model's signature, after a space; nothing for a tensor that has none."""
    return f" signature_name={identifier(tensor.alias)}" if tensor.alias else ""


def _braces(values: Iterable[object]) -> str:
    return "{" + ",".join(map(str, values)) + "}"


def channels(tensor: Tensor) -> Iterator[str]:
    """Every scale and zero point of a tensor that has several."""
    if tensor.axis is not None:
        yield f"scale = {_braces(map(float32_text, tensor.scales))}"
        yield f"zero_point = {_braces(tensor.zero_points)}"


def _values(tensor: Tensor, elements: memoryview) -> str:
    values = lite_tensor.Tensor(elements, [tensor.count], tensor.dtype).tolist()
    narrow = "float" in tensor.dtype and tensor.dtype != "float64"
    return _braces(map(float32_text, values) if narrow else values)


def _row(tensor: Tensor, sources: dict[Tensor, str], full: bool) -> list[str]:
    is_few_integers = tensor.count <= _FEW and not tensor.scales and "int" in tensor.dtype
    if tensor.variable:
        source = "variable"
    elif tensor.elements is not None and is_few_integers:
        source = _values(tensor, tensor.elements)
    elif tensor.is_weight:
        source = f"{tensor.encoding} weight".lstrip()
    else:
        source = sources.get(tensor, "")
    name = tensor.name if full else shorten(tensor.name, NAME_WIDTH)
    return [
        tensor.id,
        type_of(tensor),
        source,
        _scale(tensor),
        _zero_point(tensor),
        name + signature_name(tensor),
    ]


def _table(graph: Graph, full: bool) -> list[str]:
    sources = {tensor: f"op{operator.index}" for operator in graph.operators for tensor in operator.outputs}
    sources.update(dict.fromkeys(graph.inputs, "input"))
    rows = [["tensor", "type", "from", "scale", "zero_point", "name"]]
    rows += [_row(tensor, sources, full) for tensor in graph.tensors]
    if not any(tensor.scales for tensor in graph.tensors):
        return align([[*row[:3], row[-1]] for row in rows], "<<<<")
    return align(rows, "<<<<><")


def _contents(graph: Graph) -> Iterator[str]:
    """What the table abbreviates."""
    for tensor in graph.tensors:
        if tensor.elements is not None:
            yield f"{tensor.id} = {_values(tensor, tensor.elements)}"
        yield from (f"{tensor.id}.{line}" for line in channels(tensor))


def _option(value: Option) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_option, value))}]"
    if isinstance(value, str):
        return identifier(value)
    return float32_text(value) if isinstance(value, float) else str(value).lower()


def _operator(operator: Operator, full: bool) -> str:
    options = [
        f"{identifier(name)} = {_option(value)}"
        for name, value in operator.options.items()
        if full or (value is not False and value != _DEFAULTS.get(name))
    ]
    outputs = ", ".join(tensor.id for tensor in operator.outputs)
    inputs = ", ".join(tensor.id if tensor else '""' for tensor in operator.inputs)
    kind = f"custom.{identifier(operator.kind)}" if operator.custom else identifier(operator.kind)
    call = f"{kind} <{', '.join(options)}> ({inputs})" if options else f"{kind} ({inputs})"
    return f"[op{operator.index}] {outputs} = {call}" if outputs else f"[op{operator.index}] {call}"


def _graph(graph: Graph, index: int, full: bool) -> Iterator[str]:
    def ends(tensors: list[Tensor]) -> str:
        return ", ".join(f"{type_of(tensor)} {tensor.id}" for tensor in tensors)

    title = identifier(graph.name or "graph")
    if index:
        title = f"[g{index}] {title}"
    yield f"{title} ({ends(graph.inputs)}) => ({ends(graph.outputs)})"
    yield _INDENT + "<"
    yield from (2 * _INDENT + line for line in _table(graph, full))
    if full:
        yield from (2 * _INDENT + line for line in _contents(graph))
    yield _INDENT + ">"
    yield "{"
    yield from (_INDENT + _operator(operator, full) for operator in graph.operators)
    yield "}"


def _metadata(data: bytes) -> str:
    """Text as it is. Most metadata is another flatbuffer, which gets only its size."""
    text = data.rstrip(b"\0").decode("latin-1")
    readable = text.isascii() and text.isprintable() and len(text) <= _MOST_TEXT
    return quoted(text) if readable else f"{len(data)} bytes"


def lines(model: Model, full: bool) -> Iterator[str]:
    """The text, with names as the file has them. With `full`, nothing is abbreviated."""
    fields = [f"schema_version: {model.version}"]
    if model.description:
        fields.append(f"description: {quoted(model.description)}")
    if model.metadata:
        entries = (f"{quoted(name)}: {_metadata(data)}" for name, data in model.metadata.items())
        fields.append(f"metadata: [{', '.join(entries)}]")
    yield "<"
    yield from (f"{_INDENT}{field}," for field in fields[:-1])
    yield _INDENT + fields[-1]
    yield ">"
    for index, graph in enumerate(model.graphs):
        yield from _graph(graph, index, full)
