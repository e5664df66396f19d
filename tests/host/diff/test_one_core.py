"""`lite diff` and `lite validate` give the same verdict on the same data."""

import json
import shlex

import numpy as np
import pytest

from lite.host import cli
from tests.harness import toolchain
from tests.host.diff import sweep
from tests.host.diff.test_alone import spotter

# A board that gives back what it is told to, whatever the sample.
SCRIPT = """
from array import array
OUTPUTS = {outputs}
calls = []
def predict(x):
    key = list(x.data)
    if key not in calls:
        calls.append(key)
    return array({typecode!r}, OUTPUTS[calls.index(key)])
"""


@pytest.mark.parametrize("form", [sweep.FORMS[0], sweep.FORMS[2]])
@pytest.mark.parametrize("fault", [(), (5, "missing_bias"), (0, "padding_side"), (2, "damage")], ids=str)
def test_the_same_verdict(diff, tmp_path, capsys, form, fault):
    case = spotter(form, fault, captured=[6])
    inputs, *_, outputs = case.network.run(case.x, case.fault)
    model = diff.file(case.model())
    by_diff = diff([{"input": x, "output": y} for x, y in zip(inputs, outputs)], model)

    script, samples = tmp_path / "board.py", tmp_path / "samples.npy"
    script.write_text(SCRIPT.format(outputs=outputs.tolist(), typecode=outputs.dtype.char))
    np.save(samples, inputs)
    interpreter = shlex.join(toolchain.interpreter("current"))
    cli.main(["validate", str(model), str(script), str(samples), "--json", "--interpreter", interpreter])
    by_validate = json.loads(capsys.readouterr().out)

    assert by_diff["passed"] or fault
    for key in "passed", "verdict", "arithmetic", "first", "cause":
        assert by_validate[key] == by_diff[key]
