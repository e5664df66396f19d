"""Where `lite decode` gets its bytes. Each source yields chunks as soon as they arrive."""

from __future__ import annotations

import io
import os
import time
from collections.abc import Callable, Iterator

_CHUNK = 1 << 16
_POLL = 0.1  # seconds


def from_file(file: io.BufferedReader, follow: bool) -> Iterator[bytes]:
    """A file or a pipe. To `follow` a file is to wait at its end for more, as `tail -f` does."""
    while True:
        yield from iter(lambda: file.read1(_CHUNK), b"")
        if not (follow and file.seekable()):
            return
        if os.fstat(file.fileno()).st_size < file.tell():  # it was emptied
            file.seek(0)
        time.sleep(_POLL)


def from_port(name: str, baud: int, follow: bool, say: Callable[[str], None]) -> Iterator[bytes]:
    """A serial port, opened now. To `follow` one is to wait for it when it goes, as USB does at a reset."""
    try:
        import serial
    except ImportError:
        raise ValueError("--port needs pyserial: pip install 'micropython-lite[serial]'") from None
    try:
        port = serial.Serial(name, baud, timeout=_POLL)
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if getattr(error, "errno", None) else error  # type: ignore[union-attr, arg-type]
        raise ValueError(f"cannot open the port {name}: {cause}") from None

    def chunks() -> Iterator[bytes]:
        while True:
            say(f"reading {name} at {baud} baud; Ctrl-C stops")
            with port:
                try:
                    while True:
                        yield port.read(port.in_waiting or 1)
                except OSError:
                    say(f"{name} has gone")
            while not port.is_open:
                if not follow:
                    return
                time.sleep(_POLL)
                try:
                    port.open()
                except OSError:
                    pass

    return chunks()
