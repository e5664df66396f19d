"""`lite decode`: turn frames from a board back into log lines and tensors, and filter and date logs."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import cast
from zipfile import ZipFile

from lite.host._base.encoding import as_utf8
from lite.host.commands.decode import _sources
from lite.host.commands.decode._decoder import Decoder
from lite.host.commands.decode._output import Output, say
from lite.host.commands.decode._timeline import Timeline
from lite.host.wire.record_text import LEVEL_NUMBERS

EXAMPLE = "lite decode --port /dev/ttyACM0 --level info --npz tensors.npz"


def _level(text: str) -> int:
    try:
        return int(LEVEL_NUMBERS.get(text.upper(), text))
    except ValueError:
        names = ", ".join(LEVEL_NUMBERS)
        raise argparse.ArgumentTypeError(f"{text!r} is not a number or one of {names}") from None


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument("capture", nargs="?", metavar="CAPTURE", help="a capture or a log (default: stdin)")
    source.add_argument("--port", help="read a serial port; auto is the only board attached")
    option = parser.add_argument
    option("--baud", type=int, default=115200, help="the port's speed (default: %(default)s)")
    option("-f", "--follow", action="store_true", help="wait for a file to grow, or a port to come back")
    option("--level", type=_level, help="hide records below this level")
    option("--name", action="append", help="show only this logger and its children; repeat it, or use *")
    option("--time", choices=("utc", "local"), help="show real times, from the anchors of lite.log.clock")
    option("--json", action="store_true", help="write a JSON object per line")
    option("--npz", metavar="OUT", help="save the tensors that arrive whole")


def _open(args: argparse.Namespace, stack: ExitStack) -> tuple[Iterator[bytes], bool]:
    """The input's chunks, and whether they are live."""
    if args.port:
        return _sources.from_port(args.port, args.baud, args.follow, say), True
    file = cast(io.BufferedReader, sys.stdin.buffer)
    if args.capture not in (None, "-"):
        file = stack.enter_context(open(args.capture, "rb"))
    if args.npz and os.path.exists(args.npz) and os.path.samestat(os.stat(args.npz), os.fstat(file.fileno())):
        raise ValueError(f"--npz would overwrite the capture, {args.npz}")
    return as_utf8(_sources.from_file(file, args.follow)), args.follow or not file.seekable()


def _create(path: str) -> ZipFile:
    """The .npz. In `lite decode --npz serial.txt`, what was meant as CAPTURE must come to no harm."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(2) not in (b"", b"PK"):
                raise ValueError(f"--npz would overwrite {path}, which is not an .npz")
    return ZipFile(path, "w")


def run(args: argparse.Namespace) -> int:
    """Decode until the input ends. Damage is reported, and is no failure of the command."""
    with ExitStack() as stack:
        chunks, live = _open(args, stack)
        decoder, timeline = Decoder(), Timeline()
        output = Output(args, stack.enter_context(_create(args.npz)) if args.npz else None)
        if live:  # `timeout` and service managers stop us so; the .npz must still be closed
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
            )
        try:
            for chunk, waited in _sources.timed(chunks):
                events = decoder.feed(chunk, live)
                output.write(timeline.feed(events, waited if live else 0) if args.time else events)
        finally:
            events = decoder.finish()
            output.write([*timeline.feed(events), *timeline.finish()] if args.time else events)
            if args.npz:
                say(f"tensors saved to {args.npz}: {output.saved}")
    for cause, count in output.undated.items():
        say(f"records with no real time: {count} ({cause})")
    if not decoder.recognised:
        say("the input holds no whole frame")
    return 0
