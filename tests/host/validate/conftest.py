import json
import shlex
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple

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
    """Run the command, on a local interpreter unless told where. `code` becomes the script."""

    def run(*options, code=None, model="digits.onnx", script="predict.py", inputs="samples.npy"):
        if code is not None:
            script = "script.py"
            Path(script).write_text(textwrap.dedent(code), "utf-8")
        if not {"--port", "--interpreter"} & {*options}:
            options += "--interpreter", shlex.join(toolchain.interpreter("current"))
        status = main(["validate", model, script, inputs, *options])
        return Done(status, *capsys.readouterr())

    return run
