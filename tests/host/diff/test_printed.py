"""`lite diff` for boards that run C: printed numbers, and an .npz of stacked runs."""

import numpy as np
import onnx
import onnxruntime
import pytest

from examples.demo import EXAMPLE
from tests.host.diff import sweep
from tests.host.diff.test_alone import spotter

DIGITS = EXAMPLE / "digits.onnx"
PIXELS = np.float32(np.load(EXAMPLE / "samples.npy")).reshape(-1, 64)
SCORES = onnxruntime.InferenceSession(DIGITS).run(None, {"pixels": PIXELS})[0]


def serial_log(inputs, outputs, input_format="g", output_format=".2f"):
    lines = ["rst:0x1 (POWERON_RESET)", "\x1b[0;32mI (31) boot: free heap: 281032\x1b[0m"]
    for x, y in zip(inputs, outputs):
        lines.append("12:00:01.250 -> Input: " + ", ".join(format(value, input_format) for value in x.flat))
        lines += ["took: 12 ms", "took: 3 ms"]
        lines.append("output = [" + " ".join(format(value, output_format) for value in y.flat) + "]")
    return "\r\n".join(lines).encode()


def test_a_value_is_held_only_to_its_digits(diff):
    assert diff(serial_log(PIXELS, SCORES), DIGITS)["passed"]
    assert diff(serial_log(PIXELS, SCORES + 0.002, output_format=".1f"), DIGITS)["passed"]
    result = diff(serial_log(PIXELS, SCORES + 0.002, output_format=".4f"), DIGITS)
    assert (result["verdict"], result["first"], len(result["steps"])) == ("failed", "probabilities", 20)


def test_an_input_that_was_rounded_in_print_raises_no_false_alarm(diff):
    pixels = np.float32(PIXELS * 0.3 + np.random.default_rng(0).uniform(0, 6, PIXELS.shape))
    scores = onnxruntime.InferenceSession(DIGITS).run(None, {"pixels": pixels})[0]
    assert diff(serial_log(pixels, scores, ".2f", ".6f"), DIGITS)["passed"]
    assert not diff(serial_log(pixels, scores * 0.9, ".2f", ".6f"), DIGITS)["passed"]


def test_printed_numbers_against_recorded_values(diff):
    assert diff(serial_log(PIXELS, SCORES), {"output": np.float64(SCORES)})["passed"]
    assert diff(serial_log(PIXELS, SCORES[::-1]), {"output": SCORES})["first"] == "output"


@pytest.mark.parametrize("fault", [(), (5, "missing_bias")], ids=str)
def test_an_int8_board_gets_the_verdict_of_its_capture(diff, fault):
    case = spotter(sweep.FORMS[0], fault, captured=[6])
    inputs, *_, outputs = case.network.run(case.x, case.fault)
    model = diff.file(case.model())
    captured = diff([{"input": x, "output": y} for x, y in zip(inputs, outputs)], model)
    assert captured["passed"] or fault
    for side in serial_log(inputs, outputs, "d", "d"), {"input": inputs, "output": outputs}:
        result = diff(side, model)
        assert (result["verdict"], len(result["steps"])) == (captured["verdict"], 2 * len(inputs))


def test_a_log_that_was_cut_is_undecided(diff):
    result = diff(serial_log(PIXELS, SCORES).replace(b"[", b"").replace(b"]", b"")[:-12], DIGITS)
    assert result["verdict"] == "undecided" and "where other runs have 10" in result["incomplete"]


def test_names_that_the_reference_lacks_are_listed(diff):
    assert "it prints result, which the reference lacks" in diff.refusal(b"result: 1, 2\n", DIGITS)


@pytest.mark.parametrize("shape", [(10, 64), (10, 1, 64), (10, 8, 8)])
def test_stacked_runs(diff, shape):
    scores = SCORES.copy()
    assert diff({"pixels": PIXELS.reshape(shape), "probabilities": scores, "note": [1]}, DIGITS)["passed"]
    scores[7] = scores[6]
    assert diff({"pixels": PIXELS.reshape(shape), "probabilities": scores}, DIGITS)["run"] == 7


def test_stacks_of_unequal_height_are_refused(diff):
    side = {"pixels": PIXELS[:, None], "probabilities": SCORES[:9]}
    assert "the input has 10 runs" in diff.refusal(side, DIGITS)


def test_an_open_axis_that_is_no_batch_stays_whole(diff):
    graph = "(float[T,2] x) => (float[T,2] y) { y = Softmax<axis=0>(x) }"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 19]> g {graph}')
    assert diff({"x": np.zeros((4, 2), np.float32), "y": np.full((4, 2), 0.25, np.float32)}, model)["passed"]


def test_an_archive_that_expands_past_memory_is_one_line(diff, monkeypatch):
    monkeypatch.setattr("lite.host.data.archives._MOST_BYTES", 1000)
    assert "it expands to" in diff.refusal({"pixels": PIXELS}, DIGITS)
