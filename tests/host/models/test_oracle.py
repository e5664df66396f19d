"""The printer and the view beside onnx itself."""

import io
import random
import warnings

import onnx
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from onnx import AttributeProto, helper
from protos import field, graph, model, text

from lite.host.models.onnx.printers import FastClassic, FastPrinter
from lite.onnx import Model, classic, printer
from tests.harness import targets
from tests.host.models import strategies


def host_text(dialect, data):
    stream, fast = io.BytesIO(), dialect(None, False)
    fast.write(Model(data), stream)
    return stream.getvalue()


def reads_back(shown, proto):
    try:
        return strategies.meaning(onnx.parser.parse_model(shown)) == strategies.meaning(proto)
    except onnx.parser.ParseError:
        return False


def test_the_node_cases_of_the_onnx_wheel():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        cases = collect_testcases(None)
    assert len(cases) == 2228
    ours = {case.name: text(printer, Model(case.model.SerializeToString())).decode() for case in cases}
    assert [case.name for case in cases if ours[case.name] != onnx.printer.to_text(case.model)] == []


@pytest.mark.parametrize(
    "name", ["dtypes_packed_raw", "empty_strings_list", "functions_defaults", "subgraph_odd_names"]
)
def test_onnx_reads_back_the_mended_text_and_not_its_own(name):
    proto = onnx.load(f"tests/cases/onnx/{name}.onnx")
    assert reads_back(text(printer, Model(proto.SerializeToString())).decode(), proto)
    assert not reads_back(onnx.printer.to_text(proto), proto)


@settings(max_examples=100, phases=[Phase.generate])  # shrinking a model takes minutes
@given(strategies.models, st.integers())
def test_generated_models(proto, seed):
    data = proto.SerializeToString()
    ours, theirs = text(printer, Model(data)), onnx.printer.to_text(proto)
    assert strategies.meaning(onnx.parser.parse_model(ours.decode())) == strategies.meaning(proto)
    if reads_back(theirs, proto):
        assert ours.decode() == theirs

    old = text(classic, Model(data))
    for chance in map(random.Random, range(seed, seed + 2)):
        other = strategies.reencode(proto, chance)
        assert strategies.meaning(onnx.load_from_string(other)) == strategies.meaning(proto)
        assert text(printer, Model(other)) == host_text(FastPrinter, other) == ours
        assert text(classic, Model(other)) == host_text(FastClassic, other) == old


@pytest.mark.parametrize("target", ["arm-bundle", "x86"])
def test_generated_models_on_micropython(target, tmp_path):
    expected = []

    @settings(max_examples=20)
    @given(strategies.models)
    def collect(proto):
        data = strategies.reencode(proto, random.Random(len(expected)))
        (tmp_path / str(len(expected))).write_bytes(data)
        expected.append(text(printer, Model(data)) + text(classic, Model(data)))

    collect()
    script = f"""
from lite.onnx import Model, classic, printer
for index in range({len(expected)}):
    with Model("{tmp_path}/%d" % index) as model:
        printer.write(model)
        classic.write(model)
"""
    assert targets.run(target, "-c", script).stdout == b"".join(expected)


@settings(max_examples=200)
@given(strategies.tensors(external=False).filter(lambda tensor: tensor.data_type != 8), st.randoms())
def test_a_tensor_reads_as_onnx_reads_it(proto, chance):
    tensor = Model(model(field(5, strategies.reencode(proto, chance)))).tensor(proto.name)
    assert (bytes(tensor.data), list(tensor.shape)) == (strategies.raw_bytes(proto), proto.dims)


SUBGRAPH = helper.make_graph([helper.make_node("Neg", ["a"], ["b"])], "sub", [], [])
TENSOR = helper.make_tensor("t", 7, [1], [5])
TYPE = helper.make_tensor_type_proto(1, [2])


@pytest.mark.parametrize(
    "attribute",
    [
        AttributeProto(type="GRAPHS", graphs=[SUBGRAPH] * 2),
        AttributeProto(type="TENSORS", tensors=[TENSOR] * 2),
        AttributeProto(type="TYPE_PROTOS", type_protos=[TYPE] * 2),
        AttributeProto(type="SPARSE_TENSOR", ref_attr_name="outer"),
        AttributeProto(ref_attr_name="outer"),
        AttributeProto(),
        *(AttributeProto(type=kind) for kind in ("INT", "FLOAT", "STRING", "GRAPH", "GRAPHS")),
        *(
            AttributeProto(**{key: value})
            for key, value in dict(f=1, i=0, s=b"", t=TENSOR, tp=TYPE, ints=[1]).items()
        ),
    ],
)
def test_attributes_that_the_generator_leaves_out(attribute):
    proto = onnx.NodeProto(op_type="Op", input=["x"], attribute=[attribute])
    ours = text(printer, Model(model(graph([proto.SerializeToString()]))).nodes[0]).decode()
    assert ours.replace("subgraph", '""') == onnx.printer.to_text(proto)
