"""examples/sensor: it leaks until it dies, reboots, and the host shows the traceback with its real time."""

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
    (tmp_path / "serial.txt").write_bytes(boot())

    crash, story = decode("serial.txt"), decode("sensor.log")
    assert "Z [sensor][DEBUG] reading " in crash and "DEBUG" not in story
    assert "in uplink\n" in story and "Z [sensor][ERROR] OSError: the gateway has gone\n" in story
    for text in crash, story:
        died = datetime.fromisoformat(TRACEBACK.search(text)[1] + "+00:00").timestamp()
        assert start - 1 < died < end + 1  # some builds' clocks count whole seconds
