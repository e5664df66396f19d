"""Threads log at once. MicroPython 1.29's unix build has no GIL, like a Pico with both cores running."""

import io
import json
import subprocess
import sys

import pytest

from tests.harness import targets

THREADS = 4

SCRIPT = """
import _thread, gc, io, json, sys, time
from lite.log import INFO, Logger

THREADS, RECORDS, USE_RING = %d, %d, %r
if USE_RING:
    from lite.log.ring import Ring
out = getattr(sys.stdout, "buffer", sys.stdout)
# Leave room before the buffer, or the search for each call's frame would walk past all of it.
room = bytearray(500000)
sink = Ring(bytearray(THREADS * RECORDS * 56)) if USE_RING else io.BytesIO(bytes(THREADS * RECORDS * 32))
log = Logger("app", INFO, sink)
done = [False] * THREADS
del room
gc.collect()

def work(thread):
    for i in range(RECORDS):
        log.info("%%d %%d of %%d" if i %% 16 else "%%d %%-1d of %%d", thread, i, i)
    done[thread] = True

for thread in range(THREADS):
    _thread.start_new_thread(work, (thread,))
while not all(done):
    time.sleep(0.01)
out.write(b"[%%d, %%d]\\n" %% (log.dropped, sink.dropped if USE_RING else 0))
sink.drain(out) if USE_RING else out.write(sink.getvalue()[: sink.tell()])
"""


def run(target, script):
    if target == "cpython-small":
        script = "import lite.log.small; lite.log.Logger = lite.log.small.Logger\n" + script
    if target.startswith("cpython"):
        return subprocess.check_output([sys.executable, "-c", script], timeout=120)
    return targets.run(target, "-c", script, heap="64M").stdout


@pytest.mark.parametrize(
    "target, records, sink",
    [
        ("current", 50_000, "ring"),
        ("current", 5_000, "stream"),
        ("current-bundle", 50_000, "ring"),
        ("current-bundle", 50_000, "stream"),
        ("cpython", 1000, "ring"),
        ("cpython", 1000, "stream"),
        ("current-small", 5_000, "stream"),
        ("cpython-small", 1000, "stream"),
    ],
)
def test_stored_plus_counted_equals_sent(target, records, sink):
    output = io.BytesIO(run(target, SCRIPT % (THREADS, records, sink == "ring")))
    assert json.loads(output.readline()) == [0, 0]
    counts = [0] * THREADS
    for line in output:
        thread = int(line.split()[1])
        assert line == b"[app][INFO] %d %d of %d\n" % (thread, counts[thread], counts[thread])
        counts[thread] += 1
    assert counts == [records] * THREADS


TOGETHER = """
import _thread, sys, time
def together(count, work):
    done, start = [False] * count, []
    def run(thread):
        while not start:
            time.sleep(0.0002)
        try:
            work(thread)
        finally:
            done[thread] = True
    for thread in range(count):
        _thread.start_new_thread(run, (thread,))
    start.append(True)
    for _ in range(6000):
        if all(done):
            return
        time.sleep(0.01)
    sys.exit("a thread did not finish")
"""

TARGETS = ["cpython", "current-bundle", "x86-bundle", "cpython-small", "current-small"]


@pytest.mark.parametrize("target", TARGETS)
def test_threads_wait_for_a_slow_stream(target):
    script = """
from lite.log import Logger
class Slow:
    lines = 0
    def write(self, data):
        time.sleep(0.003)
        self.lines += b"ERROR" in data
sink = Slow()
log = Logger("app", 0, sink)
together(2, lambda thread: [log.error("%d", i) for i in range(100)])
print(sink.lines, log.dropped)
"""
    assert run(target, TOGETHER + script) == b"200 0\n"


@pytest.mark.parametrize("target", TARGETS)
def test_sixteen_threads_lose_nothing_on_a_file_that_they_also_flush(target, tmp_path):
    script = f"""
from lite.log import Logger
from lite.log.file import RotatingFile
sink = RotatingFile({str(tmp_path / "log")!r}, limit=1000000, batch=200)
log = Logger("app", 0, sink)
def work(thread):
    for i in range(50):
        log.info("%d %d", thread, i)
        if i % 10 == 9:
            sink.flush()
together(16, work)
sink.flush()
print(log.dropped, sink.dropped)
"""
    assert run(target, TOGETHER + script) == b"0 0\n"
    expected = [f"[app][INFO] {thread} {i}" for thread in range(16) for i in range(50)]
    assert sorted((tmp_path / "log").read_text().splitlines()) == sorted(expected)


@pytest.mark.parametrize("target", ["cpython", "current-bundle", "current-small"])
def test_a_thread_gives_up_once_on_a_sink_that_is_stuck(target):
    script = """
from lite.log import Logger
class Stuck:
    def write(self, data):
        state.append("stuck")
        while "free" not in state:
            time.sleep(0.01)
        sys.stdout.write(data.decode())
state = []
log = Logger("app", 0, Stuck())
def work(thread):
    if thread:
        return log.info("first")
    while not state:
        time.sleep(0.01)
    for i in range(20):
        log.info("%d", i)
    state.append("free")
together(2, work)
"""
    lines = run(target, TOGETHER + script).decode().splitlines()
    count = 7 if target.endswith("small") else 16
    waiting = [f"[app][INFO] {i}" for i in range(count)]
    assert lines == ["[app][INFO] first", *waiting, f"[lite][WARNING] {20 - count} records dropped"]


@pytest.mark.parametrize("target", ["cpython", "current", "current-bundle", "current-small"])
def test_threads_may_make_their_first_loggers_at_once(target):
    script = """
import lite.log
class Sink:
    lines = 0
    def write(self, data):
        self.lines += 1
sink = Sink()
def work(thread):
    lite.log.Logger("own", 0, sink, size=100 + 50 * thread).info("x" * 90)
    shared = lite.log.get_logger("shared %d" % thread)
    shared.set_sink(sink)
    shared.error("y")
together(8, work)
print(sink.lines)
"""
    for _ in range(3):
        assert run(target, TOGETHER + script) == b"16\n"


def test_hundreds_of_real_ctrl_cs_leave_logging_alive_in_every_thread():
    script = """
import io, signal
from lite.log import Logger
from lite.log.ring import Ring
stream, ring = io.BytesIO(), Ring(bytearray(300))
log = Logger("app", 0, stream)
log.add_sink(ring)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for press in range(1000):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.0002 + press * 1e-6)
        while True:
            log.info("%d", press)
            ring.drain(stream)
    except KeyboardInterrupt:
        pass
together(1, lambda thread: log.info("alive"))
ring.drain(stream)
print(stream.getvalue().count(b"alive"))
"""
    assert run("cpython", TOGETHER + script) == b"2\n"
