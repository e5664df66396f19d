"""`lite info`: what a model takes, gives, does and weighs, and whether it fits a board."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lite.host._base.progress import Progress
from lite.host._base.terminal import printable
from lite.host.build import blocks
from lite.host.models.files import open_input, open_model
from lite.host.models.interface import Memory, text_of

if TYPE_CHECKING:
    from lite.host.build.profiles import Board

EXAMPLE = "lite info model.tflite --board rpi_pico"

_NAMES_SHOWN = 5
_MOST_DIGITS = 18  # of a dimension, which is an int64
_VERDICTS = {True: "fits", False: "does not fit", None: "may not fit"}


def _dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not (name and size.isascii() and size.isdigit() and len(size) <= _MOST_DIGITS):
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as batch=1, got {text!r}")
    return name, int(size)


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("model", metavar="MODEL", help="an .onnx or .tflite file, or - for stdin")
    parser.add_argument("--board", help="a board's name or profile, to set the model against its memory")
    parser.add_argument(
        "--dim",
        metavar="NAME=SIZE",
        type=_dimension,
        action="append",
        default=[],
        help="with --board, the size of an input's open dimension (default: 1)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


@dataclasses.dataclass
class _Fit:
    """How a model compares with a board. A verdict is None if what is unknown could change it."""

    board: Board
    memory: Memory

    @property
    def in_flash(self) -> bool | None:
        stored = self.memory.stored
        needed = blocks.of_file(max(self.memory.weights, stored or 0), self.board.block_size)
        if needed and needed + blocks.FOLDER > self.board.blocks:
            return False
        return None if stored is None else True

    @property
    def is_narrow(self) -> bool:
        return 0 <= self.board.heap - self.memory.total < self.memory.margin

    @property
    def in_heap(self) -> bool | None:
        if self.memory.total > self.board.heap:
            return False
        return None if self.memory.unknown or self.is_narrow else True

    def facts(self) -> dict[str, object]:
        """The `board` of `--json`."""
        board, memory = self.board, self.memory
        return {
            "name": board.name,
            "flash": board.flash,
            "heap": board.heap,
            "estimated": sorted(board.estimates & {"flash", "heap"}),
            "weight_bytes": memory.weights,
            "activation_bytes": memory.activations,
            "variable_bytes": memory.variables,
            "overhead_bytes": memory.overhead,
            "peak_node": memory.peak_node,
            "fits_flash": self.in_flash,
            "fits_heap": self.in_heap,
            "fits": False if self.in_heap is False else self.in_flash and self.in_heap,
            "shapes_from": memory.shapes_from,
            "assumed": memory.assumed,
            "unknown": memory.unknown,
        }

    def _against(self, kind: str, size: int, verdict: bool | None) -> str:
        about = "about " * (kind in self.board.estimates)
        return f"in {about}{size} of {kind}: {_VERDICTS[verdict]}"

    def verdicts(self) -> Iterator[str]:
        """A line for each need, and the verdicts."""
        memory = self.memory
        in_flash = self._against("flash", self.board.flash, self.in_flash)
        in_heap = self._against("heap", self.board.heap, self.in_heap)
        file = f" ({memory.stored} with the rest of the file)" * (memory.stored not in (None, memory.weights))
        yield f"weights: {memory.weights} bytes{file}, {in_flash}"
        at_least = "at least " * bool(memory.unknown)
        activations = f"activations: {at_least}{memory.activations} bytes"
        if memory.total == memory.activations:
            yield f"{activations}, {in_heap}"
            return
        yield activations
        yield f"variables: {memory.variables} bytes"
        yield f"runtime overhead: about {memory.overhead} bytes"
        yield f"together: {at_least or 'about '}{memory.total} bytes, {in_heap}"

    def remarks(self) -> Iterator[str]:
        """What the verdicts rest on."""
        memory, unknown = self.memory, self.memory.unknown
        if self.is_narrow:
            yield f"narrow margin: scratch buffers and the planner can need {memory.margin} bytes more"
        if memory.peak_node is not None:
            yield f"peak at: {memory.peak_node}"
        yield f"shapes from: {memory.shapes_from}"
        yield from memory.notes
        if memory.assumed:
            yield f"assumed: {', '.join(f'{name}=1' for name in memory.assumed)} (see --dim)"
        if unknown:
            more = f" and {len(unknown) - _NAMES_SHOWN} more" * (len(unknown) > _NAMES_SHOWN)
            yield f"unknown sizes: {', '.join(unknown[:_NAMES_SHOWN])}{more}"

    def text(self) -> bytes:
        lines = [f"board: {self.board.name}", *(f"   {line}" for line in (*self.verdicts(), *self.remarks()))]
        return "".join(printable(line) + "\n" for line in lines).encode()


def run(args: argparse.Namespace) -> int:
    """Print the summary, once all of it is known."""
    board = None
    if args.board is not None:
        from lite.host.build import profiles

        board = profiles.load(args.board)
    elif args.dim:
        raise ValueError("--dim needs --board")
    progress = Progress("info")
    with open_input(args.model, progress) as file:
        model = open_model(file, args.model, progress)
        fit = _Fit(board, model.memory(dict(args.dim))) if board else None
        if args.json:
            import json

            facts = vars(model.facts()) | ({"board": fit.facts()} if fit else {})
            text = json.dumps(facts, indent=2, default=text_of).encode() + b"\n"
        else:
            text = model.summary() + (fit.text() if fit else b"")
        progress.stage("")
        sys.stdout.buffer.write(text)
        model.warn("info")
    return 0
