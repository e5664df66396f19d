"""The text of onnx 1.16: no node names, no quotes round names, six digits, and less of the data."""

from lite._base.compat import const

from .printer import _Printer, _writer

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterable, Iterator

    from ._message import Message, Span
    from .printer import Parts

_FLOAT16 = const(10)
_UINT64 = const(13)


class _Classic(_Printer):
    def cell(self, message: "Message", start: str, keys: str, *rest: str) -> "Parts":
        """No comments, no node names, and none of a function's doc string, value_info or defaults."""
        if "#" not in start and keys not in ("name?", "doc_string!", "value_info?"):
            keys = keys.replace("+attributes", "").replace("title", "name")  # and every name as it is
            return _Printer.cell(self, message, start, keys, *rest)

    def decimal(self, value: bytes) -> bytes:
        return self.digits(value, "g", 6)

    def string(self, message: "Message", kind: str, span: "Span") -> "Parts":
        """Names have no quotes. Only the header's strings and a tensor's are escaped, and end at a NUL."""
        mark = kind == "b" and '"'
        escaped = mark and message._kind in "met"
        yield mark
        for data in self.pieces(message, kind, span):
            yield self.quote(data.split(b"\0")[0]) if escaped else self.plain(data)
            if escaped and b"\0" in data:
                break
        yield mark

    def kind(self, message: "Message") -> "Iterator[str]":
        yield message.kind if message.code else "undefined"

    def data(self, message: "Message") -> "Iterable[str]":
        """Raw data only for float, int32, int64 and double; typed data up to uint64, less float16."""
        raw = message.has("raw")
        code = message.code
        if message._layout()[0] == "external" or (
            code in [1, 6, 7, 11] if raw else 0 < code <= _UINT64 and code != _FLOAT16
        ):
            return _Printer.data(self, message)
        return ["..."] * raw


write = _writer(_Classic)
