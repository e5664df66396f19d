"""The table of model formats, and how a file is matched to one.

A file's first bytes decide its format. Its name counts only where they say nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from lite.host._base.encoding import is_utf16
from lite.host._base.inputs import naming
from lite.host._base.progress import Progress
from lite.host.models import tflite
from lite.host.models.interface import ModelFile
from lite.host.models.onnx.file import OnnxFile
from lite.host.models.tflite import c_array
from lite.onnx import ModelError

if TYPE_CHECKING:
    from lite.host.models.network import Network

_HEAD = 64  # bytes that tell files apart
_IR_VERSION_TAG = b"\x08"  # an ONNX model's first byte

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


@dataclass(frozen=True)
class Format:
    """A kind of model file. Its functions import what they need, since each engine is optional."""

    suffixes: tuple[str, ...]
    starts: Callable[[bytes], bool]  # whether a file's first bytes show that it is one
    engine_modules: tuple[str, ...]
    open_model: Callable[[BinaryIO, str, Progress], ModelFile]  # to print it
    open_network: Callable[[str], Network]  # to run it


def _impostor(head: bytes) -> str | None:
    if is_utf16(head):
        return "text"
    return next((kind for pattern, kind in _IMPOSTORS.items() if re.match(pattern, head, re.DOTALL)), None)


def _starts_as_onnx(head: bytes) -> bool:
    """The IR version is followed by the tag of the producer's name, or of the graph."""
    return head[:1] == _IR_VERSION_TAG and head[2:3] in (b"\x12", b"\x3a")


def _onnx_model(file: BinaryIO, path: str, progress: Progress) -> ModelFile:
    head = _read_head(file)
    try:
        return OnnxFile(file, path, progress)
    except ModelError as error:
        cause = str(error)
    if not head or head.startswith(_IR_VERSION_TAG) or cause.startswith("not ONNX but"):
        raise ModelError(cause)
    if impostor := _impostor(head):
        raise ModelError(f"not ONNX but {impostor}")
    raise ModelError(cause if "not ONNX" in cause else f"not ONNX, or {cause}")


def _onnx_network(path: str) -> Network:
    from lite.host.models.onnx.network import OnnxNetwork

    return OnnxNetwork(path)


def _tflite_format(
    suffixes: tuple[str, ...], starts: Callable[[bytes], bool], unwrap: Callable[[bytes], bytes]
) -> Format:
    """A format of files that `unwrap` turns into a .tflite's bytes."""

    def open_model(file: BinaryIO, path: str, progress: Progress) -> ModelFile:
        model = tflite.load(unwrap(file.read()))  # before the import, to say what is missing
        from lite.host.models.tflite.file import TfliteFile

        return TfliteFile(model)

    def open_network(path: str) -> Network:
        from lite.host.models.tflite.network import TfliteNetwork

        with naming(path), open(path, "rb") as file:
            return TfliteNetwork(unwrap(file.read()))

    return Format(suffixes, starts, ("numpy", "ai_edge_litert"), open_model, open_network)


_ONNX = Format((".onnx",), _starts_as_onnx, ("numpy", "onnx", "onnxruntime"), _onnx_model, _onnx_network)
_TFLITE = _tflite_format((".tflite",), tflite.has_identifier, unwrap=bytes)
_C_ARRAY = _tflite_format(c_array.SUFFIXES, starts=lambda head: False, unwrap=c_array.read)
_FORMATS = (_TFLITE, _ONNX, _C_ARRAY)


def _read_head(file: BinaryIO) -> bytes:
    head = file.read(_HEAD)
    file.seek(0)
    return head


def _match(head: bytes, path: str) -> Format | None:
    by_content = [candidate for candidate in _FORMATS if candidate.starts(head)]
    by_name = [candidate for candidate in _FORMATS if path.lower().endswith(candidate.suffixes)]
    return next(iter(by_content + by_name), None)


def _format_at(path: str) -> Format | None:
    if not os.path.isfile(path):  # a pipe can be read only once
        return _match(b"", path)
    with open(path, "rb") as file:
        return _match(_read_head(file), path)


def is_model(path: str) -> bool:
    """Whether a file is meant as a model."""
    return _format_at(path) is not None


def modules_for(path: str) -> list[str]:
    """The optional modules that `open_network(path)` needs."""
    return list((_format_at(path) or _ONNX).engine_modules)


def open_network(path: str) -> Network:
    """The model at `path`, to run. A ValueError says in one line what is wrong with it."""
    return (_format_at(path) or _ONNX).open_network(path)


def open_model(file: BinaryIO, path: str, progress: Progress) -> ModelFile:
    """The model in a seekable file, to print. A ValueError says in one line what is wrong with it."""
    head = _read_head(file)
    found = _match(head, path) or _ONNX
    if found is not _C_ARRAY and not found.starts(head) and _impostor(head) == "text":
        if c_array.find(file.read()):  # C source from a pipe has no name to tell it by
            found = _C_ARRAY
        file.seek(0)
    if found is _TFLITE and not found.starts(head):
        return _misnamed(file, path, progress)
    return found.open_model(file, path, progress)


def _misnamed(file: BinaryIO, path: str, progress: Progress) -> ModelFile:
    """Open a file that has only the name of a .tflite. ONNX's reader knows what else it may be."""
    head = _read_head(file)
    try:
        return _onnx_model(file, path, progress)
    except ModelError as error:
        if not head or head.startswith(_IR_VERSION_TAG):
            raise
        _, is_known, impostor = str(error).partition("not ONNX but ")
        raise ModelError(f"not TFLite but {impostor}" if is_known else tflite.NO_IDENTIFIER) from None
