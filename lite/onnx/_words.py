"""The words of ONNX's text: names and strings, and lists of them.

Text is made lazily, as `Text`: a str, bytes or an int, or any iterable of more text.
"""

from lite._base.ascii import BLANK, CONTINUATION, DELETE
from lite._base.compat import const
from lite._base.output import write_all

from ._nested import flatten
from ._schema import FIELDS
from ._wire import decode

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterable, Iterator, Union

    from ._message import Message
    from ._wire import Span

    Text = Union[str, bytes, int, Iterable["Text"]]
    Texts = Iterable[Text]

_CHUNK = const(96)  # bytes of text that wait for a write: few, since a busy heap has only small holes
_PIECE = const(256)  # bytes of a string that are read at once, and all that an abbreviated one shows

_IDENTIFIER = const(b"abcdefghijklmnopqrstuvwxyz_0123456789")
_CONTROLS_LEAD = const(0xC2)  # U+0080 to U+009F are this byte and their own number
_AFTER_CONTROLS = const(0xA0)
_MAX_CONTINUATIONS = const(3)


def write_text(text: "Texts", stream: object) -> None:
    """Write text, in chunks that end on whole characters."""
    pending = bytearray()
    for word in flatten(text, (str, bytes, int)):
        pending += word if isinstance(word, bytes) else bytes(str(word), "utf-8")
        if len(pending) >= _CHUNK:
            write_all(stream, pending)
            pending = bytearray()
    write_all(stream, pending)


def joined(separator: str, *lists: "Texts") -> "Texts":
    """The items of all `lists`, with `separator` between them."""
    first = True
    for items in lists:
        for item in items:
            if not first:
                yield separator
            first = False
            yield item


def is_identifier(name: "str | bytes") -> bool:
    """Whether the parser reads `name` without quotes."""
    if isinstance(name, bytes):
        return False
    letters = bytes(name, "utf-8").lower()
    return bool(letters) and not letters[:1].isdigit() and not letters.strip(_IDENTIFIER)


class Words:
    """Gives the text of names and strings. The arguments are those of `printer.write`."""

    def __init__(self, max_values: "int | None", escape: bool) -> None:
        self.max_values = max_values
        self.escape = escape

    def word(self, message: "Message", key: str) -> "Text":
        """A field that holds one name or string."""
        return self.string(message, FIELDS[message._kind][key][0], message._last(key))

    def words(self, message: "Message", key: str) -> "Texts":
        """Each of a field's names or strings."""
        for span in message._spans(key):
            yield self.string(message, FIELDS[message._kind][key][0], span)

    def optional(self, before: str, message: "Message", key: str, after: str = "") -> "Texts":
        """A name or a string with text round it, or nothing if it is empty."""
        return (before, self.word(message, key), after) if message._filled(key) else ()

    def string(self, message: "Message", type: str, span: "Span") -> "Text":
        """A string in quotes, unless it is a name that needs none."""
        if type != "string":
            name = decode(message._bytes(span))
            if isinstance(name, str):
                parts = name.split(".") if type == "domain" else [name]
                if all(map(is_identifier, parts)):
                    return name
        return '"', map(self.quoted, self.pieces(message, type, span)), '"'

    def pieces(self, message: "Message", type: str, span: "Span") -> "Iterator[bytes]":
        """A string, in pieces that end on whole characters. A name is never abbreviated."""
        start, stop = span
        while start < stop:
            data = message._source.read(start, min(stop - start, _PIECE + _MAX_CONTINUATIONS))
            end = _PIECE
            while end < len(data) and data[end] >> 6 == CONTINUATION:
                end += 1
            start += end
            yield data[:end]
            if start < stop and self.max_values is not None and type == "string":
                yield more(stop - start)
                break

    def quoted(self, data: bytes) -> bytes:
        """Text as it stands between double quotes."""
        return self.plain(data.replace(b"\\", b"\\\\").replace(b'"', b'\\"'))

    def plain(self, data: bytes) -> bytes:
        """Text from the model, as it is or made safe for a terminal."""
        if not self.escape:
            return data
        # Bytes, not characters: MicroPython keeps each character that it takes from a str for good.
        is_utf8 = isinstance(decode(data), str)
        shown = bytearray()
        for byte in data:
            ends_a_control = is_utf8 and byte < _AFTER_CONTROLS and shown and shown[-1] == _CONTROLS_LEAD
            if ends_a_control:
                shown[-1:] = b"\\x%02x" % byte
            elif BLANK <= byte < DELETE or (is_utf8 and byte > DELETE):
                shown.append(byte)
            else:
                shown += b"\\x%02x" % byte
        return bytes(shown)


def more(count: int) -> bytes:
    """What stands for the rest of something abbreviated."""
    return b"... %d more" % count
