"""MicroPython's raw REPL on a serial port, for a board that may be printing all the while.

mpremote's transport is not used for this. It fails at any byte that it does not expect, and its waits last
for as long as bytes keep arriving. Here every wait has a deadline, and skips what the board prints.
"""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lite.host.device.session import GoneError, ResetError

if TYPE_CHECKING:
    from serial import Serial

PATIENCE = 10.0  # seconds for an answer that a board gives at once
_FIRST_BOOT = 10.0  # seconds for boot.py, which may be joining a network
_LATER_BOOT = 3.0  # the same, once it has had to be stopped
_RETRY = 0.1  # seconds between two presses of Ctrl-C
_POLL = 0.02
_QUIET = 1.0  # seconds of silence that show a prompt to be one
_REMEMBERED = 4096  # bytes

_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D = b"\x01", b"\x02", b"\x03", b"\x04"
_RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n"
_GREETING = b'Type "help()" for more information.\r\n'
_SOFT_REBOOT = b"soft reboot\r\n"
_FRIENDLY_PROMPT = b"\n>>> "
_PROMPT_AFTER_CODE = _CTRL_D + b">"

# Raw-paste mode. The board accepts it, gives the size of a window, and sends a byte for each free window.
_PASTE = b"\x05A\x01"
_PASTE_ACCEPTED = re.compile(rb"R\x01(..)\x01", re.DOTALL)
_WINDOW_FREE = b"\x01"

_DEAF = (
    "if its program catches KeyboardInterrupt or turns Ctrl-C off, start the board in safe mode; "
    "otherwise reset it, and try again"
)


class RawRepl:
    """The board on an open port. Every failure is a GoneError or a ResetError."""

    def __init__(self, port: Serial, name: str) -> None:
        self._port, self._name = port, name
        self.patience = PATIENCE
        self.reset_advice = ""  # for the end of a message, when the board may have reset
        self.stopped_program = False  # whether Ctrl-C has ended one
        self.stopped_boot = False  # whether boot.py has had to be stopped
        self._window = 0
        self._received = b""  # the latest bytes, since the step under way began
        self._received_at = 0.0
        self._early_output = b""  # what came with the board's receipt for the code
        with self._explained():
            port.timeout, port.write_timeout = _POLL, PATIENCE

    def wake(self) -> None:
        """Stop whatever runs, and enter the raw REPL. A program may miss a Ctrl-C, so it is repeated."""
        deadline = time.monotonic() + self.patience
        self._received = b""
        while time.monotonic() < deadline:
            self.write(b"\r" + _CTRL_C)
            self.write(b"\r" + _CTRL_A)
            is_raw = self._wait_for(_RAW_BANNER, _RETRY)
            if b"KeyboardInterrupt" in self._received or _GREETING in self._received:
                self.stopped_program = True
            if is_raw and self._learn_window():
                return
        raise GoneError(f"no MicroPython answers on {self._name}: {_DEAF}")

    def _learn_window(self) -> bool:
        """Paste nothing, to learn the window's size. Return False if the board's output got in the way."""
        self._received = b""
        self.write(_PASTE)
        deadline = time.monotonic() + _QUIET
        while not (accepted := _PASTE_ACCEPTED.search(self._received)):
            if time.monotonic() > deadline:
                return False
            self._receive()
        self._window = int.from_bytes(accepted[1], "little")
        self.write(_CTRL_D)
        return True

    def soft_reset(self) -> None:
        """From the raw REPL, empty the heap and run boot.py, which is stopped if it does not return."""
        self._received = b""
        self.write(_CTRL_D)
        if self._wait_for(_SOFT_REBOOT, _QUIET):
            self._received = self._received.partition(_SOFT_REBOOT)[2]
        if self._wait_for(_RAW_BANNER, _LATER_BOOT if self.stopped_boot else _FIRST_BOOT):
            return
        self.stopped_boot = True
        try:
            self.wake()
        except GoneError:
            raise GoneError(
                f"boot.py on {self._name} does not return, and Ctrl-C does not stop it: "
                "start the board in safe mode, and move its loop to main.py"
            ) from None

    def start(self, code: bytes) -> None:
        """Send `code`, as fast as the board can take it, and let it run."""
        self._received = b""
        self.write(_PASTE)
        while code:
            room = self._wait_for_room() or len(code)
            self.write(code[:room])
            code = code[room:]
        self._received = b""
        self.write(_CTRL_D)
        if not self._wait_for(_CTRL_D, self.patience):
            raise self._silent()
        self._early_output = self._received.partition(_CTRL_D)[2]

    def _wait_for_room(self) -> int | None:
        """Return how many more bytes the board can take, or None if it is dropping the rest of the code."""
        started = time.monotonic()
        while time.monotonic() < started + self.patience:
            if windows := self._receive().count(_WINDOW_FREE):
                return windows * self._window
            if _GREETING in self._received:
                raise self._was_reset()
            # A board that runs out of memory while it parses sends Ctrl-D, and frees no more windows.
            sent_ctrl_d = _CTRL_D in self._received.rpartition(_WINDOW_FREE)[2]
            if _WINDOW_FREE in self._received and sent_ctrl_d and time.monotonic() > started + _QUIET:
                return None
        raise self._silent()

    def read(self) -> bytes:
        """Return some of what the running code has printed. Raise if the board turns out not to run it."""
        data = self._early_output or self._receive()
        self._early_output = b""
        is_quiet = time.monotonic() > self._received_at + _QUIET
        at_prompt = is_quiet and self._received.endswith(_FRIENDLY_PROMPT)
        if at_prompt or _GREETING in self._received or _RAW_BANNER in self._received:
            raise self._was_reset()
        if is_quiet and self._received.endswith(_PROMPT_AFTER_CODE):
            cause = self._received.removesuffix(_PROMPT_AFTER_CODE).decode(errors="replace").strip()
            raise GoneError(f"the board could not take a command: {cause.splitlines()[-1]}")
        return data

    def write(self, data: bytes) -> None:
        """Send bytes as they are."""
        with self._explained():
            self._port.write(data)

    def interrupt(self) -> None:
        """Press Ctrl-C."""
        self.write(_CTRL_C)

    def leave(self) -> None:
        """Go back to the ordinary prompt."""
        self.write(b"\r" + _CTRL_B)

    def _receive(self) -> bytes:
        with self._explained():
            data = self._port.read(self._port.in_waiting or 1)
        if data:
            self._received = self._received[-_REMEMBERED:] + data
            self._received_at = time.monotonic()
        return data

    def _wait_for(self, text: bytes, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while text not in self._received:
            if time.monotonic() > deadline:
                return False
            self._receive()
        return True

    def _was_reset(self) -> ResetError:
        return ResetError(f"the board reset{self.reset_advice}")

    def _silent(self) -> GoneError:
        return GoneError(f"the board on {self._name} has stopped answering, or has reset{self.reset_advice}")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        from serial import SerialTimeoutException

        try:
            yield
        except SerialTimeoutException:
            raise self._silent() from None
        except OSError:
            raise GoneError(
                f"{self._name} has gone: the cable was pulled, or the board reset{self.reset_advice}"
            ) from None
