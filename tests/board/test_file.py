"""The rotating file on the interpreter's own filesystem. test_file_disks.py has littlefs and FAT."""

import os
from array import array

import pytest
from support import MICROPYTHON, need, no_heap, read_file, scratch_path

from lite.log import INFO, Logger
from lite.log import file as file_module
from lite.log.file import RotatingFile
from lite.log.ring import Ring
from lite.string import String
from lite.vector import Vector


def path():
    return scratch_path("rotating.log")


def names():
    return sorted(name for name in os.listdir(scratch_path("")) if name.startswith("rotating.log"))


def contents():
    """The files' bytes, oldest first."""
    return [read_file(scratch_path(name)) for name in reversed(names())]


def start(existing=b"", **options):
    for name in names():
        os.remove(scratch_path(name))
    with open(path(), "wb") as file:
        file.write(existing)
    sink = RotatingFile(path(), **options)
    return sink, Logger("app", level=INFO, sink=sink)


def lines(first, stop):
    return b"".join(b"[app][INFO] record %04d\n" % n for n in range(first, stop))


def test_lines_wait_for_a_full_batch():
    _, log = start(batch=100)
    for n in range(4):
        log.info("record %04d", n)
    assert contents() == [b""]
    log.info("record %04d", 4)
    assert contents() == [lines(0, 5)]


def test_an_error_or_a_request_syncs_the_batch():
    sink, log = start()
    log.warning("hot")
    assert contents() == [b""]
    log.error("too hot")
    assert contents() == [b"[app][WARNING] hot\n[app][ERROR] too hot\n"]
    log.info("cool")
    assert contents()[0].endswith(b"too hot\n")
    sink.flush()
    assert contents()[0].endswith(b"too hot\n[app][INFO] cool\n")


def test_no_batch_syncs_every_line():
    _, log = start(batch=0)
    log.warning("hot")
    assert contents() == [b"[app][WARNING] hot\n"]


@pytest.mark.parametrize("limit, batch", [(128, 0), (500, 1024), (701, 100), (1000, 333)])
def test_rotation_keeps_the_newest_whole_lines_within_the_limit(limit, batch):
    sink, log = start(limit=limit, batch=batch)
    for n in range(120):
        log.info("record %04d", n)
        assert sum(map(len, contents())) <= limit
    sink.flush()
    parts = contents()
    assert len(parts) == 2
    assert all(part.endswith(b"\n") for part in parts)
    assert all(len(part) > limit // 2 - 28 for part in parts[:-1])
    kept = b"".join(parts)
    assert kept == lines(120 - kept.count(b"\n"), 120)
    assert sink.dropped == log.dropped == 0


def test_the_next_boot_appends():
    sink, log = start(lines(0, 3), limit=200)
    log.info("record %04d", 3)
    log.info("record %04d", 4)
    sink.flush()
    assert contents() == [lines(0, 4), lines(4, 5)]


@pytest.mark.parametrize("limit, expected", [(1000, 1), (128, 2)])
def test_a_torn_line_is_marked_and_does_not_merge_with_the_next(limit, expected):
    _, log = start(lines(0, 2) + b"[app][IN", limit=limit)
    log.error("boot")
    parts = contents()
    assert b"".join(parts) == lines(0, 2) + b"[app][IN...\n[app][ERROR] boot\n"
    assert len(parts) == expected and parts[0].endswith(b"\n")


def test_a_file_removed_by_the_user_starts_again():
    _, log = start(lines(0, 3))
    os.remove(path())
    log.error("again")
    assert contents() == [b"[app][ERROR] again\n"]


def test_write_takes_bytes_and_text_as_they_are():
    sink, log = start()
    assert sink.write(b"~1frame^\n") == 9
    assert sink.write("añ") == 3
    sink.flush()
    assert sink.write(memoryview(b"b\n")) == 2
    log.error("done")
    assert contents() == ["~1frame^\nañb\n[app][ERROR] done\n".encode()]


def test_write_takes_every_byte_of_a_wider_buffer():
    sink, _ = start()
    samples = array("h", [0x6261, 0x6463])
    vector = Vector(typecode="h")
    vector.append(0x0A65)
    given = samples, memoryview(samples), memoryview(samples)[1:], memoryview(array("b", [-61, -87])), vector
    assert [sink.write(data) for data in given] == [4, 4, 2, 2, 2]
    sink.flush()
    assert contents() == ["abcdabcdcdée\n".encode()]


def test_write_takes_the_text_of_a_string():
    sink, _ = start()
    text = String("añ\n")
    text.reserve(40)
    assert sink.write(text) == 4
    sink.flush()
    assert contents() == ["añ\n".encode()]


@pytest.mark.parametrize("data", [7, None, [104, 105]])
def test_write_refuses_what_has_no_bytes(data):
    with pytest.raises(TypeError):
        start()[0].write(data)


@pytest.mark.parametrize("limit, files", [(4000, 1), (1200, 2)])
def test_a_line_longer_than_the_batch_or_a_file(limit, files):
    sink, _ = start(limit=limit, batch=16)
    sink.write(b"x" * 1000 + b"\n")
    assert b"".join(contents()) == b"x" * 1000 + b"\n"
    assert len(contents()) == files and sink.dropped == 0


def test_a_line_joins_the_batch_with_no_heap():
    sink, log = start()
    view = memoryview(b"view\n")
    with no_heap:
        log.info("record %04d", 0)
        sink.write(b"frame\n")
        sink.write(view)
    sink.flush()
    assert contents() == [lines(0, 1) + b"frame\nview\n"]


@pytest.mark.skipif(not MICROPYTHON, reason="only MicroPython can lock its heap")
def test_an_error_with_the_heap_locked_is_synced_by_the_next_line():
    sink, log = start()
    with no_heap:
        log.error("from an interrupt")
        sink.flush()
    assert contents() == [b""] and isinstance(sink.error, MemoryError)
    log.info("later")
    assert sink.error is None
    assert contents() == [b"[app][ERROR] from an interrupt\n[app][INFO] later\n"]
    assert sink.dropped == log.dropped == 0


@pytest.mark.skipif(not MICROPYTHON, reason="only MicroPython can lock its heap")
def test_lines_past_the_reserve_are_refused_and_counted():
    sink, log = start(batch=100)
    with no_heap:
        for n in range(40):
            log.info("record %04d", n)
        taken = sink.write(b"a frame that does not fit\n")
    assert (log.dropped, sink.dropped, taken) == (15, 0, 0)  # 612 bytes hold 25 lines
    log.info("record %04d", 40)
    sink.flush()
    assert contents() == [lines(0, 25) + b"[lite][WARNING] 15 records dropped\n" + lines(40, 41)]


@pytest.mark.skipif(not MICROPYTHON, reason="CPython has no scheduler")
def test_the_line_of_a_hard_interrupt_waits_until_the_program_may_use_files():
    """A flash driver runs callbacks while the filesystem is in the middle of the program's own write."""
    sink, log = start()

    def handler(_):
        with no_heap:
            log.error("from an interrupt")

    need("micropython", "schedule").schedule(handler, None)
    for _ in range(50):
        pass
    assert contents() == [b""]
    log.info("later")
    assert contents() == [b"[app][ERROR] from an interrupt\n[app][INFO] later\n"]


class OpenHook:
    """Call `action` the next time that the sink opens its file."""

    def __init__(self, action):
        self.action = action
        file_module.open = self

    def __call__(self, name, mode):
        del file_module.open
        self.action()
        return open(name, mode)


def test_a_limit_that_is_no_int_is_refused_at_once():
    with pytest.raises(TypeError):
        RotatingFile(scratch_path("float.log"), limit=1e4)


def test_a_line_that_arrives_during_a_flush_is_kept():
    sink, log = start()
    log.info("record %04d", 0)
    OpenHook(lambda: log.error("interrupt"))
    sink.flush()
    log.info("record %04d", 1)
    assert contents() == [lines(0, 1) + b"[app][ERROR] interrupt\n" + lines(1, 2)]
    assert sink.dropped == log.dropped == 0


def test_ctrl_c_during_a_flush_loses_nothing():
    def press():
        raise KeyboardInterrupt

    sink, log = start()
    log.info("record %04d", 0)
    OpenHook(press)
    with pytest.raises(KeyboardInterrupt):
        sink.flush()
    log.info("record %04d", 1)
    sink.flush()
    assert contents() == [lines(0, 2)]


def test_ctrl_c_as_the_sync_ends_repeats_nothing():
    class Interrupted:
        def __init__(self, name, mode):
            del file_module.open
            self.file = open(name, mode)

        def __enter__(self):
            return self.file

        def __exit__(self, kind, error, traceback):
            self.file.close()
            raise KeyboardInterrupt

    sink, log = start()
    log.info("record %04d", 0)
    file_module.open = Interrupted
    with pytest.raises(KeyboardInterrupt):
        sink.flush()
    log.info("record %04d", 1)
    sink.flush()
    assert contents() == [lines(0, 2)]


def test_a_ring_drains_into_it_and_an_error_syncs():
    sink, _ = start()
    ring = Ring(bytearray(512))
    log = Logger("app", level=INFO, sink=ring)
    log.info("record %04d", 0)
    log.error("bad")
    assert ring.drain(sink) == 2
    assert contents() == [lines(0, 1) + b"[app][ERROR] bad\n"]


def test_too_small_a_limit_is_refused():
    with pytest.raises(ValueError, match="limit < 128"):
        RotatingFile(path(), limit=127)


def test_a_missing_folder_is_counted_with_its_cause():
    sink = RotatingFile(scratch_path("no/such/folder.log"))
    Logger("app", sink=sink).error("lost")
    assert sink.dropped == 1 and sink.error.errno == 2
