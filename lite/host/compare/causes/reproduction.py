"""Try mistakes on the runs of one step, and keep those that give the board's values beyond chance."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lite.host.compare import measure
from lite.host.compare.causes import chance
from lite.host.compare.causes.diagnosis import Cause, Diagnosis
from lite.host.compare.causes.rerun import Predict, Rerun
from lite.host.compare.steps import Step
from lite.host.compare.values import Array
from lite.host.models.network import Arithmetic

_MOST_WORK = 450_000_000  # as `Rerun` counts it: some twenty seconds, and the same on every machine
# The share of the error score that a mistake may leave:
_LEFT_IN_A_RUN = 1 / 2
_LEFT_IN_ALL = 1 / 6
_LEFT_IF_REROUNDED = 1 / 3
_LEFT_IF_EXACT = 1 / 200  # no other mistake could do better, so the search ends
_RETRIED_AT_ONCE = 8  # of the mistakes that came near in the first arithmetic
_RUNS_FOR_NOISE = 4
_NOISE_MARGIN = 3
_MOST_ALTERNATIVES = 3


@dataclass(frozen=True)
class Mistake:
    causes: tuple[Cause, ...]  # it takes all of them
    predict: Predict
    origin: str | None = None  # the input that it is made in
    fitted: bool = False  # it has a number that was searched for, so another that fits as well is likelier

    @property
    def identity(self) -> tuple[object, ...]:
        """A key that is equal for all variants of one mistake."""
        return self.origin, *((cause.kind, cause.values.get("operator")) for cause in self.causes)


class _Proof(NamedTuple):
    mistake: Mistake
    runs: int  # how many of those that differ it reproduces
    evidence: float  # in bits
    error_left: float  # the error score of all runs
    is_exact: bool


def unit_of(step: Step) -> Array:
    """For each value, the least error that counts: the tolerance, or 1 for integers that must be equal."""
    assert step.aligned and step.tolerance
    got = step.aligned[0].real()
    allowed = step.tolerance.floor() + step.tolerance.rtol * np.abs(got, dtype=np.float64)
    return np.where(allowed > 0, allowed, 1.0 if step.aligned[0].integer else np.finfo(float).tiny)


def limits_of(step: Step) -> list[float]:
    """The real values at which a step saturates."""
    assert step.aligned
    capture = step.aligned[0]
    if capture.scale is None or not capture.integer or capture.scale.ndim or capture.zero_point.ndim:
        return [0.0]
    return [0.0, *(float((end - capture.zero_point) * capture.scale) for end in capture.limits())]


def is_within_tolerance(step: Step, predicted: Array | None) -> bool:
    assert step.aligned and step.tolerance
    if predicted is None:
        return False
    return measure.agree(step.aligned[0].real(), predicted, step.tolerance.floor(), step.tolerance.rtol)


class Reproduction:
    """Call `attempt` with batches of mistakes, likeliest first, until `is_over`. Then read `diagnosis`.

    A mistake is first tried on one run in one arithmetic, which disposes of nearly all.
    """

    def __init__(self, rerun: Rerun, differing_runs: Collection[int]) -> None:
        self.rerun, self._steps = rerun, rerun.steps
        sides = [step.aligned for step in self._steps if step.aligned]
        self._got = [capture.real() for capture, _ in sides]
        wants = [reference.real() for _, reference in sides]
        self._units = [unit_of(step) for step in self._steps]
        self._surprise = chance.surprise(self._got, wants, self._units, limits_of(self._steps[0]))
        self._scores = [self._score(index, want) for index, want in enumerate(wants)]

        indexes = range(len(self._steps))
        self._agreeing = [index for index in indexes if self._steps[index].run not in differing_runs]
        self.differing = [index for index in indexes if self._steps[index].run in differing_runs]
        if not rerun.in_order:
            # Start with a run that tells much, but not the most: that may be the one in ten with a glitch.
            self.differing.sort(key=lambda index: -self._surprise[index])
            start = len(self.differing) // 8
            self.differing = self.differing[start:] + self.differing[:start]
        self._tried = 0
        self._proofs: list[_Proof] = []
        self._put_off: list[Mistake] = []  # they came near, and wait for the other arithmetics

    @property
    def is_hopeless(self) -> bool:
        """Whether even the board's very values would prove nothing."""
        return sum(self._surprise) < chance.ENOUGH_BITS

    @property
    def is_over(self) -> bool:
        return self.is_hopeless or self.is_spent or any(proof.is_exact for proof in self._proofs)

    @property
    def is_spent(self) -> bool:
        return self.rerun.work > _MOST_WORK

    def _score(self, index: int, predicted: Array | None) -> float:
        """The error score of one run: the bits that it takes to correct a prediction."""
        if predicted is None:
            return float(chance.MOST_BITS_PER_VALUE * self._got[index].size)
        return float(chance.error_bits(self._got[index], predicted, self._units[index]).sum())

    def distance(self, index: int, predicted: Array | None, other: Array | None = None) -> float:
        """The root mean square error against the board, or against `other`, in units of the tolerance."""
        if predicted is None:
            return math.inf
        errors = np.subtract(self._got[index] if other is None else other, predicted, dtype=np.float64)
        return float(np.nan_to_num(np.sqrt(np.square(errors / self._units[index]).mean()), nan=math.inf))

    def _may_round_otherwise(self, mistake: Mistake) -> bool:
        """A wrong input shows through rounding that lite cannot follow, as when it is quantized anew."""
        index = self.differing[0]
        has_many_outputs = self._got[index].size > chance.FEW_OUTPUTS
        return bool(mistake.origin and self._steps[index].rounding_tolerance) and has_many_outputs

    def _is_close(self, mistake: Mistake, index: int, predicted: Array | None) -> bool:
        step = self._steps[index]
        if self._may_round_otherwise(mistake) and step.rounding_tolerance and predicted is not None:
            wide = step.rounding_tolerance
            return measure.agree(self._got[index], predicted, wide.floor(), wide.rtol)
        return is_within_tolerance(step, predicted)

    def _prove(self, mistake: Mistake, arithmetic: Arithmetic | None) -> None:
        """Try a mistake on every run, unless it fails too often on the way."""
        evidence = error_left = 0.0
        before = after = 0.0  # the error score of the runs that it reproduces, without it and with it
        failures, differing = 0, len(self.differing)
        for tried, index in enumerate([*self.differing, *self._agreeing]):
            predicted = mistake.predict(index, arithmetic)
            score = self._score(index, predicted)
            error_left += score
            if self._is_close(mistake, index, predicted) and score <= _LEFT_IN_A_RUN * self._scores[index]:
                # What another arithmetic alone explains is no credit to the mistake.
                unaltered = self._score(index, self.rerun.unaltered(index, arithmetic))
                evidence += min(self._surprise[index], unaltered) - score
                before += min(self._scores[index], unaltered)
                after += score
            elif tried < differing:
                failures += 1
                fails_early = failures > math.ceil(tried / 4)  # at once in the first run
                if fails_early or not chance.is_nearly_all(differing - failures, differing):
                    return
        share = _LEFT_IF_REROUNDED if self._may_round_otherwise(mistake) else _LEFT_IN_ALL
        if evidence >= chance.ENOUGH_BITS and after <= share * before:
            is_exact = after <= _LEFT_IF_EXACT * before
            self._proofs.append(_Proof(mistake, differing - failures, evidence, error_left, is_exact))

    def _try(self, mistake: Mistake, arithmetic: Arithmetic | None) -> bool:
        """Simulate `mistake` and return True, unless a variant is proved or the budget is spent."""
        proved = [proof.mistake.identity for proof in self._proofs if proof.is_exact]
        if mistake.identity in proved or self.is_spent:
            return False
        self._tried += 1
        self._prove(mistake, arithmetic)
        return True

    @cached_property
    def _near_enough(self) -> float:
        """How far off a right guess can be in the wrong arithmetic, as a `distance`."""
        first, *others = self.rerun.arithmetics
        noise = [
            self.distance(index, self.rerun.unaltered(index, other), self.rerun.unaltered(index, first))
            for index in self.differing[:_RUNS_FOR_NOISE]
            for other in others
        ]
        return 1 + _NOISE_MARGIN * max(filter(math.isfinite, noise), default=0.0)

    def _retry(self, mistakes: Collection[Mistake]) -> None:
        for arithmetic in self.rerun.arithmetics[1:]:
            for mistake in mistakes:
                self._try(mistake, arithmetic)
            if self.is_over:
                return

    def attempt(self, mistakes: Iterable[Mistake]) -> None:
        if self.is_over:
            return
        probe, (first, *others) = self.differing[0], self.rerun.arithmetics
        distances = []
        for mistake in mistakes:
            distance = self.distance(probe, mistake.predict(probe, first))
            if self._try(mistake, first):
                distances.append((distance, mistake))
            if self.is_spent:
                return
        if others and not self.is_over:
            distances.sort(key=lambda pair: pair[0])
            near = [mistake for distance, mistake in distances if distance <= self._near_enough]
            self._put_off += near[_RETRIED_AT_ONCE:]
            self._retry(near[:_RETRIED_AT_ONCE])

    def attempt_other_arithmetics(self) -> None:
        """In a deep model, a small mistake moves the output no more than another arithmetic does."""
        if not self.is_over:
            self._retry(self._put_off)
        self._put_off = []

    def diagnosis(self) -> Diagnosis | None:
        """The mistake that does best, and those that the values cannot tell from it."""
        proofs = [proof for proof in self._proofs if proof.evidence >= chance.bits_needed(self._tried)]
        steps = [self._steps[index] for index in self.differing]
        if not any(step.status == "differs" or (step.errors and step.errors.bad) for step in steps):
            proofs = [proof for proof in proofs if proof.is_exact]  # a right board comes as near as the rest
        if not proofs:
            return None
        proofs.sort(key=lambda proof: proof.error_left + (1 if proof.mistake.fitted else 0))
        best = proofs[0].mistake
        alternatives = {best.identity: best}
        for proof in proofs[1:]:
            if proof.error_left <= 2 * proofs[0].error_left + 2 and proof.mistake.origin == best.origin:
                alternatives.setdefault(proof.mistake.identity, proof.mistake)
        if len(alternatives) > _MOST_ALTERNATIVES:
            return None
        together = len(best.causes) > 1
        single = [mistake.causes[0] for mistake in alternatives.values() if len(mistake.causes) == 1]
        causes = list(best.causes) if together else single
        return Diagnosis(causes, proofs[0].runs, together=together, reproduced=True, origin=best.origin)
