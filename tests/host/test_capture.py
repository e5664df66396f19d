"""Tensors from `capture`, through `tensors_in` and `lite decode --npz`."""

import io
import itertools
import math
import struct
import subprocess
import sys
import zipfile

import numpy as np
import onnx
import pytest

from lite import capture as _capture
from lite._base import dtypes
from lite.host.cli import main
from lite.host.data.npz import split_key
from lite.host.wire.capture import tensors_in
from lite.tensor import Tensor
from lite.trace import capture
from tests.harness import targets
from tests.host.test_frame import encode


def read_tensors(path):
    with open(path, "rb") as file:
        return tensors_in(file)


def boot(*tensors):
    """The lines that a fresh board sends. A tensor is a name, or `capture`'s arguments less the stream."""
    _capture._last = None
    stream = io.BytesIO()
    for each in tensors:
        name, tensor, *run = (each, np.arange(300, dtype="f4")) if isinstance(each, str) else each
        capture(name, tensor, stream, *run)
    return stream.getvalue().splitlines(keepends=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "capture.txt"


@pytest.fixture
def read(path):
    def read(lines):
        path.write_bytes(b"".join(lines))
        return read_tensors(path)

    return read


@pytest.fixture
def npz(path):
    def npz(lines):
        path.write_bytes(b"".join(lines))
        assert main(["decode", str(path), "--npz", str(path.with_suffix(".npz"))]) == 0
        with np.load(path.with_suffix(".npz")) as archive:
            return dict(archive)

    return npz


def runs(tensors):
    return [" ".join(each.name for each in run) for _, run in itertools.groupby(tensors, lambda t: t.run)]


@pytest.mark.parametrize("dtype", [name for name in dtypes.NAMES[1:16] if name != "string"])
@pytest.mark.parametrize("shape", [(), (0, 3), (128,), (3, 5, 19)])
def test_numpy_reads_what_was_captured(npz, dtype, shape):
    array = np.random.default_rng(0).uniform(0, 100, shape).astype(dtype)
    (saved,) = npz(boot(("x", array))).values()
    assert saved.dtype == array.dtype and saved.shape == shape and saved.tobytes() == array.tobytes()


@pytest.mark.parametrize("code", range(16, len(dtypes.NAMES)), ids=dtypes.NAMES[16:])
def test_types_that_numpy_lacks_are_widened_exactly(npz, code):
    count, name = 1001, dtypes.NAMES[code]
    data = np.random.default_rng(code).bytes(dtypes.byte_size(code, count))
    expected = onnx.numpy_helper.to_array(onnx.TensorProto(data_type=code, dims=[count], raw_data=data))
    saved = npz(boot(("x", Tensor(data, (count,), name))))
    assert saved["run0/x@dtype"] == name
    assert saved["run0/x"].dtype == {"f": "float32", "i": "int8", "u": "uint8"}[dtypes.KINDS[code]]
    np.testing.assert_array_equal(saved["run0/x"], expected.astype(np.float32))


def test_quantization(read, npz):
    lines = boot(
        ("t", Tensor(bytes(6), (2, 3), "int8", scale=0.1, zero_point=-128)),
        ("c", Tensor(bytes(6), (2, 3), "uint8", scale=[1, 0.5, 0.25], zero_point=[1, 2, 3.5], axis=1)),
    )
    found = [(each.scale, each.zero_point, each.axis, each.data) for each in read(lines)]
    assert found == [(0.1, -128, None, bytes(6)), ([1, 0.5, 0.25], [1, 2, 3.5], 1, bytes(6))]
    assert {key: value.tolist() for key, value in npz(lines).items() if "@" in key} == {
        "run0/t@scale": 0.1,
        "run0/t@zero_point": -128,
        "run0/c@scale": [1, 0.5, 0.25],
        "run0/c@zero_point": [1, 2, 3.5],
        "run0/c@axis": 1,
    }


def test_awkward_names_are_safe_and_distinct(npz, path):
    names = [
        "../../up",
        "/abs",
        "a\\b",
        "C:x",
        "a",
        "a.npy",
        "a@scale",
        "a%2F",
        "a/",
        "\0\n\x1b[2J",
        "",
        "né",
    ]
    saved = npz(boot(*((name, [index]) for index, name in enumerate([*names, "é" * 40000, "é" * 40001]))))
    assert [value[0] for value in saved.values()] == list(range(len(names) + 2))
    assert [split_key(key) for key in saved][:-2] == [(0, name, None) for name in names]
    for member in zipfile.ZipFile(path.with_suffix(".npz")).namelist():
        folder, name = member.split("/")
        assert folder == "run0" and name.isprintable() and len(name.encode()) < 256 and "\\" not in name


def test_a_name_that_comes_again_starts_a_run(read):
    assert runs(read(boot("w", "in", "out", "in", "out"))) == ["w in out", "in out"]


def test_numbered_runs_may_repeat_a_name(read):
    steps = [(name, [1], run) for run in (7, 8) for name in ("relu", "relu#2", "relu", "relu")]
    assert runs(read(boot(*steps))) == ["relu relu#2 relu#3 relu#4"] * 2


def test_a_reset_starts_a_run(read):
    tensors = read(boot("a", "b")[:-1] + boot("c", ("d", [1], 0)) + boot(("d", [1], 0)))
    assert runs(tensors) == ["a b", "c", "d", "d"]
    assert [each.name for each in tensors if each.damage] == ["b"] and not tensors.losses


def test_a_late_host_keeps_the_runs_of_the_board(read):
    tensors = read(boot(*["in", "mid", "out"] * 2)[4:])
    assert runs(tensors) == ["mid out", "in mid out"] and not tensors.losses


def test_a_file_opened_anew_for_each_tensor(path):
    for name in ["in", "out"] * 2:
        with open(path, "a") as file:
            capture(name, [1], file)
    tensors = read_tensors(path)
    assert runs(tensors) == ["in out"] * 2 and not tensors.losses


def test_any_lost_or_damaged_frame_is_noticed_and_costs_one_tensor(read):
    lines = boot(*["in", "out"] * 2)
    whole = [(each.run, each.name, each.data) for each in read(lines)]
    for index, line in enumerate(lines):
        for stand_in in b"", line[:9] + b"?" + line[10:], line[: len(line) // 2]:
            tensors = read([*lines[:index], stand_in, *lines[index + 1 :]])
            kept = [(each.run, each.name, each.data) for each in tensors if not each.damage]
            assert kept == whole[: index // 4] + whole[index // 4 + 1 :]
            assert tensors.losses or [each.data for each in tensors if each.damage] == [b""]


def test_a_tensor_that_is_wholly_lost(read):
    lines = boot("a", "b", "c")
    assert read(lines[:4] + lines[8:]).losses == ["line 5: tensors lost before 'c': 1"]


def test_pieces_out_of_order_or_from_another_boot_do_not_make_a_tensor(read):
    zeros, ones = (boot(("x", np.full(384, value, "f4"))) for value in (0, 1))
    for lines in zeros[:2] + ones[2:], [zeros[i] for i in (0, 2, 1, 3)], [zeros[i] for i in (0, 1, 1, 1)]:
        (tensor,) = read(lines)
        assert tensor.damage and not tensor.data


def test_tensors_from_two_threads(read):
    lines = boot("a", "b")
    tensors = read(itertools.chain(*zip(lines[:4], lines[4:])))
    assert [(each.name, len(each.data)) for each in tensors] == [("a", 1200), ("b", 1200)]


def test_a_damaged_tensor_is_reported_and_not_saved(npz, capsys):
    lines = boot("a", "b")
    assert list(npz(lines[:2] + lines[3:])) == ["run0/b"]
    assert "tensor 'a' of run 0: a piece is missing or damaged after 512 of 1200" in capsys.readouterr().err


def test_a_header_claims_no_memory(read):
    header = struct.pack("<BIiBbB2I", 0xD7, 0, -1, 1, -2, 2, 2**32 - 1, 2**32 - 1)
    assert read([encode(header + b"huge")])[0].damage


@pytest.mark.parametrize("fields", [(200, -2, 0), (8, -2, 0), (1, 0, 0), (1, -3, 0), (1, -2, 9)])
def test_a_header_that_makes_no_sense(read, fields):
    tensors = read([encode(struct.pack("<BIiBbB", 0xD7, 0, -1, *fields))])
    assert not tensors and "cannot read" in tensors.losses[0]


def test_decoding_needs_no_numpy(path):
    path.write_bytes(b"".join(boot("x")))
    script = "import sys; sys.modules['numpy'] = None; from lite.host.cli import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", script, "decode", path, "--npz", f"{path}.npz"], check=True)
    assert np.load(f"{path}.npz")["run0/x"].sum() == math.comb(300, 2)


BOARD = """
import sys
from support import leave_free
from lite.tensor import Tensor
from lite.trace import capture
data = bytearray(400_000)
for i in range(0, len(data), 997):
    data[i] = i % 251
tensor = Tensor(memoryview(data), (100, 1000), "float32")
ballast = leave_free(12_000)
capture("big", tensor)
del ballast
print(*sys.modules)
"""


@pytest.mark.parametrize("target", ["x86", "arm-bundle"])
def test_a_board_captures_in_constant_memory_and_loads_little(read, target):
    output = targets.run(target, "-c", BOARD, heap="520K").stdout
    (tensor,) = read([output])
    assert tensor.data == bytes(0 if i % 997 else i % 251 for i in range(400_000))
    loaded = set(output.decode().splitlines()[-1].split())
    unwanted = {"lite.log", "lite.fmt", "lite._base.digits", "lite.tensor.compact", "lite.tensor.stats"}
    assert "lite.trace" in loaded and not loaded & unwanted
