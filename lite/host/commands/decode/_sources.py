"""Where `lite decode` gets its bytes. Each source yields chunks as soon as they arrive.

While nothing does, it yields an empty chunk now and then.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import itertools
import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from lite.host._base.encoding import as_utf8
from lite.host.commands.decode._decoder import Decoder
from lite.host.commands.decode._output import say
from lite.host.device import link, ports
from lite.host.wire import saved_ring
from lite.host.wire.frames import Notice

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


def _from_file(file: io.BufferedReader, follow: bool) -> Iterator[bytes]:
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


def _from_port(name: str, baud: int, follow: bool) -> Iterator[bytes]:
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


def _holds_a_log(data: bytes) -> bool:
    decoder = Decoder()
    list(decoder.feed(data, live=False))
    return decoder.recognised


@dataclass
class Source:
    """An input that has been opened."""

    name: str
    raw_chunks: Iterator[bytes]
    live: bool = False  # whether someone may be watching as it arrives
    follow: bool = False
    is_port: bool = False
    descriptor: int | None = None  # of a file on this machine

    def chunks(self, report: Callable[[list[Notice]], None]) -> Iterator[bytes]:
        """The input as a capture in UTF-8. A saved ring becomes frames, and `report` gets its damage."""
        if self.is_port:
            yield from self.raw_chunks
            return
        start = next(filter(None, self.raw_chunks), b"")
        if saved_ring.has_sound_record(start):
            if self.follow:
                raise ValueError(f"{self.name} is a crash log, which does not grow: leave out --follow")
            frames, notices = saved_ring.read(start + b"".join(self.raw_chunks))
            report(notices)
            yield frames
            return
        cause = saved_ring.why_unreadable(start)
        if cause and not _holds_a_log(start):
            raise ValueError(f"{self.name} is a crash log, but {cause}")
        yield from as_utf8(itertools.chain([start], self.raw_chunks))


def open_source(args: argparse.Namespace, stack: contextlib.ExitStack) -> Source:
    """The input that the arguments name. `stack` closes it."""
    name = args.capture
    if name is not None and name.startswith(":"):
        if name == ":":
            raise ValueError("name the board's file after the colon, as in :crash.bin")
        if args.follow:
            raise ValueError(f"--follow cannot watch a file on the board: leave it out to read {name} once")
        data = link.read_file(args.port, name[1:], args.baud)
        say("the board's program is stopped: reset the board to start it again")
        return Source(name, iter([data]))
    if args.port:
        if name is not None:
            raise ValueError(f"give {name} or --port, not both; a file on the board is written :{name}")
        return Source(args.port, _from_port(args.port, args.baud, args.follow), live=True, is_port=True)

    if name in (None, "-"):
        name, file = "the input", cast(io.BufferedReader, sys.stdin.buffer)
    else:
        file = stack.enter_context(open(name, "rb"))
    live = args.follow or not file.seekable()
    descriptor = file.fileno() if args.npz else None
    return Source(name, _from_file(file, args.follow), live, args.follow, descriptor=descriptor)
