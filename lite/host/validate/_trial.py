"""Run every sample on both sides; then the worst again, with the script's captures on, to find out why."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite.host._common.capture import Captured
from lite.host._common.device import Device, DeviceError, RaisedError
from lite.host._common.pipes import print_verdict
from lite.host._common.progress import Progress
from lite.host._common.terminal import printable
from lite.host._models.engines.network import Network
from lite.host.validate._judge import Verdict, judge
from lite.host.validate._outputs import Output, as_captured, pair, run_model
from lite.host.validate._samples import Sample
from lite.host.validate._script import Cost, Job, Script, explain

_AT_ONCE = 3  # samples that are run again together; one can be 110 kB of captures
_FLOAT_NOISE = 1e-4  # of an output's peak; more is worth a closer look, even within the tolerance

Connect = Callable[[], contextlib.AbstractContextManager[Device]]


@dataclass
class Result:
    """One sample, run on both sides."""

    outputs: dict[str, Output]
    cost: Cost

    def errors(self) -> list[np.ndarray]:
        """How far each value is off, by output. NaN or inf on one side only is infinitely far."""
        found = []
        for each in self.outputs.values():
            same = (each.board == each.reference) | (np.isnan(each.board) & np.isnan(each.reference))
            error = np.abs(each.board.astype(np.float64) - each.reference)
            found.append(np.where(same, 0.0, np.where(np.isnan(error), np.inf, error)))
        return found

    def error(self) -> float:
        """The largest of those."""
        return max(float(each.max(initial=0)) for each in self.errors())

    def drifts(self) -> bool:
        """Whether it is further off than float arithmetic explains."""
        peaks = (np.abs(each.reference, dtype=np.float64).max(initial=0) for each in self.outputs.values())
        return any(error.max(initial=0) > _FLOAT_NOISE * peak for error, peak in zip(self.errors(), peaks))


@dataclass(frozen=True)
class Stop:
    """Why the work was not finished."""

    sample: int
    cause: str

    def __str__(self) -> str:
        return f"stopped at sample {self.sample}: {self.cause}"


class Trial:
    """`outputs` is the model's answer to the first sample. `run` fills in the rest."""

    def __init__(self, network: Network, samples: Sequence[Sample]) -> None:
        self.network, self.samples = network, samples
        self.outputs = run_model(network, samples[0])
        if not self.outputs:
            raise ValueError("none of the model's outputs is a tensor of numbers")
        self.device = ""
        self.idle = 0  # bytes of heap in use without the script
        self.results: list[Result] = []
        self.stop: Stop | None = None
        self.differing: set[int] = set()
        self.verdict = Verdict()  # the one that explains the most
        self.rerun: list[int] = []  # the samples whose captures were compared
        self.advice: str | None = None  # why there is no better explanation
        self._progress = Progress("validate")
        self._at = 0  # the sample under way
        self._answers = True  # whether the device can go on

    def run(self, connect: Connect, job: Job) -> None:
        """What goes wrong before the first sample is raised. What goes wrong later is the `stop`."""
        keeps_state = any(operator.state for operator in self.network.operators)
        with self._started(connect, job) as script:
            self.idle = script.idle
            with self._stoppable():
                self._run_all(script)
            self._judge_outputs()
            if not keeps_state:
                with self._stoppable("with its captures on, "):
                    self._rerun_worst(script)
        if keeps_state and (suspects := self._suspects()):  # so only a fresh start gives the same again
            with self._stoppable("with its captures on, "), self._started(connect, job) as script:
                self._rerun(script, range(min(suspects) + 1))

    @contextlib.contextmanager
    def _started(self, connect: Connect, job: Job) -> Iterator[Script]:
        with connect() as device:
            self.device = device.name
            yield Script(device, job, self._inputs(0), self._show)

    @contextlib.contextmanager
    def _stoppable(self, when: str = "") -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyboardInterrupt) as error:
            cause = explain(error) if isinstance(error, DeviceError) else str(error) or "Ctrl-C was pressed"
            self.stop = self.stop or Stop(self._at, when + cause)
            self._answers = isinstance(error, RaisedError)
        finally:
            self._progress.stage("")

    def _show(self, line: str) -> None:
        self._progress.clear()
        print_verdict(printable(line), sys.stderr)

    def _inputs(self, index: int) -> list[Captured]:
        return list(map(as_captured, self.network.inputs, self.samples[index]))

    def _run_all(self, script: Script) -> None:
        self._progress.stage("running")
        for index, sample in enumerate(self.samples):
            self._at = index
            self._progress.count(index, len(self.samples))
            references = run_model(self.network, sample) if index else self.outputs
            reply = script.call(self._inputs(index), len(self.network.outputs))
            outputs = pair(self.network, reply.results, references)
            if self.results and outputs.keys() != self.results[0].outputs.keys():
                raise ValueError("the script returned other outputs than for the first sample")
            self.results.append(Result(outputs, reply.cost))

    def _judge_outputs(self) -> None:
        runs = {
            index: [*self._inputs(index), *(each.sent for each in result.outputs.values())]
            for index, result in enumerate(self.results)
        }
        if runs:
            self.verdict = judge(self.network, runs)
            self.differing = set(self.verdict.differing)

    def _suspects(self) -> list[int]:
        """The samples to run again, worst first. A small fault can hide in the rounding of a whole model."""
        if not self._answers:
            return []
        drifting = [index for index, result in enumerate(self.results) if result.drifts()]
        worst = sorted(self.differing or drifting, key=lambda index: (-self.results[index].error(), index))
        return worst if self.differing else worst[:_AT_ONCE]

    def _rerun_worst(self, script: Script) -> None:
        suspects = self._suspects()
        for at in range(0, len(suspects), _AT_ONCE):
            if not self._rerun(script, suspects[at : at + _AT_ONCE]):
                break

    def _rerun(self, script: Script, indexes: Sequence[int]) -> bool:
        """Compare some samples step by step. Return whether that clears them."""
        self._progress.stage("capturing")
        runs, repeated = {}, True
        for done, index in enumerate(indexes):
            self._at = index
            self._progress.count(done, len(indexes))
            before = self.results[index].outputs
            reply = script.call(self._inputs(index), len(self.network.outputs), capturing=True)
            if not reply.captures:
                self.advice = "To find the step, capture each one in the script: lite.trace.capture(name, x)."
                return False
            again = pair(self.network, reply.results, {name: each.reference for name, each in before.items()})
            sent = [each.sent for each in again.values()]
            repeated &= [each.data for each in sent] == [each.sent.data for each in before.values()]
            runs[index] = self._merged(self._inputs(index), reply.captures, sent)
        verdict = judge(self.network, runs)
        self.rerun += runs
        if not repeated:
            self.advice = "A sample gave another result when run again: does the script keep something?"
        elif verdict.unknown:
            self.advice = (
                f"The model has no value named {', '.join(verdict.unknown)}: lite show lists its names."
            )
        if verdict.differing or verdict.incomplete:
            self.verdict = (
                verdict if verdict.differing else replace(self.verdict, incomplete=verdict.incomplete)
            )
            self.differing |= verdict.differing
            return False
        if repeated:  # every step is right, so the outputs differ by rounding that piled up
            self.differing -= runs.keys()
        return repeated

    def _merged(
        self, inputs: list[Captured], captures: list[Captured], outputs: list[Captured]
    ) -> list[Captured]:
        """One run. What the script was given and returned counts, whatever it captured in their names."""

        def meaning(tensor: Captured) -> tuple[str, bool]:
            return self.network.find(tensor.name) or tensor.name, self.network.stands_for_floats(tensor.name)

        run = {meaning(each): each for each in (*inputs, *captures)}
        for each in (*inputs, *outputs):
            run[meaning(each)] = replace(each, name=run.get(meaning(each), each).name)
        return list(run.values())
