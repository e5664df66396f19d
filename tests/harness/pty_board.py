"""Real MicroPython behind a pseudo-terminal, which mpremote takes for a board's serial port.

A relay between two terminals supplies what the unix port lacks: it starts the interpreter again where a
board would reset, turns Ctrl-C into a signal, and pulls the cable on request.
`python -m tests.harness.pty_board FOLDER` serves one by hand.
"""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import threading
import tty
from pathlib import Path

from tests.harness import toolchain

_ENTER_RAW_REPL, _CTRL_C = b"\x01", b"\x03"
_RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n>"
_PROMPT = b">>> "
_LONGEST_BOOT = 10  # seconds. A boot.py may never end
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


def _skip_to_raw_repl(terminal):
    """A board that resets in the raw REPL comes back in it, with no greeting."""
    os.write(terminal, _ENTER_RAW_REPL)
    seen = b""
    while not seen.endswith(_RAW_BANNER):
        seen += os.read(terminal, 1)


class Board:
    """A board on `port`, as a context manager. Its working folder is `folder`, with `folder/lib` on its path.

    It runs `folder/boot.py`, if there is one, at each reset. `library` is a further folder on its path.
    """

    def __init__(self, folder, heap="2M", library=None):
        self.folder = Path(folder).resolve()
        self._command = [*toolchain.interpreter("current"), "-X", f"heapsize={heap}"]
        self._path = f":.frozen:{self.folder / 'lib'}" + (f":{library}" if library else "")
        self._watch = None
        self._traffic = {"in": b"", "out": b""}

    def __enter__(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.port = os.ttyname(self._theirs)
        self._stop, self._stopper = os.pipe()
        self._relay = threading.Thread(target=self._serve, daemon=True)
        # A host that connects while the unix port is still starting sometimes gets no answer.
        booted = threading.Event()
        self.when(_PROMPT, booted.set)
        self._relay.start()
        booted.wait(_LONGEST_BOOT)
        self._watch = None
        return self

    def __exit__(self, *_):
        self.unplug()
        self._relay.join(10)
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
    def _interpreter(self):
        """Start MicroPython on a terminal of its own, and give our end of that."""
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        boot = ["-i", "boot.py"] if (self.folder / "boot.py").exists() else []
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._process = subprocess.Popen(
            self._command + boot,
            cwd=self.folder,
            env={"MICROPYPATH": self._path},
            start_new_session=True,
            **streams,
        )
        os.close(theirs)
        try:
            yield ours
        finally:
            self._process.kill()
            self._process.wait()
            os.close(ours)

    def _serve(self):
        greeting, powered = b"", True
        try:
            while powered:
                with self._interpreter() as terminal:
                    if greeting:
                        _skip_to_raw_repl(terminal)
                    powered = self._pass_on(terminal, greeting)
                soft = self._process.returncode >= 0 and self._traffic["out"].endswith(_RAW_EXITS)
                greeting = b"MPY: soft reboot\r\n" + _RAW_BANNER if soft else b""
        finally:
            os.close(self._ours)

    def _pass_on(self, terminal, to_host):
        """Relay until the interpreter ends, or the cable is pulled. Return whether there is still power."""
        os.set_blocking(terminal, False)
        to_board = b""
        while True:
            sources = [self._stop] + [terminal] * (not to_host) + [self._ours] * (not to_board)
            sinks = [self._ours] * bool(to_host) + [terminal] * bool(to_board)
            readable, writable, _ = select.select(sources, sinks, [])
            if self._stop in readable:
                return False
            if self._ours in writable:
                to_host = to_host[os.write(self._ours, to_host) :]
            if terminal in writable:
                with contextlib.suppress(OSError):  # it has just ended
                    to_board = to_board[os.write(terminal, to_board) :]
            if terminal in readable:
                to_host = _read(terminal)
                if not to_host:
                    self._process.wait()
                    return True
                self._note("out", to_host)
            if self._ours in readable:
                to_board = self._from_host()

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
