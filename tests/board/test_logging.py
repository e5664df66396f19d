"""The `logging` front on every interpreter. tests/host/test_logging.py compares it with CPython's."""

import io
import sys
import time

import pytest
from support import read_file, scratch_path

from lite.log import get_logger, logging
from lite.log.file import RotatingFile
from lite.log.ring import Ring


def configured(test):
    """Run `test(stream)` with the front writing there, then put the shared state back."""

    def run():
        stream = io.BytesIO()
        logging.basicConfig(level=logging.INFO, stream=stream, force=True)
        try:
            test(stream)
        finally:
            logging.basicConfig(level=logging.WARNING, force=True)
            get_logger().set_sink(None)

    return run


def lines(stream):
    return stream.getvalue().decode().split("\n")[:-1]


def test_one_line_installs_it():
    before = sys.modules.get("logging")
    try:
        logging.install()
        import logging as installed
        from logging import CRITICAL, getLogger, warning

        assert installed is logging and getLogger() is logging.root and CRITICAL == 50 and callable(warning)
    finally:
        del sys.modules["logging"]
        if before:
            sys.modules["logging"] = before


@configured
def test_with_no_format_lines_are_lite_s(stream):
    logging.debug("hidden")
    logging.info("step %d of %s", 1, "two")
    logging.getLogger("radio").critical("100%")
    assert lines(stream) == ["[root][INFO] step 1 of two", "[radio][CRITICAL] 100%"]


@configured
def test_a_traceback_is_a_record_to_a_line(stream):
    try:
        raise ValueError("bad sensor")
    except ValueError as error:
        logging.warning("retry", exc_info=error)
    found = lines(stream)
    assert found[0] == "[root][WARNING] retry" and found[1].startswith("[root][WARNING] Traceback")
    assert found[-1] == "[root][WARNING] ValueError: bad sensor"


@pytest.mark.skipif(not hasattr(sys, "exc_info"), reason="this build has no sys.exc_info")
@configured
def test_exception_finds_the_one_being_handled(stream):
    try:
        raise ValueError("bad sensor")
    except ValueError:
        logging.exception("failed")
    found = lines(stream)
    assert (found[0], found[-1]) == ("[root][ERROR] failed", "[root][ERROR] ValueError: bad sensor")


@pytest.mark.skipif(not hasattr(sys, "exc_info"), reason="this build has no sys.exc_info")
@configured
def test_a_log_call_in_an_except_block_leaves_the_traceback_for_the_next(stream):
    try:
        raise ValueError("bad sensor")
    except ValueError:
        logging.exception("first")
        first = lines(stream)[1:]
        logging.error("x")
        logging.exception("y")
        logging.error("z", exc_info=sys.exc_info())
    logging.exception("over")
    x, y, z, over = ["[root][ERROR] " + text for text in ("x", "y", "z", "over")]
    assert first[-1].endswith("bad sensor")
    assert lines(stream)[1:] == first + [x, y] + first + [z] + first + [over]


@configured
def test_with_none_known_to_be_handled_the_last_argument_is_the_exception(stream):
    logging.exception("failed: %s", KeyError(7))
    logging.exception("no clue")
    assert lines(stream) == ["[root][ERROR] failed: 7", "[root][ERROR] KeyError: 7", "[root][ERROR] no clue"]


@configured
def test_mistakes_are_shown_and_not_raised(stream):
    logging.info("%d and %d", 1)
    logging.info("%(absent)s", {"a": 1})
    first, second = lines(stream)
    assert first.startswith("[root][INFO] 1 and <missing")
    assert "absent" in second and "{'a': 1}" in second


@configured
def test_a_message_cannot_forge_a_line_or_a_field(stream):
    logging.basicConfig(stream=stream, format="%(name)s|%(message)s", force=True)
    logging.info("%(text)s", {"text": "a\n[x][ERROR] %(name)s"})
    assert lines(stream) == ["root|a\\n[x][ERROR] %(name)s"]


@configured
def test_any_name_keeps_its_record(stream):
    logging.basicConfig(stream=stream, format="%(name)s|%(message)s", force=True)
    logging.getLogger("bus[1] a").info("x][y] z")
    logging.getLogger("n" * 200).info("cut off")
    assert lines(stream) == ["bus[1] a|x][y] z", "n" * 200 + "|[" + "n" * 123 + "..."]


@configured
def test_fields_that_a_board_does_not_know_are_zero(stream):
    logging.basicConfig(stream=stream, format="%(asctime)s|%(funcName)s:%(lineno)d %(thread)d", force=True)
    logging.info("x")
    asctime, rest = lines(stream)[0].split("|")
    shape = "".join("9" if c.isdigit() else c for c in asctime)
    assert shape == "9999-99-99 99:99:99" if hasattr(time, "localtime") else shape.endswith("9.999")
    assert rest == "0:0 0"


@configured
def test_a_bad_format_leaves_lite_s_own_line(stream):
    logging.basicConfig(stream=stream, format="%(message)d", force=True)
    logging.info("kept")
    assert lines(stream) == ["[root][INFO] kept"]


@configured
def test_a_file_is_appended_to_or_replaced(stream):
    path = scratch_path("front.log")
    for mode, text in (("w", "one"), ("w", "two"), ("a", "three")):
        logging.basicConfig(filename=path, filemode=mode, force=True)
        logging.info(text)
    logging.basicConfig(stream=stream, force=True)  # which closes the file
    assert read_file(path) == b"[root][INFO] two\n[root][INFO] three\n"


@configured
def test_a_rotating_file_as_the_stream_syncs_at_error_and_shutdown(stream):
    path = scratch_path("front-rotating.log")
    with open(path, "wb"):
        pass
    logging.basicConfig(stream=RotatingFile(path), format="%(levelno)d %(message)s", force=True)
    logging.info("a")
    assert read_file(path) == b""
    logging.error("b")
    logging.info("c")
    assert read_file(path) == b"20 a\n40 b\n"
    logging.shutdown()
    assert read_file(path) == b"20 a\n40 b\n20 c\n"


@configured
def test_it_follows_the_sinks_of_lite_s_root(stream):
    ring = Ring(bytearray(256))
    get_logger().set_sink(ring)
    logging.basicConfig(level="DEBUG", force=True)
    logging.getLogger("driver").debug("reg %#x", 17)
    assert ring.drain(stream) == 1 and lines(stream) == ["[driver][DEBUG] reg 0x11"]


@configured
def test_an_empty_ring_can_be_the_stream(stream):
    ring = Ring(bytearray(256))
    logging.basicConfig(stream=ring, force=True)
    logging.error("kept")
    assert ring.drain(stream) == 1 and lines(stream) == ["[root][ERROR] kept"]


@pytest.mark.parametrize("options", [{}, {"format": "%(message)s!"}])
def test_basic_config_leaves_a_ring_attached(options):
    @configured
    def check(old):
        ring, new, drained = Ring(bytearray(256)), io.BytesIO(), io.BytesIO()
        get_logger().add_sink(ring, logging.ERROR)
        logging.basicConfig(stream=new, force=True, **options)
        logging.warning("a")
        logging.error("b")
        ring.drain(drained)
        assert lines(old) == [] and lines(drained) == ["[root][ERROR] b"]
        assert lines(new) == (["a!", "b!"] if options else ["[root][WARNING] a", "[root][ERROR] b"])

    check()


@configured
def test_a_format_for_a_ring_is_refused(stream):
    with pytest.raises(ValueError, match="ring takes no format"):
        logging.basicConfig(stream=Ring(bytearray(256)), format="%(message)s", force=True)


class Collector:
    """As little as micropython-lib asks of a handler."""

    def __init__(self):
        self.messages = []

    def emit(self, record):
        self.messages.append(record.message)

    def close(self):
        pass


@configured
def test_a_ring_gets_what_handlers_get_unless_that_stops_short_of_the_root(stream):
    ring, drained, collector = Ring(bytearray(256)), io.BytesIO(), Collector()
    log = logging.getLogger("pump")
    get_logger().add_sink(ring)
    logging.root.handlers.clear()
    log.addHandler(collector)
    log.info("%d rpm", 900)
    log.propagate = False
    log.info("private")
    ring.drain(drained)
    assert collector.messages == ["900 rpm", "private"]
    assert lines(drained) == ["[pump][INFO] 900 rpm"] and lines(stream) == []


@configured
def test_lite_s_shared_loggers_follow_the_handler_of_basic_config(stream):
    (handler,) = logging.root.handlers
    assert isinstance(handler, logging.StreamHandler) and handler.stream is stream
    handler.setFormatter(logging.Formatter("%(name)s: %(message)s"))
    get_logger("motor").error("%d rpm", 9000)
    assert lines(stream) == ["motor: 9000 rpm"]


@configured
def test_a_handler_that_fails_costs_neither_the_program_nor_the_other_handlers(stream):
    failed = []

    class Broken(logging.Handler):
        def emit(self, record):
            raise OSError("no network")

        def handleError(self, record):
            failed.append(record.getMessage())

    collector = Collector()
    logging.root.addHandler(Broken())
    logging.root.addHandler(collector)
    logging.info("%d and %d", 1)
    assert failed == collector.messages == ["%d and %d % (1,)"] and len(lines(stream)) == 1


@configured
def test_code_written_for_micropython_lib_finds_its_names(stream):
    class Loud(logging.Formatter):
        def formatTime(self, datefmt, record):
            return "%s@%d" % (datefmt, record.ct > 0)

        def format(self, record):
            record.message = record.message.upper()
            return super().format(record)

    class Bare(logging.Handler):
        def __init__(self):
            pass

        def emit(self, record):
            found.append("%(levelname)s %(levelno)d %(name)s %(message)s" % record.__dict__)
            found.append(self.format(record))

    found, handler = [], Bare()
    handler.setFormatter(Loud("%(asctime)s %(message)s", "date"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.info("a %s", "b")
    record = logging.LogRecord()
    record.set("x", logging.ERROR, "100%")
    handler.emit(record)
    dated = "date@%d " % (record.ct > 0)
    assert found == ["INFO 20 root a b", dated + "A B", "ERROR 40 x 100%", dated + "100%"]
    assert logging.Formatter().formatTime("%Y", record) == logging.Formatter().formatTime(record, "%Y")


@configured
def test_a_file_handler_syncs_at_error_and_appends_once_closed(stream):
    path = scratch_path("handler.log")
    logging.basicConfig(handlers=[logging.FileHandler(path, "w")], format="%(message)s", force=True)
    logging.error("café")
    assert read_file(path) == "café\n".encode()
    logging.shutdown()
    logging.info("late")
    logging.shutdown()
    assert read_file(path) == "café\nlate\n".encode()


def test_what_is_left_out_is_refused_by_name():
    with pytest.raises(AttributeError, match="LoggerAdapter"):
        logging.LoggerAdapter()
    with pytest.raises(ValueError, match="style"):
        logging.basicConfig(format="{message}", style="{", force=True)
    with pytest.raises(ValueError, match="LOUD"):
        logging.getLogger("x").setLevel("LOUD")
