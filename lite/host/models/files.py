"""Open the command's input, which may be a pipe, as a model; or say what else it is."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import BinaryIO, cast

from lite.host._base.encoding import is_utf16
from lite.host._base.progress import Progress
from lite.host.models import tflite
from lite.host.models.interface import ModelFile
from lite.host.models.onnx.file import OnnxFile
from lite.onnx import ModelError

# More of what is mistaken for a model than a board has room to know, by its first bytes.
_IMPOSTORS = {
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"GGUF": "a GGUF file",
    rb"....ORTM": "an ONNX Runtime .ort file",
    rb'....\0\0\0\0\{"': "a safetensors file",
    rb"\x80[\x02-\x05]": "a pickle, such as PyTorch's",
    rb"[^\0-\x08\x0e-\x1f]{16,}\Z": "text",
}


@contextlib.contextmanager
def open_input(path: str, progress: Progress) -> Iterator[BinaryIO]:
    """`path`, or stdin for `-`, as a seekable file. A ValueError raised meanwhile gets the file's name."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("expected a file on stdin")
    with contextlib.ExitStack() as stack:
        stack.callback(progress.stage, "")
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if not file.seekable() or file.tell():  # a model is not stored in the order that it prints in
            import tempfile

            pipe, file = file, cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))
            progress.stage("receiving")
            while chunk := pipe.read(1 << 16):
                file.write(chunk)
                progress.update(file.tell(), None)
            file.seek(0)
        try:
            yield file
        except ValueError as error:
            raise ValueError(f"{'stdin' if path == '-' else path}: {error}") from None


def _explain(head: bytes, cause: str) -> str:
    """A better cause than the ONNX reader's, for a file that does not even start as its models do."""
    if head[:1] in b"\x08" or cause.startswith("not ONNX but"):
        return cause
    if is_utf16(head):
        return "not ONNX but text"
    for pattern, impostor in _IMPOSTORS.items():
        if re.match(pattern, head, re.DOTALL):
            return f"not ONNX but {impostor}"
    return cause if "not ONNX" in cause else f"not ONNX, or {cause}"


def open_model(file: BinaryIO, path: str, progress: Progress) -> ModelFile:
    """The model in what `open_input` gave for `path`. Its content decides the format, not its name."""
    head = file.read(64)
    file.seek(0)
    if tflite.is_tflite(head):
        model = tflite.load(file.read())  # first, to say what is missing
        from lite.host.models.tflite.file import TfliteFile

        return TfliteFile(model)
    try:
        return OnnxFile(file, path, progress)
    except ModelError as error:
        cause = _explain(head, str(error))
    if head and tflite.is_tflite(head, path):  # the user meant it for one, so talk of ONNX would confuse
        _, known, impostor = cause.partition("not ONNX but ")
        cause = f"not TFLite but {impostor}" if known else tflite.NO_IDENTIFIER
    raise ModelError(cause)
