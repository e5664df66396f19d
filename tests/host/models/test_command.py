"""`lite show` and `lite info`, as a user meets them."""

import json
import os
import pty
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from protos import external, field, graph, model, nested, node, tensor, text, value, varint

from lite.host._base import progress
from lite.host.cli import main
from lite.host.models.onnx import activations, weights
from lite.onnx import Model, ModelError, summary

CASES = Path("tests/cases/onnx")
CNN = CASES / "torch_cnn.onnx"
LITE = [sys.executable, "-m", "lite"]


@pytest.fixture
def lite(capsysbinary, tmp_path):
    """Run the command, with bytes standing for a file that holds them. Return its stdout, or its one line
    of stderr if it is expected to refuse."""

    def run(*arguments, status=0):
        arguments = list(arguments)
        if isinstance(arguments[1], bytes):
            (tmp_path / "m.onnx").write_bytes(arguments[1])
            arguments[1] = tmp_path / "m.onnx"
        assert main([str(each) for each in arguments]) == status
        out, run.errors = (each.decode(errors="replace") for each in capsysbinary.readouterr())
        if status:
            assert (out, run.errors.count("\n")) == ("", 1)
        return run.errors if status else out

    return run


def on_terminal(command, stream):
    """What `command` writes to `stream`, "stdout" or "stderr", when only that is a terminal."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    with subprocess.Popen(command, **streams):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # Linux's end of file
            pass
    os.close(ours)
    return shown


def floats(name, values):
    return tensor(name, 1, [len(values)], field(9, struct.pack(f"<{len(values)}f", *values)))


@pytest.mark.parametrize("dialect, flags", [("current", []), ("classic", ["--classic"])])
@pytest.mark.parametrize(
    "name", ["torch_cnn", "sklearn_mlp", "ort_static_qdq", "float_edges", "control_flow"]
)
def test_full_is_the_exact_text_and_a_newline(lite, name, dialect, flags):
    assert (
        lite("show", CASES / f"{name}.onnx", "--full", *flags)
        == (CASES / f"{name}.{dialect}.txt").read_text() + "\n"
    )
    assert lite.errors == ""


def test_the_default_abbreviates(lite):
    assert "-0.09813373,... 164 more}" in lite("show", CNN)


def test_a_long_text_is_held_and_given_whole(lite):
    assert lite("show", model(graph([node("x" * 60_000)] * 40))).count("x" * 60_000) == 40


def test_pipes_both_ways():
    data = model(graph(initializers=[floats("w", range(200_000))]))
    done = subprocess.run([*LITE, "info", "-"], input=data, capture_output=True, check=True)
    assert done.stdout == text(summary, Model(data))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*LITE, "show", "--full", "/dev/stdin"], **pipes) as process:
        process.stdin.write(data)
        process.stdin.close()
        assert process.stdout.readline() == b"<\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_control_characters_are_escaped_on_a_terminal_only(lite, tmp_path):
    assert '"a\x1b[2J\nb"' in lite("show", model(graph(name="a\x1b[2J\nb")))
    assert rb'"a\x1b[2J\x0ab"' in on_terminal([*LITE, "show", tmp_path / "m.onnx"], "stdout")


def test_progress_shows_on_a_terminal_and_is_cleared(lite, monkeypatch, tmp_path):
    script = "import lite.host._base.progress as f, lite.host.cli as c; f._PATIENCE = f._PERIOD = 0; c.main()"
    shown = on_terminal([sys.executable, "-c", script, "show", "--full", CNN], "stderr")
    assert b"\rlite show: printing, 0.0 of 0.0 MB" in shown
    assert shown.endswith(b"\r\x1b[K")
    np.save(tmp_path / "a.npy", np.arange(999.0))
    shown = on_terminal([sys.executable, "-c", script, "show", "--full", tmp_path / "a.npy"], "stderr")
    assert b"\rlite show: printing, " in shown and shown.endswith(b"\r\x1b[K")
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    lite("show", CNN)
    assert lite.errors == ""


@pytest.mark.parametrize("command", [["show"], ["show", "--full"], ["info"], ["info", "--json"]])
@pytest.mark.parametrize(
    "flaw, cause",
    [
        (field(5, tensor("last", 1, [2], field(9, b"abcd"))), "in tensor 'last' at byte"),
        (
            field(1, node("Op", attributes=[field(8, bytes(99) + b"\x80") + field(20, 7)])),
            "bad number at byte",
        ),
    ],
)
def test_nothing_is_printed_of_a_model_with_a_late_flaw(lite, command, flaw, cause):
    data = model(graph(initializers=[floats("w" * 2000, range(999))]) + flaw)
    assert cause in lite(command[0], data, *command[1:], status=2)


def test_bad_files_and_usage(lite, tmp_path):
    assert lite("info", CASES / "bad/lfs_pointer.onnx", status=2).endswith(
        "lfs_pointer.onnx: not ONNX but a Git LFS pointer\n"
    )
    assert "No such file" in lite("show", tmp_path / "absent", status=2)
    assert "Is a directory" in lite("info", tmp_path, status=2)
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        archive.writestr("m/data.pkl", b"")
    assert "a PyTorch file" in lite("show", tmp_path / "m.pt", status=2)
    assert "--tensor" in lite("show", CNN, "--style", "aten", status=2)
    assert "--classic is for" in lite("show", CNN, "--classic", "--tensor", "w", status=2)
    assert "needs --board" in lite("info", CNN, "--dim", "batch=2", status=2)
    assert "they have: batch" in lite("info", CNN, "--board", "rpi_pico", "--dim", "n=2", status=2)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "the file is empty"),
        (b'\x20\0\0\0\0\0\0\0{"w":', "not ONNX but a safetensors file"),
        (b"GGUF\3\0\0\0", "not ONNX but a GGUF file"),
        (b'{"error": "Entry not found"}\n', "not ONNX but text"),
        (b"\x12\x7f\0", "not ONNX, or cut short"),
    ],
)
def test_other_files_are_named(lite, data, cause):
    assert f"m.onnx: {cause}" in lite("info", data, status=2)


WHOLE_MODEL = [["show"], ["show", "--full"], ["show", "--classic"], ["info"], ["info", "--json"]]


def using(domain, extra=b""):
    """A model with only ONNX's own opset, and a node of `domain` in a subgraph."""
    return nested(1, graph([node("Op") + field(7, domain) + extra]))


def opset(domain):
    return field(8, field(1, domain) + field(2, 1))


@pytest.mark.parametrize("command", WHOLE_MODEL)
def test_a_cut_between_opsets_is_refused(lite, command):
    data = using("my.ops")
    error = lite(command[0], data, *command[1:], status=2)
    assert f"cut short at byte {len(data)}, or saved with no opset for 'my.ops'" in error
    lite(command[0], data + opset("my.ops"), *command[1:])
    assert lite.errors == ""
    standard_last = field(1, 10) + field(7, graph([node("Neg")])) + opset("ai.onnx.ml")
    assert "no opset for 'ai.onnx'" in lite(command[0], standard_last, *command[1:], status=2)


def function(name, domain, nodes=()):
    return field(25, field(1, name) + field(10, domain) + field(7, list(nodes)))


@pytest.mark.parametrize("command", WHOLE_MODEL)
@pytest.mark.parametrize(
    "data, warning",
    [
        (using("com.microsoft"), "no opset for 'com.microsoft': is the file cut short?"),
        (using("my") + field(14, b""), "no opset for 'my'"),  # metadata follows, so the opsets are all there
        (using("pkg.torch") + opset("pkg.torch"), "no function for 'pkg.torch.Op': is the file cut short?"),
        (using("my", field(8, "2")) + opset("my"), "no function for 'my.Op': is the file cut short?"),
        (using("my") + opset("my") + function("F", "my"), "no function for 'my.Op': is the file cut short?"),
        (using("my") + opset("my") + function("Op", "my", [node("Op") + field(7, "inner")]), None),
        (field(1, 2) + field(7, graph([node("Neg")])), None),  # from before opsets
    ],
)
def test_what_may_be_a_cut_gets_a_warning(lite, command, data, warning):
    assert lite(command[0], data, *command[1:])
    assert lite.errors == (f"lite {command[0]}: warning: {warning}\n" if warning else "")


@pytest.mark.parametrize("path", sorted(CASES.glob("*.onnx")), ids=lambda path: path.stem)
def test_no_case_is_taken_for_cut(lite, path):
    lite("info", path)
    assert lite.errors == ""


@pytest.mark.parametrize(
    "attribute, shown",
    [
        (field(7, struct.pack("<2f", 1, 2)) + field(20, 6), "float32[2]\n[ 1.0000  2.0000]\nn=2 "),
        (field(3, 7) + field(20, 2), "int64[]\n7\nn=1 "),
        (field(4, "hi") + field(20, 3), 'v: string = "hi"\n'),
    ],
)
def test_a_constant_without_a_tensor(lite, attribute, shown):
    data = model(graph([node("Constant", [], ["k"], [field(1, "v") + attribute])]))
    assert lite("show", data, "--tensor", "k").startswith(shown)


def test_one_tensor(lite, monkeypatch):
    assert lite("show", CNN, "--tensor", "5.bias", "--style", "aten").split("\n")[5] == "[ CPUFloatType{5} ]"
    assert "'5.weight'" in lite("show", CNN, "--tensor", "weigth", status=2)
    for name, wanted, figure in [
        ("control_flow", "k", "mean=1.5"),
        ("external_data", "c", "mean=3.5"),
        ("sparse_tensors", "w", "mean=-0.25"),
    ]:
        assert figure in lite("show", CASES / f"{name}.onnx", "--tensor", wanted)
    assert lite("show", CASES / "empty_strings_list.onnx", "--tensor", "s") == "string[0] s{}\n"
    data = model(graph(initializers=[floats("w", range(1001))]))
    whole = [lite("show", data, "--tensor", "w", *flags) for flags in ([], ["--full"])]
    assert ["..." in each for each in whole] == [True, False]
    monkeypatch.setattr(weights, "_BLOCK", 100)
    assert [lite("show", data, "--tensor", "w", *flags) for flags in ([], ["--full"])] == whole


def test_numpy_files_are_known_by_their_content(lite, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3, dtype="i1"))
    np.savez(tmp_path / "a.npz", first=np.arange(3, dtype="i1"))
    assert lite("show", (tmp_path / "a.npy").read_bytes()) == "int8[3]\n[0 1 2]\n"
    assert lite("show", (tmp_path / "a.npz").read_bytes()) == "first:\nint8[3]\n[0 1 2]\n"


def test_external_data_cannot_be_reached_through_a_link(tmp_path):
    (tmp_path / "outside").write_bytes(b"abcd")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link").symlink_to(tmp_path / "outside")
    (tmp_path / "in/m.onnx").write_bytes(
        model(graph(initializers=[tensor("w", 1, [1], external(location="link"))]))
    )
    with Model(tmp_path / "in/m.onnx") as opened, pytest.raises(ModelError, match="not inside"):
        opened.tensor("w")


def test_a_tensor_past_two_gigabytes(lite, tmp_path):
    size = 3 * 10**9
    head = tensor("w", 2, [size]) + b"\x4a" + varint(size)
    head = b"\x2a" + varint(len(head) + size) + head
    with open(tmp_path / "big.onnx", "wb") as file:  # with a hole, so it takes no room
        file.write(field(1, 10) + b"\x3a" + varint(len(head) + size) + head)
        file.seek(size - 1, os.SEEK_CUR)
        file.write(b"\7" + field(8, field(2, 21)))
    assert f"... {size - 16} more}}" in lite("show", file.name)
    assert f"uint8: {size} parameters" in lite("info", file.name)
    with Model(file.name) as opened:
        assert opened.tensor("w", start=size - 2).tolist() == [0, 7]


def test_json(lite):
    facts = json.loads(lite("info", (CASES / "external_data.onnx").read_bytes(), "--json"))
    assert facts == {
        "file_bytes": 230,
        "ir_version": 10,
        "producer": "",
        "opsets": {"": 21},
        "inputs": [{"name": "x", "type": "float[2]", "dtype": "float32", "shape": [2]}],
        "outputs": [{"name": "y", "type": "float[2]", "dtype": "float32", "shape": [2]}],
        "nodes": 2,
        "operators": {"Constant": 1, "Sum": 1},
        "parameters": 4,
        "bytes": 16,
        "types": {"float32": {"parameters": 4, "bytes": 16}},
        "largest": [{"name": name, "dtype": "float32", "shape": [2], "bytes": 8} for name in "kw"],
        "quantization": [],
        "external_faults": ["external file 'external_data.bin' is missing"],
    }
    assert (
        json.loads(lite("info", model(graph(inputs=[value(b"\xff", 1, [])])), "--json"))["inputs"][0]["name"]
        == "\\xff"
    )


def fit(lite, data, *flags):
    return json.loads(lite("info", data, "--json", "--board", "rpi_pico", *flags))["board"]


def test_the_peak_counts_what_is_live_at_once(lite):
    # x lives on beside a and b, for the skip connection. The dequantized weight is no activation.
    nodes = [
        node("DequantizeLinear", ["q"], ["w"]),
        node("Grow", ["x", "w"], ["a"]),
        node("Shrink", ["a"], ["b"]),
        node("Add", ["b", "x"], ["y"]),
    ]
    body = graph(
        nodes, [tensor("q", 3, [3], field(9, b"abc"))], [value("x", 1, ["n"])], [value("y", 1, ["n"])]
    )
    data = model(body + field(13, [value("a", 3, ["n", 100]), value("b", 1, ["n"])]))
    found = fit(lite, data)
    assert (found["weight_bytes"], found["activation_bytes"], found["peak_node"]) == (3, 108, "b")
    assert (found["fits"], found["shapes_from"], found["assumed"]) == (True, "the file", {"n": 1})
    found = fit(lite, data, "--dim", "n=10000")
    assert (found["activation_bytes"], found["fits_flash"], found["fits"], found["assumed"]) == (
        1_080_000,
        True,
        False,
        {},
    )


def test_a_subgraph_adds_its_peak_and_keeps_what_it_uses_alive(lite):
    branch = graph([node("Neg", ["x"], ["t"])], outputs=[value("t", 2, [10])])
    nodes = [node("Neg", ["x"], ["c"]), node("If", ["c"], ["y"], [field(6, branch)] * 2)]
    body = graph(nodes, [], [value("x", 2, [100])], [value("y", 2, [1000])]) + field(13, value("c", 9, []))
    assert fit(lite, model(body))["activation_bytes"] == 1111
    assert fit(lite, nested(49))["fits"] is None


def test_shapes_come_from_onnx_or_are_reported_unknown(lite, monkeypatch):
    found = fit(lite, CNN, "--dim", "batch=2")
    assert (found["activation_bytes"], found["unknown"]) == (2 * 2 * (4 * 6 * 6) * 4, [])
    monkeypatch.setattr(activations.importlib.util, "find_spec", lambda name: None)
    shown = lite("info", CNN, "--board", "rpi_pico")
    assert "activations: at least 256 bytes" in shown
    assert "may not fit\n" in shown
    assert "install onnx" in shown
    assert "unknown sizes: /0/Conv_output_0, " in shown


@pytest.mark.parametrize("layout", ["QOperator", "QDQ"])
def test_shapes_pass_through_onnx_runtimes_quantized_operators(lite, tmp_path, layout):
    import onnxruntime.quantization as quantization

    class Samples(quantization.CalibrationDataReader):
        left = [None, {"x": np.linspace(-1, 1, 64, dtype="f").reshape(1, 1, 8, 8)}]

        def get_next(self):
            return self.left.pop()

    options = {"quant_format": quantization.QuantFormat[layout], "extra_options": {"UseQDQContribOps": True}}
    quantization.quantize_static(CNN, tmp_path / "q.onnx", Samples(), **options)
    assert "com.microsoft.Q" in lite("info", tmp_path / "q.onnx")
    found = fit(lite, tmp_path / "q.onnx")
    assert (found["unknown"], found["fits"]) == ([], True)


def test_shapes_that_the_graph_computes_are_followed(lite):
    source = """
        <ir_version: 7, opset_import: ["" : 11]>
        flatten (float[N,4,5] x) => (float[?,?] y) <int64 zero = {0}, int64[1] rest = {-1}> {
            shape = Shape (x)
            batch = Gather (shape, zero)
            rows = Unsqueeze <axes = [0]> (batch)
            wanted = Concat <axis = 0> (rows, rest)
            flat = Reshape (x, wanted)
            y = Concat <axis = 1> (flat, flat, flat)
        }"""
    found = fit(lite, onnx.parser.parse_model(source).SerializeToString(), "--dim", "N=2")
    assert (found["unknown"], found["activation_bytes"]) == ([], 4 * (40 + 120))


def test_a_linear_model_weighs_its_lists(lite):
    linear = node("LinearRegressor", attributes=[field(7, bytes(4_000_000))]) + field(7, "ai.onnx.ml")
    assert fit(lite, model(graph([linear])) + opset("ai.onnx.ml"))["fits_flash"] is False


def test_reading_a_model_imports_no_package():
    script = f"""
import sys, lite.host.cli
lite.host.cli.main(["show", "{CNN}"])
lite.host.cli.main(["info", "{CNN}"])
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split("\n")[-2].split()
    assert "lite.onnx" in modules
    assert not {"numpy", "onnx", "google.protobuf"} & set(modules)
