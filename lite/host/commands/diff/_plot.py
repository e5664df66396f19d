"""Draw the error by step, and the first tensor that differs beside its reference."""

from __future__ import annotations

import math
import textwrap

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator, NullLocator

from lite.host._base.terminal import printable
from lite.host.commands._pictures import LARGEST, png_of
from lite.host.commands.diff._report import worst
from lite.host.compare.measure import peak
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step
from lite.host.compare.values import Array, shape_text

_COLORS = {
    "ok": "#0072b2",
    "undecided": "#e69f00",
    "differs": "#d55e00",
}  # told apart without red-green vision
_GREY = "#555555"
_MOST_LABELS = 30
_MOST_LEVEL = 7  # labels that fit without slanting
_MOST_MARKS = 100  # on a curve
_MOST_CHANNELS = 4
_SIDES = 2  # panels; a third has their difference
_MOST_POINTS = 2000  # along one axis of a picture


def _label(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else "..." + text[3 - width :]


def _errors_by_step(axes: Axes, steps: list[Step]) -> None:
    errors, allowed = np.full((2, len(steps)), np.nan)
    for index, step in enumerate(steps):
        if step.errors and step.tolerance and step.aligned:
            errors[index] = step.errors.max_abs or 0
            allowed[index] = step.tolerance.floor().max(initial=0)
            allowed[index] += step.tolerance.rtol * peak(step.aligned[1].real())
    errors, allowed = np.clip([errors, allowed], 0, LARGEST)
    shown = [height for height in (*errors, *allowed) if height > 1 / LARGEST] or [1.0]
    axes.set(yscale="log", ylim=(min(shown) / 10, max(shown) * 10), xlim=(-0.6, len(steps) - 0.4))
    axes.set_ylabel("largest absolute error")
    positions = np.arange(len(steps))
    for status, color in _COLORS.items():
        chosen = np.array([step.status == status for step in steps]) & (errors > 0)
        if chosen.any():
            axes.bar(positions[chosen], errors[chosen], 0.6, color=color, label=status)
    axes.hlines(allowed, positions - 0.4, positions + 0.4, _GREY, "dashed", label="tolerance at the peak")
    every = math.ceil(len(steps) / _MOST_LABELS)
    for index, step in enumerate(steps):
        if not errors[index] > 0 and (every == 1 or step.status != "ok"):
            word = "exact" if step.status == "ok" else step.status
            place = axes.get_xaxis_transform()
            axes.text(index, 0.04, word, transform=place, ha="center", color=_COLORS.get(step.status, _GREY))
    rotation, side = (40, "right") if len(steps) > _MOST_LEVEL else (0, "center")
    labels = [_label(step.name, 20) for step in steps[::every]]
    axes.set_xticks(positions[::every], labels, rotation=rotation, ha=side)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def _drawable(array: Array) -> Array:
    array = array.astype(np.float64)
    return np.where(np.isfinite(array), array.clip(-LARGEST, LARGEST), np.nan)


def _window(length: int, centre: int) -> slice:
    start = max(0, min(centre - _MOST_POINTS // 2, length - _MOST_POINTS))
    return slice(start, min(length, start + _MOST_POINTS))


def _planes(array: Array) -> Array:
    """A matrix: the planes of a tensor one above another, taking a short last axis as channels."""
    array = array.squeeze()
    if array.shape[2:] and array.shape[-1] <= _MOST_CHANNELS < array.shape[-3]:
        array = np.moveaxis(array, -1, -3)
    return array.reshape(-1, array.shape[-1] if array.ndim else 1)


def _thinned(matrix: Array) -> Array:
    rows, columns = (math.ceil(size / _MOST_POINTS) for size in matrix.shape)
    return matrix[::rows, ::columns]


def _pictures(panels: list[Axes], got: Array, want: Array) -> None:
    """The two sides share their colours, unless that would leave one of them blank."""
    got, want = _planes(got), _planes(want)
    pictures = [_drawable(_thinned(got)), _drawable(_thinned(want))]
    finite = [picture[np.isfinite(picture)] for picture in pictures]
    both = np.concatenate(finite)
    shared = all(side.size and np.ptp(side) * 4 >= np.ptp(both) for side in finite)
    if len(panels) > _SIDES:
        pictures.append(pictures[0] - pictures[1])
    for index, (axes, picture) in enumerate(zip(panels, pictures)):
        reach = peak(picture) or 1
        colors = matplotlib.colormaps["RdBu_r" if index == _SIDES else "viridis"].with_extremes(bad="magenta")
        rows, columns = (got if index == 0 else want).shape
        image = axes.imshow(
            picture,
            colors,
            aspect="auto",
            interpolation="nearest",
            extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
        )
        if index == _SIDES:
            image.set_clim(-reach, reach)
        elif shared:
            image.set_clim(both.min(), both.max())
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.figure.colorbar(image, ax=axes)


def _curves(panels: list[Axes], got: Array, want: Array, centre: int) -> None:
    """A long signal is shown round its first bad element."""
    windows = [_window(side.size, centre) for side in (got, want, want)]
    curves = [_drawable(side.flat[window]) for side, window in zip((got, want), windows)]
    if len(panels) > _SIDES:
        curves.append(curves[0] - curves[1])
    for axes, curve, window, color in zip(
        panels, curves, windows, (_COLORS["differs"], _COLORS["ok"], _GREY)
    ):
        positions = np.arange(window.start, window.stop)
        axes.plot(positions, curve, color=color, linewidth=1, marker="." if len(curve) <= _MOST_MARKS else "")
        for position in positions[np.isnan(curve)][:_MOST_MARKS]:
            axes.axvline(position, color="magenta", linewidth=1)
        axes.set_xlabel("element")


def _side_by_side(figure: SubFigure, step: Step) -> None:
    assert step.capture and step.reference
    sides = step.aligned if step.errors and step.aligned else (step.capture, step.reference)
    got, want = (side.real() for side in sides)
    titles = [f"capture {shape_text(step.capture.shape)}", f"reference {shape_text(step.reference.shape)}"]
    if step.errors:
        titles.append("capture - reference")
    panels = [
        figure.add_subplot(1, len(titles), index + 1, title=title) for index, title in enumerate(titles)
    ]
    if got.size and want.size and min(got.squeeze().ndim, want.squeeze().ndim) > 1:
        _pictures(panels, got, want)
    else:
        _curves(panels, got, want, int(step.errors.where[0]) if step.errors and step.errors.bad else 0)
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def as_png(comparison: Comparison) -> bytes:
    first = comparison.first

    def draw(figure: Figure) -> None:
        heights = (2, 3) if first else (1,)
        parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        axes = parts[0].add_subplot(title="Error by step")
        _errors_by_step(axes, [worst(comparison, name) for name in comparison.by_name])
        # The default labels of a log axis are mathtext.
        axes.yaxis.set_major_formatter("{x:.0e}")
        axes.yaxis.set_minor_locator(NullLocator())
        if first:
            title = f"First difference: {_label(first.name, 60)}, run {first.run}\n"
            parts[1].suptitle(title + textwrap.fill(printable(first.cause or first.description), 100))
            _side_by_side(parts[1], first.steps[0])

    with np.errstate(all="ignore"):  # NaN and inf are data here
        return png_of((9, 6.2 if first else 3), draw)
