"""Install lite as the manual words it, with real mpremote and real MicroPython on a pseudo-terminal."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from board_configs.packages import generate as packages
from lite.host.build import features
from lite.host.cli import main
from tests.harness import device, manual, pty_board, size
from tests.harness.toolchain import ROOT

PROGRAM = """
from lite.check import ensure_at_most
from lite.log import Logger
from lite.string import String
from lite.vector import Vector
text = String()
text.printf("%.2f", 0.125)
Logger("app").info("%s %d", text, Vector([4, 7]).size())
"""
LOG_ONLY = "from lite.log import Logger; Logger('app').info('%.2f %d', 0.125, 2)"
OUTPUT = "[app][INFO] 0.12 2\n"

CORE = "mpremote mip install package.json"
RING = "mpremote mip install board_configs/packages/ring/package.json"
REMOVE = "mpremote rm -r :lib/lite"


class Desk:
    """A checkout, and a board on a port."""

    def __init__(self, board, port):
        self.lib, self.port = board / "lib", port

    def type(self, line):
        program, *arguments = shlex.split(line)
        if program == "lite":
            assert main(arguments) == 0
        else:
            self.mpremote(*arguments)

    def mpremote(self, *arguments):
        done = device.mpremote(self.port, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    def installed(self):
        files = (file for file in self.lib.rglob("*") if file.is_file())
        return {file.relative_to(self.lib).as_posix(): file.read_bytes() for file in files}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for name in ("checkout", "board"):
        (tmp_path / name).mkdir()
    for name in ("lite", "board_configs", "package.json"):
        (tmp_path / "checkout" / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path / "checkout")
    with pty_board.serve(tmp_path / "board") as port:
        yield Desk(tmp_path / "board", port)


def source(*chosen):
    return {module.path: (ROOT / module.path).read_bytes() for module in features.select(chosen)}


def commands(page):
    lines = (line for block in manual.blocks(ROOT / page) for line in block.text.splitlines())
    return [line.removeprefix("$ ").partition(" #")[0].strip() for line in lines]


def test_each_install_that_the_manual_shows_runs_on_arm(desk):
    lines = [
        line
        for line in commands("docs/boards.md")
        if line.startswith(("mpremote mip ", "lite bundle --board "))
    ]
    assert any(line.startswith("mpremote") for line in lines)
    for line in lines:
        if line.startswith("mpremote"):
            package = Path(line.split()[-1])
            assert package.is_file(), "anything but a local file would send mip to the network"
            desk.type(line)
            urls = json.loads(package.read_text())["urls"]
            assert desk.installed() == {path: (package.parent / url).read_bytes() for path, url in urls}
            # The interpreter that has a raw REPL is not the one that runs a Pico's machine code.
            program = PROGRAM if any("/check." in path for path, _ in urls) else LOG_ONLY
            assert size.run_installed(desk.lib, program).decode() == OUTPUT
            shutil.rmtree(desk.lib)
        else:
            desk.type(line)


def test_the_packages_match_the_tree():
    files = [ROOT / "package.json", *(ROOT / packages.FOLDER).rglob("*.json")]
    assert {file: file.read_text() for file in files} == packages.expected(), "run `make packages`"


def test_the_top_level_package_is_only_the_core():
    public = {module.name for module in features.select(["core"]) if "._" not in module.name}
    assert public == {
        "lite",
        "lite.vector",
        "lite.string",
        "lite.window",
        "lite.fmt",
        "lite.log",
        "lite.check",
    }


def test_source_installs_a_feature_at_a_time(desk):
    assert {CORE, RING, REMOVE} <= set(commands("docs/boards.md"))
    desk.type(CORE)
    assert desk.installed() == source("core")
    assert desk.mpremote("exec", PROGRAM) == OUTPUT
    assert b"ImportError" in device.mpremote(desk.port, "exec", "import lite.log.ring").stdout

    desk.type(RING)
    assert desk.installed() == source("core", "ring")
    desk.mpremote("exec", "from lite.log.ring import Ring; Ring(bytearray(256)).export()")

    desk.type(REMOVE)
    assert desk.installed() == {}


def test_a_bundle_runs_where_it_was_installed(desk):
    desk.type("lite bundle --board unix --out build/unix --features core")
    desk.type("mpremote mip install build/unix/package.json")
    assert desk.mpremote("exec", PROGRAM) == OUTPUT


def run_board_suite(port, tests):
    # `--assume-old` keeps make from installing anything under the tests that are running.
    command = ["make", "--assume-old=.venv/dev.done", "test-board", f"PORT={port}", f"TESTS={tests}"]
    return subprocess.run([*command, f"BIN={sys.prefix}/bin"], cwd=ROOT, capture_output=True, text=True)


def test_the_board_suite_runs_on_a_port_and_tidies_up(desk):
    board = desk.lib.parent
    (board / "main.py").write_text("mine")
    done = run_board_suite(desk.port, "tests/board/test_output.py tests/board/test_aten.py")
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
    assert [path.name for path in board.iterdir()] == ["main.py"]


def test_a_failed_assertion_on_the_device_is_a_failure(desk, tmp_path):
    test = tmp_path / "test_sample.py"
    test.write_text("def test_wrong():\n    assert 1 == 2\n")
    output = device.Device(desk.port).run_tests(test, ["test_wrong"]).stdout
    assert b'["test_wrong", 0, "failed"' in output and b"line 2" in output


def test_the_board_suite_names_a_port_that_is_not_there(tmp_path):
    done = run_board_suite(tmp_path / "absent", "tests/board/test_output.py")
    assert done.returncode and f"failed to access {tmp_path / 'absent'}" in done.stdout
