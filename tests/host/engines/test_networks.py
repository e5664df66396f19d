"""Both formats behind one interface."""

import numpy as np
import onnx
import pytest

from lite.host.models.formats import is_model, open_network
from lite.host.models.network import FLOATS, CannotRun, TensorSpec
from lite.host.models.tflite import load
from lite.host.models.tflite.network import TfliteNetwork
from lite.host.models.tflite.reader import pack
from tests.harness.tflite_models import Net
from tests.host.engines.operators import VERDICTS, model_of, outputs, random_runs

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


def chain():
    """y = x + x, z = y + y, w = z + x"""
    net = Net()
    x = net.input("x", "float32", [1], shapeSignature=[-1])
    y, z, w = (net.tensor(name, "float32", [1]) for name in "yzw")
    for inputs, output in ([x, x], y), ([y, y], z), ([z, x], w):
        net.operator("ADD", inputs, [output])
    return TfliteNetwork(net.build([w]))


def test_a_wanted_tensor_is_computed_from_the_nearest_that_are_given():
    network = chain()
    run = {"input": np.float32([1]), "op0": np.float32([10]), "op2": np.float32([-1])}
    assert [operator.index for operator in network.subgraph(run, ["op2"])] == [1, 2]
    assert network.compute([run], ["op2"]) == [{"op2": [21]}]
    assert network.compute([run], ["op0", "op2"]) == [{"op0": [2], "op2": [5]}]
    with pytest.raises(CannotRun, match="input 'input' was not captured"):
        network.compute([{"op0": run["op0"]}], ["op2"])


def test_an_open_batch_takes_any_length():
    network = chain()
    assert network.inputs[0].open_batch
    assert network.arithmetics == [FLOATS]
    runs = [{"input": np.float32([1, 2, 3])}, {"input": np.float32([4])}]
    assert [run["op2"].tolist() for run in network.compute(runs, ["op2"])] == [[5, 10, 15], [20]]


def test_a_scalar_is_an_array():
    network = open_network(str(VERDICTS / "flatten.tflite"))
    (values,) = network.compute(random_runs(network, 1), ["op1"])
    assert isinstance(values["op1"], np.ndarray)
    assert values["op1"].tolist() == 1


def accumulator(in_a_branch):
    """Adds each input to a resource variable that starts at 100. An IF may do the reading."""
    net = Net()
    start = net.subgraph("start")

    def handle(graph):
        tensor = graph.tensor("total", "resource", [])
        graph.operator("VAR_HANDLE", [], [tensor], container="", shared_name="total")
        return tensor

    start.operator("ASSIGN_VARIABLE", [handle(start), start.weight("hundred", np.float32([100]))], [])
    net.operator("CALL_ONCE", [], [], init_subgraph_index=start.index)
    x, total = net.input("x", "float32", [1]), handle(net)
    old, new = net.tensor("old", "float32", [1]), net.tensor("new", "float32", [1])
    if in_a_branch:
        branch = net.subgraph("branch")
        branch.graph.outputs = [branch.tensor("old", "float32", [1])]
        branch.operator("READ_VARIABLE", [handle(branch)], branch.graph.outputs)
        condition = net.weight("true", np.array([True]))
        net.operator(
            "IF", [condition], [old], then_subgraph_index=branch.index, else_subgraph_index=branch.index
        )
    else:
        net.operator("READ_VARIABLE", [total], [old])
    net.operator("ADD", [old, x], [new])
    net.operator("ASSIGN_VARIABLE", [total, new], [])
    return TfliteNetwork(net.build([new]))


@pytest.mark.parametrize("in_a_branch", [False, True])
def test_a_resource_variable_is_kept_or_reset(in_a_branch):
    network = accumulator(in_a_branch)
    assert network.has_state
    runs = [{"input": np.float32([value])} for value in (1, 2, 3)]
    assert outputs(network, runs).ravel().tolist() == [101, 103, 106]
    assert outputs(network, runs).ravel().tolist() == [101, 103, 106]
    assert outputs(network, runs, keep_state=False).ravel().tolist() == [101, 102, 103]
    reader = next(operator for operator in network.operators if "op2" in operator.outputs)
    assert reader.alone != in_a_branch
    if in_a_branch:
        with pytest.raises(CannotRun, match="operator 2 .* alone"):
            network.apply(reader, {})


def test_a_variable_follows_the_values_that_are_given():
    network = accumulator(in_a_branch=False)
    runs = [{"input": np.float32([1]), "op3": np.float32([value])} for value in (7, 8)]
    assert network.compute(runs, ["op2"]) == [{"op2": [100]}, {"op2": [7]}]


def test_an_lstm_that_lite_cannot_compute_as_a_board_does_says_so():
    model = load(model_of("LSTM", "int8", seed=0)).schema
    assert not TfliteNetwork(pack(model)).operators[0].caveat
    lstm = model.subgraphs[0].operators[0]
    lstm.inputs = [
        -1 if place in (1, 5, 12) else index for place, index in enumerate(lstm.inputs)
    ]  # no input gate
    assert "this kind of LSTM" in TfliteNetwork(pack(model)).operators[0].caveat
