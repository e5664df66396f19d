"""A MicroPython on this machine, in place of a board. It is fed through pipes, so it needs no raw REPL."""

from __future__ import annotations

import contextlib
import os
import queue
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import lite
from lite.host.device.session import Device, DeviceError, GoneError

_POLL = 0.05  # seconds
_CHUNK = 1 << 12
_BACKLOG = 16  # chunks; a script that prints faster than we show it must wait

_LOOP = """
import sys
if sys.implementation.name != "micropython":
    sys.exit("it is not MicroPython")
sys.path.pop(0)  # the folder that we were started in, which a board could not import from
while True:
    try:
        line = sys.stdin.readline()
        if not line:
            break
        if line.strip():  # else it is the reply to a message that Ctrl-C cut short
            exec(eval(line))
    except KeyboardInterrupt:
        pass
"""

# lite's parent leaves the path again at once: it may be a site-packages, which MicroPython cannot run.
_IMPORT_LITE = """
import sys
sys.path.append(%r)
import lite
sys.path.pop()
"""


class Interpreter(Device):
    """A running `micropython`."""

    def __init__(self, name: str, process: subprocess.Popen[bytes]) -> None:
        super().__init__(name)
        self._process = process
        self._output: queue.Queue[bytes] = queue.Queue(_BACKLOG)
        threading.Thread(target=self._listen, daemon=True).start()  # Windows cannot poll a pipe

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while chunk := pipe.read(_CHUNK):
                self._output.put(chunk)
        self._output.put(b"")

    def _start(self, code: str) -> None:
        self._write(ascii(code).encode() + b"\n")

    def _write(self, data: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # it has ended, as reading will show
            self._process.stdin.write(data)

    def _read(self) -> bytes:
        try:
            chunk = self._output.get(timeout=_POLL)
        except queue.Empty:
            return b""
        if not chunk:
            self._process.kill()
            status = self._process.wait()
            how = f"with status {status}" if status >= 0 else f"by {signal.Signals(-status).name}"
            raise GoneError(f"the interpreter ended {how}")
        return chunk

    def _interrupt(self) -> None:
        if os.name != "nt":  # where there is no way to signal one process
            self._process.send_signal(signal.SIGINT)

    def _recover(self) -> None:
        if self._is_running:
            self._stop_code(on_line=lambda line: None)
        if self._is_running:
            raise GoneError("the interpreter is still running code that Ctrl-C does not stop")

    def mount(self, folder: str) -> None:
        """Make `folder` the working folder."""
        self.run(f"import os\nos.chdir({folder!r})")


@contextlib.contextmanager
def start(command: str) -> Iterator[Interpreter]:
    """Start `command`, a program with or without options. If it has no lite of its own, it gets this one."""
    is_one_path = shutil.which(command) or os.path.exists(command)  # which may have spaces
    words = [command] if is_one_path else shlex.split(command)
    if not words:
        raise ValueError("--interpreter is empty")
    process = subprocess.Popen(
        [*words, "-c", _LOOP],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C is for us
    )
    assert process.stdin
    try:
        interpreter = Interpreter(command, process)
        printed: list[str] = []
        try:
            interpreter._begin_session(on_line=printed.append)
        except DeviceError as error:
            cause = printed[-1] if printed else error
            raise ValueError(f"cannot use the interpreter {command}: {cause}") from None
        interpreter.run(_IMPORT_LITE % str(Path(lite.__file__).parents[1]))
        yield interpreter
    finally:
        process.kill()
        process.wait()
        process.stdin.close()
