"""The text of onnx 1.16: no node names, no quotes round names, six digits, and less of the data."""

from lite._base.compat import const

from ._storage import Storage
from ._words import joined
from .printer import _Printer

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._message import Message
    from ._wire import Span
    from ._words import Text, Texts

_DIGITS = const(6)

# The element types whose values it shows.
_SHOWN_IF_RAW = ("float32", "float64", "int32", "int64")
_SHOWN_IF_TYPED = _SHOWN_IF_RAW + tuple("int8 int16 uint8 uint16 uint32 uint64 bool string".split())


def write(
    message: "Message", stream: object = None, max_values: "int | None" = None, escape: bool = False
) -> None:
    """As `printer.write`, in the classic dialect."""
    _Classic(max_values, escape).write(message, stream)


class _Classic(_Printer):
    # What it leaves out

    def label(self, node: "Message") -> "Texts":
        return ()

    def doc_string(self, function: "Message") -> "Texts":
        return ()

    def locals(self, function: "Message") -> "Texts":
        return ()

    def comment(self, before: str, text: "Text", after: str = "") -> "Texts":
        return ()

    def parameters(self, function: "Message") -> "Texts":
        """The parameters that have no default."""
        if function.has("parameters"):
            yield "<", joined(",", self.words(function, "parameters")), ">"

    def attribute_kind(self, attribute: "Message") -> str:
        """An attribute's type, if the file states it."""
        return attribute.kind if attribute.code else "undefined"

    def data(self, tensor: "Message") -> "Texts":
        raw = tensor.has("raw")
        if tensor.dtype in (_SHOWN_IF_RAW if raw else _SHOWN_IF_TYPED) or Storage(tensor).key == "external":
            yield _Printer.data(self, tensor)
        elif raw:
            yield "..."

    # What it writes differently. No name has quotes.

    def subgraph_name(self, graph: "Message") -> "Text":
        return self.word(graph, "name")

    def constant_name(self, tensor: "Message") -> "Texts":
        return self.optional(" ", tensor, "name")

    def value_name(self, value: "Message") -> "Text":
        return self.word(value, "name")

    def magnitude(self, value: bytes) -> bytes:
        return self.digits(value, "g", _DIGITS)

    def string(self, message: "Message", type: str, span: "Span") -> "Texts":
        """Only the header's strings and a tensor's are escaped, and they end at a NUL."""
        pieces = self.pieces(message, type, span)
        if type != "string":
            yield map(self.plain, pieces)
        elif message._kind not in ("model", "entry", "tensor"):
            yield '"', map(self.plain, pieces), '"'
        else:
            yield '"'
            for data in pieces:
                yield self.quoted(data.split(b"\0")[0])
                if b"\0" in data:
                    break
            yield '"'
