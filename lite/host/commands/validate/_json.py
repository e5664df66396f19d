"""A summary as JSON."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from lite.host.commands.validate._classes import Classes
from lite.host.commands.validate._criteria import Check
from lite.host.commands.validate._heap import Heap
from lite.host.commands.validate._report import advice
from lite.host.commands.validate._summary import Summary


def _number(value: float | None) -> float | None:
    """`value` as a float, or None for NaN and inf, which JSON lacks."""
    return float(value) if value is not None and math.isfinite(value) else None


def _class_keys(classes: Classes | None) -> dict[str, object]:
    keys: dict[str, object] = dict.fromkeys(("agreement", "accuracy", "classes", "confusion"))
    if classes:
        keys["agreement"] = classes.agreement
    if classes and (counts := classes.confusion()) is not None:
        accuracy = {
            "board": classes.accuracy(classes.board),
            "reference": classes.accuracy(classes.reference),
        }
        keys.update(accuracy=accuracy, classes=classes.names, confusion=counts.tolist())
    return keys


def _heap(heap: Heap) -> dict[str, object]:
    is_unknown = heap.call == 0 and not heap.is_exact
    return {
        "script": heap.script,
        "call": None if is_unknown else heap.call,
        "call_is_exact": heap.is_exact,
        "leak": heap.leak,
        "free": heap.free,
    }


def _criterion(check: Check) -> tuple[str, dict[str, object]]:
    key = check.option.lstrip("-").replace("-", "_")
    return key, {"limit": check.limit, "value": check.value, "met": check.is_met}


def as_dict(summary: Summary) -> dict[str, Any]:
    """The JSON's keys and values."""
    error = latency = None
    if summary.samples:
        errors, times = summary.errors, summary.milliseconds
        figures = {"max_abs": errors.worst.max(), "rmse": errors.rmse, "max_steps": errors.steps}
        error = {key: _number(value) for key, value in figures.items()}
        latency = {"median": float(np.median(times)), "worst": float(times.max())}
    first = summary.first
    return {
        "passed": summary.passed,
        "verdict": summary.verdict,
        "arithmetic": summary.comparison and summary.comparison.arithmetic,
        "samples": summary.samples,
        "total": len(summary.plan.samples),
        **_class_keys(summary.classes),
        "near_ties": summary.near_ties,
        "error": error,
        "latency_ms": latency,
        "heap": summary.heap and _heap(summary.heap),
        "criteria": dict(map(_criterion, summary.checks)),
        "differing": summary.differing,
        "first": first and first.name,
        "cause": first and first.cause,
        "kind": first and first.kind,
        "incomplete": summary.incomplete,
        "advice": " ".join(advice(summary)) or None,
        "notes": [f"{heading}: {text}" for heading, text in summary.notes],
        "unchecked": summary.unchecked,
        "stopped": summary.stop and {"sample": summary.stop.sample, "cause": summary.stop.cause},
    }


def as_json(summary: Summary) -> str:
    # A key to a line: `indent` would give each count of the matrix one.
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in as_dict(summary).items())
    return "{\n" + ",\n".join(lines) + "\n}"
