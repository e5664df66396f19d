"""The records that tie uptime to the wall clock. tests/host/decode/test_real_time.py decodes them."""

import io
import os

import pytest
from support import MICROPYTHON, no_heap, read_file, scratch_path, split_lines

from lite.log import ERROR, INFO, WARNING, Logger, flash
from lite.log import clock as clock_module
from lite.log.clock import Clock
from lite.log.file import RotatingFile
from lite.log.ring import Ring

NOON = 1798286400  # of 26 December 2026
DAY = 86400000


class Board:
    """`with Board(...)` stands in for `time`, which has only the functions that are named."""

    def __init__(self, functions="time_ns time gmtime", epoch=1970, unix=NOON):
        self.uptime = 5250
        start = (unix - (946684800 if epoch == 2000 else 0)) * 1000 - 5000
        known = {
            "time_ns": lambda: (start + self.uptime) * 1000000,
            "time": lambda: (start + self.uptime) // 1000,
            "gmtime": lambda seconds: (epoch, 1, 1),
        }
        for name in functions.split():
            setattr(self, name, known[name])

    def __enter__(self):
        self.real = clock_module.time, clock_module.ticks_ms
        clock_module.time, clock_module.ticks_ms = self, lambda: self.uptime % 2**30
        return self

    def __exit__(self, kind, error, traceback):
        clock_module.time, clock_module.ticks_ms = self.real
        Clock(Logger("app", sink=io.BytesIO()))  # which takes the place of the test's


def start(floor=INFO, **options):
    stream = io.BytesIO()
    clock = Clock(Logger("app", level=floor, sink=stream), **options)
    return clock, lambda: split_lines(stream.getvalue().decode())


@pytest.mark.parametrize("epoch", [1970, 2000])
@pytest.mark.parametrize("functions, ms", [("time_ns time gmtime", "250"), ("time gmtime", "000")])
def test_the_anchor_is_in_unix_time_whatever_the_epoch(epoch, functions, ms):
    with Board(functions, epoch):
        clock, lines = start()
        assert clock.anchor() is True
    assert lines() == ["[app][INFO] clock: started", "[app][INFO] clock: uptime 5.250, unix 1798286400." + ms]


@pytest.mark.parametrize("epoch, unix", [(1970, 0), (2000, 946684800), (1970, 1609459200)])
def test_a_clock_that_was_never_set_gives_no_anchor(epoch, unix):
    with Board(epoch=epoch, unix=unix):
        clock, lines = start()
        assert (clock.anchor(), clock.repeat(), clock.anchor(NOON * 1000)) == (False, False, False)
    assert lines() == ["[app][INFO] clock: started"]


@pytest.mark.parametrize("functions, steps", [("time_ns gmtime", 1), ("time gmtime", 1), ("", 3)])
def test_a_given_time_is_carried_past_wraps_of_the_ticks(functions, steps):
    with Board(functions, epoch=2000, unix=946684800) as board:
        clock, lines = start()
        assert clock.anchor(NOON)
        for _ in range(steps):
            board.uptime += 30 * DAY // steps
            assert clock.repeat()
    assert lines()[-1] == "[app][INFO] clock: uptime 444521.602, unix %d.000" % (NOON + 30 * 86400)


def test_with_this_firmware_s_own_time():
    clock, lines = start()
    assert clock.anchor(NOON)
    assert 0 <= int(lines()[-1].split("unix ")[1][:-4]) - NOON < 60
    start()


@pytest.mark.parametrize("level, options", [(ERROR, {}), (INFO, {"level": ERROR})])
def test_no_level_hides_it(level, options):
    with Board():
        clock, lines = start(level, **options)
        clock.anchor()
    assert [line[:19] for line in lines()] == ["[app][ERROR] clock:"] * 2


@pytest.mark.skipif(not MICROPYTHON, reason="only MicroPython can lock its heap")
def test_with_no_heap_it_fails_without_raising():
    with Board():
        clock, _ = start()
        clock.anchor()
        with no_heap:
            repeated = clock.repeat()
    assert repeated is False


@pytest.mark.parametrize("batch", [0, 200, 1024])
@pytest.mark.parametrize("through_ring", [False, True])
def test_each_rotated_file_gets_an_anchor(batch, through_ring):
    path = scratch_path("dated-%d-%d.log" % (batch, through_ring))
    sink, ring = RotatingFile(path, limit=3000, batch=batch), Ring(bytearray(512))
    log = Logger("app", level=WARNING, sink=ring if through_ring else sink)
    with Board() as board:
        Clock(log).anchor()
        for n in range(200):
            board.uptime += 1000
            log.warning("record %04d", n)
            ring.drain(sink)
        sink.flush()
        ring.drain(sink)
        sink.flush()
    files = read_file(path + ".1"), read_file(path)
    os.remove(path)
    assert [text.count(b"clock: uptime") for text in files] == [1, 1]
    assert b"uptime 5.250" not in b"".join(files) and sink.dropped == log.dropped == 0


def test_saving_a_ring_restates_the_anchor_that_it_has_overwritten():
    path, ring, stream = scratch_path("dated.bin"), Ring(bytearray(256)), io.BytesIO()
    log = Logger("app", level=INFO, sink=ring)
    with Board() as board:
        Clock(log).anchor()
        for n in range(20):
            log.info("step %d", n)
        board.uptime += 2000
        assert flash.save(ring.buffer, path)
    Ring.recover(flash.load(bytearray(256), path)).drain(stream)
    anchor = b"[app][INFO] clock: uptime 7.250, unix 1798286402.250\n"
    assert stream.getvalue().endswith(b"step 19\n" + anchor + b"[app][INFO] clock: log saved\n")
    ring.drain(stream)
    assert stream.getvalue().endswith(b"clock: log saved\n" + anchor)
