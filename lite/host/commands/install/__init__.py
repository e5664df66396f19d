"""`lite install`: ask a board what it is, build its bundle, put that on it, and see it work."""

from __future__ import annotations

import argparse

from lite import __version__
from lite.host._base.extras import require
from lite.host._base.pipes import print_verdict
from lite.host._base.terminal import printable
from lite.host.build import profiles
from lite.host.build.compiler import machine_code_note
from lite.host.build.features import roots
from lite.host.commands.install import _firmware, _plan
from lite.host.commands.install._place import Place
from lite.host.commands.install._replace import replace
from lite.host.device import link

EXAMPLE = "lite install --port COM3 --features core,ring,tensor"


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add = parser.add_argument
    add("--port", help="such as COM3, /dev/cu.usbmodem101 or /dev/ttyACM0 (default: the only board attached)")
    add("--board", help="a profile's name, or the path of your own (default: by what the board reports)")
    add("--features", metavar="LIST", help="features, with commas between, or `all` (default: the profile's)")
    add("--bytecode", action="store_true", help="no native code: smaller and slower")


def _say(topic: str, text: str) -> None:
    print_verdict(f"{topic:11}{printable(text)}")  # a closed pipe must not stop an install half way


def run(args: argparse.Namespace) -> int:
    """Install, and print a line for each step."""
    profile = None if args.board is None else profiles.load(args.board)
    features = None if args.features is None else profiles.split_names(args.features)
    if features is not None:
        roots(features)  # refuses a wrong name before the board is touched
    require("mpremote", "mpy_cross")

    def install(board: link.Link) -> None:
        board.reset()
        firmware = _firmware.ask(board)
        _say("board", f"{firmware}, on {board.name}")
        if board.stopped_boot:
            _say("boot.py", "did not return, and was stopped with Ctrl-C")
        if board.has_watchdog:
            _say("watchdog", "held off until the end; then it restarts the board")
        place = Place(board)
        plan = _plan.make(firmware, place, profile, features, bytecode=args.bytecode)
        _say("profile", plan.profile.name)
        _say("features", ", ".join(plan.features))
        _say("code", plan.code)
        if note := machine_code_note(plan.bundle):
            _say("note", note)
        _say("flash", plan.flash(place))
        _say("proof", replace(board, place, plan))
        replacing = ", replacing the earlier one" if place.has_lite else ""
        _say("installed", f"lite {__version__} in {place.home}{replacing}")

    link.with_board(args.port, install)
    return 0
