"""An ONNX model as the reference."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

from lite.tensor import Tensor
from tests.host.diff.conftest import quantized, tensor

X = np.float32(np.sin(np.arange(12.0))).reshape(2, 6)


def model(text, **constants):
    parsed = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> graph {text}')
    for name, value in constants.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return parsed


def doubler(shape="N,6"):
    return model(f"(float[{shape}] x) => (float[{shape}] y) {{ twice = Add(x, x) y = Relu(twice) }}")


def test_values_inside_the_graph_are_compared_and_the_input_is_not(diff):
    result = diff([{"x": X, "twice": X * 3, "y": (X * 3).clip(0), "mine": X}], doubler())
    assert result["statuses"] == [(0, "x", "input"), (0, "twice", "differs"), (0, "y", "ok")]
    assert (result["first"], result["kinds"], result["only_in_capture"]) == ("twice", ["scale"], ["mine"])


def test_each_run_is_fed_its_own_input(diff):
    assert diff([{"x": x, "twice": x * 2} for x in (X, X[:1] + 1, X[0])], doubler())["passed"]


@pytest.mark.parametrize(
    "declared, captured",
    [
        ("1,2,6", (12,)),
        ("N,12", (2, 6)),
        ("N,2,6", (12,)),
        ("N,T,6", (2, 6)),
        ("N,T,6", (12,)),
        ("2,6", (1, 2, 6)),
    ],
)
def test_an_input_may_be_flat_or_lack_its_batch_axis(diff, declared, captured):
    assert diff([{"x": X.reshape(captured), "twice": X * 2}], doubler(declared))["passed"]


@pytest.mark.parametrize(
    "run, reference, words",
    [
        ({"twice": X}, doubler(), "lacks the model's input: capture it as x"),
        ({"x": X}, doubler(), "no name matches but the input"),
        ({"a": X}, doubler(), "no name matches: the capture has a; the reference has x, twice, y"),
        ({"x": X.T, "y": X}, doubler("N,2,6"), "captured as [6,2], but the model takes [N,2,6]: the axes"),
        ({"x": X[0, :5], "y": X}, doubler(), "captured as [5], but the model takes [N,6]"),
        (
            {"x": X, "y": X},
            model("(int8[2,6] x) => (int8[2,6] y) { y = Abs(x) }"),
            "does not fit the model's int8",
        ),
        ({"x": X, "y": X}, model("(string[1] x) => (string[1] y) { y = Identity(x) }"), "cannot be fed"),
        ({"x": X, "y": X}, "tests/cases/onnx/bad/lfs_pointer.onnx", "Git LFS"),
        ({"x": X, "y": X}, onnx.ModelProto(), ".onnx"),
    ],
)
def test_refusals(diff, run, reference, words):
    assert words in diff.refusal([run], reference)


@pytest.mark.parametrize("kind, operands", [("Unheard", "x"), ("MatMul", "x, x")])
def test_an_operator_that_cannot_run_is_named_and_the_rest_is_checked(diff, kind, operands):
    reference = model(f"(float[N,M] x) => (float[N,M] z) {{ y = {kind}({operands}) z = Neg(y) }}")
    result = diff([{"x": X, "y": X + 1, "z": -X - 1}], reference)
    assert result["statuses"][1:] == [(0, "y", "unchecked"), (0, "z", "ok")]
    assert f"cannot run operator 0 ({kind})" in result["incomplete"]
    assert diff([{"x": X, "y": X + 1, "z": X}], reference)["first"] == "z"
    assert diff([{"x": X, "z": X}], reference)["statuses"][1:] == [(0, "z", "unchecked")]


def test_a_run_that_lacks_its_input_does_not_pass(diff):
    result = diff([{"x": X, "twice": X * 2}, {"twice": X * 2}], doubler())
    assert not result["passed"]
    assert {(1, "x", "missing"), (1, "twice", "unchecked")} < set(result["statuses"])


def test_weights_are_compared_even_if_they_lie_in_another_file(diff, tmp_path):
    weight = np.float32(np.cos(np.arange(18.0))).reshape(6, 3)
    path = tmp_path / "external.onnx"
    linear = model("(float[N,6] x) => (float[N,3] y) { y = MatMul(x, w) }", w=weight)
    onnx.save(linear, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    loop = {"x": X, "y": X @ weight}
    assert diff([{"w": weight, **loop}, loop], path)["passed"]
    result = diff([{"w": weight.T, **loop}, loop], path)
    assert (result["first"], result["kinds"]) == ("w", ["transposed"])
    (tmp_path / "weights.bin").unlink()
    assert "weights.bin" in diff.refusal([loop], path)


def test_the_graph_is_not_optimised(diff):
    """Folded into one multiplication, or dropped, these would not overflow on the way."""
    text = "(float[2] x) => (float[2] y) { half = Cast<to=10>(x) back = Cast<to=1>(half) y = Identity(back) }"
    got = np.float32([np.inf, 2048])
    assert diff([{"x": np.float32([1e6, 2049]), "y": got}], model(text), "--atol", 0, "--rtol", 0)["passed"]


QDQ = model(
    """(float[2,6] x) => (float[2,6] y) {
        hidden = Add(x, x)
        q = QuantizeLinear(hidden, scale, zero)
        y = DequantizeLinear(q, scale, zero)
    }""",
    scale=np.float32(0.01),
    zero=np.int8(-128),  # so quantizing clips at 0, in place of a ReLU
)
HIDDEN = (X * 2).clip(0)
RAW = np.int8(np.round(HIDDEN / 0.01) - 128)


@pytest.mark.parametrize("name", ["hidden", "q", "y"])
@pytest.mark.parametrize("value", [HIDDEN, quantized(HIDDEN, 0.01, -128)])
def test_any_name_round_a_quantize_pair_matches(diff, name, value):
    (_, step) = diff([{"x": X, name: value}], QDQ)["steps"]
    assert step["status"] == "ok" and step["max_steps"] <= 0.5


def test_raw_integers_match_the_quantized_name_only(diff):
    assert diff([{"x": X, "q": RAW}], QDQ)["passed"]
    (cause,) = diff([{"x": X, "y": RAW}], QDQ)["causes"]
    assert (cause["kind"], cause["scale"], cause["zero_point"]) == (
        "not_dequantized",
        pytest.approx(0.01),
        -128,
    )


def test_a_quantized_input_is_fed_as_the_model_takes_it(diff):
    given = quantized(X, 0.01, 3)
    real = np.float32(np.round(X / 0.01) * 0.01)
    assert diff([{"x": given, "twice": real * 2}], doubler())["passed"]
    text = "(int8[2,6] x) => (float[2,6] y) { y = DequantizeLinear(x, scale, zero) }"
    result = diff([{"x": given, "y": real}], model(text, scale=np.float32(0.01), zero=np.int8(3)))
    assert result["steps"][1]["max_steps"] < 0.01


def test_a_scale_may_be_an_input(diff):
    reference = model("(int8[2,6] x, float scale) => (float[2,6] y) { y = DequantizeLinear(x, scale) }")
    assert diff([{"x": RAW, "scale": np.float32(0.5), "y": np.float32(RAW / 2)}], reference)["passed"]


def test_per_channel_and_dynamic_quantization(diff):
    text = """(float[2,6] x) => (int8[2,6] q, uint8[2,6] d) {
        q = QuantizeLinear<axis=0>(x, scale, zero)
        d, d_scale, d_zero = DynamicQuantizeLinear(x)
    }"""
    reference = model(text, scale=np.float32([0.01, 0.05]), zero=np.int8([0, 7]))
    result = diff([{"x": X, "q": X, "d": X}], reference)
    assert [0 < step["max_steps"] <= 0.51 for step in result["steps"][1:]] == [True, True]


def test_types_that_numpy_lacks_go_in_and_out(diff):
    text = """(bfloat16[2,6] x) => (float8e4m3fn[2,6] y, int4[2,6] q) {
        wide = Cast<to=1>(x)
        y = Cast<to=17>(wide)
        q = QuantizeLinear<output_dtype=22>(wide, scale)
    }"""
    x = X.astype(ml_dtypes.bfloat16)
    run = {"x": Tensor(x.tobytes(), x.shape, "bfloat16"), "y": np.float32(x.astype(ml_dtypes.float8_e4m3fn))}
    run["q"] = tensor(np.int8(np.round(np.float32(x) * 4)), scale=0.25)
    steps = diff([run], model(text, scale=np.float32(0.25)))["steps"][1:]
    assert [(step["reference"]["dtype"], step["max_abs"]) for step in steps] == [
        ("float8e4m3fn", 0),
        ("int4", 0),
    ]


def test_a_value_that_is_not_a_tensor_does_not_pass(diff):
    reference = model("(float[2,6] x) => (seq(float[2,6]) y) { y = SequenceConstruct(x) }")
    assert diff([{"x": X, "y": X}], reference)["statuses"][1] == (0, "y", "unchecked")


@pytest.mark.parametrize("name", ["torch_cnn", "ort_static_qdq"])
def test_exporters_models(diff, name):
    path = f"tests/cases/onnx/{name}.onnx"
    session = onnxruntime.InferenceSession(path)  # optimised, as it would be deployed
    (given,), output = session.get_inputs(), session.get_outputs()[0].name
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    x = np.random.default_rng(0).uniform(size=shape).astype(np.float32)
    (y,) = session.run([output], {given.name: x})
    assert diff([{given.name: x, output: y}], path)["passed"]
    assert diff([{given.name: x, output: y + 1}], path)["first"] == output
