"""examples/sensor: it leaks until it dies, and the host shows the traceback with its real time."""

import re
import subprocess
import time
from datetime import datetime

import pytest

from lite.host.cli import main
from tests.harness import targets
from tests.harness.toolchain import ROOT

TRACEBACK = re.compile(
    r"^(\S+)Z \[sensor\]\[ERROR\] Traceback.*\n(?:\S+Z .*File.*\n)*"
    r"\S+Z .*main\.py.* in (?:read_sensor|measure)\n"
    r"\S+Z \[sensor\]\[ERROR\] MemoryError: memory allocation.*\n",
    re.MULTILINE,
)
STOP_AT_FIRST_READING = """
import sys
class random:
    getrandbits = lambda bits: sys.exit()
sys.modules["random"] = random
"""


@pytest.mark.parametrize("target", ["x86", "x86-bundle", "current"])
def test_the_whole_story(target, tmp_path, capsys):
    command, environment = targets.command(target, "400K" if target == "current" else "200K")

    def boot():
        script = ROOT / "examples/sensor/main.py"
        return subprocess.check_output([*command, script], cwd=tmp_path, env=environment, timeout=120)

    def decode(name):
        assert main(["decode", str(tmp_path / name), "--time", "utc"]) == 0
        out, err = capsys.readouterr()
        assert not err
        return out

    start = time.time()
    assert boot() == b""
    end = time.time()

    crash, story = decode("crash.bin"), decode("sensor.log")
    assert "Z [sensor][DEBUG] reading " in crash and "DEBUG" not in story
    assert "in uplink\n" in story and "Z [sensor][ERROR] OSError: the gateway has gone\n" in story
    for text in crash, story:
        died = datetime.fromisoformat(TRACEBACK.search(text)[1] + "+00:00").timestamp()
        assert start - 1 < died < end + 1  # some builds' clocks count whole seconds


def test_a_run_that_is_stopped_leaves_the_crash_log_alone(tmp_path):
    saved = (ROOT / "tests/cases/ring/v1.bin").read_bytes()
    (tmp_path / "crash.bin").write_bytes(saved)
    (tmp_path / "main.py").write_text(STOP_AT_FIRST_READING + (ROOT / "examples/sensor/main.py").read_text())
    command, environment = targets.command("x86-board")
    assert subprocess.check_output([*command, "main.py"], cwd=tmp_path, env=environment, timeout=120) == b""
    assert (tmp_path / "crash.bin").read_bytes() == saved
