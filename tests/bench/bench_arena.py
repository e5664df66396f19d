"""What `lite info --board` estimates for a .tflite, beside the arena that TFLite Micro really takes.

It needs `pip install --pre tflite-micro`, which has only development releases, for a few platforms.
"""

import importlib.util
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from lite.host.models import tflite
from lite.host.models.tflite import arena
from tests.harness import report
from tests.harness.tflite_models import Net

SEEDS = range(1000, 1500)
# The runtime only prints its arena, from C.
ALLOCATE = """
import sys
from tflite_micro import runtime
for path in sys.argv[1:]:
    runtime.Interpreter.from_file(path, arena_size=1 << 24).print_allocations()
"""


class Classifier:
    """An image classifier of 2 to 10 random blocks. Only its shapes mean anything."""

    def __init__(self, seed, dtype):
        self.net, self.dtype, self.random = Net(), dtype, random.Random(seed)
        side = self.random.choice([16, 24, 32, 48, 64, 96])
        self.shape = [1, side, side, self.random.choice([1, 3])]
        self.last = self.net.input("x", dtype, self.shape, self.scale(), -128)

    def scale(self, count=1):
        return [1 / 256] * count if self.dtype == "int8" else None

    def add(self, kind, others, shape, **options):
        result = self.net.tensor("", self.dtype, shape, self.scale(), -128)
        self.net.operator(kind, [self.last, *others], [result], **options)
        self.last, self.shape = result, shape

    def convolve(self, channels, size, stride=1, depthwise=False):
        _, side, _, before = self.shape
        kernel = (1, size, size, channels) if depthwise else (channels, size, size, before)
        scales = self.scale(channels)
        weights = self.net.weight("", np.zeros(kernel, self.dtype), scales, axis=3 * depthwise)
        bias = self.net.weight("", np.zeros(channels, "int32" if scales else self.dtype), scales)
        side = math.ceil(side / stride)
        options = {"padding": "SAME", "stride_w": stride, "stride_h": stride}
        options |= {"depth_multiplier": 1} if depthwise else {}
        self.add("DEPTHWISE_" * depthwise + "CONV_2D", [weights, bias], [1, side, side, channels], **options)

    def block(self):
        kind = self.random.choice(["plain", "separable", "residual", "pool"])
        wide, stride = self.random.choice([4, 8, 16, 24, 32, 64]), self.random.choice([1, 2])
        skip, (_, side, _, channels) = self.last, self.shape
        if kind == "plain":
            self.convolve(wide, 3, stride)
        elif kind == "separable":
            self.convolve(channels, 3, stride, depthwise=True)
            self.convolve(wide, 1)
        elif kind == "residual":
            self.convolve(wide, 1)
            self.convolve(channels, 3)
            self.add("ADD", [skip], self.shape)
        elif side > 1:
            window = dict.fromkeys(["stride_w", "stride_h", "filter_width", "filter_height"], 2)
            self.add("MAX_POOL_2D", [], [1, side // 2, side // 2, channels], padding="VALID", **window)

    def build(self):
        for _ in range(self.random.randint(2, 10)):
            self.block()
        weights = self.net.weight("", np.zeros((10, math.prod(self.shape)), self.dtype), self.scale())
        self.add("FULLY_CONNECTED", [weights, None], [1, 10])
        self.add("SOFTMAX", [], [1, 10], beta=1.0)
        return self.net.build([self.last])


def compare(dtype, folder):
    estimates, paths = [], [folder / f"{seed}.tflite" for seed in SEEDS]
    for seed, path in zip(SEEDS, paths):
        data = Classifier(seed, dtype).build()
        path.write_bytes(data)
        estimates.append(arena.measure(tflite.load(data), 0))
    done = subprocess.run(
        [sys.executable, "-c", ALLOCATE, *paths], capture_output=True, text=True, check=True
    )
    found = re.findall(r"allocation total (\d+).*\n.*allocation head (\d+)", done.stderr)
    assert len(found) == len(estimates)
    rows = [(estimate, int(total), int(head)) for estimate, (total, head) in zip(estimates, found)]
    ratios = [total / estimate.total for estimate, total, _ in rows]
    exact = sum(head == estimate.activations for estimate, _, head in rows)
    past = sum(total > estimate.total + estimate.margin for estimate, total, _ in rows)
    return [dtype, len(rows), exact, f"{statistics.mean(ratios):.2f}", f"{max(ratios):.2f}", past]


def main():
    if not importlib.util.find_spec("tflite_micro"):
        print("Skipped: pip install --pre tflite-micro")
        return
    with tempfile.TemporaryDirectory() as folder:
        rows = [compare(dtype, Path(folder)) for dtype in ("int8", "float32")]
    header = [
        "Random classifiers",
        "Models",
        "Activations exact",
        "Arena / estimate",
        "Worst",
        "Past the margin",
    ]
    report.table(header, rows)
