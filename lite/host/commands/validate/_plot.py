"""Draw the confusion matrix, and each sample's error and latency."""

from __future__ import annotations

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from lite.host._base.tables import shorten
from lite.host._base.terminal import printable
from lite.host.commands._pictures import LARGEST, png_of
from lite.host.commands.validate._classes import Classes
from lite.host.commands.validate._report import verdict
from lite.host.commands.validate._summary import Summary
from lite.host.models.network import Array

_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#555555"  # told apart without red-green vision
_MOST_NUMBERED = 20  # classes whose counts fit in their cells
_LONGEST_NAME = 16  # of a class
_WIDTH = 130  # characters of a line of the title


def _confusion(axes: Axes, classes: Classes, counts: Array) -> None:
    """Right answers are blue and wrong ones red, so that one mistake shows beside a thousand hits."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    depths = np.where(counts, 0.25 + 0.75 * shares, 0)
    axes.imshow(np.where(np.eye(len(counts)), depths, -depths), cmap="RdBu", vmin=-1.2, vmax=1.2)
    board, reference = classes.accuracy(classes.board), classes.accuracy(classes.reference)
    axes.set_title(f"Accuracy {board:.1%} (reference {reference:.1%})")
    axes.set(xlabel="the board's class", ylabel="label")
    every = math.ceil(len(counts) / _MOST_NUMBERED)
    names = [shorten(printable(str(name)), _LONGEST_NAME) for name in classes.names[::every]]
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(range(0, len(counts), every), names)
    if isinstance(classes.names[0], str):
        axes.tick_params("x", labelrotation=45)
    if every == 1:
        for row, column in np.argwhere(counts):
            color = "white" if 2 * shares[row, column] > 1 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color)


def _errors(axes: Axes, summary: Summary) -> None:
    errors = summary.errors.worst
    drawable = errors[(errors > 0) & (errors < LARGEST)]
    if summary.errors.steps is None and drawable.size:
        low, high = drawable.min() / 10, drawable.max() * 10
        axes.set(yscale="log", ylim=(low, high))
        axes.yaxis.set_major_formatter("{x:.0e}")  # the default is mathtext
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        low, high = 0, drawable.max(initial=0) * 1.2 or 1
        axes.set_ylim(low, high)
    shown = np.clip(errors, low, high)  # zero lies on the lower edge, and inf on the upper
    near_ties = set(summary.near_ties)
    differing = set(summary.differing) - near_ties
    others = set(range(summary.samples)) - differing - near_ties
    agreeing = others & summary.agreeing if summary.plan.values_count else others
    for label, samples, style, color in (
        ("agrees", agreeing, ".", _BLUE),
        ("near tie", near_ties, "D", _GREY),
        ("undecided", others - agreeing, "+", _GREY),
        ("differs", differing, "x", _ORANGE),
    ):
        if chosen := sorted(samples):
            axes.plot(chosen, shown[chosen], style, color=color, markersize=4, label=label, clip_on=False)
    axes.set(title="Error of the output", ylabel="largest absolute error")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _latencies(axes: Axes, times: Array) -> None:
    axes.plot(times, ".", color=_BLUE, markersize=4)
    axes.axhline(float(np.median(times)), color=_GREY, linestyle="dashed", linewidth=1, label="median")
    axes.set_title(f"Latency: median {np.median(times):,.3f} ms, worst {times.max():,.3f} ms")
    axes.set(xlabel="sample", ylabel="ms", ylim=(0, times.max() * 1.15 or 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def as_png(summary: Summary) -> bytes:
    classes = summary.classes
    counts = classes.confusion() if classes else None
    lines = (
        textwrap.shorten(printable(line), _WIDTH, placeholder=" ...")
        for line in (summary.title, *verdict(summary))
    )

    def draw(figure: Figure) -> None:
        figure.suptitle("\n".join(lines), x=0.01, ha="left")
        grid = figure.add_gridspec(2, 1 if counts is None else 2)
        if classes and counts is not None:
            _confusion(figure.add_subplot(grid[:, 0]), classes, counts)
        _errors(upper := figure.add_subplot(grid[0, -1]), summary)
        _latencies(figure.add_subplot(grid[1, -1], sharex=upper), summary.milliseconds)

    return png_of((11, 5.5), draw)
