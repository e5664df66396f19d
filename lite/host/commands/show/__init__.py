"""`lite show`: a model, one of its tensors, or a .npy or .npz file, as text."""

from __future__ import annotations

import argparse
import sys
from typing import BinaryIO

from lite.host._base.inputs import open_input
from lite.host._base.progress import Progress
from lite.host.models.formats import open_model

EXAMPLE = "lite show model.onnx --tensor fc.weight"

_ZIP_HEADER_SIZE = 30
_ZIP_NAME_LENGTH = slice(26, 28)  # in that header


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="an .onnx or .tflite model, a C array of one, a .npy or .npz, or - for stdin",
    )
    parser.add_argument("--full", action="store_true", help="abbreviate nothing")
    parser.add_argument("--classic", action="store_true", help="print an ONNX model as onnx 1.16 does")
    parser.add_argument("--tensor", metavar="NAME", help="print only this tensor, with its statistics")
    parser.add_argument(
        "--style", choices=("compact", "aten"), help="how to print a tensor (default: compact)"
    )


def _is_array(file: BinaryIO, path: str) -> bool:
    """Whether this is a .npy or .npz. The model reader reports other zip files, such as PyTorch's."""
    head = file.read(_ZIP_HEADER_SIZE)
    if head.startswith(b"PK\3\4"):
        head = file.read(int.from_bytes(head[_ZIP_NAME_LENGTH], "little"))  # the first member's name
    file.seek(0)
    return head.startswith(b"\x93NUMPY") or head.endswith(b".npy") or path.lower().endswith((".npy", ".npz"))


def run(args: argparse.Namespace) -> int:
    """Print the file."""
    out = sys.stdout.buffer
    style = args.style or "compact"
    progress = Progress("show")
    with open_input(args.file, progress) as file:
        is_array = _is_array(file, args.file)
        if args.classic and (is_array or args.tensor is not None):
            raise ValueError("--classic is for whole models; a tensor takes --style")
        if is_array:
            from lite.host.commands.show import _arrays

            _arrays.show(file, out, progress, style=style, full=args.full, name=args.tensor)
        elif args.tensor is not None:
            open_model(file, args.file, progress).write_tensor(args.tensor, out, full=args.full, style=style)
        elif args.style:
            raise ValueError("--style is for tensors: name one with --tensor")
        else:
            model = open_model(file, args.file, progress)
            model.write_text(out, full=args.full, classic=args.classic)
            progress.stage("")
            model.warn("show")
    return 0
