"""`lite decode` on a crash log: a ring's buffer in a file, on this machine or on a board."""

import io
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lite.host.cli import main
from lite.log import Logger, flash
from lite.log.clock import Clock
from lite.log.ring import Ring
from tests.harness.pty_board import Board
from tests.host.decode.conftest import COMMAND
from tests.host.decode.test_command import CAPTURE
from tests.host.decode.test_real_time import NOON, times

# Saved by the first release. Every later one must decode them so: never make them again.
CASES = Path(__file__).parents[2] / "cases/ring"
SAVED = (CASES / "v1.bin").read_bytes()
LINES = """\
12.345 [app][INFO] step 7 took 1.50 ms
[net][ERROR][2] -100000 None True b'\\x00' é
[net][WARNING] [1, 2]
"""
STOPPED = "lite decode: the board's program is stopped: reset the board to start it again\n"
RECORD_SIZE = 36  # of those that `steps` logs


def steps(count, size=400):
    ring = Ring(bytearray(size))
    log = Logger("app", level=0, sink=ring)
    for step in range(count):
        log.info("step %d.", step)
    return ring


def numbers(out):
    return [int(step) for step in re.findall(r"step (\d+)", out)]


def test_version_1(decode):
    assert decode(SAVED) == (LINES, "")


def test_version_1_from_a_board_with_single_floats(decode):
    out, err = decode((CASES / "v1.float32.bin").read_bytes())
    assert not err and out.splitlines()[-2:] == [
        "[app][INFO] step 8 took 2.67 ms",
        "[app][ERROR] 0.1 0.100000001 -3.4028235e+38",
    ]


def test_filters_and_json(decode):
    assert decode(SAVED, "--name", "net", "--level", "error").out == LINES.splitlines(keepends=True)[1]
    first = json.loads(decode(SAVED, "--json").out.splitlines()[0])
    assert (first["time"], first["format"], first["values"]) == (12.345, "step %d took %.2f ms", [7, 1.5])


def test_each_run_is_dated_by_its_own_anchor(decode, tmp_path):
    path = str(tmp_path / "crash.bin")
    for now in NOON, None, NOON + 5000:
        ring = Ring.recover(flash.load(bytearray(2048), path))
        log = Logger("app", sink=ring)
        clock = Clock(log)
        log.error("x")
        assert now is None or clock.anchor(now)
        assert flash.save(ring.buffer, path)
    Clock(Logger("app", sink=io.BytesIO()))  # so that no later test's file repeats the anchor
    found = times(decode(Path(path).read_bytes(), "--time", "utc", "--json").out)
    assert found == pytest.approx([0, None, 5000], abs=60)


def test_a_line_is_not_cut(decode):
    ring = Ring(bytearray(128))
    Logger("app", sink=ring, size=1024).info("%500d|", 7)
    assert decode(ring.buffer).out == f"[app][INFO] {7:500}|\n"


def test_a_ring_larger_than_one_read(decode):
    ring, stream = Ring(bytearray(70_000)), io.BytesIO()
    log = Logger("app", sink=ring, size=1024)
    for step in range(100):
        log.info("%d %s", step, "x" * 900)
    out, err = decode(ring.buffer)
    Ring.recover(ring.buffer).drain(stream)
    assert (out, err) == (stream.getvalue().decode(), "") and out.count("\n") > 70


def test_what_is_left_of_old_records_is_not_damage(decode):
    chance = random.Random(1)
    ring = Ring(bytearray(600))
    log = Logger("app", sink=ring)
    for _ in range(300):
        log.info("%d %s", chance.choice([0xB1, 0x2001B1, 7]), "±" * chance.randrange(20))
        if len(ring) > 3 and chance.random() < 0.2:
            ring.drain(io.BytesIO(), 2)
        assert decode(ring.buffer).err == ""


@pytest.mark.parametrize("count", [5, 15], ids=["not yet full", "wrapped"])
def test_a_damaged_byte_costs_its_record_and_is_reported(decode, count):
    whole = bytes(steps(count).buffer)
    kept = numbers(decode(whole).out)
    for offset in range(len(kept) * RECORD_SIZE):
        damaged = bytearray(whole)
        damaged[offset] ^= 0x44
        out, err = decode(damaged)
        assert len(numbers(out)) == len(kept) - 1 and set(numbers(out)) < set(kept)
        start = offset - offset % RECORD_SIZE
        assert err.startswith(f"lite decode: the record at byte {start} is ") and err.count("\n") == 1


def test_a_cut_file_gives_its_whole_records_and_says_so(decode):
    whole = bytes(steps(5).buffer)
    for size in range(RECORD_SIZE, 5 * RECORD_SIZE):
        count, extra = divmod(size, RECORD_SIZE)
        out, err = decode(whole[:size])
        assert numbers(out) == list(range(count))
        assert (f"the record at byte {size - extra} is cut short" in err) == (extra > 0)


def drained():
    ring = steps(15)
    ring.drain(io.BytesIO())
    return ring.buffer


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (drained(), [], "it was drained or exported before it was saved"),
        (SAVED[:40], [], "every record in it is cut or damaged"),
        (b"\r\n" + SAVED, [], "copy it with mpremote cp"),
        (SAVED, ["--follow"], "leave out --follow"),
    ],
    ids=["drained", "cut", "shifted", "followed"],
)
def test_a_crash_log_that_cannot_be_read(tmp_path, capsys, data, options, cause):
    (tmp_path / "crash.bin").write_bytes(data)
    assert main(["decode", str(tmp_path / "crash.bin"), *options]) == 2
    out, err = capsys.readouterr()
    assert not out and "crash.bin is a crash log" in err and cause in err


def test_a_capture_with_a_ring_s_bytes_in_it_is_still_a_capture(decode):
    assert decode(CAPTURE + SAVED).out.startswith(decode(CAPTURE).out)


def test_from_a_pipe_and_with_no_other_package():
    root = Path(__file__).parents[3]
    bare = [sys.executable, "-S", *COMMAND[1:]]
    assert subprocess.check_output(bare, input=SAVED, cwd=root).decode() == LINES


def test_files_on_a_board_are_read_and_left_there(tmp_path, capsys):
    (tmp_path / "crash.bin").write_bytes(SAVED)
    (tmp_path / "app.log").write_text("[a][INFO] x\n[a][ERROR] y\n")
    with Board(tmp_path) as board:
        assert main(["decode", ":crash.bin", "--port", board.port]) == 0
        assert capsys.readouterr() == (LINES, STOPPED)
        assert main(["decode", ":app.log", "--port", board.port, "--level", "error"]) == 0
        assert capsys.readouterr() == ("[a][ERROR] y\n", STOPPED)
        assert main(["decode", ":gone.bin", "--port", board.port]) == 2
        assert "gone.bin on the board: No such file" in capsys.readouterr().err
    assert (tmp_path / "crash.bin").read_bytes() == SAVED
