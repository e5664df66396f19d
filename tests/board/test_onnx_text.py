import io
import sys

import pytest
from protos import external, field, graph, model, node, tensor, text, value
from support import case_path, read_file

from lite.onnx import Model, classic, printer

CASES = [line.split("\t") for line in read_file(case_path("onnx/index.tsv")).decode().strip().split("\n")[1:]]

ARM_FROM_SOURCE = 3 <= getattr(sys.implementation, "_mpy", 0) >> 10 <= 8 and printer.__file__.endswith(".py")

# Where onnx's own text loses something: what it has, and what lite has there.
EMPTY = [(b"= }", b"= {}"), (b"= ]", b"= []")]
COMPLEX = b" {0,1,-2.5,0.1,1e+10,0,1,-2.5,0.1,1e+10}"
PACKED = [COMPLEX] * 2 + [b" {16,248,7}"] * 3 + [b" {228,2}"] * 2 + [b" {0,1,31,63,32}"] * 2
SPARSE = b"[2,2] holding float[2] %s {1.5,-2} at int64[2] {0,3}\n"
MENDS = {
    "empty_strings_list.current": EMPTY,
    "empty_strings_list.classic": EMPTY,
    "dtypes_packed_raw.current": [(b"...", data) for data in PACKED],
    "dtypes_packed_raw.classic": [
        (b"undefined", name) for name in b"float4e2m1 uint2 int2 float6e2m3 float6e3m2".split()
    ],
    "dtypes_raw.classic": [(b"undefined", b"float8e8m0")],
    "functions_defaults.current": [
        (b'["" : 21]\n', b'["" : 21],\n  doc_string: "leaky, negated"\n'),
        (b"F (a) => (b)", b"F <slope: float = 0.125>(a) => (b) <float[2] t>"),
    ],
    "sparse_tensors.current": [
        (b"= > ()\n", b"= # " + SPARSE.replace(b"%s", b"v") + b"   > ()\n"),
        (b"\n}", b"\n   # sparse initializers: " + SPARSE.replace(b"%s", b"w") + b"}"),
    ],
    "subgraph_odd_names.current": [
        (b'"tf2onnx/else:0"', b'# named "tf2onnx/else:0"\n   subgraph'),
        (b'"then-branch"', b'# named "then-branch"\n   subgraph'),
        (b'"const/1:0"', b'# named "const/1:0"\n      = '),
    ],
}


def case(name):
    return Model(read_file(case_path("onnx/%s.onnx" % name)))


@pytest.mark.parametrize("dialect", ["current", "classic"])
@pytest.mark.parametrize("name, faithful", [(row[0], row[2]) for row in CASES if "utf8" not in row[0]])
def test_case(name, faithful, dialect):
    if name == "float_edges" and ARM_FROM_SOURCE:
        pytest.skip("its digits take half a minute as bytecode on ARM; the bundle runs it")
    expected = read_file(case_path("onnx/%s.%s.txt" % (name, dialect)))
    mends = MENDS.get(name + "." + dialect, ())
    if dialect == "current":
        assert bool(mends) == (faithful == "no")
    for theirs, ours in mends:
        assert theirs in expected
        expected = expected.replace(theirs, ours, 1)
    assert text(printer if dialect == "current" else classic, case(name)) == expected


@pytest.mark.parametrize("module", [printer, classic])
def test_bytes_that_are_not_utf8_are_kept(module):
    assert b'<data: string = "\x80\xff">' in text(module, case("non_utf8_attribute"))
    assert b'<data: string = "\\x80\\xff">' in text(module, case("non_utf8_attribute"), escape=True)


def test_each_part_prints_on_its_own():
    flow, functions = case("control_flow"), case("functions_overloads")
    rows, scan = flow.inputs["rows"], flow.nodes[1]
    body = b"scan_g (float[2] s, float[2] row) => (float[2] s2) {\n   s2 = Add (s, row)\n}"
    for part, expected in [
        (rows, b"float[T,2] rows"),
        (rows.type, b"float[T,2]"),
        (rows.type.array.size, b"[T,2]"),
        (rows.type.array.size.dims[0], b"T"),
        (flow.initializers["n"], b"int64 n {3}"),
        (scan.attributes["num_scan_inputs"], b"num_scan_inputs: int = 1"),
        (scan.attributes["body"].value, body),
        (functions.nodes[0], b"   m = local.F <slope: float = 0.25> (x)\n"),
    ]:
        assert text(printer, part) == expected
    assert text(printer, functions).endswith(b"}\n" + text(printer, functions.functions[1]))


def one_node(*attributes):
    return Model(model(graph([node("Op", attributes=attributes)]))).nodes[0]


def test_abbreviation_is_visible_and_spares_what_fits():
    weight = Model(
        model(graph(initializers=[tensor("w", 3, [1, 1, 5], field(9, b"\1\2\3\4\xff"))]))
    ).initializers[0]
    assert text(printer, weight, 2) == b"int8[1,1,5] w {1,2,... 3 more}"
    assert text(printer, weight, 0) == b"int8[1,1,5] w {... 5 more}"
    assert text(printer, weight, 5) == b"int8[1,1,5] w {1,2,3,4,-1}"
    lists = one_node(field(1, "a") + field(8, [1, 2, 3]), field(1, "b") + field(9, ["x" * 300, "y", "z"]))
    expected = '    = Op <a: ints = [1, 2, ... 1 more], b: strings = ["%s... 44 more", "y", ... 1 more]> ()\n'
    assert text(printer, lists, 2).decode() == expected % ("x" * 256)


def test_a_text_stream_gets_whole_characters():
    class Strict(list):
        def write(self, data):
            self.append("" + data)

    stream, words = Strict(), "é€😀" * 200
    printer.write(one_node(field(1, "a") + field(4, words)), stream)
    assert len(stream) > 2
    assert "".join(stream) == '    = Op <a: string = "%s"> ()\n' % words


@pytest.mark.parametrize("module", [printer, classic])
def test_escape_leaves_no_control_character(module):
    name = "é\x1b[2J\n\x9b"
    data = model(
        graph([node(name, [name], [name], [field(1, name) + field(4, name) + field(20, 3)])], name=name)
    )
    shown = text(module, Model(data), escape=True).decode()
    assert shown.count("é\\x1b[2J\\x0a\\x9b") == 6
    assert "\x1b" not in shown


def test_a_newline_cannot_end_a_comment():
    attribute = field(1, "t") + field(5, tensor("a\nb", 7, [], field(7, 1)))
    assert b'int64 # named "a\\x0ab"\n' in text(printer, one_node(attribute))


def test_a_sparse_tensor_stays_inside_its_comment():
    sparse = (
        field(1, tensor("a.b\n", 8, [1], field(6, "\n")))
        + field(2, tensor("", 7, [1], field(7, 0)))
        + field(3, 2)
    )
    expected = b'{\n   # sparse initializers: [2] holding string[1] "a.b\\x0a"{"\\x0a"} at int64[1] {0}\n}'
    assert text(printer, Model(model(graph() + field(15, sparse)))).endswith(expected)


def test_an_unnamed_external_attribute_gets_its_sign():
    attribute = field(1, "t") + field(5, tensor("", 1, [2], external(location="f"))) + field(20, 4)
    assert b'float[2] = ["location": "f"]' in text(printer, one_node(attribute))
    assert b'float[2]["location": "f"]' in text(classic, one_node(attribute))


def test_what_the_text_has_no_form_for_is_named():
    data = model(graph() + field(14, b"")) + field(20, b"") + field(26, b"")
    shown = text(printer, Model(data))
    assert shown.startswith(b"# not shown: training_info, configuration\n<")
    assert shown.endswith(b"{\n   # not shown: quantization_annotation\n}")


def test_a_type_from_the_future_is_marked():
    data = model(graph(initializers=[tensor("w", 99, [2], field(9, b"abc"))], inputs=[value("x", 99, [])]))
    assert b"(undefined x) => () \n   <undefined[2] w = ...>" in text(printer, Model(data))


def test_classic_strings():
    odd = 'a"\0b'
    data = model(graph([node("Op", attributes=[field(1, "s") + field(4, odd) + field(20, 3)])])) + field(
        6, odd
    )
    shown = text(classic, Model(data))
    assert b'doc_string: "a\\""\n' in shown
    assert b's: string = "a"\0b">' in shown


def test_a_file_is_read_in_small_pieces():
    class Watched:
        def __init__(self, data):
            self.file = io.BytesIO(data)
            self.seek = self.file.seek
            self.sizes = []

        def read(self, size):
            self.sizes.append(size)
            return self.file.read(size)

    file = Watched(
        model(graph(initializers=[tensor("w", 2, [9000], field(9, bytes(9000)))])) + field(6, "d" * 5000)
    )
    assert b"d" * 5000 in text(printer, Model(file))
    assert max(file.sizes) <= 512
