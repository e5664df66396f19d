"""Statistics, the histogram and the checks of values."""

import io
from array import array

import pytest
from support import SINGLE_FIRMWARE, complex_number

from lite.check import num_elements
from lite.log import ERROR, Logger
from lite.tensor import Tensor
from lite.tensor.stats import Stats, ensure_finite, ensure_range, histogram, log_stats

INF = float("inf")
NAN = float("nan")


def close(value, expected):
    return abs(value - expected) <= abs(expected) / 10**6


def test_counts_and_finite_values():
    stats = Stats(Tensor(array("f", [NAN, 4, INF, 0, -2, -INF, 4, -0.0]), (2, 4)))
    assert (stats.count, stats.nans, stats.infs, stats.zeros, stats.rails) == (8, 1, 2, 2, None)
    assert (stats.min, stats.argmin, stats.max, stats.argmax) == (-2, 4, 4, 1)
    assert close(stats.mean, 1.2) and close(stats.std, 2.4)
    assert str(stats) == "n=8 nan=1 inf=2 zero=2 min=-2@4 max=4@1 mean=1.2 std=2.4"


@pytest.mark.parametrize("values, line", [([], "n=0 nan=0 inf=0 zero=0"), ([NAN], "n=1 nan=1 inf=0 zero=0")])
def test_no_finite_values(values, line):
    stats = Stats(array("f", values))
    assert (stats.min, stats.argmax, stats.mean, stats.std, str(stats)) == (None, None, None, None, line)


@pytest.mark.parametrize("power", [-120, 0, 126])
def test_squares_neither_overflow_nor_vanish(power):
    unit = 2.0**power
    stats = Stats(array("f", [0, unit, -3 * unit, 0]))
    assert close(stats.mean, -unit / 2) and close(stats.std, 1.5 * unit)


def test_a_small_spread_on_a_large_offset():
    stats = Stats(array("f", (8000000 + index % 2 for index in range(3000))))
    assert stats.mean - 8000000 == 0.5 and close(stats.std, 0.5)


def test_a_ramp_does_not_drift():
    stats = Stats(array("h", range(3001)))
    assert stats.mean == 1500 and close(stats.std, ((3001**2 - 1) / 12) ** 0.5)


def test_integer_extremes_are_exact():
    assert str(Stats([2**63 - 1, 2**63 - 2])).startswith("n=2 nan=0 inf=0 zero=0 min=9223372036854775806@1")
    assert str(Stats([True, False])) == "n=2 nan=0 inf=0 zero=1 min=0@1 max=1@0 mean=0.5 std=0.5"


def test_quantized_values_are_real_and_rails_are_stored():
    stats = Stats(Tensor(array("b", [-128, 127, 2, 127]), scale=0.5, zero_point=2))
    assert str(stats) == "n=4 nan=0 inf=0 zero=1 rails=75% min=-65@0 max=62.5@1 mean=15 std=52.767"
    stats = Stats(Tensor(b"\x1f\x10", (2, 2), "uint4", scale=[1, 100], axis=1))
    assert (stats.rails, stats.max, stats.argmax) == (0.5, 100, 1)


def test_one_call_logs_one_line():
    stream = io.BytesIO()
    log = Logger("app", level=20, sink=stream)
    log_stats(log, "x", [1, 3])
    assert stream.getvalue() == b"[app][INFO] x: n=2 nan=0 inf=0 zero=0 min=1@0 max=3@1 mean=2 std=1\n"
    log.level = ERROR
    log_stats(log, "x", "not even a tensor")
    assert stream.getvalue().count(b"\n") == 1


def test_histogram():
    assert histogram([0] * 100 + [1] * 50 + [4], 4) == "0 |@= .| 4"
    assert histogram([2.5, NAN], 2) == "2.5 |@ | 2.5"
    assert histogram(array("f", [-3 * 2.0**126, 3 * 2.0**126]), 3) == "-2.552e+38 |@ @| 2.552e+38"
    with pytest.raises(ValueError, match="bins"):
        histogram([1], 0)


def test_ensure_finite():
    data = [1.0, 2.0]
    assert ensure_finite(data) is data
    with pytest.raises(ValueError, match="logits: expected a finite value at element 70, got nan"):
        ensure_finite(array("f", [0] * 70 + [NAN, INF]), "logits")
    with pytest.raises(ValueError, match="got inf"):
        ensure_finite([complex_number(1, INF)])


def test_ensure_range():
    tensor = Tensor(array("b", [-2, 2, 3]), scale=0.5)
    assert ensure_range(tensor, -1, 1.5) is tensor
    with pytest.raises(ValueError, match="input: expected -1 to 1 at element 2, got 1.5"):
        ensure_range(tensor, -1, 1, "input")
    with pytest.raises(ValueError, match="got nan"):
        ensure_range([NAN], -INF, INF)


def test_a_sparse_tensor_is_refused():
    with pytest.raises(ValueError, match="sparse"):
        Stats(Tensor.sparse(Tensor([[0]]), Tensor([1]), (2,)))


def noise(count, seed=1):
    """Random bytes, the same everywhere."""
    data = bytearray(count)
    for at in range(count):
        seed = seed * 75 % 65537
        data[at] = seed % 256
    return data


def check(stats, values):
    """Compare with sums in exact ints. `values` are quarters, so that every board holds them exactly."""
    count, low, high = len(values), min(values), max(values)
    assert (stats.min, stats.argmin) == (low, values.index(low))
    assert (stats.max, stats.argmax) == (high, values.index(high))
    assert (stats.count, stats.zeros) == (count, values.count(0))
    quarters = [int(value * 4) for value in values]
    total, squares = sum(quarters), sum(each * each for each in quarters)
    assert close(stats.mean, total / count / 4)
    assert close(stats.std, (squares * count - total * total) ** 0.5 / count / 4)


LONG = 4500  # more than a native loop takes in two calls


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_long_integers_at_an_odd_address(dtype):
    size = 2 if "16" in dtype else 1
    data = memoryview(noise(LONG * size + 1))[1:]
    stored = Tensor(data, dtype=dtype).tolist()
    check(Stats(Tensor(data, dtype=dtype)), stored)
    zero = stored[7]
    stats = Stats(Tensor(data, dtype=dtype, scale=0.25, zero_point=zero))
    check(stats, [(value - zero) / 4 for value in stored])
    lowest = 0 if dtype[0] == "u" else -(256**size) // 2
    assert close(stats.rails, (stored.count(lowest) + stored.count(lowest + 256**size - 1)) / LONG)


@pytest.mark.parametrize("typecode, value", [("b", -128), ("B", 255), ("h", -32768), ("H", 65535)])
def test_the_largest_sums(typecode, value):
    stats = Stats(Tensor(array(typecode, [value] * LONG), scale=1))
    assert (stats.mean, stats.std, stats.rails, stats.argmin, stats.argmax) == (value, 0, 1, 0, 0)


@pytest.mark.parametrize("bits", [0x7F7FFFFF, 0xFF7FFFFF, 0x3FFFFFFF, 0x03FFFFFF])
def test_the_largest_sums_of_floats(bits):
    tensor = Tensor(bits.to_bytes(4, "little") * LONG, dtype="float32")
    stats = Stats(tensor)
    assert close(stats.mean, tensor[0]) and stats.std == 0


def test_long_floats():
    values = [value / 4 * 2 ** (value % 9) for value in array("h", noise(2 * LONG))]
    check(Stats(array("f", values)), values)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int4"])
@pytest.mark.parametrize("shape, axis", [((3, 70), 0), ((70, 3), 1), ((2, 70), 1), ((20, 3, 2), 1)])
def test_channels_along_any_axis(dtype, shape, axis):
    count, channels = num_elements(shape), shape[axis]
    data = noise(count * int(dtype[3:]) // 8)
    scales, zeros = [(1 + each % 2) / 4 for each in range(channels)], [each % 3 for each in range(channels)]
    tensor = Tensor(data, shape, dtype, scales, zeros, axis)
    stride = num_elements(shape[axis + 1 :])
    values = [
        (value - zeros[at // stride % channels]) * scales[at // stride % channels]
        for at, value in enumerate(Tensor(data, None, dtype).tolist())
    ]
    check(Stats(tensor), values)
    ensure_range(tensor, min(values), max(values))
    with pytest.raises(ValueError, match="element %d," % values.index(max(values))):
        ensure_range(tensor, min(values), max(values) - 0.25)


def test_the_first_of_equal_extremes_counts_across_channels():
    stats = Stats(Tensor(array("b", [0, 5, 5, -5, -5, 0]), (3, 2), scale=[1, 1], axis=1))
    assert (stats.argmax, stats.argmin) == (1, 3)


def test_a_scale_so_large_that_some_values_are_infinite():
    huge = 2.0 ** (126 if SINGLE_FIRMWARE else 1022)
    tensor = Tensor(array("b", [1, 100, -1, 0]), scale=huge)
    stats = Stats(tensor)
    assert (stats.infs, stats.zeros, stats.max, stats.argmin, stats.mean) == (1, 1, huge, 2, 0)
    with pytest.raises(ValueError, match="element 1, got inf"):
        ensure_finite(tensor)


@pytest.mark.parametrize("at", [0, 2047, 2048, LONG - 1])
@pytest.mark.parametrize("bad", [NAN, INF, -INF])
def test_one_bad_value_among_the_largest_finite_ones(at, bad):
    values = array("f", b"\xff\xff\x7f\x7f" * LONG)
    ensure_finite(values)
    values[at] = bad
    with pytest.raises(ValueError, match="element %d," % at):
        ensure_finite(values)
    stats = Stats(values)
    assert (stats.nans, stats.infs) == (bad != bad, bad == bad)
