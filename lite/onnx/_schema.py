"""The part of onnx.proto that lite reads.

A field's type is a kind of message, a type of number in `FORMS`, or one of the `STRINGS`.
"""

import gc

from lite._base.compat import MICROPYTHON, const

from ._wire import DELIMITED, FIXED32, FIXED64, TYPE_BITS, VARINT

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._wire import Form

FORMS: "dict[str, Form]" = {
    "int32": ("i", 32, True),
    "int64": ("i", 64, True),
    "uint64": ("u", 64, True),
    "float": ("f", 32, False),
    "double": ("f", 64, False),
}
_WIRE_TYPES = {"int32": VARINT, "int64": VARINT, "uint64": VARINT, "float": FIXED32, "double": FIXED64}

# A name has a limited length, and a domain is names with dots between them. A string may be too long to hold.
STRINGS = ("name", "domain", "string")

# For each kind of message:
FIELDS: "dict[str, dict[str, tuple[str, bool]]]" = {}  # by its key, a field's type and whether it is repeated
KEYS: "dict[str, dict[int, str]]" = {}  # by its tag, a field's key


_shared: "dict[tuple[str, bool], tuple[str, bool]]" = {}  # so that equal fields take heap only once


def _one(number: int, type: str) -> "tuple[int, str, bool]":
    return number, type, False


def _many(number: int, type: str) -> "tuple[int, str, bool]":
    return number, type, True


def _message(kind: str, **declared: "tuple[int, str, bool]") -> None:
    fields = FIELDS[kind] = {}
    keys = KEYS[kind] = {}
    for key, (number, type, repeated) in declared.items():
        fields[key] = _shared.setdefault((type, repeated), (type, repeated))
        keys[(number << TYPE_BITS) | _WIRE_TYPES.get(type, DELIMITED)] = key
        if repeated:  # numbers may be packed
            keys[(number << TYPE_BITS) | DELIMITED] = key


_message(
    "model",
    ir_version=_one(1, "int64"),
    producer_name=_one(2, "string"),
    producer_version=_one(3, "string"),
    domain=_one(4, "string"),
    model_version=_one(5, "int64"),
    doc_string=_one(6, "string"),
    graph=_one(7, "graph"),
    opset_import=_many(8, "opset"),
    metadata_props=_many(14, "entry"),
    training_info=_one(20, "unread"),
    functions=_many(25, "function"),
    configuration=_one(26, "unread"),
)
_message(
    "graph",
    nodes=_many(1, "node"),
    name=_one(2, "name"),
    initializers=_many(5, "tensor"),
    inputs=_many(11, "value"),
    outputs=_many(12, "value"),
    value_info=_many(13, "value"),
    quantization_annotation=_one(14, "unread"),
    sparse=_many(15, "sparse"),
)
_message(
    "function",
    name=_one(1, "name"),
    inputs=_many(4, "name"),
    outputs=_many(5, "name"),
    parameters=_many(6, "name"),
    nodes=_many(7, "node"),
    doc_string=_one(8, "string"),
    opset_import=_many(9, "opset"),
    domain=_one(10, "string"),
    attributes=_many(11, "attribute"),
    value_info=_many(12, "value"),
    overload=_one(13, "string"),
)
_message(
    "node",
    inputs=_many(1, "name"),
    outputs=_many(2, "name"),
    name=_one(3, "name"),
    op_type=_one(4, "name"),
    attributes=_many(5, "attribute"),
    domain=_one(7, "domain"),
    overload=_one(8, "name"),
)
_message(
    "attribute",
    name=_one(1, "name"),
    float=_one(2, "float"),
    int=_one(3, "int64"),
    string=_one(4, "string"),
    tensor=_one(5, "tensor"),
    graph=_one(6, "graph"),
    floats=_many(7, "float"),
    ints=_many(8, "int64"),
    strings=_many(9, "string"),
    tensors=_many(10, "tensor"),
    graphs=_many(11, "graph"),
    type_proto=_one(14, "type"),
    type_protos=_many(15, "type"),
    code=_one(20, "int32"),
    ref=_one(21, "name"),
    sparse_tensor=_one(22, "sparse"),
    sparse_tensors=_many(23, "sparse"),
)
_message(
    "tensor",
    dims=_many(1, "int64"),
    code=_one(2, "int32"),
    f32=_many(4, "float"),
    i32=_many(5, "int32"),
    strings=_many(6, "string"),
    i64=_many(7, "int64"),
    name=_one(8, "name"),
    raw=_one(9, "string"),
    f64=_many(10, "double"),
    u64=_many(11, "uint64"),
    external=_many(13, "entry"),
    location=_one(14, "int32"),
)
_message("sparse", values=_one(1, "tensor"), indices=_one(2, "tensor"), dims=_many(3, "int64"))
_message("value", name=_one(1, "name"), type=_one(2, "type"))  # ValueInfoProto
_message(
    "type",
    array=_one(1, "array"),
    seq=_one(4, "holder"),
    map=_one(5, "map"),
    opaque=_one(7, "opaque"),
    sparse_tensor=_one(8, "array"),
    optional=_one(9, "holder"),
)
_message("array", code=_one(1, "int32"), size=_one(2, "shape"))  # TypeProto's Tensor and SparseTensor
_message("holder", type=_one(1, "type"))  # TypeProto's Sequence and Optional
_message("map", code=_one(1, "int32"), type=_one(2, "type"))
_message("opaque", domain=_one(1, "domain"), name=_one(2, "domain"))
_message("shape", dims=_many(1, "dim"))
_message("dim", int=_one(1, "int64"), name=_one(2, "name"))
_message("opset", key=_one(1, "string"), item=_one(2, "int64"))  # a domain and its version
_message("entry", key=_one(1, "string"), item=_one(2, "string"))
_message("unread")  # the text only says that it is there

ONE_OF = ("type", "dim")  # these have a single field: the last that is stored

# By an attribute's `code`, the key of the field that holds its value.
ATTRIBUTE_KINDS = (
    "undefined",
    "float",
    "int",
    "string",
    "tensor",
    "graph",
    "floats",
    "ints",
    "strings",
    "tensors",
    "graphs",
    "sparse_tensor",
    "sparse_tensors",
    "type_proto",
    "type_protos",
)

if MICROPYTHON:  # or what is imported next would lie among this module's garbage, and split the free heap
    gc.collect()
