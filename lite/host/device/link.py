"""The link to a board: mpremote's raw REPL, files and mount, with each failure turned into one line."""

from __future__ import annotations

import base64
import contextlib
import importlib.util
import io
import os
import struct
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lite.host.device import ports
from lite.host.device.session import Device, DeviceError, GoneError, ResetError

if TYPE_CHECKING:
    from mpremote.transport_serial import SerialTransport
    from serial import Serial

_PATIENCE = 10.0  # seconds for an answer that a board gives at once
_PARTING = 2.0  # the same, when we are leaving anyway
_POLL = 0.002
_QUIET = 1.0  # seconds of silence that show a prompt to be one
_BURST = 256  # bytes read between looks at the clock
_CHUNK = 512  # bytes of a file in one command; as a literal they take up to four times that of the heap

_CTRL_C, _END = b"\x03", b"\x04"
_PROMPTS_AFTER_RESET = (b"\n>>> ", b"raw REPL; CTRL-B to exit\r\n>")
_PROMPT_AFTER_CODE = _END + b">"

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

# Compiling on the board takes several times the code's size, and leaves the result above that garbage, where
# it splits the free heap. So a `.mpy` is imported from a file system that holds nothing else.
_PIECE = 192  # bytes of it in one command
_RECEIVE = """
import gc, io, sys, vfs
from binascii import a2b_base64
class _One:
    file = io.BytesIO(%d)
    def mount(*_): pass
    umount = mount
    def stat(self, path):
        if path != "/_sent.mpy": raise OSError(2)
        return (0x8000,) + (0,) * 9
    def open(self, *_): return self.file
"""
_IMPORT = """
_One.file.seek(0)
vfs.mount(_One(), "/.sent")
sys.path.insert(0, "/.sent")
try:
    from _sent import %s
finally:
    sys.path.remove("/.sent")
    sys.modules.pop("_sent", None)
    vfs.umount("/.sent")
    del _One
"""
# A collection sends the allocator back to the start of the heap, so frequent ones keep what stays together.
_PACK = """
import gc
_threshold = getattr(gc, "threshold", lambda *_: -1)
_before = _threshold()
_threshold(512)
gc.collect()
"""
_UNPACK = "_threshold(_before)"


class _Strict:
    """A port whose `read` raises when time runs out. mpremote's mount would try again for ever."""

    def __init__(self, port: Serial) -> None:
        self._port = port
        self.write = port.write

    def inWaiting(self) -> int:  # pyserial's old name, which mpremote uses
        return self._port.in_waiting

    def read(self, count: int) -> bytes:
        data = self._port.read(count)
        if len(data) < count:
            raise TimeoutError
        return data


class Link(Device):
    """A board in its raw REPL. Besides `run` and `eval`, it has files. Every failure is a DeviceError."""

    def __init__(self, transport: SerialTransport) -> None:
        super().__init__(transport.device_name)
        self._transport = transport
        self._port: Serial = transport.serial
        self._port.write_timeout = _PATIENCE
        self._tail, self._heard = b"", 0.0  # the last bytes that arrived, and when
        transport.serial = _Strict(self._port)
        transport.is_pty = False  # or mpremote would read before anything has arrived

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        from mpremote.transport import TransportError, TransportExecError

        try:
            with contextlib.redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
                yield
        except TransportExecError as error:
            raise DeviceError(f"the board raised {error.error_output.splitlines()[-1]}") from None
        except (TransportError, TimeoutError, struct.error):
            raise GoneError(f"the board on {self.name} has stopped answering") from None
        except KeyError:  # in the mount's table of requests
            raise GoneError("the board printed the byte 0x18, which mpremote keeps for its mount") from None
        except OSError:
            raise GoneError(f"{self.name} has gone: the cable was pulled, or the board reset") from None

    @contextlib.contextmanager
    def _on_file(self, path: str) -> Iterator[None]:
        with self._explained():
            try:
                yield
            except OSError as error:
                if error.errno is None or error.strerror != path:  # mpremote marks the board's own so
                    raise
                raise DeviceError(f"{path} on the board: {os.strerror(error.errno)}") from None

    def _start(self, code: str) -> None:
        self._tail = b""
        with self._explained():
            self._transport.exec_raw_no_follow(code)

    def _read(self) -> bytes:
        port, mark, data = self._transport.serial, self._mark.encode(), b""
        with self._explained():
            # Never past a mark: what follows the last one is for mpremote to read.
            while len(data) < _BURST and port.inWaiting():
                data += port.read(1)
                if (self._tail + data).endswith(mark):
                    break
        if data:
            self._tail, self._heard = (self._tail + data)[-_BURST:], time.monotonic()
        elif time.monotonic() > self._heard + _QUIET:
            self._refuse_a_prompt()
        if not data:
            time.sleep(_POLL)
        return data

    def _refuse_a_prompt(self) -> None:
        """A board that sits at a prompt is not running our code."""
        if self._tail.endswith(_PROMPTS_AFTER_RESET):
            raise ResetError("the board reset")
        if self._tail.endswith(_PROMPT_AFTER_CODE):
            cause = self._tail.removesuffix(_PROMPT_AFTER_CODE).decode(errors="replace").strip()
            raise GoneError(f"the board could not take a command: {cause.splitlines()[-1]}")

    def _interrupt(self) -> None:
        with self._explained():
            self._transport.serial.write(_CTRL_C)

    def _finish(self) -> None:
        with self._explained():
            self._transport.follow(_PATIENCE)

    def reset(self) -> None:
        """Stop whatever runs, and soft-reset: the heap is empty, `boot.py` runs, and `main.py` does not."""
        with self._explained():
            self._transport.enter_raw_repl(timeout_overall=self._port.timeout)
        self._transport.serial, self._transport.mounted = _Strict(self._port), False

    def define(self, code: str, names: str) -> None:
        """The same, compiled here if this machine has an mpy-cross that suits the board."""
        from lite.host.build.compiler import compile_module, mpy_version
        from lite.host.build.features import Module

        its_version = self.eval_as("getattr(__import__('sys').implementation, '_mpy', 0)", int) & 0xFF
        if not (importlib.util.find_spec("mpy_cross") and its_version == mpy_version().bytecode):
            super().define(code, names)
            return
        mpy = compile_module(Module("_sent", "<lite>", code), None)
        self.run(_PACK)
        self.run(_RECEIVE % len(mpy))
        for at in range(0, len(mpy), _PIECE):
            self.run(f"_One.file.write(a2b_base64({base64.b64encode(mpy[at : at + _PIECE])!r}))")
        self.run(_IMPORT % names)
        self.run(_UNPACK)

    def mount(self, folder: str) -> None:
        """Make this machine's `folder` the board's working folder, until the next reset."""
        from mpremote.transport_serial import fs_hook_code

        self.define(fs_hook_code, "RemoteFS, __mount")  # which spares mpremote sending it
        with self._explained():
            self._transport.mount_local(folder, unsafe_links=True)  # a model is often a link to elsewhere

    def write(self, path: str, data: bytes, progress: Callable[[int, int], object] | None = None) -> None:
        """Write a file. `progress` gets the bytes done, and their total."""
        with self._on_file(path):
            self._transport.fs_writefile(path, data, _CHUNK, progress)

    def read(self, path: str) -> bytes:
        """The contents of a file."""
        with self._on_file(path):
            return bytes(self._transport.fs_readfile(path, _CHUNK))

    def listdir(self, path: str) -> list[str]:
        """The names in a folder."""
        with self._on_file(path):
            return [entry.name for entry in self._transport.fs_listdir(path)]

    def exists(self, path: str) -> bool:
        """Whether there is such a file or folder."""
        # mpremote's own test would take a pulled cable for a missing file.
        return bool(self.run(f"import os\ntry:os.stat({path!r});print(1)\nexcept OSError:pass"))

    def mkdir(self, path: str) -> None:
        """Make a folder, whose parent exists."""
        with self._on_file(path):
            self._transport.fs_mkdir(path)

    def rename(self, old: str, new: str) -> None:
        """Move a file or a folder."""
        self.run(f"import os\nos.rename({old!r}, {new!r})")

    def remove(self, path: str) -> None:
        """Remove a file, or a folder with all that it holds."""
        self.run(_REMOVE % path)

    def _leave(self) -> None:
        """Leave the board at its ordinary prompt, with nothing mounted, if it is still there."""
        self._port.timeout = self._port.write_timeout = _PARTING
        if self._transport.mounted:
            self.reset()
        self._interrupt()
        self._transport.exit_raw_repl()


@contextlib.contextmanager
def connect(port: str | None) -> Iterator[Link]:
    """The board on `port`, or the only one attached, freshly reset."""
    with ports.opened(ports.choose(port), _PATIENCE) as transport:
        link = Link(transport)
        try:
            link.reset()
        except GoneError:
            raise GoneError(
                f"no MicroPython answers on {link.name}: reset the board, and try again"
            ) from None
        try:
            yield link
        finally:
            with contextlib.suppress(DeviceError, OSError):
                link._leave()


def read_file(port: str | None, path: str) -> bytes:
    """Read a file off a board. This stops its program, but resets nothing and writes nothing."""
    with ports.opened(ports.choose(port), _PATIENCE) as transport:
        link = Link(transport)
        with link._explained():
            transport.enter_raw_repl(soft_reset=False)
        try:
            return link.read(path)
        finally:
            with contextlib.suppress(DeviceError, OSError):
                link._leave()
