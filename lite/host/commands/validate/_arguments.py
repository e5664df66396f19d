"""The arguments of `lite validate`, which are the pytest fixture's options too."""

from __future__ import annotations

import argparse
import math
import re

from lite.host.commands._options import add_options
from lite.host.commands.validate._criteria import Criteria
from lite.host.device.session import TIMEOUT

_FUNCTION = "predict"
_PYTHON_FILE = re.compile(r"(.*\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)


def _number(text: str) -> float:
    """NaN, which is in no range, if `text` is not a number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seconds(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
    return float(text)


def _budget(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a plain number of 0 or more, not {text!r}")
    return float(text)


def _share(text: str) -> float:
    share = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"expected a share from 0 to 1, such as 0.98 or 98%, not {text!r}")
    return share


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    option = parser.add_argument
    option(
        "reference",
        metavar="REFERENCE",
        help="what runs on this PC: a .tflite or .onnx model, or Python as train.py or train.py:function",
    )
    option("script", metavar="SCRIPT", help="the .py file that defines predict(x), which runs on the board")
    option(
        "inputs",
        metavar="INPUTS",
        help="a CSV file, a .npy, an .npz, or a folder of classes with WAV, PNG, JPEG or .npy files",
    )
    option(
        "--labels", metavar="FILE", help="each sample's class, by name or number: a .npy, an .npz, or text"
    )
    where = parser.add_mutually_exclusive_group().add_argument
    where("--port", help="such as /dev/ttyACM0 or COM3 (default: the only board attached)")
    where("--interpreter", metavar="PATH", help="use this local MicroPython in place of a board")
    option(
        "--function", metavar="NAME", default=_FUNCTION, help="what to call in SCRIPT (default: %(default)s)"
    )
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

    criterion = parser.add_argument_group(
        "criteria", "These judge a classifier by its classes, not its values."
    )
    for name, meaning in (
        ("--min-agreement", "the share of samples that must get the reference's class, such as 0.98"),
        ("--max-accuracy-drop", "how much less accurate than the reference the board may be, such as 0.01"),
    ):
        criterion.add_argument(name, metavar="SHARE", type=_share, help=meaning)
    budget = parser.add_argument_group(
        "budgets", "A budget that could not be measured is not met."
    ).add_argument
    budget("--max-latency", metavar="MS", type=_budget, help="the longest that any call may take")
    budget("--max-alloc", metavar="BYTES", type=_budget, help="the most heap that any call may allocate")


def criteria_of(args: argparse.Namespace) -> Criteria:
    return Criteria(args.min_agreement, args.max_accuracy_drop, args.max_latency, args.max_alloc)


def python_reference(reference: str) -> tuple[str, str] | None:
    """The file and the function of `train.py` or `train.py:function`. None for a model."""
    found = _PYTHON_FILE.fullmatch(reference)
    return (found[1], found[2] or _FUNCTION) if found else None
