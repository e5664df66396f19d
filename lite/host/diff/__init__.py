"""`lite diff`: name the first step at which a capture differs from its reference, and say why."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lite.host._common.pipes import print_verdict

if TYPE_CHECKING:
    from lite.host.diff._comparison import Comparison
    from lite.host.diff._values import Runs

EXAMPLE = "lite diff serial.log model.onnx --plot diff.png"


def _non_negative(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a finite number of 0 or more, not {text!r}")


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "capture", metavar="CAPTURE", help="a board's output with captured tensors, or an .npz"
    )
    parser.add_argument("reference", metavar="REFERENCE", help="another capture, an .npz, or an .onnx model")
    parser.add_argument("--run", dest="number", type=int, metavar="N", help="compare only this run")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument("--plot", metavar="FILE.png", help="draw the error by step, and the first bad tensor")
    tolerances = parser.add_argument_group(
        "tolerances",
        "An element passes if |capture - reference| <= max(ATOL, STEPS * scale) + RTOL * |reference|.\n"
        "The defaults depend on each step's element type.",
    )
    tolerances.add_argument("--atol", type=_non_negative, help="absolute")
    tolerances.add_argument("--rtol", type=_non_negative, help="relative")
    tolerances.add_argument("--steps", type=_non_negative, help="in quantization steps")


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ValueError(f"{error}: run pip install 'micropython-lite[diff]'") from None


def _compare(args: argparse.Namespace) -> Comparison:
    from lite.host.diff import _comparison as comparison
    from lite.host.diff import _files as files
    from lite.host.diff._tolerance import Options

    options = Options(args.atol, args.rtol, args.steps)
    if files.is_model(args.capture):
        raise ValueError(f"{args.capture} is a model: give the capture first, then the reference")

    def read(path: str) -> tuple[Runs, list[str]]:
        runs, losses = files.read(path)
        # If the run that was chosen lost a tensor, the names in the other runs show it.
        return runs, [] if args.number is not None and len(runs) > 1 else losses

    captures, losses = read(args.capture)
    if args.number is not None and args.number not in captures:
        raise ValueError(
            f"{args.capture} has no run {args.number}: it has {min(captures)} to {max(captures)}"
        )
    chosen = [] if args.number is None else [args.number]

    if files.is_model(args.reference):
        from lite.host.diff._model import Reference

        model = Reference(args.reference, comparison.step_order(captures.values()))
        references = {number: model.run(captures[number]) for number in chosen or captures}
        return comparison.compare(captures, references, model.names, model.inputs, options, losses)

    recorded, more_losses = read(args.reference)
    losses += [f"in the reference, {loss}" for loss in more_losses]
    references = comparison.pair_runs(captures, recorded)
    references = {number: references[number] for number in chosen or references}
    return comparison.compare(
        captures, references, comparison.step_order(recorded.values()), (), options, losses
    )


def run(args: argparse.Namespace) -> int:
    """Print the comparison. Return 1 if a step differs; one that is incomplete is bad input."""
    if args.plot is not None:
        picture = Path(args.plot)
        if picture.suffix.lower() != ".png":
            raise ValueError(f"--plot writes a PNG, so its name must end in .png: {args.plot}")
        if picture.exists() and (picture.samefile(args.capture) or picture.samefile(args.reference)):
            raise ValueError(f"--plot would overwrite {args.plot}, which is being compared")
    with _needing_the_extra():
        import numpy as np

        from lite.host.diff import _report as report

        if args.plot is not None:
            from lite.host.diff import _plot as plot

        with np.errstate(all="ignore"):  # NaN and inf are data here
            comparison = _compare(args)
            print_verdict(report.as_json(comparison) if args.json else report.as_text(comparison))
            if args.plot is not None:
                picture.write_bytes(plot.as_png(comparison))
    if comparison.first:
        return 1
    if not comparison.passed:
        raise ValueError(report.why_incomplete(comparison))
    return 0
