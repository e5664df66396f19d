"""`lite info`: a model's inputs, outputs, operators and size, and whether it fits a board."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lite.host._base.inputs import open_input
from lite.host._base.progress import Progress
from lite.host._base.terminal import printable
from lite.host.build import blocks
from lite.host.models.formats import open_model
from lite.host.models.interface import Memory, text_of

if TYPE_CHECKING:
    from lite.host.build.profiles import Board

EXAMPLE = "lite info model.tflite --board rpi_pico"

_NAMES_SHOWN = 5
_MAX_DIGITS = 18  # of a dimension, which is an int64
_VERDICTS = {True: "fits", False: "does not fit", None: "may not fit"}


def _dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not (name and size.isascii() and size.isdigit() and len(size) <= _MAX_DIGITS):
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as batch=1, got {text!r}")
    return name, int(size)


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("model", metavar="MODEL", help="an .onnx or .tflite file, a C array, or - for stdin")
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
    """How a model compares with a board. A verdict is True or False only if it is sure, and else None."""

    board: Board
    memory: Memory

    def _file_fits(self, size: int, room: int) -> bool:
        needed = blocks.of_file(size, self.board.block_size)
        return not needed or needed + blocks.FOLDER <= room // self.board.block_size

    @property
    def in_flash(self) -> bool | None:
        memory = self.memory
        if not self._file_fits(memory.least_stored, self.board.flash_limit):
            return False
        if memory.stored is not None and self._file_fits(memory.stored, self.board.flash):
            return True
        return None

    @property
    def in_heap(self) -> bool | None:
        memory = self.memory
        if memory.least_heap > self.board.heap_limit:
            return False
        if not memory.unknown and memory.total + memory.margin <= self.board.heap:
            return True
        return None

    @property
    def overall(self) -> bool | None:
        verdicts = self.in_flash, self.in_heap
        if self.memory.refusal or False in verdicts:
            return False
        return None if None in verdicts else True

    def facts(self) -> dict[str, object]:
        """The `board` of `--json`."""
        board, memory = self.board, self.memory
        return {
            "name": board.name,
            "flash": board.flash,
            "heap": board.heap,
            "max_flash": board.flash_limit,
            "max_heap": board.heap_limit,
            "estimated": sorted(board.estimates & {"flash", "heap"}),
            "weight_bytes": memory.weights,
            "activation_bytes": memory.activations,
            "variable_bytes": memory.variables,
            "overhead_bytes": memory.overhead,
            "peak_node": memory.peak_node,
            "fits_flash": self.in_flash,
            "fits_heap": self.in_heap,
            "fits": self.overall,
            "refused": memory.refusal,
            "shapes_from": memory.shapes_from,
            "assumed": memory.assumed,
            "unknown": memory.unknown,
        }

    def _room_and_verdict(self, kind: str, size: int, verdict: bool | None) -> str:
        """Such as `in 4096 of heap: fits`. A model that the runtime refuses gets no verdict."""
        about = "about " if kind in self.board.estimates else ""
        room = f"in {about}{size} of {kind}"
        return room if self.memory.refusal else f"{room}: {_VERDICTS[verdict]}"

    def verdicts(self) -> Iterator[str]:
        """Yield the lines that compare the model with the flash and the heap."""
        memory = self.memory
        if memory.refusal:
            yield memory.refusal
        weights = f"weights: {memory.weights} bytes"
        if memory.stored not in (None, memory.weights):
            weights += f" ({memory.stored} with the rest of the file)"
        yield f"{weights}, {self._room_and_verdict('flash', self.board.flash, self.in_flash)}"

        in_heap = self._room_and_verdict("heap", self.board.heap, self.in_heap)
        at_least = "at least " if memory.unknown else ""
        activations = f"activations: {at_least}{memory.activations} bytes"
        if memory.total == memory.activations:
            yield f"{activations}, {in_heap}"
            return
        yield activations
        yield f"variables: {memory.variables} bytes"
        yield f"runtime overhead: about {memory.overhead} bytes"
        yield f"together: {at_least or 'about '}{memory.total} bytes, {in_heap}"

    def doubts(self) -> Iterator[str]:
        """Yield the reasons for a verdict of "may not fit", where the sizes are known."""
        board, memory = self.board, self.memory
        if self.in_flash is None and memory.stored is not None and board.flash_limit > board.flash:
            yield f"more flash: a board of this kind may have room for up to {board.flash_limit} bytes"
        if self.in_heap is not None or memory.total + memory.margin <= board.heap:
            return
        if memory.total <= board.heap:
            yield f"narrow margin: scratch buffers and the planner can need {memory.margin} bytes more"
        elif memory.least_heap <= board.heap:
            yield f"narrow margin: a frugal runtime may need as little as {memory.least_heap} bytes"
        if board.heap_limit > board.heap:
            yield f"more heap: a board of this kind may have, or grow to, up to {board.heap_limit} bytes"

    def remarks(self) -> Iterator[str]:
        """Yield the assumptions behind the verdicts."""
        memory, unknown = self.memory, self.memory.unknown
        if memory.peak_node is not None:
            yield f"peak at: {memory.peak_node}"
        yield f"shapes from: {memory.shapes_from}"
        yield from memory.notes
        if memory.assumed:
            yield f"assumed: {', '.join(f'{name}=1' for name in memory.assumed)} (see --dim)"
        if unknown:
            names = ", ".join(unknown[:_NAMES_SHOWN])
            if len(unknown) > _NAMES_SHOWN:
                names += f" and {len(unknown) - _NAMES_SHOWN} more"
            yield f"unknown sizes: {names}"

    def text(self) -> bytes:
        lines = [f"board: {self.board.name}"]
        lines += [f"   {line}" for line in (*self.verdicts(), *self.doubts(), *self.remarks())]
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

            facts = dict(vars(model.facts()))
            if fit:
                facts["board"] = fit.facts()
            text = json.dumps(facts, indent=2, default=text_of).encode() + b"\n"
        else:
            text = model.summary() + (fit.text() if fit else b"")
        progress.stage("")
        sys.stdout.buffer.write(text)
        model.warn("info")
    return 0
