"""Interrupt the logger at every bytecode boundary, with CPython's opcode tracing."""

import contextlib
import dis
import itertools
import sys
from unittest import mock

import pytest
from streams import Relay, drained, lines_in, roomy

from lite.fmt import format_into
from lite.log import INFO, Logger, _channel, _interrupts, _logger, _mutex
from lite.log.file import RotatingFile
from lite.log.ring import Ring
from tests.harness import interrupts

BIG = 2e16  # a float with a short way to its digits, as the work grows with the square of the way


@pytest.fixture(autouse=True)
def no_overload(monkeypatch):
    """Tracing is so slow that any interrupt would count as an overload."""
    monkeypatch.setattr(_channel, "charge", lambda start, caller: None)


def interrupts_are_disabled():
    return _mutex.guard[0]._is_owned()


def traced(work, at_opcode):
    interrupts.traced(work, lambda: interrupts_are_disabled() or at_opcode())


def at_every_boundary(prepare, at_least=300):
    def prepare_unmasked():
        work, interrupt, check = prepare()
        is_pending = []

        def masked_interrupt():
            is_pending.append(True) if interrupts_are_disabled() else interrupt()

        def finish():
            if is_pending:
                interrupt()
            check()

        return work, masked_interrupt, finish

    assert interrupts.at_every_boundary(prepare_unmasked) > at_least, "tracing saw too few opcodes"


@contextlib.contextmanager
def hard_interrupt():
    """Have log calls act as in a hard interrupt, after which `scheduled_callback` is due."""
    with mock.patch.multiple(_logger, find_caller=lambda _: _interrupts.HARD_INTERRUPT, wake=bool):
        yield


def scheduled_callback():
    _interrupts._on_schedule(None)


def log_from_hard_interrupt(log, numbers):
    with hard_interrupt():
        for number in numbers:
            log.info("%d", number)


def numbers_and_losses(lines):
    numbers = [int(line.split()[1]) for line in lines if line.startswith("[a]")]
    return numbers, sum(int(line.split()[1]) for line in lines if line.startswith("[lite]"))


@pytest.mark.parametrize("waiting", [0, 15, 16])
def test_an_interrupt_inside_one_that_queues_keeps_or_counts_every_record(waiting):
    def prepare():
        stream = roomy()
        log = Logger("a", INFO, stream)
        log_from_hard_interrupt(log, range(waiting))

        def check():
            assert not stream.tell()
            scheduled_callback()
            numbers, lost = numbers_and_losses(lines_in(stream))
            assert lost == log.dropped == max(0, waiting + 3 - 16)
            assert len(set(numbers)) == len(numbers) == waiting + 3 - lost
            assert numbers[:waiting] == list(range(waiting))

        return (
            lambda: log_from_hard_interrupt(log, [100]),
            lambda: log_from_hard_interrupt(log, [20, 21]),
            check,
        )

    at_every_boundary(prepare, at_least=150)


@pytest.mark.parametrize("arriving", [1, 17])
def test_an_interrupt_inside_the_scheduled_callback_keeps_its_order_or_is_counted(arriving):
    def prepare():
        stream = roomy()
        log = Logger("a", INFO, stream)
        log_from_hard_interrupt(log, [0])

        def check():
            scheduled_callback()
            numbers, lost = numbers_and_losses(lines_in(stream))
            assert numbers == list(range(1 + arriving - lost))
            assert lost == log.dropped and len(numbers) >= min(16, 1 + arriving)

        return scheduled_callback, lambda: log_from_hard_interrupt(log, range(1, 1 + arriving)), check

    at_every_boundary(prepare)


def test_a_hard_interrupt_inside_a_line_and_a_record_reaches_both_sinks():
    def prepare():
        stream, ring = roomy(), Ring(bytearray(200))
        log = Logger("a", INFO, stream)
        log.add_sink(ring)

        def check():
            scheduled_callback()
            for lines in lines_in(stream), drained(ring):
                assert numbers_and_losses(lines) in (([0, 1, 2], 0), ([1, 2, 0], 0))

        return lambda: log.info("%d", 0), lambda: log_from_hard_interrupt(log, [1, 2]), check

    at_every_boundary(prepare)


def test_a_loss_inside_the_count_of_another_is_counted():
    def prepare():
        stream = roomy()
        log = Logger("a", INFO, stream)
        (route,) = log._routes

        def check():
            scheduled_callback()
            assert (log.dropped, lines_in(stream)) == (2, ["[lite][WARNING] 2 records dropped"])

        return lambda: _channel.drop(route, log, INFO), lambda: _channel.drop(route, log, INFO), check

    at_every_boundary(prepare, at_least=50)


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
        for _ in range(9):
            log.info("%d", next(sent))

    for _ in range(3):
        traced(burst, lambda: next(opcodes) in range(0, 50_000, 211) and burst())
    ring.drain(stream)
    numbers, lost = numbers_and_losses(lines_in(stream))
    assert 0 < lost == log.dropped
    assert len(set(numbers)) + log.dropped == len(numbers) + log.dropped == next(sent)


def test_a_reset_at_any_boundary_costs_only_the_new_record_and_the_one_it_replaces():
    ring = Ring(bytearray(100))
    log = Logger("a", INFO, ring)
    for i in range(3):
        log.info("%d", i)
    images = {}
    traced(lambda: log.info("%d", 3), lambda: images.setdefault(bytes(ring.buffer)))
    found = ["".join(line[-1] for line in drained(Ring.recover(bytearray(image)))) for image in images]
    assert list(dict.fromkeys(found)) == ["012", "12", "123"]


def is_jump(frame):
    opcode = dis.opname[frame.f_code.co_code[frame.f_lasti]]
    # CPython leaves a `try` by a plain forward jump, which MicroPython has inside it.
    return ("JUMP" in opcode or opcode == "FOR_ITER") and opcode != "JUMP_FORWARD"


def with_ctrl_c(work, point, only_at_jumps):
    """Run `work`, with a KeyboardInterrupt at that point of lite's. Return whether it came."""
    left = itertools.count(point, -1)

    def press():
        if (not only_at_jumps or is_jump(sys._getframe(2))) and not next(left):
            raise KeyboardInterrupt

    try:
        interrupts.traced(work, press)
    except KeyboardInterrupt:
        return True
    assert next(left) >= 0, "the logger swallowed Ctrl-C"
    return False


@pytest.mark.parametrize("system", ["board", "PC"])
@pytest.mark.parametrize("work", ["line", "collision", "drain", "exception", "file"])
def test_after_ctrl_c_at_any_point_everything_works(work, system, monkeypatch, tmp_path):
    """A board raises it at a jump, and has no clean-up. CPython can raise it anywhere."""
    if system == "board":
        monkeypatch.setattr(_mutex, "IS_HOSTED", False)
    path = tmp_path / "log"
    for point in itertools.count():
        relay, ring, file = Relay(), Ring(bytearray(100)), RotatingFile(path, batch=1)
        log = Logger("a", INFO, relay)
        if work in ("line", "drain"):
            log.add_sink(ring)
        if work == "drain":
            log.info("")
        if work == "collision":
            relay.before = lambda: relay.writes == 1 and log.info("")  # noqa: B023
        works = {
            "line": lambda: log.info(""),  # noqa: B023
            "collision": lambda: log.info(""),  # noqa: B023
            "drain": lambda: ring.drain(relay, 1),  # noqa: B023
            "exception": lambda: log.exception(KeyError()),  # noqa: B023
            "file": lambda: file.write(b"\n"),  # noqa: B023
        }
        if not with_ctrl_c(works[work], point, only_at_jumps=system == "board"):
            break
        assert not interrupts_are_disabled()
        relay.before = int
        if work not in ("line", "drain"):
            log.add_sink(ring)
        log.exception(KeyError("%d"))
        if work == "file":
            log.add_sink(file)
        log.info("%d %s", point, "b")
        last = f"[a][INFO] {point} b"
        assert lines_in(relay.stream)[-2:] == ["[a][ERROR] KeyError: '%d'", last]
        assert drained(ring)[-1] == last and not len(ring)
        assert work != "file" or path.read_text().endswith(last + "\n")
    assert point > (15 if system == "board" else 200)


def test_ctrl_c_inside_the_scheduled_callback_is_passed_on(monkeypatch):
    presses = []
    monkeypatch.setitem(sys.modules, "lite.log._terminal", mock.Mock(press_ctrl_c=lambda: presses.append(1)))
    stream = roomy()
    log = Logger("a", INFO, stream)
    for point in itertools.count():
        log_from_hard_interrupt(log, [1, 2])
        left, before = itertools.count(point, -1), log.dropped

        def press():
            if is_jump(sys._getframe(2)) and not next(left):  # noqa: B023
                raise KeyboardInterrupt

        interrupts.traced(scheduled_callback, press)
        if next(left) >= 0:
            break
        log.info("%d", 3)
        numbers, lost = numbers_and_losses(lines_in(stream))
        assert len(presses) == point + 1
        assert numbers == sorted(set(numbers)) and len(numbers) + lost >= 3 and lost == log.dropped - before
    assert point > 20


@pytest.mark.parametrize("kinds", ["stream stream", "stream ring", "ring stream"])
def test_an_interrupt_inside_set_sink_finds_the_old_sink_or_the_new(kinds):
    def prepare():
        old, new = (Ring(bytearray(64)) if kind == "ring" else roomy(0) for kind in kinds.split())
        log = Logger("a", INFO, old)

        def check():
            found = [drained(sink) if isinstance(sink, Ring) else lines_in(sink) for sink in (old, new)]
            assert found[0] + found[1] == ["[a][INFO] x"]

        return lambda: log.set_sink(new), lambda: log.info("x"), check

    at_every_boundary(prepare, at_least=100)


def test_a_wider_logger_may_join_a_ring_in_the_middle_of_a_record():
    def prepare():
        ring = Ring(bytearray(400))
        log = Logger("a", INFO, ring)

        def check():
            (line,) = drained(ring)
            assert line.startswith("[a][INFO] " + "Z" * 100)

        return lambda: log.info("Z" * 200), lambda: Logger("b", INFO, ring, size=300), check

    for boundary in range(0, 1500, 3):
        work, interrupt, check = prepare()
        left = itertools.count(boundary, -1)
        traced(work, lambda: next(left) or (interrupt(), sys.settrace(None)))  # noqa: B023
        check()
