"""One named tensor of either side, and how two of them line up."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from operator import mul
from typing import Union

import numpy as np
from numpy.typing import ArrayLike

from lite._base import dtypes
from lite.host.data.npz import in_numpy_type
from lite.host.models.network import Array as Array
from lite.host.models.network import TensorSpec
from lite.host.wire.capture import Captured

Shape = tuple[int, ...]

_SAME_SCALE = 1e-4  # as near as one that was typed in
_EXACT_IN_FLOAT32 = 2  # bytes of an integer


@dataclass(frozen=True)
class Value:
    """A tensor. `stored` has a native NumPy type, which is wider than `dtype` where NumPy lacks that.

    `scale`, `zero_point` and `precision` have no axes, or broadcast against `stored`.
    """

    dtype: str
    stored: Array
    scale: Array | None = None
    zero_point: Array = field(default_factory=lambda: np.zeros(()))
    stands_for_floats: bool = False  # a graph's float value, held as the integers that it was rounded to
    precision: Array | None = None  # how far printing may have moved each real value

    @property
    def shape(self) -> Shape:
        return tuple(self.stored.shape)

    @property
    def integer(self) -> bool:
        return self.stored.dtype.kind in "iub"

    @property
    def quantized(self) -> bool:
        return self.integer and self.scale is not None

    def real(self) -> Array:
        """The numbers that the tensor stands for."""
        if self.scale is None:
            return self.stored
        real: Array = self.stored.astype(
            np.float32 if self.stored.itemsize <= _EXACT_IN_FLOAT32 else np.float64
        )
        real -= self.zero_point
        real *= self.scale
        return real

    def unrounded(self, real: Array) -> Array:
        """Real numbers in the units that this tensor stores."""
        return np.asarray(real if self.scale is None else real / self.scale + self.zero_point)

    def means_the_same(self, other: Value) -> bool:
        """Whether both have a scale, and the same stored number stands for the same real one in each."""
        if self.scale is None or other.scale is None:
            return False
        same_scale = np.allclose(self.scale, other.scale, rtol=_SAME_SCALE, atol=0)
        return bool(same_scale and np.all(self.zero_point == other.zero_point))

    def limits(self) -> tuple[int, int]:
        """The least and the most that an integer type holds."""
        bits = dtypes.BITS[dtypes.code_of(self.dtype)]
        if self.stored.dtype.kind == "i":
            return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
        return 0, 1 if self.dtype == "bool" else 2**bits - 1

    def nearest(self, unrounded: Array) -> Array:
        """What this tensor's integer type stores for numbers in its units."""
        return np.asarray(np.clip(np.round(unrounded), *self.limits()).astype(self.stored.dtype))

    def with_quantization(self, scale: ArrayLike, zero_point: ArrayLike, axis: int | None) -> Value:
        def spread(numbers: ArrayLike) -> Array:
            array = np.asarray(numbers, np.float64)
            if not np.isfinite(array).all():
                raise ValueError("a scale or a zero point is NaN or inf")
            if array.size == 1:
                return array.reshape(())
            rank = len(self.shape)
            if axis is None or not -rank <= axis < rank or array.shape != (self.shape[axis],):
                raise ValueError(f"{array.size} scales or zero points do not fit axis {axis} of {self.shape}")
            return array.reshape([-1 if i == axis % rank else 1 for i in range(rank)])

        if self.stored.dtype.kind == "b":
            raise ValueError("a bool tensor has a scale")
        return replace(self, scale=spread(scale), zero_point=spread(zero_point))

    def reshaped(self, shape: Shape) -> Value:
        def follow(numbers: Array) -> Array:
            return np.broadcast_to(numbers, self.shape).reshape(shape) if numbers.ndim else numbers

        if shape == self.shape:
            return self
        scale = None if self.scale is None else follow(self.scale)
        precision = None if self.precision is None else follow(self.precision)
        stored, zero_point = self.stored.reshape(shape), follow(self.zero_point)
        return replace(self, stored=stored, scale=scale, zero_point=zero_point, precision=precision)


@dataclass(frozen=True)
class Absent:
    """Why there is no value to compare."""

    status: str  # "damaged", "missing" or "unchecked"
    reason: str


LACKING = Absent("missing", "this run lacks it")

Run = dict[str, Union[Value, Absent]]  # in step order
Runs = dict[int, Run]


def from_array(array: Array, dtype: str | None = None) -> Value | Absent:
    """Wrap a NumPy array. A complex one gains a last axis, of real and imaginary parts."""
    if array.dtype.kind not in "iubfc":
        return Absent("unchecked", f"its elements are not numbers but {array.dtype}")
    dtype = dtype or array.dtype.name
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "b":  # a board's true is any byte but 0
        array = np.asarray(array.view(np.uint8) != 0)
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    return Value(dtype, array)


def from_spec(array: Array, spec: TensorSpec | Captured) -> Value | Absent:
    """Wrap the stored elements of a tensor whose type and quantization are those of `spec`."""
    value = from_array(array, spec.dtype)
    if isinstance(value, Absent) or spec.scale is None:
        return value
    return value.with_quantization(spec.scale, spec.zero_point, spec.axis)


def from_captured(tensor: Captured) -> Value | Absent:
    if tensor.damage:
        return Absent("damaged", tensor.damage)
    descr, data = in_numpy_type(tensor)
    return from_spec(np.frombuffer(data, descr).reshape(tensor.shape), tensor)


def step_order(runs: Iterable[Collection[str]]) -> list[str]:
    """All names, in the order of the fullest run: the first may have been joined halfway."""
    return list({name: None for run in sorted(runs, key=len, reverse=True) for name in run})


def captured_once(runs: Runs) -> set[str]:
    """The names captured before the loop began, as weights are."""
    first, *later = runs.values()
    repeated = {name for run in later for name in run}
    names = list(first)
    loop_start = next((index for index, name in enumerate(names) if name in repeated), 0)
    return set(names[:loop_start])


def whole(values: Array) -> bool:
    """Whether there are values, and all are whole numbers."""
    return bool(values.size and np.all(values == np.round(values)))


def common_shape(a: Shape, b: Shape) -> Shape | None:
    """The more detailed of two shapes that differ only by axes of size 1, or by flattening; else None."""
    if math.prod(a) != math.prod(b):
        return None
    a_cuts, b_cuts = ({1, *accumulate(shape, mul)} for shape in (a, b))
    if a_cuts <= b_cuts:
        return b
    return a if b_cuts <= a_cuts else None


def shape_text(shape: tuple[int | str, ...]) -> str:
    return f"[{','.join(map(str, shape))}]"
