"""One lazy view for every message of a model. It holds offsets, and reads a field when asked."""

from struct import unpack

from lite._base.compat import const
from lite._base.dtypes import BITS, KINDS, NAMES

from ._schema import FORMS, SCALARS, SCHEMA
from ._weights import read_tensor
from ._wire import fail

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable, Iterator

    from lite.tensor import Tensor

    from ._wire import Form, Source

    Span = tuple[int, int]

_MAX_DEPTH = const(150)  # a subgraph takes three levels; protobuf's own readers stop at 100
_MAX_RANK = const(64)
_MAX_NAME = const(65536)
_EXTERNAL = const(1)  # a tensor's `location`


def decode(value: bytes) -> "str | bytes":
    """Text, or the bytes themselves if they are not UTF-8."""
    try:
        return str(value, "utf-8")
    except ValueError:
        return value


class Message:
    """A part of a model. Its fields are attributes; one that is absent reads as empty or zero."""

    _source: "Source"
    _depth: int

    def __init__(self, kind: str, *place: "Any") -> None:
        """`place` is the parent, the name of its field, and the span; or None there, for the whole field."""
        self._place: "tuple[Message, str, Span | None]" = place
        parent = place[0]
        self._source = source = parent._source
        self._kind = kind  # its letter in `_schema`, which also explains the letters in `_fields`
        self._fields = fields = SCHEMA[kind]
        self._depth = depth = parent._depth + 1
        # For each field present: the offsets of its first and last occurrence, and the last one's span.
        index: "dict[str, tuple[int, int, int, int]]" = {}
        self._index = index
        for start, stop in self._pieces():
            if depth > _MAX_DEPTH:
                fail("over 150 levels of nesting", start)
            for tag, head, start, stop in source.fields(start, stop):  # noqa: B020
                name = fields.get(tag)
                if name:
                    if stop - start > _MAX_NAME and fields[name] in "nNj":
                        fail("a name over 64 KiB", head)
                    # A dimension or a type has one field: the last wins.
                    if kind in "xy" and name not in index:
                        index.clear()
                    index[name] = index.get(name, (head,))[0], head, start, stop
        if "dims" in index and self._count("dims") > _MAX_RANK:
            fail("over 64 dimensions", start)

    def has(self, key: str) -> bool:
        """Whether the file stores this field. A model has its graph's fields too."""
        return key in self._index or self._kind == "m" and self.graph.has(key)

    def _pieces(self) -> "Iterable[Span]":
        """Where the message lies. Protobuf merges the occurrences of a field that holds only one."""
        parent, key, span = self._place
        return (span,) if span else parent._spans(key)

    def _spans(self, key: str) -> "Iterable[Span]":
        """The payload of each occurrence of a field that counts: of a single scalar, the last."""
        if key in self._index:
            first, last, start, stop = self._index[key]
            if first < last and self._fields[key] not in SCALARS:
                for low, high in self._pieces():
                    for field in self._source.fields(max(low, first), min(high, last)):
                        if self._fields.get(field[0]) == key:
                            yield field[2:]
            yield start, stop

    def _count(self, key: str) -> int:
        """How many values a field has. Counting numbers checks them."""
        form = FORMS.get(self._fields[key].lower())
        count = 0
        for start, stop in self._spans(key):
            count += self._source.count(start, stop, form) if form else 1
        return count

    def _each(self, key: str, format: "Form | None" = None) -> "Iterator[Any]":
        """A field's values as they are stored: an int, a float's bytes, a string's span, or a Message."""
        letter = self._fields[key]
        kind = letter.lower()
        single = kind == letter
        format = format or FORMS.get(kind)
        if single and kind not in SCALARS:
            yield Message(kind, self, key, None)
        elif single and key not in self._index:
            yield 0 if format else (0, 0)
        else:
            for span in self._spans(key):
                if format:
                    yield from self._source.values(span[0], span[1], format)
                else:
                    yield span if kind in SCALARS else Message(kind, self, key, span)

    def _load(self, value: "Any") -> "Any":
        """What one of `_each`'s values stands for."""
        if type(value) is tuple:
            return decode(self._source.read(value[0], value[1] - value[0]))
        return unpack("<f" if len(value) == 4 else "<d", value)[0] if type(value) is bytes else value

    def __getattr__(self, key: str) -> "Any":
        if key in self._fields:
            # A capital letter marks a repeated field.
            return Repeated(self, key) if self._fields[key] < "a" else self._load(next(self._each(key)))
        if self._kind == "m":
            return getattr(self.graph, key)
        raise AttributeError(key)

    def _dict(self, key: str) -> "dict[str, Any]":
        """A repeated field of key and item pairs."""
        pairs = {}
        for entry in self._each(key):
            pairs[entry.key] = entry.item
        return pairs

    def _layout(self) -> "tuple[str, Form, int, int, int, int]":
        """Check a tensor's data against its dimensions, and describe it. Return:

        - the field that stores the data or, as "external", says where it is; "" for an unknown type;
        - the form of the units that ONNX's text lists, and their number. A unit is an element, half
          of a complex one, or a byte of 2-bit or 4-bit ones;
        - the bits in an element, the number of elements, and their size in bytes.
        """
        code = NAMES.index(self.dtype)
        count = 1
        for dim in self.dims:
            if dim < 0:
                fail("a negative dimension", self._index["dims"][0])
            count *= dim
        kind = KINDS[code]
        width = bits = BITS[code]
        units = count
        size = count * bits + 7 >> 3
        if kind == "c":
            kind, width, units = "f", bits >> 1, 2 * count
        elif 0 < bits < 6:
            kind, width, units = "u", 8, size
        elif bits < 32 and kind != "i":  # a narrow float is listed as its bits
            kind = "u"
        key = ""
        if self.location == _EXTERNAL:
            key = "external"
        elif code:
            if bits and self.has("raw"):
                key = "raw"
                start, stop = self._index[key][2:]
                found, wanted = stop - start, size
            else:
                if width <= 16:
                    key = "i32" if width else "strings"
                else:
                    key = "u64" if kind == "u" else kind + str(width)
                found, wanted = self._count(key), units
            if found != wanted:
                cause = "data does not match dimensions (length %d, not %d) in tensor %r"
                fail(cause % (found, wanted, self.name), self._index["code"][0])
        return key, (kind, width, False), units, bits, count, size

    @property
    def dtype(self) -> str:
        """The name of a tensor's or a value's element type."""
        code: int = (self.type.array if self._kind == "v" else self).code
        return NAMES[code if 0 < code < len(NAMES) else 0]

    @property
    def shape(self) -> "tuple[Any, ...] | None":
        """A tensor's or a value's dimensions. Those of a value may be names, or None if unknown."""
        if self._kind != "v":
            return tuple(self.dims)
        array = self.type.array
        if not array.has("size"):
            return None
        shape: "tuple[Any, ...]" = ()
        for dim in array.size.dims:
            shape += (dim.int if dim.has("int") else dim.name or None,)
        return shape

    @property
    def kind(self) -> str:
        """An attribute's type, such as "ints". Old files leave it out: then what they store tells."""
        if self._kind != "a":
            raise AttributeError("kind")
        code = self.code
        keys: "list[str]" = self._fields[None][:14]
        for key in keys:
            if keys.index(key) + 1 == code if code else self._count(key):
                return key
        return "undefined"

    @property
    def value(self) -> "Any":
        """An attribute's value."""
        return getattr(self, self.kind, None)

    def read(self, into: "Any" = None, start: int = 0, count: "int | None" = None) -> "Tensor":
        """Read a tensor's values, as `Model.tensor` does."""
        return read_tensor(self, into, start, count)

    def __repr__(self) -> str:
        if self._kind in "mgc":  # their text may not fit in memory
            return "<onnx %r>" % self.name
        from io import StringIO

        from .printer import write

        stream: "Any" = StringIO()
        write(self, stream, 16, True)
        return stream.getvalue().strip()  # type: ignore[no-any-return]


def _name(value: object) -> object:
    """What an item is looked up by: a part's name, or a string or a number itself.

    Whether it is bytes comes first, because MicroPython may warn when bytes are compared with a str.
    """
    name = getattr(value, "name", value)
    return type(name) is bytes, name


class Repeated:
    """A repeated field: a lazy sequence, which takes a name as an index too."""

    _parent: Message
    _key: str

    def __init__(self, *field: "Any") -> None:
        self._parent, self._key = field

    def __iter__(self) -> "Iterator[Any]":
        return map(self._parent._load, self._parent._each(self._key))

    def __len__(self) -> int:
        return self._parent._count(self._key)

    def __getitem__(self, key: "Any") -> "Any":
        named = type(key) in (str, bytes)
        index = -len(self) if not named and key < 0 else 0
        for value in self:
            if _name(key) == _name(value) if named else key == index:
                return value
            index += 1
        raise (KeyError if named else IndexError)(key)

    def __contains__(self, key: object) -> bool:
        return (type(key) is bytes, key) in map(_name, self)

    def __eq__(self, value: object) -> bool:
        return list(self) == value

    def __repr__(self) -> str:
        return repr(list(self))
