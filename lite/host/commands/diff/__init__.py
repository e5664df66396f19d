"""`lite diff`: name the first step at which a capture differs from its reference, and say why."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lite.host._base.extras import require
from lite.host._base.outputs import check_plot
from lite.host._base.pipes import print_verdict
from lite.host.commands._options import add_options, options_of
from lite.host.compare.options import Options
from lite.host.models import formats

if TYPE_CHECKING:
    from lite.host.compare.result import Comparison

EXAMPLE = "lite diff serial.log model.tflite --plot diff.png"


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "capture",
        metavar="CAPTURE",
        help="a board's output with captured tensors or printed numbers, an .npz, or - for stdin",
    )
    parser.add_argument(
        "reference", metavar="REFERENCE", help="a .tflite or .onnx model, an .npz, or another capture"
    )
    parser.add_argument("--run", dest="number", type=int, metavar="N", help="compare only this run")
    parser.add_argument("--strict", action="store_true", help="require every name that the reference has")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument("--plot", metavar="FILE.png", help="draw the error by step, and the first bad tensor")
    add_options(parser)


def compare_files(capture: str, reference: str, options: Options) -> Comparison:
    """Compare the files at two paths, of which one may be `-`. Bad input is a ValueError or an OSError."""
    if capture == reference == "-":
        raise ValueError("only one side can come from stdin")
    if formats.is_model(capture):
        raise ValueError(f"{capture} is a model: give the capture first, then the reference")
    require(*_modules_for(reference))

    from lite.host.compare import captures, recording
    from lite.host.compare.references.model import ModelReference
    from lite.host.compare.references.recorded import Recorded
    from lite.host.compare.verdict import compare

    if formats.is_model(reference):
        model = ModelReference(formats.open_network(reference))
        return compare(captures.read_for_model(capture, model), model, options)
    recorded = recording.read(reference)
    return compare(captures.read_for_values(capture, recorded), Recorded(recorded), options)


def _modules_for(reference: str) -> list[str]:
    return formats.modules_for(reference) if formats.is_model(reference) else ["numpy"]


def diff(args: argparse.Namespace) -> Comparison:
    """The comparison that these arguments ask for."""
    if args.plot is not None:
        check_plot(args.plot, [args.capture, args.reference])
        require(*_modules_for(args.reference), "matplotlib")
    options = replace(options_of(args), run=args.number, strict=args.strict)
    return compare_files(args.capture, args.reference, options)


def write_plot(comparison: Comparison, path: str | None) -> None:
    if path is not None:
        from lite.host.commands.diff import _plot

        Path(path).write_bytes(_plot.as_png(comparison))


def run(args: argparse.Namespace) -> int:
    """Print the comparison. Return 1 if it failed; one that is undecided is reported as bad input is."""
    comparison = diff(args)

    from lite.host.commands.diff import _json, _report

    print_verdict(_json.as_json(comparison) if args.json else _report.as_text(comparison))
    write_plot(comparison, args.plot)
    if comparison.incomplete and not comparison.first:
        raise ValueError(comparison.incomplete)
    return comparison.exit_status
