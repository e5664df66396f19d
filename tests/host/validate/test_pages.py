"""The commands that the manual runs on a board, with MicroPython on a pty as the only one attached."""

import os
import re
import shlex
from pathlib import Path

import pytest

from lite.host.cli import main
from lite.host.device import ports
from tests.harness import manual, pty_board, toolchain

# Lines whose figures depend on the machine.
MEASURED = re.compile(r"(?m)^(Error|Latency|Heap) .*")


def without_figures(text):
    return MEASURED.sub(lambda line: re.sub(r"\d[-\d.,e]*", "0", line[0]), text)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/start.md", "docs/validating.md", "examples/gestures/README.md"]
)
def test_commands_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    (micropython,) = toolchain.interpreter("current")
    monkeypatch.setenv("PATH", str(Path(micropython).parent), prepend=os.pathsep)
    examples = list(manual.examples(toolchain.ROOT / page, "run on a board"))
    assert examples
    if page.startswith("examples"):
        monkeypatch.chdir((toolchain.ROOT / page).parent)
    (tmp_path / "flash").mkdir()
    with pty_board.serve(tmp_path / "flash") as port:
        monkeypatch.setattr(ports, "_attached", lambda: {port: "a board"})
        if not page.startswith("docs"):  # which do not begin with installing
            assert main(["install", "--features", "all"]) == 0
            capsys.readouterr()
        for example in examples:
            program, *arguments = shlex.split(example.code)
            assert (program, main(arguments)) == ("lite", int("FAILED" in example.output))
            printed = capsys.readouterr().out.replace(port, "/dev/ttyACM0")
            assert manual.matches(without_figures(example.output), without_figures(printed)), printed
