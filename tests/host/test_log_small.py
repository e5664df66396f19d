"""The small logger under interrupts and Ctrl-C, and in bundles."""

import contextlib
import itertools
import subprocess
import sys

import pytest
from streams import Relay, lines_in, roomy

from lite.host.build import features
from lite.log import INFO, small
from tests.harness import interrupts, size, targets

WAITING = 7


class Board:
    """A board's heap lock, scheduler and interrupt mask, for the small logger on CPython."""

    def __init__(self, monkeypatch):
        self.locks, self.is_masked, self.callbacks = 0, False, []
        for name in "heap_lock", "heap_unlock", "schedule", "disable_irq", "enable_irq":
            monkeypatch.setattr(small, name, getattr(self, name), raising=False)

    def heap_lock(self):
        self.locks += 1

    def heap_unlock(self):
        self.locks -= 1
        return self.locks

    def schedule(self, callback, argument):
        self.callbacks.append((callback, argument))

    def disable_irq(self):
        self.is_masked = True

    def enable_irq(self, state):
        self.is_masked = False

    def interrupt(self, log, numbers):
        self.locks += 1
        for number in numbers:
            log.info("%d", number)
        self.locks -= 1

    def run_callbacks(self):
        while self.callbacks:
            callback, argument = self.callbacks.pop(0)
            callback(argument)


@pytest.mark.parametrize("waiting", [0, WAITING - 1, WAITING + 1])
@pytest.mark.parametrize("outer", ["program", "interrupt", "callback"])
def test_a_hard_interrupt_at_any_point_has_its_records_kept_or_reported(outer, waiting, monkeypatch):
    board = Board(monkeypatch)

    def prepare():
        stream, was_masked = roomy(), []
        log = small.Logger("a", INFO, stream)
        board.interrupt(log, range(waiting + (outer == "callback")))
        works = {
            "program": lambda: log.info("%d", 50),
            "interrupt": lambda: board.interrupt(log, [50]),
            "callback": board.run_callbacks,
        }

        def interrupt():
            if board.is_masked:
                was_masked.append(True)
            else:
                board.interrupt(log, [100, 101])

        def check():
            if was_masked:
                interrupt()
            board.run_callbacks()
            words = [line.split()[1:] for line in lines_in(stream)]
            numbers = [int(line[0]) for line in words if len(line) == 1]
            reported = sum(int(line[0]) for line in words if len(line) > 1)
            assert len(set(numbers)) == len(numbers) == waiting + 3 - reported
            assert reported == log.dropped and (waiting or not reported)
            ordered = [number for number in numbers if number != 50]
            assert ordered == sorted(ordered)

        return works[outer], interrupt, check

    assert interrupts.at_every_boundary(prepare) > 100
    board.run_callbacks()


@pytest.mark.parametrize("work", ["line", "collision", "exception"])
def test_after_ctrl_c_at_any_point_the_program_gets_it_and_logging_works(work):
    for point in itertools.count():
        relay = Relay(lambda: work == "collision" and relay.writes == 1 and log.info("%d", 1))  # noqa: B023
        log = small.Logger("a", INFO, relay)
        left, caught = itertools.count(point, -1), False

        def press():
            if not next(left):  # noqa: B023
                raise KeyboardInterrupt

        call = log.exception if work == "exception" else log.info
        try:
            interrupts.traced(lambda: call(KeyError()), press)  # noqa: B023
        except KeyboardInterrupt:
            caught = True
        if next(left) >= 0:
            break
        relay.before = int
        log.info("alive")
        assert caught and lines_in(relay.stream)[-1] == "[a][INFO] alive"
    assert point > 200


def test_a_thousand_real_ctrl_cs_leave_logging_alive_in_another_thread():
    script = """
import io, signal, threading
from lite.log.small import Logger
log = Logger("app", 0, io.BytesIO())
signal.signal(signal.SIGALRM, signal.default_int_handler)
for press in range(1000):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.0002 + press * 1e-6)
        while True:
            log.info("%d", press)
    except KeyboardInterrupt:
        pass
log.set_sink(None)
threading.Thread(target=log.info, args=["alive"]).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"[app][INFO] alive\n"


def test_ctrl_c_inside_the_callback_is_passed_on_and_the_record_still_comes(monkeypatch):
    def press_once():
        relay.before = int
        raise KeyboardInterrupt

    board, presses, relay = Board(monkeypatch), [], Relay(press_once)
    terminal = type(sys)("terminal")
    terminal.press_ctrl_c = lambda: presses.append(True)
    monkeypatch.setitem(sys.modules, "lite.log._terminal", terminal)
    log = small.Logger("a", INFO, relay)
    board.interrupt(log, [1])
    with contextlib.suppress(KeyboardInterrupt):
        board.run_callbacks()
    log.info("%d", 2)
    assert (presses, lines_in(relay.stream)) == ([True], ["[a][INFO] 1", "[a][INFO] 2"])


# Bundles

USES = {
    "file": "from lite.log.file import RotatingFile",
    "check": "import lite.check; lite.check.set_debug(True)",
    "fmt": "from lite.fmt import format_into; format_into(bytearray(4), '%d', 1)",
    "trace": "from lite.trace import Tracer; Tracer()",
    "clock": "from lite.log.clock import Clock; Clock(Logger('c', 0, io.BytesIO()))",
    "ring": "from lite.log.ring import Ring; Logger('r', sink=Ring(bytearray(99))).info('x')",
    "logging": "from lite.log import logging; logging.debug('x')",
}


@pytest.mark.parametrize("feature", USES)
def test_log_small_goes_with_another_feature(feature):
    library = targets.bundle("--board", "esp8266", "--features", f"log_small,{feature}")
    script = f"""
import io
from lite.log import Logger, get_logger
from lite.log import small
{USES[feature]}
get_logger("net").info("%.1f", 2.5)
print(Logger is small.Logger)
"""
    is_small = feature not in ("ring", "logging")
    assert size.run_installed(library, script) == f"[net][INFO] 2.5\n{is_small}\n".encode()


@pytest.mark.parametrize("feature", features.FEATURES)
def test_a_feature_that_imports_the_heap_free_logger_keeps_it(feature):
    modules = features.with_small_logger(features.modules())
    needed = {module.name for module in features.select([feature], modules)}
    assert "lite.log._channel" not in needed or not features.has_small_logger(["log_small", feature])
