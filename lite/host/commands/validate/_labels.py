"""Which label each of a classifier's answers stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Union

from lite.host.compare.wording import counted, listing
from lite.host.data.labels import Labels

Name = Union[int, str]

_MUCH_BETTER = 0.25  # in accuracy; more than another reading of the labels gains by chance


@dataclass(frozen=True)
class Reading:
    """One way to name answers. An answer is the index of a score, or the number that the output holds."""

    names: Sequence[Name] | None  # by index; None if an answer plus `first` is its own name
    first: int = 0
    note: str | None = None  # what was assumed

    def name(self, answer: int | None) -> Name | None:
        if answer is None:
            return None
        if self.names is None:
            return answer + self.first
        return self.names[answer] if 0 <= answer < len(self.names) else None


def _listed(names: Sequence[Name]) -> str:
    return listing(list(map(str, names)))


def as_names(labels: Labels) -> tuple[list[Name], list[Name]]:
    """Each sample's label, and all that there are in sorted order."""
    if labels.values.dtype.kind == "U":
        return labels.values.tolist(), labels.known.tolist()
    for sample, value in enumerate(labels.values.tolist()):
        if not float(value).is_integer():
            raise ValueError(
                f"sample {sample} has the label {value:g}, but a class is a name or a whole number"
            )
    return list(map(int, labels.values)), list(map(int, labels.known))


def own_reading(own: Sequence[Name] | None, count: int | None) -> Reading:
    """By the model's `own` classes, or by number. `count` is None if the output holds the class itself."""
    if count is None and not (own and isinstance(own[0], str)):
        return Reading(None)
    return Reading(own or range(count or 0))


def _counting(numbers: Sequence[int], count: int | None) -> list[Reading]:
    """From 0 and from 1, as far as these sorted labels allow."""
    found = []
    for first, note in (0, None), (1, "they count from 1, so label 1 is the first class"):
        if count is None and (first == 0 or numbers[0] >= first):
            found.append(Reading(None, first, note))
        elif count is not None and first <= numbers[0] and numbers[-1] < first + count:
            found.append(Reading(range(first, first + count), note=note))
    return found


def _in_order(names: Sequence[Name]) -> Reading:
    return Reading(names, note=f"the classes are taken to be in sorted order: {_listed(names)}")


def readings(labels: Labels, own: Sequence[Name] | None, count: int | None) -> list[Reading]:
    """The ways to match `labels` with a model's classes, the usual first. Having none is an error."""
    _, known = as_names(labels)
    numbers = [label for label in known if isinstance(label, int)]
    shown = _listed(known)
    if own:
        if set(known) <= set(own):
            return [own_reading(own, count)]
        if not numbers and isinstance(own[0], str):
            strange = _listed([label for label in known if label not in own])
            raise ValueError(f"the model has no class {strange}: it has {_listed(own)}")
        if count is None and not isinstance(own[0], str) and list(own) != list(range(len(own))):
            raise ValueError(f"the labels are {shown}, but the model's classes are {_listed(own)}")
        count = len(own)
    if labels.width and count and labels.width != count:
        raise ValueError(f"the labels are one-hot rows of {labels.width}, but the model has {count} classes")

    found = _counting(numbers, count) if numbers else []
    if count in (None, len(known)):
        found.append(_in_order(known))
        if numbers:  # Keras and torchvision sort the folder 10 before the folder 2
            found.append(_in_order(sorted(known, key=str)))
    if found:
        return found
    if numbers:
        raise ValueError(f"the labels run from {known[0]} to {known[-1]}, but the model has {count} classes")
    raise ValueError(
        f"the labels have {counted(len(known), 'name')} ({shown}) and the model {count} classes, "
        "so which is which would be a guess: give one name for each class, or class numbers"
    )


def _accuracy(reading: Reading, answers: Sequence[int | None], labels: Sequence[Name]) -> float:
    return sum(reading.name(answer) == label for answer, label in zip(answers, labels)) / len(answers)


def choose(found: Sequence[Reading], answers: Sequence[int | None], labels: Sequence[Name]) -> Reading:
    """The usual reading, unless the reference's `answers` clearly show another.

    Labels that reach neither 0 nor the count of classes do not tell where they start.
    """
    accuracies = [_accuracy(reading, answers, labels) for reading in found]
    best = accuracies.index(max(accuracies))
    return found[best] if accuracies[best] - accuracies[0] >= _MUCH_BETTER else found[0]


def doubt(reading: Reading, answers: Sequence[int | None], labels: Sequence[Name]) -> str | None:
    """A sentence, if the reference would be right far more often with its classes in another order."""
    usual: dict[Name, int | None] = {}  # the answer that each label gets most often
    hits = 0
    for (label, answer), times in Counter(zip(labels, answers)).most_common():
        if label not in usual and answer is not None:
            usual[label] = answer
            hits += times
    is_one_to_one = len(set(usual.values())) == len(usual) > 1
    if not is_one_to_one or hits / len(answers) - _accuracy(reading, answers, labels) < _MUCH_BETTER:
        return None
    pairs = listing([f"{answer} for {label}" for label, answer in usual.items()])
    return f"the reference's classes seem to be in another order, as it answers {pairs}: label by number"
