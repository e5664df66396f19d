"""Run code on a MicroPython, follow what it prints, and say how it ended.

A device can print at any moment, from a timer or a thread, even in the middle of another line. So all that
lite needs to hear comes as a message, with a checksum, which the device repeats until the PC replies:

    <TAG checksum number kind literal TAG>

The tag is random, so that no print can pass for a message. A reply is one line, on the device's stdin.
A long reply comes after a line `#length` instead, so that the device can read it in one call.
"""

from __future__ import annotations

import ast
import re
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

TIMEOUT = 30.0  # seconds
_MOST_TIMEOUTS = 10  # the overall limit for code that keeps sending files or captures
_GRACE = 3.0  # seconds for code to stop at Ctrl-C
_CTRL_C_PERIOD = 0.3  # seconds
_LONGEST_LINE = 1 << 16  # a longer one is handed on in parts, so that memory stays bounded
_LONGEST_REPLY_LINE = 255  # characters

# The device's half. `_lite_ask` returns the reply, or raises the OSError whose number follows a "!".
_MESSAGES = """
import io, micropython, sys
try:
    import select
    poller = select.poll()
    poller.register(sys.stdin, select.POLLIN)
except ImportError:  # a small build, which sends each message once
    poller = None
_lite_tag = "TAG"
number = 0
listening = False

def _lite_begin():
    global listening
    listening = True

def _lite_ask(kind, value):
    global listening, number
    if not listening:  # a timer has cut in, between two commands or during a message
        raise OSError(16)
    listening = False
    try:
        number += 1
        text = "%d %s %r" % (number, kind, value)
        while True:
            print("<TAG", sum(bytes(text, "utf-8")), text, "TAG>")
            if not poller or poller.poll(100):
                break
        reply = sys.stdin.readline()
        if reply[0] == "#":
            reply = sys.stdin.read(int(reply[1:]))
    finally:
        listening = kind not in ("value", "error")
    if reply[0] == "!":
        raise OSError(int(reply[1:]))
    return reply

def _lite_unlock():
    if hasattr(micropython, "heap_lock"):  # the code may have left the heap locked
        micropython.heap_lock()
        while micropython.heap_unlock():
            pass

def _lite_end(value, error=None):
    _lite_unlock()
    _lite_begin()
    if error is None:
        _lite_ask("value", value)
    else:
        traceback = io.StringIO()
        sys.print_exception(error, traceback)
        _lite_ask("error", traceback.getvalue())
"""
_MESSAGES_NAMES = "_lite_tag, _lite_begin, _lite_ask, _lite_unlock, _lite_end"

# The expression stands at the top level, with no `exec` around it, to leave the stack to the user's code.
_COMMAND = """\
try:
 try:_lite_begin();_lite_end(%s)
 finally:_lite_unlock()
except BaseException as _error:_lite_end(None,_error)"""

_MESSAGE = re.compile(rb" (?P<checksum>\d+) (?P<text>(?P<number>\d+) (?P<kind>\w+) (?P<literal>.*)) ")

OnLine = Callable[[str], object]
_Value = TypeVar("_Value")


class DeviceError(ValueError):
    """Code did not run to its end. The message is one line. `traceback` is the device's, or empty."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


class RaisedError(DeviceError):
    """The code raised an exception. The device can go on."""


class HungError(DeviceError):
    """The code ran out of time. If Ctrl-C stopped it, `traceback` shows where."""


class ResetError(DeviceError):
    """The device started afresh, or the code asked it to."""


class GoneError(DeviceError):
    """The device no longer answers."""


def is_out_of_memory(error: DeviceError) -> bool:
    """Whether the device had too little heap, to compile a command or to run it."""
    return "MemoryError" in str(error)


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _parse(literal: str) -> Any:
    try:
        return ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        raise DeviceError(f"the board's answer makes no sense: {literal[:80]!r}") from None


def _error_from(traceback: str) -> DeviceError:
    # All but the heading and the frames: the text of an exception may have several lines.
    lines = [line for line in traceback.splitlines() if not line.startswith(("Traceback (", "  File "))]
    exception = " ".join(lines).strip().rstrip(":")
    if exception.startswith("SystemExit"):
        return ResetError("the code called sys.exit() or machine.soft_reset()", traceback)
    return RaisedError(f"the board raised {exception}", traceback)


def _definition(code: str, names: str) -> str:
    """An expression that runs `code` with globals of its own, and copies `names` from them."""
    copies = ",".join(f"{name}=_own[{name!r}]" for name in names.split(", "))
    return f"(lambda _own:exec({code.encode()!r},_own) or globals().update({copies}))({{}})"


class Device(ABC):
    """A board on a port, or an interpreter on this machine. Its globals last from one call to the next.

    `handlers` has a function for each kind of message that code may send with `_lite_ask(kind, value)`.
    It gets the value, and returns the reply or None.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.handlers: dict[str, Callable[[Any], str | None]] = {}
        self._tag = secrets.token_hex(4)
        self._opening, self._closing = f"<{self._tag}".encode(), f"{self._tag}>".encode()
        self._last_number = 0  # of the last message that was answered
        self._unread = b""  # what has arrived and has not been looked at
        self._unfinished = b""  # the start of a printed line, before a message cut in
        self._is_running = False  # whether the last command has yet to end
        self._needs_recovery = False  # whether it was interrupted or abandoned

    @abstractmethod
    def _start(self, code: str) -> None:
        """Send `code`, and let it run."""

    @abstractmethod
    def _read(self) -> bytes:
        """Return some of what the device has printed, after a short wait at most."""

    @abstractmethod
    def _write(self, data: bytes) -> None:
        """Write to the device's stdin."""

    @abstractmethod
    def _interrupt(self) -> None:
        """Press Ctrl-C."""

    @abstractmethod
    def _recover(self) -> None:
        """Get ready for a command, after one that was interrupted or abandoned."""

    @abstractmethod
    def mount(self, folder: str) -> None:
        """Make this machine's `folder` the device's working folder."""

    def run(self, code: str, timeout: float = TIMEOUT, on_line: OnLine | None = None) -> str:
        """Run `code` and return what the device printed meanwhile, or hand each line to `on_line`."""
        lines: list[str] = []
        # As bytes, since a board would keep a short str for ever.
        self.eval(f"exec({code.encode()!r})", timeout, on_line or lines.append)
        return "".join(line + "\n" for line in lines)

    def define(self, code: str, names: str) -> None:
        """Run `code` as a module, and make globals of its `names`, which have ", " between them."""
        self.define_from_source(code, names)

    def define_from_source(self, code: str, names: str) -> None:
        """Do what `define` does in one command, which is quickest, by letting the device compile `code`."""
        self.eval(_definition(code, names))

    def eval(self, expression: str, timeout: float = TIMEOUT, on_line: OnLine | None = None) -> Any:
        """Return the value of `expression`, whose `repr` must be a literal. `on_line` gets the prints."""
        if self._needs_recovery:
            self._recover()
        return self._execute(_COMMAND % expression, timeout, on_line or _ignore)

    def eval_as(self, expression: str, kind: type[_Value]) -> _Value:
        """Return the value of `expression`, which must be a `kind`."""
        value = self.eval(expression)
        if not isinstance(value, kind):
            raise DeviceError(f"the board's answer makes no sense: {value!r:.80}")
        return value

    def _begin_session(self, on_line: OnLine | None = None) -> None:
        """Teach the device to send our messages, unless it still knows how."""
        self._last_number = 0
        definition = _definition(_MESSAGES.replace("TAG", self._tag), _MESSAGES_NAMES)
        command = f"if globals().get('_lite_tag')!={self._tag!r}:{definition}\n{_COMMAND % None}"
        self._execute(command, TIMEOUT, on_line or _ignore)

    def _execute(self, command: str, timeout: float, on_line: OnLine) -> Any:
        self._is_running = self._needs_recovery = True
        self._unread = self._unfinished = b""
        self._start(command)
        ending = self._follow(timeout, on_line)
        if ending is None:
            traceback = self._stop_code(on_line)
            deaf = ", and Ctrl-C did not stop it: reset it" if self._is_running else ""
            raise HungError(f"the board did not finish in {timeout:g} s{deaf}", traceback)
        self._needs_recovery = False
        kind, literal = ending
        if kind == "error":
            raise _error_from(_parse(literal))
        return _parse(literal)

    def _stop_code(self, on_line: OnLine) -> str:
        """Press Ctrl-C until it is heard, and return the traceback. Code or a timer may swallow a press."""
        deadline = time.monotonic() + _GRACE
        while time.monotonic() < deadline:
            self._interrupt()
            if ending := self._follow(_CTRL_C_PERIOD, on_line):
                kind, literal = ending
                return _parse(literal) if kind == "error" else ""
        return ""

    def _follow(self, timeout: float, on_line: OnLine) -> tuple[str, str] | None:
        """Answer messages until the last, and return its kind and literal. None means that time ran out."""
        deadline = time.monotonic() + timeout
        overall_deadline = time.monotonic() + timeout * _MOST_TIMEOUTS
        while time.monotonic() < deadline:
            *lines, self._unread = (self._unread + self._read()).split(b"\n")
            for line in lines:
                message = self._take_line(line.rstrip(b"\r"), on_line)
                if message is None:
                    continue
                kind, literal = message
                if kind in ("value", "error"):
                    self._reply("")
                    self._is_running = False
                    if self._unfinished:
                        on_line(_decode(self._unfinished))
                    return message
                self._reply(self.handlers[kind](_parse(literal)) or "")
                deadline = min(time.monotonic() + timeout, overall_deadline)  # a slow transfer is no hang
            self._bound_unread(on_line)
        return None

    def _reply(self, text: str) -> None:
        framed = f"#{len(text)}\n{text}" if len(text) > _LONGEST_REPLY_LINE else f"{text}\n"
        self._write(framed.encode())

    def _take_line(self, line: bytes, on_line: OnLine) -> tuple[str, str] | None:
        """Hand a printed line to `on_line`; or return the kind and literal of a new, whole message."""
        before, opened, rest = line.partition(self._opening)
        if not opened:
            if self._closing not in line:  # else it is the end of a damaged message
                on_line(_decode(self._unfinished + line))
                self._unfinished = b""
            return None
        self._unfinished += before
        inside, closed, _ = rest.partition(self._closing)
        message = _MESSAGE.fullmatch(inside)
        if not (closed and message and int(message["checksum"]) == sum(message["text"])):
            return None
        if int(message["number"]) <= self._last_number:  # it was repeated before our reply arrived
            return None
        self._last_number = int(message["number"])
        return _decode(message["kind"]), _decode(message["literal"])

    def _bound_unread(self, on_line: OnLine) -> None:
        """Hand on most of a very long line. Its end is kept, since a message may be starting there."""
        if len(self._unread) > _LONGEST_LINE and self._opening not in self._unread:
            kept = len(self._opening)
            on_line(_decode(self._unfinished + self._unread[:-kept]))
            self._unfinished, self._unread = b"", self._unread[-kept:]


def _ignore(line: str) -> None:
    pass
