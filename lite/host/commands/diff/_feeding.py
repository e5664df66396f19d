"""Turn what a board captured into what the model's next operator takes."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lite._base import dtypes
from lite.host.commands.diff._evidence import whole
from lite.host.commands.diff._values import Shape, Value, common_shape, shape_text
from lite.host.data.npz import WIDENED
from lite.host.models.network import Array, TensorSpec

_ON_GRID = 0.02  # in steps: how near float32 arithmetic comes to a quantized value


class Fed(NamedTuple):
    """A captured tensor in the model's type."""

    stored: Array
    unrounded: Array | None = None  # in the same units, if the board's values lie between the model's
    same_integers: bool = False  # whether the board rounds to the very integers that the model does


def _fits(numbers: Array, like: Value) -> bool:
    low, high = like.limits()
    return not numbers.size or (whole(numbers) and low <= numbers.min() and numbers.max() <= high)


def _requantized(capture: Value, like: Value) -> Fed:
    exact = np.clip(like.unrounded(capture.real()), *like.limits())
    stored = like.nearest(exact)
    if np.abs(exact - stored).max(initial=0) > _ON_GRID:
        return Fed(stored, exact)
    same_scale = replace(capture, zero_point=like.zero_point).means_the_same(like)
    return Fed(stored, None, same_scale or not capture.quantized)


def as_computed(capture: Value, reference: Value) -> Fed | None:
    """`capture` in place of `reference`, which has its shape. None if the model's type cannot hold it."""
    if not reference.integer:
        if "complex" in reference.dtype:
            return None
        return Fed(capture.real().astype(reference.stored.dtype, copy=False))
    raw = Fed(capture.stored.astype(reference.stored.dtype), None, reference.quantized)
    fits = _fits(capture.stored, reference)
    if not reference.quantized or capture.means_the_same(reference) or np.isnan(capture.real()).any():
        return raw if fits else None
    converted = _requantized(capture, reference)
    if not fits or np.array_equal(raw.stored, converted.stored):
        return converted

    # The integers may be right and only their meaning wrong, and they are what a board's next kernel reads.
    def distance(fed: Fed) -> float:
        return float(np.abs(np.subtract(fed.stored, reference.stored, dtype=np.float64)).sum())

    return min(converted, raw, key=distance)


def _input_shape(port: TensorSpec, shape: Shape) -> Shape:
    """The shape in which to feed an input, which may lack its batch axis or be flat, but not reordered."""
    if port.shape is None:
        return shape
    sizes = [size if isinstance(size, int) else None for size in port.shape]
    padded = (1,) * (len(sizes) - len(shape)) + shape
    if len(padded) == len(sizes) and all(size in (None, found) for size, found in zip(sizes, padded)):
        return padded
    free = [axis for axis, size in enumerate(sizes) if size is None]
    if len(free) <= 1 or free[:-1] == [0]:  # then the first is taken to be a batch of one
        filled = [size or 1 for size in sizes]
        if free:
            filled[free[-1]] = math.prod(shape) // math.prod(filled)
        if common_shape(shape, tuple(filled)) is not None:
            return tuple(filled)
    message = f"input {port.name!r} was captured as {shape_text(shape)}, "
    message += f"but the model takes {shape_text(port.shape)}"
    if sorted(size for size in shape if size > 1) == sorted(size for size in sizes if size and size > 1):
        message += ": the axes are in another order (NCHW against NHWC?)"
    raise ValueError(message)


def as_input(capture: Value, port: TensorSpec) -> Fed:
    """`capture` as the model's input `port`. A ValueError says why it cannot be."""
    kind = dtypes.KINDS[dtypes.NAMES.index(port.dtype)] if port.dtype in dtypes.NAMES else "?"
    if kind not in "fiub":
        raise ValueError(
            f"the model's input {port.name!r} is not a tensor of real numbers, so it cannot be fed"
        )
    capture = capture.reshaped(_input_shape(port, capture.shape))
    in_numpy = dtypes.code_of(port.dtype) < dtypes.NUMPY_TYPES
    dtype = np.dtype(port.dtype if in_numpy else WIDENED[kind])
    if kind == "f":
        return Fed(capture.real().astype(dtype, copy=False))
    like = Value(port.dtype, capture.stored.astype(dtype))
    fits = _fits(capture.stored, like)
    if port.scale is not None and capture.dtype != port.dtype and np.isfinite(capture.stored).all():
        if capture.quantized or not (fits or capture.integer):
            like = like.with_quantization(port.scale, port.zero_point, port.axis)
            return _requantized(capture, like)
    if not fits:
        raise ValueError(
            f"input {port.name!r} was captured as {capture.dtype}, and does not fit the model's {port.dtype}"
        )
    return Fed(like.stored)
