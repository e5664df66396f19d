"""What the model view leaves on a MicroPython's console, which a board test cannot see."""

import pytest

from tests.harness import targets

_SCRIPT = r"""
import io
from protos import graph, model, node, tensor, value
from lite.onnx import Model, classic, printer, summary

names = [b"\xff" + bytes([97 + i]) for i in range(8)] + ["x%d" % i for i in range(8)]
weights = [tensor(name, 1, [0]) for name in names]
values = [value(name, 1, [0]) for name in names]
found = Model(model(graph([node("Sum", names, ["y"])], weights, values, values), 3))
for module in printer, classic, summary:
    text = io.BytesIO()
    module.write(found, text)
assert b"input:" not in text.getvalue()
for name in names:
    assert found.inputs[name].name == name and name in found.nodes[0].inputs
assert "y" not in found.inputs and b"x0" not in found.inputs
print("done")
"""


@pytest.mark.parametrize("target", ["x86", "current"])
def test_names_that_are_not_utf8_draw_no_warning(target):
    done = targets.run(target, "-c", _SCRIPT)
    assert (done.stdout, done.stderr) == (b"done\n", b"")
