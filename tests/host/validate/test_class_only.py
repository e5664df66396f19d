"""A script that returns a class, against a reference that gives scores."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.tree import DecisionTreeClassifier

SCORES = np.float32([[3, 1, 2], [0, 5, 1], [1, 2, 4], [7, 0, 1]])
GRAPH = "(float[N,3] x) => (float[N,3] p) { z = Neg(x)\n p = Softmax(z) }"
SCRIPT = """
    from lite.capture import capture
    def predict(x):
        z = [{} for value in x.data]
        capture("z", z)
        return z.index(max(z))
"""
TOP = "def predict(x): return list(x.data).index(max(x.data))"


def test_the_class_is_compared_with_the_highest_score(on_onnx):
    np.save("y.npy", [2, 1, 1, 2])  # from 1
    report = on_onnx(GRAPH, SCRIPT.format("-value"), "--json", "--labels=y.npy", x=SCORES).json
    assert (report["passed"], report["unchecked"], report["classes"]) == (True, ["p"], [1, 2, 3])
    assert report["accuracy"] == {"board": 1, "reference": 1}


def test_a_wrong_class_is_traced_to_its_step(on_onnx):
    done = on_onnx(GRAPH, SCRIPT.format("value"), "--json", "--plot=report.png", x=SCORES)
    assert (done.status, done.json["agreement"], done.json["first"]) == (1, 0, "z")


@pytest.mark.parametrize(
    "answer, options, status",
    [
        ("1", [], 1),
        ("1", ["--min-agreement=0.5"], 0),
        ("1", ["--min-agreement=0.6"], 1),
        ("3", ["--atol=5"], 1),
        ("-1", ["--atol=5"], 1),
        ("0.5", [], 2),
    ],
)
def test_a_constant_answer(on_onnx, answer, options, status):
    assert on_onnx(GRAPH, f"def predict(x): return {answer}", *options, x=SCORES).status == status


def test_either_class_of_a_tie_passes(on_onnx):
    done = on_onnx(GRAPH, "def predict(x): return 1", "--json", x=np.float32([[1, 1, 2], [2, 1, 2]]))
    assert (done.status, done.json["near_ties"]) == (0, [0])


def test_a_batch_has_a_class_for_each_row(on_onnx):
    batches = SCORES.reshape(2, 2, 3)
    code = "def predict(x): return [1, 0] if x.data[0] == 3 else [0, {}]"
    assert on_onnx(GRAPH, code.format(1), x=batches).status == 0
    assert on_onnx(GRAPH, code.format(2), "--json", x=batches).json["differing"] == [1]


def test_against_text_labels_it_is_the_index_of_the_class(validate):
    names = np.array(["ant", "bee", "cat"])[SCORES.argmax(axis=1)]
    with open("tree.onnx", "wb") as file:
        file.write(to_onnx(DecisionTreeClassifier().fit(SCORES, names), SCORES).SerializeToString())
    np.savez("x.npz", X=SCORES, y=names)
    report = validate("--json", "--labels=x.npz", code=TOP, model="tree.onnx", inputs="x.npz").json
    assert report["passed"] and report["classes"] == ["ant", "bee", "cat"]
    assert report["confusion"] == [[2, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_scores_that_hold_nan_match_no_class(validate):
    np.save("x.npy", SCORES)
    for options, status in ([], 1), (["--min-agreement=0.5"], 2):
        done = validate(*options, reference="predict = lambda x: x * float('nan')", code=TOP, inputs="x.npy")
        assert done.status == status and "NaN" in done.out


def test_right_classes_do_not_hide_a_wrong_step(on_onnx, validate):
    doubled = SCRIPT.format("-2 * value")
    assert on_onnx(GRAPH, doubled, "--json", x=SCORES).json["first"] == "z"
    reference = (
        "from lite.capture import capture\ndef predict(x):\n    capture('z', -x)\n    return x.argmin()"
    )
    report = validate("--json", reference=reference, code=doubled, inputs="x.npz").json
    assert (report["verdict"], report["first"]) == ("failed", "z")
