"""Several runs, names on one side only, and captures that did not arrive whole."""

import io
from pathlib import Path

import numpy as np
import pytest

from lite.host import cli
from tests.harness import targets
from tests.host.diff.conftest import quantized, tensor

WAVES = np.float32(np.sin(np.arange(600.0))).reshape(3, 200)
RUNS = [{"a": wave, "b": wave * 2} for wave in WAVES]
BATCH = {"a": WAVES, "b": WAVES * 2}


@pytest.mark.parametrize("reference", [RUNS, BATCH])
def test_runs_pair_with_runs_or_with_the_rows_of_a_batch(diff, reference):
    assert diff(RUNS, reference)["passed"]
    result = diff([RUNS[0], RUNS[2], RUNS[2]], reference)
    assert (result["first"], result["run"]) == ("a", 1)
    assert diff([RUNS[0], RUNS[2], RUNS[2]], reference, "--run", 2)["passed"]


@pytest.mark.parametrize(
    "runs, rows, words",
    [
        (2, 3, "the capture has 2 runs and the reference 3: the capture lacks run 2"),
        (1, 3, "the capture has 1 run and the reference 3: the capture lacks run 1, 2"),
        (3, 2, "the capture has 3 runs and the reference 2: the reference lacks run 2"),
    ],
)
def test_runs_and_rows_that_are_not_as_many_are_compared_as_far_as_they_go(diff, runs, rows, words):
    batch = {name: array[:rows] for name, array in BATCH.items()}
    result = diff(RUNS[:runs], batch)
    assert (result["first"], result["incomplete"]) == (None, words)
    assert sum(status == "ok" for *_, status in result["statuses"]) == 2 * min(runs, rows)
    assert diff([RUNS[1], *RUNS[1:runs]], batch)["first"] == "a"
    assert diff(RUNS[:runs], batch, "--run", 0)["passed"]


def test_strict_wants_every_name_of_the_reference(diff):
    assert diff(RUNS, {**BATCH, "c": WAVES}, "--strict")["incomplete"] == "never captured: c"
    assert diff(RUNS, BATCH, "--strict")["passed"]


TRACEBACK = (
    b'Traceback (most recent call last):\n  File "main.py", line 4, in <module>\nMemoryError: no room\n'
)
RAISED = "the board raised MemoryError: no room (main.py, line 4)"


@pytest.mark.parametrize("stamp", [b"", b"[12:34:56.789] "])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_traceback_makes_the_comparison_incomplete(diff, stamp, end):
    lines = (diff.file([{"a": WAVES[0]}]).read_bytes() + TRACEBACK).splitlines()
    status, out, error = diff.text(b"".join(stamp + line + end for line in lines), RUNS[0])
    assert status == 2 and RAISED in out and RAISED in error


def test_a_traceback_is_quoted_wherever_it_matters(diff):
    crashed = diff.file(RUNS).read_bytes() + TRACEBACK
    assert RAISED in diff.refusal(TRACEBACK, BATCH) and RAISED in diff.refusal(crashed, {"c": WAVES})
    assert "in the reference, line" in diff(RUNS, crashed)["incomplete"]
    assert [diff(crashed, BATCH, "--run", run)["passed"] for run in range(3)] == [True, True, False]
    assert diff(crashed, {"a": WAVES + 1})["first"] == "a"


@pytest.mark.parametrize("log", ["console", "ring"])
def test_a_step_that_the_tracer_skipped_makes_the_comparison_incomplete(diff, log):
    done = targets.run("x86-bundle", Path(__file__).with_name("skipping.py"), log)
    printed = done.stdout + done.stderr  # a board has one console for both
    result = diff(printed, {"a": np.float32([1, 2, np.inf]), "b": np.float32([1, 2])})
    assert result["statuses"] == [(0, "a", "ok")]
    (gap,) = result["gaps"]  # and none for the warning about inf
    assert "the tracer skipped b: TypeError(" in gap


def test_a_side_can_come_from_stdin(diff, monkeypatch):
    for place, side in enumerate((RUNS, BATCH)):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(diff.file(side).read_bytes())))
        assert diff(*[("-", BATCH), (RUNS, "-")][place])["passed"]
    assert "only one side" in diff.refusal("-", "-")


def test_one_reference_serves_every_run(diff):
    assert len(diff([RUNS[0]] * 4, RUNS[0])["steps"]) == 8
    assert diff([RUNS[0], RUNS[1]], RUNS[0])["run"] == 1


def test_the_first_is_the_earliest_step_in_any_run(diff):
    runs = [{**RUNS[0], "b": WAVES[0]}, RUNS[1], {"a": WAVES[2] + 1, "b": WAVES[2]}]
    result = diff(runs, RUNS)
    assert (result["first"], result["run"], result["kinds"]) == ("a", 2, ["offset"])
    assert "DIFFERS in 2 of 3 runs" in diff.text(runs, RUNS)[1]


def test_a_cause_says_how_many_runs_it_explains(diff):
    runs = [{"a": WAVES[0] * 255}, {"a": WAVES[1] * 255}, {"a": WAVES[2] * 255}]
    assert "agree in 3 of the 3 runs" in diff.text(runs, BATCH)[1]


def test_names_on_one_side_are_listed(diff):
    sides = [{"a": WAVES, "mine": WAVES}], {"a": WAVES, "theirs": WAVES, "labels": np.array(["cat"])}
    result = diff(*sides)
    assert result["passed"]
    assert (result["only_in_capture"], result["only_in_reference"]) == (["mine"], ["theirs", "labels"])
    assert "Only in the capture: mine\nOnly in the reference: theirs, labels\n" in diff.text(*sides)[1]


def test_no_shared_name_is_an_error(diff):
    assert "no name matches: the capture has a, b; the reference has c" in diff.refusal(RUNS, {"c": WAVES})


@pytest.mark.parametrize(
    "got, want, step",
    [
        (RUNS[:2], RUNS, (2, "a", "missing")),
        (RUNS, RUNS[:2], (2, "a", "missing")),
        ([*RUNS[:2], {"a": WAVES[2]}], BATCH, (2, "b", "missing")),
        (RUNS, {"a": WAVES, "b": np.array(["text"])}, (0, "b", "unchecked")),
    ],
)
def test_what_could_not_be_compared_does_not_pass(diff, got, want, step):
    result = diff(got, want)
    assert (result["passed"], result["first"]) == (False, None)
    assert step in result["statuses"]


@pytest.mark.parametrize("harm", [lambda line: b"", lambda line: line[:9] + b"!" + line[10:]])
def test_harm_to_any_line_of_either_side_never_passes(diff, harm):
    lines = diff.file(RUNS).read_bytes().splitlines(keepends=True)
    assert len(lines) > 12
    for index, line in enumerate(lines):
        harmed = b"".join([*lines[:index], harm(line), *lines[index + 1 :]])
        for sides in (harmed, RUNS), (harmed, BATCH), (RUNS, harmed):
            status, out, error = diff.text(*sides)
            assert (status, error.count("\n")) == (2, 1), (index, out)
            assert "incomplete" in out


def test_a_tensor_that_vanished_whole_never_passes(diff):
    run = {"a": WAVES[0, :9], "b": WAVES[1, :9], "c": WAVES[2, :9]}
    lines = diff.file([run]).read_bytes().splitlines(keepends=True)
    result = diff(b"".join(lines[:2] + lines[4:]), run)
    assert (result["passed"], result["only_in_reference"], len(result["losses"])) == (False, ["b"], 1)


def test_a_whole_run_can_be_chosen_from_a_damaged_capture(diff):
    lines = diff.file(RUNS).read_bytes().splitlines(keepends=True)
    harmed = b"".join(lines[: len(lines) // 2] + lines[len(lines) // 2 + 1 :])  # the header of the second b
    assert [diff(harmed, BATCH, "--run", run)["passed"] for run in range(3)] == [True, False, True]


def test_a_difference_is_still_found_beside_damage(diff):
    lines = diff.file([{"a": WAVES[0], "b": WAVES[0]}]).read_bytes().splitlines(keepends=True)
    result = diff(b"".join(lines[:1] + lines[2:]), RUNS[0])
    assert result["statuses"] == [(0, "a", "damaged"), (0, "b", "differs")]


def test_the_npz_of_lite_decode_compares_as_its_capture_does(diff, tmp_path, capsys):
    channels = tensor(np.int8([[1, 2], [3, 4]]), scale=[0.5, 2.0], zero_point=[1, 0], axis=1)
    capture = diff.file([{"net/a:0": quantized(wave, 0.01, 3), "b": channels} for wave in WAVES])
    assert cli.main(["decode", str(capture), "--npz", str(tmp_path / "saved.npz")]) == 0
    capsys.readouterr()
    reference = {"net/a:0": WAVES, "b": np.float32([[0, 4], [1, 8]])}
    assert diff(tmp_path / "saved.npz", reference) == diff(capture, reference)
    assert diff(capture, reference)["passed"] and diff(capture, tmp_path / "saved.npz")["passed"]
