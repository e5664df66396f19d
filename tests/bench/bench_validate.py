"""`lite validate` on the digits example with a local interpreter: its time beyond that of `predict`."""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from examples.demo import EXAMPLE
from tests.harness import toolchain
from tests.harness.report import table

_SAMPLES = 200


def _measure(script, samples, first):
    command = [sys.executable, "-m", "lite", "validate", "digits.onnx", script, samples, "--json"]
    command += ["--interpreter", shlex.join(toolchain.interpreter("current"))]
    start = time.perf_counter()
    report = json.loads(subprocess.run(command, cwd=EXAMPLE, stdout=subprocess.PIPE).stdout)
    seconds = time.perf_counter() - start
    assert (report["samples"], report["first"]) == (_SAMPLES, first)
    return script, f"{seconds:.1f}", f"{seconds - _SAMPLES * report['latency_ms']['median'] / 1000:.1f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples.npy")
        np.save(samples, np.resize(np.load(EXAMPLE / "samples.npy"), (_SAMPLES, 8, 8)))
        rows = [_measure("predict.py", samples, None), _measure("faulty.py", samples, "centered")]
    table((f"lite validate, {_SAMPLES} samples, whole process", "seconds", "beyond predict"), rows)
