"""Each known arithmetic against the runtime that it stands for, or a board that shares no code with lite."""

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnxruntime import quantization

from lite.host.models import fixed_point
from lite.host.models.formats import open_network
from lite.host.models.network import SINGLE_ROUNDING, TIES_UP, Alteration
from lite.host.models.onnx.network import FUSED
from lite.host.models.tflite import kernels
from lite.host.models.tflite.network import TfliteNetwork
from tests.host.diff import formats
from tests.host.diff.networks import PRODUCTS, Fault, Network
from tests.host.engines.operators import CASES, VERDICTS, model_of, outputs, random_runs


def on_tflite_micro(data, runs):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(data, arena_size=1 << 20)
    results = []
    for run in runs:
        for place, value in enumerate(run.values()):
            interpreter.set_input(value, place)
        interpreter.invoke()
        results.append(interpreter.get_output(0).copy())
    return np.array(results)


@pytest.mark.parametrize("name", ["stream", "ssd", "svdf", "lstm", "flatten", "int16", "mlp"])
def test_a_whole_model_is_bit_exact_with_tflite_micro(name):
    data = (VERDICTS / f"{name}.tflite").read_bytes()
    network = TfliteNetwork(data)
    runs = random_runs(network, 30)
    np.testing.assert_allclose(
        outputs(network, runs), on_tflite_micro(data, runs), atol=1e-5
    )  # ssd has floats


@pytest.mark.parametrize("kind, dtype", [*CASES, ("LSTM", "int8"), ("LSTM", "int16")])
def test_the_default_is_bit_exact_with_tflite_micro(kind, dtype):
    for seed in range(4):
        data = model_of(kind, dtype, seed)
        network = TfliteNetwork(data)
        runs = random_runs(network, 20)
        expected = on_tflite_micro(data, runs)
        assert len(np.unique(expected)) > 20
        np.testing.assert_array_equal(outputs(network, runs), expected)


@pytest.mark.parametrize("kind, dtype", [case for case in CASES if case[0] not in ("SVDF", "SOFTMAX")])
def test_an_offset_is_made_in_the_same_arithmetic(kind, dtype):
    network = TfliteNetwork(model_of(kind, dtype, seed=1))
    runs = random_runs(network, 20)
    right = outputs(network, runs).astype(int)
    moved = outputs(network, runs, changes={0: Alteration(output_offset=3, offset_moves_limits=True)})
    limits = np.iinfo(dtype)
    inside = (limits.min < right) & (right < limits.max - 3)
    np.testing.assert_array_equal(moved[inside], right[inside] + 3)


@pytest.mark.parametrize("kind, dtype", CASES)
def test_all_arithmetics_are_within_a_step_of_each_other(kind, dtype):
    network = TfliteNetwork(model_of(kind, dtype, seed=2))
    runs = random_runs(network, 10)
    results = [outputs(network, runs, arithmetic=arithmetic) for arithmetic in network.arithmetics]
    assert np.ptp(np.int32(results), axis=0).max() <= (3 if kind in ("SVDF", "SOFTMAX") else 1)


def test_sums_past_float32_are_exact():
    random = np.random.default_rng(0)
    weights, integers = random.integers(0, 128, (5, 3000)), random.integers(-(2**15), 2**16, 3000)
    gain = fixed_point.gain_of(weights, channel_axis=0)
    sums = fixed_point.exact_sums(lambda floats: np.float32(weights) @ floats, integers, gain)
    assert sums.tolist() == (weights @ integers).tolist()


class Case:
    """A random int8 network without its softmax, as a board and as a model."""

    def __init__(self, folder, seed, is_onnx):
        self.board = Network(np.random.default_rng(seed), quantized=True, planar=is_onnx)
        self.board.layers = [layer for layer in self.board.layers if layer.kind != "softmax"]
        self.data = (formats.as_onnx if is_onnx else formats.as_tflite)(self.board)
        (folder / "model").write_bytes(self.data)
        self.network = open_network(str(folder / "model"))
        self.samples = self.board.samples(40)
        inputs = self.board.run(self.samples)[0]
        self.runs = [{"input": formats.planar(x[None]) if is_onnx else x[None]} for x in inputs]
        self.last = f"op{len(self.board.layers) - 1}"

    def computed(self, **options):
        return np.concatenate(
            [run[self.last] for run in self.network.compute(self.runs, [self.last], **options)]
        )

    def arithmetic(self, rounding):
        """The one for a board that rounds `once` or `twice`."""
        self.board.rounding = rounding
        if rounding == "once":
            return TIES_UP if TIES_UP in self.network.arithmetics else SINGLE_ROUNDING
        return next(known for known in self.network.arithmetics if known.rounding == fixed_point.DOUBLE)


@pytest.mark.parametrize("is_onnx", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_fixed_point_board_is_bit_exact_at_the_end(tmp_path, seed, is_onnx):
    case = Case(tmp_path, seed, is_onnx)
    for rounding in "once", "twice":
        arithmetic = case.arithmetic(rounding)
        np.testing.assert_array_equal(case.computed(arithmetic=arithmetic), case.board.run(case.samples)[-1])


def alteration_for(kind, params):
    return {
        "missing_bias": lambda: Alteration(no_bias=True),
        "offset": lambda: Alteration(output_offset=4, offset_moves_limits=True),
        "rounding": lambda: Alteration(rounding="down"),
        "input_zero_point": lambda: Alteration(zero_point=0),
        "per_tensor_scale": lambda: Alteration(weight_scale=params.weight_scales[0]),
        "padding_value": lambda: Alteration(pad_value=0),
        "padding_side": lambda: Alteration(padding=tuple(pair[::-1] for pair in params.padding)),
    }[kind]()


@pytest.mark.parametrize("is_onnx", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_fault_in_any_product_is_reproduced_exactly_at_the_end(tmp_path, seed, is_onnx):
    case = Case(tmp_path, seed, is_onnx)
    network = case.network
    arithmetic = case.arithmetic("once" if seed % 2 else "twice")
    (values,) = network.compute(case.runs[:1], [key for step in network.operators for key in step.outputs])
    operators = [operator for operator in network.operators if not operator.converts]
    for index, (layer, operator) in enumerate(zip(case.board.layers, operators)):
        params = network.params(operator, {**case.runs[0], **values})
        for kind in set(case.board.faults(index)) - {"damage"} if layer.kind in PRODUCTS else ():
            assert params.output_zero_point == layer.output.zero
            changes = {operator.index: alteration_for(kind, params)}
            expected = case.board.run(case.samples, Fault(index, kind, amount=4))[-1]
            np.testing.assert_array_equal(
                case.computed(arithmetic=arithmetic, changes=changes), expected, kind
            )


@pytest.mark.parametrize("is_onnx", [False, True])
def test_a_mistake_in_rounding_can_be_made_on_an_engine_too(tmp_path, is_onnx):
    case = Case(tmp_path, 3, is_onnx)
    last = [operator for operator in case.network.operators if not operator.converts][-1]
    for arithmetic in case.network.arithmetics:
        if arithmetic == FUSED and onnxruntime.__version__.startswith("1.19."):  # the last for Python 3.9
            continue  # its QGemm refuses weights that have a scale for each channel and no zero point
        right = np.int32(case.computed(arithmetic=arithmetic))
        floored = case.computed(arithmetic=arithmetic, changes={last.index: Alteration(rounding="down")})
        assert set(np.unique(floored - right)) == {-1, 0}
        moved = case.computed(arithmetic=arithmetic, changes={last.index: Alteration(output_offset=-2)})
        assert np.median(moved - right) == -2


@pytest.mark.parametrize("seed", range(3))
def test_litert_as_people_run_it_is_bit_exact_with_xnnpack(tmp_path, seed):
    case = Case(tmp_path, seed, is_onnx=False)
    interpreter = Interpreter(model_content=case.data)
    interpreter.allocate_tensors()
    for run, result in zip(case.runs, case.computed(arithmetic=kernels.XNNPACK)):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], run["input"])
        interpreter.invoke()
        assert (
            interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0].tolist()
            == result.tolist()
        )


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, runs):
        self._runs = iter(runs)

    def get_next(self):
        return next(self._runs, None)


@pytest.mark.parametrize(
    "form, name",
    [("QDQ", "onnxruntime-integer"), ("QOperator", "onnx-float"), ("QOperator", "single-rounding")],
)
def test_a_model_from_onnxruntimes_quantizer_is_bit_exact_with_its_integer_kernels(tmp_path, form, name):
    board = Network(np.random.default_rng(2), quantized=False, planar=True)  # it ends in a softmax
    runs = [{"input": formats.planar(x[None]).copy()} for x in board.samples(50)]
    floats = onnx.shape_inference.infer_shapes(onnx.load_from_string(formats.as_onnx(board)))
    path = str(tmp_path / "model.onnx")
    onnx.save(floats, tmp_path / "floats.onnx")
    quantization.quantize_static(
        tmp_path / "floats.onnx", path, Calibration(runs), quantization.QuantFormat[form], per_channel=True
    )
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    session = onnxruntime.InferenceSession(path, options)

    network = open_network(path)
    arithmetic = next(known for known in network.arithmetics if known.name == name)
    expected = [session.run(None, run)[0] for run in runs]
    np.testing.assert_array_equal(outputs(network, runs, arithmetic=arithmetic), expected)
