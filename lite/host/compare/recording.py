"""Read a capture, printed numbers or an .npz into runs of values."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from lite._base import dtypes
from lite.host._base.inputs import open_input
from lite.host._base.progress import Progress
from lite.host.compare.values import Absent, Array, Runs, Value, from_array, from_captured
from lite.host.compare.wording import listing
from lite.host.data import npz
from lite.host.data.archives import NPY_MAGIC, is_archive, read_arrays
from lite.host.data.board_errors import board_errors, text_lines
from lite.host.data.printed import ALL_NAMES, Printed, Wanted, printed_in
from lite.host.wire.capture import Captured, tensors_in


@dataclass
class Recording:
    """What a file holds."""

    runs: Runs
    losses: list[str] = field(default_factory=list)  # the signs that tensors were lost without even a name
    board_errors: list[tuple[int, str]] = field(default_factory=list)  # such as tracebacks, by run
    may_be_stacked: bool = False  # it is plain arrays, whose first axis may count runs

    def problems(self, run: int | None) -> tuple[list[str], list[str]]:
        """The losses and the board's errors that bear on one run, or on any."""
        if run is None or len(self.runs) == 1:
            return self.losses, [text for _, text in self.board_errors]
        # If the run that was chosen lost a tensor, the names in the other runs show it.
        return [], [text for number, text in self.board_errors if number == run]


def _from_printed(printed: Printed) -> Value | Absent:
    if printed.damage:
        return Absent("damaged", f"line {printed.line}: {printed.damage}")
    if printed.values.dtype.kind == "i":
        return Value("int64", printed.values)
    with np.errstate(over="ignore"):
        return Value("float32", printed.values.astype(np.float32), precision=printed.precision)


def runs_of(tensors: Iterable[Captured | Printed]) -> Runs:
    runs: Runs = {}
    for tensor in tensors:
        value = _from_printed(tensor) if isinstance(tensor, Printed) else from_captured(tensor)
        runs.setdefault(tensor.run, {})[tensor.name] = value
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
    arrays = read_arrays(file)
    found: dict[int, dict[str, dict[str, Array]]] = {}
    for key, array in arrays.items():
        run, name, part = npz.split_key(key) or (0, key, None)
        found.setdefault(run, {}).setdefault(name, {})[part or "array"] = array
    try:
        runs = {
            run: {name: _saved(fields) for name, fields in found[run].items() if "array" in fields}
            for run in sorted(found)
        }
    except (ValueError, TypeError) as error:
        raise ValueError(f"not an .npz that can be read: {error}") from None
    return Recording(runs, may_be_stacked=not any(map(npz.split_key, arrays)))


def _read_capture(file: BinaryIO, wanted: Wanted) -> Recording:
    """The tensors that were captured; or, if there are none, the numbers that were printed."""
    captured = tensors_in(file)
    lines = text_lines(captured.others)
    tensors: list[Captured | Printed] = [*captured]
    if not (captured or captured.losses):
        tensors += printed_in(lines, wanted)
    starts = [tensor.line for tensor in tensors]
    errors = []
    for line, text in board_errors(lines):
        before = bisect.bisect(starts, line)
        errors.append((tensors[before - 1].run if before else 0, f"line {line}: {text}"))
    if tensors:
        return Recording(runs_of(tensors), captured.losses, errors)

    signs = [*(text for _, text in errors), *captured.losses]
    if not signs and (names := {printed.name: None for printed in printed_in(lines)}):
        signs.append(f"it prints {listing(names)}, which the reference lacks")
    raise ValueError("it holds no tensors" + (f" ({signs[0]})" if signs else ""))


def read(path: str, wanted: Wanted = ALL_NAMES) -> Recording:
    """The capture or the .npz at `path`, or on stdin for `-`. `wanted` picks among printed numbers."""
    with open_input(path, Progress("diff")) as file:
        head = file.read(len(NPY_MAGIC))
        file.seek(0)
        if head == NPY_MAGIC:
            raise ValueError("a .npy has no names: use numpy.savez(file, name=array)")
        if is_archive(head) or path.lower().endswith(".npz"):
            return _read_npz(file)
        return _read_capture(file, wanted)
