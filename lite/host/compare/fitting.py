"""Fit a board's tensors to a reference: as its input, as the input of an operator, or as its outputs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lite._base import dtypes
from lite.host.compare.values import Run, Shape, Value, common_shape, shape_text, whole
from lite.host.data.npz import WIDENED
from lite.host.models.network import Array, TensorSpec

_ON_GRID = 0.02  # in steps: how near float32 arithmetic comes to a quantized value
_CLIPPED = 2  # in steps: how far past its range a real input may lie, as 1.0 does for a scale of 1/128


class Fed(NamedTuple):
    """A captured tensor in the model's type."""

    stored: Array
    unrounded: Array | None = None  # in the same units, if the board's values lie between the model's
    same_integers: bool = False  # whether the board rounds to the very integers that the model does
    printed: Array | None = None  # in the same units, how far printing may have moved each value


def _fits(numbers: Array, like: Value) -> bool:
    low, high = like.limits()
    return not numbers.size or (whole(numbers) and low <= numbers.min() and numbers.max() <= high)


def _printed(capture: Value, like: Value) -> Array | None:
    """The capture's precision, in the units that `like` stores."""
    if capture.precision is None or not capture.precision.any():
        return None
    return np.asarray(capture.precision if like.scale is None else capture.precision / np.abs(like.scale))


def _as_floats(capture: Value, dtype: np.dtype[Any]) -> Fed:
    stored = capture.real().astype(dtype, copy=False)
    return Fed(stored, printed=_printed(capture, Value(dtype.name, stored)))


def _requantized(capture: Value, like: Value) -> Fed:
    exact = np.clip(like.unrounded(capture.real()), *like.limits())
    stored, printed = like.nearest(exact), _printed(capture, like)
    if np.any(np.abs(exact - stored) > _ON_GRID + (0 if printed is None else printed)):
        return Fed(stored, unrounded=exact, printed=printed)
    same_scale = replace(capture, zero_point=like.zero_point).means_the_same(like)
    return Fed(stored, same_integers=same_scale or not capture.quantized, printed=printed)


def as_computed(capture: Value, reference: Value) -> Fed | None:
    """`capture` in place of `reference`, which has its shape. None if the model's type cannot hold it."""
    if not reference.integer:
        return None if "complex" in reference.dtype else _as_floats(capture, reference.stored.dtype)
    raw = Fed(capture.stored.astype(reference.stored.dtype), same_integers=reference.quantized)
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


def input_shape(shape: Shape, spec: TensorSpec) -> Shape | None:
    """The shape in which to feed an input, which may lack its batch axis or be flat, but not reordered."""
    if spec.shape is None:
        return shape
    sizes = [size if isinstance(size, int) else None for size in spec.shape]
    if spec.open_batch:
        sizes[0] = None
    padded = (1,) * (len(sizes) - len(shape)) + shape
    if len(padded) == len(sizes) and all(size in (None, found) for size, found in zip(sizes, padded)):
        return padded
    filled = [size or 1 for size in sizes]
    open_axes = [axis for axis, size in enumerate(sizes) if size is None]
    if len(open_axes) > 1 and open_axes[0] == 0:  # a batch of one
        del open_axes[0]
    if len(open_axes) == 1:
        filled[open_axes[0]] = math.prod(shape) // math.prod(filled)
    return None if common_shape(shape, tuple(filled)) is None else tuple(filled)


def misfit(shape: Shape, spec: TensorSpec) -> str:
    """Say that `shape` is not that of the input `spec`."""
    wanted = spec.shape or ()
    message = f"{shape_text(shape)}, but the model takes {shape_text(wanted)}"
    lengths = sorted(size for size in wanted if isinstance(size, int) and size > 1)
    if lengths == sorted(size for size in shape if size > 1):
        message += ": the axes are in another order (NCHW against NHWC?)"
    return message


def _shaped(capture: Value, spec: TensorSpec) -> Value:
    shape = input_shape(capture.shape, spec)
    if shape is None:
        raise ValueError(f"input {spec.name!r} was captured as {misfit(capture.shape, spec)}")
    return capture.reshaped(shape)


def _like(spec: TensorSpec, capture: Value, dtype: np.dtype[Any]) -> Value:
    """A tensor with the type and quantization of `spec`, and the shape of `capture`."""
    like = Value(spec.dtype, np.empty(capture.shape, dtype))
    return like if spec.scale is None else like.with_quantization(spec.scale, spec.zero_point, spec.axis)


def _floats_are_stored(captures: Sequence[Value], likes: Sequence[Value]) -> bool:
    """Whether floats hold a quantized input's integers: all are whole, and some are past its real range."""
    if not all(_fits(capture.stored, like) for capture, like in zip(captures, likes)):
        return False
    for capture, like in zip(captures, likes):
        (low, high), exact = like.limits(), like.unrounded(capture.real())
        if np.any((exact < low - _CLIPPED) | (exact > high + _CLIPPED)):
            return True
    return False


def as_inputs(captures: Sequence[Value], spec: TensorSpec) -> list[Fed]:
    """The captures of all runs as the model's input `spec`. A ValueError says why they cannot be."""
    kind = dtypes.KINDS[dtypes.NAMES.index(spec.dtype)] if spec.dtype in dtypes.NAMES else "?"
    if kind not in "fiub":
        raise ValueError(
            f"the model's input {spec.name!r} is not a tensor of real numbers, so it cannot be fed"
        )
    captures = [_shaped(capture, spec) for capture in captures]
    in_numpy = dtypes.code_of(spec.dtype) < dtypes.NUMPY_TYPES
    dtype = np.dtype(spec.dtype if in_numpy else WIDENED[kind])
    if kind == "f":
        return [_as_floats(capture, dtype) for capture in captures]

    likes = [_like(spec, capture, dtype) for capture in captures]
    floats_are_stored = _floats_are_stored(captures, likes)
    fed = []
    for capture, like in zip(captures, likes):
        if capture.integer:
            holds_real_values = capture.quantized and capture.dtype != spec.dtype
        else:
            holds_real_values = not floats_are_stored and bool(np.isfinite(capture.stored).all())
        if like.quantized and holds_real_values:
            fed.append(_requantized(capture, like))
        elif _fits(capture.stored, like):
            fed.append(Fed(capture.stored.astype(dtype)))
        else:
            raise ValueError(
                f"input {spec.name!r} was captured as {capture.dtype}, "
                f"and does not fit the model's {spec.dtype}"
            )
    return fed


def as_input(capture: Value, spec: TensorSpec) -> Fed:
    """`as_inputs` for a single run."""
    return as_inputs([capture], spec)[0]


def _as_output(result: Value, like: Value) -> Value:
    """Bare integers for a quantized output are taken as stored."""
    result = result.reshaped(like.shape)
    if not like.quantized or result.quantized or result.stored.dtype.kind not in "iu":
        return result
    if _fits(result.stored, like):  # a list's integers are 64 bits wide only by default
        result = Value(like.dtype, result.stored.astype(like.stored.dtype))
    return replace(result, scale=like.scale, zero_point=like.zero_point)


def _size_text(value: Value) -> str:
    return shape_text(value.shape) if value.shape else "one number"


def as_outputs(results: Sequence[Value], expected: Mapping[str, Value]) -> Run:
    """Name what a board's function returned. Each result stands for the next output with as many values."""
    remaining = iter(expected.items())
    outputs: Run = {}
    for result in results:
        for name, like in remaining:
            if like.stored.size == result.stored.size:
                outputs[name] = _as_output(result, like)
                break
        else:
            got = " and ".join(map(_size_text, results))
            wanted = " and ".join(f"{_size_text(value)} for {name}" for name, value in expected.items())
            raise ValueError(f"the script returned {got}, but the reference gives {wanted}")
    return outputs
