"""The style of `print(tensor)`: a header, then aligned rows in one number format, abbreviated to fit."""

from lite._base.compat import const
from lite._base.output import write_all
from lite.tensor import _tensor
from lite.tensor._compact import EDGE, MAX_VALUES, PRECISION, WIDTH, Style
from lite.tensor._expect import expect, integer

_MAX_PRECISION = const(40)


def write(
    tensor: object,
    stream: object = None,
    precision: int = PRECISION,
    width: int = WIDTH,
    edge: int = EDGE,
    scientific: "bool | None" = None,
    real: bool = True,
    max_values: "int | None" = MAX_VALUES,
) -> None:
    """Write `tensor`, with no final newline.

    Floats get `precision` decimals, and an exponent if `scientific` (None: if the values call for it).
    Rows wrap at `width`. A quantized tensor shows its `real` values, or else its stored ones. A tensor
    of more than `max_values` (None: no limit) shows at most `edge` items at each end of each axis.
    """
    precision = integer(precision, "precision")
    expect(0 <= precision <= _MAX_PRECISION, "precision from 0 to 40", precision)
    for name, value in ("width", width), ("edge", edge), ("max_values", max_values):
        unlimited = value is None and name == "max_values"
        expect(unlimited or integer(value, name) > 0, "a positive " + name, value)
    style = Style(lambda data: write_all(stream, data), precision, width, edge, scientific, real)
    style.put(_tensor(tensor), max_values)
