"""Records that wait: those of interrupts, and those that are logged during a write."""

import time
from array import array

import pytest
from streams import Relay, drained, lines_in, roomy
from support import HOSTED, MICROPYTHON, SMALL_LOG, WAITING, need, no_heap

from lite.log import ERROR, INFO, Logger

if not SMALL_LOG:
    from lite.log.ring import Ring
    from lite.string import String

ON_SMALL_LOG = True
heap_free_logger = pytest.mark.skipif(SMALL_LOG, reason="the small logger lacks this")
on_micropython = pytest.mark.skipif(not MICROPYTHON, reason="CPython has no scheduler")


def let_callbacks_run():
    for _ in range(50):
        pass


def in_a_callback(work):
    need("micropython", "schedule").schedule(lambda _: work(), None)
    let_callbacks_run()


def in_a_hard_interrupt(work):
    """Call `work` with the heap and the scheduler locked."""

    def handler():
        with no_heap:
            work()

    in_a_callback(handler)


def during_a_write(work):
    """The messages that follow a line whose write calls `work(log)`."""
    relay = Relay(lambda: relay.writes == 1 and work(log))
    log = Logger("app", INFO, relay)
    log.info("outer")
    return messages(relay.stream)[1:]


def messages(stream):
    return [line.split(" ", 1)[1] for line in lines_in(stream)]


def count_up(log, count):
    for i in range(count):
        log.info("%d", i)


def numbers(count):
    return [str(i) for i in range(count)]


@on_micropython
def test_an_interrupt_writes_nothing_and_a_queue_of_its_lines_follows():
    relay, writes = Relay(), [None]
    log = Logger("app", INFO, relay)

    def handler():
        count_up(log, WAITING + 3)
        writes[0] = relay.writes

    for turn in range(1, 4):
        relay.writes = 0
        in_a_hard_interrupt(handler)
        assert messages(relay.stream) == numbers(WAITING) + ["3 records dropped"]
        assert (writes, log.dropped) == ([0], 3 * turn)


@on_micropython
def test_each_sink_hears_of_its_own_losses_at_once():
    first, second, errors = roomy(), roomy(), roomy()
    one, other = Logger("one", INFO, first), Logger("other", INFO, second)
    other.add_sink(errors, ERROR)

    def handler():
        count_up(one, WAITING + 1)
        count_up(other, 2)
        other.error("lost")

    in_a_hard_interrupt(handler)
    assert messages(first)[WAITING:] == ["1 records dropped"]
    assert messages(errors) == ["%d records dropped" % (3 if SMALL_LOG else 1)]  # it counts all levels
    assert lines_in(second) == ["[lite][WARNING] 3 records dropped"]


def test_a_sink_that_refused_lines_is_told_once_it_takes_one():
    def fail():
        raise OSError(5)

    relay, other = Relay(fail), roomy()
    log = Logger("app", INFO, relay, timestamp=True)
    log.add_sink(other)
    count_up(log, 3)
    relay.before = int
    log.info("back")
    notice, line = lines_in(relay.stream)
    assert notice.endswith("[lite][WARNING] 3 records dropped") and line.endswith(" [app][INFO] back")
    assert SMALL_LOG or notice[0].isdigit()
    assert (len(lines_in(other)), log.dropped) == (4, 3)


@heap_free_logger
def test_a_waiting_line_goes_to_the_sinks_that_it_was_logged_to():
    def work(log):
        log.info("inner")
        log.set_sink(Ring(bytearray(64)))

    assert during_a_write(work) == ["inner"]


@heap_free_logger
def test_a_waiting_line_shows_its_values_as_they_were():
    data, long, items, text = bytearray(b"old"), bytearray(b"x" * 100), [1], String("old")

    def work(log):
        log.info("%r %r %s %s %r", data, text, items, (items,), KeyError(7), rank=items)
        log.info(long)
        log.info("%d%d%d%d%d%d %s", 1, 2, 3, 4, 5, 6, items)
        data[0] = items[0] = long[0] = text[0] = 48

    first = "b'old' 'old' [1] ([1],) %r" % KeyError(7)
    assert during_a_write(work) == [first, "x" * 100, "123456 [1]"]


@on_micropython
@heap_free_logger
def test_an_interrupt_copies_buffers_and_marks_what_it_cannot_copy():
    data, long, items, text = bytearray(b"old"), bytearray(b"x" * 100), [1], String("old")
    view, fixed, holder, wide = memoryview(data), None, (items,), array("h", [1])
    stream = roomy()
    log = Logger("app", INFO, stream)

    values = data, long, items, text, view, fixed, holder, wide  # a closure over so many would allocate

    def handler():
        data, long, items, text, view, fixed, holder, wide = values
        log.info("%r %r %s", data, text, view)
        log.info("%s %s %s %s", fixed, items, holder, wide)
        log.info(long)
        log.info("fifth: %s", data)
        data[0] = items[0] = 48

    for _ in range(2):  # so the copies are used again
        data[0] = ord("o")
        in_a_hard_interrupt(handler)
        assert messages(stream) == [
            "b'old' 'old' old",
            "None" + " <not copied>" * 3,
            "x" * 77 + "...",
            "fifth: <not copied>",
        ]


@on_micropython
@heap_free_logger
@pytest.mark.skipif(HOSTED, reason="on 32-bit Linux, asking for the thread overwrites that exception")
def test_an_exception_without_heap_is_not_shown_as_the_next_one():
    stream = roomy()
    log = Logger("app", INFO, stream)

    def handler():
        log.error("got %s", KeyError())
        log.exception(IndexError())
        OSError()

    in_a_hard_interrupt(handler)
    assert messages(stream) == ["got KeyError", "IndexError"]


@on_micropython
@heap_free_logger
def test_a_program_that_locks_its_heap_is_no_interrupt():
    stream, items = roomy(), [1]
    log = Logger("app", INFO, stream)
    with no_heap:
        count_up(log, 40)
        log.info(items)
    assert messages(stream) == numbers(40) + ["[1]"]


@on_micropython
@heap_free_logger
def test_an_interrupt_writes_to_a_ring_itself_while_a_stream_is_stalled():
    ring, stored = Ring(bytearray(2000)), [None]
    fast = Logger("app", INFO, ring)

    def handler():
        count_up(fast, 40)
        stored[0] = len(ring)

    during_a_write(lambda log: in_a_hard_interrupt(handler))
    assert (stored, fast.dropped) == ([40], 0)


@heap_free_logger
def test_sixteen_records_wait_for_a_ring_that_is_in_use():
    class Interrupting:
        def __str__(self):
            count_up(log, 18)
            return "outer"

    ring = Ring(bytearray(2000))
    log = Logger("app", INFO, ring)
    log.info(Interrupting())
    assert [line.split(" ", 1)[1] for line in drained(ring)] == ["outer"] + numbers(16) + [
        "2 records dropped"
    ]
    assert log.dropped == ring.dropped == 2


@on_micropython
@pytest.mark.parametrize("is_hard", [False, True])
def test_an_interrupt_at_any_jump_keeps_both_lines(is_hard):
    schedule = need("micropython", "schedule").schedule
    stream, ring = roomy(), None if SMALL_LOG else Ring(bytearray(200))
    log = Logger("app", INFO, stream)
    if not SMALL_LOG:
        log.add_sink(ring)
    state = {"done": False, "was late": False}

    def wait(jumps):
        if jumps:
            return schedule(wait, jumps - 1)
        state["was late"] = state["done"]
        if is_hard:
            with no_heap:
                log.error("%g", 0.25)
        else:
            log.error("%g", 0.25)

    jumps = 0
    while not state["was late"]:
        state["done"] = False
        schedule(wait, jumps)
        log.info("%d %s", -7, "x")
        state["done"] = True
        let_callbacks_run()
        expected = ["[app][ERROR] 0.25", "[app][INFO] -7 x"]
        assert sorted(lines_in(stream)) == expected, jumps
        assert SMALL_LOG or sorted(drained(ring)) == expected, jumps
        jumps += 1
        time.sleep(0.002)  # so that this is no overload
    assert jumps > 5


@on_micropython
def test_one_long_callback_loses_nothing():
    relay = Relay(lambda: time.sleep(0.004))
    log = Logger("app", INFO, relay)
    in_a_callback(lambda: count_up(log, 120))
    time.sleep(0.5)  # the rest that follows must not reach the next test
    assert messages(relay.stream) == numbers(120)


@heap_free_logger
@on_micropython
@pytest.mark.parametrize("is_hard", [False, True])
def test_interrupts_that_would_take_all_the_time_leave_some_to_the_program(is_hard):
    """Each interrupt asks for the next, and the stream is slower than they are."""
    schedule = need("micropython", "schedule").schedule
    if not is_hard and HOSTED:
        pytest.skip("an operating system has no timers that call back")
    stream, state = roomy(200000), {"sent": 0, "stop": False}
    relay = Relay(lambda: time.sleep_ms(4))
    relay.stream = stream
    log = Logger("app", INFO, relay)

    def interrupt(_):
        if not state["stop"]:
            state["sent"] += 1
            if is_hard:
                with no_heap:
                    log.info("%d", state["sent"])
            else:
                log.info("%d", state["sent"])
            schedule(interrupt, None)

    schedule(interrupt, None)
    while log.dropped < 50 and state["sent"] < 2000:
        pass
    state["stop"] = True
    time.sleep(0.5)  # so that the rest does not reach the next test
    log.info("end")
    lines = messages(stream)
    notices = [int(line.split()[0]) for line in lines if line.endswith("dropped")]
    assert sum(notices) == log.dropped >= 50 and len(notices) < 10
    assert len(lines) - len(notices) - 1 + log.dropped == state["sent"]
