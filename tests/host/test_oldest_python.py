"""CPython 3.9, with no extras, gives the same output as the interpreter that runs these tests."""

import os
import subprocess
import sys

import pytest

from lite.host.build import features
from tests.harness import toolchain
from tests.harness.toolchain import ROOT


def output(python, arguments):
    """`-S` hides the extras."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [python, "-S", *arguments], cwd=ROOT / "examples/digits", env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", f"import {', '.join(name for name in features.modules() if '._' not in name)}"],
        ["main.py"],
        ["-m", "lite", "show", "digits.onnx"],
        ["-m", "lite", "show", "samples.npy"],
        ["-m", "lite", "info", "digits.onnx", "--board", "rpi_pico"],
        ["-m", "lite", "decode", "main.py"],
        ["-m", "lite", "bundle", "--list"],
    ],
    ids=lambda arguments: " ".join(arguments)[:30],
)
def test_same_output(arguments):
    try:
        oldest = toolchain.conda_forge("python3.9", ["python 3.9.*"]) / "bin/python"
    except toolchain.UnavailableError as cause:
        raise toolchain.UnavailableError(f"CPYTHON 3.9 IS NOT AVAILABLE: {cause}") from None
    assert output(oldest, arguments) == output(sys.executable, arguments)
