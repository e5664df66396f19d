"""The style of `print(tensor)`: a header, then aligned rows in one number format, abbreviated to fit."""

from lite._base.compat import const
from lite._base.output import write_all
from lite.tensor import _count, _expect, _tensor
from lite.tensor._floats import cells, load, number, survey

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable, Iterator, Sequence

    from lite.tensor import Tensor

_RUN = const(32)  # values in hand at once
_WIDEST = const(309)  # digits before the point of a double


def _lines(
    shape: "Sequence[int]", count: "list[int]", values: "Iterator[str]", width: int, start: str, end: str
) -> "Iterator[str]":
    """A bracketed block between `start` and `end` that shows `count[axis]` items of each axis.

    A line wraps once it is `width` long.
    """
    last = count[0] - 1
    gap = -1  # the item that is "..."
    if count[0] < shape[0]:
        last += 1
        gap = last + 1 >> 1
    line = start + "["
    inner = len(shape) - 1  # axes inside this one
    for index in range(last + 1):
        after = "]" + end if index == last else "\n\n" if inner > 1 else "\n"
        if inner and index != gap:
            yield from _lines(shape[1:], count[1:], values, width, line, after)
        else:
            line += "..." if index == gap else next(values)
            if not inner and index < last and len(line) < width:
                line += " "
                continue
            yield line + after
        line = " " * (len(start) + 1)


def _texts(
    runs: "Iterable[Any]", size: int, conv: str, precision: int, cell: int, parts: int
) -> "Iterator[str]":
    """The text of each element, `cell` wide. With no `conv`, the runs hold ints."""
    for run in runs:
        texts = iter(cells(run, size, conv, precision, cell).split() if conv else run)
        for text in texts:
            if parts > 1:
                text = (text + "+" + next(texts) + "j").replace("+-", "-")
            yield "%*s" % (cell, text)


def _span(tensor: "Tensor") -> str:
    """A scale or a zero point; or of those per channel, the lowest and the highest."""
    values = tensor._values(0, tensor.size) or [0]
    return number(min(values)) + (".." + number(max(values))) * len(tensor.shape)


def _text(
    tensor: "Tensor", precision: int, width: int, edge: int, scientific: "Any", real: bool, max_values: "Any"
) -> "Iterator[str]":
    """The text in pieces. The options are those of `write`."""
    shape = tensor.shape
    if max_values and (tensor._sparse or tensor.tangent is not None):  # two parts share the allowance
        max_values = max_values // 2 or 1
    options = precision, width, edge, scientific, real, max_values
    yield tensor.dtype + str(list(shape)).replace(" ", "")
    if tensor._sparse:
        for label, part in zip((" sparse\nindices: ", "\nvalues: "), tensor._sparse):
            yield label
            yield from _text(part, *options)
        return
    quantized = tensor._scales is not None
    if quantized:
        if tensor.axis is not None:
            yield " axis=%d" % tensor.axis
        yield " scale=%s zero_point=%s " % (_span(tensor._scales), _span(tensor._zeros))
        yield "real" if real else "stored"
    yield "\n"
    if not tensor.size:
        yield "[]"
        return

    parts = tensor._parts
    conv = "f" if tensor._kind == "f" or real and quantized else ""
    read: "Any" = load if conv else type(tensor)._values
    size = len(read(tensor, 0, 1))  # a run is a sequence of ints, or this many bytes for each float
    shown = list(shape)
    picked = []  # the runs to show, if not all
    if max_values and tensor.size > max_values:
        while max(shown) > 2 * edge or _count(shown) > max_values:
            longest = max(shown)
            shown[shown.index(longest)] = min(longest - 1, 2 * edge)
        rows = [0]
        for length, count in zip(shape[:-1], shown):
            outer, rows = rows, []
            for at in outer:
                for index in range(count):
                    rows.append(at * length + index + (2 * index >= count) * (length - count))
        length, count = shape[-1] * parts, shown[-1] // 2 * parts
        values = read(tensor, 0, 0)
        for at in rows:  # the head and the tail of each
            values += read(tensor, at * length, shown[-1] * parts - count)
            values += read(tensor, at * length + length - count, count)
        for at in range(0, len(values), _RUN * size):
            picked.append(values[at : at + _RUN * size])

    runs = picked or tensor._runs(read, _RUN)
    if conv:
        extremes = survey(runs, size)[0]
        low, high = cells(extremes, size, conv, precision, _WIDEST).split()
        if scientific is None:  # fixed, unless that is long or would show some value as zero
            scientific = len(high) > precision + 8 or any(extremes) and not low.strip("0.")
        if scientific:
            conv = "e"
            low, high = cells(extremes, size, conv, precision).split()
        # Room for "nan" and a sign; for a complex value, twice that and a "j".
        cell = (max(3, len(low), len(high)) + 2) * parts - 1
    else:
        cell = 0
        for run in runs:
            cell = max(cell, len(str(min(run))), len(str(max(run))))

    texts = _texts(picked or tensor._runs(read, _RUN), size, conv, precision, cell, parts)
    if shape:
        yield from _lines(shape, shown, texts, width - max(cell, 3) - len(shape), "", "")
    else:
        yield next(texts).strip()
    if tensor.tangent is not None:
        yield "\ntangent: "
        yield from _text(tensor.tangent, *options)


def write(
    tensor: "Any",
    stream: "Any" = None,
    precision: int = 4,
    width: int = 80,
    edge: int = 3,
    scientific: "bool | None" = None,
    real: bool = True,
    max_values: "int | None" = 200,
) -> None:
    """Write `tensor`, with no final newline.

    Floats get `precision` decimals, and an exponent if `scientific` (None: if the values call for it).
    Rows wrap at `width`. A quantized tensor shows its `real` values, or else its stored ones. A tensor
    of more than `max_values` (None: no limit) shows at most `edge` items at each end of each axis.
    """
    _expect(0 <= precision | 0 <= 40, "precision from 0 to 40", precision)  # `| 0` refuses a float
    for value in width, edge, 1 if max_values is None else max_values:
        _expect(value | 0 > 0, "positive width, edge and max_values", value)
    for text in _text(_tensor(tensor), precision, width, edge, scientific, real, max_values):
        write_all(stream, bytes(text, "utf-8"))
