"""The arguments that `diff` and `validate` share."""

from __future__ import annotations

import argparse
import math

from lite.host.compare.options import KEEP, RESET, Options

_TERMS = {"atol": "absolute", "rtol": "relative", "steps": "in quantization steps"}


def _setting(text: str) -> tuple[str | None, float]:
    name, equals, number = text.rpartition("=")
    try:
        if 0 <= float(number) < math.inf:
            return name if equals else None, float(number)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a finite number of 0 or more, or NAME=NUMBER, not {text!r}")


def add_options(parser: argparse.ArgumentParser) -> None:
    """Declare `--state`, `--atol`, `--rtol` and `--steps`."""
    parser.add_argument(
        "--state",
        choices=(KEEP, RESET),
        help="whether the board should keep a model's state, such as an LSTM's, from one run to the next",
    )
    tolerances = parser.add_argument_group(
        "tolerances",
        "An element passes if |capture - reference| <= max(ATOL, STEPS * scale) + RTOL * |reference|.\n"
        "The defaults depend on each step's element type. NAME= sets one step's, and may be repeated.",
    )
    for name, meaning in _TERMS.items():
        metavar = f"[NAME=]{name.upper()}"
        tolerances.add_argument(
            f"--{name}", type=_setting, action="append", default=[], metavar=metavar, help=meaning
        )


def options_of(args: argparse.Namespace) -> Options:
    """What `add_options` declared."""
    return Options(dict(args.atol), dict(args.rtol), dict(args.steps), args.state)
