"""Open the command's input, which may be a pipe, as a model; or say what else it is."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from lite.host._common.progress import Progress
from lite.host._models.numbers import count_numbers
from lite.onnx import Model, ModelError
from lite.onnx._wire import Source

# More of what is mistaken for a model than a board has room to know, by its first bytes.
_IMPOSTORS = {
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"GGUF": "a GGUF file",
    rb"....ORTM": "an ONNX Runtime .ort file",
    rb'....\0\0\0\0\{"': "a safetensors file",
    rb"\x80[\x02-\x05]": "a pickle, such as PyTorch's",
    rb"(\xff\xfe|\xfe\xff|[^\0-\x08\x0e-\x1f]{16,}\Z)": "text",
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


class _FastSource(Source):
    count = count_numbers


class _WatchedSource(_FastSource):
    progress: Progress

    def read(self, start: int, count: int) -> bytes:
        self.progress.update(start, self.size)
        return super().read(start, count)


def _explain(file: BinaryIO, cause: str) -> str:
    """A better cause than the reader's, for a file that does not even start as models do."""
    file.seek(0)
    head = file.read(64)
    if head[:1] in b"\x08" or cause.startswith("not ONNX but"):
        return cause
    for pattern, impostor in _IMPOSTORS.items():
        if re.match(pattern, head, re.DOTALL):
            return f"not ONNX but {impostor}"
    return cause if "not ONNX" in cause else f"not ONNX, or {cause}"


def open_model(file: BinaryIO, path: str, progress: Progress) -> Model:
    """The model in what `open_input` gave for `path`."""
    try:
        model = Model(file)
    except ModelError as error:
        raise ModelError(_explain(file, str(error))) from None
    source: Any = model._source
    source.__class__ = _WatchedSource if progress.wanted else _FastSource  # boards pay for no hook
    source.progress = progress
    if path != "-" and os.path.isfile(path):
        source.folder = os.path.join(os.path.dirname(path), "")
    return model
