"""`lite validate`: its time beyond that of `predict`, and how reading a test set grows with its size."""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from examples.demo import EXAMPLE
from lite.host.data.datasets import read_dataset
from lite.host.data.printed import printed_in
from tests.harness import toolchain
from tests.harness.report import table

_SAMPLES = 200
_RANDOM = np.random.default_rng(0)


def _measure(script, samples, first):
    command = [sys.executable, "-m", "lite", "validate", "digits.onnx", script, samples, "--json"]
    command += ["--interpreter", shlex.join(toolchain.interpreter("current"))]
    start = time.perf_counter()
    report = json.loads(subprocess.run(command, cwd=EXAMPLE, stdout=subprocess.PIPE).stdout)
    seconds = time.perf_counter() - start
    assert (report["samples"], report["first"]) == (_SAMPLES, first)
    return script, f"{seconds:.1f}", f"{seconds - _SAMPLES * report['latency_ms']['median'] / 1000:.1f}"


def _table(path, count):
    np.savetxt(path, _RANDOM.normal(size=(count, 300)), "%.5f", ",")
    return lambda: read_dataset(str(path))


def _folder(suffix, write):
    def make(path, count):
        for index in range(count):
            (path / f"class{index % 10}").mkdir(parents=True, exist_ok=True)
            write(path / f"class{index % 10}" / f"{index}{suffix}")
        return lambda: read_dataset(str(path))

    return make


def _sound(path):
    soundfile.write(path, _RANDOM.integers(-999, 999, 16000, np.int16), 16000)


def _image(path):
    Image.fromarray(_RANDOM.integers(0, 256, (96, 96, 3), np.uint8)).save(path)


def _log(_, count):
    lines = ["input: " + ", ".join(f"{value:.4f}" for value in _RANDOM.normal(size=300))] * count
    return lambda: printed_in(enumerate(lines))


_SETS = {
    "CSV, 300 columns": _table,
    "WAV, 1 s at 16 kHz": _folder(".wav", _sound),
    "PNG, 96x96": _folder(".png", _image),
    "JPEG, 96x96": _folder(".jpg", _image),
    "printed lines of 300": _log,
}


def _cpu_seconds(read):
    times = []
    for _ in range(3):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return min(times)


def _reading(name, make):
    with tempfile.TemporaryDirectory() as folder:
        few = _cpu_seconds(make(Path(folder, "few"), _SAMPLES))
        many = _cpu_seconds(make(Path(folder, "many"), 10 * _SAMPLES))
    return name, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}"


def main():
    heading = "reading, CPU seconds", f"{_SAMPLES} samples", f"{10 * _SAMPLES} samples", "ratio"
    table(heading, [_reading(name, make) for name, make in _SETS.items()])
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples.npy")
        np.save(samples, np.resize(np.load(EXAMPLE / "samples.npy"), (_SAMPLES, 8, 8)))
        rows = [_measure("predict.py", samples, None), _measure("faulty.py", samples, "centered")]
    table((f"lite validate, {_SAMPLES} samples, whole process", "seconds", "beyond predict"), rows)
