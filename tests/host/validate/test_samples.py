"""Test sets and labels as people save them. What does not fit is refused before the board is touched."""

from pathlib import Path

import numpy as np
import pytest

from examples import demo
from lite.host.commands.validate._samples import read_inputs, read_labels
from lite.host.models.formats import open_network

PIXELS = np.load(demo.EXAMPLE / "samples.npy")
LABELS = np.load(demo.EXAMPLE / "labels.npy")


def save(content):
    """A file of text, of an array or of several. Its name does not say which."""
    with open("data", "wb") as file:
        if isinstance(content, dict):
            np.savez_compressed(file, **content)
        elif isinstance(content, bytes):
            file.write(content)
        else:
            np.save(file, content)
    return "data"


@pytest.mark.parametrize(
    "content",
    [
        PIXELS.reshape(10, 64).astype(">f8"),
        PIXELS.reshape(10, 1, 64).astype(np.int64),
        np.asfortranarray(PIXELS[..., None]),
        {"x_test": PIXELS, "y_test": LABELS},
        {"pixels": PIXELS, "noisy": PIXELS + 1},
    ],
)
def test_samples_arrive_in_the_models_type_and_shape(content):
    samples = np.array(read_inputs(save(content), open_network("digits.onnx")))
    assert samples.dtype == np.float32 and np.array_equal(samples, PIXELS.reshape(10, 1, 1, 64))


@pytest.mark.parametrize(
    "content",
    [
        LABELS.astype(float)[:, None],
        np.eye(10)[LABELS],
        {"x_test": PIXELS, "y_test": LABELS},
        "\r\n".join(map(str, LABELS)).encode("utf-16"),
        ", ".join(map(str, LABELS)).encode("utf-8-sig") + b"\n\n",
        "".join(f"{label:.18e}\n" for label in LABELS).encode(),
        "".join(f"{label}\n" for label in ["label", *LABELS]).encode(),
        "".join(f"{at},{label}\n" for at, label in [("", "label"), *enumerate(LABELS)]).encode(),  # pandas
        "".join(f'"a; b";{label};0,5\r\n' for label in ["Label", *LABELS]).encode(),
    ],
)
def test_labels(content):
    assert read_labels(save(content), 10, 10).tolist() == LABELS.tolist()


def refused(done, words):
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and words in done.err


@pytest.mark.parametrize(
    "content, words",
    [
        (PIXELS[:, :7], "data: a sample is [7,8], but the model takes [N,64]"),
        (PIXELS[0], "the first axis must count the samples"),
        (PIXELS[:0], "there are no samples"),
        (PIXELS.astype(complex), "the samples are complex128, but the model takes float32"),
        (PIXELS * 1e300, "does not fit float32"),
        (PIXELS.astype(object), "it holds Python objects"),
        ({"a": PIXELS, "b": PIXELS}, "a and b would each do: name the one to use 'pixels'"),
        (b"1,2,3", "not a .npy or .npz file"),
        ((demo.EXAMPLE / "samples.npy").read_bytes()[:-1], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_samples(validate, content, words):
    refused(validate("--port", "absent", inputs=save(content)), words)


@pytest.mark.parametrize(
    "content, words",
    [
        (LABELS[:9], "data: there are 9 labels for 10 samples"),
        (LABELS + 1, "sample 7 has the label 10, but the model's classes are 0 to 9"),
        (LABELS / 4, "sample 0 has the label 0.5"),
        (LABELS.astype(str), "not class numbers"),
        (np.full((10, 10), 0.1), "neither a class number nor one-hot"),
        (b"1\n2\ncat\n", "line 3 is 'cat'"),
        (b"n/a\n2\n", "line 1 is 'n/a'"),
        (b"0,2\n1,8\n", "line 1 is '0,2'"),
        (b"label\n2\n8\n", "there are 2 labels for 10 samples"),
        (b"id,label\n0,2\n1,cat\n", "line 3 is 'cat'"),
        (b"label,y\n2,8\n", "line 1 is 'label,y'"),
        (b"x" * 200_000, "data: field larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_labels(validate, content, words):
    refused(validate("--port", "absent", "--labels", save(content)), words)


def test_other_wrong_arguments(validate):
    refused(validate("--port", "absent", "--plot", "report.pdf"), "must end in .png")
    refused(validate("--port", "absent", "--plot", "no/report.png"), "cannot write")
    refused(validate("--port", "absent", script="absent.py"), "absent.py: No such file")
    refused(validate("--port", "absent", script="samples.npy"), "must be NAME.py")
    refused(validate("--port", "absent"), "cannot open the port absent")
    assert not Path("report.pdf").exists()
