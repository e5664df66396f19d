"""The targets that are given by path. Those of a firmware run only if FIRMWARE names one."""

import os
import subprocess
import sys

import pytest

from tests.harness import targets, toolchain

needs_firmware = pytest.mark.skipif(not os.environ.get("FIRMWARE"), reason="FIRMWARE is not set")


def by_hand(target, code, **variables):
    command = [sys.executable, "-m", "tests.harness.targets", target, "-c", code]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)


@pytest.mark.parametrize("target, shown", [("x86-board", b"0.1000000015"), ("x86-small", b"0.1000000000")])
def test_the_stand_ins_for_boards_differ_as_boards_do(target, shown):
    done = targets.run(target, "-c", "from lite.log import Logger; Logger('a').info('%.10f', 0.1)")
    assert done.stdout + done.stderr == b"[a][INFO] %s\n" % shown


def test_a_given_interpreter_gets_a_bundle_that_it_can_load():
    (path,) = toolchain.interpreter("current")
    done = by_hand("interpreter", "import lite.fmt; print(lite.fmt.__file__)", INTERPRETER=path)
    assert done.stdout.endswith(".mpy\n"), done.stderr


@pytest.mark.parametrize("target", ["interpreter", "firmware-source"])
def test_a_wrong_path_is_named(target):
    done = by_hand(target, "pass", INTERPRETER="no/such", FIRMWARE="no/such")
    assert done.returncode and "=no/such must be the path of a file" in done.stderr


@needs_firmware
def test_a_firmware_gets_arguments_and_files_and_gives_its_output_and_error(tmp_path):
    (tmp_path / "data").write_bytes(b"\x04a\r\nb")
    code = "import sys; print(open(sys.argv[1]).read(), sys.argv[2]); 1 / 0"
    done = targets.run("firmware", "-c", code, tmp_path / "data", 7, check=False)
    assert (done.returncode, done.stdout) == (1, b"\x04a\r\nb 7\n")
    assert b"ZeroDivisionError" in done.stderr


@needs_firmware
def test_a_firmware_has_the_heap_asked_for_and_counts_instructions():
    code = """
import gc, time
start = time.ticks_us()
for _ in range(10000):
    pass
print(time.ticks_diff(time.ticks_us(), start), gc.mem_free())
"""
    (first, free), (second, _) = (
        map(int, targets.run("firmware", "-c", code, heap="48K").stdout.split()) for _ in range(2)
    )
    assert first > 1000 and abs(first - second) <= 2
    assert 40_000 < free <= 48 * 1024


@needs_firmware
@pytest.mark.parametrize(
    "code, sign",
    [("import machine; machine.mem32[0xF0000000]", b"HardFault"), ("while 1: pass", b"timed out")],
)
def test_a_firmware_that_faults_or_hangs_fails(code, sign):
    done = targets.run("firmware", "-c", code, timeout=5, check=False)
    assert done.returncode and sign in done.stdout
