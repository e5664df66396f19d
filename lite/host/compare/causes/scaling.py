"""Causes that multiply every value by one number, or add one to it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import whole

_SCALES = (255, 256, 127, 127.5, 128, 32767, 32768, 65535, 65536, 1000, 2, 16, -1)
_OFFSETS = (128, 127, 127.5, 256, 32768, 1, 0.5)
# (scale, offset) of the capture against the reference: what that usually means
_SUSPECTS: dict[tuple[float, float], str] = {
    (255, 0): "the capture is 0..255 where the reference is 0..1 (not divided by 255)",
    (1 / 255, 0): "the capture is 0..1 where the reference is 0..255 (divided by 255 once too often)",
    (0.5, 0.5): "the capture is scaled to 0..1 where the reference is -1..1",
    (2, -1): "the capture is scaled to -1..1 where the reference is 0..1",
    (127.5, 127.5): "the capture is 0..255 where the reference is -1..1",
    (1 / 127.5, -1): "the capture is -1..1 where the reference is 0..255",
    (128, 128): "the capture is 0..255 where the reference is -1..1",
    (255, -128): "the capture is -128..127 where the reference is 0..1 (not dequantized)",
    (1, 128): "128 was not subtracted (uint8 against int8)",
    (1, -128): "128 was subtracted once too often (int8 against uint8)",
    (255 / 256, 0): "divided by 256 instead of 255",
    (256 / 255, 0): "divided by 255 instead of 256",
    (32768, 0): "16-bit samples were not divided by 32768",
    (-1, 0): "the sign is flipped",
}
_ROUNDING_STEPS = 4  # allowed to integers that turn out to be quantized
_LEAST_SPAN = 32  # of such integers, or rounding could explain anything


def _line(evidence: Evidence) -> tuple[float, float]:
    """The scale and offset that fit the sample best, by least squares."""
    got, want = evidence.got_sample, evidence.want_sample
    centered = want - want.mean()
    scale = (centered * (got - got.mean())).sum() / np.square(centered).sum()
    return float(scale), float(got.mean() - scale * want.mean())


def _undoes(evidence: Evidence, scale: float, offset: float, fitted: int, floor: float | None = None) -> bool:
    """Whether the capture is `scale * reference + offset`."""
    if not scale or not math.isfinite(scale + offset):
        return False
    floor = floor or evidence.floor_once_divided(scale)
    undone = (evidence.got_sample - offset) / scale
    largest = measure.peak(evidence.want_sample)
    allowed = np.maximum(evidence.floor if floor is None else floor, largest * 2.0**-50)
    if not measure.close(undone, evidence.want_sample, allowed.max(), evidence.rtol).all():
        return False
    if not (evidence.explains_error(undone, scale, fitted) and evidence.telling(fitted, floor=floor)):
        return False
    restored = np.subtract(evidence.got, offset, dtype=np.float64)
    restored /= scale
    return evidence.agrees(restored, floor=allowed)


def _dequantizing(scale: float, zero_point: float) -> Cause:
    moved = f"(capture {'+' if zero_point < 0 else '-'} {abs(zero_point):.4g})" if zero_point else "capture"
    text = f"not dequantized: the capture holds raw integers, and the reference is {scale:.4g} * {moved}"
    return Cause("not_dequantized", text, {"scale": scale, "zero_point": zero_point + 0.0})


def _not_dequantized(evidence: Evidence) -> Iterator[Cause]:
    got, want, reference = evidence.got_sample, evidence.want_sample, evidence.reference
    if evidence.capture.quantized or not whole(got):
        return
    if reference.scale is not None and evidence.telling(0):  # the reference knows what they would mean
        if evidence.agrees(replace(reference, stored=evidence.got).real()):
            if np.ptp(reference.scale) or np.ptp(reference.zero_point):
                yield Cause(
                    "not_dequantized", "not dequantized: the capture holds the reference's raw integers"
                )
            else:
                yield _dequantizing(float(reference.scale.flat[0]), float(reference.zero_point.flat[0]))
    slope, offset = _line(evidence)
    if slope > 0 and np.ptp(got) >= _LEAST_SPAN and not whole(want):
        for zero_point in (float(np.round(offset)), offset):
            if _undoes(evidence, slope, zero_point, 2, _ROUNDING_STEPS / slope):
                yield _dequantizing(1 / slope, zero_point)


def _affine_cause(evidence: Evidence, scale: float, offset: float) -> Cause:
    formula = "reference"
    if scale != 1:
        divided = 0 < 2 * scale < 1 and math.isclose(1 / scale, round(2 / scale) / 2, rel_tol=1e-6)
        formula = f"reference / {1 / scale:.6g}" if divided else f"{scale:.6g} * reference"
    if offset:
        formula += f" {'-' if offset < 0 else '+'} {abs(offset):.6g}"
    kind = "_and_".join(["scale"] * (scale != 1) + ["offset"] * (offset != 0))
    text = f"a constant {kind.replace('_', ' ')}: capture = {formula}"
    step = evidence.common_step()
    if (scale, offset) in _SUSPECTS:
        text += f"; {_SUSPECTS[scale, offset]}"
    elif scale == 1 and step:
        text += f"; that is {offset / step:.0f} quantization steps, so check the zero point"
    return Cause(kind, text, {"scale": scale, "offset": offset})


def affine(evidence: Evidence) -> Iterator[Cause]:
    """Prefer a usual suspect to fitted numbers, and one fitted number to two."""
    got, want = evidence.got_sample, evidence.want_sample
    # Past 2**50, arithmetic in float64 could make unequal integers agree.
    if len(want) <= 1 or (not evidence.rtol and max(measure.peak(got), measure.peak(want)) > 2**50):
        return
    step = evidence.common_step()
    offsets = _OFFSETS if step is None else (128 * step, *_OFFSETS)
    named = [
        *_SUSPECTS,
        *((scale**power, 0.0) for scale in _SCALES for power in (1, -1)),
        *((1.0, sign * offset) for offset in offsets for sign in (1, -1)),
    ]
    named.sort(key=lambda guess: np.square((got - guess[1]) / guess[0] - want).sum())
    fits = [(1.0, float((got - want).mean()), 1), (float((got * want).sum() / (want * want).sum()), 0.0, 1)]
    fits.append((*_line(evidence), 2))
    # A suspect must fit about as well as the best line, or a loose tolerance would let it stand in for that.
    slope, offset, _ = fits[-1]
    least = np.square(got - slope * want - offset).sum() + np.square(got * 1e-6).sum()
    slack = 1.5 + 30 / len(want)

    def first_of(guesses: Sequence[tuple[float, float, int]]) -> Iterator[Cause]:
        for scale, offset, fitted in guesses:
            fits_well = np.square(got - scale * want - offset).sum() <= slack * least
            if fits_well and _undoes(evidence, scale, offset, fitted):
                yield _affine_cause(evidence, float(scale), float(offset))

    yield from first_of([(*named[0], 0)])
    yield from _not_dequantized(evidence)
    yield from first_of(fits)
