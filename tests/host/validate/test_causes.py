"""The causes that `lite validate` names, with and without the script's captures."""

import pytest

from tests.host.validate.test_models import NO_CAPTURES
from tests.host.validate.test_models import int8 as int8

FEEDING = """
run = predict
def predict(x):
    return run(Tensor(array("b", {}), (1, 16), scale=x.scale, zero_point=x.zero_point))
"""
LATE = """
run, outputs = predict, [array("b", bytes(4))]
def predict(x):
    outputs.append(run(x))
    return outputs.pop(0)
"""


@pytest.mark.parametrize("captures", ["", NO_CAPTURES], ids=["captures", "none"])
@pytest.mark.parametrize(
    "change, first, kind",
    [
        (FEEDING.format("list(x.data)[::-1]"), "input", "reversed"),
        (FEEDING.format("[value ^ -128 for value in x.data]"), "input", "signedness"),
        ("BIASES[2] = [0] * 4", None, "missing_bias"),
    ],
    ids=["reversed", "signedness", "missing_bias"],
)
def test_cause(int8, captures, change, first, kind):
    report = int8(captures + change, "--json").json
    assert (report["verdict"], report["kind"]) == ("failed", kind)
    assert (report["first"] == "input") == (first == "input")


@pytest.mark.parametrize("captures", ["", NO_CAPTURES], ids=["captures", "none"])
def test_a_late_script(int8, captures):
    assert int8(captures + LATE, "--json").json["kind"] == "late"
