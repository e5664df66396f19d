"""Read a test set, however it is kept: in a NumPy file, a table or a folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Union

import numpy as np
from numpy.typing import ArrayLike

from lite.host._base.inputs import naming
from lite.host.data import labels
from lite.host.data.archives import NPY_MAGIC, Array, is_archive, read_arrays, split_name
from lite.host.data.folders import read_folder
from lite.host.data.tables import read_table, samples_in

Stack = Union[Array, list[Array]]  # its first index is the sample. In a list, the samples' shapes may differ


@dataclass
class Dataset:
    """Samples as they were stored."""

    kind: str  # "arrays", "table", "images" or "sounds"
    stacks: dict[str, Stack]  # an .npz may have several. Anything else has one, named ""
    labels: labels.Labels | None = None
    places: list[str] = field(default_factory=list)  # each sample's file or line, if it has one
    left_out: list[str] = field(default_factory=list)  # columns or files


def _from_table(data: bytes) -> Dataset:
    found = samples_in(read_table(data))
    return Dataset(
        "table",
        {"": found.values},
        labels=None if found.labels is None else labels.from_text(found.labels, found.lines),
        places=[f"line {line}" for line in found.lines],
        left_out=[f"column {name}" for name in found.left_out],
    )


def _read(path: str, name: str | None) -> Dataset:
    if Path(path).is_dir():
        found = read_folder(Path(path))
        return Dataset(found.kind, {"": found.values}, found.labels, found.files, found.left_out)
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError("it is a workbook: save its sheet as CSV")
    with open(path, "rb") as file:
        head = file.read(len(NPY_MAGIC))
        if not is_archive(head) and Path(path).suffix.lower() not in (".npy", ".npz"):
            return _from_table(head + file.read())
        file.seek(0)
        return Dataset("arrays", {**read_arrays(file, name)})


def read_dataset(source: str | ArrayLike | Mapping[str, ArrayLike]) -> Dataset:
    """The test set at a path, in an array, or in arrays by name. `FILE.npz:NAME` chooses an array."""
    if isinstance(source, Mapping):
        return Dataset("arrays", {name: np.asarray(array) for name, array in source.items()})
    if not isinstance(source, str):
        return Dataset("arrays", {"": np.asarray(source)})
    path, name = split_name(source)
    with naming(path):
        return _read(path, name)
