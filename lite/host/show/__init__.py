"""`lite show`: a model, one of its tensors, or a .npy or .npz file, as text."""

from __future__ import annotations

import argparse
import io
import sys
from typing import TYPE_CHECKING, BinaryIO

from lite._base.output import write_all
from lite.host._common.progress import Progress
from lite.host._models.cuts import Needs
from lite.host._models.files import open_input, open_model
from lite.host._models.printers import MAX_VALUES, FastClassic, FastPrinter

if TYPE_CHECKING:
    from lite.onnx import Model

EXAMPLE = "lite show model.onnx --tensor fc.weight"

_SPOOL = 1 << 20  # bytes of text that wait in memory


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("file", metavar="FILE", help="an .onnx, .npy or .npz file, or - for stdin")
    parser.add_argument("--full", action="store_true", help="abbreviate nothing")
    parser.add_argument("--classic", action="store_true", help="print a model as onnx 1.16 does")
    parser.add_argument("--tensor", metavar="NAME", help="print only this tensor, with its statistics")
    parser.add_argument(
        "--style", choices=("compact", "aten"), help="how to print a tensor (default: compact)"
    )


class _Held:
    """Text that waits until it is known to be whole. Past `_SPOOL` bytes it waits in a file."""

    def __init__(self) -> None:
        self.file: BinaryIO = io.BytesIO()

    def write(self, data: bytes) -> int:
        if isinstance(self.file, io.BytesIO) and self.file.tell() > _SPOOL:
            import tempfile  # slow to import

            text, self.file = self.file.getvalue(), tempfile.TemporaryFile()
            self.file.write(text)
        return self.file.write(data)

    def release(self, out: BinaryIO) -> None:
        self.file.seek(0)
        while chunk := self.file.read(1 << 16):
            write_all(out, chunk)


class _Nowhere:
    """A stream that takes everything."""

    write = len


def _show_model(model: Model, args: argparse.Namespace, out: BinaryIO, progress: Progress) -> None:
    """Print nothing unless all of the model is sound."""
    dialect = FastClassic if args.classic else FastPrinter
    terminal = out.isatty()
    needs = Needs(model)
    if args.full:
        progress.stage("checking")
        dialect(0, False, needs).main(model, _Nowhere)  # abbreviating a list counts it, which checks it
        needs.check()
        progress.stage("" if terminal else "printing")
        dialect(None, terminal).main(model, out)
    else:
        progress.stage("reading")
        held = _Held()
        try:
            dialect(MAX_VALUES, terminal, needs).main(model, held)
            needs.check()
            progress.stage("")
            held.release(out)
        finally:
            held.file.close()
    out.write(b"\n")
    progress.stage("")
    needs.warn("show")


def _is_array(file: BinaryIO, path: str) -> bool:
    """Whether this is NumPy's. Other zip files, such as PyTorch's, are for the model reader to name."""
    head = file.read(30)
    if head.startswith(b"PK\3\4"):
        head = file.read(int.from_bytes(head[26:28], "little"))  # the first member's name
    file.seek(0)
    return head.startswith(b"\x93NUMPY") or head.endswith(b".npy") or path.lower().endswith((".npy", ".npz"))


def run(args: argparse.Namespace) -> int:
    """Print the file."""
    out = sys.stdout.buffer
    style = args.style or "compact"
    progress = Progress("show")
    with open_input(args.file, progress) as file:
        array = _is_array(file, args.file)
        if args.classic and (array or args.tensor is not None):
            raise ValueError("--classic is for whole models; a tensor takes --style")
        if array:
            from lite.host.show import _arrays

            _arrays.show(file, out, progress, style=style, full=args.full, name=args.tensor)
        elif args.tensor is not None:
            from lite.host.show import _weights as weights

            weights.show(open_model(file, args.file, progress), args.tensor, out, style, args.full, progress)
        elif args.style:
            raise ValueError("--style is for tensors: name one with --tensor")
        else:
            _show_model(open_model(file, args.file, progress), args, out, progress)
    return 0
