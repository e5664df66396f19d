"""Where `lite decode` gets its bytes. Each source yields chunks as soon as they arrive.

While nothing does, it yields an empty chunk now and then.
"""

from __future__ import annotations

import contextlib
import io
import os
import select
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lite.host.device import ports

if TYPE_CHECKING:
    from serial import Serial

_CHUNK = 1 << 16
_POLL = 0.1  # seconds


def _from_pipe(pipe: io.BufferedReader) -> Iterator[bytes]:
    while True:
        if os.name == "posix" and not select.select([pipe], [], [], _POLL)[0]:  # Windows cannot ask
            yield b""
        elif chunk := pipe.read1(_CHUNK):
            yield chunk
        else:
            return


def timed(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, float]]:
    """Each chunk, and the seconds that were spent waiting for it."""
    start = time.monotonic()
    for chunk in chunks:
        yield chunk, time.monotonic() - start
        start = time.monotonic()


def from_file(file: io.BufferedReader, follow: bool) -> Iterator[bytes]:
    """A file or a pipe. To `follow` a file is to wait at its end for more, as `tail -f` does."""
    if not file.seekable():
        yield from _from_pipe(file)
        return
    while True:
        yield from iter(lambda: file.read1(_CHUNK), b"")
        if not follow:
            return
        yield b""
        if os.fstat(file.fileno()).st_size < file.tell():  # it was emptied
            file.seek(0)
        time.sleep(_POLL)


def from_port(name: str, baud: int, follow: bool, say: Callable[[str], None]) -> Iterator[bytes]:
    """A serial port, opened now. To `follow` one is to wait for it when it goes, as USB does at a reset."""
    name = ports.choose(name)
    holder = contextlib.ExitStack()

    def open_port() -> Serial:
        port: Serial = holder.enter_context(ports.opened(name, _POLL, baud)).serial
        return port

    def wait_for_port() -> Serial:
        while True:
            time.sleep(_POLL)
            with contextlib.suppress(ValueError):
                return open_port()

    def chunks(port: Serial) -> Iterator[bytes]:
        while True:
            say(f"reading {name} at {baud} baud; Ctrl-C stops")
            with holder, contextlib.suppress(OSError):
                while True:
                    yield port.read(port.in_waiting or 1)
            say(f"{name} has gone")
            if not follow:
                return
            port = wait_for_port()

    return chunks(open_port())
