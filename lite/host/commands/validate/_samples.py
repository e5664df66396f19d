"""Fit a test set to the reference's inputs, or say why it does not fit."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lite.host._base.pipes import print_verdict
from lite.host._base.terminal import printable
from lite.host.compare.fitting import input_shape, misfit
from lite.host.compare.values import shape_text
from lite.host.data.datasets import Dataset, Stack
from lite.host.data.tables import LABEL_NAMES
from lite.host.models.network import Array, Network, TensorSpec, along

_SENDABLE = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
_NOTABLY_CLIPPED = 0.01  # of the values; calibration leaves a few outside its range
_PIXEL_RANGES = ((0, 1), (-1, 1), (-0.5, 0.5), (0, 255), (-128, 127))  # that training code scales images to
_RANGE_SLACK = 0.02  # of such a range
_PIXEL_OFFSET = 128
_USE_PYTHON = "prepare them in a Python reference, as in lite validate train.py"

Sample = tuple[Array, ...]  # a value for each input


@dataclass
class Samples:
    """A test set in the types and shapes that both sides get."""

    values: list[Sample]
    conversions: list[str]  # what was done to them, where the report should say so


def _real_range(spec: TensorSpec) -> tuple[float, float]:
    """The real numbers that a quantized input can hold."""
    limits, scale, zero = np.iinfo(spec.dtype), np.asarray(spec.scale), np.asarray(spec.zero_point)
    return float(((limits.min - zero) * scale).min()), float(((limits.max - zero) * scale).max())


def _takes(spec: TensorSpec) -> str:
    if spec.scale is None:
        return f"{spec.name} takes {spec.dtype}"
    low, high = _real_range(spec)
    return f"{spec.name} takes {low:.4g} to {high:.4g}"


def _quantized(batch: Array, spec: TensorSpec) -> tuple[Array, float]:
    """The stored integers, and the share of them that were clipped."""
    if not np.isfinite(batch).all():
        sample = np.argwhere(~np.isfinite(batch))[0, 0]
        raise ValueError(f"sample {sample} has NaN or inf, which {spec.dtype} lacks")
    scale = along(np.asarray(spec.scale), spec.axis, batch.ndim - 1)
    zero_point = along(np.asarray(spec.zero_point), spec.axis, batch.ndim - 1)
    exact, limits = np.rint(batch / scale) + zero_point, np.iinfo(spec.dtype)
    stored = np.clip(exact, limits.min, limits.max)
    return np.asarray(stored, spec.dtype), float(np.mean(abs(exact - stored) > 1))


def _spans_pixels(spec: TensorSpec) -> bool:
    """Whether an input's lowest and highest integers stand for black and white, as training scaled them."""
    if spec.scale is None:
        return True
    found = _real_range(spec)
    return any(
        np.allclose(found, (low, high), rtol=0, atol=_RANGE_SLACK * (high - low))
        for low, high in _PIXEL_RANGES
    )


def _cast(batch: Array, dtype: str) -> Array:
    """The same numbers in another type."""
    wanted = np.dtype(dtype)
    if batch.dtype.kind not in ("biuf" if wanted.kind == "f" else "biu"):
        raise ValueError(f"the samples are {batch.dtype}, but the model takes {wanted}")
    cast = batch.astype(wanted)
    lost = np.isinf(cast) != np.isinf(batch) if wanted.kind == "f" else cast != batch
    if lost.any():
        raise ValueError(
            f"sample {np.argwhere(lost)[0, 0]} has {batch[lost][0]}, which does not fit {wanted}"
        )
    return cast


def _typed(batch: Array, spec: TensorSpec, kind: str) -> tuple[Array, str | None]:
    """Samples in the type of an input, and what the report should say of that. `kind` is the Dataset's."""
    is_float = batch.dtype.kind == "f"
    if batch.dtype.name == spec.dtype:
        return batch.astype(spec.dtype, copy=False), None  # for its byte order
    if (batch.dtype.name, spec.dtype) == ("uint8", "int8") and _spans_pixels(spec):
        shifted = batch.astype(np.int16) - _PIXEL_OFFSET
        return shifted.astype(np.int8), f"uint8 pixels went to the int8 input as pixel - {_PIXEL_OFFSET}"
    if kind in ("images", "sounds") and not is_float:
        raise ValueError(
            f"the {kind} are {batch.dtype} and {_takes(spec)}, so their scale would be a guess: {_USE_PYTHON}"
        )
    if spec.scale is None:
        return _cast(batch, spec.dtype), None
    if is_float or kind == "table":
        stored, clipped = _quantized(batch, spec)
        if clipped <= _NOTABLY_CLIPPED:
            return stored, None if is_float else "the table's whole numbers were quantized, as real values"
        if is_float:
            warning = f"{_takes(spec)}, so {clipped:.0%} of the values are clipped"
            print_verdict(f"lite validate: {printable(warning)}", sys.stderr)
            return stored, None
    raise ValueError(  # they may be real values or stored ones
        f"the samples are {batch.dtype} and {_takes(spec)}: "
        f"give floats to be quantized, or {spec.dtype} as stored, or {_USE_PYTHON}"
    )


def _check_filled(stack: Stack) -> None:
    if isinstance(stack, np.ndarray) and not (stack.ndim and stack.size):
        raise ValueError(f"there are no samples: the shape is {shape_text(stack.shape)}")


def _shapes(stack: Stack, spec: TensorSpec, dataset: Dataset) -> list[tuple[int, ...]]:
    """The shape in which to feed each sample."""
    _check_filled(stack)
    shapes = []
    for index, sample in enumerate(stack):
        shape = input_shape(sample.shape, spec)
        is_batch = shape is not None and spec.open_batch and len(shape) > 1 and shape[0] > 1
        if shape is None or (is_batch and dataset.kind in ("table", "images")):  # a row is one sample
            which = dataset.places[index] if dataset.places else "a sample"
            message = f"{which} is {misfit(sample.shape, spec)}"
            if dataset.kind == "table":
                message += ": name a column of labels `label` in a first line, and leave other columns out"
            elif dataset.kind != "arrays":
                message += f": {_USE_PYTHON}"
            elif isinstance(stack, np.ndarray) and input_shape(stack.shape, spec):
                message += ": the first axis must count the samples, even if there is only one"
            raise ValueError(message)
        shapes.append(shape)
    return shapes


def _only(names: Collection[str]) -> str:
    if len(names) > 1:
        raise ValueError(f"{' and '.join(names)} could each be the samples: choose one, as FILE.npz:NAME")
    return next(iter(names))


def _stack_for(spec: TensorSpec, network: Network, dataset: Dataset) -> Stack:
    """The array that is named after the input, or else the only one with its shape."""
    stacks = dataset.stacks
    named = [name for name in stacks if name and network.find(name) == network.find(spec.name)]
    if named:
        return stacks[_only(named)]
    if len(network.inputs) > 1:
        wanted = ", ".join(other.name for other in network.inputs)
        raise ValueError(f"the model has several inputs: give an .npz with the arrays {wanted}")
    if len(stacks) == 1:
        return stacks[_only(stacks)]
    refusals = {}
    for name, stack in stacks.items():
        try:
            _shapes(stack, spec, dataset)
        except ValueError as error:
            refusals[name] = f"in {name}, {error}"
    if len(refusals) == len(stacks):
        raise ValueError("; ".join(refusals.values()))
    return stacks[_only([name for name in stacks if name not in refusals])]


def _as_input(stack: Stack, spec: TensorSpec, dataset: Dataset) -> tuple[list[Array], list[str]]:
    """Each sample's value of one input, and the conversions to report."""
    if spec.dtype not in _SENDABLE:
        raise ValueError(f"the model's input {spec.name} is {spec.dtype}, which cannot be sent to a board")
    shapes = _shapes(stack, spec, dataset)
    shaped = [sample.reshape(shape) for sample, shape in zip(stack, shapes)]
    batches = [np.stack(shaped)] if len({*shapes}) == 1 else [sample[None] for sample in shaped]
    typed = [_typed(batch, spec, dataset.kind) for batch in batches]
    values = [batch[index, ...] for batch, _ in typed for index in range(len(batch))]
    return values, [conversion for _, conversion in typed if conversion]


def _zipped(inputs: dict[str, list[Array]]) -> list[Sample]:
    if len({len(values) for values in inputs.values()}) > 1:
        counts = ", ".join(f"{len(values)} of {name}" for name, values in inputs.items())
        raise ValueError(f"the inputs differ in their count of samples: {counts}")
    return list(zip(*inputs.values()))


def for_model(dataset: Dataset, network: Network) -> Samples:
    """The samples in the model's types and shapes."""
    if not network.inputs:
        raise ValueError("the model takes no input")
    inputs, conversions = {}, []
    for spec in network.inputs:
        inputs[spec.name], done = _as_input(_stack_for(spec, network, dataset), spec, dataset)
        conversions += done
    return Samples(_zipped(inputs), list(dict.fromkeys(conversions)))


def _as_argument(stack: Stack, kind: str) -> list[Array]:
    """Samples as they were stored. A table's numbers have no type of their own, and get 32 bits."""
    _check_filled(stack)
    if kind == "table":
        table = np.asarray(stack)
        if table.dtype.kind == "f":
            stack = _cast(table, "float32")
        elif np.array_equal(table.astype(np.int32), table):
            stack = table.astype(np.int32)
    samples = [np.asarray(sample, sample.dtype.newbyteorder("=")) for sample in stack]
    if samples[0].dtype == np.float16:  # which a board's array lacks
        samples = [sample.astype(np.float32) for sample in samples]
    if samples[0].dtype.name not in _SENDABLE:
        raise ValueError(f"the samples are {samples[0].dtype}, which cannot be sent to a board")
    return samples


def for_function(dataset: Dataset, parameters: Sequence[str]) -> Samples:
    """The samples for a Python function. An .npz gives each parameter the array of its name."""
    stacks = dataset.stacks
    if all(name in stacks for name in parameters):
        names = list(parameters)
    elif len(parameters) > 1:
        raise ValueError(
            f"the reference has several inputs: give an .npz with the arrays {', '.join(parameters)}"
        )
    else:
        names = [_only([name for name in stacks if name.lower() not in LABEL_NAMES] or stacks)]
    return Samples(_zipped({name: _as_argument(stacks[name], dataset.kind) for name in names}), [])
