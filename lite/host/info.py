"""`lite info`: what a model takes, gives, does and weighs, and whether it fits a board."""

from __future__ import annotations

import argparse
import io
import sys
from typing import TYPE_CHECKING, Any

from lite.host._common.progress import Progress
from lite.host._common.terminal import printable
from lite.host._models.cuts import Needs
from lite.host._models.files import open_input, open_model
from lite.host._models.printers import HostSummary

if TYPE_CHECKING:
    from lite.host._common.boards import Board
    from lite.onnx import Model
    from lite.onnx._message import Message

EXAMPLE = "lite info model.onnx --board rpi_pico"

_NAMES_SHOWN = 5


def _dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not (name and size.isascii() and size.isdigit() and len(size) < 19):
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as batch=1, got {text!r}")
    return name, int(size)


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("model", metavar="MODEL", help="an .onnx file, or - for stdin")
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


def _fit(model: Model, summary: HostSummary, board: Board, dims: dict[str, int]) -> dict[str, Any]:
    """How the model compares with the board. A verdict is None if what is unknown could change it."""
    from lite.host._models.activations import peak

    weights = summary.bytes() + summary.list_bytes
    live = peak(model, dims)
    fits_flash = weights <= board.flash and (None if "undefined" in summary.types else True)
    fits_heap = live.size <= board.heap and (None if live.unknown else True)
    return {
        "name": board.name,
        "flash": board.flash,
        "heap": board.heap,
        "estimated": sorted(board.estimates & {"flash", "heap"}),
        "weight_bytes": weights,
        "activation_bytes": live.size,
        "peak_node": live.node,
        "fits_flash": fits_flash,
        "fits_heap": fits_heap,
        "fits": False not in (fits_flash, fits_heap) and fits_flash and fits_heap,
        "shapes_from": live.shapes,
        "assumed": live.assumed,
        "unknown": live.unknown,
    }


def _fit_lines(fit: dict[str, Any]) -> list[str]:
    def against(what: str, size: int, memory: str) -> str:
        verdict = {True: "fits", False: "does not fit", None: "may not fit"}[fit["fits_" + memory]]
        about = "about " * (memory in fit["estimated"])
        return f"   {what}{size} bytes, in {about}{fit[memory]} of {memory}: {verdict}"

    unknown = fit["unknown"]
    lines = [
        f"board: {fit['name']}",
        against("weights: ", fit["weight_bytes"], "flash"),
        against("activations: " + "at least " * bool(unknown), fit["activation_bytes"], "heap"),
    ]
    if fit["peak_node"] is not None:
        lines.append(f"   peak at: {fit['peak_node']}")
    lines.append(f"   shapes from: {fit['shapes_from']}")
    if fit["assumed"]:
        lines.append(f"   assumed: {', '.join(f'{name}=1' for name in fit['assumed'])} (see --dim)")
    if unknown:
        more = f" and {len(unknown) - _NAMES_SHOWN} more" * (len(unknown) > _NAMES_SHOWN)
        lines.append(f"   unknown sizes: {', '.join(map(str, unknown[:_NAMES_SHOWN]))}{more}")
    return lines


def _facts(model: Model, summary: HostSummary) -> dict[str, Any]:
    def value(value: Message) -> dict[str, Any]:
        text = io.BytesIO()
        summary.write(summary.render(value.type), text)
        return {
            "name": value.name,
            "type": text.getvalue().decode(),
            "dtype": value.dtype,
            "shape": value.shape,
        }

    return {
        "file_bytes": model._source.size,
        "ir_version": model.ir_version,
        "producer": model.producer_name,
        "opsets": {_text(domain): version for domain, version in model.opsets.items()},
        "inputs": [value(each) for each in model.inputs if repr(each.name) not in summary.weights],
        "outputs": [value(each) for each in model.outputs],
        "nodes": sum(summary.ops.values()),
        "operators": dict(sorted(summary.ops.items())),
        "parameters": sum(count for count, _ in summary.types.values()),
        "bytes": summary.bytes(),
        "types": {
            name: {"parameters": count, "bytes": size}
            for name, (count, size) in sorted(summary.types.items())
        },
        "largest": [
            {"name": tensor.name, "dtype": tensor.dtype, "shape": tensor.shape, "bytes": -size}
            for size, _, tensor in summary.top
        ],
        "quantization": summary.quant,
        "external_faults": sorted(summary.faults),
    }


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")


def run(args: argparse.Namespace) -> int:
    """Print the summary, once all of it is known."""
    board = None
    if args.board is not None:
        from lite.host._common import boards

        board = boards.load(args.board)
    elif args.dim:
        raise ValueError("--dim needs --board")
    progress = Progress("info")
    text = io.BytesIO()
    with open_input(args.model, progress) as file:
        model = open_model(file, args.model, progress)
        progress.stage("reading")
        needs = Needs(model)
        summary = HostSummary(needs)
        summary.write(summary.items(model), text)
        needs.check()
        progress.stage("sizing activations")
        fit = board and _fit(model, summary, board, dict(args.dim))
        if args.json:
            import json

            facts = _facts(model, summary) | ({"board": fit} if fit else {})
            text = io.BytesIO(json.dumps(facts, indent=2, default=_text).encode() + b"\n")
        elif fit:
            text.writelines(printable(line).encode() + b"\n" for line in _fit_lines(fit))
        progress.stage("")
        sys.stdout.buffer.write(text.getvalue())
        needs.warn("info")
    return 0
