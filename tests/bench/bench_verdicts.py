"""How often `lite diff` is wrong, on random networks that are right or have one planted fault."""

import collections
import importlib.util
import tempfile
from pathlib import Path

from tests.harness.report import table
from tests.host.diff.sweep import ENDS, EVERY, FORMS, OUTCOMES, THIRD, Case, MicroCase, MixedCase

_FIRST_SEED = 20_000
_INT8, _TFLITE = FORMS[:2], FORMS[::2]
_DEEP = {"deep": True, "runs": 10}
_IN_INPUT = {"in_input": True, "runs": 10}
# The title, how many networks, the board, the forms, what is captured, and further arguments.
SWEEPS = [
    ("small", 60, Case, FORMS, (EVERY, THIRD, ENDS), {}),
    ("deep", 18, Case, _INT8, (THIRD, ENDS), _DEEP),
    ("small, faults in the input", 45, Case, FORMS, (ENDS,), _IN_INPUT),
    ("deep, faults in the input", 18, Case, _INT8, (ENDS,), _DEEP | _IN_INPUT),
    ("small, right, of no known arithmetic", 30, MixedCase, _INT8, (ENDS,), {}),
    ("deep, right, of no known arithmetic", 10, MixedCase, FORMS[:1], (ENDS,), _DEEP),
    ("small, on TFLite Micro", 45, MicroCase, _TFLITE, (EVERY, ENDS), {}),
    ("deep, on TFLite Micro", 18, MicroCase, FORMS[:1], (ENDS,), _DEEP),
    ("deep, on TFLite Micro, faults in the input", 18, MicroCase, FORMS[:1], (ENDS,), _DEEP | _IN_INPUT),
]


def _row(board, form, captured, count, arguments, folder):
    cases = (board(form, seed, captured, **arguments) for seed in range(_FIRST_SEED, _FIRST_SEED + count))
    counts = collections.Counter(case.outcome(case.diff(folder)) for case in cases)
    return [form, captured, count, *(counts[outcome] for outcome in OUTCOMES)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        for title, count, board, forms, capturing, arguments in SWEEPS:
            if board is MicroCase and not importlib.util.find_spec("tflite_micro"):
                print(f"{title}: skipped, as tflite-micro is not installed")
                continue
            rows = [
                _row(board, form, captured, count, arguments, Path(folder))
                for captured in capturing
                for form in forms
            ]
            table([title, "captured", "networks", *OUTCOMES], rows)
