"""Test sets and labels as people keep them."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from lite.host.data.datasets import read_dataset
from lite.host.data.labels import read_labels

VALUES = [[1.5, -2.25], [1000.5, 0.125], [3, 4]]
NAMES = ["walk", "run", "walk"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(content, path="data"):
    """A file of text, of an array or of several. Its name does not say which."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        if isinstance(content, dict):
            np.savez_compressed(file, **content)
        elif isinstance(content, (str, bytes)):
            file.write(content.encode() if isinstance(content, str) else content)
        else:
            np.save(file, content)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "a,b,label\n1.5,-2.25,walk\n1000.5,0.125,run\n3,4,walk\n",
        "1.5,-2.25,walk\r1000.5,0.125,run\r3,4,walk",
        "x,y,activity\n1.5, -2.25, walk \n \n1.0005e3,.125,run\n3,4,walk\n,,\n",
        "Class;a;b;\r\nwalk;1,5;-2,25;\r\nrun;1000,5;0,125;\r\nwalk;3;4;\r\n".encode("utf-8-sig"),
        '"a"\t"b"\t"y"\n"1.5"\t-2.25\twalk\n1000.5\t0.125\trun\n3\t4\twalk\n'.encode("utf-16"),
        ",0,1,label\n0,1.5,-2.25,walk\n1,1000.5,0.125,run\n2,3,4,walk\n",  # pandas
        "file,a,b,target\na.wav,1.5,-2.25,walk\nb.wav,1000.5,0.125,run\nc.wav,3,4,walk\n",
    ],
)
def test_a_table_with_labels(text):
    found = read_dataset(save(text))
    assert (found.stacks[""].tolist(), found.labels.values.tolist()) == (VALUES, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,-2.25\n1000.5,0.125\n3,4\n",
        "0,1\n1.5,-2.25\n1000.5,0.125\n3,4\n",
        "  1.5e0 -2.25\n 1000.5  0.125 \n3 4\n",
    ],
)
def test_a_table_without_labels(text):
    found = read_dataset(save(text))
    assert (found.stacks[""].tolist(), found.labels) == (VALUES, None)


def test_a_row_that_counts_up_is_a_heading_only_if_it_can_be_no_sample():
    assert read_dataset(save("0,1,activity\n5,6,walk\n7,8,walk\n")).stacks[""].tolist() == [[5, 6], [7, 8]]
    assert read_dataset(save("0,1,walk\n5,6,walk\n")).stacks[""].tolist() == [[0, 1], [5, 6]]


def test_a_table_tells_its_lines_and_what_was_left_out():
    found = read_dataset(save("id,a,note,label\n7,12.0,fine,1\n\n8,13,good,2\n"))
    assert (found.places, found.left_out) == (["line 2", "line 4"], ["column id", "column note"])
    assert found.stacks[""].dtype == np.int64 and found.labels.values.tolist() == [1, 2]


@pytest.mark.parametrize(
    "content, words",
    [
        ("a,b\n1,2\n3,n/a\n", "line 3, column b: 'n/a' is not a plain number"),
        ("n/a,2\n3,4\n", "line 1, column 1: 'n/a'"),
        ("a,b\n1,\n3,4\n", "line 2, column b: the cell is empty"),
        ("a;b\n1,200;2\n", "line 2, column a: '1,200' is not a plain number"),
        ("a,b\n1,2\n3\n", "line 3 has 1 cells, but line 1 has 2"),
        ("Monday's walk\n\na,b\n1,2\n", "line 3 has 2 cells, but line 1 has 1"),
        ("a,label\n1,walk\n2,\n", "line 3 has no label"),
        ("a,label,class\n1,2,3\n", "label and class could each hold the labels"),
        (
            "410,435,fruit\n1,2,fig\n3,4,fig\n",
            "line 1 may be the columns' names or the only sample of 'fruit'",
        ),
        ("a,b\n", "there are no samples"),
        ("\n", "it is empty"),
        (b"\x89PNG\0", "not a .npy or .npz file, nor a table"),
        (np.array([None]), "it holds Python objects"),
        (b"PK\x03\x04 and no more", "cut short or damaged"),
    ],
)
def test_what_cannot_be_read_is_named(content, words):
    with pytest.raises(ValueError, match=f"^data: .*{words}"):
        read_dataset(save(content))


def test_an_array_of_an_archive_can_be_chosen():
    save({"x_train": np.zeros(3), "x_test": np.ones(2)}, "set.npz")
    assert list(read_dataset("set.npz").stacks) == ["x_train", "x_test"]
    assert list(read_dataset("set.npz:x_test").stacks) == ["x_test"]
    with pytest.raises(ValueError, match="no array 'x', only x_train, x_test"):
        read_dataset("set.npz:x")


def test_an_archive_that_expands_past_memory_is_refused_unread():
    with zipfile.ZipFile("big.npz", "w") as archive:
        archive.writestr("x.npy", b"never read")
        archive.getinfo("x.npy").file_size = 40 * 10**9
    with pytest.raises(ValueError, match="it expands to 40.0 GB"):
        read_dataset("big.npz")


def test_a_header_that_claims_too_much_is_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with pytest.raises(ValueError, match="does not fit in memory"):
        read_dataset(save(header.getvalue()))


def sound(path, values, rate=8000):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.int16(values), rate, format="WAV")


def test_a_folder_of_sounds():
    sound("set/yes/b.WAV", [1, 2, 3])
    sound("set/yes/a.wav", [-32768, 32767])
    sound("set/no/c.wav", [5])
    for clutter in "set/yes/._a.wav", "set/no/Thumbs.db", "set/README.md", "set/unheard/list.txt":
        save("text", clutter)
    found = read_dataset("set")
    assert [values.tolist() for values in found.stacks[""]] == [[5], [-32768, 32767], [1, 2, 3]]
    assert (found.kind, found.places) == ("sounds", ["no/c.wav", "yes/a.wav", "yes/b.WAV"])
    assert found.labels.values.tolist() == ["no", "yes", "yes"]
    assert found.labels.known.tolist() == ["no", "unheard", "yes"]
    assert found.left_out == ["README.md", "unheard/list.txt"]


def test_images_come_as_rgb_however_they_were_saved():
    Path("set").mkdir()
    gray = Image.new("RGB", (3, 2), (102, 102, 102))
    for mode in "RGB", "RGBA", "L", "P":
        gray.convert(mode).save(f"set/{mode}.png")
    gray.save("set/photo.JPG", quality=100)
    found = read_dataset("set")
    assert np.array_equal(found.stacks[""], np.full((5, 2, 3, 3), 102)) and found.labels is None


@pytest.mark.parametrize(
    "make, words",
    [
        (lambda: sound("set/a/2.wav", [1], 16000), "a/2.wav has 16000 Hz, mono, int16, but a/1.wav has 8000"),
        (lambda: save("text", "set/a/2.wav"), "a/2.wav: it cannot be read as a WAV file"),
        (lambda: sound("set/a/2.wav", []), "a/2.wav is empty"),
        (lambda: save(np.ones(2), "set/a/2.npy"), "both sounds and arrays"),
        (lambda: sound("set/a/deeper/2.wav", [1]), "a holds the folder deeper"),
        (lambda: Path("set/a/1.wav").unlink(), "no WAV, PNG, JPEG or .npy files"),
    ],
)
def test_what_is_wrong_with_a_folder_is_named(make, words):
    sound("set/a/1.wav", [1])
    make()
    with pytest.raises(ValueError, match=f"^set: .*{words}"):
        read_dataset("set")


def test_what_is_wrong_with_an_image_is_named():
    save("text", "set/1.png")
    with pytest.raises(ValueError, match="1.png: it is not a PNG or JPEG image"):
        read_dataset("set")
    Image.new("RGBA", (2, 2)).save("set/1.png")
    with pytest.raises(ValueError, match="1.png: it has transparent pixels"):
        read_dataset("set")


LABELS = np.array([2, 0, 1, 2])


@pytest.mark.parametrize(
    "content",
    [
        LABELS.astype(float)[:, None],
        LABELS.astype(str),
        np.eye(3)[LABELS],
        {"x_test": np.ones((4, 5)), "y_test": LABELS},
        {"fold": np.zeros(4), "targets": LABELS},
        "2\r\n0\r\n1\r\n2".encode("utf-16"),
        "2, 0, 1, 2\n\n".encode("utf-8-sig"),
        "2 0 1 2",
        "".join(f"{label:.18e}\n" for label in LABELS),
        "digit\n2\n0\n1\n2\n",
        ",label\n0,2\n1,0\n2,1\n3,2\n",
        "".join(f'"a; b";{label};0,5\r\n' for label in ["Label", *LABELS]),
    ],
)
def test_labels_as_numbers(content):
    assert read_labels(save(content), 4).values.tolist() == LABELS.tolist()


@pytest.mark.parametrize(
    "content",
    [
        np.array(["café", "sit down", "café"]),
        np.array(["café".encode(), b"sit down", "café".encode()]),
        "café\nsit down\ncafe\u0301\n",
        "activity\ncafé\nsit down \ncafé\n",
    ],
)
def test_labels_as_names(content):
    assert read_labels(save(content), 3).values.tolist() == ["café", "sit down", "café"]


@pytest.mark.parametrize(
    "content, words",
    [
        (LABELS[:3], "there are 3 labels for 4 samples"),
        ({"answers": LABELS + 1, "fold": LABELS}, "answers and fold could each be the labels"),
        (np.full((4, 4), 0.25), "neither a class number nor one-hot"),
        ("n/a\n2\n1\n0\n", "line 1 has no label, only 'n/a'"),
        ("0,2\n1,8\n", "line 1 is '0,2'"),
        ("label\n2\n8\n1\n", "there are 3 labels for 4 samples"),
        ("x" * 200_000, "field larger than"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_wrong_labels(content, words):
    with pytest.raises(ValueError, match=f"^data: .*{words}"):
        read_labels(save(content), 4)
