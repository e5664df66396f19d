"""Look inside an ONNX model of any size. Nothing is read until it is asked for."""

from lite._base.compat import const

from ._message import Message
from ._wire import ModelError, Source, fail

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.tensor import Tensor

    __all__ = ["Model", "ModelError"]

# What is often mistaken for a model, by a mark in its first bytes (in lower case).
_IMPOSTORS = const(
    b"git-lfs=a Git LFS pointer;"
    b"html=an HTML page;"
    b"tfl3=a TFLite file;"
    b"data.pkl=a PyTorch file;"
    b"\x8a\nl\xfc=a PyTorch file;"
    b"pk\3\4=a zip file;"
    b"\x1f\x8b\b=a gzip file"
)


class Model(Message):
    """A model in a path, a seekable binary file or a buffer of bytes. It has its graph's fields too."""

    _depth = -1  # until it is indexed, for which it serves as its own parent

    def __init__(self, source: "Any") -> None:
        self._source = source = Source(source)
        size = source.size
        try:
            if not size:
                raise ModelError("the file is empty")
            Message.__init__(self, "m", self, "", (0, size))
            # Protobuf has no end mark, so a file that is cut between fields only lacks some.
            for name in ["ir_version", "graph", "opset_import"][: 2 + (self.ir_version > 2)]:
                if name not in self._index:
                    fail("cut short or not ONNX: no %s before the end" % name, size)
            self.graph: Message = self.graph  # index it only once
        except ModelError:
            head = source.read(0, min(size, 256)).lower()
            self.close()
            for entry in _IMPOSTORS.split(b";"):
                mark, impostor = entry.split(b"=")
                if mark in head and head[0] != 8:  # a model starts with ir_version's tag
                    raise ModelError("not ONNX but " + str(impostor, "utf-8"))
            raise

    @property
    def opsets(self) -> "dict[str, int]":
        """The version of each operator set, by domain. ONNX's own is ""."""
        return self._dict("opset_import")

    @property
    def metadata(self) -> "dict[str, str]":
        """The model's key and value pairs."""
        return self._dict("metadata_props")

    def tensor(self, name: str, into: "Any" = None, start: int = 0, count: "int | None" = None) -> "Tensor":
        """Read the initializer `name`, or `count` of its elements from `start` on as a flat Tensor.

        `into` is a buffer to read into; without it, one is allocated.
        """
        return self.initializers[name].read(into, start, count)  # type: ignore[no-any-return]

    def close(self) -> None:
        """Close the file, if the model opened it."""
        if self._source.folder is not None:
            self._source.file.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
