"""What a model takes, gives, does and weighs, in a screenful."""

from lite._base.compat import const

from ._declarations import Declarations
from ._stats import ModelStats
from ._words import joined, write_text

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._message import Message
    from ._words import Texts


def write(message: "Message", stream: object = None) -> None:
    """Write a model's opsets, inputs, outputs, operators, weights and quantization."""
    write_text(_text(ModelStats(message)), stream)


def _text(stats: ModelStats) -> "Texts":
    model = stats.model
    printer = Declarations(max_values=None, escape=True)

    def safe(text: str) -> bytes:
        return printer.plain(bytes(text, "utf-8"))

    yield "ir_version: ", model.ir_version
    yield printer.optional("\nproducer: ", model, "producer_name")
    yield "\nopsets: ", joined(", ", map(printer.opset, model.opset_import))
    for value in stats.inputs():
        yield "\ninput: ", printer.value(value)
    for value in model.outputs:
        yield "\noutput: ", printer.value(value)
    yield "\noperators:"
    for name, count in stats.operators():
        yield "\n   ", safe(name), ": ", count
    yield "\nweights:"
    for dtype, (parameters, size) in sorted(stats.types.items()):
        yield "\n   ", dtype, ": ", parameters, " parameters, ", size, " bytes"
    yield "\nlargest:"
    for size, tensor in stats.largest:
        yield (
            "\n   ",
            printer.tensor_type(tensor),
            printer.optional(" ", tensor, "name"),
            ": ",
            size,
            " bytes",
        )
    yield "\nquantization: "
    separator = ""
    for name in stats.quantization():
        yield separator, safe(name)
        separator = ", "
    yield "\n" if separator else "none\n"
    for fault in stats.faults():
        yield safe(fault), "\n"
