"""examples/sensor/steady.py: it samples, parses and logs in a 64 kB heap, which it keeps locked."""

import pytest

from tests.harness import targets
from tests.harness.toolchain import ROOT

EXAMPLE = ROOT / "examples/sensor"
EXPECTED = """\
[node][INFO] temperature: 215 tenths of a degree
[node][INFO] no fix at 123519
[node][WARNING] weak signal: 7
[node][WARNING] not a temperature: n/a
[node][INFO] window at 35: -93 to 99
[node][WARNING] a line is too long
[node][INFO] window at 70: -95 to 98
[node][INFO] altitude: 54540 cm
[node][INFO] temperature: -32 tenths of a degree
[node][INFO] done, with 0 lines dropped
"""


@pytest.mark.parametrize("target", ["x86-bytecode", "x86-board", "arm-bundle"])
def test_the_steady_state(target):
    done = targets.run(target, EXAMPLE / "steady.py", heap="64K")
    lines = EXPECTED.splitlines()
    assert done.stdout.decode().splitlines() == [line for line in lines if "[INFO]" in line]
    assert done.stderr.decode().splitlines() == [line for line in lines if "[WARNING]" in line]


def test_the_readme_shows_that_output():
    assert EXPECTED in (EXAMPLE / "README.md").read_text()
