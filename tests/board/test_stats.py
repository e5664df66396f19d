"""Statistics, the histogram and the checks of values."""

import io
from array import array

import pytest
from support import complex_number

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
