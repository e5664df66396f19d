"""The types and values of a .tflite's tensors, in NumPy's terms."""

from __future__ import annotations

import numpy as np

from lite.host.models.network import CannotRun, blamed
from lite.host.models.operators import Array, TensorSpec, along
from lite.host.models.tflite.graph import Tensor


def spec_of(tensor: Tensor, name: str = "") -> TensorSpec:
    scale: float | list[float] | None = None
    zero_point: int | list[int] = 0
    if len(tensor.scales) > 1:
        scale, zero_point = tensor.scales, tensor.zero_points
    elif tensor.is_quantized:
        scale, zero_point = tensor.scales[0], tensor.zero_points[0]
    return TensorSpec(name, tensor.dtype, tensor.shape, scale, zero_point, tensor.axis, tensor.open_batch)


def stored(weight: Tensor) -> Array:
    """A weight's elements."""
    if weight.encoding or weight.data is None:
        raise CannotRun(f"the values of tensor {weight.index} are {weight.encoding or 'not in the file'}")
    if weight.dtype == "int4":  # two to a byte, the low half first
        packed = np.frombuffer(weight.data, np.int8)
        halves = np.stack([(packed << 4) >> 4, packed >> 4], axis=-1)
        return halves.ravel()[: weight.count].reshape(weight.shape)
    with blamed(f"tensor {weight.index} cannot be read"):
        return np.frombuffer(weight.data, weight.dtype, weight.count).reshape(weight.shape)


def at_reset(variable: Tensor) -> Array:
    """A variable tensor's elements, as a runtime resets them."""
    zero = variable.zero_points[0] if variable.scales and variable.dtype == "int8" else 0
    return np.full(variable.shape, zero, variable.dtype)


def centered(tensor: Tensor, elements: Array) -> Array:
    """A quantized tensor's elements less its zero point, as 64-bit integers."""
    zero_point = along(tensor.zero_points, tensor.axis, elements.ndim).astype(np.int64)
    return np.asarray(elements.astype(np.int64) - zero_point)


def real(tensor: Tensor, elements: Array) -> Array:
    """The numbers that a tensor's elements stand for."""
    if not tensor.is_quantized:
        return elements
    scale = along(tensor.scales, tensor.axis, elements.ndim)
    return np.asarray(centered(tensor, elements) * scale, np.float32)
