"""The `logging` front against CPython's own `logging`, and the sink that forwards to that."""

import functools
import logging
import subprocess
import sys

import pytest

from lite.host.forward import Forward
from lite.log import TRACE, Logger
from lite.log import logging as front
from lite.log.ring import Ring
from tests.harness import targets

INSTALL = "import lite.log.logging; lite.log.logging.install()"

PROGRAM = """
import sys
import logging
from logging import getLogger

print(logging.NOTSET, logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)
app, net, wifi = getLogger("app"), getLogger("app.net"), getLogger("app.net.radio.wifi")
print(app is getLogger("app"), getLogger() is getLogger("") is logging.root, app.name, getLogger().name)

def show():
    for log in (getLogger(), app, net, wifi, getLogger("application")):
        print(log.level, [n for n in (10, 20, 25, 30, 40, 50) if log.isEnabledFor(n)])

show()
layout = "%(levelname)-8s|%(levelno)d|%(name)s|%(message)s"
logging.basicConfig(level=logging.INFO, stream=sys.stdout, format=layout)
logging.basicConfig(level=logging.ERROR, format="a second call changes nothing")
show()
app.setLevel("ERROR")
net.setLevel(logging.DEBUG)
show()
for log in (logging, app, wifi):
    log.debug("d")
    log.info("i")
    log.warning("w")
    log.error("e")
    log.critical("c")
    log.log(logging.WARNING, "%s", "l")
net.setLevel(logging.NOTSET)
show()

class Thing:
    def __str__(self):
        return "a thing"
    def __repr__(self):
        return "Thing()"

log = getLogger("values")
log.info("100% as it is %s")
log.info("")
log.info(Thing())
log.info(42)
log.info({"a": 1})
log.info("%s %r %s %r", Thing(), Thing(), "it's", "it's")
log.info("%s %s %s %s", None, True, [1, "b"], (2,))
log.info("%s", (1, 2))
log.info("%s", {"a": 1})
log.info("%s and %s", 1, {"a": 1})
log.info("%(user)s has %(count)03d%%", {"user": "ann", "count": 7})
log.info("%d %d %5d|%-5d|%+d %i", 2.9, True, 42, 42, 42, -1)
log.info("%x %#X %o %c %c %d", -255, 255, 8, 65, "z", 10**30)
log.info("%f %.2f %8.3e %g %s %r", 1.5, 2, 12345.678, 0.5, 0.1, 1e22)
log.info("%-6s|%6s|%.2s|%*d|%r", "caf\\xe9", "b", "abc", 4, 1, b"\\x00a")
log.info("%d %d %d %d %d %d %d %d", 1, 2, 3, 4, 5, 6, 7, 8)
log.info("[a][b] c] d", extra={"user": "ann"}, stacklevel=1, exc_info=False)
logging.shutdown()
"""

FAILING = """
import sys
import logging
logging.basicConfig(stream=sys.stdout, format="%(message)s")
try:
    int("x")
except ValueError as error:
    logging.exception("failed %d", 1)
    logging.warning("again", exc_info=True)
    logging.error("and again", exc_info=error)
    logging.error("as a tuple", exc_info=sys.exc_info())
    logging.error("as a number", exc_info=1)
    logging.exception("quietly", exc_info=False)
"""

HANDLERS = """
import sys
import logging
from logging import Formatter, Handler, NullHandler, StreamHandler, getLogger

class Show(Handler):
    def __init__(self, title, level=0):
        super().__init__(level)
        self.title = title
    def emit(self, record):
        print(self.title, record.name, record.levelname, record.msg, record.args, repr(self.format(record)))
    def close(self):
        print(self.title, "closes")
        super().close()

root, app, net, lib = getLogger(), getLogger("app"), getLogger("app.net"), getLogger("lib")

def everyone(title):
    print("--", title)
    for log in (root, app, net, lib):
        print(len(log.handlers), log.hasHandlers(), log.getEffectiveLevel(), log.propagate, log.disabled)
        log.info("i %d", 1)
        log.error("e %(a)s", {"a": 2})

first, second = Show("first"), Show("second", logging.ERROR)
lib.addHandler(NullHandler())
lib.error("a library is quiet")
app.addHandler(first)
app.addHandler(first)
net.error("only the handler prints")
logging.basicConfig(level="INFO", stream=sys.stdout, format="basic %(name)s %(message)s")
everyone("configured")
net.addHandler(second)
second.setFormatter(Formatter("%(levelname)-8s %(message)s"))
root.addHandler(first)
everyone("two")
root.removeHandler(first)
app.propagate = False
everyone("app keeps its own")
app.removeHandler(first)
app.removeHandler(first)
everyone("the last resort")
app.propagate, app.disabled = True, True
print(app.isEnabledFor(50), net.isEnabledFor(50))
everyone("disabled")
app.disabled = False
for handler in root.handlers:
    print(isinstance(handler, StreamHandler), handler.stream is sys.stdout, handler.level)
    handler.setLevel("ERROR")
    handler.setFormatter(Formatter("changed %(levelno)d %(message)s"))
everyone("changed")
for handler in root.handlers[:]:
    root.removeHandler(handler)
everyone("removed")
logging.basicConfig(stream=sys.stdout, format="again %(message)s")
everyone("again")
root.handlers = [first]
logging.basicConfig(format="not while the root has a handler")
everyone("replaced")
net.handlers.clear()
out = StreamHandler(sys.stdout)
out.terminator = "|\\n"
logging.basicConfig(handlers=[out, StreamHandler(), second], force=True)
everyone("given")
logging.addLevelName(25, "NOTICE")
app.setLevel("NOTICE")
app.log(25, "two\\nlines, and %s", "long " * 40)
app.log(26, b"bytes")
print([logging.getLevelName(each) for each in (0, 10, 25, 26, 50, "ERROR", "NOTICE", "NOTSET", "loud")])
out.setFormatter(Formatter("%(user)s %(message)s"))
root.handlers = [out]
app.error("extra", extra={"user": "ann"})

class Colour(Formatter):
    def format(self, record):
        record.levelname, record.msg = record.levelname.lower(), "<" + record.msg + ">"
        return super().format(record)
    def formatException(self, exc_info):
        return exc_info[0].__name__ + ": " + super().formatException(exc_info).split("\\n")[-1]

out.setFormatter(Colour("%(levelname)s %(message)s"))
try:
    raise ValueError("bad sensor")
except ValueError:
    app.error("x %d", 1)
    app.exception("y")

import time
record = logging.LogRecord("n", 20, "a.py", 7, "%s", ("m",), None)
for record.created in (1798286400, 1798243261, 1772323199):
    dated = Formatter("%(asctime)s %(pathname)s:%(lineno)d", "%F %T|%Y%m%d %H%M%S|%y %j %I%p %a %A %b %B %%d")
    dated.converter = time.gmtime
    print(dated.usesTime(), dated.format(record))
Show.close = Handler.close
"""

# A stand-in for `time` that has only the functions in `has`.
CLOCK = """
import sys, time as real
class time:
    pass
for name in has + ["ticks_ms", "ticks_us", "sleep_ms", "sleep_us"]:
    fixed = {"time_ns": lambda: 1798286400_042_999_999, "time": lambda: 1798286400, "ticks_ms": lambda: 12345}
    setattr(time, name, fixed.get(name) or getattr(real, name.replace("local", "gm")))
sys.modules["time"] = time
from lite.log import logging
logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(msecs)03d %(message)s", datefmt=datefmt)
logging.error("x")
"""


def outputs(place, program):
    """The lines of stdout and of stderr."""
    if place == "cpython":
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    else:
        done = targets.run(place, "-c", program)
    return done.stdout.decode().split("\n"), done.stderr.decode().split("\n")


@functools.cache
def standard(program):
    return outputs("cpython", program)


@pytest.mark.parametrize("place", ["cpython", "current", "arm-bundle", "x86"])
@pytest.mark.parametrize("program", [PROGRAM, HANDLERS], ids=["levels", "handlers"])
def test_a_program_prints_what_it_does_on_the_standard_logging(place, program):
    assert outputs(place, INSTALL + program) == standard(program)


def test_tracebacks_are_the_standard_ones():
    assert outputs("cpython", INSTALL + FAILING) == standard(FAILING)


@pytest.mark.parametrize(
    "has, datefmt, line",
    [
        (["time_ns", "time", "localtime"], None, "2026-12-26 12:00:00 042 x"),
        (["time", "localtime"], "%H:%M %q", "12:00 %q 000 x"),
        ([], "%H:%M", "12.345 345 x"),
    ],
)
def test_a_format_shows_the_best_time_that_the_firmware_has(has, datefmt, line):
    assert outputs("x86", f"has, datefmt = {has}, {datefmt!r}" + CLOCK)[0] == [line, ""]


@pytest.mark.parametrize("place", ["x86", "x86-bundle"])
def test_handlers_and_formatters_load_only_when_they_are_used(place):
    script = """
def loaded():
    print(*(any(name.endswith(part) for name in sys.modules) for part in ("_formatter", "_handlers")))
import io, sys, logging
logging.basicConfig(level="INFO", stream=io.BytesIO())
logging.getLogger("a.b").info("%s", logging.root.hasHandlers())
logging.shutdown()
loaded()
logging.basicConfig(stream=io.BytesIO(), format="%(message)s", force=True)
logging.error("x")
loaded()
logging.NullHandler()
loaded()
"""
    assert outputs(place, INSTALL + script)[0] == ["False False", "True False", "True True", ""]


def test_an_interrupt_s_line_waits_for_the_console_even_under_a_format():
    script = """
import micropython, logging
from lite.log import get_logger
logging.basicConfig(format="%(name)s: %(message)s")
log = get_logger("pin")
def interrupt(_):
    micropython.heap_lock()
    log.info("edge %d", 1)
    micropython.heap_unlock()
    print("returned")
micropython.schedule(interrupt, None)
for _ in range(9):
    pass
"""
    assert outputs("x86-board", INSTALL + script)[0] == ["returned", "pin: edge 1", ""]


def test_a_handler_s_failure_is_reported_with_its_cause_and_the_message():
    _, errors = outputs(
        "x86", INSTALL + "; import logging as l; l.root.addHandler(l.Handler()); l.error('a')"
    )
    assert errors[0] == "--- Logging error ---"
    assert errors[-3:] == ["NotImplementedError: a Handler needs an emit method", "Message: a", ""]


def test_forwarded_records_keep_their_name_level_text_rank_and_caller(caplog):
    caplog.set_level(1)
    log = Logger("motor", level=TRACE, sink=Forward("board."), timestamp=True)
    log.trace("t")
    log.info("%d%% of [a][b] %s", 50, "café\n%s")
    log.error("[2] lost sync", rank=1)
    log.log(45, "")
    assert [(r.name, r.levelno, r.getMessage(), r.rank) for r in caplog.records] == [
        ("board.motor", 5, "t", None),
        ("board.motor", 20, "50% of [a][b] café\\n%s", None),
        ("board.motor", 40, "[2] lost sync", 1),
        ("board.motor", 45, "", None),
    ]
    assert {r.pathname for r in caplog.records} == {__file__} and log.dropped == 0


def test_the_standard_levels_filter_too_and_a_ring_can_drain_there(caplog):
    caplog.set_level(logging.WARNING)
    ring = Ring(bytearray(256))
    log = Logger("app", sink=ring)
    log.info("hidden")
    log.warning("shown")
    assert ring.drain(Forward()) == 2
    assert caplog.record_tuples == [("app", logging.WARNING, "shown")]


def test_a_line_cut_inside_its_prefix_is_still_forwarded(caplog):
    Logger("a long name", sink=Forward(), size=10).error("x")
    assert caplog.record_tuples == [("a long name", logging.ERROR, "[a lon...")]


def test_forwarding_to_the_front_is_refused(monkeypatch):
    monkeypatch.setattr("lite.host.forward.logging", front)
    with pytest.raises(ValueError, match="nothing to forward to"):
        Forward()


EXTRA = """
import sys, logging
logging.basicConfig(stream=sys.stdout, format="%(device)s|%(tries)03d|%(name)s|%(levelname)s|%(message)s")
log = logging.getLogger("app")
log.warning("a %d", 1, extra={"device": "pump", "tries": 2})
logging.critical("b", extra={"device": [1], "tries": 3})
log.log(40, "%(x)s", {"x": "c"}, extra={"device": None, "tries": 4})
log.addHandler(logging.NullHandler())
log.exception("d", exc_info=False, extra={"device": "fan", "tries": 5})
"""


@pytest.mark.parametrize("target", ["current", "x86-bundle"])
def test_extra_reaches_the_format_of_basic_config(target):
    expected = subprocess.check_output([sys.executable, "-c", EXTRA])
    assert targets.run(target, "-c", f"{INSTALL}\n{EXTRA}").stdout == expected


@pytest.mark.parametrize("target", ["current", "x86-bundle"])
def test_extra_stays_with_its_record_and_forges_no_line(target):
    script = """
import logging
from lite.log import get_logger
from lite.log.ring import Ring
class Stream:
    is_first = True
    def write(self, data):
        if b"refused" in data:
            raise OSError(5)
        print(str(data, "utf-8"), end="")
        if self.is_first:
            self.is_first, extra = False, {"device": "waits"}
            logging.error("inner", extra=extra)
            extra["device"] = "changed"
logging.basicConfig(stream=Stream(), format="%(device)s %(message)s")
ring = Ring(bytearray(400))
get_logger().add_sink(ring)
logging.error("outer", extra={"device": "a\\nb"})
logging.error("plain")
logging.error("refused", extra={"device": "c"})
print(get_logger("root").dropped, len(ring))
"""
    lines = targets.run(target, "-c", INSTALL + script).stdout.decode().splitlines()
    assert lines == ["a\\nb outer", "waits inner", "0 plain", "1 4"]


@pytest.mark.parametrize("target", ["current", "current-bundle", "x86", "x86-bundle"])
def test_importing_a_submodule_is_an_import_error(target):
    statements = [
        "from logging.handlers import RotatingFileHandler",
        "import logging.config",
        "from logging import handlers",
        "from lite.log.logging.handlers import MemoryHandler",
    ]
    script = f"""
for statement in {statements}:
    try:
        exec(statement)
    except ImportError:
        print("refused")
import logging
from logging import *
from logging import Handler
print(hasattr(logging, "warn"), getattr(logging, "LOUD", WARNING), Handler is lite.log.logging.Handler)
"""
    output = targets.run(target, "-c", INSTALL + script).stdout.decode()
    assert output == "refused\n" * len(statements) + "False 30 True\n"
