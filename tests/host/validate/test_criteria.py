"""The user's tolerances, criteria and budgets."""

import numpy as np
import pytest

# A board that approximates: its scores are coarse, and one sample of twenty gets another class.
SCORES = np.float32([[0.51, 0.49], *[[0.93, 0.07], [0.22, 0.78]] * 9, [0.62, 0.38]])
COARSE = "def predict(x): return [round(x[0] - 0.02, 1) - 0.01, round(x[1], 1)]"


@pytest.fixture
def coarse(validate):
    np.save("x.npy", SCORES)
    np.save("y.npy", SCORES.argmax(axis=1))

    def run(*options, code=COARSE):
        return validate(*options, reference="predict = lambda x: x", code=code, inputs="x.npy")

    return run


def test_a_board_that_nearly_agrees_is_pointed_to_the_criteria(coarse):
    done = coarse()
    assert done.status == 1 and "95.0% of the classes agree" in done.out and "--min-agreement" in done.out
    assert "--min-agreement" not in coarse(code="def predict(x): return [x[1], x[0]]").out


@pytest.mark.parametrize(
    "options, status",
    [
        ("--min-agreement=0.95", 0),
        ("--min-agreement=95%", 0),
        ("--min-agreement=0.96", 1),
        ("--max-accuracy-drop=0.05 --labels=y.npy", 0),
        ("--max-accuracy-drop=0.04 --labels=y.npy", 1),
        ("--min-agreement=0.9 --max-accuracy-drop=0 --labels=y.npy", 1),
        ("--min-agreement=0.9 --atol=0.001", 1),
        ("--atol=0.05", 0),
        ("--atol=output=0.05", 0),
        ("--atol=0.03", 1),
        ("--rtol=0.5", 0),
    ],
)
def test_the_users_criterion_decides(coarse, options, status):
    done = coarse("--json", *options.split())
    assert (done.status, done.json["verdict"]) == (status, ["passed", "failed"][status])


def test_a_pass_by_class_names_no_difference_and_a_failure_does(coarse):
    report = coarse("--json", "--min-agreement=0.9").json
    assert (report["first"], report["advice"], report["differing"]) == (None, None, [0])
    assert report["criteria"] == {"min_agreement": {"limit": 0.9, "value": 0.95, "met": True}}
    out = coarse("--min-agreement=1", "--plot=report.png").out
    assert "FAILED: --min-agreement 1 is not met: 19 of 20" in out and "First difference: output" in out


def test_raw_int8_scores_can_be_judged_against_floats(coarse):
    code = "def predict(x): return [int(value * 255) - 128 for value in x.data]"
    assert (coarse(code=code).status, coarse("--min-agreement=1", code=code).status) == (1, 0)


def test_nan_is_no_class(coarse):
    report = coarse("--json", "--min-agreement=0.5", code="predict = lambda x: [float('nan')] * 2").json
    assert (report["passed"], report["agreement"]) == (False, 0)


def test_criteria_are_not_met_by_a_part_of_the_set(coarse):
    done = coarse("--min-agreement=0.5", code="def predict(x): return x if x[0] > 0.5 else 1 // 0")
    assert done.status == 2 and "INCOMPLETE: 2 of 20" in done.out


def test_what_cannot_be_judged_is_refused(coarse, validate):
    assert coarse("--max-accuracy-drop=0.1").is_refusal("needs labels")
    assert coarse("--atol=logits=1").is_refusal("a tolerance is set for logits")
    done = validate("--min-agreement=1", reference="predict = lambda x: x.mean() + 2")
    assert done.is_refusal("are for a classifier")
    with pytest.raises(SystemExit):
        coarse("--min-agreement=99")


def test_a_regression_that_starts_below_one_is_no_probability(validate):
    np.save("x.npy", [[0.7], [30], [40]])
    done = validate(
        "--min-agreement=1", reference="predict = abs", code="predict = lambda x: 9.0", inputs="x.npy"
    )
    assert done.status == 2 and "could not be measured" in done.out


def test_the_latency_budget_is_for_the_slowest_call(coarse):
    code = "import time\ndef predict(x):\n time.sleep_ms(30 if x[0] < 0.52 < 2 * x[0] else 0)\n return x"
    done = coarse("--max-latency=20", code=code)
    assert done.status == 1 and "FAILED: --max-latency 20 is not met: the slowest call took" in done.out
    assert coarse("--max-latency=30000", code=code).status == 0


@pytest.mark.parametrize(
    "statement, budget, status, words",
    [
        ("pass", 0, 0, "a call allocates nothing"),
        ("bytearray(5000)", 6000, 0, "a call allocates 5,"),
        ("bytearray(5000)", 4999, 1, "is not met"),
        ("bytearray(5000); gc.collect()", 6000, 2, "is not met: it could not be measured"),
    ],
)
def test_the_heap_budget(coarse, statement, budget, status, words):
    done = coarse(f"--max-alloc={budget}", code=f"import gc\ndef predict(x):\n {statement}\n return x")
    assert done.status == status and words in done.out
    assert ("allocates nothing" in done.out) == (statement == "pass")


def test_outputs_that_no_criterion_judges_are_named(validate):
    reference, code = "predict = lambda x: (x[0], x[1])", "predict = lambda x: (x.data[:8], [0] * 8)"
    done = validate("--min-agreement=1", reference=reference, code=code)
    assert done.status == 0 and "output:1: the criteria judge only output:0" in done.out


@pytest.mark.parametrize(
    "nan_below, options, status",
    [
        (1, "", 2),
        (1, "--min-agreement=0", 2),
        (1, "--max-accuracy-drop=0 --labels=y.npy", 2),
        (0.3, "", 0),
        (0.3, "--min-agreement=0.5", 0),
        (0.3, "--min-agreement=0.9", 2),
        (0.3, "--max-accuracy-drop=0.1 --labels=y.npy", 2),
        (0.3, "--max-accuracy-drop=0.5 --labels=y.npy", 0),
    ],
)
def test_a_reference_that_gives_nan_is_no_evidence(coarse, validate, nan_below, options, status):
    both = f"predict = lambda x: [float('nan')] * 2 if x[0] < {nan_below} else x"
    done = validate(*options.split(), reference=both, code=both, inputs="x.npy")
    assert done.status == status and "the reference gives only NaN or inf for samples" in done.out
    assert "Near ties" not in done.out
