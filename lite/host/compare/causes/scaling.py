"""Causes that multiply every value by one number, or add one to it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes.curves import LOGARITHMS
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import whole


class Line(NamedTuple):
    """The capture is `scale * reference + offset`."""

    scale: float
    offset: float

    @property
    def kind(self) -> str:
        if self.scale == 1:
            return "offset"
        return "scale_and_offset" if self.offset else "scale"

    @property
    def facts(self) -> dict[str, float]:
        """The scale and the offset, for the JSON report."""
        return {"scale": float(self.scale), "offset": float(self.offset)}


USUAL_MISTAKES = {
    Line(scale=255, offset=0): "{got} is 0..255 where {want} is 0..1 (not divided by 255)",
    Line(scale=1 / 255, offset=0): "{got} is 0..1 where {want} is 0..255 (divided by 255 once too often)",
    Line(scale=0.5, offset=0.5): "{got} is scaled to 0..1 where {want} is -1..1",
    Line(scale=2, offset=-1): "{got} is scaled to -1..1 where {want} is 0..1",
    Line(scale=127.5, offset=127.5): "{got} is 0..255 where {want} is -1..1",
    Line(scale=1 / 127.5, offset=-1): "{got} is -1..1 where {want} is 0..255",
    Line(scale=128, offset=128): "{got} is 0..255 where {want} is -1..1",
    Line(scale=255, offset=-128): "{got} is -128..127 where {want} is 0..1 (not dequantized)",
    Line(scale=1, offset=128): "128 was not subtracted (uint8 against int8)",
    Line(scale=1, offset=-128): "128 was subtracted once too often (int8 against uint8)",
    Line(scale=255 / 256, offset=0): "divided by 256 instead of 255",
    Line(scale=256 / 255, offset=0): "divided by 255 instead of 256",
    Line(scale=32768, offset=0): "16-bit samples were not divided by 32768",
    Line(scale=1 / 32768, offset=0): "16-bit samples were divided by 32768 once too often",
    Line(scale=-1, offset=0): "the sign is flipped",
}
_MEANINGS = {
    **USUAL_MISTAKES,
    **{
        Line(LOGARITHMS[used] / LOGARITHMS[right], 0): f"{{got}} has {used} where {{want}} has {right}"
        for used, right in permutations(LOGARITHMS, 2)
        if not (used.endswith("log10") and right.endswith("log10"))  # a factor of 2 or 10 may be anything
    },
}
_ROUND_SCALES = (255, 256, 127, 127.5, 128, 32767, 32768, 65535, 65536, 1000, 2, 16, -1)
_ROUND_OFFSETS = (128, 127, 127.5, 256, 32768, 1, 0.5)
_ROUNDING_STEPS = 4  # allowed to integers that turn out to be quantized
_LEAST_RANGE = 32  # of such integers, or rounding could explain anything
_EXACT_IN_FLOAT64 = 2.0**50  # past this, arithmetic in float64 could make unequal integers agree
_FLOAT32_NOISE = 1e-6


def _best_line(evidence: Evidence) -> Line:
    """The line that fits the sample best, by least squares."""
    got, want = evidence.got_sample, evidence.want_sample
    centered = want - want.mean()
    scale = (centered * (got - got.mean())).sum() / np.square(centered).sum()
    return Line(float(scale), float(got.mean() - scale * want.mean()))


def _holds(evidence: Evidence, line: Line, fitted: int, floor: float | None = None) -> bool:
    """Whether the capture is on a line, of whose two numbers `fitted` were taken from the data."""
    scale, offset = line
    if not scale or not math.isfinite(scale + offset):
        return False
    floor = floor or evidence.floor_once_divided(scale)
    least_floor = measure.peak(evidence.want_sample) / _EXACT_IN_FLOAT64
    allowed = np.maximum(evidence.floor if floor is None else floor, least_floor)

    undone_sample = (evidence.got_sample - offset) / scale
    if not measure.close(undone_sample, evidence.want_sample, allowed.max(), evidence.rtol).all():
        return False
    if not evidence.explains_error(undone_sample, scale, fitted):
        return False
    if not evidence.is_varied_enough(fitted, floor=floor):
        return False
    undone = np.subtract(evidence.got, offset, dtype=np.float64)
    undone /= scale
    return evidence.agrees(undone, floor=allowed)


def _plus(number: float, spec: str) -> str:
    """Such as ` + 3` or ` - 3`."""
    return f" {'-' if number < 0 else '+'} {abs(number):{spec}}"


def _raw_integers_cause(scale: float, zero_point: float) -> Cause:
    centered = f"(capture{_plus(-zero_point, '.4g')})" if zero_point else "capture"
    text = f"not dequantized: the capture holds raw integers, and the reference is {scale:.4g} * {centered}"
    return Cause("not_dequantized", text, {"scale": scale, "zero_point": zero_point or 0.0})


def _not_dequantized(evidence: Evidence) -> Iterator[Cause]:
    got, want, reference = evidence.got_sample, evidence.want_sample, evidence.reference
    if evidence.capture.quantized or not whole(got):
        return
    if reference.scale is not None and evidence.is_varied_enough(fitted=0):
        if evidence.agrees(replace(reference, stored=evidence.got).real()):
            if np.ptp(reference.scale) or np.ptp(reference.zero_point):
                text = "not dequantized: the capture holds the reference's raw integers"
                yield Cause("not_dequantized", text)
            else:
                yield _raw_integers_cause(float(reference.scale.flat[0]), float(reference.zero_point.flat[0]))
    slope, offset = _best_line(evidence)
    if slope > 0 and np.ptp(got) >= _LEAST_RANGE and not whole(want):
        for zero_point in float(np.round(offset)), offset:
            if _holds(evidence, Line(slope, zero_point), fitted=2, floor=_ROUNDING_STEPS / slope):
                yield _raw_integers_cause(1 / slope, zero_point)


def formula(line: Line, name: str) -> str:
    """Such as `255 * name - 128`."""
    scale, offset = line
    if scale == 1:
        product = name
    elif 0 < 2 * scale < 1 and math.isclose(2 / scale, round(2 / scale), rel_tol=1e-6):
        product = f"{name} / {1 / scale:.6g}"
    else:
        product = f"{scale:.6g} * {name}"
    return product + _plus(offset, ".6g") if offset else product


def _line_cause(line: Line, step: float | None) -> Cause:
    """`step` is the quantization step, if there is one."""
    text = f"a constant {line.kind.replace('_', ' ')}: capture = {formula(line, 'reference')}"
    if line in _MEANINGS:
        text += "; " + _MEANINGS[line].format(got="the capture", want="the reference")
    elif line.scale == 1 and step:
        text += f"; that is {line.offset / step:.0f} quantization steps, so check the zero point"
    return Cause(line.kind, text, line.facts)


def _nearest_usual_line(evidence: Evidence) -> Line:
    got, want, step = evidence.got_sample, evidence.want_sample, evidence.common_step()
    offsets: Sequence[float] = _ROUND_OFFSETS if step is None else (128 * step, *_ROUND_OFFSETS)
    lines = [
        *_MEANINGS,
        *(Line(scale**power, 0.0) for scale in _ROUND_SCALES for power in (1, -1)),
        *(Line(1.0, sign * offset) for offset in offsets for sign in (1, -1)),
    ]
    return min(lines, key=lambda line: float(np.square((got - line.offset) / line.scale - want).sum()))


def affine(evidence: Evidence) -> Iterator[Cause]:
    """Prefer round numbers to fitted ones, and one fitted number to two."""
    got, want = evidence.got_sample, evidence.want_sample
    too_large = not evidence.rtol and max(measure.peak(got), measure.peak(want)) > _EXACT_IN_FLOAT64
    if len(want) <= 1 or too_large:
        return

    def squared_error(line: Line) -> float:
        return float(np.square(got - line.scale * want - line.offset).sum())

    # A line must fit about as well as the best, or a loose tolerance would let it stand in for that.
    best = _best_line(evidence)
    slack = 1.5 + 30 / len(want)
    most_error = slack * (squared_error(best) + np.square(got * _FLOAT32_NOISE).sum())

    def if_it_holds(line: Line, fitted: int) -> Iterator[Cause]:
        if squared_error(line) <= most_error and _holds(evidence, line, fitted):
            yield _line_cause(line, evidence.common_step())

    yield from if_it_holds(_nearest_usual_line(evidence), fitted=0)
    yield from _not_dequantized(evidence)
    yield from if_it_holds(Line(1.0, float((got - want).mean())), fitted=1)
    yield from if_it_holds(Line(float((got * want).sum() / (want * want).sum()), 0.0), fitted=1)
    yield from if_it_holds(best, fitted=2)
