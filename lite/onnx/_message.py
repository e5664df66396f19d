"""One lazy view for every message of a model. It holds offsets, and reads a field when asked."""

from struct import unpack

from lite._base.compat import MICROPYTHON, const
from lite._base.dtypes import name_of

from ._nested import flatten
from ._schema import ATTRIBUTE_KINDS, FIELDS, FORMS, KEYS, ONE_OF, STRINGS
from ._wire import decode, fail

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable, Iterator

    from ._nested import Nested
    from ._wire import Form, Source, Span

    Field = Any  # what a field holds: only the schema knows its type

# A subgraph takes three levels. Protobuf's own readers stop at 100, and a Pico's heap holds little more.
_MAX_DEPTH = 100 if MICROPYTHON else 150
_MAX_RANK = const(64)
_MAX_NAME = const(65536)
_FLOAT_SIZE = const(4)


class Message:
    """A part of a model. Its fields are attributes; one that is absent reads as empty or zero."""

    _part_class: "type[Message]"  # of the messages inside it

    def __init__(self, source: "Source", kind: str, depth: int, span: "Span", path: "Path" = ()) -> None:
        """The message is `span`, unless it is in pieces: then `path` leads from `span` to them."""
        self._source = source
        self._kind = kind
        self._depth = depth
        self._span = span
        self._path = path
        # For each field present: the offsets of its first and last occurrence, and the last one's span.
        index: "dict[str, tuple[int, int, int, int]]" = {}
        self._index = index
        keys = KEYS[kind]
        for low, high in self._pieces():
            if depth > _MAX_DEPTH and low < high:
                fail("over %d levels of nesting" % _MAX_DEPTH, low)
            for tag, head, start, stop in source.fields(low, high):
                key = keys.get(tag)
                if key:
                    if stop - start > _MAX_NAME and FIELDS[kind][key][0] in ("name", "domain"):
                        fail("a name over 64 KiB", head)
                    first = head
                    if key in index:
                        first = index[key][0]
                    elif kind in ONE_OF:
                        index.clear()
                    index[key] = first, head, start, stop
        if "dims" in index and self._count("dims") > _MAX_RANK:
            fail("over 64 dimensions", start)

    # Where things lie

    def _pieces(self) -> "Iterable[Span]":
        """The spans of the message. Protobuf merges the occurrences of a field that is not repeated."""
        if not self._path:
            return (self._span,)
        steps = []
        path: "Path" = self._path
        while path:
            steps.append(path)
            path = path[0]._path
        return flatten(_follow(steps, len(steps) - 1, self._span), (tuple,))

    def _find(self, key: str, piece: "Span") -> "Iterator[Span]":
        """The payload of each occurrence of a field in one piece."""
        first, _, _, end = self._index[key]
        low, high = piece
        keys = KEYS[self._kind]
        for tag, _, start, stop in self._source.fields(max(low, first), min(high, end)):
            if keys.get(tag) == key:
                yield start, stop

    def _last(self, key: str) -> "Span":
        """The payload of a field's last occurrence. It is empty if there is none."""
        return self._index[key][2:] if key in self._index else (0, 0)

    def _spans(self, key: str) -> "Iterator[Span]":
        """The payload of each occurrence of a field. Of a single number or string, only the last counts."""
        if key in self._index:
            first, last, start, stop = self._index[key]
            type, repeated = FIELDS[self._kind][key]
            if first < last and (repeated or type in FIELDS):
                for piece in self._pieces():
                    yield from self._find(key, piece)
            else:
                yield start, stop

    # What they hold

    def has(self, key: str) -> bool:
        """Whether the file stores this field."""
        return key in self._index

    def _filled(self, key: str) -> bool:
        """Whether a string is not empty."""
        start, stop = self._last(key)
        return start < stop

    def _bytes(self, span: "Span") -> bytes:
        start, stop = span
        return self._source.read(start, stop - start) if start < stop else b""

    def _count(self, key: str) -> int:
        """How many values a field has. Counting numbers checks them."""
        form = FORMS.get(FIELDS[self._kind][key][0])
        count = 0
        for start, stop in self._spans(key):
            count += self._source.count(start, stop, form) if form else 1
        return count

    def _numbers(self, key: str, form: "Form") -> "Iterator[int | bytes]":
        """The numbers of a field. A float comes as its bytes."""
        for start, stop in self._spans(key):
            yield from self._source.values(start, stop, form)

    def _messages(self, key: str) -> "Iterator[Message]":
        """The messages of a field. A field that is not repeated gives exactly one, even if it is absent."""
        kind, repeated = FIELDS[self._kind][key]
        source, depth = self._source, self._depth + 1
        if repeated:
            for span in self._spans(key):
                yield self._part_class(source, kind, depth, span)
        elif key in self._index and self._index[key][0] < self._index[key][1]:  # it is in pieces
            yield self._part_class(source, kind, depth, self._span, (self, key))
        else:
            yield self._part_class(source, kind, depth, self._last(key))

    def _values(self, key: str) -> "Iterator[Field]":
        """A field's values, as users get them."""
        type = FIELDS[self._kind][key][0]
        if type in STRINGS:
            return map(decode, map(self._bytes, self._spans(key)))
        if type in FORMS:
            return map(_number, self._numbers(key, FORMS[type]))
        return self._messages(key)

    def __getattr__(self, key: str) -> "Field":
        if key not in FIELDS[self._kind]:
            raise AttributeError(key)
        type, repeated = FIELDS[self._kind][key]
        if repeated:
            return Repeated(self, key)
        if key in self._index or type in FIELDS:
            return next(self._values(key))
        return "" if type in STRINGS else 0

    def _dict(self, key: str) -> "dict[str, Field]":
        """A repeated field of key and item pairs."""
        return {entry.key: entry.item for entry in self._messages(key)}

    @property
    def dtype(self) -> str:
        """The name of a tensor's or a value's element type."""
        code: int = (self.type.array if self._kind == "value" else self).code
        return name_of(code)

    @property
    def shape(self) -> "tuple[Field, ...] | None":
        """A tensor's or a value's dimensions. Those of a value may be names, or None if unknown."""
        if self._kind != "value":
            return tuple(self.dims)
        array = self.type.array
        if not array.has("size"):
            return None
        lengths = []
        for dim in array.size.dims:
            lengths.append(dim.int if dim.has("int") else dim.name or None)
        return tuple(lengths)

    @property
    def kind(self) -> str:
        """An attribute's type, such as "ints". Where an old file leaves it out, it is that of the value."""
        if self._kind != "attribute":
            raise AttributeError("kind")
        code: int = self.code
        if code:
            return ATTRIBUTE_KINDS[code if 0 < code < len(ATTRIBUTE_KINDS) else 0]
        for key in ATTRIBUTE_KINDS:
            if key in self._index and self._count(key):
                return key
        return "undefined"

    @property
    def value(self) -> "Field":
        """An attribute's value."""
        return getattr(self, self.kind, None)


if _TYPE_CHECKING:
    Step = tuple[Message, str]  # a parent, and the key of its field
    Path = Step | tuple[()]  # the last step of one. The parent's own path has those before it.


def _follow(steps: "list[Step]", at: int, span: "Span") -> "Nested[Span]":
    """The pieces to which `steps`, from `at` down to 0, lead from `span`."""
    parent, key = steps[at]
    for piece in parent._find(key, span):
        yield _follow(steps, at - 1, piece) if at else piece


def _number(stored: "int | bytes") -> "int | float":
    if isinstance(stored, int):
        return stored
    value: float = unpack("<f" if len(stored) == _FLOAT_SIZE else "<d", stored)[0]
    return value


def _lookup_key(value: object) -> object:
    """What an item is looked up by: a part's name, or a string or a number itself.

    Whether it is bytes comes first, because MicroPython may warn when bytes are compared with a str.
    """
    name = getattr(value, "name", value)
    return type(name) is bytes, name


class Repeated:
    """A repeated field: a lazy sequence, which takes a name as an index too."""

    def __init__(self, parent: Message, key: str) -> None:
        self._parent = parent
        self._key = key

    def __iter__(self) -> "Iterator[Field]":
        return self._parent._values(self._key)

    def __len__(self) -> int:
        return self._parent._count(self._key)

    def __getitem__(self, key: "int | str | bytes") -> "Field":
        if isinstance(key, (str, bytes)):
            for value in self:
                if _lookup_key(value) == _lookup_key(key):
                    return value
            raise KeyError(key)
        wanted = key + len(self) if key < 0 else key
        for index, value in enumerate(self):
            if index == wanted:
                return value
        raise IndexError(key)

    def __contains__(self, key: object) -> bool:
        return (type(key) is bytes, key) in map(_lookup_key, self)

    def __eq__(self, value: object) -> bool:
        return list(self) == value

    def __repr__(self) -> str:
        return repr(list(self))
