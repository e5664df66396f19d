"""Read a capture in the light of its reference, which tells what was printed and what is stacked."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lite.host.compare import recording
from lite.host.compare.fitting import input_shape
from lite.host.compare.recording import Recording
from lite.host.compare.references.model import ModelReference
from lite.host.compare.values import Run, Runs, Value, step_order
from lite.host.data.printed import Wanted

_SAME = 1e-3  # of an output's peak: how far batching alone may move it


def read_for_values(path: str, reference: Recording) -> Recording:
    """The capture at `path`, to be compared with recorded values."""
    names = step_order(reference.runs.values())
    known = {**{name.lower(): name for name in names}, **{name: name for name in names}}
    return recording.read(path, Wanted(lambda name: known.get(name, known.get(name.lower()))))


def read_for_model(path: str, reference: ModelReference) -> Recording:
    """The capture at `path`, to be compared with a model."""
    network = reference.network
    scores = [spec for spec in network.outputs if spec.dtype.startswith("float")]  # and not skl2onnx's label
    ends = {"input": network.inputs, "output": scores or network.outputs}
    inputs = {network.find(spec.name) for spec in network.inputs}

    def rename(printed: str) -> str | None:
        for name in printed, printed.lower():
            if network.find(name) is not None:
                return name
        specs = ends.get(printed.lower(), [])
        return specs[0].name if len(specs) == 1 else None

    captured = recording.read(path, Wanted(rename, lambda name: network.find(name) in inputs))
    if captured.may_be_stacked and (count := _stacked_count(captured.runs[0], reference)):
        return Recording(_unstacked(captured.runs[0], count, reference))
    return captured


def _row(run: Run, index: int) -> Run:
    return {
        name: replace(value, stored=value.stored[index, ...]) if isinstance(value, Value) else value
        for name, value in run.items()
    }


def _rows_are_independent(inputs: Run, reference: ModelReference) -> bool:
    """Whether an open first axis is a batch. In a recurrent model it may be time."""
    whole, alone = reference.evaluate({0: inputs, 1: _row(inputs, -1)}, keep_state=False).values()
    for name, of_row in alone.items():
        of_all = whole[name]
        if isinstance(of_all, Value) and isinstance(of_row, Value):
            if not of_all.shape or of_all.stored[-1].size != of_row.stored.size:
                return False
            want = of_row.real().ravel().astype(np.float64)
            room = _SAME * np.abs(want).max(initial=0) + (0 if of_row.scale is None else of_row.scale.max())
            if not np.allclose(of_all.real()[-1].ravel(), want, rtol=0, atol=room, equal_nan=True):
                return False
    return True


def _stacked_count(run: Run, reference: ModelReference) -> int | None:
    """How many runs the first axis of the inputs counts, if it does."""
    network = reference.network
    by_key = {network.find(name): value for name, value in run.items() if isinstance(value, Value)}
    inputs: Run = {}
    counts, fits_whole = set(), True
    for spec in network.inputs:
        value = by_key.get(network.find(spec.name))
        if value is None or not value.shape or input_shape(value.shape[1:], spec) is None:
            return None
        inputs[spec.name] = value
        counts.add(value.shape[0])
        fits_whole &= input_shape(value.shape, spec) is not None
    if len(counts) != 1 or (count := counts.pop()) <= 1:
        return None
    if not fits_whole:
        return count
    outputs = {network.find(spec.name) for spec in network.outputs}
    steps = [
        value for key, value in by_key.items() if key and key not in outputs and not network.is_constant(key)
    ]
    if any(value.shape[:1] != (count,) for value in steps):  # one batch, which the model reshapes on its way
        return None
    try:
        return count if _rows_are_independent(inputs, reference) else None
    except ValueError:  # the model takes no single row
        return None


def _unstacked(run: Run, count: int, reference: ModelReference) -> Runs:
    """A run for each row. Weights, and whatever else has no row for each run, go in the first."""
    network = reference.network
    stacked: Run = {}
    once: Run = {}
    for name, value in run.items():
        key = network.find(name)
        if key is None or network.is_constant(key) or not isinstance(value, Value):
            once[name] = value
        elif value.shape[:1] == (count,):
            stacked[name] = value
        else:
            raise ValueError(
                f"the input has {count} runs, but the first axis of {name} does not count as many"
            )
    runs = {index: _row(stacked, index) for index in range(count)}
    runs[0] = {**once, **runs[0]}
    return runs
