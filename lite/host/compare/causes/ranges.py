"""Causes that come from the width of a type: misread bits, overflow and clipping."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lite.host.compare.causes import images
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import Array, whole

_NATURAL_LIMITS = (0, 1, 6, 127, 128, 255, 32767, 32768, 65504, 65535)  # in magnitude
_BY_CHANCE = 2  # values that may have anything in common
_READING_BYTES = 2  # of a sensor's reading
_NEARLY_WHOLE = 0.01
_WIDENINGS = (  # a reading's type, and what it was divided by
    *((np.int16, divisor) for divisor in (1, 32768, 32767)),
    *((np.uint16, divisor) for divisor in (1, 65536, 65535)),
)
_MOST_OF_PERIOD = 1 / 32  # with a wider tolerance, any value is near enough to some multiple of a period

SWAPPED_RGB565 = Cause(
    "swapped_bytes",
    "swapped bytes: the 16-bit RGB565 words were unpacked in the wrong byte order",
    {"bytes": 2},
)


def _agrees_if_stored(evidence: Evidence, stored: Array) -> bool:
    """Whether the capture agrees if these are the elements that it stores."""
    real = replace(evidence.capture, stored=stored).real()
    return evidence.agrees(real) and evidence.is_varied_enough(fitted=0)


def _was_zeroed(evidence: Evidence) -> bool:
    """Whether what differs was just wiped: 0 is also where the top of a range lands when it wraps round."""
    probes = evidence.probes
    if len(np.unique(probes)) <= _BY_CHANCE:
        return False
    return not (evidence.capture.stored.flat[probes].any() and evidence.got.flat[probes].any())


def _jumped(evidence: Evidence, jump: float) -> Array:
    """Which of the capture's values lie on the side of those that have jumped."""
    got, want, bad = evidence.got_sample, evidence.want_sample, evidence.bad_sample
    if bad.all():
        threshold = (want.min() + want.max() + jump) / 2
    elif jump > 0:
        threshold = (got[bad].min() + got[~bad].max()) / 2
    else:
        threshold = (got[bad].max() + got[~bad].min()) / 2
    return np.asarray(evidence.got > threshold if jump > 0 else evidence.got < threshold)


def misread_sign(evidence: Evidence) -> Iterator[Cause]:
    """The values on one side of a threshold have all jumped by the type's range, in whatever units."""
    got, want, bad = evidence.got_sample, evidence.want_sample, evidence.bad_sample
    if not bad.any() or _was_zeroed(evidence):
        return
    step = evidence.common_step() or 1.0
    typical = float(np.median((got - want)[bad]))
    type_ranges = [math.copysign(2.0**bits * step, typical) for bits in (8, 16, 32)]
    jumps = list(type_ranges)
    if len(np.unique(want[bad])) > _BY_CHANCE and not bad.all():
        jumps.append(typical)  # the integers were scaled after the misreading
    for jump in jumps:
        if abs(jump) <= np.ptp(want) or not math.isclose(jump, typical, rel_tol=0.05):
            continue
        undone = evidence.got - np.where(_jumped(evidence, jump), jump, 0.0)
        if evidence.agrees(undone) and evidence.is_varied_enough(fitted=0 if jump in type_ranges else 1):
            if jump > 0:
                text = f"signed read as unsigned: the negative values are {jump:.6g} too high"
            else:
                text = f"unsigned read as signed, or an overflow: the largest values are {-jump:.6g} too low"
            yield Cause("signedness", text, {"jump": jump})


def truncated(evidence: Evidence) -> Iterator[Cause]:
    """The capture has whole numbers where the reference has fractions."""
    got, want = evidence.got, evidence.want
    if evidence.capture.quantized or not whole(evidence.got_sample) or whole(evidence.want_sample):
        return
    allowed = evidence.floor + evidence.rtol * np.abs(want)
    # A value within the tolerance of a whole number may have been on either side of it.
    for cut, how in (np.trunc, "cut to integers, as by int()"), (np.floor, "rounded down to integers"):
        fits = np.all((cut(want - allowed) <= got) & (got <= cut(want + allowed)))
        if fits and evidence.is_varied_enough(fitted=0, values=evidence.got_sample, floor=0.25):
            yield Cause("truncated", f"truncated: the values were {how}; keep them in floats")


def flip_top_bit(stored: Array) -> Array:
    """What copying bytes between uint8 and int8 does, where 128 should have been added or subtracted."""
    return np.asarray((stored.view(np.uint8) ^ 0x80).view(stored.dtype))


def flipped_top_bit(evidence: Evidence) -> Iterator[Cause]:
    capture = evidence.capture
    if capture.dtype in ("int8", "uint8") and _agrees_if_stored(evidence, flip_top_bit(capture.stored)):
        text = "an offset of 128 that wraps round: bytes were copied between uint8 and int8 without it"
        yield Cause("offset", text, {"offset": 128, "wraps": True})


def overflowed(evidence: Evidence) -> Iterator[Cause]:
    capture = evidence.capture
    can_wrap = capture.dtype in ("int8", "uint8", "int16", "uint16", "int32", "uint32")
    if not can_wrap or _was_zeroed(evidence):
        return
    scale = 1.0 if capture.scale is None else capture.scale
    period = scale * 256.0**capture.stored.itemsize
    turns = np.round((evidence.want - evidence.got.astype(np.float32)) / period)
    floor = np.minimum(evidence.floor, period * _MOST_OF_PERIOD)
    unwrapped = evidence.got + turns * period
    # The type's largest value is a step from its least once wrapped, and is also where values saturate.
    wrapped = capture.stored[turns != 0]
    if np.any(wrapped != capture.limits()[1]) and evidence.agrees(unwrapped, floor=floor):
        if evidence.is_varied_enough(fitted=0, values=evidence.got_sample):
            yield Cause("overflow", f"overflow: values past the range of {capture.dtype} wrapped round")


def swapped_bytes_cause(size: int) -> Cause:
    text = f"swapped bytes: {8 * size}-bit values were read in the wrong byte order"
    return Cause("swapped_bytes", text, {"bytes": size})


def _unswapped(evidence: Evidence) -> Iterator[tuple[int, Array]]:
    """For each size that the values may have had when they were swapped, the elements without that."""
    stored = evidence.capture.stored
    if evidence.capture.dtype == "bfloat16":  # held as the top half of a float32
        yield _READING_BYTES, (stored.view(np.uint32).byteswap() << 16).view(np.float32)
    elif stored.itemsize > 1:
        yield stored.itemsize, stored.byteswap()
    if stored.itemsize <= _READING_BYTES or not evidence.got_sample.size:
        return
    for reading_type, divisor in _WIDENINGS:  # 16-bit readings, perhaps brought to -1..1 or 0..1
        sample = evidence.got_sample * divisor
        if np.abs(sample - np.round(sample)).max() < _NEARLY_WHOLE:
            widened = np.round(stored * float(divisor))
            readings = widened.astype(reading_type)
            if np.array_equal(readings, widened):
                yield _READING_BYTES, readings.byteswap() / divisor


def swapped_bytes(evidence: Evidence) -> Iterator[Cause]:
    for size, stored in _unswapped(evidence):
        if _agrees_if_stored(evidence, stored):
            yield swapped_bytes_cause(size)


def swapped_rgb565(evidence: Evidence) -> Iterator[Cause]:
    """A camera's words were unpacked in the wrong byte order. Packing both sides again shows that."""
    got, want = evidence.capture.stored, evidence.reference.stored
    axis = images.color_axis(want.shape[1:])
    got_range, want_range = images.pixel_range(got), images.pixel_range(want)
    if got_range is None or want_range is None or want[0].size % images.COLORS:
        return
    if axis is not None:
        got, want = np.moveaxis(got, axis + 1, -1), np.moveaxis(want, axis + 1, -1)
    got_pixels = got_range.to_pixels(got).reshape(-1, images.COLORS)
    want_pixels = want_range.to_pixels(want).reshape(-1, images.COLORS)
    for colors in np.s_[:, :], np.s_[:, ::-1]:  # RGB and BGR
        got_words, want_words = (
            images.pack_rgb565(got_pixels[colors]),
            images.pack_rgb565(want_pixels[colors]),
        )
        changed = want_words[got_words != want_words]
        if np.array_equal(got_words.byteswap(), want_words):
            if evidence.is_varied_enough(fitted=0, values=changed, floor=0):
                yield SWAPPED_RGB565


def _clip(array: Array, limits: dict[str, float]) -> Array:
    low, high = np.array([limits.get("low", -math.inf), limits.get("high", math.inf)])
    return np.clip(array, low, high)


def _limits(evidence: Evidence, clipped: Array, free: Array, natural: Sequence[float]) -> dict[str, float]:
    """The ends of `clipped` that `free` passes. One or two values may lie at an end by chance."""
    limits: dict[str, float] = {}
    floor = float(evidence.floor.max())
    for name, limit, sign in ("low", float(clipped.min()), -1), ("high", float(clipped.max()), 1):
        beyond = sign * (free - limit) > floor + evidence.rtol * abs(limit)
        is_natural = any(math.isclose(abs(limit), abs(usual), rel_tol=1e-6) for usual in natural)
        is_shared = len(np.unique(free[beyond & (clipped == limit)])) > _BY_CHANCE
        if beyond.any() and (is_natural or is_shared):
            limits[name] = limit
    # Noise a little past the tolerance can lie all on one side of a limit, but is as large within it.
    error_left = np.abs(_clip(free, limits) - clipped).max()
    return limits if 2 * error_left <= np.abs(free - clipped).max() else {}


def _natural_limits(evidence: Evidence) -> list[float]:
    """Where values are commonly clipped, and the ends of a quantized capture's range."""
    capture, step = evidence.capture, evidence.common_step()
    limits: list[float] = list(_NATURAL_LIMITS)
    if capture.quantized and step:
        ends, zero_point = np.iinfo(capture.stored.dtype), float(capture.zero_point.flat[0])
        limits += [step * (end - zero_point) for end in (ends.min, -ends.max, ends.max)]
    return limits


def _listed(limits: dict[str, float]) -> str:
    return " and ".join(f"{limit:.6g}" for limit in limits.values())


def saturated(evidence: Evidence) -> Iterator[Cause]:
    got, want = evidence.got_sample, evidence.want_sample
    limits = _limits(evidence, got, want, _natural_limits(evidence)) if got.size else {}
    if limits and evidence.agrees(evidence.got, _clip(evidence.want, limits)):
        if evidence.is_varied_enough(fitted=1, values=got):
            text = f"saturation: the capture is clipped at {_listed(limits)}"
            if limits == {"low": 0}:
                text += ", as by a ReLU that the reference lacks"
            yield Cause("saturation", text, limits)


def not_clipped(evidence: Evidence) -> Iterator[Cause]:
    got, want = evidence.got_sample, evidence.want_sample
    limits = _limits(evidence, want, got, natural=[]) if got.size else {}
    if limits and evidence.agrees(_clip(evidence.got, limits)) and evidence.is_varied_enough(fitted=1):
        text = f"not clipped: the reference stops at {_listed(limits)} and the capture does not"
        if limits.get("low") == 0:
            text += ", as when a ReLU is missing"
        yield Cause("not_clipped", text, limits)
