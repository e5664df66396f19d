"""Causes that move values along an axis: a shift, and features in another order."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes import chance
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.causes.layout import long_axes
from lite.host.compare.values import Array, Shape, shape_text
from lite.host.compare.wording import counted, listing

_LONGEST_SHIFT = 1 << 16
_MOST_SHIFTS = 8  # to try on every value
_MOST_FEATURES = 2048  # to find an order for
_VALUES_TO_MATCH = 32  # of each feature
_LONGEST_ORDER = 16  # that is written out


def _views(shape: Shape) -> Iterator[tuple[int | None, Shape]]:
    """Each axis, with the shape as (what is before it, the axis, what is after it). None is memory order."""
    axes = long_axes(shape)
    if len(axes) > 1:
        yield None, (1, math.prod(shape), 1)
    for axis in axes:
        yield axis, (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def _along(axis: int | None, shape: Shape) -> str:
    if len(long_axes(shape)) == 1:
        return ""
    return " in memory order" if axis is None else f" along axis {axis} of {shape_text(shape)}"


def _lags(evidence: Evidence, got: Array, want: Array) -> list[int]:
    """The shifts along the last axis but one that put every probe right, smallest first."""
    length = want.shape[2]
    reach = min(length // 2, _LONGEST_SHIFT)
    lags = np.delete(np.arange(-reach, reach + 1), reach)
    tested = np.zeros(len(lags), bool)
    floor = evidence.floor.max()
    for run, outer, index, inner in zip(*np.unravel_index(np.unique(evidence.probes), want.shape)):
        sources = index - lags
        inside = (sources >= 0) & (sources < length)
        probe = np.asarray(got[run, outer, index, inner])
        right = measure.close(probe, want[run, outer, sources % length, inner], floor, evidence.rtol)
        possible = right | ~inside
        lags, tested = lags[possible], (tested | inside)[possible]
    # A lag that no probe tests would only push the differing elements off the end.
    return sorted(map(int, lags[tested]), key=abs)[:_MOST_SHIFTS]


def _is_shift(evidence: Evidence, got: Array, want: Array, lag: int) -> bool:
    """What was shifted in at the edge may be anything, so only the overlap has to agree."""
    tail, head = np.s_[:, :, abs(lag) :], np.s_[:, :, : -abs(lag)]
    kept, source = (got[tail], want[head]) if lag > 0 else (got[head], want[tail])
    sample = source.flat[measure.sample_positions(source.size)]
    return (
        evidence.agrees(kept, source, evidence.floor.max())
        and evidence.is_nearer(kept, source)
        and evidence.is_varied_enough(fitted=1, choices=want.shape[2], values=sample)
    )


def shifted(evidence: Evidence) -> Iterator[Cause]:
    shape = evidence.want.shape[1:]
    for axis, view in _views(shape):
        got, want = evidence.got.reshape(-1, *view), evidence.want.reshape(-1, *view)
        for lag in _lags(evidence, got, want):
            if _is_shift(evidence, got, want, lag):
                direction = "late" if lag > 0 else "early"
                text = f"a shift: the capture is {counted(abs(lag), 'sample')} {direction}"
                yield Cause("shift", text + _along(axis, shape), {"shift": lag, "axis": axis})


def _as_columns(array: Array, view: Shape) -> Array:
    """A matrix with a column for each index of the view's axis."""
    return np.moveaxis(array.reshape(-1, *view), 2, -1).reshape(-1, view[1])


def _matching_order(evidence: Evidence, got: Array, want: Array) -> Array | None:
    """For each column of `got`, the one of `want` that has its values. One that is right stays."""
    floor = evidence.floor.max()
    order = np.arange(got.shape[1])
    misplaced = order[~measure.close(got, want, floor, evidence.rtol).all(axis=0)]
    rows = np.unique(np.linspace(0, len(got) - 1, _VALUES_TO_MATCH).astype(int))
    got, want = got[rows].astype(np.float64), want[rows].astype(np.float64)
    free = misplaced
    for column in misplaced:
        nearest = np.abs(want[:, free] - got[:, [column]]).sum(axis=0).argmin()
        order[column] = free[nearest]
        if not measure.close(got[:, column], want[:, order[column]], floor, evidence.rtol).all():
            return None
        free = np.delete(free, nearest)
    return order


def _is_beyond_chance(evidence: Evidence, got: Array, want: Array, order: Array) -> bool:
    """Any values can be put in an order that fits them roughly, so each that moves costs evidence."""
    moved = np.flatnonzero(order != np.arange(len(order)))
    if not moved.size:
        return False
    got, want = got[:, moved], want[:, moved]
    tolerance = evidence.floor.max() + evidence.rtol * np.abs(got, dtype=np.float64)
    units = np.where(tolerance > 0, 2 * tolerance, 1.0)
    sample = measure.sample_positions(len(got))[:_MOST_FEATURES]
    earned = sum(chance.surprise(list(got[sample]), list(want[sample]), list(units[sample]), limits=[0]))
    return earned >= chance.bits_needed(math.perm(len(order), len(moved)))


def _describe_order(order: list[int]) -> str:
    if len(order) <= _LONGEST_ORDER:
        return f"the capture has the reference's values in the order {', '.join(map(str, order))}"
    moves = [f"[{source}] at [{place}]" for place, source in enumerate(order) if source != place]
    return f"the capture has the reference's {listing(moves)}"


def _are_probes_on_their_axis(evidence: Evidence, view: Shape) -> bool:
    """Whether values that differ are elsewhere along the view's axis. It spares most of the work."""
    got, want = evidence.got.reshape(-1, *view), evidence.want.reshape(-1, *view)
    for run, outer, index, inner in zip(*np.unravel_index(evidence.probes, want.shape)):
        probe = np.asarray(got[run, outer, index, inner])
        if not measure.close(probe, want[run, outer, :, inner], evidence.floor.max(), evidence.rtol).any():
            return False
    return True


def permuted(evidence: Evidence) -> Iterator[Cause]:
    """The same order must hold in every run, and for every index of the other axes."""
    shape = evidence.want.shape[1:]
    for axis, view in sorted(_views(shape), key=lambda pair: pair[0] is None):
        if view[1] > _MOST_FEATURES or not _are_probes_on_their_axis(evidence, view):
            continue
        got, want = _as_columns(evidence.got, view), _as_columns(evidence.want, view)
        order = _matching_order(evidence, got, want)
        if order is None or not evidence.agrees(got, want[:, order], evidence.floor.max()):
            continue
        if _is_beyond_chance(evidence, got, want, order):
            text = f"permuted{_along(axis, shape)}: {_describe_order(order.tolist())}"
            yield Cause("permuted", text, {"order": order.tolist(), "axis": axis})
