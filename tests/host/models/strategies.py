"""Generated models, and every other way in which protobuf may encode one."""

import struct

import onnx
from hypothesis import strategies as st
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from protos import varint

from lite._base.dtypes import BITS

AWKWARD = [
    "",
    "a.b",
    "/0/Conv:0",
    "9x",
    'q"\\',
    "é中",
    "K",
    "a\nb",
    "a\0b",
    "# x",
    "float",
    "seq",
    "inf_1",
    "nan1",
    "x" * 700,
]
names = (
    st.sampled_from(["x", "y_1", "_Z", "inference", "tensor"])
    | st.sampled_from(AWKWARD)
    | st.text(max_size=4)
)
int64s = st.integers(-(2**63), 2**63 - 1)
float32s = st.floats(width=32, allow_nan=False)
codes = st.sampled_from(sorted(set(TensorProto.DataType.values()) - {0}))


def few(items, most=2):
    return st.lists(items, max_size=most)


@st.composite
def tensors(draw, external=True):
    tensor = TensorProto(name=draw(names), data_type=draw(codes), dims=draw(few(st.integers(0, 4))))
    count = 1
    for dim in tensor.dims:
        count *= dim
    storage = draw(st.sampled_from(["raw", "typed", "raw", "typed"] + ["external"] * external))
    bits = BITS[tensor.data_type]
    kind = TensorProto.DataType.Name(tensor.data_type)
    if storage == "external":
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=draw(names))
        return tensor
    if kind == "STRING":
        tensor.string_data.extend(draw(names).encode() for _ in range(count))
        return tensor
    if kind in ("FLOAT", "DOUBLE", "COMPLEX64", "COMPLEX128"):
        parts = 2 if "COMPLEX" in kind else 1
        values = [draw(st.floats(width=bits // parts, allow_nan=False)) for _ in range(count * parts)]
        letter, typed = ("f", tensor.float_data) if bits // parts == 32 else ("d", tensor.double_data)
        raw = struct.pack(f"<{len(values)}{letter}", *values)
    else:
        size = (bits * count + 7) // 8
        number = int.from_bytes(draw(st.binary(min_size=size, max_size=size)), "little") % (1 << bits * count)
        raw = number.to_bytes(size, "little")
        values = (
            list(raw) if bits < 6 else [number >> bits * index & (1 << bits) - 1 for index in range(count)]
        )
        if kind in ("INT8", "INT16", "INT32", "INT64"):
            values = [value - (value >> bits - 1 << bits) for value in values]
        typed = {"INT64": tensor.int64_data, "UINT32": tensor.uint64_data, "UINT64": tensor.uint64_data}.get(
            kind, tensor.int32_data
        )
    if storage == "raw":
        tensor.raw_data = raw
    else:
        typed.extend(values)
    return tensor


shapes = st.none() | few(st.none() | int64s | names, 3)
types = st.recursive(
    st.builds(helper.make_tensor_type_proto, codes, shapes)
    | st.builds(helper.make_sparse_tensor_type_proto, codes, shapes)
    | st.builds(
        lambda domain, name: onnx.TypeProto(opaque_type={"domain": domain, "name": name}), names, names
    ),
    lambda inner: (
        st.builds(helper.make_sequence_type_proto, inner)
        | st.builds(helper.make_optional_type_proto, inner)
        | st.builds(helper.make_map_type_proto, codes, inner)
    ),
    max_leaves=3,
)
values = st.builds(onnx.ValueInfoProto, name=names, type=types | st.none())
opsets = st.builds(helper.make_opsetid, names, int64s)


def attributes(depth):
    """Those that onnx's parser can read: it drops lists of tensors, graphs and types."""

    def of(kind, **field):
        return st.builds(AttributeProto, name=names, type=st.just(kind), **field)

    strings = names.map(str.encode)
    return st.one_of(
        of("FLOAT", f=float32s),
        of("INT", i=int64s),
        of("STRING", s=strings),
        of("FLOATS", floats=few(float32s, 3)),
        of("INTS", ints=few(int64s, 3)),
        of("STRINGS", strings=few(strings)),
        of("TENSOR", t=tensors()),
        of("TYPE_PROTO", tp=types),
        of("INT", ref_attr_name=names),
        *([of("GRAPH", g=graphs(depth - 1))] if depth else []),
    )


def nodes(depth):
    return st.builds(
        onnx.NodeProto,
        input=few(names),
        output=few(names),
        op_type=names,
        name=st.none() | names,
        domain=st.none() | names,
        overload=st.none() | names,
        attribute=few(attributes(depth)),
    )


def graphs(depth):
    return st.builds(
        onnx.GraphProto,
        name=names,
        node=few(nodes(depth)),
        initializer=few(tensors().filter(lambda tensor: tensor.name)),
        input=few(values),
        output=few(values, 1),
        value_info=few(values, 1),
    )


functions = st.builds(
    onnx.FunctionProto,
    name=names,
    domain=names,
    overload=st.none() | names,
    doc_string=st.none() | names,
    input=few(names),
    output=few(names),
    attribute=few(names),
    attribute_proto=few(attributes(1), 1),
    value_info=few(values, 1),
    node=few(nodes(1), 1),
    opset_import=few(opsets),
)
models = st.builds(
    onnx.ModelProto,
    ir_version=st.integers(3, 14),
    opset_import=st.lists(opsets, min_size=1, max_size=2),
    producer_name=st.none() | names,
    producer_version=st.none() | names,
    domain=st.none() | names,
    model_version=st.none() | int64s,
    doc_string=st.none() | names,
    metadata_props=few(st.builds(onnx.StringStringEntryProto, key=names, value=names)),
    graph=graphs(2),
    functions=few(functions),
)


def meaning(message, in_attribute=False):
    """`message` as plain data, less what does not matter: how a tensor is stored, whether an empty string
    is stored, and the name of a tensor or a graph that is an attribute's value."""
    found = {}
    for field, value in message.ListFields():
        if field.message_type:
            inner = isinstance(message, AttributeProto)
            found[field.name] = [meaning(each, inner) for each in (value if field.is_repeated else [value])]
        elif value != "":
            found[field.name] = repr(value)  # which tells 0.0 from -0.0
    if in_attribute:
        found.pop("name", None)
    if (
        isinstance(message, TensorProto)
        and not message.external_data
        and message.data_type != TensorProto.STRING
    ):
        found = {name: value for name, value in found.items() if not name.endswith("_data")}
        found["data"] = raw_bytes(message)
    return found


def raw_bytes(tensor):
    if tensor.HasField("raw_data"):
        return tensor.raw_data
    return numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data


def reencode(message, random):
    """Other bytes for the same message: fields in any order, packed or not, with padded varints, unknown
    fields and groups, scalars and `oneof` members that later ones replace, and messages in pieces."""
    return b"".join(_fields(message, random))


def _fields(message, random):  # noqa: C901 (four of its branches are the helpers inside it)
    def number(value):
        data = varint(value)
        if len(data) < 4 and random.random() < 0.1:
            data = data[:-1] + bytes([data[-1] | 128, 0])
        return data

    def sized(tag, data):
        return number(tag << 3 | 2) + number(len(data)) + data

    def scalar(field, value):
        if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
            return (
                (5, struct.pack("<f", value))
                if field.type == field.TYPE_FLOAT
                else (1, struct.pack("<d", value))
            )
        return 0, number(value)

    def split(items):
        at = random.randint(0, len(items))
        return [items] if random.random() < 0.6 else [items[:at], items[at:]]

    queues = []
    for field, value in message.ListFields():
        tag, queue = field.number, []
        items = list(value) if field.is_repeated else [value]
        stale = not field.is_repeated and random.random() < 0.3
        if stale and field.containing_oneof:
            rivals = [other for other in field.containing_oneof.fields if other != field]
            rival = random.choice(rivals)
            if field.message_type:  # an earlier piece, which the rival must discard
                queue.append(sized(tag, b"\x08\x07"))
            queue.append(
                number(rival.number << 3) + b"\7"
                if rival.type == rival.TYPE_INT64
                else sized(rival.number, b"")
            )
        if field.message_type:
            for item in items:
                parts = _fields(item, random)
                queue += [
                    sized(tag, b"".join(piece)) for piece in ([parts] if field.is_repeated else split(parts))
                ]
        elif field.type in (field.TYPE_STRING, field.TYPE_BYTES):
            queue += [
                sized(tag, each.encode() if isinstance(each, str) else each)
                for each in ["old"] * stale + items
            ]
        else:
            for run in split([1] * stale + items):
                encoded = [scalar(field, each) for each in run]
                if field.is_repeated and random.random() < 0.5:
                    queue.append(sized(tag, b"".join(data for _, data in encoded)))
                else:
                    queue += [number(tag << 3 | wire) + data for wire, data in encoded]
        queues.append(queue)
    if random.random() < 0.3:
        unknown = [
            number(99 << 3) + varint(-1),
            sized(2**28, b"\xff"),
            number(30 << 3 | 1) + bytes(8),
            number(1 << 3 | 5) + bytes(4),  # a known number with the wrong wire type
            number(31 << 3 | 3) + sized(1, b"in") + b"\x0b\x0c" + number(31 << 3 | 4),
        ]
        queues.append(random.sample(unknown, 2))
    order = [queue for queue in queues for _ in queue]
    random.shuffle(order)
    return [queue.pop(0) for queue in order]
