import pytest
from protos import field, graph, model, nested, node, tensor, text, value, varint
from support import case_path, read_file

from lite.onnx import Model, ModelError, classic, printer, summary


def case(name):
    return read_file(case_path("onnx/%s.onnx" % name))


def weight(*args):
    return model(graph(initializers=[tensor("w", *args)]))


def deep_type(levels, split=b""):
    """`seq(seq(...))`. With `split`, every message comes in two pieces."""
    kind = b""
    for _ in range(levels):
        kind = field(4, field(1, kind) + (split and field(1, b""))) + (split and field(4, b""))
    return model(graph(inputs=[field(2, kind)]))


BAD = {
    "the file is empty": lambda: b"",
    "a Git LFS pointer": lambda: case("bad/lfs_pointer"),
    "an HTML page": lambda: b"\n<!DOCTYPE HTML>\n<title>404</title>",
    "a zip file": lambda: b"PK\3\4" + bytes(26) + b"model.onnx",
    "a gzip file": lambda: b"\x1f\x8b\x08\0" + bytes(20),
    "a TFLite file": lambda: b"\x1c\0\0\0TFL3" + bytes(20),
    "a PyTorch file": lambda: b"PK\3\4" + bytes(26) + b"archive/data.pkl",
    "but a PyTorch file": lambda: b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.\x80\x02M",
    "no opset_import before the end at byte 567": lambda: case("bad/truncated_after_graph"),
    "no graph before the end at byte 2": lambda: field(1, 10),
    "no ir_version": lambda: model(graph())[2:],
    "no ir_version before the end at byte 3": lambda: field(2, "a"),
    "(length 8, not 12) in tensor 'w' at byte 29": lambda: case("bad/raw_data_short"),
    "(length 1, not 2)": lambda: weight(7, [2], field(7, 5)),
    "(length 0, not 1)": lambda: weight(8, [1]),
    "(length 3, not 2)": lambda: weight(22, [3], field(9, b"abc")),
    "not 18446744073709551616)": lambda: weight(2, [1 << 32, 1 << 32], field(9, b"")),
    "a negative dimension": lambda: weight(1, [-1, -1], field(9, b"abcd")),
    "bad number": lambda: weight(1, [1], field(4, b"abcde")),
    "bad number at byte 11": lambda: b"\x08" + b"\xff" * 20,
    "bad field at byte 2": lambda: b"\x08\x0a\x0f",
    "bad field at byte 0": lambda: b"\x0c",
    "cut short at byte 3": lambda: b"\x08\x0a\x0b",
    "cut short: 4611686018427387900 bytes are missing": lambda: b"\x08\x0a\x3a" + varint(1 << 62) + b"html",
    "over 150 levels": lambda: nested(50),
    "over 150 levels of": lambda: deep_type(80),
    "over 64 dimensions": lambda: weight(2, [1] * 65, field(9, b"a")),
    "over 64 dimensions at": lambda: model(graph(inputs=[value("x", 1, [1] * 65)])),
    "a name over 64 KiB": lambda: model(graph([node("x" * 65537)])),
}


@pytest.mark.parametrize("cause", sorted(BAD))
def test_the_cause_is_named(cause):
    for module in (printer, classic, summary):
        with pytest.raises(ModelError, match=cause[cause.startswith("(") :].split(")")[0]) as caught:
            text(module, Model(BAD[cause]()))
        assert cause in str(caught.value)


def test_just_inside_the_limits():
    assert b"[" + b"1," * 63 + b"1] w" in text(printer, Model(weight(2, [1] * 64, field(9, b"a"))))
    assert b"seq(" * 70 + b")" * 70 in text(printer, Model(deep_type(70)))
    assert text(printer, Model(deep_type(16, b"split"))) == text(printer, Model(deep_type(16)))


def test_a_model_from_before_opsets():
    assert Model(field(1, 2) + field(7, graph())).opsets == {}


def test_every_cut_is_refused():
    data = case("control_flow")
    for size in range(1, len(data)):
        with pytest.raises(ModelError, match="cut short"):
            Model(data[:size])


def test_seeded_mutations_give_text_or_the_one_error():
    seed, refused = 1, 0
    for name in ("container_types", "functions_defaults", "external_data", "sparse_tensors") * 10:
        data = bytearray(case(name))
        seed = seed * 75 % 65537
        data[seed % len(data)] ^= 1 << seed // 256 % 8
        try:
            assert text(printer, Model(data)).endswith(b"}")
        except ModelError:
            refused += 1
    assert 5 < refused < 35
