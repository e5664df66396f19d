"""The table, the picture, and bad input."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.host.diff.conftest import quantized

RAMP = np.float32([0.5, 1, -0.25, 2, 0.75, -1])
DIGITS = "examples/digits/digits.onnx"


def test_table(diff):
    got = [{"first": RAMP, "codes": quantized(RAMP, 0.25), "second": RAMP * 255}]
    status, out, error = diff.text(got, dict.fromkeys(("second", "codes", "first"), RAMP))
    assert (status, error) == (1, "")
    assert out == (
        "step    tensor      max abs  max rel  rmse    cosine  steps  result\n"
        "first   float32[6]        0        0     0  1.000000      -  ok\n"
        "codes   int8[6]           0        0     0  1.000000    0.0  ok\n"
        "second  float32[6]      508      254   272  1.000000      -  DIFFERS\n"
        "\n"
        "First difference: second: 6 of 6 values past the tolerance; [0] is 127.5, not 0.5\n"
        "Cause: a constant scale: capture = 255 * reference; "
        "the capture is 0..255 where the reference is 0..1 (not divided by 255)\n"
        "Undoing that makes the two agree.\n"
    )


def test_names_stay_text(diff, tmp_path):
    name = "a\x1b[2J\nAll 1 steps agree. $\\nosuch{$ \u4e2d"
    sides = [{name: RAMP + 1, name + "!": RAMP}], [{name: RAMP}]
    status, out, error = diff.text(*sides, "--plot", tmp_path / "plot.png")
    assert (status, error) == (1, "")
    assert "\x1b" not in out and "\nAll" not in out and "a\\x1b[2J\\x0aAll" in out
    assert diff(*sides)["first"] == name


WIDE = np.float32(np.sin(np.arange(9000.0)))


@pytest.mark.parametrize(
    "got, want",
    [
        (WIDE, WIDE),
        (-WIDE, WIDE),
        (WIDE.reshape(50, 60, 3)[..., ::-1], WIDE.reshape(50, 60, 3)),
        (WIDE.reshape(90, 100), WIDE.reshape(3, 50, 60)),
        (np.full((2, 3), np.nan), RAMP.reshape(2, 3)),
        (np.array([1.7e308, np.inf]), np.array([-1.7e308, 1e-320])),
        (np.zeros(0), RAMP),
        (np.bool_(True), np.bool_(False)),
    ],
)
def test_plot(diff, tmp_path, got, want):
    result = diff.one(got, want, "--plot", tmp_path / "plot.png")
    with Image.open(tmp_path / "plot.png") as picture:
        assert (picture.format, picture.size) == ("PNG", (900, 300 if result["passed"] else 620))
        assert len(picture.getcolors(1 << 20)) > 50


def test_plot_never_overwrites_what_is_compared(diff, tmp_path):
    capture = diff.file([{"x": RAMP}]).rename(tmp_path / "capture.png")
    before = capture.read_bytes()
    assert "overwrite" in diff.refusal(capture, {"x": RAMP}, "--plot", capture)
    assert ".png" in diff.refusal(capture, {"x": RAMP}, "--plot", tmp_path / "model.onnx")
    assert capture.read_bytes() == before


@pytest.mark.parametrize(
    "got, want, words",
    [
        ("absent.log", DIGITS, "absent.log: No such file"),
        ([{"x": RAMP}], "absent.onnx", "absent.onnx: No such file"),
        ([{"x": RAMP}], "absent.npz", "absent.npz: No such file"),
        ("examples", DIGITS, "examples: "),
        (b"", DIGITS, "holds no tensors"),
        (b"MicroPython v1.29\r\n>>> ", DIGITS, "holds no tensors"),
        ([{"x": RAMP}], {}, "holds no arrays"),
        (DIGITS, [{"x": RAMP}], "give the capture first"),
        ([{"x": RAMP}], "examples/digits/samples.npy", "has no names"),
        ([{"x": RAMP}], b"PK\x03\x04 cut short", "cut short or damaged"),
        ([{"x": RAMP}], {"x": np.array([{}])}, "Python objects"),
        ([{"x": RAMP}], {"run0/x": np.int8([1, 2]), "run0/x@scale": [1, 2, 3]}, "do not fit"),
    ],
)
def test_bad_files(diff, got, want, words):
    assert words in diff.refusal(got, want)


def test_a_run_that_is_not_there(diff):
    assert "no run 5: it has 0 to 1" in diff.refusal([{"x": RAMP}] * 2, {"x": RAMP}, "--run", 5)


@pytest.mark.parametrize("value", ["nan", "inf", "-1", "tight"])
def test_a_tolerance_must_be_a_finite_number(diff, value):
    with pytest.raises(SystemExit, match="2"):
        diff.text({"x": RAMP}, {"x": RAMP}, f"--atol={value}")


def test_files_are_known_by_their_content_too(diff):
    pixels = np.zeros((1, 64), np.float32)
    with open(DIGITS, "rb") as model:
        assert diff(diff.file({"pixels": pixels, "scaled": pixels}).read_bytes(), model.read())["passed"]


@pytest.mark.parametrize("runs", [1, 100])  # less than a buffer, and more
@pytest.mark.parametrize("last, status", [({"x": RAMP, "y": -RAMP}, 1), ({"x": RAMP}, 2)])
def test_a_closed_pipe_keeps_the_status(diff, runs, last, status):
    right = {"x": RAMP, "y": RAMP}
    command = [sys.executable, "-m", "lite", "diff", "--json", diff.file([right] * runs + [last])]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert subprocess.run([*command, diff.file(right)], stdout=pipe, stderr=pipe).returncode == status
