"""Print tensors and scalars exactly as libtorch does, quirks included."""

from lite._base.compat import const
from lite._base.config import FULL, NATIVE
from lite._base.output import write_all
from lite.tensor import _count, _tensor
from lite.tensor._floats import cells, divide, load, nearest, number, ratio, survey

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterator

    from lite.tensor import Tensor

_RUN = const(64)  # values in hand at once
# libtorch's names, by code. The others are lite's own, capitalised.
_NAMES = const(" Float Byte Char  Short Int Long  Bool Half Double   ComplexFloat ComplexDouble BFloat16")


def _shortest(value: bytes) -> str:
    """fmt's `{}` of the equal double."""
    return cells(divide(value, 1, 1), 8, "g", -1)[:-1]


def _digits(value: str) -> int:
    """`floor(log10(value)) + 1` of a `%.19e` text, where `log10` rounds to a double; 1 for zero."""
    digits = int(value[22:]) + 1
    # Just under 10**digits the logarithm rounds up: within ln(10) times half its last place.
    reach = 12782  # in units of the 20th digit
    bits = max(digits - 1, -digits)
    while bits:
        bits >>= 1
        reach *= 2
    mantissa = value[0] + value[2:21]
    return digits + (digits != 0 and int(mantissa) + reach > 10 ** len(mantissa))


def _matrix(tensor: "Tensor", start: int, shape: "tuple[int, ...]", linesize: int) -> "Iterator[str]":
    """The `start`th matrix of a tensor of `shape`, in a format of its own. A vector is a bare column."""
    rank = len(shape)
    rows, columns = shape[-2:] if rank > 1 else (shape[0], 1)
    start *= rows * columns
    stop = start + rows * columns
    size = len(load(tensor, start, 1))
    extremes, zero, fractional = survey(tensor._runs(load, _RUN, start, stop), size)
    low, high = map(_digits, cells(extremes, size, "e", 19).split())
    if zero:
        low = 1

    indent = " " * (rank > 2)
    heading = ""
    conv, precision, width, power = "e", 4, 11, 0
    if not fractional:
        if high <= 9:
            conv, precision, width = "g", 6, high + 1
    elif high - low > 4:
        width += max(high, -low) > 99
    elif 0 <= high <= 5:
        conv, width = "f", (high or 1) + 6
    else:
        conv, width, power = "f", 7, high - 1
        top = 10 ** abs(power)
        if power in [23, 210]:  # glibc's `pow` rounds these two up
            top += top >> 56
        factor = nearest(top, 1) if power > 0 else nearest(1, top)
        heading = _shortest(factor) + " *\n" + indent
        top, bottom = ratio(factor)

    newline = "\n" + indent + " " * (power != 0 and rank > 1)
    per_line = max((linesize - len(indent)) // (width + 1), 1)
    for first in range(0, columns, per_line):
        count = min(per_line, columns - first)
        if per_line < columns:
            yield "\n" * (first > 0) + "Columns %d to %d%s" % (first + 1, first + count, indent)
        yield heading
        done = 0
        while done < rows * count:
            column = done % count
            # Several rows go to one call of `cells`: those of a narrow matrix lie side by side.
            values = b""
            stop = min(done + _RUN, rows * count)
            while done < stop:
                run = stop - done if count == columns else min(stop - done, count - done % count)
                values += load(tensor, start + done // count * columns + first + done % count, run)
                done += run
            text = ""
            if FULL and NATIVE and power and size == 4:  # a short cut, which gives no text for a tie
                text = cells(values, 4, "e", 8, 7, column, count, power)
            if not text:
                if power:  # libtorch divides in doubles, and that rounding settles ties
                    dividends, values = values, b""
                    for at in range(0, len(dividends), size):
                        values += divide(dividends[at : at + size], top, bottom)
                text = cells(values, 8 if power else size, conv, precision, width, column, count)
            text = text.replace("\n", newline)
            yield text if done < rows * count else text.rstrip(" ")


def _text(tensor: "Tensor", linesize: int, name: str = "") -> "Iterator[str]":
    """The text in pieces. libtorch converts some parts of a tensor; `name` is the type they then have."""
    own = (  # "uint16" is "UInt16", and "float8e5m2" is "Float8_e5m2"
        tensor.dtype.replace("ui", "UI").replace("i", "I").replace("float8", "Float8_").replace("m0", "m0fnu")
    )
    scales = tensor._scales
    name = "CPU" + (name or tensor._code < 17 and _NAMES.split(" ")[tensor._code] or own)
    if scales is not None:
        name = "QuantizedCPUQ" + own
    if tensor._sparse:
        yield "[ Sparse%sType{}\nindices:\n" % name
        yield from _text(tensor._sparse[0], linesize, "Long")
        yield "\nvalues:\n"
        yield from _text(tensor._sparse[1], linesize)
        yield "\nsize:\n%s\n]" % list(tensor.shape)
        return

    shape = tensor.shape + (2,) * (tensor._parts - 1)  # the parts of a complex value get an axis
    if not shape:
        yield _shortest(load(tensor, 0, 1)) + "\n"
    elif tensor.size:
        for count in range(_count(shape[:-2])):
            label = "\n(" if count else "("
            start = 0
            for length in shape[:-2]:  # the first index moves fastest
                label += "%d," % (count % length + 1)
                start = start * length + count % length
                count //= length
            if shape[2:]:
                yield label + ".,.) = \n"
            yield from _matrix(tensor, start, shape, linesize)
    yield "[ %sType{%s}" % (name, ",".join(map(str, tensor.shape)))

    if scales is not None:
        zeros = tensor._zeros
        if scales.shape:
            floats = zeros._kind == "f"
            yield ", qscheme: per_channel_affine%s, scales: " % ("_float_qparams" * floats)
            if floats:
                scales = _tensor(scales.tolist(), "float32")
            yield from _text(scales, linesize, "" if floats else "Double")
            yield ", zero_points: "
            yield from _text(zeros, linesize, "Float" if floats else "Long")
            yield ", axis: %s" % tensor.axis
        else:
            scale = _shortest(load(scales, 0, 1))
            yield ", qscheme: per_tensor_affine, scale: %s, zero_point: %s" % (scale, zeros.tolist())
    if tensor.tangent is not None:
        yield ", tangent:\n"
        yield from _text(tensor.tangent, linesize, "Double")
    yield " ]"


def write(tensor: "Any", stream: "Any" = None, linesize: int = 80) -> None:
    """Write `tensor` as `at::print` does, with no final newline. None is the undefined tensor."""
    for text in ["[ Tensor (undefined) ]"] if tensor is None else _text(_tensor(tensor), linesize | 0):
        write_all(stream, bytes(text, "utf-8"))


def scalar(value: "Any") -> str:
    """The text of a bool, an int, a float or a complex as a `c10::Scalar`."""
    if type(value).__name__ == "complex":
        return "(%s,%s)" % (number(value.real), number(value.imag))
    return str(value).lower() if type(value) is bool else number(value)
