"""The figures of a validation: classes, errors, latency and heap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lite.host.commands.validate._run import Stop, ValidationRun
from lite.host.compare.result import FAILED, PASSED, UNDECIDED, Comparison, Difference
from lite.host.compare.values import Value
from lite.host.device.script import Cost
from lite.host.models.network import Array, Network, Operator

_EVEN = 0.5  # the probability past which a lone output means class 1
_CALLS_FOR_A_FLOOR = 4
_BLOCK = 16  # bytes; the heap hands out no less
_SUM_SLACK = 0.05  # how far rounded probabilities may sum from 1


Outputs = Mapping[str, tuple[Value, Value]]  # of one sample: the board's and the reference's


@dataclass
class Classes:
    """The class of each sample, by each side."""

    board: Array
    reference: Array
    labels: Array | None
    names: Array  # all the classes there are, in order

    def confusion(self) -> Array | None:
        """Counts, with a row for each label and a column for each of the board's answers."""
        if self.labels is None:
            return None
        counts = np.zeros((len(self.names),) * 2, int)
        np.add.at(counts, tuple(np.searchsorted(self.names, each) for each in (self.labels, self.board)), 1)
        return counts


@dataclass
class Heap:
    """Bytes."""

    script: int  # held after its import
    call: int  # the most that one call added: less than it allocated, if the collector ran
    leak: int  # what each call leaves behind for good
    free: int  # the least before a call


@dataclass
class Summary:
    """All that is reported. Arrays have an entry for each sample that was done."""

    device: str
    total: int
    errors: Array  # the largest of each sample
    rmse: float
    steps: float | None  # the largest error in quantization steps
    milliseconds: Array
    heap: Heap | None
    classes: Classes | None
    differing: list[int]
    agreeing: set[int]  # the others, if there was time to compare them
    comparison: Comparison | None  # None if there was no time for it
    replayed: list[int]  # the samples whose captured steps were compared
    advice: str | None
    unchecked: list[str]  # outputs that the script did not return
    stop: Stop | None

    @property
    def samples(self) -> int:
        return len(self.errors)

    @property
    def first(self) -> Difference | None:
        return self.comparison.first if self.comparison else None

    @property
    def incomplete(self) -> str | None:
        return self.comparison.incomplete if self.comparison else None

    @property
    def verdict(self) -> str:
        if self.differing:
            return FAILED
        return PASSED if self.comparison and self.comparison.passed and not self.stop else UNDECIDED

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    @property
    def near_ties(self) -> list[int]:
        """The samples whose top class changed though their outputs agree: its lead was only rounding."""
        if not self.classes:
            return []
        changed = np.flatnonzero(self.classes.board != self.classes.reference).tolist()
        return sorted({*changed} & self.agreeing)


def _deciding(outputs: Mapping[str, Array]) -> str | None:
    """The output that could tell a class: the first row of scores, or else the first lone number."""
    rows = [name for name, each in outputs.items() if each.squeeze().ndim == 1]
    return next(iter(rows or [name for name, each in outputs.items() if each.size == 1]), None)


def class_count(outputs: Mapping[str, Array]) -> int | None:
    """How many classes a model with these outputs has. None if it gives the class's number."""
    name = _deciding(outputs)
    if name is None:
        raise ValueError("--labels is for a classifier, and no output of this model is one row of scores")
    output = outputs[name]
    if output.size > 1:
        return output.size
    if output.dtype.kind == "f" and not 0 <= output.item() <= 1:
        raise ValueError(f"--labels is for a classifier, and the output {name} is not a probability")
    return None if output.dtype.kind in "iu" else 2


def _are_scores(name: str, rows: Array) -> bool:
    """Whether an output shows that it classifies: it holds probabilities, or is named for its logits."""
    sums_to_one = np.all(np.abs(rows.sum(axis=1) - 1) <= _SUM_SLACK) and rows.min() >= 0
    return rows.shape[1] > 1 and (bool(sums_to_one) or "logit" in name.lower())


def _classes(results: Sequence[Outputs], network: Network, labels: Array | None) -> Classes | None:
    name = _deciding({name: reference.real() for name, (_, reference) in results[0].items()})
    if name is None or not all(name in outputs for outputs in results):
        return None
    board = np.stack([outputs[name][0].real().ravel() for outputs in results])
    reference = np.stack([outputs[name][1].real().ravel() for outputs in results])
    ends_in_softmax = any("softmax" in operator.kind.lower() for operator in _last_steps(network))
    if labels is None and not (ends_in_softmax or _are_scores(name, reference)):
        return None
    labels = None if labels is None else labels[: len(results)]
    if reference.shape[1] > 1:
        sides, known = [each.argmax(axis=1) for each in (board, reference)], np.arange(reference.shape[1])
    elif reference.dtype.kind == "f":
        sides, known = [(each[:, 0] > _EVEN).astype(int) for each in (board, reference)], np.arange(2)
    else:
        sides = [each[:, 0].astype(np.int64) for each in (board, reference)]
        known = np.union1d(*sides)
    return Classes(sides[0], sides[1], labels, known if labels is None else np.union1d(known, labels))


def _last_steps(network: Network) -> list[Operator]:
    """The last operator that computes anything, if there is one."""
    converters = ("QUANTIZE", "DEQUANTIZE")
    operators = network.operators
    return [each for each in operators if not (each.moves or each.converts or each.kind in converters)][-1:]


def _leak(used: Sequence[int]) -> int:
    """How fast the heap's floor rises. Stale pointers hold garbage at times, and a first call sets up."""
    half = (len(used) - 1) // 2
    if half < _CALLS_FOR_A_FLOOR:
        return 0
    rate = (min(used[-half:]) - min(used[-2 * half : -half])) // half
    return rate if rate >= _BLOCK else 0


def _heap(costs: Sequence[Cost], idle: int) -> Heap:
    most, least = max(cost.grown for cost in costs), min(cost.free for cost in costs)
    return Heap(max(costs[0].used - idle, 0), most, _leak([cost.used for cost in costs]), least)


def _errors(board: Value, reference: Value) -> Array:
    """How far each value is off. NaN or inf on one side only is infinitely far."""
    got, want = board.real(), reference.real()
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    error = np.abs(got.astype(np.float64) - want)
    return np.where(same, 0.0, np.where(np.isnan(error), np.inf, error))


def summarise(run: ValidationRun, network: Network, labels: Array | None) -> Summary:
    """The figures, over the samples that were done."""
    validation = run.validation
    results = validation.outputs()
    worst, steps = np.zeros(len(results)), []
    squares = count = 0.0
    for sample, outputs in enumerate(results):
        for board, reference in outputs.values():
            errors = _errors(board, reference)
            worst[sample] = errors.max(initial=worst[sample])
            squares += np.square(errors).sum()
            count += errors.size
            if reference.scale is not None:
                steps.append(round(float((errors / reference.scale).max(initial=0)), 4))
    return Summary(
        device=run.device,
        total=len(run.samples),
        errors=worst,
        rmse=float(np.sqrt(squares / max(count, 1))),
        steps=max(steps, default=None),
        milliseconds=np.array([cost.microseconds for cost in run.costs]) / 1000,
        heap=_heap(run.costs, run.idle) if run.costs else None,
        classes=_classes(results, network, labels) if results else None,
        differing=validation.differing,
        agreeing=set(validation.agreeing),
        comparison=validation.comparison,
        replayed=validation.replayed,
        advice=" ".join(validation.advice) or None,
        unchecked=[name for name in run.reference.outputs if results and name not in results[0]],
        stop=run.stop,
    )
