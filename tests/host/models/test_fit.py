"""`lite info --board` says "fits" and "does not fit" only when that is sure."""

import json

import numpy as np
import onnx
import pytest

from lite.host.cli import main
from tests.harness.tflite_models import Net


@pytest.fixture
def info(tmp_path, capsys):
    def run(data, board, *options):
        (tmp_path / "model").write_bytes(data)
        if "=" in board:
            (tmp_path / "mine.ini").write_text(f"[board]\n{board}")
            board = str(tmp_path / "mine.ini")
        assert main(["info", str(tmp_path / "model"), "--board", board, *options]) == 0
        text = capsys.readouterr().out
        return json.loads(text)["board"] if options else text[text.index("board: ") :]

    return run


def with_arena(size):
    net = Net()
    x, y = net.input("x", "int8", [1, size // 2], scale=1), net.tensor("y", "int8", [1, size // 2], scale=1)
    net.operator("RELU", [x], [y])
    return net.build([y])


@pytest.mark.parametrize(
    "board, arena, verdict",
    [
        ("esp32_s3", 20_000, True),
        ("esp32_s3", 86_000, None),
        ("esp32_s3", 40_000_000, False),
        ("esp32_c3", 86_000, None),
        ("esp32_c3", 500_000, False),
        ("openmv_rt1062", 2_000_000, True),
        ("openmv_rt1062", 9_000_000, False),
        ("pyboard", 99_900, None),  # only the estimate of the overhead is too much
        ("pyboard", 101_000, False),
        ("heap = ~100 kB\nflash = 1 MB", 101_000, None),
        ("heap = 64 KiB\nflash = 1 MB\narch = xtensawin", 86_000, None),  # an ESP32's, with no max_heap
        ("heap = 64 KiB\nflash = 1 MB\narch = xtensawin\nmax_heap = 80 kB", 86_000, False),
    ],
)
def test_the_heap(info, board, arena, verdict):
    assert info(with_arena(arena), board, "--json")["fits"] is verdict


def test_a_heap_that_grows_is_named_as_the_reason(info):
    text = info(with_arena(86_000), "esp32_c3")
    assert "in 65536 of heap: may not fit\n" in text and "grow to, up to 409600 bytes\n" in text


def test_a_module_may_have_more_flash(info):
    net = Net()
    data = net.build([net.weight("w", np.zeros(3_000_000, np.int8))])
    assert info(data, "esp32_s3", "--json")["fits_flash"] is None
    assert info(data, "rpi_pico", "--json")["fits_flash"] is False


@pytest.mark.parametrize("size, verdict", [(40_000, True), (60_000, None), (110_000, False)])
def test_an_onnx_operator_may_run_in_place(info, size, verdict):
    source = f"""
        <ir_version: 10, opset_import: ["": 21]>
        graph (int8[{size}] x) => (int8[{size}] y) {{ y = Relu(x) }}"""
    assert info(onnx.parser.parse_model(source).SerializeToString(), "pyboard", "--json")["fits"] is verdict


def forest(nodes, classes=10):
    """The lists of skl2onnx's random forest. Only their lengths mean anything."""
    leaf_values = nodes // 2 * classes
    lists = {f"nodes_{name}": [0] * nodes for name in "treeids nodeids featureids truenodeids".split()}
    lists |= {f"nodes_{name}": [0] * nodes for name in ("falsenodeids", "missing_value_tracks_true")}
    lists |= {f"nodes_{name}": [0.5] * nodes for name in ("values", "hitrates")}
    lists |= {f"class_{name}": [0] * leaf_values for name in ("treeids", "nodeids", "ids")}
    trees = onnx.helper.make_node(
        "TreeEnsembleClassifier",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        class_weights=[0.1] * leaf_values,
        **lists,
    )
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 10]) for name in "xy")
    opsets = [onnx.helper.make_opsetid("ai.onnx.ml", 1)]
    graph = onnx.helper.make_graph([trees], "forest", [x], [y])
    return onnx.helper.make_model(graph, opset_imports=opsets).SerializeToString()


@pytest.mark.parametrize("nodes, verdict", [(517, True), (5000, None), (40_000, False)])
def test_trees_are_sized_as_a_board_packs_them(info, nodes, verdict):
    found = info(forest(nodes, classes=2 if nodes > 5000 else 10), "heap = 50 kB\nflash = 64 KiB", "--json")
    assert found["fits"] is verdict


def weighted(kind, data_type, weight_type):
    net = Net()
    x = net.input("x", data_type, [1, 4, 4, 2], scale=None if data_type == "float32" else 1)
    weights = net.weight(
        "w", np.ones((2, 1, 1, 2), weight_type), scale=0.1 if weight_type == "int8" else None
    )
    if weight_type == "float16":
        stored, weights = weights, net.tensor("wide", "float32", [2, 1, 1, 2])
        net.operator("DEQUANTIZE", [stored], [weights])
    y = net.tensor("y", data_type, [1, 4, 4, 2])
    shape = [net.weight("shape", np.int32([1, 4, 4, 2]))] if kind == "TRANSPOSE_CONV" else []
    net.operator(kind, [*shape, weights, x] if shape else [x, weights], [y])
    return net.build([y])


@pytest.mark.parametrize("kind", ["FULLY_CONNECTED", "CONV_2D", "TRANSPOSE_CONV", "BATCH_MATMUL"])
def test_tflite_micro_refuses_a_hybrid_model(info, kind):
    hybrid = weighted(kind, "float32", "int8")
    text, found = info(hybrid, "rpi_pico"), info(hybrid, "rpi_pico", "--json")
    assert f"TFLite Micro refuses this model: it is hybrid, since op0 ({kind})" in text and "fits" not in text
    assert found["fits"] is False and found["refused"] in text
    for types in ("float32", "float32"), ("int8", "int8"), ("int16", "int8"):
        found = info(weighted(kind, *types), "rpi_pico", "--json")
        assert (found["fits"], found["refused"]) == (True, None)


def test_tflite_micro_refuses_float16_weights(info):
    assert "op0 (DEQUANTIZE) reads float16 weights" in info(weighted("CONV_2D", "float32", "float16"), "unix")
