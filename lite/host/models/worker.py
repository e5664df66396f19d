"""Call a network's methods in a child process, so that an engine's crash is an exception and not our end.

One child serves all networks, and holds a copy of the one that was used last. Requests and replies are
pickles on its standard input and output. It ends when its input does.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

# The child takes our import path, so that it finds this lite, and no script in the current folder.
_START = "import sys; sys.path[:] = sys.argv[1:]; from lite.host.models.worker import serve; serve()"
_STDIN, _STDOUT, _STDERR = range(3)
_SECONDS_TO_END = 5


class Crashed(Exception):
    """The child process died. The message says how."""


def _describe_status(status: int) -> str:
    try:
        return signal.Signals(-status).name
    except ValueError:
        return f"exit status {status}"


class _Child:
    def __init__(self) -> None:
        self._opener: Callable[[], object] | None = None  # of the object that the child holds
        self._log = tempfile.TemporaryFile()  # engines write notices, and their last words, to stderr
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def request(self, opener: Callable[[], object], method: str, arguments: Sequence[object]) -> Any:
        """Return the method's result, or the exception that it raised."""
        assert self._process.stdin and self._process.stdout
        log_start = os.fstat(self._log.fileno()).st_size
        new_opener = None if opener is self._opener else opener
        try:
            pickle.dump((new_opener, method, arguments), self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise Crashed(self._cause_of_death(log_start)) from None
        self._opener = opener
        return reply

    def _cause_of_death(self, log_start: int) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_END)
        self._process.kill()
        status = _describe_status(self._process.wait())
        self._log.seek(log_start)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        if lines and not lines[-1].startswith("INFO"):
            return f"{status}: {lines[-1].strip()}"
        return status

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._log, self._process:  # these close the files, and wait
            pass


_children: dict[int, _Child] = {}  # by the id of their parent, since a fork must start its own
_lock = threading.Lock()
_is_child = False


def is_child() -> bool:
    """Whether this process is the child."""
    return _is_child


@atexit.register
def _stop_child() -> None:
    if child := _children.pop(os.getpid(), None):
        child.stop()


def call(opener: Callable[[], object], method: str, *arguments: object) -> Any:
    """Do `opener().method(*arguments)` in the child, which keeps the object while the opener is the same."""
    with _lock:
        if os.getpid() not in _children:
            _children[os.getpid()] = _Child()
        try:
            reply = _children[os.getpid()].request(opener, method, arguments)
        except BaseException:  # after Ctrl-C too, the child is of no more use
            _stop_child()
            raise
    if isinstance(reply, Exception):
        raise reply
    return reply


def _read_requests(pipe: BinaryIO, requests: queue.SimpleQueue[Any]) -> None:
    """Pass requests on until the parent is gone. Then end the process, even if a model is still running."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(1)


def serve() -> None:
    """The child's main function."""
    global _is_child
    _is_child = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which decides

    # Move the pipes out of the reach of engines, which may print.
    from_parent = os.fdopen(os.dup(_STDIN), "rb")
    to_parent = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)

    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(from_parent, requests), daemon=True).start()
    target = None
    while True:
        new_opener, method, arguments = requests.get()
        try:
            if new_opener:
                opener, target = new_opener, None
            target = target or opener()
            reply = getattr(target, method)(*arguments)
        except Exception as error:
            reply = error
        pickle.dump(reply, to_parent)
        to_parent.flush()
