"""Models as people keep them: as C arrays, with signatures, and with class labels."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from lite.host.cli import main
from lite.host.models.formats import is_model, open_network
from lite.host.models.tflite import c_array, load
from lite.host.models.tflite.network import TfliteNetwork
from lite.host.models.tflite.reader import pack
from tests.harness.toolchain import ROOT
from tests.host.engines.operators import VERDICTS, outputs, random_runs

MODEL = (VERDICTS / "mlp.tflite").read_bytes()
HEX = ", ".join(f"0x{byte:02x}" for byte in MODEL)
SOURCES = {
    "xxd": f"unsigned char m_tflite[] = {{\n  {HEX}\n}};\nunsigned int m_tflite_len = {len(MODEL)};\n",
    "attributes": f"uint8_t m[{len(MODEL)}] __attribute__((aligned(8))) PROGMEM = {{{HEX.upper()},}};",
    "comments": f"/* old[] = {{{HEX}}} */\n// old[] = {{\nchar m[] = {{ // 0x00,\r\n{HEX} /* end */ }};",
    "decimal": "const signed char m[] = {" + ",".join(map(str, np.frombuffer(MODEL, np.int8))) + "};",
    "octal": "const char m[] = {" + ",".join(f"0{byte:o}u" for byte in MODEL) + "};",
    "std::array": f"const std::array<uint8_t, {len(MODEL)}> model = {{{{{HEX}}}}};",
    "xxd from a pipe": f"  {HEX}\n",
    "macro": "#define MODEL { \\\r\n" + HEX.replace(", ", ", \\\n") + " }",
    "comment marks in strings": f'char *a = "http://b/*", q = \'"\'; char m[] = {{{HEX}}}; /* "end" */',
    "nested": f"namespace n {{ void f(int a[]) {{ static char m[] = {{{HEX}}}; }} }}",
    "other arrays": f'extern "C" {{ float f[2] = {{1.5, 2}}; char *s[] = {{"a"}}; char m[] = {{{HEX}}}; }}',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("style", SOURCES)
def test_a_c_array_holds_the_model(style, encoding):
    assert c_array.read(SOURCES[style].encode(encoding)) == MODEL


@pytest.mark.parametrize(
    "source, cause",
    [
        ("extern const unsigned char g_model[];", "only declares the array g_model: give the .cc or .cpp"),
        ("int main() { return 0; }", "C source with no .tflite in it"),
        (r'char a[] = "\x1c\0\0\0TFL3";', "lite reads numbers with commas between, as xxd -i writes them"),
        (f"char a[] = {{{HEX}}}; char b[] = {{{HEX}}};", "it holds 2 models (a, b)"),
        (f"char a[] = {{{HEX}", "cut short: the array a has no closing brace"),
        (f"char a[] = {{{HEX[:598]}}};", "cut short or damaged"),
        (f"char a[] = {{{HEX}, 256}};", f"item {len(MODEL)} of the array a is '256', not a byte"),
        (f"char a[] = {{{HEX} 0x01}};", "0x01', not a byte"),
    ],
    ids=range(8),
)
def test_a_bad_c_array_gets_its_cause(tmp_path, capsys, source, cause):
    (tmp_path / "model.h").write_text(source)
    assert main(["info", str(tmp_path / "model.h")]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", [["show", "--full"], ["info", "--board", "rpi_pico"]], ids=["show", "info"]
)
def test_a_c_array_prints_as_its_model(capsys, command):
    assert main([*command, str(VERDICTS / "mlp.tflite")]) == 0
    expected = capsys.readouterr().out
    assert main([*command, str(VERDICTS / "mlp.cc")]) == 0
    assert capsys.readouterr().out == expected
    source = (VERDICTS / "mlp.cc").read_text()
    piped = subprocess.run(
        [sys.executable, "-m", "lite", *command, "-"], input=source, cwd=ROOT, capture_output=True, text=True
    )
    assert piped.stdout == expected


def test_a_c_array_runs_as_its_model():
    assert is_model(str(VERDICTS / "mlp.cc"))
    network = open_network(str(VERDICTS / "mlp.cc"))
    runs = random_runs(network, 3)
    np.testing.assert_array_equal(outputs(network, runs), outputs(TfliteNetwork(MODEL), runs))


def test_signature_names_are_shown_and_accepted(capsys):
    path = str(VERDICTS / "two-outputs.tflite")
    network = open_network(path)
    assert [network.find(name) for name in ("imu", "posture", "activity")] == ["input", "op0", "op1"]
    for command in "info", "show":
        assert main([command, path]) == 0
        assert "signature_name=posture\n" in capsys.readouterr().out
    assert main(["info", path, "--json"]) == 0
    described = json.loads(capsys.readouterr().out)["outputs"]
    assert [output["signature_name"] for output in described] == ["posture", "activity"]


def test_labels_that_are_attached_to_a_tflite_are_its_classes():
    model = load(MODEL)
    labels = [f"geste n°{index}" for index in range(model.graphs[0].outputs[0].count)]
    model.schema.metadata = [schema.MetadataT("TFLITE_METADATA", 0)]
    file = io.BytesIO(pack(model.schema))
    assert TfliteNetwork(file.getvalue()).classes is None
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "\r\n".join(labels) + "\r\n")
        archive.writestr("notes.txt", "one line")
    assert TfliteNetwork(file.getvalue()).classes == labels


@pytest.mark.filterwarnings("ignore:.*converge")
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [["idle", "run", "walk"], [1, 2, 5]])
@pytest.mark.parametrize("kind", ["ensemble.RandomForestClassifier", "neural_network.MLPClassifier"])
def test_a_scikit_learn_classifier_gives_its_scores_and_its_classes(tmp_path, kind, labels, zipmap):
    skl2onnx = pytest.importorskip("skl2onnx")
    module, name = kind.split(".")
    x = np.random.default_rng(0).random((30, 4), np.float32)
    classifier = getattr(pytest.importorskip(f"sklearn.{module}"), name)(random_state=0).fit(x, labels * 10)
    model = skl2onnx.to_onnx(classifier, x[:1], options={"zipmap": zipmap}, target_opset=17)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())

    network = open_network(str(tmp_path / "model.onnx"))
    assert network.classes == labels
    assert network.inputs[0].open_batch
    assert (network.outputs[1].dtype, network.outputs[1].shape) == ("float32", ("?", 3))
    (values,) = network.compute([{"X": x}], network.output_keys)
    predicted, scores = values.values()
    assert predicted.tolist() == classifier.predict(x).tolist()
    np.testing.assert_allclose(scores, classifier.predict_proba(x), atol=1e-5)
