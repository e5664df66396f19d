"""Compare two arrays a block at a time, so that the working memory does not grow with them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lite.host.compare.values import Array

_BLOCK = 1 << 15
_SAMPLE = 1 << 16
_WIDEST = 8  # bytes of an integer
_KEPT = 1 << 12  # positions of differing elements


@dataclass
class Errors:
    """How `got` differs from `want`. The figures cover the elements that are finite on both sides."""

    count: int
    bad: int  # elements past the tolerance
    where: Array  # the flat positions of the first of them
    nonfinite: int  # those of them where a side has NaN or inf
    shared_nonfinite: int  # elements where both sides have the same NaN or inf
    max_abs: float | None = None
    max_rel: float | None = None  # over the elements whose reference is not 0
    rmse: float | None = None
    mean: float | None = None  # of `got - want`
    cosine: float | None = None
    max_steps: float | None = None


def sample_positions(size: int) -> Array:
    """All flat positions of a small array; a repeatable choice, with no stride to alias, of a large one."""
    if size <= _SAMPLE:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=_SAMPLE))


def peak(array: Array) -> float:
    """The largest finite magnitude."""
    ends = [float(array.min()), float(array.max())] if array.size else [0.0]
    if all(map(math.isfinite, ends)):
        return max(map(abs, ends))
    return peak(array[np.isfinite(array)])


def _blocks(*arrays: ArrayLike) -> Iterator[tuple[Array, ...]]:
    """Broadcast the arrays, and walk them together in row-major order."""
    return np.nditer(arrays, ["external_loop", "buffered", "zerosize_ok"], order="C", buffersize=_BLOCK)


def _distance(got: Array, want: Array) -> Array:
    """`abs(got - want)` as float64. Integers too large for a float64 are subtracted in halves."""
    if got.dtype.kind in "iu" and want.dtype.kind in "iu" and _WIDEST in (got.itemsize, want.itemsize):
        a, b = (side if side.itemsize == _WIDEST else side.astype(np.int64) for side in (got, want))
        difference = np.subtract(a >> 32, b >> 32, dtype=np.float64) * 2.0**32
        difference += np.subtract(a & 0xFFFFFFFF, b & 0xFFFFFFFF, dtype=np.float64)
    else:
        difference = np.subtract(got, want, dtype=np.float64)
    return np.asarray(np.abs(difference))


def _close(got: Array, want: Array, distance: Array, atol: Array | float, rtol: float) -> Array:
    close: Array = distance <= atol + rtol * np.abs(want, dtype=np.float64)
    odd = ~np.isfinite(distance)
    if odd.any():
        close = np.where(odd, (got == want) | (np.isnan(got) & np.isnan(want)), close)
    return close


def close(got: Array, want: Array, atol: Array | float, rtol: float) -> Array:
    """Which elements are within tolerance. NaN agrees only with NaN, and an infinity only with itself."""
    return _close(got, want, _distance(got, want), atol, rtol)


def agree(got: Array, want: Array, atol: ArrayLike, rtol: float) -> bool:
    """Whether all elements are within tolerance. It stops at the first block that is not."""
    return all(close(a, b, allowed, rtol).all() for a, b, allowed in _blocks(got, want, atol))


def measure(got: Array, want: Array, atol: ArrayLike, rtol: float, step: Array | None) -> Errors:
    """Count what is past the tolerance, and take the figures. `step` is the quantization step, if any."""
    errors = Errors(got.size, bad=0, where=np.zeros(0, np.intp), nonfinite=0, shared_nonfinite=0)
    # Sums of squares are taken in these units, where they can neither overflow nor vanish.
    got_unit, want_unit = peak(got) or 1.0, peak(want) or 1.0
    unit = max(got_unit, want_unit)
    sums = np.zeros(5)  # of the errors, their squares, got * want, got squared and want squared
    largest = np.zeros(3)  # error: absolute, relative and in steps
    position = finite_count = 0
    for a, b, allowed, steps in _blocks(got, want, atol, 1.0 if step is None else step):
        distance = _distance(a, b)
        bad = ~_close(a, b, distance, allowed, rtol)
        errors.bad += int(np.count_nonzero(bad))
        if len(errors.where) < min(errors.bad, _KEPT):
            errors.where = np.append(errors.where, position + np.flatnonzero(bad))[:_KEPT]
        position += len(a)
        finite = np.isfinite(a) & np.isfinite(b)
        if not finite.all():
            errors.nonfinite += int(np.count_nonzero(bad & ~finite))
            errors.shared_nonfinite += int(np.count_nonzero(~bad & ~finite))
            a, b, distance, steps = a[finite], b[finite], distance[finite], steps[finite]
        finite_count += len(a)
        a, b = a.astype(np.float64), b.astype(np.float64)
        relative = np.divide(distance, np.abs(b), out=np.zeros_like(b), where=b != 0)
        in_steps = distance if step is None else distance / np.abs(steps)
        largest = np.fmax(largest, [figures.max(initial=0) for figures in (distance, relative, in_steps)])
        signs = np.sign(a - b)
        a, b, distance = a / got_unit, b / want_unit, distance / unit
        pairs = (distance, signs), (distance, distance), (a, b), (a, a), (b, b)
        sums += [np.einsum("i,i", *pair) for pair in pairs]

    if finite_count:
        total, squares, product, got_squares, want_squares = map(float, sums)
        errors.max_abs, errors.max_rel = float(largest[0]), float(largest[1])
        errors.max_steps = None if step is None else round(float(largest[2]), 4)  # float32 has no more
        errors.rmse = unit * math.sqrt(squares / finite_count)
        errors.mean = unit * (total / finite_count)
        if got_squares and want_squares:
            errors.cosine = max(-1.0, min(1.0, product / math.sqrt(got_squares * want_squares)))
    return errors
