"""Faults planted in programs that run on 32-bit MicroPython, and found from what it prints."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from tests.harness import targets
from tests.harness.toolchain import ROOT
from tests.host.diff import camera

HERE = Path(__file__).parent
DIGITS = "examples/digits/digits.onnx"


@functools.cache
def output(script, *arguments):
    return targets.run("arm-bundle", HERE / script, *arguments, heap="256K").stdout


@pytest.mark.parametrize(
    "fault, step, kind, words",
    [
        ("zero_to_one", "centered", "scale_and_offset", "0..1 where the reference is -1..1"),
        ("times_255", "centered", "scale", "255 * reference"),
        ("transposed", "centered", "transposed", "reshape(8, 8).transpose(1, 0)"),
        ("no_relu", "hidden", "not_clipped", "ReLU is missing"),
        ("clipped_relu", "hidden", "saturation", "clipped at 2.5"),
    ],
)
def test_digits_fault(diff, fault, step, kind, words):
    result = diff(output("digits.py", fault), DIGITS)
    assert (result["first"], result["kinds"]) == (step, [kind])
    assert words in result["cause"]


@pytest.mark.parametrize("fault, step", [("noise", "fc1"), ("all_noise", "fc1"), ("nan", "logits")])
def test_digits_noise_has_a_step_and_no_cause(diff, fault, step):
    for options in [], *(["--run", run] for run in range(10)):
        result = diff(output("digits.py", fault), DIGITS, *options)
        assert (result["first"], result["cause"]) == (step, None)


def test_correct_float32_digits_pass(diff):
    result = diff(output("digits.py", "none"), DIGITS)
    assert result["passed"]
    assert [status for _, _, status in result["statuses"]] == (["input"] + ["ok"] * 5) * 10


def test_correct_int8_digits_pass_against_the_float_and_the_quantized_model(diff, tmp_path):
    class Samples(quantization.CalibrationDataReader):
        batches = iter([{"pixels": np.float32(np.load("examples/digits/samples.npy")).reshape(-1, 64)}])

        def get_next(self):
            return next(self.batches, None)

    quantized = tmp_path / "int8.onnx"
    quantization.quantize_static(onnx.load(DIGITS), quantized, Samples())
    printed = output("digits.py", quantized)
    for reference in DIGITS, quantized:
        result = diff(printed, reference)
        assert result["passed"]
        assert [status for _, _, status in result["statuses"]] == (["input"] + ["ok"] * 4) * 10
        assert any(step["max_steps"] for step in result["steps"])


def test_the_int8_digits_of_the_manual(diff, tmp_path):
    folder = shutil.copytree("examples/digits", tmp_path / "digits")
    subprocess.run(
        [sys.executable, "quantize.py"], cwd=folder, env={**os.environ, "PYTHONPATH": str(ROOT)}, check=True
    )
    right, wrong = (output("digits_int8.py", folder, zero) for zero in ("-128", "0"))
    assert diff(right, folder / "digits.tflite", "--strict")["passed"]
    result = diff(wrong, folder / "digits.tflite")
    assert (result["first"], result["kinds"]) == ("op1", ["input_zero_point"])


FRAME = np.random.default_rng(0).integers(0, 1 << 16, (camera.HEIGHT, camera.WIDTH)).astype(">u2")
FILTERS = np.float32(camera.FILTERS) / 128


def camera_arrays():
    rgb = np.uint8(np.stack([FRAME >> 11 << 3, (FRAME >> 5 & 63) << 2, (FRAME & 31) << 3], -1))
    signed = np.int8(rgb - 128.0)
    planes = np.float32(signed.transpose(2, 0, 1)[np.newaxis] / 128)
    mixed = np.einsum("fc,nchw->nfhw", FILTERS, planes)
    return {
        "rgb565": FRAME,
        "rgb": rgb,
        "signed": signed,
        "planes": planes,
        "mixed": mixed,
        "features": mixed,
    }


def camera_model():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]>
        camera (uint16[N,6,8,1] rgb565) => (float[N,4,6,8] features)
        <int32[3] places = {2048, 32, 1}, int32[3] levels = {32, 64, 32}, int32[3] gains = {8, 4, 8},
         int32 middle = {128}, float unit = {0.0078125}> {
            words = Cast<to=6>(rgb565)
            shifted = Div(words, places)
            fields = Mod(shifted, levels)
            rgb = Mul(fields, gains)
            signed = Sub(rgb, middle)
            real = Cast<to=1>(signed)
            scaled = Mul(real, unit)
            planes = Transpose<perm=[0,3,1,2]>(scaled)
            mixed = Conv(planes, filters)
            features = Identity(mixed)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(FILTERS.reshape(4, 3, 1, 1), "filters"))
    return model


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "frame.bin"
    path.write_bytes(FRAME.tobytes())
    return path


@pytest.fixture(params=["npz", "model", "capture"])
def reference(request, frame):
    makers = {
        "npz": camera_arrays,
        "model": camera_model,
        "capture": lambda: output("camera.py", frame, "none"),
    }
    return makers[request.param]()


def test_correct_int8_camera_passes(diff, frame, reference):
    result = diff(output("camera.py", frame, "none"), reference)
    assert result["passed"] and len(result["steps"]) == 6


@pytest.mark.parametrize(
    "fault, step, kind, words",
    [
        ("swapped_bytes", "rgb565", "swapped_bytes", "16-bit"),
        ("shift", "rgb565", "shift", "2 samples early"),
        ("bgr", "rgb", "reversed", "RGB against BGR"),
        ("no_offset", "signed", "offset", "reference + 128"),
        ("copied_bytes", "signed", "offset", "offset of 128"),
        ("nhwc", "planes", "transposed", "the capture is NHWC"),
        ("nhwc_shape", "planes", "transposed", "the capture is NHWC"),
        ("saturation", "mixed", "saturation", "clipped at -0.384375 and 0.4125"),
        ("unsigned", "features", "signedness", "signed read as unsigned"),
        ("not_dequantized", "features", "not_dequantized", "(capture + 5)"),
    ],
)
def test_camera_fault(diff, frame, reference, fault, step, kind, words):
    printed = output("camera.py", frame, fault)
    if step == "rgb565" and isinstance(reference, onnx.ModelProto):  # a model is fed the fault as well
        status, text, _ = diff.text(printed, reference)
        assert status == 0 and "Fed to the model, so not checked: rgb565" in text
        return
    result = diff(printed, reference)
    assert (result["first"], result["kinds"]) == (step, [kind])
    assert words in result["cause"]
