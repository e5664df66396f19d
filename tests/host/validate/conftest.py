import json
import shlex
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import pytest

from examples import demo
from lite.host.cli import main
from tests.harness import pty_board, toolchain


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def is_refusal(self, words):
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1) and words in self.err
        return True


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo.EXAMPLE, tmp_path / "project"))


@pytest.fixture
def board(tmp_path):
    (tmp_path / "flash").mkdir()
    with pty_board.Board(tmp_path / "flash", library=toolchain.ROOT) as board:
        yield board


@pytest.fixture
def validate(capsys):
    """Run the command, on a local interpreter unless told where. `code` and `reference` become files."""

    def run(
        *options, code=None, reference=None, model="digits.onnx", script="predict.py", inputs="samples.npy"
    ):
        if code is not None:
            script = "script.py"
            Path(script).write_text(textwrap.dedent(code), "utf-8")
        if not {"--port", "--interpreter"} & {*options}:
            options += "--interpreter", shlex.join(toolchain.interpreter("current"))
        if reference is not None:
            model = "train.py"
            Path(model).write_text(textwrap.dedent(reference), "utf-8")
        status = main(["validate", model, script, inputs, *options])
        return Done(status, *capsys.readouterr())

    return run


@pytest.fixture
def on_onnx(validate):
    """Validate `code` against a graph in ONNX's text, with an array of samples for each input."""

    def run(graph, code, *options, **arrays):
        onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 19]> g {graph}'), "m.onnx")
        np.savez("x.npz", **arrays)
        return validate(*options, code=code, model="m.onnx", inputs="x.npz")

    return run
