"""What a model takes, gives, does and weighs, in a screenful."""

from lite._base.compat import const

from ._schema import SCHEMA
from ._weights import locate
from .printer import _Printer

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable

    from ._message import Message
    from .printer import Parts

_LARGEST = const(5)


def write(message: "Message", stream: "Any" = None) -> None:
    """Write a model's opsets, inputs, outputs, operators, weights and quantization."""
    summary = _Summary(None, True)
    summary.write(summary.items(message), stream)


class _Summary(_Printer):
    def items(self, message: "Message") -> "Parts":
        """Count the whole model, then give the text."""
        self.ops: "dict[str, int]" = {}
        self.types: "dict[str, tuple[int, int]]" = {}  # parameters and bytes
        self.top: "list[Any]" = []  # the largest tensors
        self.faults: "dict[str, int]" = {}  # of external data
        self.quant: "list[str]" = []  # the operators that have to do with quantization
        # Before version 4, each weight had to be listed as an input too. The keys are the names' `repr`,
        # because a name may be bytes, and MicroPython may warn when those are compared with a str.
        self.weights: "dict[str, int]" = {}
        if message.ir_version < 4:
            for value in message.initializers:
                self.weights[repr(value.name)] = 1
        yield self.visit(message)
        yield self.render(message, "*: $ir_version|\nproducer: $producer_name!|\nopsets: $opset_import")
        for value in message.inputs:
            yield repr(value.name) not in self.weights and ("\ninput: ", self.render(value))
        yield self.render(message.graph, "\noutput: $outputs?$$\noutput: |\noperators:")
        for key in sorted(self.ops):
            yield "\n   ", self.plain(bytes(key, "utf-8")), ": ", self.ops[key]
            if any(map(key.count, "uantize QLinear QGemm Integer NBits".split())):
                self.quant.append(key)
        yield "\nweights:"
        for key in sorted(self.types):
            yield "\n   ", key, ": %d parameters, %d bytes" % self.types[key]
        yield "\nlargest:"
        for size, _, value in self.top:
            yield "\n   ", self.render(value), ": %d bytes" % -size
        for key in ["quantization: " + (", ".join(self.quant) or "none")] + sorted(self.faults):
            yield "\n", self.plain(bytes(key, "utf-8"))
        yield "\n"

    def visit(self, message: "Message") -> "Parts":
        """Count what a message holds. The parts have no text: they only spare the stack."""
        kind = message._kind
        if kind == "o":
            key = ("%s.%s" % (message.domain, message.op_type)).lstrip(".")
            self.ops[key] = self.ops.get(key, 0) + 1
        if kind == "t":
            key, _, _, _, count, size = message._layout()
            for start, stop in message._spans("strings"):
                size += stop - start
            dtype = message.dtype
            parameters, total = self.types.get(dtype, [0, 0])
            self.types[dtype] = parameters + count, total + size
            # Its place in the file settles a tie, so that messages are never compared.
            self.top = sorted(self.top + [(-size, min(message._pieces()), message)])[:_LARGEST]
            try:
                if key == "external":
                    locate(message, size)
            except ValueError as error:
                self.faults[str(error)] = 1
        for key in message._index:
            if message._fields[key].lower() in SCHEMA:  # it holds messages
                yield map(self.visit, message._each(key))

    def data(self, message: "Message") -> "Iterable[str]":
        """A tensor shows none of its values."""
        return []
