"""Which class each side gives each sample."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lite.host.commands.validate import _labels
from lite.host.commands.validate._labels import Name
from lite.host.compare.values import Value
from lite.host.data.labels import Labels
from lite.host.models.network import Array, Network

_EVEN = 0.5  # the probability past which a lone output means class 1
_SUM_SLACK = 0.05  # how far rounded probabilities may sum from 1
_NO_CLASS = -1  # in place of an index, for an output that holds NaN or a number that is no class

Outputs = Mapping[str, tuple[Value, Value]]  # of one sample: the board's and the reference's


@dataclass(frozen=True)
class ClassOutput:
    """The output that tells a class: by scores, by one probability, or as the class's number."""

    name: str
    count: int | None  # of classes; None if it gives the number
    width: int  # values in one answer
    holds_index: bool = False  # whether it gives the index of a score, in place of the scores

    @property
    def is_lone_probability(self) -> bool:
        return self.width == 1 and self.count is not None and not self.holds_index

    def fitting(self, own: Sequence[Name] | None) -> Sequence[Name] | None:
        """A model's own classes, if they can be this output's. A detector's are not."""
        return own if own and self.count in (None, len(own)) else None

    def answers(self, rows: Array) -> list[int | None]:
        """For each row, the index of its class or the number that it holds. NaN is no answer."""
        if self.width > 1:
            answers = rows.argmax(axis=1)
        elif self.is_lone_probability:
            answers = rows[:, 0] > _EVEN
        else:
            answers = np.rint(rows[:, 0])
        are_numbers = ~np.isnan(rows).any(axis=1) & np.isfinite(answers)
        return [int(answer) if is_number else None for answer, is_number in zip(answers, are_numbers)]


def class_output(outputs: Mapping[str, Value], batch: int) -> ClassOutput | None:
    """The first output with a row of scores for each of a batch, or else the first with a lone number."""
    lone = None
    for name, value in outputs.items():
        real = value.real()
        if batch > 1 and real.shape[:1] != (batch,):
            continue
        shape = real.shape[1:] if batch > 1 else real.shape
        width = math.prod(shape)
        if width > 1 and width in shape:
            return ClassOutput(name, count=width, width=width)
        if width == 1 and real.dtype.kind in "biu":
            lone = lone or ClassOutput(name, count=None, width=1)
        elif width == 1 and 0 <= real.min() and real.max() <= 1:
            lone = lone or ClassOutput(name, count=2, width=1)
    return lone


def ends_in_softmax(network: Network) -> bool:
    """Whether that is the last operator that computes anything."""
    for operator in reversed(network.operators):
        if not (operator.moves or operator.converts or operator.kind in ("QUANTIZE", "DEQUANTIZE")):
            return "softmax" in operator.kind.lower()
    return False


def _are_scores(name: str, rows: Array) -> bool:
    """Whether an output shows that it classifies: it holds probabilities, or is named for its logits."""
    sums_to_one = np.all(np.abs(rows.sum(axis=1) - 1) <= _SUM_SLACK) and rows.min() >= 0
    return rows.shape[1] > 1 and (bool(sums_to_one) or "logit" in name.lower())


@dataclass
class Classes:
    """The arrays have an entry for each answer. A sample has one, unless it is a batch."""

    output: str
    batch: int
    agrees: Array
    unanswered: Array  # whether the reference gives NaN, and so no class
    names: list[Name]
    board: Array  # indexes into `names`, as the next two are
    reference: Array
    labels: Array | None
    note: str | None  # how the labels were read
    doubt: str | None  # why the accuracies may mean nothing

    @property
    def agreement(self) -> float:
        return float(self.agrees.mean())

    @property
    def changed(self) -> list[int]:
        """The samples whose class on the board is not the reference's."""
        changed = np.flatnonzero(~self.agrees & ~self.unanswered)
        return sorted({int(answer) // self.batch for answer in changed})

    def accuracy(self, answers: Array) -> float:
        return float(np.mean(answers == self.labels))

    def confusion(self) -> Array | None:
        """Counts, with a row for each label and a column for each of the board's answers."""
        if self.labels is None:
            return None
        counts = np.zeros((len(self.names),) * 2, int)
        answered = self.board != _NO_CLASS
        np.add.at(counts, (self.labels[answered], self.board[answered]), 1)
        return counts


@dataclass(frozen=True)
class Classifier:
    """What is known of the classes before the board runs."""

    batch: int  # answers to a sample
    own: Sequence[Name] | None  # the model's classes
    is_certain: bool  # whether the reference classifies, whatever its outputs look like
    labels: Labels | None
    output: ClassOutput | None = None  # if it is not to be told from the outputs' values

    def classes(self, results: Sequence[Outputs]) -> Classes | None:
        """Of the samples that were done. None if nothing that the board returned tells a class."""
        first_outputs = {name: reference for name, (_, reference) in results[0].items()}
        output = self.output or class_output(first_outputs, self.batch)
        if output is None or not all(output.name in outputs for outputs in results):
            return None
        pairs = [outputs[output.name] for outputs in results]
        if any(reference.stored.size != self.batch * output.width for _, reference in pairs):
            return None
        board_rows = np.concatenate([board.real().reshape(self.batch, -1) for board, _ in pairs])
        reference_rows = np.concatenate([reference.real().reshape(self.batch, -1) for _, reference in pairs])
        if output.is_lone_probability and (reference_rows.min() < 0 or reference_rows.max() > 1):
            return None  # only the first sample's looked like one
        if not (self.is_certain or _are_scores(output.name, reference_rows)):
            return None
        return self._named(output, output.answers(board_rows), output.answers(reference_rows))

    def _named(self, output: ClassOutput, board: list[int | None], reference: list[int | None]) -> Classes:
        own = output.fitting(self.own)
        reading = _labels.own_reading(own, output.count)
        labels: list[Name] = []
        known: list[Name] = []
        doubt = None
        if self.labels:
            labels, known = _labels.as_names(self.labels)
            del labels[len(reference) :]
            reading = _labels.choose(_labels.readings(self.labels, own, output.count), reference, labels)
            is_models_order = own is not None and set(known) <= set(own)
            if not is_models_order:
                doubt = _labels.doubt(reading, reference, labels)

        board_names, reference_names = list(map(reading.name, board)), list(map(reading.name, reference))
        seen = {name for name in (*board_names, *reference_names, *known) if name is not None}
        names = sorted(seen) if reading.names is None else list(reading.names)
        indexes: dict[Name | None, int] = {name: index for index, name in enumerate(names)}

        def indexed(some_names: Sequence[Name | None]) -> Array:
            return np.array([indexes.get(name, _NO_CLASS) for name in some_names])

        return Classes(
            output.name,
            self.batch,
            agrees=np.array([got == want and got is not None for got, want in zip(board, reference)]),
            unanswered=np.array([answer is None for answer in reference]),
            names=names,
            board=indexed(board_names),
            reference=indexed(reference_names),
            labels=indexed(labels) if labels else None,
            note=reading.note,
            doubt=doubt,
        )
