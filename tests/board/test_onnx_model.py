import io
import os
import struct
from array import array

import pytest
from protos import external, field, graph, model, node, tensor, text, value, varint
from support import case_path, read_file, scratch_path

from lite.onnx import Model, ModelError, summary
from lite.tensor.strings import to_strings
from lite.vector import Vector


def case(name):
    return Model(case_path("onnx/%s.onnx" % name))


def holding(*tensors):
    return Model(model(graph(initializers=tensors)))


def test_a_path_a_file_and_bytes_are_the_same_model():
    path = case_path("onnx/torch_cnn.onnx")
    file = io.BytesIO(read_file(path))
    for source in (path, file, read_file(path), bytearray(read_file(path))):
        with Model(source) as opened:
            assert (opened.ir_version, opened.producer_name, opened.opsets) == (8, "pytorch", {"": 17})
    assert file.seek(0) == 0  # the caller's file stays open


def test_a_buffer_is_not_copied():
    data = bytearray(model(graph(initializers=[tensor("w", 2, [1], field(9, b"a"))])))
    for source in data, memoryview(data):
        opened = Model(source)
        data[bytes(data).index(b"\x4a\x01") + 2] += 1
        assert opened.tensor("w").tolist() == [data[bytes(data).index(b"\x4a\x01") + 2]]


def test_what_is_not_a_path_a_binary_file_or_a_buffer():
    for source in None, 5, [8, 10]:
        with pytest.raises(TypeError):
            Model(source)
    with open(case_path("onnx/torch_cnn.onnx")) as file, pytest.raises(TypeError, match="a binary file"):
        Model(file)


def test_asking_what_is_there():
    with case("torch_cnn") as cnn:
        conv = cnn.nodes[0]
        assert "kernel_shape" in conv.attributes and "axis" not in conv.attributes
        assert (
            "5.bias" in cnn.initializers and "x" in conv.inputs and 3 in conv.attributes["kernel_shape"].value
        )
        assert (cnn.has("nodes"), cnn.has("ir_version"), cnn.has("sparse")) == (True, True, False)
        with pytest.raises(AttributeError):
            cnn.initializers[0].value  # noqa: B018  (only an attribute has one)
        with pytest.raises(IndexError, match="-99"):
            cnn.nodes[-99]


def test_inputs_outputs_nodes_and_attributes():
    with case("torch_cnn") as cnn:
        assert [(each.name, each.dtype, each.shape) for each in cnn.inputs] == [
            ("x", "float32", ("batch", 1, 8, 8))
        ]
        assert cnn.outputs["y"].shape == ("batch", 5)
        assert (len(cnn.nodes), cnn.nodes[0].op_type, cnn.nodes[-1].op_type) == (6, "Conv", "Softmax")
        gemm = cnn.nodes["/5/Gemm"]
        assert gemm.inputs == ["/4/Flatten_output_0", "5.weight", "5.bias"]
        assert {each.name: each.value for each in gemm.attributes} == {"alpha": 1.0, "beta": 1.0, "transB": 1}
        kernel = cnn.nodes[0].attributes["kernel_shape"]
        assert (kernel.kind, kernel.value, repr(kernel.value)) == ("ints", [3, 3], "[3, 3]")
        assert (gemm.domain, gemm.has("domain"), gemm.has("name")) == ("", False, True)
        assert (repr(cnn), repr(cnn.outputs)) == ("<onnx 'main_graph'>", "[float[batch,5] y]")
        with pytest.raises(IndexError):
            cnn.nodes[-7]
        with pytest.raises(KeyError, match="absent"):
            cnn.tensor("absent")
        with pytest.raises(AttributeError):
            gemm.colour  # noqa: B018


def test_shapes_that_are_partly_known():
    with case("container_types") as types:
        assert types.inputs["dims"].shape == (0, None, "past + 1", 1 << 40, -1)
        assert (types.inputs["s"].shape, types.inputs["s"].dtype) == (None, "undefined")


def test_metadata_and_names_that_are_not_utf8():
    opened = Model(model(graph(name=b"\xff")) + field(14, field(1, "k") + field(2, "é")))
    assert (opened.metadata, opened.name) == ({"k": "é"}, b"\xff")


def test_the_last_scalar_wins_and_split_messages_merge():
    first, second = graph([node("A")], name="old"), graph([node("B")], name="new")
    opened = Model(model(first) + field(1, 9) + field(7, second))
    assert (opened.ir_version, opened.name, [each.op_type for each in opened.nodes]) == (9, "new", ["A", "B"])


NUMBERS = [-3, 0, 1, 100, -128]
FLOATS = struct.pack("<5f", *NUMBERS)
STORED = {
    "raw": (1, field(9, FLOATS)),
    "packed floats": (1, field(4, [FLOATS[:8], b"", FLOATS[8:]])),
    "single floats": (1, b"".join([b"\x25" + FLOATS[at : at + 4] for at in range(0, 20, 4)])),
    "doubles": (11, field(10, struct.pack("<5d", *NUMBERS))),
    "int8": (3, field(5, b"".join([varint(each) for each in NUMBERS]))),
    "int16": (5, field(5, NUMBERS)),
    "int64": (7, field(7, NUMBERS)),
}


@pytest.mark.parametrize("storage", sorted(STORED))
def test_every_slice_of_every_storage(storage):
    opened = holding(tensor("w", STORED[storage][0], [5, 1], STORED[storage][1]))
    assert opened.tensor("w").tolist() == [[each] for each in NUMBERS]
    assert opened.tensor("w", start=3).tolist() == NUMBERS[3:]
    for start in range(6):
        for count in range(6 - start):
            assert opened.tensor("w", start=start, count=count).tolist() == NUMBERS[start : start + count]


@pytest.mark.parametrize(
    "code, count, typed, raw",
    [
        (22, 3, [241, 7], b"\xf1\x07"),
        (27, 5, [0, 1, 31, 63, 32], b"\x40\xf0\xfd\x20"),
        (10, 1, [0x3C00], b"\0\x3c"),
        (9, 2, [1, 0], b"\1\0"),
    ],
)
def test_narrow_types_are_packed_as_raw_data_is(code, count, typed, raw):
    assert bytes(holding(tensor("w", code, [count], field(5, typed))).tensor("w").data) == raw


def test_scalars_empty_tensors_and_strings():
    opened = holding(
        tensor("n", 13, [], field(11, -1)), tensor("e", 1, [0, 3]), tensor("s", 8, [2], field(6, ["a", ""]))
    )
    assert (opened.tensor("n").shape, opened.tensor("n").tolist()) == ((), (1 << 64) - 1)
    assert opened.tensor("e").shape == (0, 3)
    assert [str(each) for each in to_strings(opened.tensor("s"))] == ["a", ""]


def test_reading_into_the_callers_buffer():
    opened = holding(tensor("w", 1, [300], field(9, struct.pack("<300f", *range(300)))))
    row = array("f", [9] * 200)
    assert opened.tensor("w", into=row, start=100, count=199).shape == (199,)
    assert list(row) == list(range(100, 299)) + [9]
    vector = Vector(2, typecode="f")
    opened.tensor("w", into=vector, start=298)
    assert list(vector) == [298, 299]
    small = bytearray(7)
    with pytest.raises(ValueError):
        opened.tensor("w", into=small, start=1, count=2)
    assert small == bytes(7)


@pytest.mark.parametrize("start, count", [(-2, 1), (2, 3), (0, -1), (6, None), (1, 1)])
def test_bad_slices(start, count):
    with pytest.raises(ValueError, match="a slice must"):
        holding(tensor("w", 22, [4], field(9, b"ab"))).tensor("w", start=start, count=count)


def test_external_data():
    with case("external_data") as opened:
        assert opened.tensor("w").tolist() == [1, 2]
        assert opened.nodes[0].attributes["value"].value.read(start=1).tolist() == [4]
    with pytest.raises(ModelError, match="needs the model's path"):
        Model(read_file(case_path("onnx/external_data.onnx"))).tensor("w")


@pytest.mark.parametrize(
    "entries, cause",
    [
        ({"location": "../four.bin"}, "not inside"),
        ({"location": "a\\..\\..\\four.bin"}, "not inside"),
        ({"location": "/four.bin"}, "not inside"),
        ({"location": ""}, "not inside"),
        ({}, "not inside"),
        ({"location": "absent.bin"}, "'absent.bin' is missing"),
        ({"location": "four.bin", "offset": 1}, "does not hold"),
        ({"location": "four.bin", "offset": -1}, "does not hold"),
        ({"location": "four.bin", "offset": "x"}, "does not hold"),
        ({"location": "four.bin", "length": 3}, "does not hold"),
    ],
)
def test_bad_external_data(entries, cause):
    files = {
        "four.bin": b"abcd",
        "m.onnx": model(graph(initializers=[tensor("w", 1, [1], external(**entries))])),
    }
    for name, data in files.items():
        with open(scratch_path(name), "wb") as file:
            file.write(data)
    with Model(scratch_path("m.onnx")) as opened:
        assert cause in text(summary, opened).decode()
        with pytest.raises(ModelError, match=cause):
            opened.tensor("w")
    for name in files:
        os.remove(scratch_path(name))


def test_summary():
    with case("ort_static_qdq") as opened:
        assert text(summary, opened).decode().split("\n") == [
            "ir_version: 8",
            'producer: "onnx.quantize"',
            'opsets: "" : 17',
            "input: float[batch,1,8,8] x",
            "output: float[batch,5] y",
            "operators:",
            "   Conv: 1",
            "   DequantizeLinear: 10",
            "   Flatten: 1",
            "   Gemm: 1",
            "   MaxPool: 1",
            "   QuantizeLinear: 6",
            "   Softmax: 1",
            "weights:",
            "   float32: 22 parameters, 88 bytes",
            "   int32: 18 parameters, 72 bytes",
            "   int8: 229 parameters, 229 bytes",
            "largest:",
            '   int8[5,36] "5.weight_quantized": 180 bytes',
            '   int8[4,1,3,3] "onnx::Conv_18_quantized": 36 bytes',
            '   float[5] "5.weight_scale": 20 bytes',
            '   int32[5] "5.bias_quantized": 20 bytes',
            '   float[5] "5.bias_quantized_scale": 20 bytes',
            "quantization: DequantizeLinear, QuantizeLinear",
            "",
        ]


def test_summary_counts_subgraphs_and_functions():
    with case("control_flow") as flow, case("functions_overloads") as functions:
        assert b"   Add: 2\n" in text(summary, flow)
        assert b"   float32: 2 parameters, 8 bytes\n" in text(summary, flow)
        assert b"   LeakyRelu: 2\n   Neg: 2\n   local.F: 2\n" in text(summary, functions)


def test_summary_of_an_old_model_with_hostile_names():
    inputs = [value("x\n", 1, []), value("w", 2, [1])]
    body = graph([node("Quantize\x1b"), node(b"\xff")], [tensor("w", 2, [1], field(9, b"a"))], inputs)
    shown = text(summary, Model(model(body, 3))).decode()
    assert '\ninput: float "x\\x0a"\noperators:\n   Quantize\\x1b: 1\n' in shown
    assert shown.endswith("quantization: Quantize\\x1b\n")


def test_summary_with_more_names_than_it_holds_at_once():
    names = ["%s%02d" % ("n" * 100, index * 17 % 40) for index in range(40)]
    weights = [tensor(name, 2, [1], external(location=name)) for name in names[4:] + names[-2:]]
    nodes = [node(name + "Integer") for name in names + names[:20]]
    inputs = [value(name, 2, [1]) for name in sorted(names)]
    lines = text(summary, Model(model(graph(nodes, weights, inputs), 3))).decode().split("\n")
    assert lines[2:7] == ["input: uint8[1] " + name for name in sorted(names[:4])] + ["operators:"]
    assert lines[7:47] == ["   %sInteger: %d" % (name, 1 + (name in names[:20])) for name in sorted(names)]
    assert lines[-38] == "quantization: " + ", ".join(name + "Integer" for name in sorted(names))
    assert lines[-37:-1] == ["external file %r needs the model's path" % name for name in sorted(names[4:])]
