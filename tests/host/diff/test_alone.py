"""Each step of a model is run on the board's own values, and a fault is named by reproducing it."""

import numpy as np
import pytest

from tests.harness.tflite_models import Net
from tests.host.diff import sweep
from tests.host.diff.conftest import tensor
from tests.host.diff.networks import Fault, Layer, Network
from tests.host.diff.test_models import model


class Spotter(Network):
    """The layers of a small keyword spotter."""

    def _add_layers(self):
        self._add_product("conv", 16, relu=True, size=4, strides=[2])
        self._add_product("depthwise", 16, relu=True, size=3, strides=[1])
        self._add_product("conv", 16, relu=True, size=1, strides=[1])
        self._add(Layer("average"))
        self._add(Layer("flatten"))
        self._add_product("dense", 12, relu=False)
        self._add(Layer("softmax"))


def spotter(form, fault=(), captured=range(7)):
    case = sweep.Case(form, 0)
    case.network = Spotter(np.random.default_rng(2), "int8" in form, case.onnx)
    case.x, case.fault, case.captured = case.network.samples(sweep.RUNS), Fault(*fault), captured
    return case


def judged(diff, case, *options):
    return diff(case.capture(), case.model(), *options)


INT8 = pytest.mark.parametrize("form", sweep.FORMS[:2])


@pytest.mark.parametrize("form", sweep.FORMS)
def test_a_sample_of_the_sweep(tmp_path, form):
    cases = [sweep.Case(form, seed) for seed in range(15)]
    outcomes = [case.outcome(case.diff(tmp_path)) for case in cases]
    assert {"right", "named"} <= set(outcomes) and not set(outcomes) & set(sweep.MISJUDGED)


@INT8
@pytest.mark.parametrize("rounding", ["once", "twice"])
@pytest.mark.parametrize("captured", [range(7), [2, 6], [6]])
def test_both_roundings_pass_whatever_is_captured(diff, form, rounding, captured):
    case = spotter(form, captured=captured)
    case.network.rounding = rounding
    result = judged(diff, case)
    assert result["passed"] and result["top_class"] == {"name": "op6", "runs": 4, "changed": []}


@INT8
@pytest.mark.parametrize(
    "fault, advice",
    [
        ((0, "rounding"), "rounds down: round to the nearest"),
        ((3, "rounding"), "rounds down"),
        ((0, "padding_side"), "pads on the wrong side"),
        ((1, "padding_value"), "pad with the input's zero point, -128"),
        ((2, "offset", 2), "adds the output zero point -126, which is 2 off: add -128"),
        ((2, "offset", -1), "which is 1 off"),
        ((5, "offset", 8), "which is 8 off"),
        ((2, "per_tensor_scale"), "uses the first of its 16 weight scales"),
        ((1, "missing_bias"), "leaves out its bias"),
        ((2, "input_zero_point", 2), "ignores its input's zero point: add 128 to each"),
        ((2, "input_zero_point", 3), "takes its input's zero point for -125"),
    ],
)
def test_a_fault_shows_at_its_own_operator_only_and_is_named(diff, form, fault, advice):
    result = judged(diff, spotter(form, fault))
    assert [each["name"] for each in result["differences"]] == [f"op{fault[0]}"]
    assert result["kinds"] == [fault[1]] and advice in result["cause"]
    (operator,) = {step["operators"][0] for step in result["steps"] if step["name"] == result["first"]}
    assert result["causes"][0]["operator"] == operator


@pytest.mark.parametrize("form", sweep.FORMS[2:])
@pytest.mark.parametrize("fault", [(0, "padding_side"), (1, "missing_bias"), (5, "missing_bias")])
def test_faults_in_floats(diff, form, fault):
    result = judged(diff, spotter(form, fault))
    assert (result["first"], result["kinds"]) == (f"op{fault[0]}", [fault[1]])


@INT8
def test_a_bias_of_a_fraction_of_a_step_is_missed_even_if_its_signs_cancel(diff, form):
    case = spotter(form, (2, "missing_bias"))
    layer = case.network.layers[2]
    step = layer.output.scale / (layer.scales * layer.inputs[0].scale)
    layer.bias = np.int32(0.3 * step * (-1) ** np.arange(16))
    result = judged(diff, case)
    assert (result["first"], result["kinds"]) == ("op2", ["missing_bias"])
    assert max(step["max_steps"] or 0 for step in result["steps"]) == 1


def runs_of(case, values):
    names = ["input", *(f"op{index}" for index in case.captured)]
    return [{name: each[run] for name, each in zip(names, values)} for run in range(sweep.RUNS)]


def test_errors_of_one_step_pass_if_they_fall_on_both_sides(diff):
    case = spotter(sweep.FORMS[0], captured=[0])
    x, y, *_ = case.network.run(case.x)
    noise = np.random.default_rng(0).integers(-1, 2, y.shape) * (np.abs(np.int16(y)) < 120)
    assert diff(runs_of(case, [x, np.int8(y + noise)]), case.model())["passed"]
    result = diff(runs_of(case, [x, np.int8(y + np.abs(noise))]), case.model())
    assert (result["first"], result["cause"]) == ("op0", None)
    assert diff(runs_of(case, [x, np.int8(y + np.abs(noise))]), case.model(), "--steps", "op0=1")["passed"]


def test_two_faults_show_as_two_and_the_drift_stands_beside_them(diff):
    case = spotter(sweep.FORMS[0], (1, "missing_bias"))
    values = case.network.run(case.x, case.fault)
    values[-1] = values[-1][:, ::-1]
    result = diff(runs_of(case, values), case.model())
    assert [(each["name"], each["causes"][0]["kind"]) for each in result["differences"]] == [
        ("op1", "missing_bias"),
        ("op6", "reversed"),
    ]
    after = [step for step in result["steps"] if step["name"] == "op2"]
    assert all(step["max_steps"] <= 1 < step["drift"]["max_steps"] for step in after)
    text = diff.text(runs_of(case, values), case.model())[1]
    assert "Another difference: op6 (run 0), from operator 6 (SOFTMAX)" in text
    assert "the top class changed in 4 of 4 runs" in text


def test_a_step_says_which_operators_it_spans_and_the_fault_is_found_among_them(diff):
    case = spotter(sweep.FORMS[0], (2, "per_tensor_scale"), captured=[0, 3])
    result = judged(diff, case)
    assert result["steps"][2]["operators"] == [1, 2, 3]
    assert (result["first"], result["kinds"], result["causes"][0]["operator"]) == (
        "op3",
        ["per_tensor_scale"],
        2,
    )
    assert (
        "from operators 1-3 (DEPTHWISE_CONV_2D to AVERAGE_POOL_2D)"
        in diff.text(case.capture(), case.model())[1]
    )


def test_the_last_zero_point_is_checked_with_only_the_ends_captured(diff):
    result = judged(diff, spotter(sweep.FORMS[0], (5, "offset", 8), captured=[5]))
    assert (result["first"], result["kinds"]) == ("op5", ["offset"])


def test_strict_wants_every_operator(diff):
    assert all(judged(diff, spotter(form), "--strict")["passed"] for form in sweep.FORMS[:3])
    result = judged(diff, spotter(sweep.FORMS[0], captured=[0, 1, 2, 3, 6]), "--strict")
    assert result["incomplete"] == "never captured: op4, op5"


def test_a_tensor_goes_by_its_own_name_too_and_may_be_dequantized(diff):
    case = spotter(sweep.FORMS[0])
    values = case.network.run(case.x[:1])
    run = {"x": values[0], "conv2": values[3].ravel(), "output": np.float32(values[7] + 128.0) / 256}
    assert diff([run], case.model())["statuses"] == [
        (0, "x", "input"),
        (0, "conv2", "ok"),
        (0, "output", "ok"),
    ]


def test_an_input_must_be_quantized_as_the_model_reads_it(diff):
    case = spotter(sweep.FORMS[0])
    x, y, *_ = case.network.run(case.x[:1])
    scale, zero = case.network.input
    assert diff([{"input": tensor(x, scale=round(scale, 5), zero_point=zero), "op0": y}], case.model())[
        "passed"
    ]
    assert diff([{"input": case.x[:1], "op0": y}], case.model())["passed"]
    result = diff([{"input": tensor(x, scale=scale, zero_point=zero + 9), "op0": y}], case.model())
    assert result["statuses"] == [(0, "input", "differs"), (0, "op0", "ok")]
    assert f"zero point {zero}" in result["steps"][0]["note"]


def test_the_rest_is_checked_without_the_input(diff):
    case = spotter(sweep.FORMS[0])
    _, first, second, *_ = case.network.run(case.x[:1], Fault(1, "missing_bias"))
    result = diff([{"op0": first, "op1": second}], case.model())
    assert (result["statuses"][0], result["kinds"]) == ((0, "op0", "unchecked"), ["missing_bias"])


X = np.float32(np.sin(np.arange(8.0))).reshape(1, 8)


def test_a_custom_operator_is_named_and_the_rest_is_checked(diff):
    net = Net()
    x, y, z = net.input("", "float32", [1, 8]), *(net.tensor("", "float32", [1, 8]) for _ in "yz")
    net.operator("Unheard", [x], [y])
    net.operator("RELU", [y], [z])
    status, out, error = diff.text([{"input": X, "op0": -X, "op1": (-X).clip(0)}], net.build([z]))
    assert status == 2 and "cannot run operator 0 (Unheard)" in error and out.splitlines()[3].endswith("ok")
    assert diff([{"input": X, "op0": -X, "op1": -X}], net.build([z]))["first"] == "op1"


@pytest.mark.parametrize(
    "beta, scale, words", [(-1.0, 0.5, "beta is -1"), (1.0, -0.5, "scale of t0 is -0.5")]
)
def test_numbers_that_would_abort_the_engine_are_refused(diff, beta, scale, words):
    net = Net()
    x, y = net.input("x", "int8", [1, 8], scale), net.tensor("y", "int8", [1, 8], 1 / 256, -128)
    net.operator("SOFTMAX", [x], [y], beta=beta)
    assert words in diff([{"x": np.int8(X), "y": np.int8(X)}], net.build([y]))["incomplete"]


def test_a_second_input_and_output(diff):
    net = Net()
    a, b = (net.input("", "float32", [1, 8]) for _ in "ab")
    total, left, right = (net.tensor("", "float32", [1, size]) for size in (8, 4, 4))
    net.operator("ADD", [a, b], [total])
    net.operator("SPLIT", [net.weight("", np.int32(1)), total], [left, right], num_splits=2)
    run = {"input": X, "input:1": X * 2, "op1": X[:, :4] * 3, "op1:1": X[:, 4:] * 3, "output:1": X[:, 4:]}
    assert [status for *_, status in diff([run], net.build([left, right]))["statuses"][2:]] == [
        "ok",
        "ok",
        "differs",
    ]


@pytest.mark.parametrize("kept", [1, 0])
def test_a_state_carries_over_or_is_reset(diff, kept):
    net, weights = Net(), np.float32(np.eye(8))
    x, y = net.input("x", "float32", [1, 8]), net.tensor("y", "float32", [1, 8])
    state = net.tensor("state", "float32", [1, 8], isVariable=True)
    constants = [net.weight("", each) for each in (weights, weights / 2, np.zeros(8, np.float32))]
    net.operator("RNN", [x, *constants, state], [y])
    runs = [{"input": X, "op0": X * gain} for gain in (1, 1 + kept / 2, 1 + kept * 0.75)]
    options = [(), ("--run", 2), ("--state", "keep"), ("--state", "reset")]
    verdicts = [diff(runs, net.build([y]), *chosen)["verdict"] for chosen in options]
    assert verdicts == (["passed"] * 3 + ["failed"] if kept else ["undecided"] * 2 + ["failed", "passed"])
    assert ("--state reset" in diff.text(runs, net.build([y]))[2]) == (not kept)
    runs[2]["op0"] = X * 3
    assert diff(runs, net.build([y]))["run"] == 2


def test_a_sum_that_cancels_is_judged_by_its_terms(diff):
    weights = np.float32([[1000, 1000, -1000, -1000.0001]]).T
    reference = model("(float[1,4] x) => (float[1,1] y) { y = MatMul(x, w) }", w=weights)
    x = np.float32([[0.1, 0.7, 0.3, 0.5]])
    assert diff([{"x": x, "y": np.float32(np.float64(x) @ weights + 1e-4)}], reference)["passed"]
    assert not diff([{"x": x, "y": np.float32([[0.1]])}], reference)["passed"]


def test_a_bias_that_an_add_puts_on_a_product(diff):
    weights, bias = np.float32(np.cos(np.arange(64.0))).reshape(8, 8), X[0, ::-1].copy()
    text = "(float[1,8] x) => (float[1,8] y) { product = MatMul(x, w) y = Add(product, b) }"
    assert diff([{"x": X, "y": X @ weights}], model(text, w=weights, b=bias))["kinds"] == ["missing_bias"]


def test_zeros_get_no_cause_even_where_a_mistake_would_give_them(diff):
    reference = model("(float[1,8] x) => (float[1,8] y) { y = Gemm(x, w, b) }", w=X.T @ X, b=X[0] + 2)
    result = diff([{"x": X * 0, "y": X * 0}], reference)
    assert (result["first"], result["cause"]) == ("y", None)
