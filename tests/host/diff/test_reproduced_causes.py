"""With only a model's ends captured, a mistake is named if making it gives the board's values."""

import copy

import numpy as np
import pytest

from lite.host.compare.options import Options
from lite.host.compare.recording import Recording
from lite.host.compare.references.function import FunctionReference
from lite.host.compare.values import from_array
from lite.host.compare.verdict import compare
from tests.harness.tflite_models import Net
from tests.host.diff import formats, sweep
from tests.host.diff.networks import Fault, Layer, Network
from tests.host.diff.test_alone import INT8, judged, spotter

TFLITE, _, FLOAT_TFLITE, _ = sweep.FORMS


class Classifier(Network):
    classes = 10

    def _add_layers(self):
        self._add_product("conv", 8, relu=True, size=3, strides=[1])
        self._add_product("conv", 8, relu=False, size=2, strides=[2])
        self._add(Layer("flatten"))
        self._add_product("dense", self.classes, relu=False)


class Detector(Classifier):
    classes = 2


class Board:
    """A classifier of color images, of which only the ends are captured."""

    def __init__(self, diff, form, kind=Classifier, runs=6, seed=1):
        self._diff, self._onnx = diff, "ONNX" in form
        self.network = kind(np.random.default_rng(seed), "int8" in form, self._onnx, channels=3)
        self.inputs = self.network.run(self.network.samples(runs))[0]

    def outputs(self, fed=None, fault=Fault()):  # noqa: B008 (a tuple)
        return self.network.run_stored(self.inputs if fed is None else fed, fault)[-1]

    def judge(self, outputs):
        inputs = formats.planar(self.inputs) if self._onnx else self.inputs
        model = (formats.as_onnx if self._onnx else formats.as_tflite)(self.network)
        return self._diff([{"input": x, "op3": y} for x, y in zip(inputs, outputs)], model)


def planar(images):
    return images.transpose(0, 3, 1, 2).reshape(images.shape)


@INT8
@pytest.mark.parametrize(
    "misfeed, kinds, words",
    [
        (lambda x: x[..., ::-1], ["reversed"], "RGB against BGR"),
        (lambda x: x[:, :, ::-1], ["reversed"], "reversed order"),
        (planar, ["transposed"], "the model is fed input."),
        (lambda x: x ^ np.int8(-128), ["signedness"], "uint8 values are copied into the int8 input"),
        (lambda x: x[..., ::-1] ^ np.int8(-128), ["reversed", "signedness"], "; and uint8"),
        (lambda x: x[:, ::-1, ::-1], ["reversed", "reversed"], "; and reversed"),
        (np.zeros_like, ["stuck"], "never written"),
    ],
)
def test_a_fault_in_the_input(diff, form, misfeed, kinds, words):
    board = Board(diff, form)
    result = board.judge(board.outputs(misfeed(board.inputs)))
    assert (result["first"], result["kinds"]) == ("input", kinds) and words in result["cause"]


@pytest.mark.parametrize("form", sweep.FORMS[2:])
@pytest.mark.parametrize(
    "misfeed, kinds",
    [
        (lambda x: x * 255, ["scale"]),
        (lambda x: x * 2 - 1, ["scale_and_offset"]),
        (lambda x: x[..., ::-1] * 255, ["reversed", "scale"]),
        (lambda x: np.round(x * 255).astype(np.uint8).view(np.int8) / np.float32(255), ["signedness"]),
    ],
)
def test_a_float_input_in_a_wrong_range(diff, form, misfeed, kinds):
    board = Board(diff, form)
    board.inputs = np.float32(np.random.default_rng(0).integers(256, size=board.inputs.shape) / 255)
    result = board.judge(board.outputs(misfeed(board.inputs)))
    assert (result["first"], result["kinds"]) == ("input", kinds)


def test_a_wrong_range_that_the_board_rounded_from_its_own_floats(diff):
    board = Board(diff, TFLITE)
    real, stored = board.network.samples(6), board.network.input.stored
    board.inputs = stored(real)
    result = board.judge(board.outputs(stored(real / 2 + 0.5)))
    assert (result["first"], result["kinds"]) == ("input", ["scale_and_offset"])


def test_a_function_is_fed_wrong_inputs_too():
    weights, *windows = np.random.default_rng(0).normal(size=(7, 20, 3))

    def features(window):
        return np.tanh(window.T @ weights).ravel()

    runs = {
        number: {"input": from_array(window), "output": from_array(np.float32(features(window[::-1])))}
        for number, window in enumerate(windows)
    }
    first = compare(Recording(runs), FunctionReference(features, windows[:1]), Options()).first
    assert (first.name, first.kind) == ("input", "reversed")


def test_a_model_with_a_state_is_fed_its_runs_in_order(diff):
    net, random = Net(), np.random.default_rng(0)
    weights, inputs = np.float32(random.normal(size=(2, 8, 8)) / 4), np.float32(random.normal(size=(6, 1, 8)))
    x, y = net.input("x", "float32", [1, 8]), net.tensor("y", "float32", [1, 8])
    state = net.tensor("state", "float32", [1, 8], isVariable=True)
    constants = [net.weight("", array) for array in (*weights, np.zeros(8, np.float32))]
    net.operator("RNN", [x, *constants, state], [y])
    runs, output = [], np.zeros((1, 8), np.float32)
    for given in inputs:
        output = given * 255 @ weights[0].T + output @ weights[1].T
        runs.append({"input": given, "output": output})
    result = diff(runs, net.build([y]))
    assert (result["first"], result["kinds"]) == ("input", ["scale"])


@INT8
@pytest.mark.parametrize("rounding", ["once", "twice"])
@pytest.mark.parametrize("fault", [(0, "rounding"), (0, "padding_value"), (1, "offset", 27)])
def test_an_operator_is_found_in_the_boards_own_arithmetic(diff, form, rounding, fault):
    board = Board(diff, form, runs=10)
    board.network.rounding = rounding
    result = board.judge(board.outputs(fault=Fault(*fault)))
    assert result["first"] == "op3" and fault[1] in result["kinds"]


def test_a_mistake_that_every_operator_makes(diff):
    board = Board(diff, TFLITE)
    board.network.rounding = "down"
    (cause,) = board.judge(board.outputs())["causes"]
    assert (cause["kind"], cause["operators"]) == ("rounding", [0, 1, 3])


@pytest.mark.parametrize("glitches, kinds", [(2, ["reversed"]), (3, [])])
def test_a_mistake_must_give_nine_runs_in_ten(diff, glitches, kinds):
    board = Board(diff, FLOAT_TFLITE, runs=20)
    outputs = board.outputs(board.inputs[..., ::-1])
    outputs[:glitches] += 5
    assert board.judge(outputs)["kinds"] == kinds


@pytest.mark.parametrize("runs, kinds", [(1, []), (12, ["reversed"])])
def test_two_outputs_prove_a_cause_only_over_many_runs(diff, runs, kinds):
    board = Board(diff, TFLITE, Detector, runs)
    assert board.judge(board.outputs(board.inputs[..., ::-1]))["kinds"] == kinds


def test_the_same_run_again_proves_no_more(diff):
    board = Board(diff, TFLITE, Detector, runs=1)
    board.inputs = board.inputs.repeat(20, axis=0)
    assert board.judge(board.outputs(board.inputs[..., ::-1]))["kinds"] == []


@pytest.mark.parametrize("layer", [0, 1, 3])
def test_a_fault_that_lite_does_not_know_gets_no_cause(diff, layer):
    board = Board(diff, TFLITE, Detector, runs=12)
    faulty = copy.deepcopy(board.network)
    faulty.layers[layer].bias[0] += 9000
    result = board.judge(faulty.run_stored(board.inputs, Fault())[-1])
    assert not result["passed"] and result["kinds"] == []


def test_a_zero_point_is_claimed_only_if_its_type_can_hold_it(diff):
    (cause,) = judged(diff, spotter(TFLITE, (2, "input_zero_point", -3)))["causes"]
    assert (cause["kind"], cause["used"], cause["right"]) == ("input_zero_point", None, -128)
    assert judged(diff, spotter(TFLITE, (2, "input_zero_point", -41)))["kinds"] == []


@INT8
def test_the_first_operators_zero_point_may_as_well_be_the_inputs(diff, form):
    board = Board(diff, form)
    board.inputs = board.inputs.clip(max=126)
    result = board.judge(board.outputs(board.inputs + np.int8(1)))
    assert "an input that is quantized 1 step too high does the same" in result["cause"]
