"""Serve a folder of this PC to a board, as a file system.

mpremote's mount is not used, because anything that the board prints during a request derails it. This one
asks in messages. It also takes less of the board's heap and stack.
"""

from __future__ import annotations

import base64
import contextlib
import errno
import itertools
import os
import time
from typing import IO, Any

from lite.host.device.ports import BAUD

# A UART drops what does not fit in the board's input buffer of 256 bytes, which holds one piece as base64.
# USB makes the PC wait instead, so there a reply can be a block of many pieces.
_PIECE = 180
_SECONDS_FOR_PIECE_ON_UART = (_PIECE * 4 / 3) * 10 / BAUD  # a character takes 10 bits

# The board's half.
BOARD_CODE = """
import io, os, vfs
from binascii import a2b_base64, b2a_base64
from micropython import const
from struct import pack_into
from __main__ import _lite_ask as ask

_PIECE = const(180)
_BLOCK = const(3060)

class File(io.IOBase):
    def __init__(self, number, is_text):
        self.number = number
        self.is_text = is_text

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __iter__(self):
        while True:
            line = self.readline()
            if not line:
                return
            yield line

    def __next__(self):
        return next(iter(self))

    def readinto(self, buffer, size=-1):
        view = memoryview(buffer)
        capacity = len(view) * len(bytes(view[:1]))  # the items of an array may be wider than a byte
        size = capacity if size < 0 else min(size, capacity)
        most = min(size, _BLOCK)
        if most > _PIECE:
            try:
                bytearray(4 * most)  # is there room for a reply, and for its decoded copy?
            except MemoryError:
                most = _PIECE
        done = 0
        while done < size:
            piece = a2b_base64(ask("file", ("read", self.number, min(size - done, most))))
            if not piece:
                break
            pack_into("%ds" % len(piece), view, done, piece)
            done += len(piece)
        return done

    def read(self, size=-1, one_line=False):
        data = bytearray(int(ask("file", ("measure", self.number, size, one_line))))
        self.readinto(data)
        return str(data, "utf-8") if self.is_text else bytes(data)

    def readline(self, size=-1):
        return self.read(size, True)

    def readlines(self):
        return list(self)

    def write(self, data):
        data = bytes(data, "utf-8") if type(data) is str else bytes(data)
        for at in range(0, len(data), _PIECE):
            ask("file", ("write", self.number, b2a_base64(data[at : at + _PIECE])))
        return len(data)

    def seek(self, offset, whence=0):
        return int(ask("file", ("seek", self.number, offset, whence)))

    def tell(self):
        return self.seek(0, 1)

    def flush(self):
        pass

    def close(self):
        ask("file", ("close", self.number))

    def ioctl(self, request, argument):  # how the firmware's C code uses a file
        if request == 2:  # seek, with the address of an offset and a whence
            from machine import mem32
            mem32[argument] = self.seek(mem32[argument], mem32[argument + 4])
        elif request == 4:
            self.close()
        elif request == 11:  # the size of the buffer for an import
            return _PIECE
        elif request != 1:  # flush
            return -1
        return 0

class Folder:
    working = "/"

    def mount(self, *_):
        pass

    umount = mount

    def chdir(self, path):
        self.working = str(a2b_base64(ask("file", ("chdir", path))), "utf-8")

    def getcwd(self):
        return self.working

    def stat(self, path):
        mode, size, modified = map(int, ask("file", ("stat", path)).split())
        return mode, 0, 0, 0, 0, 0, size, modified, modified, modified

    def ilistdir(self, path):
        for index in range(int(ask("file", ("list", path)))):
            mode, name = ask("file", ("entry", path, index)).split()
            yield str(a2b_base64(name), "utf-8"), int(mode), 0

    def open(self, path, mode):
        return File(int(ask("file", ("open", path, mode))), "b" not in mode)

    def mkdir(self, path):
        ask("file", ("mkdir", path))

    def rmdir(self, path):
        ask("file", ("rmdir", path))

    def remove(self, path):
        ask("file", ("remove", path))

    def rename(self, old, new):
        ask("file", ("rename", old, new))

def _lite_mount():
    vfs.mount(Folder(), "/remote")
    os.chdir("/remote")
"""

_IS_FOLDER, _IS_FILE = 0x4000, 0x8000
_LONGEST_CHARACTER = 4  # bytes of UTF-8


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _mode(path: str) -> int:
    return _IS_FOLDER if os.path.isdir(path) else _IS_FILE


class Server:
    """The PC's half. The board can reach only what is in `folder`, or what a link in it points to."""

    def __init__(self, folder: str) -> None:
        self._root = self._working = os.path.abspath(folder)
        self._files: dict[int, IO[bytes]] = {}
        self._text_files: set[int] = set()
        self._numbers = itertools.count()
        self._listings: dict[str, list[str]] = {}
        self._piece_sent_at: float | None = None
        self._is_uart = True  # until the board takes a piece faster than a UART could carry it

    def answer(self, request: tuple[Any, ...]) -> str:
        """Carry out a request, which is the name of a `_do_` method and its arguments. Return the reply."""
        action, *arguments = request
        try:
            return str(getattr(self, f"_do_{action}")(*arguments))
        except OSError as error:
            return f"!{error.errno or errno.EINVAL}"
        except KeyError:
            return f"!{errno.EBADF}"
        except (TypeError, ValueError):
            return f"!{errno.EINVAL}"

    def close(self) -> None:
        """Close the files that the board has left open."""
        for number in list(self._files):
            with contextlib.suppress(OSError):
                self._do_close(number)

    def _locate(self, path: str) -> str:
        start = self._root if path.startswith("/") else self._working
        located = os.path.abspath(os.path.join(start, path.lstrip("/")))
        if os.path.commonpath([self._root, located]) != self._root:
            raise PermissionError(errno.EPERM, path)
        return located

    def _do_chdir(self, path: str) -> str:
        located = self._locate(path)
        if not os.path.isdir(located):
            raise FileNotFoundError(errno.ENOENT, path)
        self._working = located
        inside = located.removeprefix(self._root).replace(os.sep, "/")
        return _encode(os.fsencode(inside or "/"))

    def _do_stat(self, path: str) -> str:
        located = self._locate(path)
        status = os.stat(located)
        return f"{_mode(located)} {status.st_size} {int(status.st_mtime)}"

    def _do_list(self, path: str) -> int:
        self._listings[path] = sorted(os.listdir(self._locate(path)))
        return len(self._listings[path])

    def _do_entry(self, path: str, index: int) -> str:
        name = self._listings[path][index]
        return f"{_mode(os.path.join(self._locate(path), name))} {_encode(os.fsencode(name))}"

    def _do_open(self, path: str, mode: str) -> int:
        number = next(self._numbers)
        binary_mode = mode.replace("t", "").replace("b", "") + "b"
        self._files[number] = open(self._locate(path), binary_mode)  # noqa: SIM115 (the board closes it)
        if "b" not in mode:
            self._text_files.add(number)
        return number

    def _do_close(self, number: int) -> None:
        self._text_files.discard(number)
        if file := self._files.pop(number, None):
            file.close()

    def _do_measure(self, number: int, size: int | None, one_line: bool) -> int:
        """Count the bytes that `read(size)` or `readline(size)` would take. In text, `size` is characters."""
        file = self._files[number]
        read = file.readline if one_line else file.read
        start = file.tell()
        if size is None or size < 0:
            data = read()
        elif number in self._text_files:
            text = read(size * _LONGEST_CHARACTER).decode(errors="surrogateescape")
            data = text[:size].encode(errors="surrogateescape")
        else:
            data = read(size)
        file.seek(start)
        return len(data)

    def _do_read(self, number: int, size: int) -> str:
        """Read at most `size` bytes. The board asks again for the rest."""
        now = time.perf_counter()
        if self._piece_sent_at is not None and now - self._piece_sent_at < _SECONDS_FOR_PIECE_ON_UART:
            self._is_uart = False
        data = self._files[number].read(min(size, _PIECE) if self._is_uart else size)
        self._piece_sent_at = now if len(data) == _PIECE else None
        return _encode(data)

    def _do_write(self, number: int, data: bytes) -> None:
        self._files[number].write(base64.b64decode(data))
        self._files[number].flush()

    def _do_seek(self, number: int, offset: int, whence: int) -> int:
        return self._files[number].seek(offset, whence)

    def _do_mkdir(self, path: str) -> None:
        os.mkdir(self._locate(path))

    def _do_rmdir(self, path: str) -> None:
        os.rmdir(self._locate(path))

    def _do_remove(self, path: str) -> None:
        os.remove(self._locate(path))

    def _do_rename(self, old: str, new: str) -> None:
        os.replace(self._locate(old), self._locate(new))
