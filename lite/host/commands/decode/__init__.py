"""`lite decode`: turn frames and crash logs back into log lines and tensors, and filter and date logs."""

from __future__ import annotations

import argparse
import signal
from collections.abc import Iterable
from contextlib import ExitStack
from zipfile import ZipFile

from lite.host._base.outputs import check_output
from lite.host.commands.decode import _sources
from lite.host.commands.decode._decoder import Decoder, Event
from lite.host.commands.decode._output import Output, say
from lite.host.commands.decode._timeline import Timeline
from lite.host.data import npz
from lite.host.device.ports import BAUD
from lite.host.wire.record_text import LEVEL_NUMBERS

EXAMPLE = (
    "lite decode --port /dev/ttyACM0 --level info --npz tensors.npz\n  lite decode :crash.bin --time utc"
)


def _level(text: str) -> int:
    try:
        return int(LEVEL_NUMBERS.get(text.upper(), text))
    except ValueError:
        names = ", ".join(LEVEL_NUMBERS)
        raise argparse.ArgumentTypeError(f"{text!r} is not a number or one of {names}") from None


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    option = parser.add_argument
    option(
        "capture",
        nargs="?",
        metavar="FILE",
        help="a capture, a text log or a crash log; :FILE is on the board (default: stdin)",
    )
    option("--port", help="the board's serial port, or auto; with no FILE, decode what the board prints")
    option("--baud", type=int, default=BAUD, help="the port's speed (default: %(default)s)")
    option("-f", "--follow", action="store_true", help="wait for a file to grow, or a port to come back")
    option("--level", type=_level, help="hide records below this level")
    option("--name", action="append", help="show only this logger and its children; repeat it, or use *")
    option("--time", choices=("utc", "local"), help="show real times, from the anchors of lite.log.clock")
    option("--json", action="store_true", help="write a JSON object per line")
    option("--npz", metavar="OUT", help="save the tensors that arrive whole")


def _create_npz(path: str, source: _sources.Source) -> ZipFile:
    inputs = [] if source.descriptor is None else [source.descriptor]
    check_output("--npz", path, inputs, "an .npz from lite decode", npz.is_capture_archive)
    return ZipFile(path, "w")


def _stop_cleanly_at_sigterm(stack: ExitStack) -> None:
    """Treat it as Ctrl-C, so that the .npz is closed when `timeout` or a service manager stops us."""
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    stack.callback(signal.signal, signal.SIGTERM, earlier_handler)


def run(args: argparse.Namespace) -> int:
    """Decode until the input ends. Damage is reported, and is no failure of the command."""
    with ExitStack() as stack:
        source = _sources.open_source(args, stack)
        archive = stack.enter_context(_create_npz(args.npz, source)) if args.npz else None
        decoder = Decoder()
        timeline = stack.enter_context(Timeline())
        output = Output(args, archive)

        def show(events: Iterable[Event], waited: float = 0) -> None:
            output.write(timeline.feed(events, waited) if args.time else events)

        if source.live:
            _stop_cleanly_at_sigterm(stack)
        try:
            for chunk, waited in _sources.timed(source.chunks(output.write)):
                show(decoder.feed(chunk, source.live), waited if source.live else 0)
        finally:
            show(decoder.finish())
            output.write(timeline.finish())
            if args.npz:
                say(f"tensors saved to {args.npz}: {output.saved}")
    output.report_undated(timeline.anchor_came_late)
    if not decoder.recognised:
        say("the input holds no log record and no whole frame")
    return 0
