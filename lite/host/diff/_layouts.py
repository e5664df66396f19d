"""Causes that leave the values right but in the wrong places."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from lite.host.diff import _measure as measure
from lite.host.diff._evidence import Cause, Evidence
from lite.host.diff._values import Array, Shape, shape_text

_MOST_AXES = 5  # longer than 1, to permute
_MOST_SHIFT = 1 << 16
_CHANNELS_LAST = "the capture is NHWC (channels last) and the reference is NCHW"
_CHANNELS_FIRST = "the capture is NCHW (channels first) and the reference is NHWC"
_EITHER = "as when NCHW and NHWC are mixed up"


def _long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size > 1]


def _orders(shape: Shape) -> Iterator[Shape]:
    """Every other order of the axes. Those of size 1 stay where they are."""
    axes = _long_axes(shape)
    if len(axes) <= _MOST_AXES:
        for moved in list(permutations(axes))[1:]:
            yield tuple(dict(zip(axes, moved)).get(axis, axis) for axis in range(len(shape)))


def _transposed_runs(array: Array, order: Shape) -> Array:
    return array.transpose(0, *(axis + 1 for axis in order))


def _layout_name(shape: Shape, order: Shape) -> str:
    axes = _long_axes(shape)
    moved = [order[axis] for axis in axes]
    if len(axes) in (3, 4):
        *batch, a, b, c = axes
        return {(*batch, b, c, a): _CHANNELS_LAST, (*batch, c, a, b): _CHANNELS_FIRST}.get(tuple(moved), "")
    return ""


def transposed(evidence: Evidence) -> Iterator[Cause]:
    got, want, floor = evidence.got, evidence.want, evidence.floor.max()
    runs, shape = len(want), want.shape[1:]
    step = evidence.step
    if not evidence.telling(1):
        return
    if step.errors is None and evidence.agrees(got):
        yield Cause("shape", "only the shape differs: the values are the same, in the same order")

    def holds(source: Shape, order: Shape) -> bool:
        moved = _transposed_runs(want.reshape(runs, *source), order)
        return evidence.agrees(got.reshape(moved.shape), moved, floor)

    for order in _orders(shape):
        if holds(shape, order):
            name = _layout_name(shape, order)
            text = f"transposed axes: the capture is reference.transpose{order}"
            yield Cause("transposed", f"{name}; {text}" if name else text, {"axes": order})
    for order in _orders(shape):  # the right shape, filled from data that was taken to have another
        source = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        if holds(source, order):
            text = f"transposed axes: the capture is reference.reshape{source}.transpose{order}"
            text += f", {_EITHER}" * bool(_layout_name(source, order))
            yield Cause("transposed", text, {"axes": order, "shape": source})
    if len(_long_axes(shape)) == 1:  # flat on both sides, so try every matrix
        size = math.prod(shape)
        divisors = [rows for rows in range(2, math.isqrt(size) + 1) if size % rows == 0]
        for rows in sorted({*divisors, *(size // each for each in divisors)}):
            source = (rows, size // rows)
            if holds(source, (1, 0)):
                text = f"transposed axes: the capture is reference.reshape{source}.transpose(1, 0)"
                text += f", {_EITHER}" * (3 in source)
                yield Cause("transposed", text, {"axes": (1, 0), "shape": source})


def reversed_axis(evidence: Evidence) -> Iterator[Cause]:
    got, want, floor = evidence.got, evidence.want, evidence.floor.max()
    runs, shape = len(want), want.shape[1:]
    if not evidence.telling(1):
        return

    def holds(view: Shape, axis: int) -> bool:
        flipped = np.flip(want.reshape(runs, *view), axis + 1)
        return evidence.agrees(got.reshape(flipped.shape), flipped, floor)

    channels = "reversed channels (RGB against BGR)"
    axes = _long_axes(shape)
    for axis in axes:
        if holds(shape, axis):
            what = channels if shape[axis] == 3 else "reversed order"
            yield Cause(
                "reversed", f"{what}: axis {axis} of {shape_text(shape)} runs backwards", {"axis": axis}
            )
    size = math.prod(shape)
    if len(axes) == 1 and size % 3 == 0:
        for view, axis in (((size // 3, 3), 1), ((3, size // 3), 0)):
            if holds(view, axis):
                text = f"{channels}: seen as {shape_text(view)}, axis {axis} runs backwards"
                yield Cause("reversed", text, {"axis": axis, "shape": view})


def _lags(evidence: Evidence, got: Array, want: Array) -> list[int]:
    """The shifts along the last axis but one that put every probe right, smallest first."""
    length = want.shape[2]
    reach = min(length // 2, _MOST_SHIFT)
    lags = np.delete(np.arange(-reach, reach + 1), reach)
    tested = np.zeros(len(lags), bool)
    floor = evidence.floor.max()
    for run, outer, index, inner in zip(*np.unravel_index(np.unique(evidence.probes), want.shape)):
        source = index - lags
        inside = (source >= 0) & (source < length)
        line = want[run, outer, :, inner]
        right = measure.close(
            np.asarray(got[run, outer, index, inner]), line[source % length], floor, evidence.rtol
        )
        lags, tested = lags[right | ~inside], (tested | inside)[right | ~inside]
    # A lag that no probe tests would only push the differing elements off the end.
    return sorted(map(int, lags[tested]), key=abs)[:8]


def shifted(evidence: Evidence) -> Iterator[Cause]:
    """What was shifted in at the edge may be anything, so only the overlap has to agree."""
    runs, shape = len(evidence.want), evidence.want.shape[1:]
    axes = _long_axes(shape)
    views: list[tuple[int | None, Shape]] = [
        (axis, (runs, math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))) for axis in axes
    ]
    if len(axes) > 1:
        views.insert(0, (None, (runs, 1, math.prod(shape), 1)))
    for axis, view in views:
        got, want = evidence.got.reshape(view), evidence.want.reshape(view)
        for lag in _lags(evidence, got, want):
            late, early = np.s_[:, :, abs(lag) :], np.s_[:, :, : -abs(lag)]
            kept, source = (got[late], want[early]) if lag > 0 else (got[early], want[late])
            sample = source.flat[measure.sample_positions(source.size)]
            if evidence.agrees(kept, source, evidence.floor.max()) and evidence.telling(1, view[2], sample):
                text = f"a shift: the capture is {abs(lag)} sample{'s' * (abs(lag) > 1)} "
                text += "late" if lag > 0 else "early"
                if len(axes) > 1:
                    text += (
                        " in memory order" if axis is None else f" along axis {axis} of {shape_text(shape)}"
                    )
                yield Cause("shift", text, {"shift": lag, "axis": axis})
