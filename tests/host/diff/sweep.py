"""Judge `lite diff` on random networks, each right or with one planted fault. A seed fixes everything."""

import contextlib
import io
import json

import numpy as np

from lite.host import cli
from lite.tensor import Tensor
from lite.trace import capture
from tests.host.diff import formats
from tests.host.diff.networks import Fault, Network

FORMS = ("int8 .tflite", "int8 ONNX (QDQ)", "float32 .tflite", "float32 ONNX")
MISJUDGED = ("false pass", "false alarm", "wrong step", "wrong cause")
RUNS = 4
# What makes a fault plain. lite is not asked: these are measured against the same board without the fault.
_STEPS = 2  # one value is this far off,
_VALUES = 64  # or this many are off at all,
_SHARE = 1e-3  # or a float is off by this share of the peak


class Case:
    """A network and its board's capture. Unless `every` step is captured, about a third are, and the last."""

    def __init__(self, form, seed, every=True):
        random = np.random.default_rng([seed, FORMS.index(form)])
        self.onnx = "ONNX" in form
        self.network = network = Network(random, "int8" in form, self.onnx)
        self.x, self.fault, count = network.samples(RUNS), Fault(), len(network.layers)
        if seed % 3:
            choices = [(index, kind) for index in range(count) for kind in network.faults(index)]
            kind = random.choice(sorted({kind for _, kind in choices}))
            index = random.choice([index for index, each in choices if each == kind])
            self.fault = Fault(int(index), str(kind), int(random.choice([-8, -3, -2, -1, 1, 2, 3, 8])))
        self.captured = [
            index for index in range(count) if every or index == count - 1 or not random.integers(3)
        ]

    def model(self):
        return (formats.as_onnx if self.onnx else formats.as_tflite)(self.network)

    def capture(self):
        network, stream = self.network, io.BytesIO()
        values = network.run(self.x, self.fault)
        for run in range(len(self.x)):
            for index in -1, *self.captured:
                array = values[index + 1][run : run + 1]
                array = formats.planar(array) if self.onnx else array
                mapping = {}
                if network.quantized:
                    mapping = dict(
                        zip(
                            ("scale", "zero_point"),
                            network.layers[index].output if index >= 0 else network.input,
                        )
                    )
                tensor = Tensor(array.tobytes(), array.shape, array.dtype.name, **mapping)
                capture(f"op{index}" if index >= 0 else "input", tensor, stream)
        return stream.getvalue()

    def shows_at(self):
        """The captured layers that the fault reaches without passing through another."""
        reached = {self.fault.layer}
        for index, layer in enumerate(self.network.layers):
            sources = {index - 1, index - 2} if layer.kind == "add" else {index - 1}
            if sources & (reached - {*self.captured}):
                reached.add(index)
        return sorted(reached & {*self.captured})

    def is_plain(self):
        index = self.shows_at()[0] + 1
        right, wrong = (np.float64(self.network.run(self.x, each)[index]) for each in (Fault(), self.fault))
        errors = np.abs(right - wrong)
        if self.network.quantized:
            return errors.max() >= _STEPS or np.count_nonzero(errors) >= _VALUES
        return errors.max() > _SHARE * np.abs(right).max()

    def diff(self, folder):
        (folder / "capture").write_bytes(self.capture())
        (folder / "model").write_bytes(self.model())
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            status = cli.main(["diff", "--json", str(folder / "capture"), str(folder / "model")])
        assert status in (0, 1)
        return json.loads(printed.getvalue())

    def outcome(self, result):
        """One of MISJUDGED, or `right`, `named`, `found` (with no cause) or `too small` (and passed)."""
        if not self.fault.kind:
            return "right" if result["passed"] else "false alarm"
        if result["passed"]:
            return "false pass" if self.is_plain() else "too small"
        if not {each["name"] for each in result["differences"]} <= {f"op{each}" for each in self.shows_at()}:
            return "wrong step"
        kinds = [cause["kind"] for cause in result["causes"]]  # several, if each gives the board's values
        if not kinds:
            return "found"
        return "named" if self.fault.kind in kinds else "wrong cause"
