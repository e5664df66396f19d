"""The text of what a model declares: its opsets, values and types. A summary needs no more."""

from lite._base.compat import const
from lite._base.dtypes import index_of

from ._schema import FIELDS
from ._words import Words, joined

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._message import Message
    from ._words import Text, Texts

_TYPE_NAMES = {"float32": "float", "float64": "double"}  # the others are as in `NAMES`


def is_type_name(name: "str | bytes") -> bool:
    """Whether the parser takes `name` for a type."""
    if isinstance(name, bytes) or name == "array":  # the one key of a type that its text leaves out
        return False
    return index_of(name) >= 0 or name in _TYPE_NAMES.values() or name in FIELDS["type"]


class Declarations(Words):
    """A method that is named after a kind of message in the schema gives its text, from left to right."""

    def part(self, message: "Message") -> "Texts":
        """Any message, as it stands on its own."""
        text: "Texts" = getattr(self, message._kind)(message)
        return text

    def opset(self, opset: "Message") -> "Texts":
        return self.word(opset, "key"), " : ", opset.item

    def value(self, value: "Message") -> "Texts":
        return self.type(value.type), " ", self.value_name(value)

    def value_name(self, value: "Message") -> "Text":
        """A value's name. With no type before it, one such as `float` needs quotes."""
        name = value.name
        if is_type_name(name) and not value.type._index:
            return '"', name, '"'
        return self.word(value, "name")

    def type(self, type: "Message") -> "Texts":
        for key in type._index:  # it has one at most
            inner = self.part(getattr(type, key))
            yield inner if key == "array" else (key, "(", inner, ")")

    def array(self, array: "Message") -> "Texts":
        yield self.element_type(array)
        shape = array.size
        if not array.has("size"):  # the rank is unknown
            yield "[]"
        elif shape.has("dims"):
            yield self.shape(shape)

    def holder(self, holder: "Message") -> "Texts":
        return self.type(holder.type)

    def map(self, pairs: "Message") -> "Texts":
        return self.element_type(pairs), ", ", self.type(pairs.type)

    def opaque(self, opaque: "Message") -> "Texts":
        return self.optional("", opaque, "domain", ","), self.optional("", opaque, "name")

    def shape(self, shape: "Message") -> "Texts":
        return "[", joined(",", map(self.dim, shape.dims)), "]"

    def dim(self, dim: "Message") -> "Texts":
        if dim.has("name"):
            yield self.word(dim, "name")
        else:
            yield dim.int if dim.has("int") else "?"

    def element_type(self, message: "Message") -> str:
        dtype = message.dtype
        return _TYPE_NAMES.get(dtype, dtype)

    def tensor_type(self, tensor: "Message") -> "Texts":
        dims = list(tensor.dims)
        shape = ("[", joined(",", dims), "]") if dims else ()
        return self.element_type(tensor), shape
