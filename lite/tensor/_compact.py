"""The text of the compact style: a header, then aligned rows in one number format, abbreviated to fit.

Nothing here recurses by axis, and calls nest little, so that a log call can print a tensor on a small stack.
Rows are laid out as bytes: MicroPython searches its interned names for each new str.
"""

from lite._base.compat import const
from lite.tensor._cells import cells, number, survey
from lite.tensor._expect import count_of
from lite.tensor._ieee import load

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator, Sequence

    from lite.tensor import Tensor

    Run = Any  # the bytes of floats or, where there is no `conv`, a tuple of ints

PRECISION = const(4)
WIDTH = const(80)
EDGE = const(3)
MAX_VALUES = const(200)

_RUN = const(64)  # parts that are read at a time
_WIDEST = const(310)  # characters before the decimals of a double
_LONGEST_FIXED = const(8)  # characters before the decimals: seven digits and the point
_GAP = const(b"...")
_GAP_SIZE = const(3)


def _range_text(tensor: "Tensor") -> str:
    """A scale or a zero point; or of those per channel, the lowest and the highest."""
    values = tensor._values(0, tensor.size) or [0]
    text = number(min(values))
    return text + ".." + number(max(values)) if tensor.shape else text


def _abbreviated(shape: "Sequence[int]", edge: int, max_values: int) -> "list[int]":
    """How many items of each axis to show."""
    shown = list(shape)
    while max(shown) > 2 * edge or count_of(shown) > max_values:
        longest = max(shown)
        shown[shown.index(longest)] = min(longest - 1, 2 * edge)
    return shown


def _edges(tensor: "Tensor", shown: "list[int]", read: "Callable[[Tensor, int, int], Run]") -> "list[Run]":
    """The runs of an abbreviated tensor. If an axis shows an odd count, its start has one more."""
    rows = [0]
    for length, count in zip(tensor.shape[:-1], shown):
        head = (count + 1) // 2
        indexes = list(range(head)) + list(range(length - count + head, length))
        rows = [row * length + index for row in rows for index in indexes]
    parts = tensor._parts
    length, tail = tensor.shape[-1] * parts, shown[-1] // 2 * parts
    values = read(tensor, 0, 0)
    for row in rows:
        values += read(tensor, row * length, shown[-1] * parts - tail)
        values += read(tensor, (row + 1) * length - tail, tail)
    step = _RUN * len(read(tensor, 0, 1))
    return [values[at : at + step] for at in range(0, len(values), step)]


def _texts(
    runs: "Iterable[Run]", size: int, conv: str, precision: int, cell: int, parts: int
) -> "Iterator[bytes]":
    """For each run, its elements, each `cell` wide and followed by a space."""
    layout = "%%%ds " % cell
    for run in runs:
        if not conv:
            text = layout * len(run) % run
        elif parts == 1:
            text = cells(run, size, conv, precision, cell)
        else:
            texts = iter(cells(run, size, conv, precision, cell).split())
            text = ""
            for real in texts:
                imaginary = next(texts)
                text += layout % (real + "+" + imaginary + "j").replace("+-", "-")
        yield bytes(text, "utf-8")


def _newline(depth: int, rank: int) -> bytes:
    """The line break and the indent between two blocks of `depth` axes."""
    return (b"\n\n" if depth > 1 else b"\n") + b" " * (rank - depth)


def _between(row: int, shape: "Sequence[int]", shown: "Sequence[int]", rank: int) -> bytes:
    """What comes before the `row`th row shown, which is not the first: brackets, and any gap."""
    depth = 1  # brackets to close and open again
    while not row % shown[-1 - depth]:
        row //= shown[-1 - depth]
        depth += 1
    newline = _newline(depth, rank)
    count = shown[-1 - depth]
    if count < shape[-1 - depth] and row % count == (count + 1) // 2:
        newline += _GAP + newline
    return _closing(depth, shape, shown, rank) + newline + b"[" * depth


def _closing(depth: int, shape: "Sequence[int]", shown: "Sequence[int]", rank: int) -> bytes:
    """The `depth` brackets that follow a row. An axis that shows only its first item ends in the gap."""
    text = b"]"
    for inner in range(1, depth):
        if shown[-1 - inner] == 1 and shape[-1 - inner] > 1:
            text += _newline(inner, rank) + _GAP
        text += b"]"
    return text


class Style:
    """Hands the text of tensors to `emit`, in pieces of ASCII. The options are those of `compact.write`."""

    def __init__(
        self,
        emit: "Callable[[bytes], object]",
        precision: int = PRECISION,
        width: int = WIDTH,
        edge: int = EDGE,
        scientific: "bool | None" = None,
        real: bool = True,
    ) -> None:
        self._emit = emit
        self._precision = precision
        self._width = width
        self._edge = edge
        self._scientific = scientific
        self._real = real

    def put(self, tensor: "Tensor", max_values: "int | None" = MAX_VALUES) -> None:
        """Emit a tensor's header, its values and its tangent."""
        emit = self._emit
        if max_values and (tensor._sparse or tensor.tangent is not None):  # two parts share the allowance
            max_values = max_values // 2 or 1
        emit(bytes(tensor._title(), "utf-8"))
        if tensor._sparse:
            for label, part in zip((b" sparse\nindices: ", b"\nvalues: "), tensor._sparse):
                emit(label)
                self.put(part, max_values)
            return
        if tensor.axis is not None:
            emit(b" axis=%d" % tensor.axis)
        if tensor._quantized:
            scale = _range_text(tensor._scales)
            zero_point = _range_text(tensor._zeros)
            view = "real" if self._real else "stored"
            emit(bytes(" scale=%s zero_point=%s %s" % (scale, zero_point, view), "utf-8"))
        if not tensor.size:
            emit(b"\n[]")
            return
        emit(b"\n")
        shown, texts, cell = self._prepare(tensor, max_values)
        if shown:
            self._put_rows(tensor.shape, shown, texts, cell)
        else:
            emit(next(texts).strip())
        if tensor.tangent is not None:
            emit(b"\ntangent: ")
            self.put(tensor.tangent, max_values)

    def _prepare(
        self, tensor: "Tensor", max_values: "int | None"
    ) -> "tuple[list[int], Iterator[bytes], int]":
        """How many items of each axis are shown, their texts, and the width of each."""
        floats = tensor._kind == "f" or (self._real and tensor._quantized)
        read: "Callable[[Tensor, int, int], Run]" = load if floats else type(tensor)._values
        size = len(read(tensor, 0, 1))  # of a float
        shown = list(tensor.shape)
        picked = None
        if max_values and tensor.size > max_values:
            shown = _abbreviated(shown, self._edge, max_values)
            picked = _edges(tensor, shown, read)

        runs = picked or tensor._runs(read, _RUN)
        conv, cell = "", 0
        if floats:
            conv, longest = self._notation(survey(runs, size)[0], size)
            # Room for "nan" and a sign; for a complex value, twice that and a "j".
            cell = (max(len("nan"), longest) + 2) * tensor._parts - 1
        else:
            for run in runs:
                cell = max(cell, len(str(min(run))), len(str(max(run))))
        runs = picked or tensor._runs(read, _RUN)
        return shown, _texts(runs, size, conv, self._precision, cell, tensor._parts), cell

    def _notation(self, extremes: bytes, size: int) -> "tuple[str, int]":
        """`f` or `e` for the magnitudes between `extremes`, and the length of the longest then."""
        precision, scientific = self._precision, self._scientific
        low, high = cells(extremes, size, "f", precision, _WIDEST + precision).split()
        if scientific is None:  # fixed, unless that is long or would show some value as zero
            is_long = len(high) > precision + _LONGEST_FIXED
            hides_a_value = any(extremes) and not low.strip("0.")
            scientific = is_long or hides_a_value
        if scientific:
            low, high = cells(extremes, size, "e", precision).split()
        return "e" if scientific else "f", max(len(low), len(high))

    def _put_rows(
        self, shape: "Sequence[int]", shown: "list[int]", texts: "Iterator[bytes]", cell: int
    ) -> None:
        """Bracket and wrap `texts`. As all cells have one width, a line is one slice of them."""
        rank = len(shape)
        count = shown[-1]  # of items in a row
        full = self._width - max(cell, _GAP_SIZE) - rank  # a line wraps once it is this long
        newline = b"\n" + b" " * rank
        step = cell + 1  # bytes from one cell to the next
        gap = (count + 1) // 2 if count < shape[-1] else -1  # the items before it, if there is one
        out = b"[" * rank
        at = left = 0  # where the next cell of `ready` starts, and how many it still has
        for row in range(count_of(shown[:-1])):
            if row:
                out += _between(row, shape, shown, rank)
            done = 0
            column = rank  # where the next item starts
            while done < count:
                if not left:
                    self._emit(out)
                    out = b""
                    ready = next(texts)
                    at = 0
                    left = len(ready) // step
                if column > full and done:
                    out += newline
                    column = rank
                elif done:
                    out += b" "
                fit = (full - column) // step + 1 if column < full else 1
                stop = gap if done < gap else count
                taken = min(fit, stop - done, left)
                out += ready[at : at + taken * step - 1]
                at += taken * step
                column += taken * step
                left -= taken
                done += taken
                if done == gap:
                    if column > full:
                        out += newline + _GAP
                        column = rank
                    else:
                        out += b" " + _GAP
                    column += _GAP_SIZE + 1
        self._emit(out + _closing(rank, shape, shown, rank))
