"""Read each sample's label, which is a number or a name."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lite.host._base.inputs import naming
from lite.host.data.archives import NPY_MAGIC, Array, is_archive, read_arrays, split_name
from lite.host.data.tables import LABEL_NAMES, is_number, label_column, read_table

_MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null")  # what a table has in place of a label


@dataclass(frozen=True)
class Labels:
    """A label for each sample."""

    values: Array  # of numbers or of text
    known: Array  # every label there is, sorted. A class's folder counts even if it is empty
    width: int | None = None  # of the rows, if they were one-hot. `values` are then their columns


def _typed(names: Sequence[str]) -> Array:
    """Numbers if all of `names` are, else text. macOS stores accents apart from their letters."""
    if all(map(is_number, names)):
        return np.array([float(name.replace(",", ".")) for name in names])
    return np.array([unicodedata.normalize("NFC", name.strip()) for name in names])


def from_text(names: Sequence[str], lines: Sequence[int]) -> Labels:
    """The labels that are written as `names`, on these `lines` of a file."""
    for line, name in zip(lines, names):
        if name.lower() in _MISSING:
            raise ValueError(f"line {line} has no label" + (f", only {name!r}" if name else ""))
    values = _typed(names)
    return Labels(values, np.unique(values))


def from_folders(names: Sequence[str], counts: Sequence[int]) -> Labels:
    """The labels of a folder's samples, from the `names` of its subfolders and their `counts` of files."""
    known = _typed(names)
    return Labels(np.repeat(known, counts), np.unique(known))


def _from_array(array: Array, count: int) -> Labels:
    """The labels of `count` samples: numbers, names, or one-hot rows."""
    if array.shape[:1] != (count,) and array.size != count:
        raise ValueError(f"there are {len(np.atleast_1d(array))} labels for {count} samples")
    if array.dtype.kind not in "biufSU":
        raise ValueError(f"the labels are {array.dtype}, and neither numbers nor names")
    rows = array.reshape(count, -1)
    if rows.shape[1] != 1:
        if not (np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all()):
            raise ValueError(f"a label has {rows.shape[1]} values: it is neither a class number nor one-hot")
        return Labels(rows.argmax(axis=1), np.arange(rows.shape[1]), width=rows.shape[1])
    values = rows[:, 0]
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    values = _typed(values.tolist()) if values.dtype.kind == "U" else values.astype(np.float64)
    return Labels(values, np.unique(values))


def _from_archive(arrays: dict[str, Array], count: int) -> Labels:
    """The array that is named for labels, or the only one with the shape of labels. Values decide nothing."""
    named = {name: array for name, array in arrays.items() if name.lower() in LABEL_NAMES}
    found, refusals = {}, []
    for name, array in (named or arrays).items():
        try:
            found[name] = _from_array(array, count)
        except ValueError as error:
            refusals.append(f"in {name}, {error}" if name else str(error))
    if not found:
        raise ValueError("; ".join(refusals))
    if len(found) > 1:
        raise ValueError(f"{' and '.join(found)} could each be the labels: choose one, as FILE.npz:NAME")
    return next(iter(found.values()))


def _from_table(data: bytes, count: int) -> Labels:
    """Labels in the named column of a table; in one column, which may have a heading; or in one row."""
    table = read_table(data)
    rows, lines = table.rows, table.lines
    column = label_column(rows[0]) if len(rows) > 1 else None
    if column is not None and (len(rows[0]) > 1 or len(rows) != count or is_number(rows[-1][0])):
        names, lines = [row[column] if column < len(row) else "" for row in rows[1:]], lines[1:]
    elif len(rows) == 1:
        names = [cell for cell in rows[0] if cell]
        lines = lines * len(names)
    else:
        if len(rows) == count + 1 and _is_heading(rows):
            rows, lines = rows[1:], lines[1:]
        for line, row in zip(lines, rows):
            if any(row[1:]):
                raise ValueError(
                    f"line {line} is {table.delimiter.join(row)[:40]!r}: "
                    "give one label to a line, or a table with a column named label"
                )
        names = [row[0] for row in rows]
    labels = from_text(names, lines)
    if len(names) != count:
        raise ValueError(f"there are {len(names)} labels for {count} samples")
    return labels


def _is_heading(rows: list[list[str]]) -> bool:
    """Whether the first of a column of labels is no label: it is text that does not come again."""
    return not is_number(rows[0][0]) and rows[0] not in rows[1:]


def read_labels(source: str | ArrayLike, count: int) -> Labels:
    """The labels of `count` samples: an array, or the path of text, a .npy, an .npz or `FILE.npz:NAME`."""
    if not isinstance(source, str):
        return _from_array(np.array(np.asarray(source).tolist()), count)  # pandas keeps names as objects
    path, name = split_name(source)
    with naming(path), open(path, "rb") as file:
        head = file.read(len(NPY_MAGIC))
        if not is_archive(head):
            return _from_table(head + file.read(), count)
        file.seek(0)
        return _from_archive(read_arrays(file, name), count)
