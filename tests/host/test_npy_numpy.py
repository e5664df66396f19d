""".npy files against NumPy both ways, and `lite show` of them."""

import io
import random
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from lite.host.cli import main
from lite.tensor import Tensor, npy

DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()
SHAPES = [(), (0,), (2, 0, 3), (70,), (3, 4, 11)]


def sample(dtype, shape):
    values = np.random.default_rng(0).uniform(0, 100, (2, *shape)) * (np.arange(2) + 1).reshape(
        2, *[1] * len(shape)
    )
    values = values[0] + 1j * values[1] if dtype[0] == "c" else values[0] > 50 if dtype == "?" else values[0]
    return np.asarray(values).astype(dtype)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize("dtype", DTYPES)
def test_reading_what_numpy_writes(dtype):
    for shape in SHAPES:
        array = sample(dtype, shape)
        for order, layout, version in [(o, f, (v, 0)) for o in "<>" for f in "CF" for v in (1, 2, 3)]:
            data = saved(array.astype(array.dtype.newbyteorder(order), layout), version)
            tensor = npy.read(io.BytesIO(data))
            assert (tensor.dtype, tensor.shape, tensor.data) == (array.dtype.name, shape, array.tobytes())
            assert str(npy.View(io.BytesIO(data))) == str(Tensor(array))


@pytest.mark.parametrize("dtype", DTYPES)
def test_what_is_written_is_what_numpy_writes(dtype, tmp_path):
    for shape in SHAPES:
        array = sample(dtype, shape)
        npy.write(array, tmp_path / "a.npy")
        assert (tmp_path / "a.npy").read_bytes() == saved(array)
        assert npy.read(tmp_path / "a.npy").tolist() == array.tolist()


def test_headers_of_every_length_are_padded_as_numpy_pads_them():
    for shape in [
        (10**digits, 0, 10**more) + (1,) * rank
        for digits in (0, 9)
        for more in range(3)
        for rank in range(25)
    ]:
        array, file = np.zeros(shape, "i1"), io.BytesIO()
        npy.write(array, file)
        assert file.getvalue() == saved(array)


def test_a_strided_array_is_written_but_not_filled():
    view, file = np.arange(6.0).reshape(2, 3).T, io.BytesIO()
    npy.write(view, file)
    assert file.getvalue() == saved(view.copy())
    with pytest.raises(ValueError, match="a contiguous array to fill"):
        npy.read(io.BytesIO(file.getvalue()), into=view)


@pytest.fixture
def show(tmp_path, capfdbinary):
    def run(data, *options, name="a.npy"):
        (tmp_path / name).write_bytes(data)
        status = main(["show", str(tmp_path / name), *options])
        out, err = capfdbinary.readouterr()
        return status, out.decode(), err.decode()

    return run


def archive(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def test_show_styles(show):
    data = saved(np.arange(300, dtype=">i2"))
    assert show(data) == (0, "int16[300]\n[  0   1   2 ... 297 298 299]\n", "")
    assert show(data, "--full")[1].replace("[", " ").replace("]", " ").split()[2:] == list(
        map(str, range(300))
    )
    assert show(data, "--style", "aten")[1].endswith(" 298\n 299\n[ CPUShortType{300} ]\n")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_show_an_archive(show, save):
    data = archive(save, x=np.array([1, 3], "i1"), y=np.asfortranarray([[1, 2], [3, 4]], "u1"))
    assert show(data, name="a.npz") == (0, "x:\nint8[2]\n[1 3]\n\ny:\nuint8[2,2]\n[[1 2]\n [3 4]]\n", "")
    expected = "int8[2]\n[1 3]\nn=2 nan=0 inf=0 zero=0 min=1@0 max=3@1 mean=2 std=1\n"
    assert show(data, "--tensor", "x", name="a.npz") == (0, expected, "")


def test_names_cannot_drive_the_terminal(show):
    assert show(archive(**{"a\x1b[2J\nb": np.array(1)}))[1].startswith("a\\x1b[2J\\x0ab:\n")


@pytest.mark.parametrize(
    "array, expected",
    [
        (np.array("int4"), "str[]\n'int4'\n"),
        (np.array([b"a", b"\xff"]), "bytes[2]\nb'a'\nb'\\xff'\n"),
        (np.asfortranarray([["a", "\x1bé"], ["", "d"]], ">U2"), "str[2,2]\n'a'\n'\\x1bé'\n''\n'd'\n"),
        (np.arange(300).astype(str), "str[300]\n'0'\n'1'\n'2'\n...\n'297'\n'298'\n'299'\n"),
    ],
)
def test_arrays_of_text(show, array, expected):
    assert show(saved(array)) == show(archive(x=array), "--tensor", "x") == (0, expected, "")
    assert show(saved(array)[:-1])[:2] == (2, "")


def test_one_refused_array_does_not_hide_the_others(show):
    status, out, err = show(archive(things=np.array([None]), x=np.array(1, "i1")))
    assert (status, out) == (2, "x:\nint8[]\n1\n")
    assert "things: expected numbers, got pickled objects" in err


def empty_archive():
    file = io.BytesIO()
    zipfile.ZipFile(file, "w").close()
    return file.getvalue()


@pytest.mark.parametrize(
    "data, options, cause",
    [
        (b"", [], "cut short"),
        (saved(np.arange(900))[:-1], [], "cut short"),
        (saved(np.array([{}])), [], "pickled"),
        (saved(np.zeros(1, "i1,f4")), [], "numeric"),
        (saved(np.zeros(1)), ["--tensor", "x"], "leave out --tensor"),
        (archive(weight=np.zeros(1)), ["--tensor", "wieght"], "the nearest: 'weight'"),
        (archive(x=np.zeros(1))[:-9], [], "cut short or damaged"),
        (archive(x=np.arange(9)).replace(b"\7\0\0\0\0\0\0\0", b"\6" + bytes(7)), [], "CRC"),
        (empty_archive(), [], "no .npy arrays"),
    ],
    ids=range(9),
)
def test_bad_files_print_nothing(show, data, options, cause):
    status, out, err = show(data, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_damage_gives_text_or_one_line(show, name):
    array = np.arange(6.0).reshape(2, 3)
    data = saved(array) if name == "a.npy" else archive(np.savez_compressed, x=array)
    generator = random.Random(0)
    for _ in range(300):
        damaged = bytearray(data)
        damaged[generator.randrange(len(data))] = generator.choice(b"\0\xff\x01\x0c9-,('L")
        status, out, err = show(damaged, name=name)
        assert (status, bool(out), err.count("\n")) in ((0, True, 0), (2, False, 1))


def test_show_needs_no_numpy(tmp_path):
    (tmp_path / "a.npz").write_bytes(archive(x=np.array([7], "i1")))
    script = "import sys; sys.modules['numpy'] = None; from lite.host.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "show", tmp_path / "a.npz"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"x:\nint8[1]\n[7]\n")


def test_a_text_file_is_refused_before_anything_is_written():
    file = io.StringIO()
    with pytest.raises(ValueError, match="a binary file, got a text one"):
        npy.write([1], file)
    assert not file.getvalue()
