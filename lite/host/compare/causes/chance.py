"""Weigh an explanation against chance, in bits: luck reaches n bits less than once in 2**n tries."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lite.host.compare.measure import sample_positions
from lite.host.compare.values import Array

ENOUGH_BITS = 16
MOST_BITS_PER_VALUE = 12  # round numbers such as 0 and 1 meet by chance at any precision
FEW_OUTPUTS = 2  # many faults move so few by about a constant, and some guess always comes near that
_MOST_VALUES = 1 << 18
_SUM_OF_SHARES = 0.05  # how far from 1 the rounded outputs of a softmax may add up


def bits_needed(choices: int) -> float:
    """The evidence that it takes to believe the best of so many guesses."""
    return ENOUGH_BITS + math.log2(max(choices, 1))


def is_nearly_all(count: int, total: int) -> bool:
    """Whether a cause that holds in `count` of `total` runs may be offered: it takes nine in ten."""
    return 10 * count >= 9 * total


def error_bits(got: Array, guess: Array | float, unit: Array | float) -> Array:
    """For each value, what it takes to correct `guess` to `got`. `unit` is the least error that counts."""
    size = np.abs(np.subtract(got, guess, dtype=np.float64)) / unit
    bits = np.log2(1 + 2 * np.minimum(size, np.square(size)))
    same = (got == guess) | (np.isnan(got) & np.isnan(guess))
    return np.where(same, 0.0, np.fmin(bits, MOST_BITS_PER_VALUE))


def _commonest(values: Array) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def surprise(
    got: Sequence[Array], want: Sequence[Array], units: Sequence[Array], limits: Sequence[float] = ()
) -> list[float]:
    """For each run, the bits that an explanation earns by giving the board's values exactly.

    A value earns little if it is near an easy guess: the reference, the same place in the run before, the
    run's commonest value, or one of the `limits` at which values saturate. A repeated run earns nothing.
    """
    earned = []
    seen: set[bytes] = set()
    previous = None
    for values, reference, unit in zip(got, want, units):
        if values.size > _MOST_VALUES:  # a sample of so many is evidence enough
            sample = sample_positions(values.size)
            values, reference, unit = values.flat[sample], reference.flat[sample], unit.flat[sample]
        guesses: list[Array | float] = [reference, *limits]
        if previous is not None and previous.shape == values.shape:
            guesses.append(previous)
        if np.count_nonzero(values == (commonest := _commonest(values))) > 1:
            guesses.append(commonest)
        bits = np.min([error_bits(values, guess, unit) for guess in guesses], axis=0)
        total = float(bits.sum())
        if values.size > 1 and values.min() >= 0 and abs(values.sum() - 1) < _SUM_OF_SHARES:
            total -= float(bits.max())  # one probability follows from the others
        earned.append(0.0 if values.tobytes() in seen else total)
        seen.add(values.tobytes())
        previous = values
    return earned
