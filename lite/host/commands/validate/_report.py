"""A summary as text with a verdict, or as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from lite.host._base.tables import align
from lite.host._base.terminal import printable
from lite.host.commands.validate._summary import Classes, Summary
from lite.host.compare.wording import listing
from lite.host.models.network import Array

_MOST_LISTED = 8  # pairs of confused classes
_MOST_CLASSES = 20  # in a printed matrix


def _samples(indexes: Sequence[int]) -> str:
    return f"sample{'s' * (len(indexes) > 1)} {listing(list(map(str, indexes)))}"


def _share(hits: Array) -> str:
    return f"{hits.sum()} of {len(hits)} ({hits.mean():.1%})"


def _class_rows(classes: Classes, near_ties: Sequence[int]) -> Iterator[tuple[str, str]]:
    yield "Agreement", f"{_share(classes.board == classes.reference)} have the reference's top class"
    if near_ties:
        yield "Near ties", f"rounding changed the top class in {_samples(near_ties)}, which is no fault"
    if classes.labels is not None:
        board, reference = (_share(each == classes.labels) for each in (classes.board, classes.reference))
        yield "Accuracy", f"{board} on the board, {reference} in the reference"


def _rows(summary: Summary) -> Iterator[tuple[str, str]]:
    errors, times, heap = summary.errors, summary.milliseconds, summary.heap
    if summary.classes:
        yield from _class_rows(summary.classes, summary.near_ties)
    steps = "" if summary.steps is None else f", which is {summary.steps:.3g} of the output's steps"
    worst = f"worst {errors.max():.3g} (sample {errors.argmax()}){steps}; rms {summary.rmse:.3g}"
    yield "Error", worst if errors.any() else "none: the outputs are equal"
    slowest = f"{times.max():,.3f} ms (sample {times.argmax()})"
    yield "Latency", f"median {np.median(times):,.3f} ms, worst {slowest}"
    if heap:
        call = f"at least {heap.call:,} B" if heap.call else "nothing"
        yield "Heap", f"the script holds {heap.script:,} B, leaving {heap.free:,} B; a call allocates {call}"
    if heap and heap.leak:
        yield "Leak", f"the script holds {heap.leak:,} B more after each call"
    if summary.comparison and not summary.comparison.keeps_state:
        yield "State", "the script resets it for each sample, so the reference does too"
    if summary.unchecked:
        yield "Unchecked", f"{', '.join(summary.unchecked)}: not returned by the script, or no tensor"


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


def verdict(summary: Summary) -> Iterator[str]:
    """The conclusion: a headline, then what is known of the cause."""
    first, count = summary.first, summary.samples
    if summary.differing:
        yield f"FAILED: {len(summary.differing)} of {count} samples differ from the reference."
        if first:
            yield f"First difference: {first.name} (sample {first.run}): {first.description}"
            yield f"Cause: {first.cause or 'none found'}"
    elif summary.passed:
        agree = "the one sample agrees" if count == 1 else f"all {count} samples agree"
        yield f"PASSED: {agree} with the reference."
        if summary.comparison and summary.comparison.match:
            yield f"The board {summary.comparison.match}."
        if summary.replayed:
            yield f"Each captured step is right in {_samples(sorted(summary.replayed))}."
    elif summary.stop:
        yield f"INCOMPLETE: {count} of {summary.total} samples were done."
    else:
        yield f"UNDECIDED: {summary.incomplete}."
    if summary.advice:
        yield summary.advice
    if summary.stop:
        yield f"It {summary.stop}"


def as_text(summary: Summary, title: str) -> str:
    rows = align(_rows(summary), "<<") if summary.samples else []
    parts = [title], rows, _confusion(summary.classes), verdict(summary)
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in parts)))


def _number(value: float | None) -> float | None:
    """JSON has no NaN or inf."""
    return float(value) if value is not None and math.isfinite(value) else None


def _class_keys(classes: Classes | None) -> dict[str, object]:
    keys: dict[str, object] = dict.fromkeys(("agreement", "accuracy", "classes", "confusion"))
    if classes:
        keys["agreement"] = np.mean(classes.board == classes.reference)
    if classes and (counts := classes.confusion()) is not None:
        board, reference = (np.mean(each == classes.labels) for each in (classes.board, classes.reference))
        keys["accuracy"] = {"board": board, "reference": reference}
        keys.update(classes=classes.names.tolist(), confusion=counts.tolist())
    return keys


def as_json(summary: Summary) -> str:
    error = latency = None
    if summary.samples:
        figures = {"max_abs": summary.errors.max(), "rmse": summary.rmse, "max_steps": summary.steps}
        error = {key: _number(value) for key, value in figures.items()}
        latency = {"median": np.median(summary.milliseconds), "worst": summary.milliseconds.max()}
    first = summary.first
    result = {
        "passed": summary.passed,
        "verdict": summary.verdict,
        "arithmetic": summary.comparison and summary.comparison.arithmetic,
        "samples": summary.samples,
        "total": summary.total,
        **_class_keys(summary.classes),
        "near_ties": summary.near_ties,
        "error": error,
        "latency_ms": latency,
        "heap": summary.heap and asdict(summary.heap),
        "differing": summary.differing,
        "first": first and first.name,
        "cause": first and first.cause,
        "kind": first and first.kind,
        "advice": summary.advice,
        "unchecked": summary.unchecked,
        "stopped": summary.stop and asdict(summary.stop),
    }
    # A key to a line: `indent` would give each count of the matrix one.
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in result.items())
    return "{\n" + ",\n".join(lines) + "\n}"
