"""`lite show --tensor`: find one of a model's tensors, and print it with its statistics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from lite._base.dtypes import byte_size
from lite.host._base.progress import Progress
from lite.host.models import tensors
from lite.host.models.onnx.printers import MAX_VALUES, FastPrinter
from lite.host.models.onnx.walk import walk
from lite.onnx import Model
from lite.onnx._message import Message
from lite.onnx._storage import Storage
from lite.tensor import Tensor
from lite.tensor.stats import Stats

_BLOCK = 1 << 18  # elements
# The types of the attributes in which a Constant holds bare numbers.
_NUMBERS = {"float": "float32", "floats": "float32", "int": "int64", "ints": "int64"}


class _Stored(Tensor):
    """A tensor that stays in its file. One block of it is in memory."""

    def __init__(self, message: Message, progress: Progress) -> None:
        self._set_type(message.dtype, message.shape or ())
        self._message = message
        self._progress = progress
        self._start = self._stop = 0
        self._block = b""

    def _bytes(self, start: int, count: int) -> bytes:
        first, stop = start // self._parts, -(-(start + count) // self._parts)  # whole elements
        if not self._start <= first <= stop <= self._stop:
            self._progress.update(byte_size(self._code, first), byte_size(self._code, self.size))
            self._start, self._stop = first, min(max(stop, first + _BLOCK), self.size)
            self._block = bytes(self._message.read(None, first, self._stop - first).data)
        at = (start - self._start * self._parts) * self._bits // 8
        return self._block[at : at + (count * self._bits + 7) // 8]


def _named(model: Model) -> Iterator[tuple[str | bytes, Message]]:
    """Initializers by name, sparse ones too, and the attributes of Constant nodes by their outputs."""
    for part in walk(model):
        if part._kind == "graph":
            yield from ((tensor.name, tensor) for tensor in part.initializers)
            yield from ((sparse.values.name, sparse) for sparse in part.sparse)
        elif part._kind == "node" and part.op_type == "Constant":
            pairs = zip(part.outputs, part.attributes)
            yield from ((name, attribute) for name, attribute in pairs if not attribute.has("ref"))


def _find(model: Model, wanted: str) -> Message:
    names = []
    for name, message in _named(model):
        name = name if isinstance(name, str) else name.decode(errors="surrogateescape")
        if name == wanted:
            holds_tensor = message._kind == "attribute" and message.kind in ("tensor", "sparse_tensor")
            return message.value if holds_tensor else message
        names.append(name)
    if not names:
        raise ValueError(f"no tensor named {wanted!r}: the model stores none")
    raise ValueError(f"no tensor named {wanted!r}; the nearest: {tensors.nearest(wanted, names)}")


def _numbers(message: Message, progress: Progress) -> Tensor | None:
    """The values of a tensor or an attribute, if they are numbers."""
    if message._kind == "attribute":
        dtype = _NUMBERS.get(message.kind)
        value = message.value
        return Tensor(list(value) if message.kind[-1] == "s" else value, dtype=dtype) if dtype else None
    storage = Storage(message)
    if not storage.bits:
        return None
    varints = storage.key in ("i32", "i64", "u64")  # which cannot be read from the middle
    return message.read() if storage.count <= _BLOCK or varints else _Stored(message, progress)


def show(model: Model, name: str, out: BinaryIO, style: str, full: bool, progress: Progress) -> None:
    """Print the tensor called `name`, then the statistics of its numbers."""
    progress.stage("searching")
    message = _find(model, name)
    sparse = message._kind == "sparse"
    progress.stage("measuring")
    tensor = _numbers(message.values if sparse else message, progress)
    stats = "" if tensor is None else f"{Stats(tensor)}\n"
    progress.stage("" if out.isatty() else "printing")
    if sparse or tensor is None:  # only ONNX's own text has a form for these
        FastPrinter(None if full else MAX_VALUES, out.isatty()).write(message, out)
        out.write(b"\n")
    else:
        tensors.write(tensor, out, style, full)
    out.write(stats.encode())
