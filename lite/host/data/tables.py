"""Read a CSV file that has a sample to a row, and perhaps a column of labels."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass

import numpy as np

from lite.host._base.encoding import as_text
from lite.host.data.archives import Array

LABEL_NAMES = ("label", "labels", "class", "target", "targets", "y")
_INDEX_NAMES = ("", "unnamed: 0", "index", "id")  # as pandas and databases call the rows' numbers
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_EXACT_INTEGERS = 2**53  # in a float64


@dataclass
class Table:
    """The cells of a file, as text with no spaces around it. Empty rows are left out."""

    rows: list[list[str]]
    lines: list[int]  # where each row is in the file
    delimiter: str


@dataclass
class TableSamples:
    """What a table's columns mean."""

    values: Array  # a row for each sample: int64 if all are whole numbers, else float64
    labels: list[str] | None
    lines: list[int]
    left_out: list[str]  # the columns that are neither


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or a decimal comma."""
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def _delimiter(lines: list[str]) -> str:
    """What parts the cells in the first and last lines. A space if nothing else does, as in numpy.savetxt."""
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in (lines[0], lines[-1])]
    for delimiter in ";\t,":
        if all(delimiter in line for line in unquoted):
            return delimiter
    if all(map(is_number, lines[-1].split())) and len(lines[-1].split()) > 1 and "," not in lines[-1]:
        return " "
    return next((delimiter for delimiter in ";\t," if delimiter in "".join(unquoted)), ",")


def read_table(data: bytes) -> Table:
    """The cells of a CSV file."""
    text = as_text(data)
    if "\0" in text:
        raise ValueError("it is not a .npy or .npz file, nor a table in text")
    filled_lines = [line for line in text.splitlines() if line.strip()]
    if not filled_lines:
        raise ValueError("it is empty")
    table = Table([], [], _delimiter(filled_lines))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=table.delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                table.rows.append(cells)
                table.lines.append(reader.line_num)
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None
    if not table.rows:
        raise ValueError("it is empty")
    return table


def _is_heading(table: Table) -> bool:
    """Whether the first row names the columns."""
    first = table.rows[0]
    numbers = [cell for cell in first if is_number(cell)]
    if not numbers or any(cell.lower() in LABEL_NAMES[:-1] for cell in first):  # `y` may be a label itself
        return True
    # pandas numbers the columns that have no names. A sample of integers could count up too.
    counts_up = len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]
    if not counts_up:
        return False
    later_cells = {cell for row in table.rows[1:] for cell in row}
    has_a_name = any(not is_number(cell) and cell not in later_cells for cell in first)  # a label comes again
    return has_a_name or any("." in cell for cell in later_cells)


def _refuse_doubtful_first_row(table: Table, labels_at: int) -> None:
    """Columns may be named by numbers, as a spectrum's are. Their line then looks like a class of one."""
    first, *later = (row[labels_at] for row in table.rows)
    labels_repeat = 2 * len(set(later)) <= len(later)
    if labels_repeat and first not in later:
        raise ValueError(
            f"line {table.lines[0]} may be the columns' names or the only sample of {first[:40]!r}: "
            "name the column of labels `label`, in a first line"
        )


def label_column(heading: list[str]) -> int | None:
    """The column that `heading` names for labels. Beside `x` or `z`, a `y` is an axis."""
    names = [name.lstrip("# ").lower() for name in heading]
    found = [column for column, name in enumerate(names) if name in LABEL_NAMES]
    if len(found) > 1 or "x" in names or "z" in names:
        found = [column for column in found if names[column] != "y"]
    if len(found) > 1:
        both = " and ".join(heading[column] for column in found)
        raise ValueError(f"the columns {both} could each hold the labels: keep one")
    return found[0] if found else None


def _check_widths(table: Table) -> int:
    """How many columns there are. A row may end in further empty cells."""
    width = max(column for column, cell in enumerate(table.rows[0], 1) if cell)
    for line, row in zip(table.lines, table.rows):
        if len(row) < width or any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells, but line {table.lines[0]} has {width}: "
                "give a sample to a row, under at most one line of column names"
            )
    return width


def _has_decimal_commas(cells: list[str]) -> bool:
    """Whether the commas in these numbers can only be decimal ones. 1,234 may be a thousand and more."""
    with_commas = [cell for cell in cells if "," in cell]
    if not with_commas or any("." in cell for cell in cells):
        return False
    return not all(map(_THOUSANDS.fullmatch, with_commas))


def _numbers(cells: list[str], lines: list[int], names: list[str]) -> Array:
    """The `cells` as an array, with a row for each of `lines` and a column for each of `names`."""
    if "," in "".join(cells) and _has_decimal_commas(cells):
        cells = [cell.replace(",", ".") for cell in cells]
    numbers: list[float] = []
    try:
        numbers.extend(map(float, cells))
    except ValueError:
        row, column = divmod(len(numbers), len(names))
        cell = cells[len(numbers)]
        what = f"{cell[:40]!r} is not a plain number, such as -1234.5" if cell else "the cell is empty"
        raise ValueError(f"line {lines[row]}, column {names[column]}: {what}") from None
    values = np.array(numbers).reshape(len(lines), len(names))
    is_whole = (values == np.rint(values)) & (np.abs(values) < _EXACT_INTEGERS)
    return values.astype(np.int64) if is_whole.all() else values


def samples_in(table: Table) -> TableSamples:
    """Part a table into numbers and labels. Those are in the column so named, or the only one of names."""
    width = _check_widths(table)
    rows, lines = table.rows, table.lines
    names = [str(column + 1) for column in range(width)]
    labels_at = None
    has_heading = _is_heading(table)
    if has_heading:
        names, rows, lines = rows[0][:width], rows[1:], lines[1:]
        labels_at = label_column(names)
    if not rows:
        raise ValueError("there are no samples, only one line of column names")

    texts = [column for column in range(width) if not any(is_number(row[column]) for row in rows)]
    if labels_at is None:
        # Text that never repeats is a file's name or a time.
        repeating = [column for column in texts if 1 < len({row[column] for row in rows}) < len(rows)]
        labels_at = repeating[0] if len(repeating) == 1 else None
    if labels_at is not None and not has_heading:
        _refuse_doubtful_first_row(table, labels_at)
    unused = {*texts, 0} if names[0].lower() in _INDEX_NAMES else {*texts}
    features = [column for column in range(width) if column not in unused and column != labels_at]
    if not features:
        raise ValueError(f"no column holds numbers: line {lines[0]} starts with {rows[0][0][:40]!r}")

    cells = [row[column] for row in rows for column in features]
    return TableSamples(
        values=_numbers(cells, lines, [names[column] for column in features]),
        labels=None if labels_at is None else [row[labels_at] for row in rows],
        lines=lines,
        left_out=[names[column] or str(column + 1) for column in sorted(unused - {labels_at})],
    )
