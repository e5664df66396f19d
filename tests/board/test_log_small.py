"""What is particular to `lite.log.small`. The tests that both loggers share set `ON_SMALL_LOG` too."""

import io
import os

import pytest
from streams import Relay, lines_in, roomy
from support import MICROPYTHON, need, no_heap, read_file, scratch_path

from lite.log import INFO
from lite.log.file import RotatingFile
from lite.log.small import Logger

ON_SMALL_LOG = True
on_micropython = pytest.mark.skipif(not MICROPYTHON, reason="CPython has no scheduler")


def messages(stream):
    return [line.split(" ", 1)[1] for line in lines_in(stream)]


def in_a_hard_interrupt(work):
    """Call `work` with the heap and the scheduler locked, and then let the logger's callback run."""

    def handler(_):
        with no_heap:
            work()

    need("micropython", "schedule").schedule(handler, None)
    for _ in range(50):
        pass


def test_a_line_has_floats_text_and_any_number_of_values():
    stream = io.StringIO()
    log = Logger("é", INFO, stream)
    log.info("%.1f °C %s %r", -21.5, [None], "x", rank=2)
    log.log("warning", "%d%d%d%d%d%d%d%d", 1, 2, 3, 4, 5, 6, 7, 8)
    assert stream.getvalue() == "[é][INFO][2] -21.5 °C [None] 'x'\n[é][WARNING] 12345678\n"


@pytest.mark.parametrize("text", ["\n", "é\r", "\x7f", "é\x85", "\u2028", "\u2029"], ids=range(6))
def test_each_kind_of_control_is_escaped_alone_and_in_a_long_line(text):
    stream = roomy()
    log = Logger("a", INFO, stream, size=40)
    log.info(text)
    log.info(text + "x" * 3000)
    escaped = repr(text.encode())[2:-1]
    assert messages(stream) == [escaped, (escaped + "x" * 26)[:26] + "..."]


def test_a_cut_never_splits_a_character_or_escapes_one():
    stream = roomy()
    log = Logger("a", INFO, stream, size=24)
    for count in range(5, 20):
        log.info("€" * count)
        assert messages(stream) == ["€€€..."]


def test_a_line_that_waits_shows_its_values_as_they_were():
    items = [1]

    def interrupt():
        if relay.writes == 1:
            log.info("%s %d%d%d%d%d %s", items, 1, 2, 3, 4, 5, items)
            items.append(2)

    relay = Relay(interrupt)
    log = Logger("a", INFO, relay)
    log.info("outer")
    assert messages(relay.stream) == ["outer", "[1] 12345 [1]"]


@on_micropython
def test_a_hard_interrupt_marks_whatever_could_change():
    stream, data, holder, error = roomy(), bytearray(b"old"), ([1],), KeyError(7)
    log = Logger("a", INFO, stream)

    def handler():
        log.info("%s %s %s %s %s %s", 1, 2.5, "s", b"b", None, True)
        log.info("%s %s %d %s %s %s", data, holder, 3, error, 5, data)
        log.info(data, rank=holder)
        log.log(25, "%s", data)
        log.exception(error)
        log.exception("%s failed: %s", "read", error)

    in_a_hard_interrupt(handler)
    mark = "<not copied>"
    assert lines_in(stream) == [
        "[a][INFO] 1 2.5 s b None True",
        "[a][INFO] %s %s 3 %s 5 %s" % (mark, mark, mark, mark),
        "[a][INFO][%s] %s" % (mark, mark),
        "[a][25] " + mark,
        "[a][ERROR] KeyError",
        "[a][ERROR] read failed: " + mark,
    ]


@on_micropython
def test_under_a_storm_the_program_runs_and_every_loss_shows():
    sent, is_storming = [0], [True]

    def interrupt():
        with no_heap:
            for _ in range(3 * is_storming[0]):  # more than the write that it interrupts gets rid of
                log.info("%d", sent[0])
                sent[0] += 1

    relay = Relay(interrupt)
    log = Logger("a", INFO, relay)
    in_a_hard_interrupt(interrupt)
    before = relay.writes
    for _ in range(500):
        pass
    assert 0 < relay.writes - before < 100
    is_storming[0] = False
    for _ in range(500):
        pass
    found = messages(relay.stream)
    numbers = [int(text) for text in found if text.isdigit()]
    reported = sum(int(text.split()[0]) for text in found if not text.isdigit())
    assert numbers == sorted(set(numbers)) and sent[0] - len(numbers) == reported == log.dropped > 0


def test_a_record_that_cannot_be_made_is_counted_and_reported():
    class Failing:
        def __bool__(self):
            raise MemoryError

    stream = roomy()
    log = Logger("a", INFO, stream, timestamp=Failing())
    log.info("lost")
    log.timestamp = False
    log.info("next")
    assert (messages(stream), log.dropped) == (["1 records dropped", "next"], 1)


def test_a_rotating_file_is_written_at_once_from_error_up():
    path = scratch_path("small.log")
    log = Logger("a", INFO, RotatingFile(path))
    log.info("waits")
    assert "small.log" not in os.listdir(scratch_path(""))
    log.error("now")
    assert read_file(path) == b"[a][INFO] waits\n[a][ERROR] now\n"
    os.remove(path)


@on_micropython
def test_the_callback_leaves_the_disk_alone():
    """A flash driver runs callbacks while the filesystem is in the middle of the program's own write."""
    path = scratch_path("small.log")
    log = Logger("a", INFO, RotatingFile(path))
    in_a_hard_interrupt(lambda: log.error("waits"))
    assert "small.log" not in os.listdir(scratch_path(""))
    log.info("later")
    assert read_file(path) == b"[a][ERROR] waits\n[a][INFO] later\n"
    os.remove(path)
