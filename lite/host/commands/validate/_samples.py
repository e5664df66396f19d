"""Read a test set and its labels, and fit them to the model or say why they do not fit."""

from __future__ import annotations

import csv
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from lite.host._base.encoding import as_text
from lite.host._base.pipes import print_verdict
from lite.host._base.terminal import printable
from lite.host.compare.fitting import input_shape, misfit
from lite.host.compare.values import shape_text
from lite.host.models.network import Array, Network, TensorSpec, along

_NUMPY_FILES = (b"\x93NUMPY", b"PK\x03\x04", b"PK\x05\x06")
_SENDABLE = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
_LABEL_NAMES = ("labels", "label", "y")
_NOTABLY_CLIPPED = 0.01  # of the values; calibration leaves a few outside its range

Sample = tuple[Array, ...]  # a value for each input


def _is_numpy(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(_NUMPY_FILES[0])).startswith(_NUMPY_FILES)


def _arrays(path: str) -> dict[str, Array]:
    """The arrays of an .npz, by name, or that of a .npy."""
    if not _is_numpy(path):
        raise ValueError("it is not a .npy or .npz file: write one with numpy.save")
    try:
        with open(path, "rb") as file:
            found = np.load(file, allow_pickle=False)
            arrays = {"": found} if isinstance(found, np.ndarray) else dict(found)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, MemoryError) as error:
        if "allow_pickle" in str(error):
            raise ValueError("it holds Python objects: save an array of numbers") from None
        raise ValueError(f"it is cut short or damaged: {error}") from None
    arrays = {name: each for name, each in arrays.items() if isinstance(each, np.ndarray)}
    if not arrays:
        raise ValueError("it holds no arrays")
    return arrays


def _pick(arrays: dict[str, Array], names: Collection[str], fit: Callable[[Array], Array]) -> Array:
    """What `fit` makes of the array with one of `names`, or else of the only one that it accepts."""
    arrays = {name: arrays[name] for name in names if name in arrays} or arrays
    fitting, refusals = {}, []
    for name, array in arrays.items():
        try:
            fitting[name] = fit(array)
        except ValueError as error:
            refusals.append(f"in {name}, {error}" if name else str(error))
    if not fitting:
        raise ValueError("; ".join(refusals))
    if len(fitting) > 1:
        raise ValueError(f"{' and '.join(fitting)} would each do: name the one to use {next(iter(names))!r}")
    return next(iter(fitting.values()))


def _shaped(array: Array, port: TensorSpec) -> Array:
    if not (array.ndim and array.size):
        raise ValueError(f"there are no samples: the shape is {shape_text(array.shape)}")
    shape = input_shape(array.shape[1:], port)
    if shape is not None:
        return array.reshape(len(array), *shape)
    message = f"a sample is {misfit(array.shape[1:], port)}"
    if input_shape(array.shape, port):
        message += ": the first axis must count the samples, even if there is only one"
    raise ValueError(message)


def _quantized(array: Array, port: TensorSpec) -> Array:
    assert port.scale is not None
    if not np.isfinite(array).all():
        raise ValueError(
            f"sample {np.argwhere(~np.isfinite(array))[0, 0]} has NaN or inf, which {port.dtype} lacks"
        )
    scale, zero = (
        along(np.asarray(each), port.axis, array.ndim - 1) for each in (port.scale, port.zero_point)
    )
    exact, limits = np.rint(array / scale) + zero, np.iinfo(port.dtype)
    stored = np.clip(exact, limits.min, limits.max)
    if (clipped := np.mean(abs(exact - stored) > 1)) > _NOTABLY_CLIPPED:
        low, high = ((limits.min - zero) * scale).min(), ((limits.max - zero) * scale).max()
        warning = f"{port.name} takes {low:.4g} to {high:.4g}, so {clipped:.0%} of the values are clipped"
        print_verdict(f"lite validate: {printable(warning)}", sys.stderr)
    return np.asarray(stored, port.dtype)


def _typed(array: Array, port: TensorSpec) -> Array:
    kind, wanted = array.dtype.kind, np.dtype(port.dtype)
    if array.dtype.name == port.dtype:
        return array.astype(wanted, copy=False)  # for its byte order
    if port.scale is not None and kind == "f":
        return _quantized(array, port)
    if port.scale is not None:  # other integers may be real values or stored ones
        raise ValueError(f"the samples are {array.dtype}: give floats to be quantized, or {wanted} as stored")
    if kind not in ("biuf" if wanted.kind == "f" else "biu"):
        raise ValueError(f"the samples are {array.dtype}, but the model takes {wanted}")
    cast = array.astype(wanted)
    lost = np.isinf(cast) != np.isinf(array) if wanted.kind == "f" else cast != array
    if lost.any():
        raise ValueError(
            f"sample {np.argwhere(lost)[0, 0]} has {array[lost][0]}, which does not fit {wanted}"
        )
    return cast


def _input(arrays: dict[str, Array], port: TensorSpec, network: Network) -> Array:
    if port.dtype not in _SENDABLE:
        raise ValueError(f"the model's input {port.name} is {port.dtype}, which cannot be sent to a board")
    names = [name for name in arrays if name and network.find(name) == network.find(port.name)]
    if len(network.inputs) > 1 and not names:
        wanted = ", ".join(each.name for each in network.inputs)
        raise ValueError(f"the model has several inputs: give an .npz with the arrays {wanted}")
    return _pick(arrays, [port.name, *names], lambda array: _typed(_shaped(array, port), port))


def read_inputs(path: str, network: Network) -> list[Sample]:
    """The samples in the file at `path`, in the model's types and shapes."""
    if not network.inputs:
        raise ValueError("the model takes no input")
    try:
        arrays = _arrays(path)
        inputs = [_input(arrays, port, network) for port in network.inputs]
        if len({len(each) for each in inputs}) > 1:
            counts = ", ".join(f"{len(each)} of {port.name}" for each, port in zip(inputs, network.inputs))
            raise ValueError(f"the inputs differ in their count of samples: {counts}")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return [tuple(each[index, ...] for each in inputs) for index in range(len(inputs[0]))]


def _label_column(lines: list[str]) -> list[str] | None:
    """Each line's cell in the column that the first line names for labels, if it does. Its own is empty."""
    for delimiter in ",;\t":
        heading, *rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines or [""]]
        named = [at for at, cell in enumerate(heading) if cell.strip().lower() in _LABEL_NAMES]
        if len(named) == 1:
            return ["", *("".join(row[named[0] : named[0] + 1]) for row in rows)]
    return None


def _text_labels(path: str, count: int) -> Array:
    """Numbers in one row; in one column, which may have a heading; or in the named column of a table."""
    with open(path, "rb") as file:
        lines = as_text(file.read()).splitlines()
    lines = _label_column(lines) or lines
    rows = {at: words for at, line in enumerate(lines, 1) if (words := re.findall(r'[^\s,;"]+', line))}
    while len(rows) > count and lines[min(rows) - 1].lstrip(' "#')[:1].isalpha():  # a heading
        del rows[min(rows)]
    labels: list[float] = []
    for at, words in rows.items():
        try:
            labels += map(float, words)
            fits = len(words) == 1 or len(rows) == 1
        except ValueError:
            fits = False
        if not fits:
            advice = "give one class number to a line, or a table with a column named label"
            raise ValueError(f"line {at} is {lines[at - 1][:40]!r}: {advice}")
    return np.array(labels)


def _classes(array: Array, count: int, classes: int | None) -> Array:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"the labels are {array.dtype}, not class numbers")
    if array.shape[:1] != (count,):
        raise ValueError(f"there are {len(np.atleast_1d(array))} labels for {count} samples")
    rows = array.reshape(count, -1)
    if rows.shape[1] == classes and np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all():
        return np.asarray(rows.argmax(axis=1))
    if rows.shape[1] != 1:
        raise ValueError(f"a label is {shape_text(array.shape[1:])}: neither a class number nor one-hot")
    labels = rows[:, 0].astype(np.int64)
    wrong = labels != rows[:, 0]
    if classes:
        wrong |= (labels < 0) | (labels >= classes)
    if wrong.any():
        which = f"the model's classes are 0 to {classes - 1}" if classes else "a class is a whole number"
        raise ValueError(f"sample {wrong.argmax()} has the label {rows[wrong][0, 0]:g}, but {which}")
    return labels


def read_labels(path: str, count: int, classes: int | None) -> Array:
    """A class for each of `count` samples. `classes` is how many the model has, if it shows that."""
    try:
        arrays = _arrays(path) if _is_numpy(path) else {"": _text_labels(path, count)}
        return _pick(arrays, _LABEL_NAMES, partial(_classes, count=count, classes=classes))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
