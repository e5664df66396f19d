"""Pick a subcommand, run it, and turn its failures into one line and an exit status.

A subcommand is the module of its name, with `EXAMPLE`, `configure(parser)` and `run(args)`.
It reports bad input by raising ValueError or OSError. A closed pipe ends it with status 0.
A comparison prints with `print_verdict`, so that a closed pipe does not change its status.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from lite import __version__
from lite.host._base.pipes import discard, print_verdict
from lite.host._base.terminal import printable

_COMMANDS = {
    "show": "print a model, or a .npy or .npz file, as text",
    "info": "summarise a model, and say whether it fits a board",
    "decode": "turn frames from a board back into log lines and tensors",
    "diff": "name the first step at which a capture differs from its reference",
    "validate": "run a test set on a board, and compare with the model",
    "install": "put lite on a board",
    "bundle": "compile lite for a board",
}
_COMPARISONS = ("diff", "validate")  # their status is a verdict


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="lite",
        description="See what ML code does on a microcontroller.",
        epilog="example:\n  lite info model.onnx --board rpi_pico",
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"lite {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, formatter_class=layout)
        if name in argv[:1]:  # load only the subcommand that runs
            module = importlib.import_module(f"lite.host.commands.{name}")
            command.epilog = f"example:\n  {module.EXAMPLE}"
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, (ValueError, OSError)):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of memory: {error}" if str(error) else "out of memory"
    import traceback  # slow to import

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(frame.filename)}, line {frame.lineno}"
    return f"internal error: {type(error).__name__}: {error} ({where})"


def _run(argv: Sequence[str]) -> int:
    args = _parser(argv).parse_args(argv)
    if sys.stdout is None:
        raise OSError("standard output is closed")
    status = 0
    try:
        status = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        if args.command in _COMPARISONS:  # it broke off before its verdict, and 0 would be a pass
            raise
        discard(sys.stdout)  # `| head` has seen enough
    except SystemExit as stop:  # from a library, or from the user's own code
        raise ValueError(f"stopped by sys.exit({stop.code!r})") from None
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Return 0 for success, 1 where a comparison differs, 2 for any failure."""
    argv = sys.argv[1:] if argv is None else argv
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Python's own status for one is 1, which would mean "differs"
        program = " ".join(["lite", *argv[:1]])
        with contextlib.suppress(OSError):
            print_verdict(f"{program}: {printable(_cause(error))}", sys.stderr)
        return 2
