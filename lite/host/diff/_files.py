"""Tell the kinds of file apart, and read a capture or an .npz into runs of values."""

from __future__ import annotations

import os
import zipfile
import zlib
from typing import Any

import numpy as np

from lite._base import dtypes
from lite.host._common import npz
from lite.host._common.capture import Captured, read_tensors
from lite.host.diff._values import Absent, Array, Runs, Value, from_array


def _head(path: str) -> bytes:
    """The first bytes of a file; none of a pipe, which can be read only once."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(6)


def is_model(path: str) -> bool:
    head = _head(path)  # a model starts with the tag of its IR version, the version, and another tag
    return path.lower().endswith(".onnx") or (head[:1] == b"\x08" and head[2:3] in (b"\x12", b"\x3a"))


def _value(
    array: Array, dtype: Any = None, scale: Any = None, zero_point: Any = 0, axis: Any = None
) -> Value | Absent:
    value = from_array(array, None if dtype is None else dtypes.NAMES[dtypes.code_of(str(dtype))])
    if isinstance(value, Absent) or scale is None:
        return value
    return value.with_quantization(scale, zero_point, None if axis is None else int(axis))


def _captured(tensor: Captured) -> Value | Absent:
    if tensor.damage:
        return Absent("damaged", tensor.damage)
    descr, data = npz.in_numpy_type(tensor)
    array = np.frombuffer(data, descr).reshape(tensor.shape)
    return _value(array, tensor.dtype, tensor.scale, tensor.zero_point, tensor.axis)


def _read_npz(path: str) -> Runs:
    """`lite decode --npz` keeps runs and quantization in its keys. Any other array is a name of run 0."""
    found: dict[int, dict[str, dict[str, Array]]] = {}
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            for key, array in archive.items():
                if isinstance(array, np.ndarray):  # a zip may hold other files too
                    run, name, field = npz.split_key(key) or (0, key, None)
                    found.setdefault(run, {}).setdefault(name, {})[field or "array"] = array
        return {
            run: {name: _value(**fields) for name, fields in found[run].items() if "array" in fields}
            for run in sorted(found)
        }
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        TypeError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise ValueError(f"{path} is not an .npz that can be read: {error}") from None


def read(path: str) -> tuple[Runs, list[str]]:
    """The runs in a file, and the signs that tensors were lost without even a name."""
    head = _head(path)
    if head == b"\x93NUMPY":
        raise ValueError(f"{path} is a .npy, which has no names: use numpy.savez(file, name=array)")
    runs: Runs = {}
    losses: list[str] = []
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")) or path.lower().endswith(".npz"):
        runs = _read_npz(path)
    else:
        tensors = read_tensors(path)
        losses = tensors.losses
        for tensor in tensors:
            runs.setdefault(tensor.run, {})[tensor.name] = _captured(tensor)
    if not runs:
        raise ValueError(f"{path} holds no tensors{f' ({losses[0]})' if losses else ''}")
    return runs, losses
