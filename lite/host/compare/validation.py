"""Judge a test set that a board ran: first by its outputs, then by the steps of the samples in doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from lite.host.compare import fitting
from lite.host.compare.measure import peak
from lite.host.compare.options import Options
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import FAILED, Comparison
from lite.host.compare.steps import Step, judge, pair
from lite.host.compare.tolerance import choose
from lite.host.compare.values import Run, Runs, Value
from lite.host.compare.verdict import explain
from lite.host.compare.wording import listing

_AT_FIRST = 3  # samples that are run again; one can be 110 kB of captures
_FLOAT_NOISE = 1e-4  # of an output's peak; more is worth a closer look, even within the tolerance
_SHOWN_BY_ALL_SAMPLES = ("late", "stuck")  # causes that the few samples which are run again cannot prove
_NO_CAPTURES = "To check each step, capture it in the script: lite.capture.capture(name, x)."
_NOT_REPEATED = "A sample gave another result when run again: does the script keep something?"


class Replay(NamedTuple):
    """What a board gave for a sample with its captures on."""

    captures: Run
    results: Sequence[Value]


# Runs these samples in this order, each when it is asked for. It may stop early.
Replayer = Callable[[Sequence[int]], Iterator[Replay]]


def _error(step: Step) -> float:
    if step.errors is None or step.errors.nonfinite:
        return np.inf
    return step.errors.max_abs or 0.0


def _may_hide_a_fault(step: Step) -> bool:
    """Whether an output that passed is only a class's number, or is further off than float noise."""
    if not step.aligned:
        return False
    reference = step.aligned[1]
    is_class = reference.integer and not reference.quantized and reference.stored.size == 1
    return is_class or _error(step) > _FLOAT_NOISE * peak(reference.real())


def _rests_on_a_match(comparison: Comparison) -> bool:
    return any(step.subgraph and step.subgraph.rounds_inside for step in comparison.steps)


def _same(first: Run, second: Run) -> bool:
    def contents(run: Run) -> list[bytes]:
        return [value.stored.tobytes() for value in run.values() if isinstance(value, Value)]

    return contents(first) == contents(second)


class Validation:
    """Call `add` for each sample, then `compare_outputs`, `compare_steps` and `explain`.

    Samples count from 0, and are the runs of `comparison`. That is valid after each of the three stages.
    """

    def __init__(self, reference: Reference, options: Options, first_inputs: Run) -> None:
        self.reference, self._options = reference, options
        # The reference's outputs for the first sample, which show what a board may return.
        self.expected = self._evaluate(first_inputs)
        if not self.expected:
            raise ValueError("none of the model's outputs is a tensor of numbers")
        self.comparison: Comparison | None = None
        self.replayed: list[int] = []  # the samples whose captured steps were compared
        self.advice: list[str] = []  # what kept lite from a surer verdict
        self._sent: Runs = {}
        self._returned: Runs = {}
        self._wrong_inputs: list[Step] = []  # where the script captured another input than it was sent
        self._ends: Comparison | None = None
        self._captures: Runs = {}  # what `comparison` was made from

    def add(self, inputs: Run, results: Sequence[Value]) -> None:
        """Take the next sample, and what the board returned. A ValueError says if that is no output."""
        outputs = self._as_outputs(results, inputs)
        if self._returned and outputs.keys() != self._returned[0].keys():
            raise ValueError("the script returned other outputs than for the first sample")
        sample = len(self._sent)
        self._sent[sample], self._returned[sample] = inputs, outputs

    def _evaluate(self, inputs: Run) -> dict[str, Value]:
        values = self.reference.evaluate({0: inputs})[0]
        return {
            name: value for name in self.reference.outputs if isinstance(value := values.get(name), Value)
        }

    def _as_outputs(self, results: Sequence[Value], inputs: Run) -> Run:
        try:
            return fitting.as_outputs(results, self.expected)
        except ValueError:  # an output's size may follow the sample's, as a spectrogram's does
            return fitting.as_outputs(results, self._evaluate(inputs))

    def outputs(self) -> list[dict[str, tuple[Value, Value]]]:
        """For each sample and output, the board's value and the reference's, in one shape."""
        if self._ends:
            steps = self._ends.steps
        else:  # the comparison was interrupted
            expected = self.reference.evaluate(self._sent, self._options.keeps_state)
            steps = [
                pair(sample, name, value, expected[sample][name])
                for sample, outputs in self._returned.items()
                for name, value in outputs.items()
            ]
        found: list[dict[str, tuple[Value, Value]]] = [{} for _ in self._sent]
        for step in steps:
            if step.aligned and step.name in self._returned[step.run]:
                found[step.run][step.name] = step.aligned
        return found

    @property
    def differing(self) -> list[int]:
        """The samples that failed. Once one has, those that match no known arithmetic count too."""
        if self.comparison and self.comparison.verdict == FAILED:
            return self.comparison.runs_with("differs", "undecided")
        return []

    @property
    def agreeing(self) -> list[int]:
        """The samples that were shown to agree."""
        if self.comparison is None:
            return []
        others = {step.run for step in self.comparison.steps if step.status not in ("ok", "input")}
        return [sample for sample in self._sent if sample not in others]

    def compare_outputs(self) -> None:
        self._captures = self._end_runs()
        if self._captures:
            with np.errstate(all="ignore"):  # NaN and inf are data here
                self._ends = self.comparison = self.reference.check(self._captures, self._options)

    def compare_steps(self, replayer: Replayer) -> None:
        """Compare samples step by step, twice as many each time, until a step does not pass or all have."""
        suspects = self._suspects()
        if not suspects:
            return
        order = list(dict.fromkeys([*suspects, *self._sent]))
        replays = zip(order, replayer(order))
        needed = len(suspects)
        runs: Runs = {}
        while len(runs) < needed:
            count = min(len(runs) or _AT_FIRST, needed - len(runs))
            if not self._take(islice(replays, count), runs):
                return
            replayed = self._check_replays(runs)
            if replayed is None or not replayed.passed:
                return
            if self._ends and not self._ends.passed and _rests_on_a_match(replayed):
                needed = len(order)  # one arithmetic must match all samples

    def _take(self, replays: Iterable[tuple[int, Replay]], runs: Runs) -> bool:
        """Add these samples to `runs`. Return whether there were any, and they captured something."""
        before = len(runs)
        for sample, replay in replays:
            outputs = self._as_outputs(replay.results, self._sent[sample])
            if not _same(outputs, self._returned[sample]):
                self._advise(_NOT_REPEATED)
            run = self._merged(sample, replay.captures, outputs)
            input_steps = self._input_steps(sample, replay.captures)
            if not input_steps and len(run) == len(self._sent[sample]) + len(outputs):
                self._advise(_NO_CAPTURES)
                return False
            runs[sample] = run
            self._wrong_inputs += [step for step in input_steps if step.status == "differs"]
        return len(runs) > before

    def _advise(self, sentence: str) -> None:
        if sentence not in self.advice:
            self.advice.append(sentence)

    def explain(self) -> None:
        """Look for the causes."""
        if not (self.comparison and self._ends):
            return
        with np.errstate(all="ignore"):
            explain(self.comparison, self._captures, self.reference, most=1)
            first = self.comparison.first
            if not (self.replayed and first and first.cause is None):
                return
            explain(self._ends, self._end_runs(), self.reference, most=1)
        if self._ends.first and self._ends.first.kind in _SHOWN_BY_ALL_SAMPLES:
            self.comparison, self.replayed = self._ends, []

    def _end_runs(self) -> Runs:
        return {sample: {**sent, **self._returned[sample]} for sample, sent in self._sent.items()}

    def _suspects(self) -> list[int]:
        """The samples to run again, worst first. A small fault can hide in the outputs' tolerance."""
        if self._ends is None or self._ends.differences:  # there is nothing to explain, or the cause is known
            return []
        outputs = [step for step in self._ends.steps if step.status != "input"]
        outputs.sort(key=_error, reverse=True)
        suspects = list({step.run: None for step in outputs if step.status in ("differs", "undecided")})
        if not suspects:
            suspects = list({step.run: None for step in outputs if _may_hide_a_fault(step)})
            del suspects[_AT_FIRST:]
        if suspects and self.reference.has_state:  # only the same samples in order give the same again
            return list(range(max(suspects) + 1))
        return suspects

    def _merged(self, sample: int, captures: Run, outputs: Run) -> Run:
        """One run. What the script was given and returned counts, whatever it captured in their names."""
        meaning, sent = self.reference.meaning, self._sent[sample]
        inputs = {meaning(name) for name in sent}
        steps = {name: value for name, value in captures.items() if meaning(name) not in inputs}
        captured_as = {meaning(name): name for name in steps}
        returned = {captured_as.get(meaning(name), name): value for name, value in outputs.items()}
        return {**sent, **steps, **returned}

    def _input_steps(self, sample: int, captures: Run) -> list[Step]:
        """Compare the inputs that the script captured with those that it was sent."""
        sent_as = {self.reference.meaning(name): name for name in self._sent[sample]}
        steps = []
        for captured_name, capture in captures.items():
            if name := sent_as.get(self.reference.meaning(captured_name)):
                step = pair(sample, name, capture, self._sent[sample][name])
                if step.aligned:
                    with np.errstate(all="ignore"):
                        judge(step, choose(*step.aligned, self._options.settings(name), same_integers=True))
                steps.append(step)
        return steps

    def _check_replays(self, runs: Runs) -> Comparison | None:
        """Put the steps of these runs in place of their outputs alone. None if they cannot replace those."""
        ends = self._ends
        assert ends
        if self._wrong_inputs:  # what follows them says nothing of the operators
            self.comparison = replace(
                ends, steps=self._wrong_inputs + ends.steps, arithmetic=None, match=None
            )
            return None
        with np.errstate(all="ignore"):  # all runs anew: a one-sided error may show only in many
            replayed = self.reference.check(runs, self._options)
        if replayed.only_in_capture:
            hint = ": see lite show" if replayed.against_model else ""
            self._advise(f"The reference has no value named {listing(replayed.only_in_capture)}{hint}.")
        if len(replayed.by_name) == len(ends.by_name):  # nothing between the ends was captured
            self._advise(_NO_CAPTURES)
            return None
        if _NOT_REPEATED in self.advice and replayed.verdict != FAILED:
            return None
        others = [step for step in ends.steps if step.run not in runs]
        self.comparison = replace(replayed, steps=replayed.steps + others, doubt=ends.doubt or replayed.doubt)
        if replayed.passed:  # what the board matches is for all samples to say
            self.comparison.arithmetic, self.comparison.match = ends.arithmetic, ends.match
        self._captures = {**self._captures, **runs}
        self.replayed = list(runs)
        return replayed
