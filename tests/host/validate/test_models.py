"""Other models than the digits: int8, with several inputs or outputs, and those that classify nothing."""

from pathlib import Path

import numpy as np
import pytest

from lite.host.models.formats import open_network
from tests.harness.tflite_models import Net
from tests.harness.toolchain import ROOT

VERDICTS = ROOT / "tests/cases/verdicts"

_RANDOM = np.random.default_rng(0)
WIDTHS = 16, 32, 32, 4
SCALES = 1 / 128, 0.031, 0.043, 0.057  # of the input and of each layer's output
ZEROS = -3, 5, -7, 2
WEIGHT_SCALE = 0.004
WEIGHTS = [_RANDOM.integers(-127, 128, shape, np.int8) for shape in zip(WIDTHS[1:], WIDTHS)]
BIASES = [_RANDOM.integers(-4000, 4000, width, np.int32) for width in WIDTHS[1:]]
SAMPLES = _RANDOM.uniform(-0.95, 0.95, (40, WIDTHS[0])).astype(np.float32)

# TFLite Micro's fully connected kernel, in its two builds.
KERNELS = f"""
from array import array
from math import frexp
from lite.tensor import Tensor
from lite.trace import capture
WEIGHTS, BIASES = {[each.tolist() for each in WEIGHTS]}, {[each.tolist() for each in BIASES]}
SCALES, ZEROS, INPUT_ZEROS = {SCALES}, {ZEROS}, list({ZEROS})

def once(product, shift):
    return (product + (1 << 30 + shift)) >> 31 + shift

def twice(product, shift):
    high = (product + (1 << 30)) >> 31
    return (high + (1 << shift - 1) - (high < 0)) >> shift

def layer(at, x):
    fraction, exponent = frexp(SCALES[at] * {WEIGHT_SCALE} / SCALES[at + 1])
    out = array("b")
    for row, bias in zip(WEIGHTS[at], BIASES[at]):
        total = bias + sum((value - INPUT_ZEROS[at]) * weight for value, weight in zip(x, row))
        out.append(max(-128, min(127, rounded(total * round(fraction * 2**31), -exponent) + ZEROS[at + 1])))
    return out

def predict(x):
    assert (x.dtype, x.shape, x.scale, x.zero_point) == ("int8", (1, 16), SCALES[0], ZEROS[0])
    x = x.data
    for at in range(3):
        x = layer(at, x)
        capture("op%d" % at, Tensor(x, scale=SCALES[at + 1], zero_point=ZEROS[at + 1]))
    return x

rounded = twice
"""
NO_CAPTURES = "capture = lambda name, x: None\n"


@pytest.fixture
def int8(validate):
    net = Net()
    x = net.input("x", "int8", [1, WIDTHS[0]], SCALES[0], ZEROS[0])
    for at, (weights, bias) in enumerate(zip(WEIGHTS, BIASES)):
        constants = (
            net.weight(f"w{at}", weights, WEIGHT_SCALE),
            net.weight(f"b{at}", bias, SCALES[at] * WEIGHT_SCALE),
        )
        y = net.tensor(("a", "b", "logits")[at], "int8", [1, len(bias)], SCALES[at + 1], ZEROS[at + 1])
        net.operator("FULLY_CONNECTED", [x, *constants], [y])
        x = y
    Path("model.tflite").write_bytes(net.build([x]))

    def run(change, *options, samples=SAMPLES):
        np.save("x.npy", samples)
        return validate(*options, code=KERNELS + change, model="model.tflite", inputs="x.npy")

    return run


@pytest.mark.parametrize("change", ["", NO_CAPTURES], ids=["captures", "none"])
def test_an_exact_board_passes_in_either_rounding(int8, change):
    reports = [int8(f"{change}rounded = {name}", "--json").json for name in ("once", "twice")]
    assert [report["passed"] for report in reports] == [True, True]
    assert any(report["advice"] for report in reports) == bool(change)
    assert max(report["error"]["max_steps"] for report in reports) >= 1  # one of them is not the reference's


def test_a_wrong_zero_point_is_found_at_its_operator(int8):
    done = int8("INPUT_ZEROS[1] = 0", "--json")
    assert (done.status, done.json["first"], done.json["kind"]) == (1, "op1", "input_zero_point")


def test_a_wrong_output_fails_with_no_captures(int8):
    assert int8(NO_CAPTURES + "ZEROS = ZEROS[:3] + (10,)").status == 1


def test_stored_integers_go_as_they_are_and_others_are_refused(int8):
    stored = np.rint(SAMPLES[:3] * 128) + ZEROS[0]
    seen = "right = predict\ndef predict(x):\n print(list(x.data))\n return right(x)"
    for samples in SAMPLES[:3], np.int8(stored):
        assert int8(seen, samples=samples).err.splitlines()[:3] == [
            str(row) for row in np.int8(stored).tolist()
        ]
    assert "give floats to be quantized, or int8 as stored" in int8("", samples=np.int64(stored)).err
    assert "of the values are clipped" in int8("", samples=SAMPLES[:3] * 255).err


def test_a_near_tie_is_shown_and_does_not_fail(on_onnx):
    graph = "(float[1,2] x) => (float[1,2] y) { y = Softmax(x) }"
    code = """
        from math import exp
        def predict(x):
            first = 1 / (1 + exp(x[0, 1] - x[0, 0] + 2e-6))
            return [first, 1 - first]
    """
    x = np.float32([[3, 0], [1e-6, 0], [0, 1]])
    done = on_onnx(graph, code, x=x)
    assert done.status == 0 and "2 of 3 (66.7%)" in done.out
    assert "the top class changed in sample 1, within the tolerance" in done.out
    assert on_onnx(graph, code.replace("2e-6", "1"), "--json", x=x).json["near_ties"] == []


def test_a_model_that_is_no_classifier_gets_the_errors_alone(on_onnx):
    graph = "(float[N,400] a, float[N,400] b) => (float[N,400] y) { y = Sub(a, b) }"
    code = "def predict(a, b): return [p - q + {} for p, q in zip(a.data, b.data)]"
    arrays = {"b": np.ones((3, 400)), "a": np.arange(1200).reshape(3, 400)}
    report = on_onnx(graph, code.format(0), "--json", **arrays).json
    assert report["passed"] and report["agreement"] is report["accuracy"] is report["confusion"] is None
    report = on_onnx(graph, code.format(2), "--json", "--plot=errors.png", **arrays).json
    assert (report["error"]["max_abs"], report["error"]["rmse"], report["kind"]) == (2, 2, "offset")
    assert "give an .npz with the arrays a, b" in on_onnx(graph, code, a=arrays["a"]).err


def test_each_output_is_checked_or_said_not_to_be(on_onnx):
    graph = (
        "(float[1,3] x) => (int64[1] label, float[1,3] y) { label = ArgMax<axis=1,keepdims=0>(x) y = Neg(x) }"
    )
    code = "def predict(x):\n y = [-each for each in x.data]\n return "
    x = np.float32([[1, 2, 3], [5, 4, 0]])
    assert on_onnx(graph, code + "y.index(min(y)), y", x=x).status == 0
    assert on_onnx(graph, code + "0, y", "--json", x=x).json["differing"] == [0]
    assert on_onnx(graph, code + "y", "--json", x=x).json["unchecked"] == ["label"]


def test_nan_fails_and_is_reported(validate):
    code = "def predict(x): return [float('nan')] * 10"
    done = validate("--json", "--plot=nan.png", "--labels=labels.npy", code=code)
    assert (done.status, done.json["error"]["max_abs"], len(done.json["differing"])) == (1, None, 10)
    assert (done.json["agreement"], done.json["accuracy"]["board"]) == (0, 0)


def test_a_fault_that_does_not_come_again_still_fails(validate):
    code = """
        import predict as right
        calls = []
        def predict(x):
            calls.append(1)
            return [0.1] * 10 if len(calls) == 2 else right.predict(x)
    """
    done = validate(code=code)
    assert done.status == 1 and "1 of 10 samples differ" in done.out and "another result" in done.out


@pytest.mark.parametrize(
    "change, status, words",
    [
        ("pass", 0, "the outputs are equal"),
        ("past[0] = 0", 2, "give --state reset or --state keep"),
        ("past[0] += past[0] == 4", 1, "1 of 6 samples differ"),
    ],
    ids=["keeps", "resets", "wrong"],
)
def test_a_model_that_keeps_state(validate, change, status, words):
    net = Net()  # y is this sample plus the one before
    x, y = net.input("x", "float32", [1, 1]), net.tensor("y", "float32", [1, 1])
    weights = [net.weight(f"w{width}", np.ones((1, width), np.float32)) for width in (1, 2)]
    net.operator(
        "SVDF", [x, *weights, None, net.tensor("past", "float32", [1, 2], isVariable=True)], [y], rank=1
    )
    Path("model.tflite").write_bytes(net.build([y]))
    np.save("x.npy", np.arange(1.0, 7.0))
    code = f"""
        past = [0]
        def predict(x):
            {change}
            y, past[0] = past[0] + x[0, 0], x[0, 0]
            return y
    """
    done = validate(code=code, model="model.tflite", inputs="x.npy")
    assert done.status == status and words in done.out


def test_rounding_down_is_found_though_each_value_is_within_a_step(int8):
    report = int8("rounded = lambda product, shift: product >> 31 + shift", "--json").json
    assert (report["passed"], report["first"], report["kind"]) == (False, "op0", "rounding")


def test_a_model_as_a_c_array(validate):
    network = open_network(str(VERDICTS / "mlp.tflite"))
    x = _RANDOM.integers(-128, 128, (5, 1, 64), np.int8)
    (key,) = network.output_keys
    answers = [run[key].tolist() for run in network.compute([{"input": row} for row in x], [key])]
    np.save("x.npy", x)
    code = f"answers = {answers[::-1]}\ndef predict(x): return answers.pop()"
    assert validate(code=code, model=str(VERDICTS / "mlp.cc"), inputs="x.npy").status == 0


def test_signature_names_choose_samples_and_set_tolerances(validate):
    np.savez("x.npz", imu=np.ones((2, 8)), other=np.zeros((2, 8)))
    code = "def predict(x):\n assert x[0, 0] == 1\n return [0.0] * 6, [0.0] * 6"
    sides = {"code": code, "model": str(VERDICTS / "two-outputs.tflite"), "inputs": "x.npz"}
    assert validate("--atol=posture=1000", **sides).status == 1
    assert validate("--atol=posture=1000", "--atol=activity=1000", **sides).status == 0


def test_a_batch_on_a_tflites_open_axis(validate):
    net = Net()
    x = net.input("x", "float32", [1, 2], shapeSignature=[-1, 2])
    y = net.tensor("y", "float32", [1, 1], shapeSignature=[-1, 1])
    net.operator("FULLY_CONNECTED", [x, net.weight("w", np.float32([[1, 10]])), None], [y])
    Path("model.tflite").write_bytes(net.build([y]))
    np.save("x.npy", np.arange(12.0).reshape(2, 3, 2))
    code = "def predict(x): return [x[row, 0] + 10 * x[row, 1] for row in range(3)]"
    assert validate(code=code, model="model.tflite", inputs="x.npy").status == 0


def test_steps_set_the_tolerance_of_an_int8_output(int8):
    off_by_two = (
        NO_CAPTURES + "right = predict\npredict = lambda x: [max(value - 2, -128) for value in right(x)]"
    )
    assert (int8(off_by_two).status, int8(off_by_two, "--steps=4").status) == (1, 0)


def test_a_lost_state_is_not_taken_for_an_approximation(validate):
    net = Net()  # each score is its value in this sample plus that in the one before
    x, y = net.input("x", "float32", [1, 2]), net.tensor("logits", "float32", [1, 2])
    weights = [net.weight("features", np.eye(2, dtype=np.float32)), net.weight("time", np.ones((2, 2), "f"))]
    net.operator(
        "SVDF", [x, *weights, None, net.tensor("past", "float32", [1, 4], isVariable=True)], [y], rank=1
    )
    Path("model.tflite").write_bytes(net.build([y]))
    files = {"model": "model.tflite", "inputs": "x.npy"}
    np.save("x.npy", np.float32([[3, 1], [2, 1], [4, 1]]))
    np.save("y.npy", [0, 0, 0])
    for options, status in ([], 2), (["--state=keep"], 1):
        done = validate("--labels=y.npy", *options, code="def predict(x): return x", **files)
        assert done.status == status and "--min-agreement" not in done.out

    np.save("x.npy", np.float32([[9, 1], [1, 2], [4, 1]]))
    top_class = "def predict(x): return int(x.data[1] > x.data[0])"
    done = validate(code=top_class, **files)
    assert done.status == 1 and "give --state reset" in done.out
    assert validate("--state=reset", code=top_class, **files).status == 0
