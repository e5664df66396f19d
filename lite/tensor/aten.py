"""Print tensors and scalars exactly as libtorch does, quirks included."""

from lite._base.compat import const
from lite._base.digits import SHORTEST
from lite._base.output import write_all
from lite.tensor import _tensor
from lite.tensor._cells import cells, number, survey
from lite.tensor._expect import count_of, integer
from lite.tensor._ieee import DOUBLE, SINGLE, divide, load, nearest, ratio

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterator

    from lite.tensor import Tensor

_RUN = const(64)  # values that are read at a time
# libtorch's names, by code. The others are lite's own, capitalised.
_NAMES = const(" Float Byte Char  Short Int Long  Bool Half Double   ComplexFloat ComplexDouble BFloat16")

# libtorch chooses a matrix's format by the digits before the point of its extremes.
_MOST_WHOLE = const(9)  # of integers printed in full
_MOST_FIXED = const(5)  # of fractions printed with no common factor
_MOST_SPREAD = const(4)  # between the extremes, without an exponent each
_MOST_SHORT = const(99)  # with an exponent of two digits
_DECIMALS = const(4)
_WHOLE_DIGITS = const(6)  # it prints integers through `%g`
_SINGLE_DECIMALS = const(8)  # in the `%e` that tells any two float32 apart
_FIXED_WIDTH = const(7)  # -d.dddd
_SCIENTIFIC_WIDTH = const(11)  # -d.dddde+XX

_LOG_DECIMALS = const(19)  # that settle how a double's logarithm rounds
_LOG_REACH = const(12782)  # ln(10) times half the last place of a double below 1, in units of the 20th digit
_POWERS_ROUNDED_UP = const((23, 210))  # of ten, by glibc's `pow`
_NUDGE = const(56)  # bits down: enough to round those up, and less than half a double's last place


def _shortest(value: bytes) -> str:
    """A float as C++'s `fmt::format("{}")` prints the equal double."""
    return cells(divide(value, 1, 1), DOUBLE, "g", SHORTEST)[:-1]


def _whole_digits(value: str) -> int:
    """`floor(log10(value)) + 1` of a `%.19e` text, where `log10` rounds to a double; 1 for zero."""
    mantissa, exponent = value.replace(".", "").split("e")
    digits = int(exponent) + 1
    # Just under 10**digits the logarithm rounds up. Its last place doubles with each bit that it has.
    reach = _LOG_REACH
    logarithm = max(digits - 1, -digits)
    while logarithm:
        logarithm >>= 1
        reach *= 2
    if digits and int(mantissa) + reach > 10 ** len(mantissa):
        digits += 1
    return digits


class _Format:
    """The number format of one matrix: the values of `tensor` from `start` to `stop`."""

    def __init__(self, tensor: "Tensor", start: int, stop: int) -> None:
        self._size = size = len(load(tensor, start, 1))  # of a float
        extremes, has_zero, has_fraction = survey(tensor._runs(load, _RUN, start, stop), size)
        low, high = map(_whole_digits, cells(extremes, size, "e", _LOG_DECIMALS).split())
        if has_zero:
            low = 1
        self._conv, self._precision, self._width = "e", _DECIMALS, _SCIENTIFIC_WIDTH
        self._power = 0  # of ten, in the common factor
        if not has_fraction:
            if high <= _MOST_WHOLE:
                self._conv, self._precision, self._width = "g", _WHOLE_DIGITS, high + 1
        elif high - low > _MOST_SPREAD:
            if max(high, -low) > _MOST_SHORT:
                self._width += 1
        elif 0 <= high <= _MOST_FIXED:
            self._conv, self._width = "f", _FIXED_WIDTH + max(high - 1, 0)
        else:
            self._conv, self._width, self._power = "f", _FIXED_WIDTH, high - 1
            factor = 10 ** abs(self._power)
            if self._power in _POWERS_ROUNDED_UP:
                factor += factor >> _NUDGE
            self._factor = nearest(factor, 1) if self._power > 0 else nearest(1, factor)

    def _cells(self, values: bytes, column: int, columns: int) -> str:
        """As `cells`, in this format."""
        size = self._size
        if self._power:
            if size == SINGLE:  # moving the point is quicker than dividing, and settles all but ties
                text = cells(values, size, "e", _SINGLE_DECIMALS, self._width, column, columns, self._power)
                if text:
                    return text
            # libtorch divides in doubles, and that rounding counts.
            numerator, denominator = ratio(self._factor)
            values = b"".join(
                divide(values[at : at + size], numerator, denominator) for at in range(0, len(values), size)
            )
            size = DOUBLE
        return cells(values, size, self._conv, self._precision, self._width, column, columns)


def _gather(tensor: "Tensor", corner: int, columns: int, count: int, done: int, stop: int) -> bytes:
    """The values `done` to `stop` of a strip of a matrix that has `columns` columns.

    The strip is `count` columns wide, and its first value is at `corner`.
    """
    values = b""
    while done < stop:
        row, column = divmod(done, count)
        # The rows of a strip as wide as its matrix lie side by side.
        run = stop - done if count == columns else min(stop - done, count - column)
        values += load(tensor, corner + row * columns + column, run)
        done += run
    return values


def _matrix(tensor: "Tensor", index: int, shape: "tuple[int, ...]", linesize: int) -> "Iterator[str]":
    """The `index`th matrix of a tensor of `shape`, in a format of its own. A vector is a bare column."""
    is_matrix = len(shape) > 1
    rows, columns = shape[-2:] if is_matrix else (shape[0], 1)
    start = index * rows * columns
    form = _Format(tensor, start, start + rows * columns)
    is_slice = bool(shape[:-2])
    indent = " " if is_slice else ""
    newline = "\n" + indent
    heading = ""
    if form._power:
        heading = _shortest(form._factor) + " *" + newline
        if is_matrix:
            newline += " "
    per_line = max((linesize - len(indent)) // (form._width + 1), 1)
    for first in range(0, columns, per_line):
        count = min(per_line, columns - first)
        if per_line < columns:
            before = "\n" if first else ""
            yield "%sColumns %d to %d%s" % (before, first + 1, first + count, indent)
        yield heading
        for done in range(0, rows * count, _RUN):
            stop = min(done + _RUN, rows * count)
            values = _gather(tensor, start + first, columns, count, done, stop)
            text = form._cells(values, done % count, count).replace("\n", newline)
            yield text if stop < rows * count else text.rstrip(" ")


def _values(tensor: "Tensor", linesize: int) -> "Iterator[str]":
    """The values of a dense tensor."""
    shape = tensor.shape
    if tensor._parts > 1:  # the parts of a complex value get an axis
        shape += (tensor._parts,)
    if not shape:
        yield _shortest(load(tensor, 0, 1)) + "\n"
    elif tensor.size:
        for count in range(count_of(shape[:-2])):
            label = "\n(" if count else "("
            index = 0
            for length in shape[:-2]:  # the first index moves fastest
                label += "%d," % (count % length + 1)
                index = index * length + count % length
                count //= length
            if shape[:-2]:
                yield label + ".,.) = \n"
            yield from _matrix(tensor, index, shape, linesize)


def _quantization(tensor: "Tensor", linesize: int) -> "Iterator[str]":
    scales, zeros = tensor._scales, tensor._zeros
    if not scales.shape:
        scale = _shortest(load(scales, 0, 1))
        yield ", qscheme: per_tensor_affine, scale: %s, zero_point: %s" % (scale, zeros.tolist())
        return
    has_float_zeros = zeros._kind == "f"
    yield ", qscheme: per_channel_affine%s, scales: " % ("_float_qparams" if has_float_zeros else "")
    if has_float_zeros:
        scales = _tensor(scales.tolist(), "float32")
    yield from _text(scales, linesize, "" if has_float_zeros else "Double")
    yield ", zero_points: "
    yield from _text(zeros, linesize, "Float" if has_float_zeros else "Long")
    yield ", axis: %s" % tensor.axis


def _type_name(tensor: "Tensor", converted: str) -> str:
    own = tensor.dtype
    for ours, theirs in ("ui", "UI"), ("i", "I"), ("float8", "Float8_"), ("m0", "m0fnu"):
        own = own.replace(ours, theirs)  # "uint16" is "UInt16", and "float8e5m2" is "Float8_e5m2"
    if tensor._quantized:
        return "QuantizedCPUQ" + own
    names = _NAMES.split(" ")
    name = names[tensor._code] if tensor._code < len(names) else ""
    return "CPU" + (converted or name or own)


def _text(tensor: "Tensor", linesize: int, converted: str = "") -> "Iterator[str]":
    """The text in pieces. libtorch converts some parts of a tensor; `converted` is their type then."""
    name = _type_name(tensor, converted)
    if tensor._sparse:
        indices, values = tensor._sparse
        yield "[ Sparse%sType{}\nindices:\n" % name
        yield from _text(indices, linesize, "Long")
        yield "\nvalues:\n"
        yield from _text(values, linesize)
        yield "\nsize:\n%s\n]" % list(tensor.shape)
        return
    yield from _values(tensor, linesize)
    yield "[ %sType{%s}" % (name, ",".join(map(str, tensor.shape)))
    if tensor._quantized:
        yield from _quantization(tensor, linesize)
    if tensor.tangent is not None:
        yield ", tangent:\n"
        yield from _text(tensor.tangent, linesize, "Double")
    yield " ]"


def write(tensor: object, stream: object = None, linesize: int = 80) -> None:
    """Write `tensor` as `at::print` does, with no final newline. None is the undefined tensor."""
    if tensor is None:
        write_all(stream, b"[ Tensor (undefined) ]")
        return
    for text in _text(_tensor(tensor), integer(linesize, "linesize")):
        write_all(stream, bytes(text, "utf-8"))


def scalar(value: complex) -> str:
    """The text of a bool, an int, a float or a complex as a `c10::Scalar`."""
    if type(value).__name__ == "complex":
        return "(%s,%s)" % (number(value.real), number(value.imag))
    if type(value) is bool:
        return str(value).lower()
    return number(value)  # type: ignore[arg-type]  # a board may have no `complex` to test for
