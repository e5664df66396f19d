"""The validation of docs/start.md, in the flash and the heap of each board that the page says it suits."""

import re
import shlex

import pytest

from lite.host.build import features, profiles
from lite.host.cli import main
from tests.harness import targets, toolchain

PAGE = (toolchain.ROOT / "docs/start.md").read_text("utf-8")
FOR_LITTLE_FLASH = re.search(r"lite install (--features \S+)", PAGE)[1].split()
VALIDATE = re.search(r"\$ lite (validate .*)", PAGE)[1].split()


@pytest.mark.parametrize(
    "name, options", [("pyboard", FOR_LITTLE_FLASH), ("nrf52840", FOR_LITTLE_FLASH), ("esp32", [])]
)
def test_the_example_passes(name, options, tmp_path, monkeypatch, capsys):
    board = profiles.load(name)
    assert main(["bundle", "--board", name, *options, "--out", str(tmp_path)]) == 0
    assert not capsys.readouterr().err, "it does not fit the flash"

    library = targets.bundle("--board", name, *options, switches=("SINGLE_FLOATS",))
    heap = board.heap * 2 if name == "esp32" else board.heap  # an ESP32's is sure to double once
    assert not board.native, "machine code would have to count against the heap"
    interpreter = toolchain.interpreter(targets.QUICK_32_BIT)
    command = ["env", f"MICROPYPATH={library}", *map(str, interpreter), "-X", f"heapsize={heap}"]
    monkeypatch.chdir(toolchain.ROOT / "examples/digits")
    assert main([*VALIDATE, "--interpreter", shlex.join(command)]) == 0, capsys.readouterr()


@pytest.mark.parametrize("name", [name for name in profiles.names() if name != "nrf52840"])
def test_capture_and_validate_need_no_flag(name):
    installed = {module.name for module in features.select(profiles.load(name).features)}
    assert {"lite.capture", "lite.tensor"} <= installed
