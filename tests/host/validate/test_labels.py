"""Labels as names or numbers, matched with a classifier's classes."""

from pathlib import Path

import numpy as np
import pytest

from tests.host.data.test_datasets import save

CLASSES = [0, 1, 2, 2, 1, 0]
SCORES = "def predict(x): return x"
NUMBER = "def predict(x): return [int(value) for value in {}].index(1)"


@pytest.fixture
def labelled(validate):
    """Validate a classifier that answers `classes`, with these labels."""

    def run(labels, *options, classes=CLASSES, count=3, reference=SCORES, code=SCORES):
        np.save("x.npy", np.eye(count)[classes])
        file = save(labels if isinstance(labels, dict) else np.array(labels), "labels.npz")
        return validate("--labels", file, *options, reference=reference, code=code, inputs="x.npy")

    return run


@pytest.mark.parametrize("gives", ["scores", "a number"])
@pytest.mark.parametrize(
    "names, note",
    [
        ([0, 1, 2], None),
        ([1, 2, 3], "count from 1"),
        ([-1, 2, 4], "sorted order: -1, 2, 4"),
        (["idle", "run", "walk"], "sorted order: idle, run, walk"),
    ],
)
def test_labels_are_matched_and_shown(labelled, gives, names, note):
    sides = {} if gives == "scores" else {"reference": NUMBER.format("x"), "code": NUMBER.format("x.data")}
    report = labelled([names[index] for index in CLASSES], "--json", **sides).json
    assert (report["classes"], report["accuracy"]) == (names, {"board": 1, "reference": 1})
    assert note in report["notes"][0] if note else report["notes"] == []


@pytest.mark.parametrize("first", [0, 1])
def test_labels_that_reach_neither_end_are_told_by_the_references_answers(labelled, first):
    classes = [1, 2, 1, 2]
    report = labelled(np.add(classes, first), "--json", classes=classes, count=5).json
    assert (report["classes"][0], report["accuracy"]["reference"]) == (first, 1)


def test_numbers_may_be_sorted_as_text_as_keras_does(labelled):
    labels = sorted(range(12), key=str)
    report = labelled(labels, "--json", classes=list(range(12)), count=12).json
    assert (report["classes"], report["accuracy"]["reference"]) == (labels, 1)


def test_an_archive_is_never_scored_against_another_array(labelled):
    fold, answers = np.zeros(6, int), np.add(CLASSES, 1)
    assert labelled({"fold": fold, "targets": answers}, "--json").json["accuracy"]["board"] == 1
    assert labelled({"fold": fold, "answers": answers}).is_refusal(
        "fold and answers could each be the labels"
    )


def test_an_order_that_is_not_the_sorted_one_gives_no_false_pass(labelled):
    names = [["silence", "yes", "no"][index] for index in CLASSES]
    done = labelled(names, "--max-accuracy-drop=0.01")
    assert done.status == 2 and "as it answers 0 for silence, 1 for yes, 2 for no" in done.out


@pytest.mark.parametrize(
    "labels, words",
    [
        ([0, 1, 2, 3, 1, 0], "the labels run from 0 to 3, but the model has 3 classes"),
        ([0, 0.5, 1, 1, 1, 1], "sample 1 has the label 0.5"),
        (["a", "b", "c", "A", "b", "c"], "4 names (A, a, b, c) and the model 3 classes"),
        (np.eye(4)[CLASSES], "one-hot rows of 4"),
    ],
)
def test_labels_that_fit_no_classes(labelled, labels, words):
    assert labelled(labels).is_refusal(words)


def test_labels_that_came_with_samples_do_not_stop_what_is_no_classifier(validate):
    save("a,target\n1.5,20.25\n2.5,31.5\n", "set.csv")
    done = validate(
        reference="predict = lambda x: x * 2", code="predict = lambda x: x[0] * 2", inputs="set.csv"
    )
    assert done.status == 0 and "not used" in done.out and "Accuracy" not in done.out


@pytest.mark.parametrize("names", [["walk", "idle", "run"], [7, 1, 3]], ids=["names", "numbers"])
def test_skl2onnxs_default_export_has_its_own_classes(validate, names):
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression

    x, y = np.float32(np.eye(3)[CLASSES] * 4), [names[index] for index in CLASSES]
    fitted = LogisticRegression().fit(x, y)
    Path("m.onnx").write_bytes(to_onnx(fitted, x[:1]).SerializeToString())
    code = f"""
        from math import exp
        def predict(x):
            rows = zip({fitted.coef_.tolist()}, {fitted.intercept_.tolist()})
            powers = [exp(bias + sum(a * b for a, b in zip(row, x.data))) for row, bias in rows]
            return [power / sum(powers) for power in powers]
    """
    rows = [f"{a},{b},{c},{label}" for (a, b, c), label in zip(x, y)]
    save("\n".join(["a,b,c,label", *rows[:2]]), "set.csv")  # which lack a class
    report = validate("--json", model="m.onnx", code=code, inputs="set.csv").json
    assert (report["passed"], report["classes"], report["unchecked"]) == (
        True,
        sorted(names),
        ["output_label"],
    )
    assert report["accuracy"] == {"board": 1, "reference": 1}
    save("a,b,c,label\n1,2,3,jump", "set.csv")
    assert validate(model="m.onnx", code=code, inputs="set.csv").is_refusal("jump")
