"""Run every sample on the board, and again with the script's captures on where the comparison asks."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lite.host._base.pipes import print_verdict
from lite.host._base.progress import Progress
from lite.host._base.terminal import printable
from lite.host.commands.validate._classes import Outputs
from lite.host.commands.validate._plan import Plan, inputs_of
from lite.host.compare.validation import Replay
from lite.host.compare.values import Absent, Value, from_captured
from lite.host.device.script import Cost, Job, Reply, Script, explain
from lite.host.device.session import Device, DeviceError, RaisedError
from lite.host.models.network import Array, TensorSpec
from lite.host.wire.capture import Captured

Connect = Callable[[], contextlib.AbstractContextManager[Device]]


@dataclass(frozen=True)
class Stop:
    """Why the work was not finished."""

    sample: int
    cause: str
    by_user: bool  # whether it was Ctrl-C

    def __str__(self) -> str:
        return f"stopped at sample {self.sample}: {self.cause}"


def _as_captured(spec: TensorSpec, array: Array) -> Captured:
    """A value of `spec`, as it travels to a board."""
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    zero: float | list[float] = [*spec.zero_point] if isinstance(spec.zero_point, list) else spec.zero_point
    return Captured(0, spec.name, array.dtype.name, array.shape, spec.scale, zero, spec.axis, data)


def _results(reply: Reply) -> list[Value]:
    values = []
    for tensor in reply.results:
        value = from_captured(tensor)
        if isinstance(value, Absent) or "complex" in value.dtype:
            raise ValueError(f"the script returned {tensor.dtype} values, not real numbers")
        values.append(value)
    return values


class ValidationRun:
    """`run` drives the board, and the plan's `validation` judges what it gives."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.device = ""
        self.idle = 0  # bytes of heap in use without the script
        self.costs: list[Cost] = []  # of each sample that was done
        self.stop: Stop | None = None
        self._progress = Progress("validate")
        self._at = 0  # the sample under way
        self._can_go_on = True  # whether the device still answers

    def run(self, connect: Connect, job: Job) -> None:
        """What goes wrong before the first sample is raised. What goes wrong later is the `stop`."""
        with contextlib.ExitStack() as connection:
            script = connection.enter_context(self._started(connect, job))
            self.idle = script.idle

            def replay(indexes: Sequence[int]) -> Iterator[Replay]:
                running = script
                if self.plan.reference.has_state:  # only a fresh start gives the same again
                    connection.close()
                    running = connection.enter_context(self._started(connect, job))
                yield from self._replay(running, indexes)

            with self._stoppable():
                self._run_all(script)
            with self._stoppable("while comparing, "):
                if self._passes_by_class():
                    return
                self.plan.validation.compare_outputs()
            if self._can_go_on:
                with self._stoppable("with its captures on, "):
                    self.plan.validation.compare_steps(replay)
        with self._stoppable("while comparing, "):
            self.plan.validation.explain()

    @cached_property
    def outputs(self) -> list[Outputs]:
        """The outputs of each sample that was done. They are kept, so that criteria and report agree."""
        return list(self.plan.validation.outputs()[: len(self.costs)]) if self.costs else []

    def _passes_by_class(self) -> bool:
        """Whether the user asks only for the right classes, and has them. Then no difference is sought."""
        if self.plan.values_count or not self.costs:
            return False
        classes = self.plan.classifier.classes(self.outputs)
        return all(check.is_met for check in self.plan.criteria.check_classes(classes))

    @contextlib.contextmanager
    def _started(self, connect: Connect, job: Job) -> Iterator[Script]:
        with connect() as device:
            self.device = device.name
            yield Script(device, job, self._to_send(0), self._show)

    @contextlib.contextmanager
    def _stoppable(self, when: str = "") -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyboardInterrupt) as error:
            cause = explain(error) if isinstance(error, DeviceError) else str(error) or "Ctrl-C was pressed"
            if self.stop is None:
                self.stop = Stop(self._at, when + cause, by_user=isinstance(error, KeyboardInterrupt))
            self._can_go_on &= isinstance(error, RaisedError)
        finally:
            self._progress.stage("")

    def _show(self, line: str) -> None:
        self._progress.clear()
        print_verdict(printable(line), sys.stderr)

    def _to_send(self, index: int) -> list[Captured]:
        return list(map(_as_captured, self.plan.reference.inputs, self.plan.samples[index]))

    def _run_all(self, script: Script) -> None:
        self._progress.stage("running")
        for index in range(len(self.plan.samples)):
            self._at = index
            self._progress.count(index, len(self.plan.samples))
            reply = script.call(self._to_send(index), len(self.plan.reference.outputs))
            results = _results(reply)
            if index == 0:
                self.plan = self.plan.fitted_to(results)
            self.plan.validation.add(inputs_of(self.plan.reference, self.plan.samples[index]), results)
            self.costs.append(reply.cost)

    def _replay(self, script: Script, indexes: Sequence[int]) -> Iterator[Replay]:
        self._progress.stage("capturing")
        for done, index in enumerate(indexes):
            self._at = index
            self._progress.count(done, len(indexes))
            reply = script.call(self._to_send(index), len(self.plan.reference.outputs), capturing=True)
            yield Replay({tensor.name: from_captured(tensor) for tensor in reply.captures}, _results(reply))
