"""Say why a step differs. A cause is offered only if making it, or undoing it, makes the two sides agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lite.host.compare.causes import buffers, operator, undoing
from lite.host.compare.causes import input as input_faults
from lite.host.compare.causes.diagnosis import Diagnosis
from lite.host.compare.causes.reproduction import Reproduction
from lite.host.compare.causes.rerun import ModelRerun, Rerun
from lite.host.compare.references.interface import Reference
from lite.host.compare.result import Comparison
from lite.host.compare.steps import Step
from lite.host.compare.subgraph import Subgraph
from lite.host.compare.values import Runs, step_order


@dataclass(frozen=True)
class Context:
    """All that a search may use besides the steps that differ."""

    comparison: Comparison  # every step of every run, and whether the state was kept
    captures: Runs  # with the inputs
    reference: Reference  # `evaluate` runs it again on other inputs

    def input_names(self) -> dict[str, str]:
        """For each input of the reference, the name that the board captured it under."""
        meaning = self.reference.meaning
        captured = {meaning(name): name for name in reversed(step_order(self.captures.values()))}
        return {spec.name: captured.get(meaning(spec.name), spec.name) for spec in self.reference.inputs}

    def measured(self, name: str) -> list[Step]:
        """The runs of one name in which values were compared, in order."""
        steps = [step for step in self.comparison.by_name[name] if step.errors and step.errors.count]
        return sorted(steps, key=lambda step: step.run)

    def rerun(self, steps: Sequence[Step]) -> Rerun:
        if all(step.subgraph for step in steps):
            return ModelRerun(steps, self.reference, self.captures, self.comparison.keeps_state)
        return Rerun(steps, self.reference, self.captures)


def _mixes_values(subgraph: Subgraph) -> bool:
    """False for preprocessing, which only moves or rescales each value."""
    return any(member.sums or member.state for member in subgraph.operators)


def _overwritten_input(step: Step, differing: int, context: Context) -> Diagnosis | None:
    """Preprocessing that a board has left out gives back its input too, so it does not count."""
    if not (step.subgraph and _mixes_values(step.subgraph)):
        return None
    inputs = [name for key, name in context.input_names().items() if key in step.subgraph.sources]
    for name in context.comparison.by_name:
        computed = [step for step in context.measured(name) if step.subgraph]
        for input_name in inputs if computed else ():
            if diagnosis := buffers.overwritten_input(computed, context.captures, input_name):
                return replace(diagnosis, runs=min(diagnosis.runs, differing))
    return None


def _late(rerun: Rerun, differing_runs: set[int]) -> Iterator[Diagnosis | None]:
    """The first runs have no earlier one to take their values from, so they do not count."""
    for lag in buffers.LAGS:
        if runs := {run for run in differing_runs if run - lag >= rerun.steps[0].run}:
            search = Reproduction(rerun, runs)
            search.attempt([buffers.late(rerun, lag)])
            yield search.diagnosis()


def _swapped_outputs(rerun: Rerun, differing_runs: set[int], context: Context) -> Diagnosis | None:
    meaning, name = context.reference.meaning, rerun.steps[0].name
    if context.reference.outputs:
        outputs = set(map(meaning, context.reference.outputs))
        names = [other for other in context.comparison.by_name if meaning(other) in outputs]
    else:  # recorded values do not say which are outputs, so it takes two that both differ
        names = list({step.name: None for step in context.comparison.steps if step.status == "differs"})
    others = [other for other in names if meaning(other) != meaning(name)]
    if name not in names or not others:
        return None
    search = Reproduction(rerun, differing_runs)
    for other in others:
        if steps := context.measured(other):
            search.attempt(buffers.swapped_outputs(rerun, context.rerun(steps)))
    return search.diagnosis()


def _in_buffers(rerun: Rerun, differing_runs: set[int], context: Context) -> Iterator[Diagnosis | None]:
    yield _overwritten_input(rerun.steps[0], len(differing_runs), context)
    yield buffers.stuck(rerun, differing_runs)
    yield from _late(rerun, differing_runs)
    yield _swapped_outputs(rerun, differing_runs, context)


def _blamed_operators(comparison: Comparison) -> set[object]:
    causes = [cause for difference in comparison.differences for cause in difference.diagnosis.causes]
    return {cause.values.get("operator") for cause in causes if "operators" not in cause.values}


def _reproduced(
    rerun: Rerun, differing_runs: set[int], context: Context, in_values: Diagnosis
) -> Diagnosis | None:
    """Make mistakes in the input, and then in the operators."""
    if not isinstance(rerun, ModelRerun) and (in_values.causes or not context.reference.inputs):
        return None
    search = Reproduction(rerun, differing_runs)
    if search.is_hopeless and not in_values.causes:
        return Diagnosis(varied_enough=False)
    # Preprocessing passes a fault of its input on unchanged, and is the likelier place for it.
    if not in_values.causes or (isinstance(rerun, ModelRerun) and _mixes_values(rerun.subgraph)):
        input_faults.attempt(search, context.input_names())
    if isinstance(rerun, ModelRerun):
        operator.attempt(search, rerun, _blamed_operators(context.comparison))
    return search.diagnosis()


def diagnose(steps: Sequence[Step], context: Context) -> Diagnosis:
    """Explain the runs in which one name differs, or else those in which it is undecided or inexact."""
    name = steps[0].name
    measured = context.measured(name)
    differing_runs = {step.run for step in steps}
    passes = all(step.status == "ok" for step in steps)  # then anything agrees within the tolerance
    in_values = Diagnosis() if passes else undoing.explain(steps)
    is_input = name in context.input_names().values()
    if is_input or not all(step.errors and step.errors.count for step in steps):  # as when the shape differs
        return in_values

    rerun = context.rerun(measured)
    if found := next(filter(None, _in_buffers(rerun, differing_runs, context)), None):
        return found
    return _reproduced(rerun, differing_runs, context, in_values) or in_values
