"""Look inside an ONNX model of any size. Nothing is read until it is asked for."""

from lite._base.compat import const

from ._message import Message
from ._schema import FIELDS
from ._wire import ModelError, Source, fail

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.tensor import Tensor

    from ._message import Field
    from ._wire import Origin

    __all__ = ["Model", "ModelError"]

_FIRST_WITH_OPSETS = const(3)  # an `ir_version`
_SHOWN_VALUES = const(16)  # of a tensor or a list, in a `repr`

# What is often mistaken for a model, by a mark in its first bytes (in lower case).
_HEAD_SIZE = const(256)
_OTHER_FORMATS = (
    (b"git-lfs", "a Git LFS pointer"),
    (b"html", "an HTML page"),
    (b"tfl3", "a TFLite file"),
    (b"data.pkl", "a PyTorch file"),
    (b"\x8a\nl\xfc", "a PyTorch file"),
    (b"pk\3\4", "a zip file"),
    (b"\x1f\x8b\b", "a gzip file"),
)
_IR_VERSION_TAG = const(8)  # with which a model starts


class _Part(Message):
    """A message as users get it. What its methods need is loaded on first use."""

    def read(self, into: object = None, start: int = 0, count: "int | None" = None) -> "Tensor":
        """Read a tensor's values, as `Model.tensor` does."""
        from ._weights import read_tensor

        return read_tensor(self, into, start, count)

    def __repr__(self) -> str:
        if self._kind in ("model", "graph", "function"):  # their text may not fit in memory
            return "<onnx %r>" % self.name
        from io import BytesIO

        from .printer import write

        text = BytesIO()
        write(self, text, max_values=_SHOWN_VALUES, escape=True)
        return str(text.getvalue(), "utf-8").strip()


_Part._part_class = _Part


class Model(_Part):
    """A model in a path, a seekable binary file or a buffer of bytes. It has its graph's fields too."""

    def __init__(self, source: "Origin") -> None:
        self._source = Source(source)
        try:
            self._open()
        except ModelError:
            head = self._source.read(0, min(self._source.size, _HEAD_SIZE)).lower()
            self.close()
            for mark, description in _OTHER_FORMATS:
                if mark in head and head[0] != _IR_VERSION_TAG:
                    raise ModelError("not ONNX but " + description)
            raise

    def _open(self) -> None:
        """Index the model. Protobuf has no end mark, so a file that is cut between fields only lacks some."""
        size = self._source.size
        if not size:
            raise ModelError("the file is empty")
        Message.__init__(self, self._source, "model", depth=0, span=(0, size))
        needed = ["ir_version", "graph"]
        if self.ir_version >= _FIRST_WITH_OPSETS:
            needed.append("opset_import")
        for key in needed:
            if key not in self._index:
                fail("cut short or not ONNX: no %s before the end" % key, size)
        self.graph = next(self._messages("graph"))  # kept, so that it is indexed only once

    def has(self, key: str) -> bool:
        """Whether the file stores this field, of the model or of its graph."""
        return key in self._index or self.graph.has(key)

    def __getattr__(self, key: str) -> "Field":
        return Message.__getattr__(self, key) if key in FIELDS["model"] else getattr(self.graph, key)

    @property
    def opsets(self) -> "dict[str, int]":
        """The version of each operator set, by domain. ONNX's own is ""."""
        return self._dict("opset_import")

    @property
    def metadata(self) -> "dict[str, str]":
        """The model's key and value pairs."""
        return self._dict("metadata_props")

    def tensor(self, name: str, into: object = None, start: int = 0, count: "int | None" = None) -> "Tensor":
        """Read the initializer `name`, or `count` of its elements from `start` on as a flat Tensor.

        `into` is a buffer to read into; without it, one is allocated.
        """
        initializer: _Part = self.initializers[name]
        return initializer.read(into, start, count)

    def close(self) -> None:
        """Close the file, if the model opened it."""
        if self._source.folder is not None:
            self._source.file.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
