"""Causes that leave the values right but in the wrong places."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import Array, Shape, shape_text

_MOST_AXES = 5  # longer than 1, to permute
_MOST_SHIFT = 1 << 16
_COLORS = 3
# To find a layout under another fault, by correlation:
_FEWEST, _ENOUGH = 12, 512  # values
_LEAST_LIKENESS = 0.4  # a flipped top bit leaves about a half
_MOST_TRIED = 3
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


@dataclass(frozen=True)
class Layout:
    """A way to misplace elements: see them as `view`, run the axis `flip` backwards, and transpose."""

    causes: tuple[Cause, ...]
    view: Shape
    order: Shape
    flip: int | None = None

    def apply(self, runs: Array) -> Array:
        """For an array with a first axis for the run."""
        seen = runs.reshape(len(runs), *self.view)
        flipped = seen if self.flip is None else np.flip(seen, self.flip + 1)
        return flipped.transpose(0, *(axis + 1 for axis in self.order))


def _layout_name(shape: Shape, order: Shape) -> str:
    axes = _long_axes(shape)
    moved = [order[axis] for axis in axes]
    if len(axes) in (3, 4):
        *batch, a, b, c = axes
        return {(*batch, b, c, a): _CHANNELS_LAST, (*batch, c, a, b): _CHANNELS_FIRST}.get(tuple(moved), "")
    return ""


def _refilled(source: Shape, order: Shape, of_an_image: bool) -> Layout:
    text = f"transposed axes: the capture is reference.reshape{source}.transpose{order}"
    cause = Cause("transposed", text + f", {_EITHER}" * of_an_image, {"axes": order, "shape": source})
    return Layout((cause,), source, order)


def _transpositions(shape: Shape) -> Iterator[Layout]:
    for order in _orders(shape):
        name = _layout_name(shape, order)
        text = f"transposed axes: the capture is reference.transpose{order}"
        yield Layout(
            (Cause("transposed", f"{name}; {text}" if name else text, {"axes": order}),), shape, order
        )
    for order in _orders(shape):  # the right shape, filled from data that was taken to have another
        source = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        yield _refilled(source, order, bool(_layout_name(source, order)))
    if len(_long_axes(shape)) == 1:  # flat on both sides, so try every matrix
        size = math.prod(shape)
        divisors = [rows for rows in range(2, math.isqrt(size) + 1) if size % rows == 0]
        for rows in sorted({*divisors, *(size // each for each in divisors)}):
            yield _refilled((rows, size // rows), (1, 0), _COLORS in (rows, size // rows))


def _reversal(shape: Shape, view: Shape, axis: int) -> Layout:
    what = "reversed channels (RGB against BGR)" if view[axis] == _COLORS else "reversed order"
    cause = Cause("reversed", f"{what}: axis {axis} of {shape_text(shape)} runs backwards", {"axis": axis})
    if view != shape:
        text = f"{what}: seen as {shape_text(view)}, axis {axis} runs backwards"
        cause = Cause("reversed", text, {"axis": axis, "shape": view})
    return Layout((cause,), view, tuple(range(len(view))), axis)


def _reversals(shape: Shape) -> Iterator[Layout]:
    axes = _long_axes(shape)
    yield from (_reversal(shape, shape, axis) for axis in axes)
    pixels, rest = divmod(math.prod(shape), _COLORS)
    if len(axes) == 1 and not rest:
        yield _reversal(shape, (pixels, _COLORS), 1)
        yield _reversal(shape, (_COLORS, pixels), 0)


def _holding(evidence: Evidence, layouts: Iterator[Layout]) -> Iterator[Cause]:
    if evidence.telling(1):
        for layout in layouts:
            moved = layout.apply(evidence.want)
            got = evidence.got.reshape(moved.shape)
            if evidence.agrees(got, moved, evidence.floor.max()) and evidence.nearer(got, moved):
                yield from layout.causes


def transposed(evidence: Evidence) -> Iterator[Cause]:
    if evidence.step.misshapen and evidence.telling(1) and evidence.agrees(evidence.got):
        yield Cause("shape", "only the shape differs: the values are the same, in the same order")
    yield from _holding(evidence, _transpositions(evidence.want.shape[1:]))


def reversed_axis(evidence: Evidence) -> Iterator[Cause]:
    return _holding(evidence, _reversals(evidence.want.shape[1:]))


def _all_layouts(shape: Shape) -> Iterator[Layout]:
    """Each alone, and then each transposition with an axis reversed too."""
    yield from _transpositions(shape)
    yield from _reversals(shape)
    for layout in _transpositions(shape):
        for axis in _long_axes(layout.view):
            causes = layout.causes + _reversal(shape, layout.view, axis).causes
            yield replace(layout, causes=causes, flip=axis)


def likely(evidence: Evidence) -> list[Layout]:
    """The few layouts in which the reference rises and falls most as the capture does."""
    positions = evidence.positions[:: math.ceil(len(evidence.positions) / _ENOUGH) | 1]
    got = evidence.got.flat[positions].astype(np.float64)

    def likeness(want: Array) -> float:
        return float(np.nan_to_num(abs(np.corrcoef(got, want.flat[positions])[0, 1])))

    if len(positions) < _FEWEST:
        return []
    least = max(_LEAST_LIKENESS, likeness(evidence.want))
    scored = [(likeness(each.apply(evidence.want)), each) for each in _all_layouts(evidence.want.shape[1:])]
    scored.sort(key=lambda pair: -round(pair[0], 9))
    return [layout for score, layout in scored[:_MOST_TRIED] if score > least]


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
            holds = evidence.agrees(kept, source, evidence.floor.max()) and evidence.nearer(kept, source)
            if holds and evidence.telling(1, view[2], sample):
                text = f"a shift: the capture is {abs(lag)} sample{'s' * (abs(lag) > 1)} "
                text += "late" if lag > 0 else "early"
                if len(axes) > 1:
                    text += (
                        " in memory order" if axis is None else f" along axis {axis} of {shape_text(shape)}"
                    )
                yield Cause("shift", text, {"shift": lag, "axis": axis})
