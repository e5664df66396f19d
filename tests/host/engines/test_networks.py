"""Both formats behind one interface."""

import numpy as np
import onnx
import pytest

from lite.host.models.formats import is_model, open_network
from lite.host.models.network import CannotRun, TensorSpec
from tests.harness.tflite_models import Net

WEIGHTS = np.int8([[1, 2, 3, 4], [4, 0, -4, 0]])


def tflite_file(path, kind="FULLY_CONNECTED"):
    net = Net()
    x = net.input("x", "int8", [1, 4], scale=0.5, zero_point=-1)
    y = net.tensor("y", "int8", [1, 2], scale=0.25, zero_point=3)
    net.operator(kind, [x, net.weight("w", WEIGHTS, scale=0.5), None], [y])
    path.write_bytes(net.build([y]))
    return str(path)


def onnx_file(path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 21]> graph (int8[1,4] input) => (int8[1,2] output)
        <float half = {0.5}, float quarter = {0.25}, int8 in_zero = {-1}, int8 out_zero = {3}> {
            x = DequantizeLinear(input, half, in_zero)
            w = DequantizeLinear(stored, half)
            y = Gemm<transB=1>(x, w)
            output = QuantizeLinear(y, quarter, out_zero)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "stored"))
    onnx.save(model, path, format="protobuf")
    return str(path)


@pytest.mark.parametrize("write", [tflite_file, onnx_file])
def test_a_model_says_what_it_takes_and_runs_whole_or_by_operator(tmp_path, write):
    path = write(tmp_path / "model")
    assert is_model(path)
    network = open_network(path)
    assert network.inputs == [TensorSpec("input", "int8", (1, 4), 0.5, -1)]
    assert network.outputs == [TensorSpec("output", "int8", (1, 2), 0.25, 3)]
    values = {"input": np.int8([[0, 1, 2, 3]])}
    assert network.compute([values], network.output_keys)[0][network.output_keys[0]].tolist() == [[33, -5]]
    for operator in network.operators:
        values.update(network.apply(operator, values))
    assert values[network.find("output")].tolist() == [[33, -5]]


def test_an_operator_that_the_engine_lacks_is_named(tmp_path):
    network = open_network(tflite_file(tmp_path / "model.tflite", "Unheard"))
    with pytest.raises(CannotRun, match="Unheard"):
        network.compute([{"input": np.int8([[0, 1, 2, 3]])}], network.output_keys)
