"""Read a capture or an .npz into runs of values."""

from __future__ import annotations

import bisect
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from lite._base import dtypes
from lite.host._base.progress import Progress
from lite.host.compare.values import Absent, Array, Runs, Value, from_array, from_captured
from lite.host.data import npz
from lite.host.data.board_errors import board_errors
from lite.host.models.files import open_input
from lite.host.wire.capture import Captured, tensors_in

_NPY = b"\x93NUMPY"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError, RuntimeError, MemoryError)


@dataclass
class Recording:
    """What a file holds."""

    runs: Runs
    losses: list[str] = field(default_factory=list)  # the signs that tensors were lost without even a name
    board_errors: list[tuple[int, str]] = field(default_factory=list)  # such as tracebacks, by run

    def problems(self, run: int | None) -> tuple[list[str], list[str]]:
        """The losses and the board's errors that bear on one run, or on any."""
        if run is None or len(self.runs) == 1:
            return self.losses, [text for _, text in self.board_errors]
        # If the run that was chosen lost a tensor, the names in the other runs show it.
        return [], [text for number, text in self.board_errors if number == run]


def runs_of(tensors: Iterable[Captured]) -> Runs:
    runs: Runs = {}
    for tensor in tensors:
        runs.setdefault(tensor.run, {})[tensor.name] = from_captured(tensor)
    return runs


def _saved(fields: Mapping[str, Array]) -> Value | Absent:
    dtype = dtypes.NAMES[dtypes.code_of(str(fields["dtype"]))] if "dtype" in fields else None
    value = from_array(fields["array"], dtype)
    if isinstance(value, Absent) or "scale" not in fields:
        return value
    axis = int(fields["axis"]) if "axis" in fields else None
    return value.with_quantization(fields["scale"], fields.get("zero_point", 0), axis)


def _read_npz(file: BinaryIO) -> Recording:
    """`lite decode --npz` keeps runs and quantization in its keys. Any other array is a name of run 0."""
    found: dict[int, dict[str, dict[str, Array]]] = {}
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            for key, array in archive.items():
                if isinstance(array, np.ndarray):  # a zip may hold other files too
                    run, name, part = npz.split_key(key) or (0, key, None)
                    found.setdefault(run, {}).setdefault(name, {})[part or "array"] = array
        runs = {
            run: {name: _saved(fields) for name, fields in found[run].items() if "array" in fields}
            for run in sorted(found)
        }
    except _UNREADABLE as error:
        raise ValueError(f"not an .npz that can be read: {error}") from None
    return Recording(runs)


def _read_capture(file: BinaryIO) -> Recording:
    tensors = tensors_in(file)
    starts = [tensor.line for tensor in tensors]
    found = []
    for line, text in board_errors(tensors.others):
        before = bisect.bisect(starts, line)
        found.append((tensors[before - 1].run if before else 0, f"line {line}: {text}"))
    return Recording(runs_of(tensors), tensors.losses, found)


def read(path: str) -> Recording:
    """The capture or the .npz at `path`, or on stdin for `-`."""
    with open_input(path, Progress("diff")) as file:
        head = file.read(len(_NPY))
        file.seek(0)
        if head == _NPY:
            raise ValueError("a .npy has no names: use numpy.savez(file, name=array)")
        zipped = head.startswith(_ZIP) or path.lower().endswith(".npz")
        recording = _read_npz(file) if zipped else _read_capture(file)
        if not recording.runs:
            signs = [*(text for _, text in recording.board_errors), *recording.losses]
            raise ValueError("it holds no tensors" + (f" ({signs[0]})" if signs else ""))
    return recording
