"""Print a model, or any part of one, in the text that `onnx.parser` reads."""

from lite._base.compat import const
from lite._base.digits import SHORTEST, Digits, load_float, write_float

from ._declarations import Declarations, is_type_name
from ._schema import FIELDS, FORMS
from ._storage import Storage
from ._words import is_identifier, joined, more, write_text

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._message import Message
    from ._words import Text, Texts

_INDENT = const("   ")
_DEFAULTS = {"float": "0", "int": "0", "string": '""'}  # of an attribute that stores no value
_FLOAT_WORDS = ("inf", "infinity", "nan")

_SIGN_BIT = const(0x80)  # of a float's last byte


def write(
    message: "Message", stream: object = None, max_values: "int | None" = None, escape: bool = False
) -> None:
    """Write a model or a part of one, with no final newline.

    `max_values` abbreviates longer tensors and lists. `escape` shows control characters, and
    bytes that are not UTF-8, as `\\xNN`.
    """
    _Printer(max_values, escape).write(message, stream)


class _Printer(Declarations):
    """Has a method for every kind of message.

    What a method yields is written before it goes on, so `indent` and `escape` can be set round a part.
    """

    def __init__(self, max_values: "int | None", escape: bool) -> None:
        Declarations.__init__(self, max_values, escape)
        self.indent = ""
        self._digits = Digits()

    def write(self, message: "Message", stream: object) -> None:
        write_text(self.part(message), stream)

    # Models, graphs and functions

    def model(self, model: "Message") -> "Texts":
        yield self.not_shown("", model, "training_info", "configuration")
        yield "<\n   ir_version: ", model.ir_version
        yield ",\n   opset_import: [", joined(", ", map(self.opset, model.opset_import)), "]"
        for key in ("producer_name", "producer_version", "domain", "model_version", "doc_string"):
            if model.has(key):
                yield ",\n   ", key, ": ", self.scalars(model, key)
        if model.has("metadata_props"):
            yield ",\n   metadata_props: [", joined(", ", map(self.entry, model.metadata_props)), "]"
        yield "\n>\n"
        yield self.graph(model.graph)
        for function in model.functions:
            yield "\n", self.function(function)

    def entry(self, entry: "Message") -> "Texts":
        return self.word(entry, "key"), ": ", self.word(entry, "item")

    def graph(self, graph: "Message", name: "Text | None" = None) -> "Texts":
        margin = self.indent + _INDENT
        yield self.word(graph, "name") if name is None else name
        yield " (", joined(", ", map(self.value, graph.inputs)), ")"
        yield " => (", joined(", ", map(self.value, graph.outputs)), ") "
        if graph.has("initializers") or graph.has("value_info"):
            yield "\n", margin, "<"
            yield joined(", ", map(self.initializer, graph.initializers), map(self.value, graph.value_info))
            yield ">\n"
        yield "{\n"
        yield map(self.node, graph.nodes)
        if graph.has("sparse"):
            yield self.comment(
                margin, ("sparse initializers: ", joined(", ", map(self.sparse, graph.sparse)))
            )
        yield self.not_shown(margin, graph, "quantization_annotation")
        yield self.indent, "}"

    def function(self, function: "Message") -> "Texts":
        yield "<\n  domain: ", self.word(function, "domain")
        yield self.optional(",\n  overload: ", function, "overload")
        yield ",\n  opset_import: [", joined(",", map(self.opset, function.opset_import)), "]"
        yield self.doc_string(function), "\n>\n"
        yield self.word(function, "name"), " ", self.parameters(function)
        yield "(", joined(", ", self.words(function, "inputs")), ")"
        yield " => (", joined(", ", self.words(function, "outputs")), ")"
        yield self.locals(function), "\n{\n"
        yield map(self.node, function.nodes)
        yield "}"

    def doc_string(self, function: "Message") -> "Texts":
        return self.optional(",\n  doc_string: ", function, "doc_string")

    def parameters(self, function: "Message") -> "Texts":
        if function.has("parameters") or function.has("attributes"):
            with_defaults = map(self.attribute, function.attributes)
            yield "<", joined(",", self.words(function, "parameters"), with_defaults), ">"

    def locals(self, function: "Message") -> "Texts":
        if function.has("value_info"):
            yield " <", joined(", ", map(self.value, function.value_info)), ">"

    # Nodes and their attributes

    def node(self, node: "Message") -> "Texts":
        yield self.indent, _INDENT, self.label(node), joined(", ", self.words(node, "outputs")), " = "
        yield self.optional("", node, "domain", "."), self.word(node, "op_type")
        yield self.optional(":", node, "overload")
        inputs = " (", joined(", ", self.words(node, "inputs")), ")"
        if not node.has("attributes"):
            yield inputs
        else:
            attributes = " <", joined(", ", map(self.attribute, node.attributes)), ">"
            has_subgraph = any(item.has("graph") or item.has("graphs") for item in node.attributes)
            yield (inputs, attributes) if has_subgraph else (attributes, inputs)
        yield "\n"

    def label(self, node: "Message") -> "Texts":
        return ("[", self.word(node, "name"), "] ") if node.has("name") else ()

    def attribute(self, attribute: "Message") -> "Texts":
        kind = self.attribute_kind(attribute)
        yield self.word(attribute, "name")
        if kind:
            yield ": ", kind
        yield " = "
        if attribute.has("ref"):
            yield "@", self.word(attribute, "ref")
        elif kind != "undefined":
            self.indent += _INDENT
            yield self.attribute_value(attribute, kind)
            self.indent = self.indent[: -len(_INDENT)]

    def attribute_kind(self, attribute: "Message") -> str:
        """An attribute's type. A reference may have none."""
        kind = attribute.kind
        return "" if kind == "undefined" and attribute.has("ref") else kind

    def attribute_value(self, attribute: "Message", kind: str) -> "Text":
        type, repeated = FIELDS["attribute"][kind]
        if type in FIELDS:
            values = joined(", ", map(self.attribute_message, attribute._messages(kind)))
        elif repeated:
            values = joined(", ", self.abbreviated(attribute, kind))
        else:
            return self.scalars(attribute, kind) if attribute.has(kind) else _DEFAULTS[kind]
        if type == "sparse":  # the syntax has no form for it
            return self.comment("", values, self.indent)
        return ("[", values, "]") if repeated else values

    def attribute_message(self, message: "Message") -> "Texts":
        """A message that is an attribute's value. There the parser takes no name in quotes."""
        if message._kind == "graph":
            return self.graph(message, self.subgraph_name(message))
        if message._kind == "tensor":
            return self.tensor_type(message), self.constant_name(message), self.data(message)
        return self.part(message)

    def subgraph_name(self, graph: "Message") -> "Text":
        """A subgraph's name, unless the parser could take it for the start of another kind of value."""
        name: str = graph.name
        is_plain = is_identifier(name) and not is_type_name(name)
        if is_plain and name.lower().split("_")[0] not in _FLOAT_WORDS:
            return name
        return self.name_comment(graph), "subgraph"

    def constant_name(self, tensor: "Message") -> "Texts":
        """With neither a name nor `=`, the parser takes the `[` of external data for more dimensions."""
        name: str = tensor.name
        if is_identifier(name):
            return " ", name
        if name or Storage(tensor).key == "external":
            return " ", self.name_comment(tensor), "= "
        return ()

    # Tensors

    def tensor(self, tensor: "Message") -> "Texts":
        return self.tensor_type(tensor), self.optional(" ", tensor, "name"), self.data(tensor)

    def initializer(self, tensor: "Message") -> "Texts":
        return self.tensor_type(tensor), self.optional(" ", tensor, "name"), " = ", self.data(tensor)

    def sparse(self, sparse: "Message") -> "Texts":
        yield "[", joined(",", sparse.dims), "] holding ", self.tensor(sparse.values)
        yield " at ", self.tensor(sparse.indices)

    def data(self, tensor: "Message") -> "Texts":
        storage = Storage(tensor)
        if not storage.key:  # the type is unknown
            yield "..."
        elif storage.key == "external":
            yield "[", joined(", ", map(self.entry, tensor.external)), "]"
        elif storage.key == "strings":
            yield "{", joined(", ", self.abbreviated(tensor, "strings")), "}"
        else:
            yield " {", joined(",", self.units(tensor, storage)), "}"

    def units(self, tensor: "Message", storage: Storage) -> "Texts":
        """A tensor's numbers, up to `max_values`."""
        numbers = tensor._numbers(storage.key, storage.form)
        for index in range(storage.units):  # raw data may have padding after them
            if index == self.max_values:
                yield more(storage.units - index)
                break
            yield self.number(next(numbers))

    # Numbers, and lists of them or of strings

    def scalars(self, message: "Message", key: str) -> "Texts":
        form = FORMS.get(FIELDS[message._kind][key][0])
        return map(self.number, message._numbers(key, form)) if form else self.words(message, key)

    def abbreviated(self, message: "Message", key: str) -> "Texts":
        for index, scalar in enumerate(self.scalars(message, key)):
            if index == self.max_values:
                yield more(message._count(key) - index)
                break
            yield scalar

    def number(self, value: "int | bytes") -> "int | bytes":
        """An int, or a float that is given as its bytes."""
        return value if isinstance(value, int) else self.real(value)

    def real(self, value: bytes) -> bytes:
        return b"-" + self.magnitude(value) if value[-1] & _SIGN_BIT else self.magnitude(value)

    def magnitude(self, value: bytes) -> bytes:
        """The shorter of the fixed and the scientific form. A whole number has its exact digits."""
        fixed = self.digits(value, "f", SHORTEST)
        whole = b"." not in fixed
        if whole or fixed.startswith(b"0.000"):  # digits are dear, and in other cases fixed is sure to win
            scientific = self.digits(value, "e", SHORTEST)
            if len(scientific) < len(fixed):
                return scientific
        return self.digits(value, "f", 0) if whole else fixed

    def digits(self, value: bytes, conversion: str, precision: int) -> bytes:
        """A float's magnitude as `%f`, `%e` or `%g`."""
        digits = self._digits
        load_float(digits, value, 0, len(value))
        write_float(digits, ord(conversion), precision)
        return bytes(digits._data[digits._first : digits._end])

    # Comments, for what the syntax cannot express

    def comment(self, before: str, text: "Text", after: str = "") -> "Texts":
        escape = self.escape
        self.escape = True  # a newline in a name must not end it
        yield before, "# ", text, "\n", after
        self.escape = escape

    def name_comment(self, message: "Message") -> "Texts":
        if message._filled("name"):
            yield self.comment("", ("named ", self.word(message, "name")), self.indent)

    def not_shown(self, margin: str, message: "Message", *keys: str) -> "Texts":
        stored = [key for key in keys if message.has(key)]
        return self.comment(margin, ("not shown: ", joined(", ", stored))) if stored else ()
