"""The main job: examples/digits, on each interpreter that `make demo` may choose."""

import re
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from examples import demo
from tests.harness import targets, toolchain


def check(printed):
    pixels = np.float32(np.load(demo.EXAMPLE / "samples.npy")).reshape(-1, 64)
    (expected,) = onnxruntime.InferenceSession(demo.EXAMPLE / "digits.onnx").run(None, {"pixels": pixels})
    digits = expected.argmax(axis=1).tolist()

    assert "digits (float[N,64] pixels) => (float[N,10] probabilities)" in printed
    line = r"(?m)^\[digits\]\[INFO\] sample \d: mean input (-\S+), digit (\d), confidence (\S+)$"
    means, logged, confidences = np.float64(re.findall(line, printed)).T
    assert means == pytest.approx(pixels.mean(axis=1) / 8 - 1, abs=6e-3)
    assert logged.tolist() == digits
    assert confidences == pytest.approx(expected.max(axis=1), abs=6e-4)
    right = (np.load(demo.EXAMPLE / "labels.npy") == digits).sum()
    assert f"\npredicted {' '.join(map(str, digits))}: {right} of 10 right\n" in printed
    tensor = re.findall(r"\d[-+.e\d]*", printed.rpartition("float32[1,10]")[2].partition("\n\n")[0])
    assert list(map(float, tensor)) == pytest.approx(expected[-1], rel=1e-3)


@pytest.mark.parametrize("target, heap", [choice[:2] for choice in demo.CHOICES[1:]])
def test_predictions_equal_onnxruntimes(target, heap):
    command, environment = targets.command(target, heap)
    done = subprocess.run(
        [*command, "main.py"], cwd=demo.EXAMPLE, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    check(done.stdout)


def test_demo_runs_and_validates_on_32_bits_in_128k(capfd):
    toolchain.interpreter("arm")
    assert demo.main() == 0
    printed, error = capfd.readouterr()
    program, right, faulty = printed.split("$ lite validate")
    assert re.match("Running .* on 32-bit ARM .* bundle, with -X heapsize=128K", program) and not error
    check(program)
    assert "PASSED: all 10 samples" in right
    assert "First difference: centered" in faulty and "0..1 where the reference is -1..1" in faulty


def test_demo_falls_back_to_cpython_and_says_so(monkeypatch, capfd):
    def unavailable(name):
        raise toolchain.UnavailableError(f"no {name}")

    monkeypatch.setattr(toolchain, "interpreter", unavailable)
    assert demo.choose()[1] == [sys.executable]
    assert demo.main() == 0
    printed, error = capfd.readouterr()
    assert "on CPython" in printed.partition("\n")[0] and "no arm" in error
    check(printed)
