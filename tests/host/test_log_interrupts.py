"""Interrupt the logger at every bytecode boundary, with CPython's opcode tracing."""

import contextlib
import dis
import itertools
import sys

import pytest
from streams import Relay, drained, lines_in, roomy

from lite.fmt import _printer, format_into
from lite.log import INFO, Logger, _channel
from lite.log.ring import Ring
from tests.harness import interrupts
from tests.harness.interrupts import traced

BIG = 2e16  # a float with a short way to its digits, as the work grows with the square of the way


def at_every_boundary(prepare):
    assert interrupts.at_every_boundary(prepare) > 500, "tracing saw too few opcodes"


def test_an_interrupt_inside_a_line_keeps_both():
    def prepare():
        relay = Relay()
        log = Logger("a", INFO, relay)

        def check():
            assert sorted(lines_in(relay.stream)) == ["[a][ERROR] 0.25", "[a][INFO] 2e+16"]
            assert (relay.writes, log.dropped) == (2, 0)

        return lambda: log.info("%.0e", BIG), lambda: log.error("%g", 0.25), check

    at_every_boundary(prepare)


def test_an_interrupt_inside_a_record_keeps_both_as_the_ring_wraps():
    def prepare():
        ring = Ring(bytearray(100))  # three records
        log = Logger("a", INFO, ring)
        for i in range(3):
            log.info("%d", i)

        def check():
            recovered = drained(Ring.recover(bytearray(ring.buffer)))
            notice, *lines = drained(ring)
            assert (notice, lines) == ("[lite][WARNING] 2 records dropped", recovered)
            assert sorted(lines) == ["[a][INFO] 2", "[a][INFO] 3", "[a][INFO] 4"]

        return lambda: log.info("%d", 3), lambda: log.info("%d", 4), check

    at_every_boundary(prepare)


def test_an_interrupt_inside_a_drain_loses_nothing():
    def prepare():
        ring, stream = Ring(bytearray(100)), roomy(0)
        log = Logger("a", INFO, ring)
        log.info("x")
        log.add_sink(stream)

        def check():
            ring.drain(stream)
            assert sorted(lines_in(stream)) == ["[a][ERROR] y", "[a][ERROR] y", "[a][INFO] x"]

        return lambda: ring.drain(stream), lambda: log.error("y"), check

    at_every_boundary(prepare)


def test_an_interrupt_inside_the_formatter_spoils_neither_text():
    def prepare():
        outer, inner = bytearray(9), bytearray(6)

        def check():
            assert (outer, inner) == (b"-2e+16 ff", b"0.25 9")

        return (
            lambda: format_into(outer, "%.0e %x", -BIG, 255),
            lambda: format_into(inner, "%g %d", 0.25, 9),
            check,
        )

    at_every_boundary(prepare)


@pytest.mark.parametrize("sink", ["stream", "ring"])
def test_under_a_storm_stored_plus_counted_equals_sent(sink):
    ring, stream = Ring(bytearray(200_000)), roomy(0)
    log = Logger("a", INFO, ring if sink == "ring" else stream)
    opcodes, sent = itertools.count(), itertools.count()

    def burst():
        for _ in range(6):
            log.info("%d", next(sent))

    for _ in range(3):
        traced(burst, lambda: next(opcodes) in range(0, 50_000, 211) and burst())
    ring.drain(stream)
    numbers = [int(line[10:]) for line in lines_in(stream) if line.startswith("[a][INFO] ")]
    assert log.dropped and len(set(numbers)) + log.dropped == len(numbers) + log.dropped == next(sent)


def test_a_reset_at_any_boundary_costs_only_the_new_record_and_the_one_it_replaces():
    ring = Ring(bytearray(100))
    log = Logger("a", INFO, ring)
    for i in range(3):
        log.info("%d", i)
    images = {}
    traced(lambda: log.info("%d", 3), lambda: images.setdefault(bytes(ring.buffer)))
    found = ["".join(line[-1] for line in drained(Ring.recover(bytearray(image)))) for image in images]
    assert list(dict.fromkeys(found)) == ["012", "12", "123"]


def with_ctrl_c(work, jump):
    """Run `work`, with a KeyboardInterrupt at that jump of lite's, as on a board. Return whether it came."""
    left = itertools.count(jump, -1)

    def press():
        frame = sys._getframe(2)
        opcode = dis.opname[frame.f_code.co_code[frame.f_lasti]]
        # CPython leaves a `try` by a plain forward jump, which MicroPython has inside it.
        if ("JUMP" in opcode or opcode == "FOR_ITER") and opcode != "JUMP_FORWARD" and not next(left):
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        traced(work, press)
    return next(left) < 0


@pytest.mark.parametrize("work", ["line", "collision", "drain", "exception", "format_into"])
def test_after_ctrl_c_at_any_jump_everything_works(work):
    printers = len(_printer._pool)
    for jump in itertools.count():
        relay, ring = Relay(), Ring(bytearray(100))
        log = Logger("a", INFO, relay)
        log.add_sink(ring)
        for i in range(3):
            log.info("%d", i)
        if work == "collision":
            relay.before = lambda: relay.writes == 4 and log.info("%d", 1)  # noqa: B023
        works = {
            "line": lambda: log.info("%*r", 2, ""),  # noqa: B023
            "collision": lambda: log.info("x"),  # noqa: B023
            "drain": lambda: ring.drain(relay, 1),  # noqa: B023
            "exception": lambda: log.exception(KeyError()),  # noqa: B023
            "format_into": lambda: format_into(bytearray(4), "%d %.1f", 1, 2.5),
        }
        if not with_ctrl_c(works[work], jump):
            break
        relay.before = int
        log.exception(KeyError("%d"))
        log.info("%d %s", 5, "b")
        assert lines_in(relay.stream)[-2:] == ["[a][ERROR] KeyError: '%d'", "[a][INFO] 5 b"]
        assert drained(ring)[-1] == "[a][INFO] 5 b" and not len(ring)
        assert len(_printer._pool) == printers and not any(each.lock.locked() for each in _printer._pool)
    assert jump > 40


def test_a_collision_never_sleeps_while_a_lane_is_free(monkeypatch):
    monkeypatch.setattr(_channel, "sleep_us", lambda us: pytest.fail("it slept"))
    relay = Relay(lambda: relay.writes == 1 and [log.info("%d", i) for i in range(_channel.LANES)])
    log = Logger("a", INFO, relay)
    log.info("outer")
    assert (len(lines_in(relay.stream)), log.dropped) == (1 + _channel.LANES, 0)


@pytest.mark.parametrize("kinds", ["stream stream", "stream ring", "ring stream"])
def test_an_interrupt_inside_set_sink_finds_the_old_sink_or_the_new(kinds):
    def prepare():
        old, new = (Ring(bytearray(64)) if kind == "ring" else roomy(0) for kind in kinds.split())
        log = Logger("a", INFO, old)

        def check():
            found = [drained(sink) if isinstance(sink, Ring) else lines_in(sink) for sink in (old, new)]
            assert found[0] + found[1] == ["[a][INFO] x"]

        return lambda: log.set_sink(new), lambda: log.info("x"), check

    assert interrupts.at_every_boundary(prepare) > 100


def test_a_wider_logger_may_join_a_ring_in_the_middle_of_a_record():
    def prepare():
        ring = Ring(bytearray(400))
        log = Logger("a", INFO, ring)

        def check():
            (line,) = drained(ring)
            assert line.startswith("[a][INFO] " + "Z" * 100)

        return lambda: log.info("Z" * 200), lambda: Logger("b", INFO, ring, size=300), check

    for boundary in range(200):  # by then the record has its buffer and its end
        work, interrupt, check = prepare()
        left = itertools.count(boundary, -1)
        traced(work, lambda: next(left) or (interrupt(), sys.settrace(None)))  # noqa: B023
        check()
