"""Decide whether a step of a model passes, differs or is undecided. docs/diff.md gives the rules."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from lite.host.compare import one_sided, rounding
from lite.host.compare.options import Settings
from lite.host.compare.series import Computed, Series
from lite.host.compare.steps import Step, amount, judge
from lite.host.compare.tolerance import choose, float_rounding

_INT8_ROUNDING = 2.0**-6  # of a typical weight or value, on a board that has quantized a float model
_WORST_RUNS = 3  # on which to try what rounding can do, since that takes long
_FIRST_RUNS = 32  # the same where a state carries over, so that runs must go in order
# With fewer values than this, of which so many are off, a faulty board can stay within a step by chance.
_ENOUGH_VALUES, _SEVERAL_ERRORS = 64, 4
_OWN_TOLERANCE = "set your own tolerance, with --steps or --atol, to decide"


def precision_of(step: Step) -> float:
    """The share by which the board's own number types can change a value."""
    if step.capture and step.reference and step.capture.quantized and not step.reference.integer:
        return _INT8_ROUNDING
    return max(float_rounding(side) for side in (step.capture, step.reference) if side)


def _error(step: Step) -> float:
    return (step.errors and step.errors.max_abs) or 0.0


def _rounding_has_a_part(step: Step) -> bool:
    """False for a wrong shape, for NaN, and for plain integers, which must be equal."""
    if not (step.errors and step.tolerance and step.reference) or step.errors.nonfinite:
        return False
    return bool(step.tolerance.rtol) and "complex" not in step.reference.dtype


def _is_within(step: Step, spread: rounding.Spread) -> bool:
    """Whether a step would pass with room for so much rounding."""
    rejudged = copy(step)
    judge(rejudged, spread.widened(step))
    return rejudged.status == "ok"


def _leave_undecided(steps: Sequence[Step], doubt: str) -> None:
    for step in steps:
        step.status, step.doubt = "undecided", doubt


class Judge:
    """Gives a status to each run of a series, as it was computed in one arithmetic."""

    def __init__(self, series: Series, runs: Sequence[Computed], source_precision: float) -> None:
        """`source_precision` is the largest `precision_of` the captures that the series starts from."""
        self._name, self._subgraph = series.name, series.subgraph
        self._carries_state = series.keep_state and series.subgraph.has_state
        self._all_steps = [run.step for run in runs]
        self._runs = [run for run in runs if run.step.aligned]
        self._steps = [run.step for run in self._runs]

        self._same_integers = all(run.fed and run.fed.same_integers for run in self._runs)
        own_precision = max(map(precision_of, self._steps), default=0.0)
        self._precision = 0.0 if self._same_integers else max(source_precision, own_precision)
        rounds_its_input = any(step.subgraph and step.subgraph.unrounded for step in self._steps)
        # Where integer rounding is magnified, no tolerance tells a right board from a faulty one.
        self._must_match = self._subgraph.rounds_inside or (self._same_integers and rounds_its_input)

    def judge(self, settings: Settings) -> None:
        for run in self._runs:
            self._judge_alone(run, settings)
        if settings.fixed:
            return
        off = [step for step in self._steps if step.status == "differs" and _rounding_has_a_part(step)]
        if off:
            self._judge_errors(sorted(off, key=_error, reverse=True))
        if (self._same_integers or self._must_match) and all(step.status == "ok" for step in self._steps):
            self._require_both_sides()

    def _judge_alone(self, run: Computed, settings: Settings) -> None:
        assert run.step.aligned
        tolerance = choose(*run.step.aligned, settings, same_integers=bool(run.fed and run.fed.same_integers))
        if self._must_match and tolerance.steps and not settings.fixed:
            tolerance = replace(tolerance, steps=1.0, mean=math.inf)
        judge(run.step, tolerance)

    def _judge_errors(self, off: Sequence[Step]) -> None:
        """Judge the runs that are past their tolerance, of which the worst comes first."""
        assert off[0].tolerance
        subgraph = self._subgraph
        how_far = f"{self._name} is up to {amount(_error(off[0]), off[0].tolerance)}"
        several_sums = sum(operator.sums for operator in subgraph.operators) > 1
        if subgraph.caveat:
            _leave_undecided(off, f"{how_far} off, but {subgraph.caveat}: {_OWN_TOLERANCE}")
        elif self._must_match:
            self._fail_unless_rounding(off, f"{how_far} from the nearest known arithmetic")
        elif self._precision == _INT8_ROUNDING and several_sums:
            self._fail_unless_rounding(off, f"{how_far} from the float model")
        else:
            self._allow_rounding(off)

    def _spreads(self, steps: Sequence[Step]) -> Iterator[rounding.Spread]:
        if self._carries_state:
            steps = self._all_steps[:_FIRST_RUNS]
        return rounding.spreads(steps, self._precision, self._carries_state)

    def _fail_unless_rounding(self, off: Sequence[Step], how_far: str) -> None:
        """The runs differ if the worst are further off than rounding explains. If not, they are undecided."""
        worst = off[:_WORST_RUNS]
        for spread in self._spreads(worst):
            if all(_is_within(step, spread) for step in worst):
                doubt = f"{how_far}, which may be rounding in {self._subgraph} or a fault"
                _leave_undecided(off, f"{doubt}: {self._what_would_decide()}")
                break
        for step in off:
            step.rounding_tolerance = spread.widened(step)

    def _what_would_decide(self) -> str:
        if self._subgraph.shown[1:]:
            return "capture each operator's output to decide"
        if self._subgraph.unrounded:
            return "capture the quantized input to decide"
        return _OWN_TOLERANCE

    def _allow_rounding(self, off: Sequence[Step]) -> None:
        """Widen each run's tolerance by what rounding adds to it, as it does where float sums cancel."""
        failures = 0
        spread = None
        for step in off:
            # Once the step is known to differ, the last spread will do for the other runs.
            if spread is None or (failures < _WORST_RUNS and not self._carries_state):
                for spread in self._spreads([step]):
                    if _is_within(step, spread) and not self._carries_state:
                        break
            assert spread
            judge(step, spread.widened(step))
            failures += step.status == "differs"

    def _require_both_sides(self) -> None:
        """Errors of one step that are too few to tell in one run may be one-sided over all."""
        found = [(run.step, errors) for run in self._runs if (errors := one_sided.misrounded(run))]
        evidence = one_sided.evidence([errors for _, errors in found])
        if evidence < one_sided.DOUBTFUL:
            if self._must_match:
                self._weigh_inexact_match(
                    [step for step, _ in found], sum(errors.count for _, errors in found)
                )
            return
        for step, errors in found:
            assert step.errors
            step.status = "differs"
            step.note = (
                f"the errors are one-sided: {errors.count} of {step.errors.count} values are a step off"
            )
        # Only where one operator rounds, and the engine shows from what, are such errors beyond rounding.
        beyond_rounding = all(errors.far_from_ties for _, errors in found) and not self._must_match
        if beyond_rounding and evidence >= one_sided.CERTAIN and not self._subgraph.caveat:
            return
        remedy = "compare more runs to decide" if beyond_rounding else self._what_would_decide()
        doubt = f"{self._name} is within a step of a known arithmetic, but its errors are one-sided: {remedy}"
        _leave_undecided([step for step, _ in found], doubt)

    def _weigh_inexact_match(self, inexact: Sequence[Step], errors: int) -> None:
        """These runs have errors of a step, on both sides, that their last rounding does not explain."""
        for step in inexact:
            step.unexplained = True
        values = sum(step.errors.count for step in self._steps if step.errors)
        if errors >= _SEVERAL_ERRORS and values < _ENOUGH_VALUES:
            doubt = f"{self._name} is a step from the nearest known arithmetic in {errors} of {values} values"
            _leave_undecided(inexact, f"{doubt}: compare more runs to decide")
