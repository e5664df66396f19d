"""Real MicroPython behind a pseudo-terminal, which mpremote takes for a board's serial port.

A relay between two terminals supplies what the unix port lacks: it starts the interpreter again where a
board would reset, turns Ctrl-C into a signal, and pulls the cable on request. It also plays a watchdog, which
outlives a soft reset, and a timer that prints. `micro/board_start.py` is the other end.
`python -m tests.harness.pty_board FOLDER` serves one by hand.
"""

import contextlib
import os
import random
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tty
from pathlib import Path

from tests.harness import toolchain

_START = Path(__file__).parent / "micro/board_start.py"
_ENTER_RAW_REPL, _CTRL_C = b"\x01", b"\x03"
_BOOTED = b"\x00booted\x00"  # from board_start.py, before it runs the user's files
_PROMPT = b">>> "
_LONGEST_BOOT = 30  # seconds
_TICK = 0.05  # seconds between looks at the watchdog
_RAW_EXITS = (b"OK\r\n", b"\x04\x04")  # Ctrl-D, and SystemExit
_REMEMBERED = 256  # bytes of traffic, so that `when` finds a text that two reads share


def _read(terminal):
    try:
        return os.read(terminal, 4096)
    except OSError:  # how Linux says that the other end has closed
        return b""


def _takes_ctrl_c(process):
    """The interpreter handles SIGINT just when a board would take Ctrl-C for an interrupt, not data."""
    handled = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    return int(handled, 16) >> (signal.SIGINT - 1) & 1


class Board:
    """A board on `port`, as a context manager. Its working folder is `folder`, with `folder/lib` on its path.

    It runs `folder/boot.py` at each reset, and then `folder/main.py` unless the reset was from the raw REPL.
    `library` is a further folder on its path. Its `machine` has `WDT`, `Timer` and `reset_cause`.
    The context starts once the board has printed `ready`: give that for a program that does not return.
    """

    def __init__(self, folder, heap="2M", library=None, ready=_PROMPT):
        self.folder = Path(folder).resolve()
        self.soft_resets = self.watchdog_resets = 0
        self._command = [*toolchain.interpreter("current"), "-X", f"heapsize={heap}", "-i", str(_START)]
        self._path = f":.frozen:{self.folder / 'lib'}" + (f":{library}" if library else "")
        self._ready = ready
        self._watch = None
        self._traffic = {"in": b"", "out": b""}
        self._chatter = None

    def __enter__(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.port = os.ttyname(self._theirs)
        self._stop, self._stopper = os.pipe()
        self._watchdog = tempfile.NamedTemporaryFile()  # holds the time at which it bites, in nanoseconds
        self._relay = threading.Thread(target=self._serve, daemon=True)
        # A host that connects while the unix port is still starting sometimes gets no answer.
        booted = threading.Event()
        self.when(self._ready, booted.set)
        self._relay.start()
        booted.wait(_LONGEST_BOOT)
        self._watch = None
        return self

    def __exit__(self, *_):
        self.unplug()
        self._relay.join(10)
        self._watchdog.close()
        for descriptor in (self._theirs, self._stop, self._stopper):
            os.close(descriptor)

    def unplug(self):
        """Pull the cable, for good. The board loses power, and the port fails."""
        os.write(self._stopper, b".")

    def reset(self):
        """Press the reset button of a board whose port stays, as one behind a USB bridge does."""
        self._process.kill()

    def freeze(self):
        """Stop dead, deaf even to Ctrl-C."""
        self._process.send_signal(signal.SIGSTOP)

    def chatter(self, text, every):
        """Put `text` into the board's output, about once in `every` bytes, as a hard interrupt would."""
        self._chatter = (text, every, random.Random(0))

    def bite(self):
        """Let the watchdog's time run out now."""
        Path(self._watchdog.name).write_text("1")

    def watchdog_left(self):
        """The seconds until the watchdog bites, or None if it is not running."""
        due = Path(self._watchdog.name).read_text()
        return int(due) / 1e9 - time.time() if due else None

    def when(self, text, action, count=1):
        """Call `action()` once the bytes `text` have passed, in either direction, `count` times from now."""
        self._watch = [text, action, count]

    def _note(self, direction, data):
        before = self._traffic[direction]
        self._traffic[direction] = (before + data)[-_REMEMBERED:]
        if self._watch:
            text, action, _ = self._watch
            self._watch[2] -= (before + data).count(text) - before.count(text)
            if self._watch[2] <= 0:
                self._watch = None
                action()

    @contextlib.contextmanager
    def _interpreter(self, cause):
        """Start MicroPython on a terminal of its own, and give our end of that."""
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._process = subprocess.Popen(
            self._command,
            cwd=self.folder,
            env={"MICROPYPATH": self._path, "RESET_CAUSE": cause, "WATCHDOG": self._watchdog.name},
            start_new_session=True,
            **streams,
        )
        os.close(theirs)
        try:
            seen = b""
            while not seen.endswith(_BOOTED):
                seen += os.read(ours, 1)
            yield ours
        finally:
            self._process.kill()
            self._process.wait()
            os.close(ours)

    def _serve(self):
        cause = "power"
        try:
            while cause:
                with self._interpreter(cause) as terminal:
                    cause = self._pass_on(terminal, is_soft=cause == "soft")
                if cause != "soft":
                    Path(self._watchdog.name).write_text("")
                self.soft_resets += cause == "soft"
                self.watchdog_resets += cause == "watchdog"
        finally:
            os.close(self._ours)

    def _pass_on(self, terminal, is_soft):
        """Relay until the interpreter ends, and return the cause of that reset. None means no more power."""
        os.set_blocking(terminal, False)
        to_host = b"MPY: soft reboot\r\n" if is_soft else b""
        to_board = b""
        returns_to_raw_repl = is_soft  # as a board does that was reset from it
        while True:
            sources, sinks = [self._stop], []
            for waiting, source, sink in ((to_host, terminal, self._ours), (to_board, self._ours, terminal)):
                if waiting:
                    sinks.append(sink)
                else:
                    sources.append(source)
            readable, writable, _ = select.select(sources, sinks, [], _TICK)
            if self._stop in readable:
                return None
            if (self.watchdog_left() or 0) < 0:
                return "watchdog"
            if self._ours in writable:
                to_host = to_host[os.write(self._ours, to_host) :]
            if terminal in writable:
                with contextlib.suppress(OSError):  # it has just ended
                    to_board = to_board[os.write(terminal, to_board) :]
            if self._ours in readable:
                to_board = self._from_host()
            if terminal in readable:
                output = _read(terminal)
                if not output:
                    asked = self._process.wait() >= 0 and self._traffic["out"].endswith(_RAW_EXITS)
                    return "soft" if asked else "power"
                self._note("out", output)
                to_host = self._with_chatter(output)
                latest = self._traffic["out"][: -len(output)][-len(_PROMPT) + 1 :] + output
                if returns_to_raw_repl and _PROMPT in latest:
                    to_board += _ENTER_RAW_REPL
                    returns_to_raw_repl = False

    def _with_chatter(self, output):
        if not self._chatter:
            return output
        text, every, chance = self._chatter
        return b"".join((text if chance.random() * every < 1 else b"") + bytes([byte]) for byte in output)

    def _from_host(self):
        data = _read(self._ours)
        self._note("in", data)
        if _CTRL_C in data and _takes_ctrl_c(self._process):
            self._process.send_signal(signal.SIGINT)
            return data.replace(_CTRL_C, b"")
        return data


@contextlib.contextmanager
def serve(folder, heap="2M"):
    """Give the port of a Board."""
    with Board(folder, heap) as board:
        yield board.port


if __name__ == "__main__":
    with serve(sys.argv[1]) as name, contextlib.suppress(KeyboardInterrupt):
        print(name, flush=True)
        threading.Event().wait()
