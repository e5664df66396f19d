"""Print a model, or any part of one, in the text that `onnx.parser` reads.

Each message has a layout: cells, with `|` between them, in which a tab is the indentation.

    text
    before$key$after                       the values of the field `key`, with ", " between them
    before$key$after$separator             the same, with something else between them
    before$key?$after                      only if the field has values in the file
    before$key?$after$separator$instead    the same, with a text for when it has none
    before$key!$after                      only if that string is not empty
    before$one+other$after                 several fields as one list

A key may end its cell. A `*` in `before` stands for the key. A key that is not a field names a method,
which gives a layout for each value. A cell with `#` in it is a comment, for what the syntax cannot express.
"""

from lite._base.compat import const
from lite._base.digits import WORK_SIZE, put_float
from lite._base.dtypes import NAMES
from lite._base.output import write_all

from ._message import decode
from ._schema import SCHEMA

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable, Iterator, Protocol

    from ._message import Message, Span

    Parts = Any  # a str, bytes or an int; None or False for nothing; or an iterable of parts

    class _Write(Protocol):
        def __call__(
            self, message: Message, stream: Any = None, max_values: "int | None" = None, escape: bool = False
        ) -> None: ...


_CHUNK = const(96)  # bytes of text that wait for a write: few, since a busy heap has only small holes
_PIECE = const(256)  # bytes of a string that are read at once, and all that an abbreviated one shows

_WORD = const(b"abcdefghijklmnopqrstuvwxyz_0123456789")

# The names of types: of elements, and of all of TypeProto's kinds but the plain array.
_KEYWORDS = NAMES + ["float", "double"] + SCHEMA["y"][None][1:]

# Parts that several layouts share.
_TENSOR = "$dtype|[$dims?$]$,|"
_GRAPH = (
    "| ($inputs$) => |($outputs$) |\n\t   <$initializers+value_info?$>\n|{\n$nodes$$|"
    "\t   # sparse initializers: $sparse?$\n|\t   # not shown: $hidden?$\n|\t}"
)

# By the message's letter in the schema. Of two letters, the first is the message that holds it.
_LAYOUTS = dict(
    m=(
        "# not shown: $hidden?$\n|<\n   *: $ir_version|,\n   *: [$opset_import$]|"
        "$header$$|,\n   *: [$metadata_props?$]|\n>\n$graph|\n$functions?$$\n"
    ),
    g="$name" + _GRAPH,
    ag="$title" + _GRAPH,
    c=(
        "<\n  *: $domain|,\n  *: $overload!|,\n  *: [$opset_import$]$,|,\n  *: $doc_string!|\n>\n$name$ |"
        "<$parameters+attributes?$>$,|($inputs$) => |($outputs$)| <$value_info?$>|\n{\n$nodes$}$"
    ),
    o="\t   |[$name?$] |$outputs$ = |$domain!$.|$op_type|:$overload!|$args$\n$",
    a="$name|: $kind?| = $value",
    t=_TENSOR + " $name!|$data",
    at=_TENSOR + " $title!|$data",
    gt=_TENSOR + " $name!| = $data",
    s="[$dims$] holding $,|$values$ at |$indices",
    v="$type$ |$title",
    y="$array?|*($seq+map+opaque+sparse_tensor+optional?$)",
    r="$dtype|$size?$$$[]",
    rz="[$dims?$]$,",
    h="$type",
    p="$dtype$, |$type",
    q="$domain!$,|$name!",
    z="[$dims$]$,",
    x="$int+name?$$$?",
    k="$key$ : |$item",
    e="$key$: |$item",
)


def _writer(dialect: "type[_Printer]") -> "_Write":
    """The public `write` of a dialect."""

    def write(
        message: "Message", stream: "Any" = None, max_values: "int | None" = None, escape: bool = False
    ) -> None:
        """Write a model or a part of one, with no final newline.

        `max_values` abbreviates longer tensors and lists. `escape` shows control characters, and
        bytes that are not UTF-8, as `\\xNN`.
        """
        printer = dialect(max_values, escape)
        printer.write(printer.render(message), stream)

    return write


def _is_identifier(key: object) -> bool:
    # What sorts after ":" is not empty and does not start with a digit.
    return type(key) is str and key > ":" and not bytes(key, "utf-8").lower().strip(_WORD)


class _Printer:
    """Turns a message into parts, lazily, by its layout; `write` turns those into bytes."""

    def __init__(self, max_values: "int | None", escape: bool) -> None:
        self.max_values = max_values
        self.escape = escape
        self.indent = ""
        self.work = bytearray(WORK_SIZE)

    def write(self, items: "Parts", stream: "Any") -> None:
        """Write parts, in chunks.

        Their stack is a list: a board's own would not hold a deep model, and a chain of `yield from`
        would cost every part some time for each level above it.
        """
        pending = bytearray()
        stack = [items]
        while stack:
            for part in stack[-1]:
                if type(part) in (str, int):
                    part = bytes(str(part), "utf-8")
                if type(part) is bytes:
                    pending += part
                    if len(pending) >= _CHUNK:
                        write_all(stream, pending)
                        pending = bytearray()
                elif part:
                    stack.append(iter(part))
                    break
            else:
                stack.pop()
        write_all(stream, pending)

    def render(self, message: "Message", format: "str | None" = None) -> "Parts":
        """The parts of a message, in its own layout or in `format`."""
        for cell in (format or _LAYOUTS[message._kind]).replace("\t", self.indent).split("|"):
            yield self.cell(message, *cell.split("$")) if "$" in cell else cell

    def cell(
        self, message: "Message", start: str, keys: str, end: str = "", sep: str = ", ", instead: str = ""
    ) -> "Parts":
        """The parts of one cell of a layout, given as it splits at each `$`."""
        always = keys[-1] not in "?!"
        escape = self.escape
        self.escape = escape or "#" in start  # a newline in a name must not end a comment
        empty = True
        for key in keys.rstrip("?!").split("+"):
            before = start.replace("*", key)
            stored = key in message._fields
            index = message._index.get(key)  # its last two items are the span of the last value
            if not stored or always or index and (keys[-1] == "?" or index[2] < index[3]):
                for value in self.values(message, key) if stored else getattr(self, key)(message):
                    yield before if empty else sep
                    yield value if stored else self.render(message, value)
                    empty = False
        yield (before + end if always else instead) if empty else end
        self.escape = escape

    def values(self, message: "Message", key: str) -> "Parts":
        """The values of a field. Those of a tensor or of a list stop at `max_values`."""
        kind = message._fields[key]
        format = count = None
        if key == "raw":
            format, count = message._layout()[1:3]
        limit = self.max_values if format or kind in "ILUFDB" and key != "dims" else None
        index = 0
        for value in message._each(key, format):
            if index == limit:
                yield b"... %d more" % ((count or message._count(key)) - index)
                break
            if type(value) is bytes:
                value = value[-1] > 127 and "-", self.decimal(value)
            elif type(value) is tuple:
                value = self.string(message, kind.lower(), value)
            elif type(value) is not int:
                value = self.render(value, _LAYOUTS.get(message._kind + value._kind))
            yield value
            index += 1
            if index == count:  # the rest is padding
                break

    # Numbers and strings

    def digits(self, value: bytes, format: str, count: int = -1) -> bytes:
        """A float's magnitude as `%f`, `%e` or `%g`. A `count` of -1 asks for the shortest digits."""
        data = bytearray(32)
        return bytes(data[: put_float(data, 0, 32, value, 0, len(value), ord(format), count, self.work)])

    def decimal(self, value: bytes) -> bytes:
        """The shorter of the fixed and the scientific form. A whole number has its exact digits."""
        fixed = self.digits(value, "f")
        whole = b"." not in fixed
        if whole or fixed[:5] == b"0.000":  # digits are dear, and in other cases fixed is sure to win
            scientific = self.digits(value, "e")
            if len(scientific) < len(fixed):
                return scientific
        return self.digits(value, "f", 0) if whole else fixed

    def plain(self, value: bytes) -> "str | bytes":
        """Text from the model, as it is or made safe for a terminal."""
        if not self.escape:
            return value
        text: "Any" = decode(value)
        shown = []
        for code in value if text is value else map(ord, text):
            safe = 32 <= code < 127 or code >= 160 and text is not value
            shown.append(chr(code) if safe else "\\x%02x" % code)
        return "".join(shown)

    def pieces(self, message: "Message", kind: str, span: "Span") -> "Iterator[bytes]":
        """A string, in pieces that end on whole characters. A name is never abbreviated."""
        start, stop = span
        while start < stop:
            data = message._source.read(start, min(stop - start, _PIECE + 3))
            end = _PIECE
            while end < len(data) and data[end] >> 6 == 2:  # finish the character
                end += 1
            start += end
            yield data[:end]
            if start < stop and self.max_values is not None and kind == "b":
                yield b"... %d more" % (stop - start)
                break

    def quote(self, value: bytes) -> "str | bytes":
        """Text as it stands between double quotes."""
        return self.plain(value.replace(b"\\", b"\\\\").replace(b'"', b'\\"'))

    def string(self, message: "Message", kind: str, span: "Span") -> "Parts":
        """A string in quotes, unless it is a name that needs none."""
        name = kind != "b" and message._load(span)
        if type(name) is str and all(map(_is_identifier, name.split(".") if kind == "j" else (name,))):
            return name
        return '"', map(self.quote, self.pieces(message, kind, span)), '"'

    # Keys that are not fields. Each gives layouts.

    def hidden(self, message: "Message") -> "Iterable[str]":
        """The names of the stored fields that the text has no form for."""
        for key in message._fields[None]:
            if message._fields[key] == "w" and message.has(key):
                yield key

    def header(self, message: "Message") -> "Iterable[str]":
        """The optional lines of a model's header."""
        for key in message._fields[None][1:6]:  # producer_name to doc_string
            yield ",\n   *: $%s?" % key

    def dtype(self, message: "Message") -> "Iterable[str]":
        """The element type."""
        yield message.dtype.replace("float32", "float").replace("float64", "double")

    def args(self, message: "Message") -> "Iterable[str]":
        """A node's attributes and inputs. Subgraphs are long, so they go last."""
        attributes, inputs = " <$attributes?$>", " ($inputs$)"
        layouts = attributes, inputs
        for value in message.attributes:
            if value.has("graph") or value.has("graphs"):
                layouts = inputs, attributes
        return layouts

    def kind(self, message: "Message") -> "Iterator[str]":
        """An attribute's type. A reference may go without one."""
        key = message.kind
        if key != "undefined" or not message.has("ref"):
            yield key

    def value(self, message: "Message") -> "Iterable[str]":
        """An attribute's value."""
        if message.has("ref"):
            yield "@$ref"
            return
        key = next(self.kind(message))  # a dialect may not know it
        if key != "undefined":
            self.indent += "   "
            # Sparse tensors have no syntax.
            yield ("# $%s$\n\t" if key[:2] == "sp" else "[$%s$]" if key[-1] == "s" else "$%s") % key
            self.indent = self.indent[3:]

    def title(self, message: "Message") -> "Iterable[str]":
        """The name of a value, or of an attribute's graph or tensor, in a way that the parser reads.

        It takes no quoted name for the last two, and without `=` it takes `[` for more dimensions.
        """
        name, kind = message.name, message._kind
        plain = _is_identifier(name)
        keyword = plain and name in _KEYWORDS
        if kind == "v":
            yield '"$name$"' if keyword and not message.type._index else "$name"
        elif plain and not (
            kind == "g" and (keyword or name.lower().split("_")[0] in ("inf", "infinity", "nan"))
        ):
            yield "$name"
        elif kind == "g" or name or message._layout()[0] == "external":
            yield "# named $name!$\n\t|" + ("subgraph" if kind == "g" else "= ")

    def data(self, message: "Message") -> "Iterable[str]":
        """A tensor's values, or where they are; `...` if their type is unknown."""
        key = message._layout()[0]
        format = "[$%s$]" if key == "external" else "{$%s$}" if key == "strings" else " {$%s$}$,"
        yield format % key if key else "..."


write = _writer(_Printer)
