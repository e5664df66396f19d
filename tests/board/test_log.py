import io
import random

import pytest
from streams import Relay, drained, lines_in, roomy
from support import SMALL_LOG, WAITING, choice, no_heap, randint

from lite.log import DEBUG, ERROR, INFO, TRACE, WARNING, Logger, get_logger

if not SMALL_LOG:
    from lite.fmt import format_into
    from lite.log.ring import Ring
    from lite.string import String

ON_SMALL_LOG = True
whole_logger = pytest.mark.skipif(SMALL_LOG, reason="the small logger lacks this")


def either(whole, small):
    """What the logger under test gives."""
    return small if SMALL_LOG else whole


def logger(level=TRACE, **options):
    stream = roomy()
    return Logger("app", level, stream, **options), stream


def fail():
    raise OSError(5)


def test_levels_and_rank_with_no_heap():
    log, stream = logger()
    with no_heap:
        log.trace("a")
        log.debug("b %d", 1)
        log.info("step %d took %.2f ms", 7, 1.5)
        log.warning("100%")
        log.error("lost sync", rank=1)
        log.log(25, "%s", "odd", rank=0)
    assert lines_in(stream) == [
        "[app][TRACE] a",
        "[app][DEBUG] b 1",
        "[app][INFO] step 7 took 1.50 ms",
        "[app][WARNING] 100%",
        "[app][ERROR][1] lost sync",
        "[app][25][0] odd",
    ]


@whole_logger
def test_six_values_of_every_kind_with_no_heap():
    log, stream = logger()
    values = 2**64 - 1, 0.1, None, bytearray(b"raw"), String("é"), True
    a, b, c, d, e, f = values
    with no_heap:
        log.info("%x %s %s %s %r %d", a, b, c, d, e, f)
    log.info("%d%d%d%d%d%d%d %s", 1, 2, 3, 4, 5, 6, 7, [8])
    assert lines_in(stream) == ["[app][INFO] ffffffffffffffff 0.1 None raw 'é' 1", "[app][INFO] 1234567 [8]"]


def test_negative_numbers_keep_their_sign():
    log, stream = logger()
    cold, long = -2.5, -(2**40)  # to negate either would allocate
    with no_heap:
        log.info("t=%.2f", cold)
        log.info("%d %x %s", -7, -255, long)
    assert [line[12:] for line in lines_in(stream)] == ["t=-2.50", "-7 -ff -1099511627776"]


def test_the_level_filters_and_set_level_announces():
    log, stream = logger(WARNING)
    with no_heap:
        log.info("hidden")
        log.log(29, "hidden")
        log.set_level(DEBUG)
        log.level = ERROR
        log.warning("hidden")
    assert lines_in(stream) == ["[app][INFO] level set to DEBUG"]
    assert (log.level, log.enabled(ERROR), log.enabled(WARNING)) == (ERROR, True, False)


def test_a_level_may_be_given_by_name():
    log, stream = logger("warning")
    log.add_sink(stream, "ERROR")
    log.info("hidden")
    log.set_level("INFO")
    log.error("twice")
    assert lines_in(stream) == ["[app][INFO] level set to INFO"] + ["[app][ERROR] twice"] * 2


@pytest.mark.parametrize("level, error", [("LOUD", ValueError), (20.0, TypeError), (b"INFO", TypeError)])
def test_a_bad_level_is_refused_by_name(level, error):
    log, stream = logger(ERROR)
    for use in log.set_level, logger, lambda level: log.add_sink(stream, level):
        with pytest.raises(error, match="level"):
            use(level)
    log.error("once")
    assert (log.level, lines_in(stream)) == (ERROR, ["[app][ERROR] once"])


def test_a_level_method_takes_no_level():
    log, stream = logger()
    with pytest.raises(TypeError):
        log.debug("x", level=ERROR)
    assert lines_in(stream) == []


def test_all_ranks_but_the_first_can_be_silenced():
    log, stream = logger()
    log.first_rank_only = True
    for rank in None, 0, 1:
        log.info("x", rank=rank)
        log.log(INFO, "y", rank=rank)
    assert lines_in(stream) == ["[app][INFO] x", "[app][INFO] y", "[app][INFO][0] x", "[app][INFO][0] y"]


@pytest.mark.parametrize("fmt", ["%d", "%-1d"])
def test_timestamp(fmt):
    log, stream = logger(timestamp=True)
    with no_heap:
        log.info(fmt, 5)
    time, line = lines_in(stream)[0].split(" ", 1)
    seconds, milliseconds = time.split(".")
    assert seconds.isdigit() and milliseconds.isdigit() and len(milliseconds) == 3
    assert line == "[app][INFO] 5"


def test_a_long_line_is_cut_with_a_mark():
    log, stream = logger(size=24)
    with no_heap:
        log.info("12345678901")
        log.info("123456789012")
        log.info("%s", "1234567ééé")
        log.info("%d%d", 1000000, 1000000)
    assert [line[12:] for line in lines_in(stream)] == [
        "12345678901",
        "12345678...",
        "1234567...",
        "10000001...",
    ]


@pytest.mark.parametrize(
    "value, expected",
    [
        ("a\n[app][ERROR] b", "a\\n[app][ERROR] b"),
        ("\x1b[2J\r\t\0\x7f", "\\x1b[2J\\r\\t\\x00\\x7f"),
        (
            "\x9b\u2028é€\U0001f600",
            "\\xc2\\x9b\\xe2\\x80\\xa8" + either("é€\U0001f600", r"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"),
        ),
        (b"\x9b\xff\xe0\x80\x8a\xed\xa0\x80\xc3", "\\x9b\\xff\\xe0\\x80\\x8a\\xed\\xa0\\x80\\xc3"),
        ("end\n", "end\\n"),
    ],
    ids=range(5),
)
def test_a_value_cannot_forge_a_line_or_drive_the_terminal(value, expected):
    log, stream = logger()
    with no_heap:
        log.info("%s", value)
        log.info(value)
    assert lines_in(stream) == ["[app][INFO] " + expected] * 2


def test_nor_can_a_name_a_rank_or_a_character():
    stream = roomy()
    Logger("a\nb", INFO, stream).info("%c", 27)
    Logger("app", INFO, stream).info("x", rank="\n")
    assert lines_in(stream) == ["[a\\nb][INFO] \\x1b", "[app][INFO][\\n] x"]


def test_a_bad_format_says_what_was_wrong():
    class Broken:
        def __str__(self):
            fail()

    log, stream = logger()
    with no_heap:
        log.info("%d and %d", 1)
        log.info("%d", 1, "two")
        log.info("%d then %d", "x", 2)
        log.info("%y", 1)
    log.info("%s then %d", Broken(), 2)
    log.info(Broken())
    assert [line[12:] for line in lines_in(stream)] == [
        either("1 and <missing value>", "%d and %d<failed>"),
        either("1<extra value: two>", "%d<failed>"),
        either("<wrong type: x> then 2", "%d then %d<failed>"),
        either("<bad conversion>%y<extra value: 1>", "%y<failed>"),
        either("<failed: OSError> then 2", "%s then %d<failed>"),
        either("<failed: OSError>", "<failed>"),
    ]
    assert log.dropped == 0


def test_a_failing_sink_is_counted_and_spares_the_others():
    class Short:
        def write(self, data):
            return 1

    closed = io.BytesIO()
    closed.close()
    log, stream = logger()
    for sink in Relay(fail), Short(), closed:
        log.add_sink(sink)
    log.info("x")
    assert (lines_in(stream), log.dropped) == (["[app][INFO] x"], 3)


def test_a_sink_in_python_gets_each_line_in_one_write_with_no_heap():
    relay = Relay()
    log = Logger("app", INFO, relay)
    texts = ["x" * size for size in (100, 0, 37, 115, 1)]
    with no_heap:
        for text in texts:
            log.info(text)
    assert (lines_in(relay.stream), relay.writes) == (["[app][INFO] " + text for text in texts], 5)


@whole_logger
def test_text_streams_and_strings_are_sinks():
    text, string = io.StringIO(), String()
    log = Logger("app", INFO, text)
    log.add_sink(string)
    log.info("é")
    assert text.getvalue() == str(string) == "[app][INFO] é\n"


@whole_logger
@pytest.mark.parametrize("ring_first", [False, True])
def test_each_sink_has_its_own_level(ring_first):
    everything, errors, warnings, stream = Ring(bytearray(256)), Ring(bytearray(256)), roomy(), roomy()
    log = Logger("app", TRACE, everything if ring_first else stream)
    log.add_sink(stream if ring_first else everything)
    log.add_sink(errors, ERROR)
    log.add_sink(warnings, WARNING)
    with no_heap:
        log.info("i")
        log.warning("w")
        log.error("e")
    expected = ["[app][INFO] i", "[app][WARNING] w", "[app][ERROR] e"]
    assert lines_in(stream) == drained(everything) == expected
    assert (lines_in(warnings), drained(errors)) == (expected[1:], expected[2:])


@pytest.mark.parametrize("signal", [KeyboardInterrupt, SystemExit])
def test_an_exit_passes_through_and_leaves_the_logger_usable(signal):
    def stop(*ignored):
        raise signal

    class Stopper:
        __str__ = stop

    log, stream = logger()
    for _ in range(5):
        with pytest.raises(signal):
            Logger("app", INFO, Relay(stop)).info("x")
        with pytest.raises(signal):
            log.info("%s", Stopper())
    with no_heap:
        log.info("%-1d", 1)
    assert lines_in(stream) == ["[app][INFO] 1"]


def test_exception_logs_a_record_for_each_line():
    log, stream = logger()
    try:
        fail()
    except OSError as error:
        log.exception(error)
    lines = lines_in(stream)
    assert lines[0].startswith("[app][ERROR] Traceback") and lines[-1].startswith("[app][ERROR] OSError: ")
    assert any(line.endswith("in fail") for line in lines)


@whole_logger
def test_exception_logs_the_traceback_with_no_heap():
    def parse():
        raise ValueError("bad\x1b")

    log, stream = logger()
    try:
        parse()
    except ValueError as error:
        with no_heap:
            log.exception(error)
    lines = lines_in(stream)
    assert lines[0] == "[app][ERROR] Traceback (most recent call last):"
    assert lines[-1] == "[app][ERROR] ValueError: bad\\x1b"
    assert any(line.startswith("[app][ERROR]   File") and line.endswith("in parse") for line in lines)
    log.exception(KeyError("x" * 5000), WARNING)
    assert [(line[:24], line[-4:]) for line in lines_in(stream)] == [("[app][WARNING] KeyError:", "x...")]


def test_lines_logged_during_a_write_follow_it_and_the_excess_is_counted():
    def interrupt():
        if relay.writes == 1:
            for i in range(18):
                log.info("inner %d", i)

    relay = Relay(interrupt)
    log = Logger("app", INFO, relay)
    log.info("outer")
    inner = ["[app][INFO] inner %d" % i for i in range(WAITING)]
    notice = "[lite][WARNING] %d records dropped" % (18 - WAITING)
    assert lines_in(relay.stream) == ["[app][INFO] outer"] + inner + [notice]
    assert log.dropped == 18 - WAITING


def test_a_sink_that_logs_at_every_write_does_not_hang():
    relay = Relay(lambda: log.info("again"))
    log = Logger("app", INFO, relay)
    log.info("first")
    relay.before = int
    log.info("last")
    lines = lines_in(relay.stream)
    assert lines[0].endswith("first") and lines[-1].endswith("last") and len(lines) < 200


def test_shared_loggers_follow_the_root_until_given_their_own():
    root, net, own, stream = get_logger(), get_logger("net"), roomy(), roomy()
    level = root.level
    assert net is get_logger("net") and net is not root
    try:
        root.set_sink(stream)
        root.level = WARNING
        net.info("hidden")
        net.warning("a")
        get_logger("later").error("b")
        net.level = INFO
        root.level = ERROR
        net.info("c")
        net.add_sink(own)
        net.info("d")
    finally:
        root.set_sink(None)
        root.level = level
    assert lines_in(stream) == ["[net][WARNING] a", "[later][ERROR] b", "[net][INFO] c"]
    assert lines_in(own) == ["[net][INFO] d"]


@pytest.mark.parametrize("size", [0, 7, 4097])
def test_a_size_out_of_range_is_refused(size):
    with pytest.raises(ValueError, match="size"):
        Logger("app", size=size)


@whole_logger
def test_a_line_and_a_record_give_the_formatters_text():
    random.seed(1)
    numbers = [0, 7, -7, 239, 240, 16388, 16389, 99999, 2**27, 2**30 - 2, 2**30 - 1, -(2**30), 2**31, True]
    fields = [(spec, numbers) for spec in "%d %d %d %d %5d %05d %x %08X %.3d %-4d %i %s".split()]
    fields += [
        (spec, [0.0, -0.0, 2.5, -1.005, 1e30, 3, -float("nan")]) for spec in "%f %.2f %08.1f %7.0f %g".split()
    ]
    fields += [(spec, ["", "ab", "50%", "é", None, b"b", "y" * 70]) for spec in "%s %6s %06s %.1s".split()]
    stream, ring, buffer = roomy(), Ring(bytearray(512)), bytearray(600)
    log = Logger("app", INFO, stream)
    log.add_sink(ring)
    for _ in range(600):
        fmt, values = "", []
        for _ in range(randint(1, 7)):
            spec, choices = choice(fields[: choice([4, len(fields)])])
            fmt += choice(["", " ", " a=", "#!", "%%", "é", "z" * 30]) + spec
            values.append(choice(choices))
        fmt += choice(["", " us"])
        log.info(fmt, *values)
        end = format_into(buffer, "[app][INFO] " + fmt, *values, end=127)
        assert lines_in(stream) == drained(ring) == [str(buffer[:end], "utf-8")], (fmt, values)


@whole_logger
@pytest.mark.parametrize("size", [16, 79, 80, 128])
def test_a_message_is_read_to_its_true_end(size):
    log, stream = logger(size=size)
    buffer = bytearray(size - 1)
    for fmt in "", "a\0b", "a\0", "aé", "z" * 66, "z" * 67, "z" * 79, "z" * 80, "z" * 81:
        with no_heap:
            log.info(fmt)
        end = format_into(buffer, "[app][INFO] %s", fmt.replace("\0", "\\x00"))
        assert lines_in(stream) == [str(buffer[:end], "utf-8")]


class Pet:
    _kind = "dog"

    def __str__(self):
        return "Rex"


class Settings:
    def __getattr__(self, name):
        raise KeyError(name)

    def __str__(self):
        return "settings"


@whole_logger
@pytest.mark.parametrize("make", [Pet, Settings, lambda: String])
def test_an_object_prints_as_its_str_whatever_its_attributes(make):
    value = make()
    log, stream = logger()
    ring = Ring(bytearray(300))
    log.add_sink(ring)
    log.info(value)
    log.info("%s", value)
    assert lines_in(stream) == drained(ring) == ["[app][INFO] " + str(value)] * 2


@whole_logger
@pytest.mark.parametrize("level, name", [(20.0, "INFO"), (25.5, "25"), ("loud", "ERROR"), (None, "ERROR")])
def test_a_level_that_is_not_an_int(level, name):
    ring = Ring(bytearray(300))
    log = Logger("app", TRACE, ring)
    stream = roomy()
    log.add_sink(stream)
    log.log(level, "odd")
    log.info("next")
    assert lines_in(stream) == drained(ring) == ["[app][%s] odd" % name, "[app][INFO] next"]


def test_exception_of_something_else_is_still_logged():
    log, stream = logger()
    log.exception(404)
    assert (lines_in(stream), log.dropped) == (["[app][ERROR] 404"], 0)


def test_a_refused_sink_leaves_the_old_ones():
    log, stream = logger()
    with pytest.raises(TypeError, match="write"):
        log.set_sink("app.log")
    with pytest.raises(TypeError, match="write"):
        log.add_sink("app.log")
    log.info("still here")
    assert lines_in(stream) == ["[app][INFO] still here"]


def test_a_sink_that_claims_every_attribute_gets_its_lines():
    class Mock(Relay):
        def __getattr__(self, name):
            return lambda *arguments: None

    sink = Mock()
    Logger("app", INFO, sink).info("hello")
    assert lines_in(sink.stream) == ["[app][INFO] hello"]


def test_a_size_must_be_an_int():
    with pytest.raises(TypeError, match="size"):
        Logger("app", size=8.5)


def test_exception_takes_a_message_with_the_error():
    log, stream = logger()
    log.exception("read failed: %s", KeyError(7))
    assert lines_in(stream) == ["[app][ERROR] read failed: 7", "[app][ERROR] KeyError: 7"]


def test_exception_takes_a_message_and_its_values():
    log, stream = logger()
    try:
        fail()
    except OSError as error:
        log.exception("read of %s failed: %r", "x", error, level=WARNING)
        log.exception("%d%d%d%d%d%d %s", 1, 2, 3, 4, 5, 6, error)
        log.exception("no error among %d", 1)
        lines = lines_in(stream)
        assert lines[:2] == [
            "[app][WARNING] read of x failed: %r" % error,
            "[app][WARNING] Traceback (most recent call last):",
        ]
        assert lines[lines.index("[app][ERROR] 123456 %s" % error) + 1].startswith("[app][ERROR] Traceback")
    assert lines[-2].startswith("[app][ERROR] OSError") and lines[-1] == "[app][ERROR] no error among 1"


class Cramped:
    """Takes `room` more bytes."""

    def __init__(self, room):
        self.room, self.stream = room, roomy()

    def write(self, data):
        count = self.stream.write(data[: self.room])
        self.room -= count
        return count


def test_after_a_short_write_the_next_line_does_not_join_the_fragment():
    sink = Cramped(7)
    log = Logger("app", INFO, sink)
    log.info("cut")
    log.info("refused")
    sink.room = 100
    log.info("whole")
    log.info("next")
    notice = "[lite][WARNING] 2 records dropped"
    assert lines_in(sink.stream) == ["[app][I", notice, "[app][INFO] whole", "[app][INFO] next"]
    assert log.dropped == 2


def overflow(log, count):
    """Log on the way down until the stack runs out. `count[0]` is how many calls got into lite."""
    log.info("%d %s", count[0], "x")
    count[0] += 1
    overflow(log, count)


def padded(frames, log, count):
    """Reach `overflow` through frames of another size, so that the stack ends at other points of a call."""
    if frames:
        return list(map(padded, [frames - 1], [log], [count]))
    return overflow(log, count)


@pytest.mark.parametrize("to_ring", [False, True])
def test_wherever_the_stack_runs_out_the_record_is_counted_and_the_logger_works_afterwards(to_ring):
    if to_ring and SMALL_LOG:
        pytest.skip("the small logger has no ring")
    for frames in range(6):
        sink = Ring(bytearray(60000)) if to_ring else roomy(40000)
        log, count = Logger("app", INFO, sink), [0]
        try:
            padded(frames, log, count)
        except RuntimeError as error:
            lost = log.dropped
            log.info("after: %s", type(error).__name__)
        lines = drained(sink) if to_ring else lines_in(sink)
        assert lines.pop().startswith("[app][INFO] after: R") and log.dropped == lost > 0
        assert len([line for line in lines if line.startswith("[app]")]) + lost == count[0]


def test_exception_keeps_its_level_and_its_odd_errors():
    class Empty(Exception):
        def __len__(self):
            return 0

    log, stream = logger()
    log.exception("boom", WARNING)
    log.exception("%d retries", 30)
    log.exception(Empty("x"), "WARNING")
    lines = lines_in(stream)
    assert lines[:2] == ["[app][WARNING] boom", "[app][ERROR] 30 retries"]
    assert len(lines) == 3 and lines[2].startswith("[app][WARNING] ") and lines[2].endswith("Empty: x")


def test_names_of_levels_work_in_every_call():
    log, stream = logger(INFO)
    log.log("warning", "x")
    assert (lines_in(stream), log.enabled("INFO"), log.enabled("DEBUG")) == (
        ["[app][WARNING] x"],
        True,
        False,
    )


def test_a_format_that_cannot_be_printed_is_marked():
    class Broken:
        def __str__(self):
            fail()

    log, stream = logger()
    log.info(Broken(), 1)
    assert lines_in(stream) == ["[app][INFO] " + either("<failed: OSError><extra value: 1>", "<failed>")]
