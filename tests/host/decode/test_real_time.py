"""`lite decode --time`: real times from the anchors of `lite.log.clock`, and none where there is doubt."""

import io
import json
import os
import subprocess
import sys
from datetime import datetime, timezone

import pytest

from lite._base.clock import ticks_ms
from lite.log import Logger
from lite.log.clock import Clock
from lite.log.ring import Ring
from tests.host.decode.test_command import COMMAND, next_line

NOON = 1798286400  # of 26 December 2026
DAY = 86400
WRAP = 2**30 / 1000
STARTED = "0.010 [app][INFO] clock: started"
SAVED = "[app][INFO] clock: log saved"
LOSS = "[lite][WARNING] 3 records dropped"
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (1024 if sys.platform == "darwin" else 1))
"""


def anchor(uptime, after_noon):
    return f"{uptime:.3f} [app][INFO] clock: uptime {uptime:.3f}, unix {NOON + after_noon:.3f}"


def quoted(line):
    return "6.000 [app][INFO] radio got " + line.replace("[app]", "[node7]")


def log(*items):
    """A number is a record at that uptime."""
    lines = [item if isinstance(item, str) else f"{item:.3f} [app][ERROR] x" for item in items]
    return "".join(line + "\n" for line in lines).encode()


def times(output):
    """Of the errors, in seconds after noon."""
    found = [each for each in map(json.loads, output.splitlines()) if each.get("level") == "ERROR"]
    stamps = [each["real_time"] for each in found]
    noon = datetime.fromtimestamp(NOON, timezone.utc)
    return [
        stamp and (datetime.fromisoformat(stamp.replace("Z", "+00:00")) - noon).total_seconds()
        for stamp in stamps
    ]


CASES = {
    "before and after an anchor": ([STARTED, 1, anchor(5, 0), 7.5], [-4, 2.5]),
    "no anchor": ([STARTED, 1, 2], [None, None]),
    "a wrap after the anchor": ([anchor(WRAP - 10, 0), WRAP - 1, 2], [9, 12]),
    "a wrap before the anchor": ([WRAP - 1, 2, anchor(3, 0)], [-4, -1]),
    "three wraps": (
        [anchor(0, 0), *[hour * 3600 % WRAP for hour in range(900)]],
        [hour * 3600 for hour in range(900)],
    ),
    "threads out of order": ([anchor(WRAP - 1, 0), 0.01, WRAP - 0.01, 0.02], [1.01, 0.99, 1.02]),
    "a reset with a later uptime": ([anchor(0.005, 0), STARTED, 9], [None]),
    "a reset just before the wrap": ([anchor(WRAP - 1, 0), STARTED, 9], [None]),
    "a reset in mid-line": ([anchor(1, 0), "2.000 [app][INF\xff[app][INFO] clock: started", 9], [None]),
    "a reset that is not announced": ([anchor(50, 0), 60, 2, 70], [10, None, None]),
    "an anchor of the next run": ([0.001, STARTED, 2, anchor(5, 0)], [None, -3]),
    "each run by its own anchor": ([anchor(5, 0), 6, STARTED, 1, anchor(2, DAY), 7], [1, DAY - 1, DAY + 5]),
    "a crash log after the lines that it repeats": ([anchor(5, 0), 9, LOSS, 8, 9, anchor(10, 5)], [4, 3, 4]),
    "a loss could hide a reset": ([1, LOSS, anchor(5, 0), 6, LOSS, 7], [None, 1, None]),
    "anchors that agree rule one out": ([anchor(5, 0), LOSS, 7, 99, LOSS, anchor(9, 4)], [2, None]),
    "anchors that disagree do not": ([anchor(5, 0), LOSS, 7, LOSS, anchor(9, 60)], [None]),
    "a silence that hides a wrap": ([anchor(5, 0), 6, anchor(7, WRAP + 2), 8], [None, WRAP + 3]),
    "a long silence at the wrap": ([anchor(WRAP - 2 * DAY, 0), 5], [None]),
    "a clock that is put right": ([anchor(50, 0), 51, anchor(52, 30), 53], [1, 31]),
    "anchors that tell of an unseen reset": ([anchor(5, 0), 6, anchor(7, 30), 8], [None, 31]),
    "saved rings in a row": ([1, SAVED, 2, anchor(5, 0), SAVED, 6, SAVED], [None, -3, None]),
    "a run that goes on after a save": ([anchor(5, 0), SAVED, anchor(5, 0), 6], [1]),
    "an anchor that was cut": ([anchor(5, 0)[:-2] + "...", 6], [None]),
    "a quoted anchor": ([anchor(5, 0), quoted(anchor(6, -DAY)), 7], [2]),
    "only a quoted anchor": ([quoted(anchor(6, -DAY)), 7], [None]),
    "a printed quotation": ([anchor(5, 0), "radio got " + anchor(6, -DAY), 7], [2]),
    "another board's anchor as a message": ([anchor(5, 0), "6.000" + anchor(99, -DAY)[6:], 7], [2]),
    "a quoted start": ([anchor(5, 0), quoted(STARTED), "got [node7][INFO] clock: started", 7], [2]),
    "a quoted end of a saved ring": ([anchor(5, 0), quoted(SAVED), 7], [2]),
    "a reset in mid-message": ([anchor(1, 0), "2.000 [app][INFO] ste" + STARTED, 9], [None]),
    "a reset in mid-line before any anchor": ([1, "2.000 [app][IN" + STARTED, anchor(5, 0)], [None]),
    "a line with no timestamp": ([anchor(5, 0), "[app][ERROR] x"], [None]),
}


@pytest.mark.parametrize("case", CASES)
def test_which_records_get_which_time(decode, case):
    items, wanted = CASES[case]
    assert times(decode(log(*items), "--time", "utc", "--json").out) == pytest.approx(wanted, abs=1e-4)


def test_the_time_replaces_the_uptime_and_a_hidden_anchor_counts(decode):
    data = log("[12:00:01] 4.000 [app][ERROR] x", anchor(5, 0), "a print", "[b][ERROR] y", STARTED, 1, 2)
    out, err = decode(data, "--time", "utc", "--level", "error")
    assert out.splitlines()[:2] == ["2026-12-26T11:59:59.000Z [app][ERROR] x", "a print"]
    assert out.endswith("[b][ERROR] y\n" + log(1, 2).decode())
    assert err == (
        "lite decode: records with no real time: 1 (their logger needs timestamp=True)\n"
        "lite decode: records with no real time: 2 (no anchor from lite.log.clock reaches them)\n"
    )


def test_times_come_only_on_request(decode):
    data = log(anchor(5, 0), 6)
    assert decode(data) == (data.decode(), "") and "real_time" not in decode(data, "--json").out


def test_local_time():
    environment = {**os.environ, "TZ": "XYZ-5:30"}
    out = subprocess.check_output([*COMMAND, "--time", "local"], input=log(6, anchor(6, 0)), env=environment)
    assert out.startswith(b"2026-12-26T17:30:00.000+05:30 [app][ERROR] x\n")


def exported():
    """A frame each for: the start, an error, the anchor, and three more errors."""
    ring, stream = Ring(bytearray(2048)), io.BytesIO()
    logger = Logger("app", sink=ring)
    clock = Clock(logger)
    logger.error("x")
    clock.anchor(NOON)
    for _ in range(3):
        logger.error("x")
    Clock(Logger("app", sink=io.BytesIO()))  # so that no later test's file repeats the anchor
    while ring.export(stream, 1):
        pass
    return stream.getvalue().splitlines(keepends=True)


def test_frames_need_no_timestamp_and_a_lost_one_is_a_break(decode):
    frames = exported()
    assert times(decode(b"".join(frames), "--time", "utc", "--json").out) == pytest.approx([0] * 4, abs=60)
    del frames[-2]
    found = times(decode(b"".join(frames), "--time", "utc", "--json").out)
    assert [time is None for time in found] == [False, False, True]


def test_a_pipe_s_records_wait_for_an_anchor_many_chunks_later(tmp_path):
    (tmp_path / "log").write_bytes(log(*range(9000), anchor(9000, 0)))
    with subprocess.Popen(["cat", tmp_path / "log"], stdout=subprocess.PIPE) as cat:
        out = subprocess.check_output([*COMMAND, "--time", "utc", "--json"], stdin=cat.stdout)
    assert times(out) == list(range(-9000, 0))


def test_an_anchor_dates_any_number_of_records_before_it_in_bounded_memory(tmp_path):
    def first_line_and_kilobytes(count):
        padding = b"1.000 [app][DEBUG] " + b"x" * 300 + b"\n"
        (tmp_path / "log").write_bytes(log(1) + padding * count + log(anchor(5, 0)))
        command = [*COMMAND, tmp_path / "log", "--time", "utc", "--level", "error"]
        line, kilobytes = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command]).splitlines()
        return line.decode(), int(kilobytes)

    (_, small), (line, large) = first_line_and_kilobytes(1), first_line_and_kilobytes(110_000)
    assert line == "2026-12-26T11:59:56.000Z [app][ERROR] x"
    assert large - small < 20_000  # the lines alone are 35 MB


def test_a_quoted_anchor_in_a_frame(decode):
    ring, stream = Ring(bytearray(512)), io.BytesIO()
    logger = Logger("app", sink=ring)
    logger.info("radio got %s", anchor((ticks_ms() % 2**30) / 1000, 0))
    logger.error("x")
    ring.export(stream)
    assert times(decode(stream.getvalue(), "--time", "utc", "--json").out) == [None]


def test_a_live_record_does_not_wait_for_ever(start):
    process = start("--time", "utc", "--level", "error")
    process.stdin.write(log(1))
    assert next_line(process.stdout) == "1.000 [app][ERROR] x"
    process.stdin.write(log(anchor(5, 0), 6))
    assert next_line(process.stdout) == "2026-12-26T12:00:01.000Z [app][ERROR] x"
    assert b"no real time: 1 (a live record waits only 0.5 s for its anchor" in process.communicate()[1]
