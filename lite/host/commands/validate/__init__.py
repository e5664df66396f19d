"""`lite validate`: run a test set through a script on a board, and compare with a reference on this PC."""

from __future__ import annotations

import argparse
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from lite.host._base.extras import require
from lite.host._base.outputs import check_plot
from lite.host._base.pipes import print_verdict
from lite.host._base.terminal import printable
from lite.host.commands.validate._arguments import configure as configure
from lite.host.commands.validate._arguments import python_reference
from lite.host.device import interpreter, link
from lite.host.device.session import Device
from lite.host.models.formats import modules_for

if TYPE_CHECKING:
    from lite.host.commands.validate._summary import Summary

EXAMPLE = "lite validate digits.onnx predict.py samples.npy --labels labels.npy --plot report.png"


def connect(port: str | None, command: str | None) -> AbstractContextManager[Device]:
    """The local interpreter that `command` starts; or else the board on `port`, or the only one attached."""
    return link.connect(port) if command is None else interpreter.start(command)


def _check_needs(args: argparse.Namespace) -> None:
    """Refuse now a package that is missing, or a plot that could not be written after the last sample."""
    source = python_reference(args.reference) if isinstance(args.reference, str) else None
    modules = ["numpy"] if source or callable(args.reference) else modules_for(args.reference)
    if args.interpreter is None:
        modules.append("mpremote")
    if args.plot is not None:
        inputs = source[0] if source else args.reference, args.script, args.inputs, args.labels
        check_plot(args.plot, [path for path in inputs if isinstance(path, str)])
        modules.append("matplotlib")
    require(*modules)


def validate(args: argparse.Namespace) -> Summary:
    """Run the set on both sides. Bad input is a ValueError or an OSError."""
    _check_needs(args)

    import numpy as np

    from lite.host.commands.validate import _plan, _run, _summary
    from lite.host.device import script

    script.check(args.script)
    with np.errstate(all="ignore"), _plan.prepare(args) as plan:  # NaN and inf are data here
        run = _run.ValidationRun(plan)
        job = script.Job(args.script, args.function, args.timeout)
        run.run(lambda: connect(args.port, args.interpreter), job)
        reference = getattr(args.reference, "__qualname__", args.reference)
        return _summary.summarise(run, title=f"{args.script} on {run.device}, against {reference}")


def write_plot(summary: Summary, path: str | None) -> None:
    if path is not None and summary.samples:
        from lite.host.commands.validate import _plot

        Path(path).write_bytes(_plot.as_png(summary))


def run(args: argparse.Namespace) -> int:
    """Print the report. Return 0 if it passed, 1 if it failed, and 2 if it is unfinished or undecided."""
    summary = validate(args)

    from lite.host.commands.validate import _json, _report

    print_verdict(_json.as_json(summary) if args.json else _report.as_text(summary))
    write_plot(summary, args.plot)
    if unfinished := summary.stop or summary.incomplete:
        print_verdict(f"lite validate: {printable(str(unfinished))}", sys.stderr)
    return summary.exit_status
