"""Run every sample on both sides; then the worst again, with the script's captures on, to find out why."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite.host._base.pipes import print_verdict
from lite.host._base.progress import Progress
from lite.host._base.terminal import printable
from lite.host.commands.diff import Verdict, check
from lite.host.commands.validate._outputs import Output, as_captured, pair, run_afresh, run_model
from lite.host.commands.validate._samples import Sample
from lite.host.device.script import Cost, Job, Script, explain
from lite.host.device.session import Device, DeviceError, RaisedError
from lite.host.models.network import Network
from lite.host.wire.capture import Captured

_AT_FIRST = 3  # samples that are run again; one can be 110 kB of captures
_BATCH = 20  # samples whose outputs are compared together
_FLOAT_NOISE = 1e-4  # of an output's peak; more is worth a closer look, even within the tolerance
_RERUNNING = "with its captures on, "
_NO_CAPTURES = "To check each step, capture it in the script: lite.trace.capture(name, x)."

Connect = Callable[[], contextlib.AbstractContextManager[Device]]


@dataclass
class Result:
    """One sample, run on both sides."""

    outputs: dict[str, Output]
    cost: Cost

    def sent(self) -> list[Captured]:
        """The board's side."""
        return [each.sent for each in self.outputs.values()]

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
        self.compared: set[int] = set()
        self.differing: set[int] = set()
        self.verdict: Verdict | None = None  # the one that best explains them
        self.incomplete: str | None = None  # what could not be compared
        self.resets = False  # whether the script clears the model's state for each sample
        self.rerun: list[int] = []  # the samples whose captured steps are all right
        self.advice: str | None = None  # why there is no better explanation
        self._keeps_state = any(operator.state for operator in network.operators)
        self._repeats = True  # whether each sample that was run again gave the same
        self._progress = Progress("validate")
        self._at = 0  # the sample under way
        self._answers = True  # whether the device can go on

    def run(self, connect: Connect, job: Job) -> None:
        """What goes wrong before the first sample is raised. What goes wrong later is the `stop`."""
        with self._started(connect, job) as script:
            self.idle = script.idle
            with self._stoppable():
                self._run_all(script)
            with self._stoppable("while comparing, "):
                if self._keeps_state:
                    self._follow_resets()
                self._judge_outputs()
            if not self._keeps_state:
                with self._stoppable(_RERUNNING):
                    self._rerun(script, self._suspects())
        if self._keeps_state and (suspects := self._suspects()):  # only a fresh start gives the same again
            with self._stoppable(_RERUNNING), self._started(connect, job) as script:
                self._rerun(script, range(max(suspects) + 1))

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
            self._answers &= isinstance(error, RaisedError)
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

    def _follow_resets(self) -> None:
        """A script may keep the model's state or reset it for each sample. The reference does the same."""
        afresh = []
        for sample, result in zip(self.samples, self.results):
            references = run_afresh(self.network, sample)
            outputs = {
                name: replace(each, reference=references[name]) for name, each in result.outputs.items()
            }
            afresh.append(Result(outputs, result.cost))
        if sum(map(Result.error, afresh)) < sum(map(Result.error, self.results)):
            self.results, self.resets = afresh, True

    def _judge(self, runs: Mapping[int, Sequence[Captured]]) -> Verdict:
        verdict = check(self.network, (replace(each, run=at) for at, run in runs.items() for each in run))
        self.incomplete = self.incomplete or verdict.incomplete
        self.compared.update(runs)
        self.differing.update(verdict.differing)
        return verdict

    def _judge_outputs(self) -> None:
        """Worst first. To find what rounding can add to an output may take a second, hence the batches."""
        inexact = self._worst_first(index for index, result in enumerate(self.results) if result.error())
        batches: list[Sequence[int]] = [inexact[at : at + _BATCH] for at in range(0, len(inexact), _BATCH)]
        if inexact and self._keeps_state:
            batches = [range(len(self.results))]
        self.compared = {*range(len(self.results))} - {*inexact}
        self._progress.stage("comparing")
        for done, batch in enumerate(batches):
            self._at = batch[0]
            self._progress.count(done * _BATCH, len(inexact))
            verdict = self._judge({at: [*self._inputs(at), *self.results[at].sent()] for at in batch})
            if verdict.differing and not self.verdict:
                self.verdict = verdict

    def _worst_first(self, indexes: Iterable[int]) -> list[int]:
        return sorted(indexes, key=lambda index: (-self.results[index].error(), index))

    def _suspects(self) -> list[int]:
        """The samples to run again, worst first. A small fault can hide in the rounding of a whole model."""
        if not self._answers:
            return []
        drifting = (index for index, result in enumerate(self.results) if result.drifts())
        return self._worst_first(self.differing) or self._worst_first(drifting)[:_AT_FIRST]

    def _rerun(self, script: Script, indexes: Sequence[int]) -> None:
        """Compare samples step by step, twice as many each time, until a step differs or all are cleared."""
        if not indexes:
            return
        runs: dict[int, list[Captured]] = {}
        while batch := indexes[len(runs) : 2 * len(runs) or _AT_FIRST]:
            self._progress.stage("capturing")
            for done, index in enumerate(batch):
                self._progress.count(done, len(batch))
                runs[index] = self._captured(script, index)
                if not runs[index]:
                    return
            verdict = self._judge(runs)  # all of them: a one-sided error may show only in many
            if verdict.unknown and not self.advice:
                self.advice = f"The model has no value named {', '.join(verdict.unknown)}: see lite show."
            if verdict.differing:
                self.verdict = verdict
            if not (verdict.passed and self._repeats):
                return
        self.rerun = list(runs)
        self.differing.clear()  # every step is right, so the outputs differ by rounding that piled up
        self.verdict = None

    def _captured(self, script: Script, index: int) -> list[Captured]:
        """One sample's input, steps and output; or nothing, if the script captures no step of the model."""
        self._at, before = index, self.results[index]
        reply = script.call(self._inputs(index), len(self.network.outputs), capturing=True)
        references = {name: each.reference for name, each in before.outputs.items()}
        sent = Result(pair(self.network, reply.results, references), reply.cost).sent()
        if [each.data for each in sent] != [each.data for each in before.sent()]:
            self._repeats = False
            self.advice = "A sample gave another result when run again: does the script keep something?"
        run = self._merged(self._inputs(index), reply.captures, sent)
        if len(run) > len(self.network.inputs) + len(sent):
            return run
        self.advice = self.advice or _NO_CAPTURES
        return []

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
