"""Damaged models give text or a ModelError, and the board and the command agree on which."""

import io
import random
import tracemalloc
from pathlib import Path

import onnx
import pytest
from protos import external, field, graph, model, nested, node, tensor, text, value

from lite.host._base.progress import Progress
from lite.host.models.onnx import activations
from lite.host.models.onnx.file import OnnxFile
from lite.host.models.onnx.printers import FastClassic, FastPrinter
from lite.host.models.onnx.walk import walk
from lite.onnx import Model, ModelError, classic, printer, summary
from tests.bench.bench_onnx import BOARD_SCRIPT
from tests.harness import targets

CASES = {path.stem: path.read_bytes() for path in sorted(Path(__file__).parents[2].glob("cases/onnx/*.onnx"))}


def attempt(action):
    try:
        return action()
    except ModelError as error:
        assert "\n" not in str(error)
        return None


def exercise(data):
    """Do all that can be done with a model. Return whether it was printed."""

    def fast(dialect, limit):
        stream = io.BytesIO()
        dialect(limit, False).write(OnnxFile(io.BytesIO(data), "-", Progress("")).model, stream)
        return stream.getvalue()

    def read_weights():
        graphs = [body for body in walk(Model(data)) if body._kind == "graph"]
        return [each.read() for body in graphs for each in body.initializers if each.dtype != "undefined"]

    short = attempt(lambda: text(printer, Model(data), 1))
    assert attempt(lambda: fast(FastPrinter, 1)) == short
    # `lite show --full` relies on the short text to find every flaw.
    assert (attempt(lambda: fast(FastPrinter, None)) is None) == (short is None)
    assert attempt(lambda: fast(FastClassic, 1)) == attempt(lambda: text(classic, Model(data), 1))
    attempt(lambda: text(summary, Model(data)))
    attempt(lambda: activations._measure(Model(data), {}))
    attempt(read_weights)
    return short is not None


@pytest.mark.parametrize("name", CASES)
def test_cut_at_every_byte(name):
    data = CASES[name]
    whole = Model(data)
    heads = [head for _, head, _, _ in whole._source.fields(0, len(data))]
    for size in range(len(data)):
        if (cut := attempt(lambda size=size: Model(data[:size]))) is not None:
            # Only whole fields at the end, after the graph and an opset, can go unnoticed.
            assert size in heads
            assert text(printer, cut.graph, 2) == text(printer, whole.graph, 2)
            assert cut.opsets


@pytest.mark.parametrize("name", CASES)
def test_seeded_mutations(name):
    chance, printed = random.Random(name), set()
    for _ in range(max(12, 20_000 // len(CASES[name]))):
        data = bytearray(CASES[name])
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at] = chance.choice(
                [0, 255, 128, data[at] ^ 1 << chance.randrange(8), chance.randrange(256)]
            )
        printed.add(exercise(bytes(data)))
    assert printed == {True, False} or len(data) > 1500  # large ones get few tries, mostly in their weights


def test_memory_does_not_grow_with_the_model():
    class Nowhere:
        write = len

    def peak(scale):
        nodes = [node("Op", ["x"] * scale, attributes=[field(8, [1] * scale), field(4, "s" * 50 * scale)])]
        opened = Model(
            model(graph(nodes + [node("Neg")] * scale, [tensor("w", 2, [scale], field(9, bytes(scale)))]))
        )
        tracemalloc.start()
        printer.write(opened, Nowhere)
        summary.write(opened, Nowhere)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(1200) < peak(200) + 2000


def test_dimensions_cause_no_allocation(tmp_path):
    (tmp_path / "four").write_bytes(b"abcd")
    tensors = [
        tensor("raw", 1, [1 << 50], field(9, b"abcd")),
        tensor("far", 1, [1 << 50], external(location="four")),
    ]
    (tmp_path / "m.onnx").write_bytes(model(graph(initializers=tensors)))
    with Model(tmp_path / "m.onnx") as opened:
        for name in ("raw", "far"):
            with pytest.raises(ModelError):
                opened.tensor(name)


@pytest.mark.parametrize("part", [printer, summary])
def test_a_model_far_larger_than_the_heap_prints_in_48k(part, tmp_path):
    names = [f"/encoder/layer.{index}/attention/output/LayerNorm/ReduceMean" for index in range(100)]
    nodes = [
        node(f"Op{len(name) + index % 20}", names[:2], [name], [field(8, [1, 2])])
        for index, name in enumerate(names)
    ]
    tensors = [tensor(name, 1, [50, 100], field(9, b"\xcd\xcc\x4c\x3e" * 5000)) for name in names[:20]]
    data = model(graph(nodes, tensors, [value("ids", 7, ["batch", "length"])]))
    (tmp_path / "m.onnx").write_bytes(data)
    done = targets.run(
        "arm-bundle", BOARD_SCRIPT, tmp_path / "m.onnx", part.__name__.split(".")[-1], heap="48K"
    )
    assert done.stdout == (
        text(summary, Model(data)) if part is summary else text(printer, Model(data), 16) + b"\n"
    )


@pytest.mark.parametrize("name", ["resnet50", "densenet121"])
def test_a_model_whose_weights_are_inputs_is_summarised_in_48k(name):
    path = Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx"
    done = targets.run("x86-board", BOARD_SCRIPT, path, "summary", heap="48K")
    assert done.stdout == text(summary, Model(path))
    assert done.stdout.count(b"\ninput: ") == 1


def test_a_summary_with_more_names_than_the_heap_holds(tmp_path):
    names = [f"{index * 7 % 150:0150}" for index in range(150)]
    weights = [tensor(name, 2, [], external(location=name)) for name in names]
    path = tmp_path / "m.onnx"
    path.write_bytes(model(graph(map(node, names), weights, [value(name, 2, []) for name in names]), 3))
    done = targets.run("x86-board", BOARD_SCRIPT, path, "summary", heap="48K")
    assert done.stdout == text(summary, Model(path))
    assert len(done.stdout) > 48 * 1024


@pytest.mark.parametrize("part", ["printer", "summary"])
def test_a_picos_heap_holds_the_deepest_model_and_refuses_a_deeper_one(part, tmp_path):
    def run(subgraphs):
        (tmp_path / "m.onnx").write_bytes(nested(subgraphs))
        return targets.run("x86-board", BOARD_SCRIPT, tmp_path / "m.onnx", part, heap="180K", check=False)

    assert b"Neg" in run(32).stdout
    assert b"ModelError: over 100 levels of nesting" in run(49).stderr
