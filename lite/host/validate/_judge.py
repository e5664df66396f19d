"""Ask `lite diff` about some samples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lite.host._common.capture import Captured
from lite.host._models.engines.network import Network
from lite.host.diff import _comparison, _files, _report, _tolerance, _values
from lite.host.diff._values import Value


@dataclass(frozen=True)
class Verdict:
    """What differs, where it starts, and why."""

    differing: frozenset[int] = frozenset()  # samples
    first: str | None = None  # the name of a step
    sample: int | None = None  # in which that was diagnosed
    note: str = ""  # how it differs
    cause: str | None = None
    kind: str | None = None
    incomplete: str | None = None  # what could not be compared
    unknown: list[str] = field(default_factory=list)  # captured names that the model lacks


def judge(network: Network, runs: Mapping[int, Sequence[Captured]]) -> Verdict:
    """Compare the tensors of each sample with the model."""
    captures = {number: {each.name: _files._captured(each) for each in run} for number, run in runs.items()}
    inputs = {port.name for port in network.inputs}
    references: _values.Runs = {}
    for number, run in captures.items():
        values = {
            name: each.stored for name, each in run.items() if name in inputs and isinstance(each, Value)
        }
        for operator in network.operators:
            values.update(network.apply(operator, values))
        references[number] = reference = {}
        for name in run:
            if name not in inputs and (key := network.find(name)) in values:
                port, value = network.port(key, values), _values.from_array(values[key])
                if port.scale is not None and isinstance(value, Value):
                    value = value.with_quantization(port.scale, port.zero_point, port.axis)
                reference[name] = value
    found = _comparison.compare(captures, references, network.names(), inputs, _tolerance.Options(), [])
    first, causes = found.first, found.diagnosis.causes if found.diagnosis else []
    return Verdict(
        frozenset(step.run for step in found.steps if step.status == "differs"),
        first.name if first else None,
        first.run if first else None,
        first.note + _report._example(first) if first else "",
        causes[0].text if causes else None,
        causes[0].kind if causes else None,
        _report.why_incomplete(found) if found.incomplete else None,
        found.only_in_capture,
    )
