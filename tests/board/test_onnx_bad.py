import io

import pytest
from protos import field, graph, model, nested, node, tensor, text, value, varint
from support import MICROPYTHON, case_path, need, read_file

from lite.onnx import Model, ModelError, classic, printer, summary

MAX_DEPTH = 100 if MICROPYTHON else 150
MAX_SUBGRAPHS = 32 if MICROPYTHON else 49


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
    "levels of nesting": lambda: nested(MAX_SUBGRAPHS + 1),
    "levels of nesting at": lambda: deep_type(MAX_DEPTH // 2 + 1),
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
    levels = MAX_DEPTH // 2 - 2
    assert b"seq(" * levels + b")" * levels in text(printer, Model(deep_type(levels)))
    assert text(printer, Model(deep_type(16, b"split"))) == text(printer, Model(deep_type(16)))
    innermost = b"\n" + b"   " * (MAX_SUBGRAPHS + 1) + b"y = Neg (x)\n"
    assert innermost in text(printer, Model(nested(MAX_SUBGRAPHS)))
    with pytest.raises(ModelError, match="over %d levels" % MAX_DEPTH):
        text(printer, Model(nested(MAX_SUBGRAPHS + 1)))


@pytest.mark.parametrize("module", [printer, summary])
def test_a_deep_model_takes_no_more_stack(module):
    stack_use = need("micropython", "stack_use").stack_use

    class Watched:
        def __init__(self, data):
            self.file = io.BytesIO(data)
            self.seek = self.file.seek
            self.deepest = 0

        def read(self, size):
            self.deepest = max(self.deepest, stack_use())
            return self.file.read(size)

    def stack(data):
        file, before = Watched(data), stack_use()
        text(module, Model(file))
        return file.deepest - before

    # The window is read again at different calls, so allow for a few of them.
    limit = 2 * stack(case("control_flow"))
    assert 0 < stack(nested(MAX_SUBGRAPHS)) < limit
    assert 0 < stack(deep_type(24, b"split")) < limit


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
