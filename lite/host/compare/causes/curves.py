"""Causes that pass every value through a power or a logarithm, as mistakes in signal processing do."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.evidence import Evidence
from lite.host.compare.values import Array

_Curve = Callable[[Array], Array]

_FEWEST_LEVELS = 3  # a straight line goes through any two
_USUAL_EXPONENTS = {
    2.0: "the square of the reference: a variance for a standard deviation, or a power for a magnitude",
    0.5: "the square root of the reference: a standard deviation for a variance, or a magnitude for a power",
    -1.0: "the reciprocal of the reference",
}
_LEAST_BEND = 0.1  # how far from 0 and from 1 a fitted exponent must be
LOGARITHMS = {  # as multiples of the natural one
    "ln": 1.0,
    "log10": 1 / math.log(10),
    "10 * log10": 10 / math.log(10),
    "20 * log10": 20 / math.log(10),
    "log2": 1 / math.log(2),
}
_GUARDS = (0.0, 1.0, *(10.0**-digits for digits in range(1, 13)))  # added to keep a logarithm finite


def _undone(undo: _Curve, got: Array, rounding: Array) -> tuple[Array, Array]:
    """The capture's values with a curve undone, and what that makes of their own rounding."""
    if got.dtype.kind == "f":
        rounding = rounding + np.spacing(np.abs(got))
    undone = undo(got.astype(np.float64))
    magnified = np.abs(undo(got.astype(np.float64) + rounding) - undone)
    return undone, np.nan_to_num(magnified, posinf=0)


def _undoes(evidence: Evidence, undo: _Curve, want: Array, fitted: int, choices: int) -> bool:
    """Whether `undo` turns the capture into `want`."""
    rounding, probes = np.broadcast_to(evidence.capture_rounding(), want.shape), evidence.probes
    undone, noise = _undone(undo, evidence.got.flat[probes], rounding.flat[probes])
    if not measure.close(undone, want.flat[probes], evidence.floor.max() + noise, evidence.rtol).all():
        return False  # as most wrong guesses do, at no cost
    if len(np.unique(evidence.want_sample)) < _FEWEST_LEVELS + fitted:
        return False
    undone, noise = _undone(undo, evidence.got, rounding)
    floor = evidence.floor + noise
    return (
        evidence.agrees(undone, want, floor)
        and evidence.is_nearer(undone, want)
        and evidence.is_varied_enough(fitted, choices, floor=float(np.median(floor)))
    )


def _is_power(evidence: Evidence, exponent: float, scale: float, fitted: int) -> bool:
    want = evidence.want
    if exponent % 2 == 0 and want.min() < 0:  # the sign is lost
        want = np.abs(want, dtype=np.result_type(want, np.float32))
    return _undoes(evidence, lambda got: (got / scale) ** (1 / exponent), want, fitted, len(_USUAL_EXPONENTS))


def _power_cause(exponent: float, scale: float) -> Cause:
    factor = "" if scale == 1 else f"{scale:.6g} * "
    text = f"a power: capture = {factor}reference ** {exponent:.4g}"
    if exponent in _USUAL_EXPONENTS:
        verb = "is" if scale == 1 else "follows"
        text += f"; the capture {verb} {_USUAL_EXPONENTS[exponent]}"
    return Cause("power", text, {"exponent": exponent, "scale": scale})


def usual_power(evidence: Evidence) -> Iterator[Cause]:
    for exponent in _USUAL_EXPONENTS:
        if _is_power(evidence, exponent, scale=1.0, fitted=0):
            yield _power_cause(exponent, scale=1.0)


def fitted_power(evidence: Evidence) -> Iterator[Cause]:
    """A usual exponent with any factor, as for a spectrum divided by its length; or any exponent."""
    usable = (evidence.got_sample > 0) & (evidence.want_sample != 0)
    if np.count_nonzero(usable) < _FEWEST_LEVELS:
        return
    log_got, log_want = np.log(evidence.got_sample[usable]), np.log(np.abs(evidence.want_sample[usable]))
    for exponent in _USUAL_EXPONENTS:
        scale = float(np.exp(np.median(log_got - exponent * log_want)))
        if _is_power(evidence, exponent, scale, fitted=1):
            yield _power_cause(exponent, scale)
    exponent = round(float((log_got * log_want).sum() / np.square(log_want).sum()), 6)
    if min(abs(exponent), abs(exponent - 1)) > _LEAST_BEND and _is_power(evidence, exponent, 1.0, fitted=1):
        yield _power_cause(exponent, scale=1.0)


def _log(values: Array, factor: float, guard: float) -> Array:
    return np.asarray(factor * np.log(values + guard))


def _antilog(values: Array, factor: float, guard: float) -> Array:
    return np.asarray(np.exp(values / factor) - guard)


def _nearest_logarithm(plain: Array, logarithms: Array) -> tuple[str, float]:
    """The name and the guard of the usual logarithm that best turns one sample into the other."""

    def error(choice: tuple[str, float]) -> float:
        name, guard = choice
        largest = np.abs(_log(plain, LOGARITHMS[name], guard) - logarithms).max()
        return float(np.nan_to_num(largest, nan=math.inf))

    choices = [(name, guard) for guard in _GUARDS for name in LOGARITHMS]
    errors = list(map(error, choices))
    # A guard that changes next to nothing cannot be told, so the plainest that does as well stands for it.
    return next(choice for choice, own in zip(choices, errors) if own <= 2 * min(errors))


def _formula(name: str, side: str, guard: float) -> str:
    return f"{name}({side} + {guard:g})" if guard else f"{name}({side})"


def logarithm(evidence: Evidence) -> Iterator[Cause]:
    got, want = evidence.got_sample, evidence.want_sample
    choices = 2 * len(LOGARITHMS) * len(_GUARDS)
    if got.size and got.min() >= 0:
        name, guard = _nearest_logarithm(got, want)
        undo = partial(_log, factor=LOGARITHMS[name], guard=guard)
        if _undoes(evidence, undo, evidence.want, fitted=0, choices=choices):
            text = f"a missing logarithm: reference = {_formula(name, 'capture', guard)}"
            yield Cause("log", text, {"missing": True, "factor": LOGARITHMS[name]})
    if want.size and want.min() >= 0:
        name, guard = _nearest_logarithm(want, got)
        undo = partial(_antilog, factor=LOGARITHMS[name], guard=guard)
        if _undoes(evidence, undo, evidence.want, fitted=0, choices=choices):
            text = f"a logarithm that the reference lacks: capture = {_formula(name, 'reference', guard)}"
            yield Cause("log", text, {"missing": False, "factor": LOGARITHMS[name]})
