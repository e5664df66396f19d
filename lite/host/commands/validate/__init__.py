"""`lite validate`: run a test set through a script on a board, and compare with the model on this PC."""

from __future__ import annotations

import argparse
import math
import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from lite.host._base.extras import require
from lite.host._base.pipes import print_verdict
from lite.host._base.terminal import printable
from lite.host.commands._options import add_options, options_of
from lite.host.device import interpreter, link
from lite.host.device.session import TIMEOUT, Device
from lite.host.models.formats import modules_for, open_network

if TYPE_CHECKING:
    from lite.host.commands.validate._summary import Summary

EXAMPLE = "lite validate digits.onnx predict.py samples.npy --labels labels.npy --plot report.png"


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    option = parser.add_argument
    option("model", metavar="MODEL", help="the .onnx or .tflite model, which runs on this PC")
    option("script", metavar="SCRIPT", help="the .py file that defines predict(x), which runs on the board")
    option("inputs", metavar="INPUTS", help="a .npy or .npz whose first axis is the samples")
    option("--labels", metavar="FILE", help="each sample's class number: a .npy, an .npz, or text")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--port", help="such as /dev/ttyACM0 or COM3 (default: the only board attached)")
    where("--interpreter", metavar="PATH", help="use this local MicroPython in place of a board")
    option("--function", metavar="NAME", default="predict", help="what to call (default: %(default)s)")
    option(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        default=TIMEOUT,
        help="for the script's import, and for each sample (default: %(default)g)",
    )
    option("--json", action="store_true", help="print JSON instead of the report")
    option("--plot", metavar="FILE.png", help="draw the confusion matrix, the errors and the latencies")
    add_options(parser)


def _check_picture(path: str) -> None:
    """Refuse now what would otherwise fail after the last sample."""
    picture = Path(path)
    if picture.suffix.lower() != ".png":
        raise ValueError(f"--plot writes a PNG, so its name must end in .png: {path}")
    if picture.is_dir() or not os.access(picture if picture.exists() else picture.parent, os.W_OK):
        raise ValueError(f"--plot cannot write {path}: name a file in a folder that exists and is writable")


def _validate(args: argparse.Namespace) -> Summary:
    import numpy as np

    from lite.host.commands.validate import _run, _samples, _summary
    from lite.host.compare.references.model import ModelReference
    from lite.host.device import script

    network = open_network(args.model)

    def connect() -> AbstractContextManager[Device]:
        return link.connect(args.port) if args.interpreter is None else interpreter.start(args.interpreter)

    with np.errstate(all="ignore"):  # NaN and inf are data here
        script.check(args.script)
        samples = _samples.read_inputs(args.inputs, network)
        run = _run.ValidationRun(ModelReference(network), samples, options_of(args))
        labels = None
        if args.labels is not None:
            outputs = {name: value.real() for name, value in run.validation.expected.items()}
            labels = _samples.read_labels(args.labels, len(samples), _summary.class_count(outputs))
        run.run(connect, script.Job(args.script, args.function, args.timeout))
        return _summary.summarise(run, network, labels)


def run(args: argparse.Namespace) -> int:
    """Print the report. Return 1 if an output differs; a set that was not finished is an error."""
    modules = modules_for(args.model)
    if args.interpreter is None:
        modules.append("mpremote")
    if args.plot is not None:
        _check_picture(args.plot)
        modules.append("matplotlib")
    require(*modules)
    summary = _validate(args)

    from lite.host.commands.validate import _report

    title = f"{args.script} on {summary.device}, against {args.model}"
    print_verdict(_report.as_json(summary) if args.json else _report.as_text(summary, title))
    if args.plot is not None and summary.samples:
        from lite.host.commands.validate import _plot

        Path(args.plot).write_bytes(_plot.as_png(summary, title))
    if unfinished := summary.stop or summary.incomplete:
        print_verdict(f"lite validate: {printable(str(unfinished))}", sys.stderr)
    if summary.differing:
        return 1
    return 0 if summary.passed else 2
