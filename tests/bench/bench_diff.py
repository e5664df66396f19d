"""`lite diff` on ten million captured elements: time and peak memory, beside plain NumPy."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness.report import table

_LITE = ("-m", "lite", "diff", "--json")
_NUMPY = "import sys, numpy as n; a, b = (n.load(f)['y'] for f in sys.argv[1:]); print(n.allclose(a, b))"


def _write(folder, count):
    """Make the inputs. This runs in its own process, whose memory the measured ones do not inherit."""
    import numpy as np
    import onnx

    from lite.tensor import Tensor
    from lite.trace import capture

    sys.path.insert(0, os.getcwd())
    os.chdir(folder)
    x, noise = np.random.default_rng(0).standard_normal((2, 1, 4, int(count) // 4000, 1000), np.float32)
    np.savez("reference.npz", y=x)
    half = x[:, :2].copy()
    captures = {
        "same": {"y": x},
        "scaled": {"y": x * 255},
        "nhwc": {"y": x.transpose(0, 2, 3, 1).ravel()},
        "noisy": {"y": x + noise / 100},
        "int8": {"y": Tensor(np.round(x * 16).astype(np.int8), scale=1 / 16)},
        "model": {"x": half, "y": half.clip(0)},
    }
    for name, tensors in captures.items():
        with open(name + ".log", "wb") as stream:
            for item in tensors.items():
                capture(*item, stream)
    rows = x.reshape(-1, 1000)
    np.savez("batch.npz", y=rows)
    with open("runs.log", "wb") as stream:
        for row in rows:
            capture("y", row, stream)
    _write_spotter()
    graph = "relu (float[N,C,H,W] x) => (float[N,C,H,W] y) { y = Relu(x) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), "relu.onnx")


def _write_spotter():
    """Ten runs of an int8 network shaped like MLPerf Tiny's keyword spotter, every operator captured."""
    import numpy as np

    from tests.host.diff import networks, sweep

    class Spotter(networks.Network):
        def _add_layers(self):
            self.shape = (1, 49, 10, 1)
            self._seen = [self.samples(4)]
            self._add_product("conv", 64, relu=True, size=4, strides=[2])
            for kind, size in [("depthwise", 3), ("conv", 1)] * 4:
                self._add_product(kind, 64, relu=True, size=size, strides=[1])
            self._add(networks.Layer("average"))
            self._add(networks.Layer("flatten"))
            self._add_product("dense", 12, relu=False)
            self._add(networks.Layer("softmax"))

    case = sweep.Case(sweep.FORMS[0], 0)
    case.network = Spotter(np.random.default_rng(0), quantized=True, planar=False)
    case.x, case.captured = case.network.samples(10), range(len(case.network.layers))
    Path("spotter.tflite").write_bytes(case.model())
    Path("spotter.log").write_bytes(case.capture())
    case.fault = networks.Fault(4, "missing_bias")
    Path("faulty.log").write_bytes(case.capture())


def _measure(*arguments):
    """Seconds, peak resident megabytes, and the output of one Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3), output


# label, capture, reference, whether it passes, the kinds of cause
CASES = [
    ("float32, equal", "same.log", "reference.npz", True, []),
    ("float32, times 255", "scaled.log", "reference.npz", False, ["scale"]),
    ("float32, NHWC", "nhwc.log", "reference.npz", False, ["transposed"]),
    ("float32, noise (every cause is tried)", "noisy.log", "reference.npz", False, []),
    ("float32, in runs of 1,000", "runs.log", "batch.npz", True, []),
    ("int8 against float32", "int8.log", "reference.npz", True, []),
    ("float32 against a model", "model.log", "relu.onnx", True, []),
]
SPOTTER = [
    ("int8 keyword spotter, 10 runs, right", "spotter.log", "spotter.tflite", True, []),
    ("the same, with a missing bias", "faulty.log", "spotter.tflite", False, ["missing_bias"]),
]


def main():
    rows = []
    for count, cases in (10**6, CASES[:1] + SPOTTER), (10**7, CASES):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            subprocess.run([sys.executable, "-m", __spec__.name, folder, str(count)], check=True)
            base, memory, _ = _measure("-c", _NUMPY, *[folder / "reference.npz"] * 2)
            rows.append(
                ("numpy.load twice, numpy.allclose", f"{count:,}", f"{base:.1f}", "1.0", f"{memory:.0f}")
            )
            for label, capture, reference, passed, kinds in cases:
                seconds, memory, output = _measure(*_LITE, folder / capture, folder / reference)
                result = json.loads(output)
                assert (result["passed"], [cause["kind"] for cause in result["causes"]]) == (passed, kinds)
                compared = sum(math.prod(step["capture"]["shape"]) for step in result["steps"])
                rows.append(
                    (label, f"{compared:,}", f"{seconds:.1f}", f"{seconds / base:.1f}", f"{memory:.0f}")
                )
    table(("lite diff, whole process", "elements", "seconds", "ratio", "peak MB"), rows)


if __name__ == "__main__":
    _write(*sys.argv[1:])
