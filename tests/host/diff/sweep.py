"""Judge `lite diff` on random networks, each right or with one planted fault. A seed fixes everything."""

import contextlib
import copy
import io
import json

import numpy as np

from lite.host import cli
from lite.tensor import Tensor
from lite.trace import capture
from tests.host.diff import formats
from tests.host.diff.networks import PRODUCTS, DeepNetwork, Fault, Network

FORMS = ("int8 .tflite", "int8 ONNX (QDQ)", "float32 .tflite", "float32 ONNX")
MISJUDGED = ("false pass", "false alarm", "wrong step", "wrong cause", "right, undecided")
# Of a fault: its cause was named; it was found with no cause; the verdict was left open; it passed unseen.
OUTCOMES = ("right", "named", "found", "undecided", "too small", *MISJUDGED)
EVERY, THIRD, ENDS = "every step", "a third", "the ends"  # what is captured
RUNS = 4
# What makes a fault plain. lite is not asked: these are measured against the same board without the fault.
_STEPS = 2  # one value is this far off,
_VALUES = 64  # or this many are off at all,
_SHARE = 1e-3  # or a float is off by this share of the peak


# What a board feeds its model in place of the image x, by the cause that lite should give.
_INPUT_FAULTS = {
    "reversed": [lambda x: x[..., ::-1], lambda x: x[:, :, ::-1]],  # BGR; mirrored
    "transposed": [lambda x: x.transpose(0, 3, 1, 2).reshape(x.shape)],  # planar
    "signedness": [lambda x: x ^ np.int8(-128)],  # uint8 pixels, copied as they are
}


class Case:
    """A network and its board's capture, which has the input, the output, and the steps that `captured` says.

    Two seeds in three plant a fault: in an operator or, with `in_input`, in what the board feeds the model.
    """

    def __init__(self, form, seed, captured=EVERY, deep=False, in_input=False, runs=RUNS):
        random = np.random.default_rng([seed, FORMS.index(form)])
        self.onnx = "ONNX" in form
        kind = DeepNetwork if deep else Network
        self.network = network = kind(random, "int8" in form, self.onnx, channels=3 if in_input else None)
        self.x, self.fault, self.misfeed = network.samples(runs), Fault(), None
        if seed % 3 and in_input:
            self._plant_in_input(random)
        elif seed % 3:
            self._plant_in_operator(random)
        *inner, last = range(len(network.layers))
        if captured == THIRD:
            inner = [index for index in inner if not random.integers(3)]
        self.captured = [last] if captured == ENDS else [*inner, last]

    def _plant_in_operator(self, random):
        layers = range(len(self.network.layers))
        choices = [(index, kind) for index in layers for kind in self.network.faults(index)]
        kind = random.choice(sorted({kind for _, kind in choices}))
        index = random.choice([index for index, each in choices if each == kind])
        self.fault = Fault(int(index), str(kind), int(random.choice([-8, -3, -2, -1, 1, 2, 3, 8])))

    def _plant_in_input(self, random):
        kind = str(
            random.choice([kind for kind in _INPUT_FAULTS if self.network.quantized or kind != "signedness"])
        )
        self.fault, self.misfeed = Fault(-1, kind), random.choice(_INPUT_FAULTS[kind])

    def values(self, faulty=True):
        """The input that the board was given, and each layer's output."""
        network = self.network
        given = network.input.stored(self.x) if network.quantized else self.x
        fed = self.misfeed(given) if faulty and self.misfeed else given
        return [given, *self._run(fed, self.fault if faulty else Fault())[1:]]

    def _run(self, fed, fault):
        return self.network.run_stored(fed, fault)

    def model(self):
        return (formats.as_onnx if self.onnx else formats.as_tflite)(self.network)

    def capture(self):
        network, stream = self.network, io.BytesIO()
        values = self.values()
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
        right = np.float64(self.values(faulty=False)[index])
        errors = np.abs(right - self.values()[index])
        if self.network.quantized:
            return errors.max() >= _STEPS or np.count_nonzero(errors) >= _VALUES
        return errors.max() > _SHARE * np.abs(right).max()

    def diff(self, folder):
        (folder / "capture").write_bytes(self.capture())
        (folder / "model").write_bytes(self.model())
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            with contextlib.redirect_stderr(io.StringIO()):
                cli.main(["diff", "--json", str(folder / "capture"), str(folder / "model")])
        return json.loads(printed.getvalue())

    def outcome(self, result):
        """One of OUTCOMES."""
        if not self.fault.kind:
            return {"passed": "right", "undecided": "right, undecided", "failed": "false alarm"}[
                result["verdict"]
            ]
        if result["verdict"] == "undecided":
            return "undecided"
        if result["passed"]:
            return "false pass" if self.is_plain() else "too small"
        places = {f"op{index}" for index in self.shows_at()} | ({"input"} if self.misfeed else set())
        if not {difference["name"] for difference in result["differences"]} <= places:
            return "wrong step"
        causes = result["causes"]  # several, if each gives the board's values
        if not causes:
            return "found"
        in_place = (result["first"] == "input") == bool(self.misfeed)
        return (
            "named" if in_place and self.fault.kind in [cause["kind"] for cause in causes] else "wrong cause"
        )


class MixedCase(Case):
    """A right board of no known arithmetic: each layer rounds in its own way. It may be left undecided."""

    def __init__(self, form, seed, *arguments, **options):
        super().__init__(form, 3 * seed, *arguments, **options)
        for layer in self.network.layers:
            layer.rounding = str(self.network.random.choice(["once", "twice"]))


class MicroCase(Case):
    """The board is TensorFlow Lite Micro itself. An operator's fault is planted in its copy of the model."""

    def _plant_in_operator(self, random):
        layers = [index for index, layer in enumerate(self.network.layers) if layer.kind in PRODUCTS]
        self.fault = Fault(int(random.choice(layers)), "missing_bias")

    def _run(self, fed, fault):
        from tflite_micro import runtime

        network = copy.deepcopy(self.network)
        if fault.kind == "missing_bias":
            network.layers[fault.layer].bias[:] = 0
        model = formats.as_tflite(network, outputs=range(len(network.layers)))
        board = runtime.Interpreter.from_bytes(model, arena_size=1 << 20)
        runs = []
        for sample in fed:
            board.set_input(np.ascontiguousarray(sample[np.newaxis]), 0)
            board.invoke()
            runs.append([board.get_output(index).copy() for index in range(len(network.layers))])
        return [fed, *map(np.concatenate, zip(*runs))]
