"""What a .tflite model takes, gives, does and weighs, in the words of the ONNX summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from lite.host._base.tables import shorten
from lite.host.models.interface import Facts, text_of
from lite.host.models.tflite import text
from lite.host.models.tflite.graph import Model, Operator, Tensor

_LARGEST = 5


def _bytes(weight: Tensor) -> int:
    return (weight.size or 0) if weight.data is None else len(weight.data)


def _weights(model: Model) -> list[Tensor]:
    """The largest first. Of those that share their data, only one."""
    found: dict[object, Tensor] = {}
    for graph in model.graphs:
        for tensor in graph.tensors:
            if tensor.is_weight:
                found.setdefault(tensor if tensor.data is None else tensor.buffer, tensor)
    return sorted(found.values(), key=_bytes, reverse=True)


def _kind(operator: Operator) -> str:
    return f"custom.{text_of(operator.kind)}" if operator.custom else text_of(operator.kind)


def _is_quantized(operator: Operator) -> bool:
    return any(tensor.is_quantized for tensor in (*operator.operands, *operator.outputs))


def _described(tensor: Tensor) -> dict[str, object]:
    def one_or_all(values: list[float] | list[int]) -> object:
        return values if tensor.axis is not None else next(iter(values), None)

    return {
        "name": text_of(tensor.label),
        "signature_name": text_of(tensor.alias) or None,
        "type": text.type_of(tensor),
        "dtype": tensor.dtype,
        "shape": tensor.shape,
        "scale": one_or_all(tensor.scales),
        "zero_point": one_or_all(tensor.zero_points),
    }


def facts(model: Model) -> Facts:
    """The summary as data. Operators and weights are counted over all graphs."""
    operators = [operator for graph in model.graphs for operator in graph.operators]
    weights = _weights(model)
    types = {dtype: {"parameters": 0, "bytes": 0} for dtype in sorted({weight.dtype for weight in weights})}
    for weight in weights:
        types[weight.dtype]["parameters"] += weight.count
        types[weight.dtype]["bytes"] += _bytes(weight)
    return Facts(
        file_bytes=model.size,
        ir_version=model.version,
        producer=text_of(model.description),
        opsets={},
        inputs=list(map(_described, model.graphs[0].inputs)),
        outputs=list(map(_described, model.graphs[0].outputs)),
        nodes=len(operators),
        operators=dict(sorted(Counter(map(_kind, operators)).items())),
        parameters=sum(weight.count for weight in weights),
        bytes=sum(map(_bytes, weights)),
        types=types,
        largest=[
            {
                "name": text_of(weight.label),
                "dtype": weight.dtype,
                "shape": weight.shape,
                "bytes": _bytes(weight),
            }
            for weight in weights[:_LARGEST]
        ],
        quantization=sorted({_kind(operator) for operator in operators if _is_quantized(operator)}),
        external_faults=[],
    )


def lines(model: Model) -> Iterator[str]:
    """The summary as text, with names as the file has them."""
    counted = facts(model)
    yield f"schema_version: {model.version}"
    if model.description:
        yield f"producer: {text.quoted(model.description)}"
    for side, tensors in ("input", model.graphs[0].inputs), ("output", model.graphs[0].outputs):
        for tensor in tensors:
            names = text.identifier(tensor.label) + text.signature_name(tensor)
            yield f"{side}: {text.type_of(tensor)} {names}{text.quantization(tensor)}"
    yield "operators:"
    yield from (f"   {kind}: {count}" for kind, count in counted.operators.items())
    yield "weights:"
    for dtype, total in counted.types.items():
        yield f"   {dtype}: {total['parameters']} parameters, {total['bytes']} bytes"
    yield "largest:"
    for weight in _weights(model)[:_LARGEST]:
        name = f" {text.quoted(shorten(weight.name, text.NAME_WIDTH))}" if weight.name else ""
        yield f"   {text.type_of(weight)} {weight.id}{name}: {_bytes(weight)} bytes"
    yield f"quantization: {', '.join(counted.quantization) or 'none'}"
