"""Values that are right, but of another run or of another tensor."""

import numpy as np
import pytest

from tests.host.diff import sweep
from tests.host.diff.test_alone import spotter
from tests.host.diff.test_verdicts import stored_case

ROWS = np.float32(np.random.default_rng(0).normal(size=(8, 5)))


@pytest.mark.parametrize(
    "name, first, kind",
    [
        ("mlp.stuck", "output", "stuck"),
        ("mlp.late", "output", "late"),
        ("mlp.overwritten-input", "input", "overwritten_input"),
        ("two-outputs.swapped", "output", "swapped_outputs"),
        ("rgb565.swapped", "input", "swapped_bytes"),
    ],
)
def test_stored_case(diff, name, first, kind):
    result = diff(*stored_case(name))
    assert (result["verdict"], result["first"], result["kinds"]) == ("failed", first, [kind])


@pytest.mark.parametrize(
    "sources, facts",
    [
        ([0, 1, 2, 3, 3, 3, 3, 3], {"kind": "stuck", "since": 3}),
        ([7, 0, 1, 2, 3, 4, 5, 6], {"kind": "late", "lag": 1}),
        ([0, 0, 0, 1, 2, 3, 4, 5], {"kind": "late", "lag": 2}),
    ],
)
def test_against_recorded_values(diff, sources, facts):
    (cause,) = diff([{"y": row} for row in ROWS[sources]], {"y": ROWS})["causes"]
    assert facts.items() <= cause.items()


@pytest.mark.parametrize("got", [np.tile(ROWS[0] + 1, (8, 1)), ROWS[[0, 0, 1, 2, 3, 1, 0, 2]]])
def test_a_constant_that_was_never_right_and_runs_in_disorder_get_no_cause(diff, got):
    assert diff([{"y": row} for row in got], {"y": ROWS})["kinds"] == []


def test_an_output_that_saturates_is_not_stuck(diff):
    want = np.float32([[0, 1], [0.3, 0.7], [0.6, 0.4], [0.9, 0.1], [0.8, 0.2]])
    assert diff([{"y": want[0]}] * 5, {"y": want})["kinds"] == []


def test_recorded_outputs_may_be_swapped(diff):
    runs = [{"a": -row, "b": row * row} for row in ROWS]
    assert diff(runs, {"a": ROWS * ROWS, "b": -ROWS})["kinds"] == ["swapped_outputs"]


def test_a_late_board_need_not_have_the_first_arithmetic(diff):
    case = sweep.Case(sweep.FORMS[0], 0, sweep.ENDS, deep=True, runs=6)
    case.network.rounding = "once"
    inputs, *_, outputs = case.values()
    runs = [{"input": x, "output": y} for x, y in zip(inputs, np.roll(outputs, 1, axis=0))]
    assert diff(runs, case.model())["kinds"] == ["late"]


def test_an_input_that_holds_the_output_further_on_is_found_at_the_first_step(diff):
    case = spotter(sweep.FORMS[0])
    inputs, first, *_, outputs = case.values()
    inputs.reshape(len(inputs), -1)[:, 16:28] = outputs
    runs = [{"input": x, "op0": hidden, "output": y} for x, hidden, y in zip(inputs, first, outputs)]
    result = diff(runs, case.model())
    assert (result["first"], result["kinds"]) == ("input", ["overwritten_input"])
    assert result["causes"][0]["offset"] == 16
