"""Causes that come from the width of a type: misread bits, overflow and clipping."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import Array, whole

_NATURAL_LIMITS = (1, 6, 127, 128, 255, 32767, 32768, 65504, 65535)  # in magnitude
_BY_CHANCE = 2  # values that may have anything in common
_READING = 2  # bytes of a sensor's reading
_NEARLY_WHOLE = 0.01
_WIDENINGS = (  # a reading's type, and what it was divided by
    *((np.int16, divisor) for divisor in (1, 32768, 32767)),
    *((np.uint16, divisor) for divisor in (1, 65536, 65535)),
)


def _reread(evidence: Evidence, stored: Array) -> bool:
    """Whether the capture agrees if these are the elements that it stores."""
    return evidence.agrees(replace(evidence.capture, stored=stored).real()) and evidence.telling(0)


def _zeroed(evidence: Evidence) -> bool:
    """Whether what differs was just wiped: 0 is also where the top of a range lands when it wraps round."""
    positions = evidence.probes
    wiped = (not each.flat[positions].any() for each in (evidence.capture.stored, evidence.got))
    return len(np.unique(positions)) > _BY_CHANCE and any(wiped)


def misread_sign(evidence: Evidence) -> Iterator[Cause]:
    """The values on one side of a threshold have all jumped by the type's range, in whatever units."""
    got, want, bad = evidence.got_sample, evidence.want_sample, evidence.bad_sample
    if not bad.any() or _zeroed(evidence):
        return
    step = evidence.common_step() or 1.0
    found = float(np.median((got - want)[bad]))
    jumps = [(math.copysign(2.0**bits * step, found), 0) for bits in (8, 16, 32)]
    if (
        len(np.unique(want[bad])) > _BY_CHANCE and not bad.all()
    ):  # the integers were scaled after the misreading
        jumps.append((found, 1))
    for jump, fitted in jumps:
        if abs(jump) <= np.ptp(want) or not math.isclose(jump, found, rel_tol=0.05):
            continue
        middle = (want.min() + want.max() + jump) / 2
        if not bad.all():  # midway between the values that jumped and those that did not
            middle = (got[bad].min() + got[~bad].max() if jump > 0 else got[bad].max() + got[~bad].min()) / 2
        jumped = evidence.got > middle if jump > 0 else evidence.got < middle
        if evidence.agrees(evidence.got - jumped * jump) and evidence.telling(fitted):
            text = f"signed read as unsigned: the negative values are {jump:.6g} too high"
            if jump < 0:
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
        if np.all((cut(want - allowed) <= got) & (got <= cut(want + allowed))):
            if evidence.telling(0, want=evidence.got_sample, floor=0.25):
                yield Cause("truncated", f"truncated: the values were {how}; keep them in floats")


def flipped_top_bit(evidence: Evidence) -> Iterator[Cause]:
    stored = evidence.capture.stored
    if evidence.capture.dtype in ("int8", "uint8"):
        if _reread(evidence, (stored.view(np.uint8) ^ 0x80).view(stored.dtype)):
            text = "an offset of 128 that wraps round: bytes were copied between uint8 and int8 without it"
            yield Cause("offset", text, {"offset": 128, "wraps": True})


def overflowed(evidence: Evidence) -> Iterator[Cause]:
    capture = evidence.capture
    if (
        capture.integer
        and capture.dtype == capture.stored.dtype.name != "bool"
        and capture.stored.itemsize < np.dtype(np.int64).itemsize
    ):
        scale = 1.0 if capture.scale is None else capture.scale
        period = scale * 256.0**capture.stored.itemsize
        turns = np.round((evidence.want - evidence.got.astype(np.float32)) / period)
        # Any value is near enough to some multiple of the period if the tolerance is a large part of it.
        floor = np.minimum(evidence.floor, period / 32)
        if not _zeroed(evidence) and evidence.agrees(evidence.got + turns * period, floor=floor):
            if evidence.telling(0, want=evidence.got_sample):
                yield Cause("overflow", f"overflow: values past the range of {capture.dtype} wrapped round")


def swapped_bytes(evidence: Evidence) -> Iterator[Cause]:
    capture = evidence.capture
    stored = capture.stored

    def cause(size: int) -> Cause:
        text = f"swapped bytes: {8 * size}-bit values were read in the wrong byte order"
        return Cause("swapped_bytes", text, {"bytes": size})

    if capture.dtype == "bfloat16":  # held as the top half of a float32
        if _reread(evidence, (stored.view(np.uint32).byteswap() << 16).view(np.float32)):
            yield cause(_READING)
    elif stored.itemsize > 1 and _reread(evidence, stored.byteswap()):
        yield cause(stored.itemsize)
    if stored.itemsize > _READING:  # 16-bit readings, widened afterwards and perhaps brought to -1..1 or 0..1
        for kind, divisor in _WIDENINGS:
            readings = evidence.got_sample * divisor
            if readings.size and np.abs(readings - np.round(readings)).max() < _NEARLY_WHOLE:
                wide = np.round(stored * float(divisor))
                narrow = wide.astype(kind)
                if np.array_equal(narrow, wide) and _reread(evidence, narrow.byteswap() / divisor):
                    yield cause(_READING)


def _clip(array: Array, limits: dict[str, float]) -> Array:
    low, high = np.array([limits.get("low", -math.inf), limits.get("high", math.inf)])
    return np.clip(array, low, high)


def _limits(evidence: Evidence, clipped: Array, free: Array, natural: Sequence[float]) -> dict[str, float]:
    """The ends of `clipped` that `free` passes. One or two values may lie at an end by chance."""
    limits: dict[str, float] = {}
    allowed = float(evidence.floor.max())
    for name, limit, sign in (("low", float(clipped.min()), -1), ("high", float(clipped.max()), 1)):
        beyond = sign * (free - limit) > allowed + evidence.rtol * abs(limit)
        known = any(math.isclose(abs(limit), abs(each), rel_tol=1e-6) for each in natural)
        if beyond.any() and (known or len(np.unique(free[beyond & (clipped == limit)])) > _BY_CHANCE):
            limits[name] = limit
    # Noise a little past the tolerance can lie all on one side of a limit, but is as large within it.
    left = np.abs(_clip(free, limits) - clipped).max()
    return limits if 2 * left <= np.abs(free - clipped).max() else {}


def saturated(evidence: Evidence) -> Iterator[Cause]:
    got, want, capture = evidence.got_sample, evidence.want_sample, evidence.capture
    if not got.size:
        return
    natural = [0.0, *_NATURAL_LIMITS]
    step = evidence.common_step()
    if capture.quantized and step:
        ends = np.iinfo(capture.stored.dtype)
        natural += [
            step * (end - float(capture.zero_point.flat[0])) for end in (ends.min, -ends.max, ends.max)
        ]

    def listed(limits: dict[str, float]) -> str:
        return " and ".join(f"{limit:.6g}" for limit in limits.values())

    limits = _limits(evidence, got, want, natural)
    if (
        limits
        and evidence.agrees(evidence.got, _clip(evidence.want, limits))
        and evidence.telling(1, want=got)
    ):
        text = f"saturation: the capture is clipped at {listed(limits)}"
        text += ", as by a ReLU that the reference lacks" * (limits == {"low": 0})
        yield Cause("saturation", text, limits)
    limits = _limits(evidence, want, got, [])
    if limits and evidence.agrees(_clip(evidence.got, limits)) and evidence.telling(1):
        text = f"not clipped: the reference stops at {listed(limits)} and the capture does not"
        text += ", as when a ReLU is missing" * (limits.get("low") == 0)
        yield Cause("not_clipped", text, limits)
