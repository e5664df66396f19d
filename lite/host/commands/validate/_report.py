"""A summary as text, with a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lite.host._base.tables import align
from lite.host._base.terminal import printable
from lite.host.commands.validate._classes import Classes
from lite.host.commands.validate._summary import Summary
from lite.host.compare.result import FAILED, PASSED
from lite.host.compare.wording import listing
from lite.host.models.network import Array

_MOST_LISTED = 8  # pairs of confused classes
_MOST_CLASSES = 20  # in a printed matrix
_NEARLY_ALL = 0.9  # of the classes
_TRY_CRITERIA = (
    "{:.1%} of the classes agree. If the board is meant to approximate the reference, "
    "judge it by its classes, with --min-agreement or --max-accuracy-drop."
)
_TRY_RESET = "The model keeps a state. If the script resets it for each sample, give --state reset."


def _samples(indexes: Sequence[int]) -> str:
    noun = "sample" if len(indexes) == 1 else "samples"
    return f"{noun} {listing(list(map(str, indexes)))}"


def _sample(summary: Summary, index: int) -> str:
    """A sample's number, and its file or line."""
    return f"sample {index}, {summary.plan.places[index]}" if summary.plan.places else f"sample {index}"


def _share(hits: Array) -> str:
    return f"{hits.sum()} of {len(hits)} ({hits.mean():.1%})"


def _class_rows(classes: Classes, near_ties: Sequence[int]) -> Iterator[tuple[str, str]]:
    yield "Agreement", f"{_share(classes.agrees)} have the reference's top class"
    if near_ties:
        yield "Near ties", f"the top class changed in {_samples(near_ties)}, within the tolerance"
    if classes.labels is not None:
        board = _share(classes.board == classes.labels)
        reference = _share(classes.reference == classes.labels)
        yield "Accuracy", f"{board} on the board, {reference} in the reference"


def _error(summary: Summary) -> str:
    errors = summary.errors
    if not errors.worst.any():
        return "none: the outputs are equal"
    worst = f"worst {errors.worst.max():.3g} ({_sample(summary, int(errors.worst.argmax()))})"
    if errors.steps is not None:
        worst += f", which is {errors.steps:.3g} of the output's steps"
    return f"{worst}; rms {errors.rmse:.3g}"


def _rows(summary: Summary) -> Iterator[tuple[str, str]]:
    times, heap = summary.milliseconds, summary.heap
    if summary.classes:
        yield from _class_rows(summary.classes, summary.near_ties)
    if not summary.plan.replaced_outputs:
        yield "Error", _error(summary)
    if summary.not_finite:
        yield "Not finite", f"the reference gives only NaN or inf for {_samples(summary.not_finite)}"
    yield (
        "Latency",
        f"median {np.median(times):,.3f} ms, worst {times.max():,.3f} ms (sample {times.argmax()})",
    )
    if heap:
        yield "Heap", f"the script holds {heap.script:,} B, leaving {heap.free:,} B; {heap.allocation}"
    if heap and heap.leak:
        yield "Leak", f"the script holds {heap.leak:,} B more after each call"
    if summary.plan.values_count and summary.comparison and not summary.comparison.keeps_state:
        yield "State", "the script resets it for each sample, so the reference does too"
    yield from summary.notes


def _confusion(classes: Classes | None) -> list[str]:
    if classes is None or (counts := classes.confusion()) is None:
        return []
    names = classes.names
    if len(names) <= _MOST_CLASSES:
        rows = [[name, *(count or "." for count in row)] for name, row in zip(names, counts)]
        return align([["label \\ board", *names], *rows], ">" * (len(names) + 1))
    np.fill_diagonal(counts, 0)
    pairs = sorted(np.argwhere(counts).tolist(), key=lambda pair: -counts[tuple(pair)])[:_MOST_LISTED]
    rows = [[names[label], names[answer], counts[label, answer]] for label, answer in pairs]
    return align([["label", "most often taken for", "times"], *rows], ">>>") if rows else []


def _headline(summary: Summary) -> str:
    count = summary.samples
    if summary.values_differ:
        return f"FAILED: {len(summary.differing)} of {count} samples differ from the reference."
    if summary.verdict == FAILED:
        return f"FAILED: {next(check for check in summary.checks if check.is_broken)}."
    if summary.passed and not summary.plan.values_count:
        return "PASSED: the classes meet your criteria, which take the place of comparing values."
    if summary.passed:
        agree = "the one sample agrees" if count == 1 else f"all {count} samples agree"
        return f"PASSED: {agree} with the reference."
    if summary.stop:
        return f"INCOMPLETE: {count} of {len(summary.plan.samples)} samples were done."
    return f"UNDECIDED: {summary.incomplete}."


def _evidence(summary: Summary) -> Iterator[str]:
    """What the comparison of values found."""
    comparison, first = summary.comparison, summary.first
    if first:
        yield f"First difference: {first.name} ({_sample(summary, first.run)}): {first.description}"
        yield f"Cause: {first.cause or 'none found'}"
    elif comparison and comparison.passed and not summary.stop:
        if comparison.match:
            yield f"The board {comparison.match}."
        if replayed := summary.plan.validation.replayed:
            yield f"Each captured step is right in {_samples(sorted(replayed))}."


def _is_about_state(summary: Summary) -> bool:
    """Whether the board would agree if the model's state were reset. That is no approximation."""
    if summary.first:
        return summary.first.kind == "lost_state"
    return bool(summary.comparison and summary.comparison.doubt and not summary.comparison.keeps_state)


def advice(summary: Summary) -> list[str]:
    """What would give a surer verdict, or one that suits the board better."""
    plan, classes, comparison = summary.plan, summary.classes, summary.comparison
    sentences = list(plan.validation.advice)
    if not (classes and comparison) or comparison.verdict == PASSED or summary.stop:
        return sentences
    goes_by_class = plan.replaced_outputs or not plan.values_count
    if goes_by_class and plan.reference.has_state and plan.options.state is None:
        sentences.append(_TRY_RESET)
    elif plan.values_count and classes.agreement >= _NEARLY_ALL and not _is_about_state(summary):
        sentences.append(_TRY_CRITERIA.format(classes.agreement))
    return sentences


def verdict(summary: Summary) -> Iterator[str]:
    """The conclusion: a headline, the user's other conditions, then what is known of the cause."""
    headline = _headline(summary)
    yield headline
    yield from (f"{check}." for check in summary.checks if str(check) not in headline)
    yield from _evidence(summary)
    if summary.comparison:
        yield from (f"Note: {note}" for note in summary.comparison.notes)
    yield from advice(summary)
    if summary.stop:
        place = f" ({summary.plan.places[summary.stop.sample]})" if summary.plan.places else ""
        yield f"It stopped at sample {summary.stop.sample}{place}: {summary.stop.cause}"


def as_text(summary: Summary) -> str:
    rows = align(_rows(summary), "<<") if summary.samples else []
    parts = [summary.title], rows, _confusion(summary.classes), list(verdict(summary))
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)
