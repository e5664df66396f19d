"""The link to a board: running code, its files, and a mount. Each failure is a DeviceError of one line."""

from __future__ import annotations

import base64
import contextlib
import errno
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from lite.host.device import loader, mount, ports, watchdog
from lite.host.device.repl import RawRepl
from lite.host.device.session import Device, DeviceError, GoneError, RaisedError, ResetError, is_out_of_memory

_PARTING = 2.0  # seconds for an answer, when we are leaving anyway
_RETURN = 4.0  # seconds for the port of a board that has reset to come back
_WRITE_PIECE = 384  # bytes of a file in one command
_READ_PIECE = 144  # bytes in one message. The shorter it is, the rarer that a timer prints into it

_RUN_AGAIN = "; if its watchdog did that, run the command again, and lite will hold the watchdog off"
_NOT_HELD = "; if its watchdog did that, take the watchdog out of the board's program for now"
_OS_ERROR = re.compile(r"OSError: (?:\[Errno )?(\d+)")

_Result = TypeVar("_Result")

_REMOVE = """
import os
def _remove(path):
    if os.stat(path)[0] & 0x4000:
        for name in os.listdir(path):
            _remove(path + "/" + name)
        os.rmdir(path)
    else:
        os.remove(path)
_remove(%r)
"""

_SEND_FILE = """
from binascii import b2a_base64
with open(%r, "rb") as _file:
    while True:
        _piece = _file.read(%d)
        if not _piece:
            break
        _lite_ask("piece", b2a_base64(_piece))
"""

# Not every firmware has a hash function.
_CHECKSUM = """
def _checksum(path, skip):
    size = total = 0
    with open(path, "rb") as file:
        while True:
            data = file.read(256)
            if not data:
                return size, total
            if skip:
                data = data.replace(skip, b"")
            size += len(data)
            total += sum(data)
"""


class Link(Device):
    """A board in its raw REPL."""

    def __init__(self, repl: RawRepl, name: str) -> None:
        super().__init__(name)
        self._repl = repl
        self._repl.reset_advice = _RUN_AGAIN
        self._server: mount.Server | None = None
        self.has_watchdog = False

    @property
    def stopped_boot(self) -> bool:
        """Whether boot.py did not return, and was stopped."""
        return self._repl.stopped_boot

    def _start(self, code: str) -> None:
        self._repl.start(code.encode())

    def _read(self) -> bytes:
        return self._repl.read()

    def _write(self, data: bytes) -> None:
        self._repl.write(data)

    def _interrupt(self) -> None:
        self._repl.interrupt()

    def _recover(self) -> None:
        self._repl.wake()
        self._begin_session()

    def stop(self) -> None:
        """Stop the board's program, and hold off its watchdog. Nothing is reset."""
        try:
            self._recover()
        except DeviceError as error:
            if not is_out_of_memory(error):  # a program may have filled the heap, which `reset` empties
                raise
        else:
            self._hold_watchdog()

    def reset(self) -> None:
        """Stop whatever runs, and soft-reset: the heap is empty, boot.py runs, and main.py does not."""
        self._repl.wake()
        self._unmount()
        self._repl.soft_reset()
        self._begin_session()
        self._hold_watchdog()

    def _hold_watchdog(self) -> None:
        stopped_program = self._repl.stopped_program
        try:
            self.has_watchdog = watchdog.hold(self, known=self.has_watchdog, stopped_program=stopped_program)
        except DeviceError as error:
            if not is_out_of_memory(error):  # the job may still fit, and beat a watchdog to it
                raise
        if self.has_watchdog:
            self._repl.reset_advice = _NOT_HELD

    def define(self, code: str, names: str) -> None:
        """Run `code` as a module, and make globals of its `names`. Take as little of the heap as may be."""
        loader.define(self, code, names)

    def mount(self, folder: str) -> None:
        """Make this machine's `folder` the board's working folder, until the next reset."""
        self._server = mount.Server(folder)
        self.handlers["file"] = self._server.answer
        self.define(mount.BOARD_CODE, "_lite_mount")
        self.eval("_lite_mount()")

    def _unmount(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def write(self, path: str, data: bytes, on_progress: Callable[[int], object] | None = None) -> None:
        """Write a file. `on_progress` gets the number of bytes done."""
        with _naming(path):
            self.run(f"from binascii import a2b_base64\n_file = open({path!r}, 'wb')")
            for at in range(0, len(data), _WRITE_PIECE):
                piece = data[at : at + _WRITE_PIECE]
                self.eval(f"_file.write(a2b_base64({base64.b64encode(piece)!r}))")
                if on_progress:
                    on_progress(at + len(piece))
            self.eval("_file.close()")

    def read(self, path: str) -> bytes:
        """Return the contents of a file."""
        data = bytearray()
        self.handlers["piece"] = lambda piece: data.extend(base64.b64decode(piece))
        with _naming(path):
            self.run(_SEND_FILE % (path, _READ_PIECE))
        return bytes(data)

    def checksum(self, path: str, skip: bytes = b"") -> tuple[int, int]:
        """Return the number of bytes in a file and their sum, leaving out the byte `skip`."""
        self.run(_CHECKSUM)
        with _naming(path):
            size, total = self.eval_as(f"_checksum({path!r}, {skip!r})", tuple)
        return size, total

    def exists(self, path: str) -> bool:
        """Whether there is such a file or folder."""
        try:
            self._call_os("stat", path)
        except RaisedError as error:
            if not _OS_ERROR.search(str(error)):
                raise
            return False
        return True

    def is_folder(self, path: str) -> bool:
        """Whether `path`, which exists, is a folder."""
        return bool(self._call_os("stat", path)[0] & 0x4000)

    def mkdir(self, path: str) -> None:
        """Make a folder, whose parent exists."""
        with _naming(path):
            self._call_os("mkdir", path)

    def rename(self, old: str, new: str) -> None:
        """Move a file or a folder."""
        with _naming(old):
            self._call_os("rename", old, new)

    def remove(self, path: str) -> None:
        """Remove a file, or a folder with all that it holds."""
        with _naming(path):
            self.run(_REMOVE % path)

    def _call_os(self, function: str, *arguments: str) -> Any:
        return self.eval(f"__import__('os').{function}(*{arguments!r})")

    def leave(self) -> None:
        """Leave the board at its ordinary prompt, with nothing mounted and its watchdog running."""
        self._repl.patience = _PARTING
        try:
            if self._server:
                self.reset()
            elif self._needs_recovery:
                self._recover()
            if self.has_watchdog:
                watchdog.release(self)
        finally:
            self._unmount()
            self._repl.leave()


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    """Turn an OSError on the board into a message that names `path`."""
    try:
        yield
    except RaisedError as error:
        if not (found := _OS_ERROR.search(str(error))):
            raise
        number = int(found[1])
        cause = os.strerror(number) if number in errno.errorcode else f"error {number}"
        raise DeviceError(f"{path} on the board: {cause}") from None


@contextlib.contextmanager
def _stopped(port: str | None, baud: int = ports.BAUD) -> Iterator[Link]:
    """The board on `port`, or the only one attached, with its program stopped."""
    name = ports.choose(port)
    with ports.opened(name, timeout=0, baud=baud) as transport:
        link = Link(RawRepl(transport.serial, name), name)
        link.stop()
        try:
            yield link
        finally:
            with contextlib.suppress(DeviceError):
                link.leave()


@contextlib.contextmanager
def connect(port: str | None) -> Iterator[Link]:
    """The board on `port`, or the only one attached, freshly reset."""
    with _stopped(port) as link:
        link.reset()
        yield link


def with_board(port: str | None, job: Callable[[Link], _Result], baud: int = ports.BAUD) -> _Result:
    """Stop the board's program, and do `job`. If a watchdog that gave no sign cuts it short, do it again."""
    with _stopped(port, baud) as link:
        try:
            return job(link)
        except (GoneError, ResetError) as error:
            if link.has_watchdog:
                raise
            failure = error
    deadline = time.monotonic() + _RETURN
    while time.monotonic() < deadline:
        with contextlib.ExitStack() as stack:
            try:
                link = stack.enter_context(_stopped(port, baud))
            except ValueError:  # a USB port goes away for a moment
                time.sleep(0.1)
                continue
            if link.has_watchdog:
                return job(link)
            break
    raise failure


def read_file(port: str | None, path: str, baud: int = ports.BAUD) -> bytes:
    """Read a file off a board. This stops its program, but resets nothing and writes nothing."""
    try:
        return with_board(port, lambda link: link.read(path), baud)
    except DeviceError as error:
        if not is_out_of_memory(error):
            raise
        raise DeviceError(
            f"the board has too little free heap to read {path}: run mpremote soft-reset, and try again"
        ) from None
