"""A comparison as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

from lite.host.compare.result import Comparison, Difference
from lite.host.compare.steps import Step
from lite.host.compare.values import Value

_FIGURES = ("bad", "nonfinite", "max_abs", "max_rel", "rmse", "cosine", "max_steps", "mean")


def _finite(data: object) -> object:
    """JSON has no NaN or inf: they become null."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, Sequence) and not isinstance(data, str):
        return list(map(_finite, data))
    return None if isinstance(data, float) and not math.isfinite(data) else data


def _tensor(value: Value | None) -> dict[str, object] | None:
    return {"dtype": value.dtype, "shape": value.shape, "quantized": value.quantized} if value else None


def _step(step: Step) -> dict[str, object]:
    return {
        "run": step.run,
        "name": step.name,
        "status": step.status,
        "note": step.note or None,
        "capture": _tensor(step.capture),
        "reference": _tensor(step.reference),
        **{key: getattr(step.errors, key, None) for key in _FIGURES},
        "tolerance": step.tolerance and step.tolerance.terms(),
        "operators": [operator.index for operator in step.subgraph.shown] if step.subgraph else None,
        "drift": step.drift and {"max_abs": step.drift.max_abs, "max_steps": step.drift.max_steps},
    }


def _difference(difference: Difference) -> dict[str, object]:
    causes = difference.diagnosis.causes
    return {
        "name": difference.name,
        "run": difference.run,
        "cause": difference.cause,
        "causes": [{"kind": cause.kind, "text": cause.text, **cause.values} for cause in causes],
    }


def as_dict(comparison: Comparison) -> dict[str, Any]:
    """The JSON's keys and values."""
    first, top = comparison.first, comparison.top_class
    differences = list(map(_difference, comparison.differences))
    result = {
        "passed": comparison.passed,
        "verdict": comparison.verdict,
        "arithmetic": comparison.arithmetic,
        "first": first and first.name,
        "run": first and first.run,
        "cause": first and first.cause,
        "causes": differences[0]["causes"] if differences else [],
        "differences": differences,
        "incomplete": comparison.incomplete,
        "top_class": top and {"name": top.name, "runs": top.runs, "changed": top.changed},
        "steps": list(map(_step, comparison.steps)),
        "only_in_capture": comparison.only_in_capture,
        "only_in_reference": comparison.only_in_reference,
        "losses": comparison.losses,
        "gaps": comparison.gaps,
    }
    return {key: _finite(value) for key, value in result.items()}


def as_json(comparison: Comparison) -> str:
    return json.dumps(as_dict(comparison), indent=2, allow_nan=False)
