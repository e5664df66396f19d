"""An operator's options, by the names that TFLite's schema file gives them."""

from __future__ import annotations

import re
import struct

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from lite.host.models.tflite.graph import Option


def names(enumeration: type) -> dict[int, str]:
    """The name of each value of one of the schema's enumerations."""
    return {value: name for name, value in vars(enumeration).items() if not name.startswith("_")}


_NUMBERS = flexbuffers.Type.INT, flexbuffers.Type.UINT, flexbuffers.Type.FLOAT
# The generated objects hold these as bare numbers.
_ENUMERATIONS = {
    "padding": names(schema.Padding),
    "fused_activation_function": names(schema.ActivationFunctionType),
    "weights_format": names(schema.FullyConnectedOptionsWeightsFormat),
    "kernel_type": names(schema.LSTMKernelType),
    "combiner": names(schema.CombinerType),
    "mode": names(schema.MirrorPadMode),
    **dict.fromkeys(
        "quantized_bias_type in_data_type out_data_type out_type output_type idx_out_type "
        "key_dtype value_dtype".split(),
        names(schema.TensorType),
    ),
}


def _plain(name: str, value: Option | bytes | np.ndarray) -> Option:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, np.ndarray):
        return list(value.tolist())
    return _ENUMERATIONS.get(name, {}).get(value, value) if isinstance(value, int) else value


def builtin(operator: schema.OperatorT) -> dict[str, Option]:
    """The options of a built-in operator."""
    table = operator.builtinOptions or operator.builtinOptions2
    fields = vars(table) if table else {}
    named = {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in fields.items()}
    return {name: _plain(name, value) for name, value in named.items() if value is not None}


def _flexible(value: flexbuffers.Ref) -> Option:
    if value.IsString:
        return bytes(value.AsStringBytes).decode(errors="surrogateescape")
    if value.IsTypedVector and value.AsTypedVector.ElementType in _NUMBERS:
        return list(value.Value)
    scalar: Option = value.Value if value.IsBool or value.IsNumeric else "..."
    return scalar


def custom(operator: schema.OperatorT) -> dict[str, Option]:
    """The options of a custom operator. They are usually a FlexBuffers map, but may be any bytes."""
    data = b"" if operator.customOptions is None else bytes(operator.customOptions)
    try:
        entries = flexbuffers.GetRoot(data).AsMap
        return {key.AsKey: _flexible(entries.Values[at]) for at, key in enumerate(entries.Keys)}
    except (AssertionError, LookupError, OverflowError, TypeError, ValueError, struct.error):
        return {"option_bytes": len(data)} if data else {}


def calls(options: dict[str, Option]) -> list[int]:
    """The graphs that options such as `body_subgraph_index` name."""
    named = (value for name, value in options.items() if name.endswith(("subgraph_index", "subgraph")))
    return [value for value in named if isinstance(value, int)]
