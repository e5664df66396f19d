"""Causes that leave the values right but in the wrong places: transposed and reversed axes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from lite.host.compare.causes import images
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import Array, Shape, shape_text

_MOST_AXES = 5  # longer than 1, to permute
# To find a layout under another fault, by correlation:
_FEWEST_VALUES = 12
_ENOUGH_VALUES = 512
_LEAST_CORRELATION = 0.4  # a flipped top bit leaves about a half
_MOST_TRIED = 3

_CHANNELS_LAST = "the capture is NHWC (channels last) and the reference is NCHW"
_CHANNELS_FIRST = "the capture is NCHW (channels first) and the reference is NHWC"


@dataclass(frozen=True)
class Layout:
    """A way to misplace elements: see them as `view`, run the axis `flip` backwards, and transpose."""

    causes: tuple[Cause, ...]
    view: Shape
    order: Shape
    flip: int | None = None
    moves_channels: bool = False  # an image's, from one end of its shape to the other

    def apply(self, runs: Array) -> Array:
        """Misplace the elements of an array that has a first axis for the run."""
        seen = runs.reshape(len(runs), *self.view)
        flipped = seen if self.flip is None else np.flip(seen, self.flip + 1)
        return flipped.transpose(0, *(axis + 1 for axis in self.order))


def long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size > 1]


def _other_orders(shape: Shape) -> Iterator[Shape]:
    """Every other order of the axes. Those of size 1 stay where they are."""
    axes = long_axes(shape)
    if len(axes) > _MOST_AXES:
        return
    for moved in list(permutations(axes))[1:]:
        sources = dict(zip(axes, moved))
        yield tuple(sources.get(axis, axis) for axis in range(len(shape)))


def _image_layouts(shape: Shape, order: Shape) -> str:
    """What a transposition is called, if it moves an image's channels from one end to the other."""
    axes = long_axes(shape)
    if len(axes) not in (3, 4):
        return ""
    *batch, first, second, third = axes
    names = {(*batch, second, third, first): _CHANNELS_LAST, (*batch, third, first, second): _CHANNELS_FIRST}
    return names.get(tuple(order[axis] for axis in axes), "")


def _transposition(shape: Shape, order: Shape) -> Layout:
    text = f"transposed axes: the capture is reference.transpose{order}"
    if name := _image_layouts(shape, order):
        text = f"{name}; {text}"
    return Layout((Cause("transposed", text, {"axes": order}),), shape, order, moves_channels=bool(name))


def _refilling(source: Shape, order: Shape, of_an_image: bool) -> Layout:
    """The right shape, filled from data that was taken to have the shape `source`."""
    text = f"transposed axes: the capture is reference.reshape{source}.transpose{order}"
    if of_an_image:
        text += ", as when NCHW and NHWC are mixed up"
    return Layout(
        (Cause("transposed", text, {"axes": order, "shape": source}),),
        source,
        order,
        moves_channels=of_an_image,
    )


def transpositions(runs: Array) -> Iterator[Layout]:
    """For a tensor with these values, which have a first axis for the run."""
    shape = runs.shape[1:]
    for order in _other_orders(shape):
        yield _transposition(shape, order)
    for order in _other_orders(shape):
        source = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        if source != shape:
            yield _refilling(source, order, of_an_image=bool(_image_layouts(source, order)))
    if len(long_axes(shape)) == 1:  # it is flat, so try every matrix
        size = math.prod(shape)
        holds_pixels = images.holds_pixels(runs)
        divisors = [rows for rows in range(2, math.isqrt(size) + 1) if size % rows == 0]
        for rows in sorted({*divisors, *(size // divisor for divisor in divisors)}):
            matrix = rows, size // rows
            yield _refilling(matrix, (1, 0), of_an_image=holds_pixels and images.COLORS in matrix)


def _reversal(runs: Array, view: Shape, axis: int) -> Layout:
    shape = runs.shape[1:]
    if images.color_axis(view) is None:
        are_colors = view[axis] == images.COLORS and images.holds_pixels(runs)
    else:
        are_colors = axis == images.color_axis(view)
    what = "reversed channels (RGB against BGR)" if are_colors else "reversed order"
    if view == shape:
        text = f"{what}: axis {axis} of {shape_text(shape)} runs backwards"
        cause = Cause("reversed", text, {"axis": axis})
    else:
        text = f"{what}: seen as {shape_text(view)}, axis {axis} runs backwards"
        cause = Cause("reversed", text, {"axis": axis, "shape": view})
    return Layout((cause,), view, tuple(range(len(view))), axis)


def reversals(runs: Array) -> Iterator[Layout]:
    shape = runs.shape[1:]
    axes = long_axes(shape)
    for axis in axes:
        yield _reversal(runs, shape, axis)
    triples, rest = divmod(math.prod(shape), images.COLORS)
    if len(axes) == 1 and triples > 1 and not rest:
        yield _reversal(runs, (triples, images.COLORS), axis=1)
        yield _reversal(runs, (images.COLORS, triples), axis=0)


def reversed_transpositions(runs: Array) -> Iterator[Layout]:
    for layout in transpositions(runs):
        for axis in long_axes(layout.view):
            causes = layout.causes + _reversal(runs, layout.view, axis).causes
            yield replace(layout, causes=causes, flip=axis)


def _causes_that_hold(evidence: Evidence, layouts: Iterable[Layout]) -> Iterator[Cause]:
    if not evidence.is_varied_enough(fitted=1):
        return
    for layout in layouts:
        moved = layout.apply(evidence.want)
        got = evidence.got.reshape(moved.shape)
        if evidence.agrees(got, moved, evidence.floor.max()) and evidence.is_nearer(got, moved):
            yield from layout.causes


def transposed(evidence: Evidence) -> Iterator[Cause]:
    if evidence.step.misshapen and evidence.is_varied_enough(fitted=1) and evidence.agrees(evidence.got):
        yield Cause("shape", "only the shape differs: the values are the same, in the same order")
    yield from _causes_that_hold(evidence, transpositions(evidence.want))


def reversed_axis(evidence: Evidence) -> Iterator[Cause]:
    return _causes_that_hold(evidence, reversals(evidence.want))


def best_correlated(evidence: Evidence) -> list[Layout]:
    """The few layouts in which the reference rises and falls most as the capture does."""
    odd_stride = math.ceil(len(evidence.positions) / _ENOUGH_VALUES) | 1
    positions = evidence.positions[::odd_stride]
    if len(positions) < _FEWEST_VALUES:
        return []
    got, want = evidence.got.flat[positions].astype(np.float64), evidence.want

    def correlation(values: Array) -> float:
        return float(np.nan_to_num(abs(np.corrcoef(got, values.flat[positions])[0, 1])))

    least = max(_LEAST_CORRELATION, correlation(want))
    layouts = [*transpositions(want), *reversals(want), *reversed_transpositions(want)]
    scored = [(correlation(layout.apply(want)), layout) for layout in layouts]
    scored.sort(key=lambda pair: -round(pair[0], ndigits=9))  # of equals, the simpler stays first
    return [layout for score, layout in scored[:_MOST_TRIED] if score > least]
