"""The part of onnx.proto that lite reads.

A line is a message's letter and its fields, each as `name:` type letter, field number. As in an enum,
a number that is left out is the next one, from 1. A capital letter is a repeated field. The types that
are not messages:

    i  int32    l  int64    u  uint64    f  float    d  double
    n  a name: a string of limited length       j  a name that may be joined from several by dots
    b  bytes: a string that may be too long to hold
"""

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

SCALARS = "ilufdnjb"

# How each type of number is stored: see `Source.values`.
FORMS: "dict[str, Any]" = dict(
    i=["i", 32, True], l=["i", 64, True], u=["u", 64, True], f=["f", 32, False], d=["f", 64, False]
)

_MESSAGES = const(
    # ModelProto
    "m ir_version:l producer_name:b producer_version:b domain:b model_version:l doc_string:b "
    "graph:g opset_import:K metadata_props:E14 training_info:w20 functions:C25 configuration:w\n"
    # GraphProto
    "g nodes:O name:n initializers:T5 inputs:V11 outputs:V value_info:V quantization_annotation:w sparse:S\n"
    # FunctionProto: a callable
    "c name:n inputs:N4 outputs:N parameters:N nodes:O doc_string:b opset_import:K domain:b "
    "attributes:A value_info:V overload:b\n"
    # NodeProto: an operation
    "o inputs:N outputs:N name:n op_type:n attributes:A domain:j7 overload:n\n"
    # AttributeProto. Each of the first 14 fields holds the values whose type code is its place.
    "a float:f2 int:l string:b tensor:t graph:g floats:F ints:L strings:B tensors:T graphs:G "
    "sparse_tensor:s22 sparse_tensors:S type_proto:y14 type_protos:Y name:n1 code:i20 ref:n\n"
    # TensorProto
    "t dims:L code:i f32:F4 i32:I strings:B i64:L name:n raw:b f64:D u64:U external:E13 location:i\n"
    "s values:t indices:t dims:L\n"  # SparseTensorProto
    "v name:n type:y\n"  # ValueInfoProto
    "y array:r seq:h4 map:p opaque:q7 sparse_tensor:r optional:h\n"  # TypeProto: one of these
    "r code:i size:z\n"  # its Tensor and SparseTensor: an array
    "h type:y\n"  # its Sequence and Optional: a holder
    "p code:i type:y\n"  # its Map: pairs
    "q domain:j name:j\n"  # its Opaque
    "z dims:X\n"  # TensorShapeProto: a size
    "x int:l name:n\n"  # its Dimension, an axis: one of these
    "k key:b item:l\n"  # OperatorSetIdProto: a domain and its version
    "e key:b item:b\n"  # StringStringEntryProto
    "w"  # a message that is withheld: the text only says that it is there
)


def _parse() -> "dict[str, dict[Any, Any]]":
    """For each message, one dict: its fields' names in order (under None), their types, each tag's name."""
    schema = {}
    for line in _MESSAGES.split("\n"):
        names: "list[str]" = []
        fields: "dict[Any, Any]" = {None: names}
        schema[line[0]] = fields
        number = 0
        for entry in line.split()[1:]:
            name, kind = entry.split(":")
            number = int(kind[1:] or number + 1)
            kind = fields[name] = kind[0]
            names.append(name)
            # The last wire type, 2, is for all that are not numbers. Repeated numbers may be packed in it.
            fields[number << 3 | b"\0\0\0\5\1\2\2\2\2"[SCALARS.find(kind.lower())]] = name
            if kind < "a":
                fields[number << 3 | 2] = name
    return schema


SCHEMA = _parse()
