"""What the logger does in a process of its own: its first call, the console and the environment."""

import os
import subprocess
import sys

import pytest

from tests.bench.bench_log import soak
from tests.harness import targets

TARGETS = ["cpython", "current", "arm-bundle"]


def run(target, script, *options, **variables):
    if target == "cpython":
        environment = {key: value for key, value in os.environ.items() if not key.startswith("LITE_")}
        command = [sys.executable, *options, "-c", script]
        done = subprocess.run(command, env={**environment, **variables}, capture_output=True, check=True)
    else:
        done = targets.run(target, *options, "-c", script, env=variables)
    return done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("target", TARGETS)
def test_warnings_and_errors_go_to_stderr(target):
    script = (
        "from lite.log import Logger; log = Logger('a', 0); log.info('é'); log.warning('w'); log.error('e')"
    )
    assert run(target, script) == ("[a][INFO] é\n", "[a][WARNING] w\n[a][ERROR] e\n")


LEVELS = "from lite.log import *; print(Logger('a').level, Logger('b', ERROR).level, get_logger('c').level)"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("value, level", [("TRACE", 0), (" warning\r", 30), ("25", 25)])
def test_the_argument_comes_before_the_environment(target, value, level):
    assert run(target, LEVELS, LITE_LOG_LEVEL=value) == (f"{level} 40 {level}\n", "")


@pytest.mark.parametrize("target", ["cpython", "current"])
def test_the_default_level_is_debug_or_info_when_optimised(target):
    assert run(target, LEVELS) == ("10 40 10\n", "")
    assert run(target, LEVELS, "-O") == ("20 40 20\n", "")


@pytest.mark.parametrize("target", ["cpython", "current"])
@pytest.mark.parametrize("value", ["loud", "²"])
def test_a_bad_level_is_reported_and_the_default_kept(target, value):
    out, errors = run(target, "from lite.log import Logger; print(Logger('a').level)", LITE_LOG_LEVEL=value)
    assert out == "10\n" and errors.startswith(f"[a][WARNING] LITE_LOG_LEVEL={value} is not TRACE")


@pytest.mark.parametrize("target", TARGETS)
def test_the_environment_can_silence_other_ranks(target):
    script = "from lite.log import Logger; log = Logger('a', 0); log.info('x', rank=1); log.info('y', rank=0)"
    assert run(target, script, LITE_LOG_FIRST_RANK_ONLY="ON") == ("[a][INFO][0] y\n", "")


FIRST_CALL = """
import micropython
from lite.log import Logger
from lite.log.ring import Ring
def main():
    ring = Ring(bytearray(256))
    log = Logger("a", 0, %s)
    error = ValueError("v")
    micropython.heap_lock()
    log.info("%%5.1f %%r %%x", 1.5, "é", 18446744073709551615)
    log.info("%%d", 1)
    log.exception(error, 20)
    ring.drain()
    micropython.heap_unlock()
main()
"""


@pytest.mark.parametrize("target", ["arm", "arm-bundle", "arm-bytecode", "x86", "x86-bundle"])
@pytest.mark.parametrize("sink", ["None", "ring"])
def test_the_very_first_calls_need_no_heap(target, sink):
    expected = "[a][INFO]   1.5 'é' ffffffffffffffff\n[a][INFO] 1\n[a][INFO] ValueError: v\n"
    assert run(target, FIRST_CALL % sink) == (expected, "")


@pytest.mark.parametrize("target", ["current", "arm-bundle", "arm-bytecode"])
def test_a_build_without_threads_has_the_same_guarantees(target):
    script = """
import sys
sys.modules["_thread"] = sys  # which has no allocate_lock
from lite.log import Logger
class Sink:
    def write(self, data):
        if b"outer" in data:
            log.info("inner")
        sys.stdout.write(data)
log = Logger("a", 0, Sink())
log.info("outer")
"""
    assert run(target, script) == ("[a][INFO] outer\n[a][INFO] inner\n", "")


@pytest.mark.parametrize("target", ["arm-bundle", "arm-bytecode", "x86-bundle"])
def test_logging_with_the_collector_off_leaves_the_heap_as_it_was(target):
    steps = sum(len(f"[app][INFO] step {i} took 1234 us\n") for i in range(2000) if i % 8 < 3)
    others = (
        "[app][INFO] sensor: 3.25 V\n[app][WARNING] b'raw\\n' 0x8000000000000000\n[app][ERROR][1] lost sync\n"
    )
    assert soak(target, "lite", 2000) == [2000, 0, steps + 250 * (len(others) + 128)]
    assert soak(target, "print", 2000)[0] < 2000


HARD_INTERRUPT = """
import micropython, sys
from lite.log import Logger
log = Logger("a", 0, %s)
def handler(_):  # as in a hard interrupt, the heap and the scheduler are locked
    micropython.heap_lock()
    for i in range(18):
        log.info("irq %%d", i)
    micropython.heap_unlock()
    print("handled")
micropython.schedule(handler, None)
for _ in range(100):
    pass
print("dropped", log.dropped)
micropython.heap_lock()
log.info("not an interrupt")
micropython.heap_unlock()
print("end")
"""


@pytest.mark.parametrize("sink", ["None", "sys.stdout", "sys.stdout.buffer"])
@pytest.mark.parametrize("target", ["x86-board", "firmware"])
def test_a_hard_interrupt_leaves_its_console_lines_for_the_scheduler(target, sink):
    if target == "firmware" and not os.environ.get("FIRMWARE"):
        pytest.skip("FIRMWARE is not given")
    if (
        sink.endswith("buffer")
        and run(target, "import sys; print(hasattr(sys.stdout, 'buffer'))")[0] != "True\n"
    ):
        pytest.skip("this build has no sys.stdout.buffer")
    irq = "".join(f"[a][INFO] irq {i}\n" for i in range(16))
    notice = "[lite][WARNING] 2 records dropped\n"
    out, errors = run(target, HARD_INTERRUPT % sink)
    assert out.replace(notice, "") == f"handled\n{irq}dropped 2\n[a][INFO] not an interrupt\nend\n"
    assert (out + errors).count(notice) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_the_logging_front_names_level_50_for_its_own_loggers_alone(target):
    script = """
import sys
from lite.log import Logger, get_logger, logging
from lite.log.ring import Ring
ring = Ring(bytearray(200))
get_logger().set_sink(ring)
logging.getLogger("front").critical("x")
ring.drain(sys.stdout)
Logger("a", 0, sys.stdout).log(50, "y")
"""
    assert run(target, script) == ("[front][CRITICAL] x\n[a][50] y\n", "")


def test_a_hard_interrupt_keeps_a_whole_traceback():
    script = """
import micropython
from lite.log import Logger
log = Logger("a", 0, __import__("sys").stdout)
def deep(n):
    return deep(n - 1) if n else {}[7]
def handler(error):
    micropython.heap_lock()
    log.exception(error)
    micropython.heap_unlock()
try:
    deep(4)
except KeyError as error:
    micropython.schedule(handler, error)
for _ in range(100):
    pass
print(log.dropped)
"""
    lines = run("x86-board", script)[0].split("\n")
    assert lines[-3:] == ["[a][ERROR] KeyError: 7", "0", ""]
    assert len([line for line in lines if line.endswith("in deep")]) == 5


@pytest.mark.parametrize("way", ["drain()", "drain(sys.stdout)", "export(sys.stdout)"])
def test_a_hard_interrupt_leaves_a_drain_to_the_console_for_the_scheduler(way):
    script = f"""
import micropython, sys
from lite.log import Logger
from lite.log.ring import Ring
ring = Ring(bytearray(200))
Logger("a", 0, ring).info("stored")
def handler(_):
    micropython.heap_lock()
    moved = ring.{way}
    micropython.heap_unlock()
    print("moved", moved)
micropython.schedule(handler, None)
for _ in range(100):
    pass
print("left", len(ring))
"""
    first, line, last = run("x86-board", script)[0].splitlines()
    assert (first, last) == ("moved 0", "left 0")
    assert line.endswith("^" if "export" in way else "[a][INFO] stored")
