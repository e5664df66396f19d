"""A program that leaks until it dies still gets its traceback to the disk."""

import re

import pytest

from tests.harness import manual, targets
from tests.harness.toolchain import ROOT

TARGETS = ["x86", "x86-bundle", "arm-bundle"]

# littlefs is set up as on a Pico, where an open file takes 1.1 kB in one piece.
PRELUDE = """
import gc, os, sys, vfs
from ramdisk import RamDisk

class Flash(RamDisk):
    def ioctl(self, operation, argument):  # a real driver takes no 4 kB of heap to erase a block
        return 0 if operation == 6 else RamDisk.ioctl(self, operation, argument)

def mount(kind):
    if kind == "littlefs":
        disk = Flash(4096, bytearray(b"\\xff" * (16 * 4096)))
        vfs.VfsLfs2.mkfs(disk, progsize=256)
        vfs.mount(vfs.VfsLfs2(disk, progsize=256), "/ram")
    else:
        disk = RamDisk(512, bytearray(64 * 1024))
        vfs.VfsFat.mkfs(disk)
        vfs.mount(vfs.VfsFat(disk), "/ram")
    os.chdir("/ram")

kept = crumbs = None

def leak():
    global kept
    while True:
        kept = [kept]

def fill():
    global kept
    while True:
        kept = (kept,)

def exhausted():
    try:
        leak()
    except MemoryError:
        fill()

def fragmented():
    global kept, crumbs
    try:
        while True:
            kept, crumbs = (kept,), (crumbs,)
    except MemoryError:
        crumbs = None
    bytearray(500)

def creep(sink):
    global kept
    while gc.mem_free() > 6000:
        kept = (kept, bytearray(200))
    while True:
        kept = (kept, bytearray(40))
        sink.write(b"#")
        sink.flush()

def heal():
    global kept
    while kept:  # link by link: a stale pointer would hold a whole chain
        kept = kept[0]
    gc.collect()
"""
FAULTS = {"leak": "leak", "exhausted": "fill", "fragmented": "fragmented"}  # and where each ends

FILE = """
from lite.log import Logger
from lite.log.file import RotatingFile

def run(fault):
    sink = RotatingFile("app.log")
    log = Logger("app", level=20, sink=sink)
    for _ in range(rounds):
        try:
            log.info("step %d", 7)
            fault()
        except MemoryError as error:
            log.exception(error)
            log.info("the end")
            sink.flush()
    heal()
    assert (sink.error, sink.dropped, log.dropped) == (None, 0, 0), (sink.error, sink.dropped, log.dropped)
    with open("app.log") as file:
        print(file.read(), end="")

mount(kind)
run(fault)
"""


AROUND_THE_RECIPE = """
import lite.log.flash, lite.log.ring  # before `time` is replaced

class StandIn:
    def main(log):
        log.info("step %d", 7)
        fault()

    def sleep(seconds):
        pass

    def reset():
        heal()
        Ring.recover(flash.load(bytearray(2048))).drain(sys.stdout)

sys.modules["app"] = sys.modules["time"] = sys.modules["machine"] = StandIn
mount(kind)
"""

TASK = """
mount("littlefs")  # before compiling lite's source leaves no block large enough for the disk
import asyncio
from lite.log import Logger, flash
from lite.log.clock import Clock
from lite.log.ring import Ring
from lite.log.tasks import log_exceptions

ring = Ring(bytearray(1024))
log = Logger("app", sink=ring)
saved = [None]

def save():
    saved[0] = flash.save(ring.buffer)
    heal()

async def poll():
    fault()

async def main():
    Clock(log).anchor(1798286400)
    log_exceptions(log, save)
    asyncio.create_task(poll())
    for _ in range(5):
        await asyncio.sleep_ms(0)

asyncio.run(main())
assert saved[0]
Ring.recover(flash.load(bytearray(1024))).drain(sys.stdout)
"""


def run(target, script):
    done = targets.run(target, "-c", PRELUDE + script, heap="300K")
    return (done.stdout + done.stderr).decode()


def traceback_in(function):
    return (
        r"\[app\]\[INFO\] step 7\n\[app\]\[ERROR\] Traceback.*\n(?:.*File.*\n)*"
        rf".*File .* in {function}\n\[app\]\[ERROR\] MemoryError: memory allocation.*\n"
    )


def the_manual_s_recipe():
    return next(block.text for block in manual.blocks(ROOT / "docs/crash-logs.md") if "import" in block.text)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["littlefs", "fat"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_manual_s_recipe_saves_the_traceback(target, kind, fault):
    found = run(target, f"kind, fault = {kind!r}, {fault}" + AROUND_THE_RECIPE + the_manual_s_recipe())
    assert re.fullmatch(traceback_in(FAULTS[fault]), re.sub(r"(?m)^[\d.]+ ", "", found))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["littlefs", "fat"])
@pytest.mark.parametrize("fault, rounds", [("leak", 1), ("fragmented", 1), ("exhausted", 2)])
def test_the_file_gets_the_traceback_each_time_that_the_leak_goes_on(target, kind, fault, rounds):
    found = run(target, f"kind, fault, rounds = {kind!r}, {fault}, {rounds}" + FILE)
    assert re.fullmatch(rf"(?:{traceback_in(FAULTS[fault])}\[app\]\[INFO\] the end\n){{{rounds}}}", found)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["littlefs", "fat"])
def test_writes_during_a_slow_leak_leave_enough_for_the_traceback(target, kind):
    script = FILE.replace("fault()", "fault(sink)")
    found = run(target, f"kind, fault, rounds = {kind!r}, creep, 1" + script)
    assert found.count("#") > 30
    assert re.fullmatch(traceback_in("creep") + r"\[app\]\[INFO\] the end\n", found.replace("#", ""))


@pytest.mark.parametrize("target", ["x86", "x86-bundle"])  # the ARM interpreter has no asyncio
@pytest.mark.parametrize("fault", ["leak", "exhausted"])
def test_a_task_that_takes_the_whole_heap_is_named_and_dated(target, fault):
    found = run(target, f"fault = {fault}" + TASK)
    # The interpreter leaves out each frame that finds no room, so either of the task's two may be named.
    assert re.search(rf"(?s)ERROR.*\b(poll|{fault})\b.*clock: uptime.*log saved\n$", found), found
    assert "MemoryError" in found and "StopIteration" not in found
