"""`lite show` and `lite info` on .tflite models, and the size of a QDQ graph."""

import json

import numpy as np
import onnx
import pytest

from lite.host.cli import main
from tests.harness.tflite_models import Net

LONG = "model/" + "conv2d/BiasAdd;" * 17 + "end"


def small(side=8):
    net = Net()
    x = net.input("x", "int8", [1, side, side, 1], scale=0.5, zero_point=-1)
    weights = net.weight("filter", np.int8([1, -2]).reshape(2, 1, 1, 1), scale=[0.25, 2.0])
    y = net.tensor(LONG, "int8", [1, side, side, 2], scale=0.125, zero_point=-128)
    state = net.tensor("state", "int16", [1, 20], isVariable=True)
    z = net.tensor("", "int8", [1, 3], scale=2**-8, zero_point=3)
    options = {"padding": "SAME", "stride_w": 1, "stride_h": 1, "fused_activation_function": "RELU"}
    net.operator("CONV_2D", [x, weights, None], [y], **options)
    net.operator("Mine", [y, state], [z])
    return net.build([z])


@pytest.fixture
def lite(tmp_path, capsys):
    def run(command, data, *options, status=0):
        (tmp_path / "m.tflite").write_bytes(data)
        found = main([command, str(tmp_path / "m.tflite"), *options])
        out, error = capsys.readouterr()
        assert found == status or status is None
        assert not found or (found, out, error.count("\n")) == (2, "", 1)
        return error or out

    return run


def test_show(lite):
    lines = [" ".join(line.split()) for line in lite("show", small()).splitlines()]
    assert lines[4] == "main (int8[1,8,8,1] t0) => (int8[1,3] t4)"
    assert lines[7:12] == [
        "t0 int8[1,8,8,1] input 0.5 -1 x",
        "t1 int8[2,1,1,1] weight 0.25..2 on axis 0 0 filter",
        f"t2 int8[1,8,8,2] op0 0.125 -128 {LONG[:22]}...{LONG[-23:]}",
        "t3 int16[1,20] variable state",
        "t4 int8[1,3] op1 0.00390625 3",
    ]
    assert lines[14:16] == [
        "[op0] t2 = CONV_2D <padding = SAME, stride_w = 1, stride_h = 1, "
        'fused_activation_function = RELU> (t0, t1, "")',
        "[op1] t4 = custom.Mine (t2, t3)",
    ]
    assert LONG in lite("show", small(), "--full")


def test_a_weight_is_printed_with_its_quantization(lite):
    printed = lite("show", small(), "--tensor", "filter")
    assert printed == lite("show", small(), "--tensor", "t1")
    assert "axis=0 scale=0.25..2" in printed and "min=-4@1 max=0.25@0" in printed
    assert "the nearest: 'filter'" in lite("show", small(), "--tensor", "fitler", status=2)
    assert "not a weight" in lite("show", small(), "--tensor", "x", status=2)


def test_info_has_the_keys_of_onnx_and_the_quantization_of_both_ends(lite):
    text = lite("info", small())
    assert "input: int8[1,8,8,1] x scale=0.5 zero_point=-1\n" in text
    assert "output: int8[1,3] t4 scale=0.00390625 zero_point=3\n" in text
    with open("examples/digits/digits.onnx", "rb") as file:
        ours, theirs = (
            json.loads(lite("info", data, "--json", "--board", "rpi_pico")) for data in (small(), file.read())
        )
    assert (list(ours), list(ours["board"])) == (list(theirs), list(theirs["board"]))
    assert (ours["operators"], ours["bytes"]) == ({"CONV_2D": 1, "custom.Mine": 1}, 2)
    assert (ours["board"]["activation_bytes"], ours["board"]["variable_bytes"]) == (64 + 128, 48)


@pytest.mark.parametrize("side, verdict", [(200, "fits"), (260, "may not fit"), (320, "does not fit")])
def test_a_narrow_margin_may_not_fit(lite, side, verdict):
    text = lite("info", small(side), "--board", "rpi_pico")
    assert f"activations: {3 * side * side} bytes\n" in text and f"of heap: {verdict}\n" in text
    assert ("narrow margin" in text) == (verdict == "may not fit")


def test_a_cut_or_damaged_file_gets_one_line(lite):
    data = small()
    for length in range(0, len(data) - 8, 13):
        assert "m.tflite: " in lite("info", data[:length], status=2)
    for place in range(0, len(data), 11):  # a flip in a name or a weight leaves a good model
        lite("show", data[:place] + bytes([data[place] ^ 0x84]) + data[place + 1 :], status=None)
    assert "not TFLite but" in lite("show", b"<!DOCTYPE html><html>", status=2)


def test_a_qdq_graph_is_sized_as_an_int8_runtime_holds_it(lite):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]> graph (int8[1,1,96,96] x) => (int8[1,2,96,96] y)
        <float s = {0.5}, int8 z = {0}, int8[2,1,1,1] stored = {1, 2}> {
            real = DequantizeLinear(x, s, z)
            weights = DequantizeLinear(stored, s, z)
            sums = Conv(real, weights)
            clipped = Relu(sums)
            y = QuantizeLinear(clipped, s, z)
        }""")
    board = json.loads(lite("info", model.SerializeToString(), "--json", "--board", "rpi_pico"))["board"]
    assert board["activation_bytes"] == 3 * 96 * 96
