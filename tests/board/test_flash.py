"""A crash log carried across a reset in a file."""

import io

import pytest
from support import MICROPYTHON, no_heap, scratch_path

from lite.log import INFO, Logger, flash
from lite.log.ring import Ring

if MICROPYTHON:
    from ramdisk import CUT, MOUNT, Mounted, fill, power_cuts

needs_vfs = pytest.mark.skipif(not MICROPYTHON, reason="these filesystems are MicroPython's")
SIZE = 1536


def text(ring):
    stream = io.BytesIO()
    ring.drain(stream)
    return stream.getvalue()


def next_boot(path):
    return text(Ring.recover(flash.load(bytearray(SIZE), path)))


def run(name):
    """The buffer of a ring that has wrapped round, and the text that it holds."""
    ring = Ring(bytearray(SIZE))
    log = Logger(name, level=INFO, sink=ring)
    for n in range(60):
        log.info("step %d", n)
    expected = text(Ring.recover(bytearray(ring.buffer)))
    assert expected.endswith(b"[%s][INFO] step 59\n" % name.encode()) and expected.count(b"\n") > 20
    return ring.buffer, expected


def test_the_next_boot_prints_the_last_records_and_the_traceback():
    path = scratch_path("crash.bin")
    ring = Ring(bytearray(SIZE))
    log = Logger("app", level=INFO, sink=ring)
    try:
        log.info("step %d", 7)
        raise ValueError("bad sensor")
    except ValueError as error:
        log.exception(error)
        assert flash.save(ring.buffer, path) is True
    found = next_boot(path)
    assert found.startswith(b"[app][INFO] step 7\n[app][ERROR] Traceback")
    assert found.endswith(b"[app][ERROR] ValueError: bad sensor\n")


def test_saving_a_drained_ring_forgets_the_crash():
    path = scratch_path("forgotten.bin")
    buffer, expected = run("old")
    flash.save(buffer, path)
    ring = Ring.recover(flash.load(bytearray(SIZE), path))
    assert text(ring) == expected == next_boot(path)
    flash.save(ring.buffer, path)
    assert next_boot(path) == b""


def test_no_file_or_a_foreign_one_reads_as_empty():
    path = scratch_path("foreign.bin")
    assert next_boot(path) == b""
    with open(path, "wb") as file:
        file.write(bytes(range(256)) * 9)
    assert next_boot(path) == b""


@pytest.mark.skipif(not MICROPYTHON, reason="only MicroPython can lock its heap")
def test_with_no_heap_it_fails_without_raising():
    buffer, path = bytearray(SIZE), scratch_path("locked.bin")
    with no_heap:
        saved = flash.save(buffer, path)
    assert saved is False


@needs_vfs
@pytest.mark.parametrize("kind", ["littlefs", "fat"])
def test_a_power_cut_leaves_the_old_log_or_the_new(kind):
    (old, old_text), (new, new_text) = run("old"), run("new")
    found = []
    with Mounted(kind) as disk:
        assert flash.save(old, MOUNT + "/crash.bin")
        assert next_boot(MOUNT + "/crash.bin") == old_text
        for _ in power_cuts(kind, disk, lambda: flash.save(new, MOUNT + "/crash.bin")):
            image = flash.load(bytearray(SIZE), CUT + "/crash.bin")
            found.append("old" if image == old else "new" if image == new else "neither")
        assert next_boot(MOUNT + "/crash.bin") == new_text
    switch = found.index("new")
    assert switch > 3 and found == ["old"] * switch + ["new"] * (len(found) - switch)


@needs_vfs
def test_a_second_power_cut_spares_the_draft_that_the_first_left_alone():
    (old, _), (new, _) = run("old"), run("new")
    with Mounted("fat") as disk:
        with open(MOUNT + "/crash.bin~", "wb") as draft:
            draft.write(old)
        for _ in power_cuts("fat", disk, lambda: flash.save(new, MOUNT + "/crash.bin")):
            assert flash.load(bytearray(SIZE), CUT + "/crash.bin") in (old, new)


@needs_vfs
@pytest.mark.parametrize("kind", ["littlefs", "fat"])
def test_a_full_disk_leaves_the_old_log(kind):
    old, old_text = run("old")
    with Mounted(kind):
        flash.save(old, MOUNT + "/crash.bin")
        fill(spare=300)
        assert flash.save(run("new")[0], MOUNT + "/crash.bin") is False
        assert next_boot(MOUNT + "/crash.bin") == old_text
