"""Run code on a MicroPython, follow what it prints, and say how it ended."""

from __future__ import annotations

import ast
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

TIMEOUT = 30.0  # seconds
_GRACE = 3.0  # seconds for code to stop at Ctrl-C
_LONGEST_LINE = 1 << 16  # a longer one is handed on in parts, so that memory stays bounded

# The answer is: what the code printed, the mark, its traceback if any, the mark. Code can print anything,
# the REPL's own end-of-text byte included, but it does not know the mark.
_WRAPPER = """\
try:exec({code!r});print(end={mark!r})
except BaseException as _error:print(end={mark!r});__import__('sys').print_exception(_error)
print(end={mark!r})"""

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


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape").replace("\r\n", "\n")


def _raised(traceback: str) -> DeviceError:
    # All but the heading and the frames: the text of an exception may have several lines.
    lines = [line for line in traceback.splitlines() if not line.startswith(("Traceback (", "  File "))]
    what = " ".join(lines).strip().rstrip(":")
    if what.startswith("SystemExit"):
        return ResetError("the code called sys.exit() or machine.soft_reset()", traceback)
    return RaisedError(f"the board raised {what}", traceback)


class Device(ABC):
    """A board on a port, or an interpreter on this machine. Its globals last from one call to the next."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._mark = f"<{secrets.token_hex(4)}>"
        self._pending = b""  # what has arrived and has not been handed on
        self._deadline = self._timeout = 0.0

    @abstractmethod
    def _start(self, code: str) -> None:
        """Send `code`, and let it run."""

    @abstractmethod
    def _read(self) -> bytes:
        """Some of what the device has printed, after a short wait at most."""

    @abstractmethod
    def _interrupt(self) -> None:
        """Press Ctrl-C."""

    @abstractmethod
    def _finish(self) -> None:
        """Get ready for the next code, now that the whole answer has been read."""

    @abstractmethod
    def mount(self, folder: str) -> None:
        """Make this machine's `folder` the device's working folder."""

    def run(self, code: str, timeout: float = TIMEOUT, on_line: OnLine | None = None) -> str:
        """Run `code` and return what it printed; or hand that to `on_line`, as each line arrives."""
        lines: list[str] = []
        on_line = on_line or lines.append
        self._pending = b""
        # As bytes, since a board would keep a short str for ever.
        self._start(_WRAPPER.format(code=code.encode(), mark=self._mark))
        traceback = self._follow(timeout, on_line)
        if traceback is None:
            self._interrupt()
            where = self._follow(_GRACE, on_line)
            deaf = ", and Ctrl-C did not stop it: reset it" if where is None else ""
            raise HungError(f"the board did not finish in {timeout:g} s{deaf}", where or "")
        if traceback:
            raise _raised(traceback)
        return "".join(line + "\n" for line in lines)

    def define(self, code: str, names: str) -> None:
        """Run `code`, which uses no earlier global, so that the `names` that it defines become globals."""
        self.run(code)

    def eval(self, expression: str) -> object:
        """The value of `expression`, whose `repr` must be a Python literal."""
        printed = self.run(f"print(repr({expression}))")
        try:
            return ast.literal_eval(printed.strip())
        except (SyntaxError, ValueError):
            raise DeviceError(f"the board's answer makes no sense: {printed[:80]!r}") from None

    def eval_as(self, expression: str, kind: type[_Value]) -> _Value:
        """The same, for a value that must be a `kind`."""
        value = self.eval(expression)
        if not isinstance(value, kind):
            raise DeviceError(f"the board's answer makes no sense: {value!r:.80}")
        return value

    def renew_timeout(self) -> None:
        """Start the time of the running code afresh: `on_line` has seen it make progress."""
        self._deadline = time.monotonic() + self._timeout

    def _follow(self, timeout: float, on_line: OnLine) -> str | None:
        """Read to the end of the answer, and return its traceback. None means that time ran out."""
        mark = self._mark.encode()
        self._timeout = timeout
        self.renew_timeout()
        while time.monotonic() < self._deadline:
            printed, ended, rest = (self._pending + self._read()).partition(mark)
            *lines, printed = printed.split(b"\n")
            if printed and ended:
                lines, printed = [*lines, printed], b""
            elif len(printed) > _LONGEST_LINE:
                lines, printed = [*lines, printed[: -len(mark)]], printed[-len(mark) :]
            self._pending = printed + ended + rest
            for line in lines:
                on_line(_text(line.rstrip(b"\r")))
            if mark in rest:
                self._finish()
                return _text(rest.partition(mark)[0])
        return None
