"""Tensors from NumPy arrays, and their arithmetic against NumPy's and CPython's."""

import ctypes
import io
import math
import statistics
import struct
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lite.tensor import Tensor, _cells, _ieee, aten
from lite.tensor.stats import Stats
from tests.harness import targets

SINGLES = st.floats(width=32, allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("dtype", [*"? i1 u2 i4 u8 f2 f4 f8 c8 c16".split(), ml_dtypes.bfloat16])
def test_arrays_are_viewed(dtype):
    array = np.zeros((2, 3), dtype)
    tensor = Tensor(array)
    array[1] = 1
    assert (tensor.dtype, tensor.shape, tensor.tolist()) == (array.dtype.name, (2, 3), array.tolist())
    assert tensor[np.int8(-1)].tolist() == array[1].tolist()


@pytest.mark.parametrize(
    "array",
    [np.float32(1.5), np.array(2), np.zeros((2, 0)), np.eye(3)[1:2], np.arange(3)[:, None], np.eye(3)[::3]],
)
def test_odd_but_contiguous_arrays(array):
    assert (Tensor(array).shape, Tensor(array).tolist()) == (array.shape, array.tolist())


@pytest.mark.parametrize(
    "array, cause",
    [
        (np.ones(2, ">f8"), "big-endian"),
        (memoryview(np.ones(2, ">f8")), "big-endian"),
        ((ctypes.c_double.__ctype_be__ * 2)(1, 2), "big-endian"),
    ],
)
@pytest.mark.parametrize("dtype", [None, "float64"])
def test_layouts_that_would_read_wrongly(array, cause, dtype):
    with pytest.raises(ValueError, match=cause):
        Tensor(array, dtype=dtype)


GRID = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    "view", [GRID.T, GRID[:, 1], np.flip(GRID), np.asfortranarray(GRID), np.broadcast_to(1.0, (3,))]
)
def test_strided_views_are_copied(view):
    tensor = Tensor(view)
    assert (tensor.shape, tensor.tolist()) == (view.shape, view.tolist())
    assert not np.shares_memory(tensor.data, view)


def test_numpys_scalars_rows_and_dtypes():
    array = np.arange(6, dtype="i1").reshape(2, 3)
    assert Tensor([array[0], array[1]]).tolist() == array.tolist()
    assert Tensor([np.float32(0.5), np.int8(2)]).tolist() == [0.5, 2]
    assert Tensor(array.tobytes(), array.shape, array.dtype).dtype == "int8"
    assert Tensor(array, scale=np.array([1.0, 2]), zero_point=np.int8(1), axis=0).real(1) == [4, 6, 8]


@pytest.mark.parametrize("target", ["current", "arm-bundle"])
def test_a_board_rounds_lists_to_float16_as_numpy_does(target):
    halves = np.arange(0, 0x7BFF, 97, dtype="u2")
    halves = np.concatenate([halves, halves | 1023])[:-20]  # the second half carry into the exponent
    low, high = (each.view("f2").astype("f8") for each in (halves, halves + 1))
    values = np.concatenate([low, (low + high) / 2, -(low + 3 * high) / 4])
    values = values[np.isfinite(values)]
    script = f"""
import binascii, struct
from lite.tensor import Tensor
values = struct.unpack("<{len(values)}d", binascii.unhexlify("{values.tobytes().hex()}"))
print(binascii.hexlify(Tensor(values, dtype="float16").data).decode())
"""
    assert targets.run(target, "-c", script).stdout.decode().strip() == values.astype("f2").tobytes().hex()


@pytest.mark.parametrize("array", [np.array(["a"]), np.zeros(1, "i1,i1")])
def test_arrays_of_other_things(array):
    with pytest.raises(ValueError, match="unknown dtype"):
        Tensor(array)


def test_the_names_of_ml_dtypes():
    tensor = Tensor(np.array([1.5], ml_dtypes.float8_e4m3fn))
    assert (tensor.dtype, tensor[0]) == ("float8e4m3fn", 1.5)


def test_numpy_quantization_parameters():
    stored = np.array([[-128, 127]], "i1")
    assert Tensor(stored, scale=np.float32(0.5), zero_point=np.int8(127)).real() == [[-127.5, 0]]
    tensor = Tensor(stored, scale=np.array([1, 2], "f4"), zero_point=np.array([127, -128], "i1"), axis=1)
    assert (tensor.real(), Stats(tensor).min) == ([[-255, 510]], -255)


@given(st.integers(-(2**31), 2**31 - 1), st.floats(1e-30, 1e20), st.integers(-(2**25), 2**25))
def test_dequantizing_rounds_as_float32_does(stored, scale, zero_point):
    data, single = np.array([stored], "i4"), np.float32
    assert Tensor(data, scale=scale, zero_point=zero_point).real(0) == single(scale) * single(
        stored - zero_point
    )
    per_channel = Tensor(data, scale=[scale], zero_point=[zero_point], axis=0)
    assert per_channel.real(0) == single(float(single(stored) - single(zero_point)) * scale)


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(5e-324, 1e308))
def test_integer_division_rounds_as_a_double_does(top, bottom):
    assert Fraction(*_ieee.ratio(struct.pack("<d", top))) == top
    quotient = Fraction(top) / Fraction(bottom)
    assert struct.unpack("<d", _ieee.nearest(quotient.numerator, quotient.denominator)) == (top / bottom,)


@given(st.data(), st.sampled_from([4, 8]), st.sampled_from("efg"), st.integers(0, 9))
def test_the_loops_of_the_printers(data, size, conv, precision):
    values = data.draw(st.lists(st.floats(width=8 * size), min_size=1, max_size=5))
    row = np.array(values, f"<f{size}").tobytes()
    finite = [abs(value) for value in values if math.isfinite(value)]
    extremes, zero, fractional = _cells.survey([row], size)
    # `columns` keeps CPython on the path that boards take.
    texts = _cells.cells(row, size, conv, precision, 309, 0, 1).replace("-nan", "nan").split()
    assert list(np.frombuffer(extremes, f"<f{size}")) == [
        min(filter(None, finite), default=0),
        max([0, *finite]),
    ]
    assert (bool(zero), bool(fractional)) == (0 in finite, any(value % 1 for value in finite))
    assert texts == [f"%.{precision}{conv}" % value for value in values]


@given(st.lists(st.integers(1, 2 * 10**6), min_size=1, max_size=9), st.integers(-44, 31))
def test_scaled_float32_prints_as_its_double_does(digits, power):
    singles = (np.array(digits) * 5 * 10.0**power).astype("f4")
    texts = io.StringIO(), io.StringIO()
    aten.write(singles, texts[0])  # by moving the point
    aten.write(singles.astype("f8"), texts[1])
    assert texts[0].getvalue() == texts[1].getvalue().replace("Double", "Float")


@given(st.lists(SINGLES | st.floats(-1e308, 1e308), min_size=1, max_size=80))
def test_statistics(values):
    stats = Stats(values)
    assert (stats.argmin, stats.argmax) == (np.argmin(values), np.argmax(values))
    slack = max(map(abs, values)) * 2.0**-57 + 5e-324
    assert stats.mean == pytest.approx(float(sum(map(Fraction, values)) / len(values)), 1e-15, slack)
    unit = max(map(abs, values)) or 1
    spread = statistics.pstdev([Fraction(value) / Fraction(unit) for value in values]) * unit
    assert stats.std == pytest.approx(spread, 1e-14, slack * 4)


def test_memory_does_not_grow_with_the_tensor():
    """The text of each printer is over four times the free heap, which is over twice what it needs."""
    script = "tests/bench/micro/tensor_heap.py"
    targets.run("x86-board", script, 10_000, 24_000, "aten", "compact", "stats", heap="200K")


SHORT_STACK = """
from lite.tensor import Tensor
tensor = Tensor([0.5, 2], dtype="float32")
texts = []
def descend():
    try:
        descend()
    except RuntimeError:
        pass
    text = str(tensor)
    if text not in texts:
        texts.append(text)
descend()
print(texts)
"""


@pytest.mark.parametrize("target", ["current", "x86-board"])
def test_a_short_stack_gives_marked_text_even_while_the_printer_loads(target):
    texts = ["float32[2] <no stack left to print it>", "float32[2]\n[ 0.5000  2.0000]"]
    assert targets.run(target, "-c", SHORT_STACK).stdout.decode() == f"{texts}\n"
