"""`lite diff`: name the first step at which a capture differs from its reference, and say why."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lite.host._base.extras import require
from lite.host._base.pipes import print_verdict
from lite.host.commands.diff._names import listing
from lite.host.models import formats

if TYPE_CHECKING:
    from lite.host.commands.diff._comparison import Comparison
    from lite.host.commands.diff._files import Recording
    from lite.host.models.network import Network
    from lite.host.wire.capture import Captured

EXAMPLE = "lite diff serial.log model.tflite --plot diff.png"


@dataclass(frozen=True)
class Verdict:
    """What `check` found. The first four are as in `lite diff --json`."""

    passed: bool
    first: str | None
    run: int | None
    cause: str | None
    kind: str | None  # of that cause
    note: str  # how the first step differs
    differing: list[int]  # the runs in which a step differs
    incomplete: str | None  # the first reason, if something could not be compared
    unknown: list[str]  # the captured names that the model lacks


def check(network: Network, tensors: Iterable[Captured]) -> Verdict:
    """Compare captured tensors, which include the inputs, with a model. Bad input is a ValueError."""
    import numpy as np

    from lite.host.commands.diff import _files, _model, _report
    from lite.host.commands.diff._tolerance import Options

    with np.errstate(all="ignore"):  # NaN and inf are data here
        comparison = _model.compare(_files.runs_of(tensors), network, Options())
        first = comparison.first
    causes = comparison.differences[0].diagnosis.causes if first else []
    return Verdict(
        comparison.passed,
        first.name if first else None,
        first.run if first else None,
        comparison.cause,
        causes[0].kind if causes else None,
        _report.how_it_differs(first) if first else "",
        sorted({step.run for step in comparison.steps if step.status == "differs"}),
        comparison.incomplete,
        comparison.only_in_capture,
    )


def _setting(text: str) -> tuple[str | None, float]:
    name, equals, number = text.rpartition("=")
    try:
        if 0 <= float(number) < math.inf:
            return name if equals else None, float(number)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a finite number of 0 or more, or NAME=NUMBER, not {text!r}")


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "capture", metavar="CAPTURE", help="a board's output with captured tensors, an .npz, or - for stdin"
    )
    parser.add_argument(
        "reference", metavar="REFERENCE", help="a .tflite or .onnx model, an .npz, or another capture"
    )
    parser.add_argument("--run", dest="number", type=int, metavar="N", help="compare only this run")
    parser.add_argument("--strict", action="store_true", help="require every name that the reference has")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument("--plot", metavar="FILE.png", help="draw the error by step, and the first bad tensor")
    tolerances = parser.add_argument_group(
        "tolerances",
        "An element passes if |capture - reference| <= max(ATOL, STEPS * scale) + RTOL * |reference|.\n"
        "The defaults depend on each step's element type. NAME= sets one step's, and may be repeated.",
    )
    for name, meaning in ("atol", "absolute"), ("rtol", "relative"), ("steps", "in quantization steps"):
        metavar = f"[NAME=]{name.upper()}"
        tolerances.add_argument(
            f"--{name}", type=_setting, action="append", default=[], metavar=metavar, help=meaning
        )


def _left_out(recording: Recording, number: int | None) -> tuple[list[str], list[str]]:
    """The losses and the troubles that bear on the chosen run, or on any."""
    if number is None or len(recording.runs) == 1:
        return recording.losses, [text for _, text in recording.troubles]
    # If the run that was chosen lost a tensor, the names in the other runs show it.
    return [], [text for run, text in recording.troubles if run == number]


def _compare(args: argparse.Namespace) -> Comparison:
    from lite.host.commands.diff import _comparison, _files, _model, _recorded
    from lite.host.commands.diff._tolerance import Options

    options = Options(dict(args.atol), dict(args.rtol), dict(args.steps), args.number)
    capture = _files.read(args.capture)
    runs = capture.runs
    if args.number is not None and args.number not in runs:
        raise ValueError(f"{args.capture} has no run {args.number}: it has {min(runs)} to {max(runs)}")
    names = _comparison.step_order(runs.values())
    if unknown := [name for name in options.names() if name not in names]:
        raise ValueError(f"a tolerance is set for {listing(unknown)}, but the capture has {listing(names)}")

    losses, gaps = _left_out(capture, args.number)
    try:
        if formats.is_model(args.reference):
            comparison = _model.compare(runs, formats.open_network(args.reference), options)
        else:
            reference = _files.read(args.reference)
            for found, more in zip((losses, gaps), _left_out(reference, args.number)):
                found += [f"in the reference, {text}" for text in more]
            comparison = _recorded.compare(runs, reference.runs, options)
    except ValueError as error:  # a crash may be why there is nothing to compare
        raise ValueError("; ".join([str(error), *gaps[:1]])) from None
    comparison.losses, comparison.gaps = losses, gaps + comparison.gaps
    if args.strict and comparison.only_in_reference:
        comparison.gaps.append(f"never captured: {listing(comparison.only_in_reference)}")
    return comparison


def _check_arguments(args: argparse.Namespace) -> None:
    if args.capture == args.reference == "-":
        raise ValueError("only one side can come from stdin")
    if formats.is_model(args.capture):
        raise ValueError(f"{args.capture} is a model: give the capture first, then the reference")
    if args.plot is not None:
        picture = Path(args.plot)
        if picture.suffix.lower() != ".png":
            raise ValueError(f"--plot writes a PNG, so its name must end in .png: {args.plot}")
        sides = (side for side in (args.capture, args.reference) if side != "-")
        if picture.exists() and any(map(picture.samefile, sides)):
            raise ValueError(f"--plot would overwrite {args.plot}, which is being compared")


def run(args: argparse.Namespace) -> int:
    """Print the comparison. Return 1 if a step differs; one that is incomplete is bad input."""
    _check_arguments(args)
    modules = formats.modules_for(args.reference) if formats.is_model(args.reference) else ["numpy"]
    if args.plot is not None:
        modules.append("matplotlib")
    require(*modules)

    import numpy as np

    from lite.host.commands.diff import _report as report

    with np.errstate(all="ignore"):  # NaN and inf are data here
        comparison = _compare(args)
        print_verdict(report.as_json(comparison) if args.json else report.as_text(comparison))
        if args.plot is not None:
            from lite.host.commands.diff import _plot as plot

            Path(args.plot).write_bytes(plot.as_png(comparison))
    if comparison.first:
        return 1
    if comparison.incomplete:
        raise ValueError(comparison.incomplete)
    return 0
