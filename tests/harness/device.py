"""Run board tests on whatever mpremote can reach: `make test-board PORT=...`.

Everything goes into one folder on the device, which is removed afterwards. To spare flash and heap, test
files travel compiled and one at a time, each with only the data files that it names.
"""

import functools
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mpy_cross
import pytest

from tests.harness import targets
from tests.harness.toolchain import ARCHITECTURE_NUMBER, ARCHITECTURES, ROOT

_FOLDER = "lite-test"
_FILE_TIMEOUT = 1800  # seconds; a board is some hundred times slower than its host

_DESCRIBE = f"""
import os, sys
print({ARCHITECTURE_NUMBER}, {_FOLDER!r} in os.listdir())
"""

_RUN = f"""
import os, sys
os.chdir({_FOLDER!r})
sys.path.insert(0, os.getcwd())
os.chdir("run")
try:
    import runner
    runner.main(os.getcwd(), *%r)
finally:
    os.chdir("../..")
"""


def mpremote(port, *arguments, cwd=None, timeout=120):
    """Run mpremote on `port`. That soft-resets the device, so each call starts with an empty heap."""
    command = [sys.executable, "-m", "mpremote", "connect", port, *map(str, arguments)]
    try:
        return subprocess.run(
            command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
        )
    except subprocess.TimeoutExpired as late:
        return subprocess.CompletedProcess(command, 1, late.stdout or b"", b"timed out after %d s" % timeout)


def _compile(source, folder):
    """Compile without optimisation, which would remove the assertions."""
    output = folder / source.with_suffix(".mpy").name
    subprocess.run([mpy_cross.mpy_cross, "-s", source.name, "-o", output, source], check=True)


def _helpers(test):
    """The shared helper modules that `test` imports, itself or through another."""
    names = re.findall(r"^\s*(?:from|import) (\w+)", test.read_text("utf-8"), re.MULTILINE)
    direct = {path for path in targets.HARNESS.glob("shared/*.py") if path.stem in names}
    return direct.union(*map(_helpers, direct))


def _data_folders(source):
    """The folders of test data that the text `source` names."""
    cases = [
        folder for folder in (ROOT / "tests/cases").iterdir() if re.search(f'"{folder.name}[/"]', source)
    ]
    return cases + [folder for folder in (ROOT / "examples").iterdir() if f"examples/{folder.name}" in source]


class Device:
    """A device with a bundle and the test runner on it. With no `board`, the device picks the code."""

    def __init__(self, port, board=None):
        self._port = port
        arch, left_over = self._require("exec", _DESCRIBE).split()[-2:]
        if left_over == b"True":
            self.remove()
        choice = ("--board", board) if board else ("--board", "rpi_pico", "--march", ARCHITECTURES[int(arch)])
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, _FOLDER)
            shutil.copytree(targets.bundle(*choice, "--features", "all") / "lite", folder / "lite")
            for source in (targets.HARNESS / "micro/pytest.py", targets.HARNESS / "micro/runner.py"):
                _compile(source, folder)
            self._require("cp", "-r", _FOLDER, f":{_FOLDER}", cwd=scratch)

    def _require(self, *arguments, cwd=None):
        done = mpremote(self._port, *arguments, cwd=cwd, timeout=_FILE_TIMEOUT if cwd else 60)
        if done.returncode:
            output = (done.stdout + done.stderr).decode(errors="replace").strip()
            pytest.exit(f"mpremote {arguments[0]} failed on {self._port}: {output[-400:]}", 2)
        return done.stdout

    def run_tests(self, test, names):
        """Run the tests `names` of the file `test`. Return mpremote's completed process."""
        sources = [test, *_helpers(test)]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "run")
            folder.mkdir()
            for source in sources:
                _compile(source, folder)
            for data in _data_folders("".join(source.read_text("utf-8") for source in sources)):
                shutil.copytree(data, folder / data.relative_to(ROOT))
            done = mpremote(self._port, "cp", "-r", "run", f":{_FOLDER}", cwd=scratch, timeout=_FILE_TIMEOUT)
        if not done.returncode:  # else the flash is full, which fails this file alone
            done = mpremote(self._port, "exec", _RUN % ([test.stem, *names],), timeout=_FILE_TIMEOUT)
        self._require("rm", "-r", f":{_FOLDER}/run")
        return done

    def remove(self):
        """Take everything off the device again."""
        mpremote(self._port, "rm", "-r", f":{_FOLDER}")


@functools.cache
def under_test(config):
    """The device of pytest's `--port`, set up on first use."""
    if not config.getoption("--port"):
        pytest.exit("name the device: make test-board PORT=/dev/ttyACM0", 2)
    device = Device(config.getoption("--port"), config.getoption("--board"))
    config.add_cleanup(device.remove)
    return device
