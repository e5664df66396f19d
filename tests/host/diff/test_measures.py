"""The figures, the tolerances, shapes and element types."""

import ml_dtypes
import numpy as np
import pytest

from lite.tensor import Tensor
from tests.host.diff.conftest import quantized, tensor

WAVE = np.float32(np.sin(np.arange(60.0)))


def changed(array, index, by):
    array = array.copy()
    array[index] += by
    return array


@pytest.mark.parametrize("size", [7, 100_001])
def test_figures_equal_numpys(diff, size):
    want, noise = np.random.default_rng(0).normal(size=(2, size))
    got = want + noise / 10
    (step,) = diff.one(got, want, "--atol", 0.1, "--rtol", 0)["steps"]
    error = np.abs(got - want)
    assert step["max_abs"] == error.max()
    assert step["max_rel"] == (error / np.abs(want)).max()
    assert step["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert step["cosine"] == pytest.approx(got @ want / np.linalg.norm(got) / np.linalg.norm(want))
    assert (step["bad"], step["max_steps"]) == ((error > 0.1).sum(), None)


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_figures_survive_extreme_magnitudes(diff, size):
    (step,) = diff.one(np.array([3, 4.0]) * size, np.array([4, 3.0]) * size)["steps"]
    assert (step["status"], step["rmse"] / size, step["cosine"]) == (
        "differs",
        pytest.approx(1),
        pytest.approx(0.96),
    )


@pytest.mark.parametrize("size", [1e-9, 1, 1e6])
@pytest.mark.parametrize("dtype, fine, coarse", [("f8", 1e-11, 1e-7), ("f4", 1e-5, 1e-3), ("f2", 1e-3, 1e-1)])
def test_default_tolerance_follows_the_type_and_the_size_of_the_values(diff, dtype, fine, coarse, size):
    size = 1 if dtype == "f2" else size
    want = np.float64(WAVE) * size  # its first element is 0
    assert diff.one(changed(want, 0, fine * size).astype(dtype), want)["passed"]
    assert not diff.one(changed(want, 0, coarse * size).astype(dtype), want)["passed"]


def test_doubles_from_a_single_precision_board_are_judged_as_float32(diff):
    assert diff.one(np.float64(WAVE), np.sin(np.arange(60.0)))["passed"]


def test_a_huge_mask_does_not_hide_the_other_values(diff):
    want = np.where(np.arange(60) < 25, np.float32(-1e9), WAVE)
    assert not diff.one(changed(want, 50, 0.01), want)["passed"]


def test_a_mask_hides_nothing_even_where_it_is_most_of_the_tensor(diff):
    want = np.where(np.arange(60) < 50, np.float32(-1e9), WAVE)
    assert not diff.one(changed(want, 55, 0.01), want)["passed"]


@pytest.mark.parametrize("part", [np.asarray, np.abs, np.imag])
def test_a_right_float32_fft_agrees_and_does_not_hide_the_fault_after_it(diff, part):
    sine = np.sin(2 * np.pi * 5 * np.arange(256) / 256)
    got, want = part(np.fft.fft(np.float32(sine))), part(np.fft.fft(sine))
    assert got.real.dtype == np.float32 and np.abs(got - want).max() > 1e-7
    assert diff({"fft": got, "next": WAVE * 2}, {"fft": want, "next": WAVE})["first"] == "next"
    assert not diff.one(changed(got, 40, 0.01), want)["passed"]


@pytest.mark.parametrize("scale", [1 / 256, 5e-5])
def test_small_probabilities_are_held_to_their_own_size(diff, scale):
    weights = np.exp(np.random.default_rng(0).normal(size=1000))
    want = np.float32(weights / weights.sum()).clip(0, 255 * scale)
    assert diff.one(quantized(want, scale, -128), want)["passed"]
    assert not diff.one(quantized(want * 0, scale, -128), want)["passed"]


def test_probabilities_backwards_differ_after_a_quantized_step_too(diff):
    want = {"logits": WAVE, "classes": np.linspace(0.06, 0.14, 10)}
    for classes in want["classes"][::-1], quantized(want["classes"][::-1], 1 / 256, -128):
        assert diff([{"logits": quantized(WAVE, 0.1), "classes": classes}], want)["first"] == "classes"


def test_a_step_off_in_one_value_excuses_no_offset_after_it(diff):
    got = {"a": quantized(changed(WAVE, 3, 0.2), 0.1), "b": quantized(WAVE * 9 + 0.3, 0.1)}
    result = diff([got], [{"a": quantized(WAVE, 0.1), "b": quantized(WAVE * 9, 0.1)}])
    assert (result["first"], result["kinds"]) == ("b", ["offset"])


def test_tolerances_can_be_set_by_name(diff):
    sides = {"a": WAVE + 0.01, "b=c": WAVE + 0.1}, {"a": WAVE, "b=c": WAVE}
    assert diff(*sides, "--atol", "a=0.02")["first"] == "b=c"
    assert diff(*sides, "--atol", "b=c=0.2")["first"] == "a"
    assert diff(*sides, "--atol", "b=c=0.2", "--atol", 0.02)["passed"]
    assert diff({"a": WAVE * 1.1}, {"a": WAVE}, "--rtol", "a=0.2")["passed"]
    assert "set for d, but the capture has a, b=c" in diff.refusal(*sides, "--rtol", "d=1")


def test_tolerances_can_be_set(diff):
    assert diff.one(WAVE + 0.01, WAVE, "--atol", 0.011)["passed"]
    assert not diff.one(WAVE + 0.01, WAVE, "--atol", 0.009)["passed"]
    assert diff.one(WAVE * 1.01, WAVE, "--rtol", 0.011, "--atol", 0)["passed"]
    assert not diff.one(np.nextafter(WAVE, 2), WAVE, "--rtol", 0, "--atol", 0)["passed"]
    off = quantized(changed(WAVE, 0, 0.06), 0.01)
    assert diff.one(off, WAVE)["steps"][0]["max_steps"] == pytest.approx(6)
    assert not diff.one(off, WAVE)["passed"]
    assert diff.one(off, WAVE, "--steps", 6.1)["passed"]
    assert not diff.one(quantized(WAVE, 0.01), WAVE, "--steps", 0.1)["passed"]


def test_quantized_against_quantized_is_stricter(diff):
    off = quantized(changed(WAVE, 0, 0.03), 0.01)
    assert diff.one(off, WAVE)["passed"]
    assert not diff.one(off, quantized(WAVE, 0.01))["passed"]
    assert diff.one(quantized(WAVE, 0.02, 9), quantized(WAVE, 0.01))["passed"]


def test_each_channel_has_its_own_step(diff):
    stored = np.int8([[10, 20, 30], [10, 20, 30]])
    got = tensor(stored, scale=[1.0, 0.01], zero_point=[0, 10], axis=0)
    want = np.float32([[10, 20, 30], [0, 0.1, 0.2]])
    assert diff.one(got, changed(want, (0, 1), 1).ravel())["passed"]
    assert not diff.one(got, changed(want, (1, 1), 1).ravel())["passed"]


def test_integers_without_a_scale_mean_what_the_other_sides_do(diff):
    stored = np.int8(np.round(WAVE * 100))
    assert diff.one(stored, quantized(WAVE, 0.01))["passed"]
    assert diff.one(quantized(WAVE, 0.01), stored)["passed"]


def test_only_real_rounding_loosens_the_steps_after_it(diff):
    want = {"a": WAVE, "b": WAVE}
    assert diff([{"a": quantized(WAVE, 0.01), "b": WAVE - WAVE[::-1] / 125}], want)["passed"]
    assert "one-sided" in diff([{"a": quantized(WAVE, 0.01), "b": WAVE + 0.008}], want)["steps"][1]["note"]
    assert diff([{"a": quantized(WAVE, 0.01), "b": WAVE + 0.05}], want)["first"] == "b"
    assert diff([{"a": WAVE + 1e-5, "b": WAVE + 0.001}], want)["first"] == "b"
    exact = quantized(WAVE, 0.01)
    assert diff([{"a": exact, "b": WAVE + 0.001}], [{"a": exact, "b": WAVE}])["first"] == "b"


def test_a_tolerance_that_nothing_could_fail_is_pointed_out(diff):
    assert "zeros would pass" in diff.one(quantized(WAVE, 2.0), WAVE)["steps"][0]["note"]


@pytest.mark.parametrize(
    "got, want, error",
    [
        (np.int64([2**62 + 1]), np.int64([2**62]), 1),
        (np.uint64([2**64 - 1]), np.uint64([2**64 - 3]), 2),
        (np.uint64([2**63]), np.int64([2**63 - 1]), 1),
        (np.uint64([2**64 - 1]), np.int8([-1]), 2.0**64),
        (np.int64([-(2**63)]), np.int64([2**63 - 1]), 2.0**64),
        (np.uint8([0]), np.uint8([1]), 1),
        (np.bool_([True]), np.bool_([False]), 1),
    ],
)
def test_integers_are_exact(diff, got, want, error):
    assert diff([{"x": got}], {"x": got})["passed"]
    (step,) = diff([{"x": got}], {"x": want})["steps"]
    assert (step["status"], step["max_abs"]) == ("differs", error)


SPECIAL = [1.0, np.nan, np.inf, -np.inf]


@pytest.mark.parametrize("got", SPECIAL)
@pytest.mark.parametrize("want", SPECIAL)
def test_nan_and_inf_agree_only_with_themselves(diff, got, want):
    result = diff.one(np.float32([got, 2, 3]), np.float32([want, 2, 3]), "--atol", 1e300, "--rtol", 1e300)
    (step,) = result["steps"]
    assert (result["passed"], step["nonfinite"], step["max_abs"]) == (got is want, got is not want, 0)
    assert ("NaN or inf" in (step["note"] or "")) == (got != 1 or want != 1)


def test_an_error_too_large_for_json_is_null(diff):
    (step,) = diff.one(np.array([1.7e308]), np.array([-1.7e308]))["steps"]
    assert (step["status"], step["max_abs"]) == ("differs", None)


@pytest.mark.parametrize("shape", [(60,), (1, 60), (1, 3, 4, 5), (3, 1, 4, 5, 1), (12, 5), (3, 20)])
def test_a_batch_axis_or_flattening_is_no_difference(diff, shape):
    assert diff.one(WAVE.reshape(shape), WAVE.reshape(3, 4, 5))["passed"]
    assert diff.one(WAVE.reshape(3, 4, 5), WAVE.reshape(shape))["passed"]


@pytest.mark.parametrize("got, want", [((5, 12), (12, 5)), ((2, 1), (2, 6)), ((6,), ()), ((0,), (1,))])
def test_other_shapes_differ_even_if_they_broadcast(diff, got, want):
    (step,) = diff.one(np.ones(got), np.ones(want))["steps"]
    assert step["status"] == "differs" and "shape" in step["note"]


def test_empty_tensors_agree(diff):
    assert diff([{"x": np.zeros((0, 3), np.float32)}], {"x": np.zeros((0, 3))})["passed"]


def test_byte_order_and_fortran_order_of_a_file_do_not_matter(diff):
    want = WAVE.reshape(6, 10)
    assert diff([{"x": want}], {"x": np.asfortranarray(want.astype(">f4"))})["steps"][0]["max_abs"] == 0


def test_the_imaginary_part_counts(diff):
    want = np.complex64(WAVE + 1j * WAVE[::-1])
    assert diff([{"x": want}], {"x": want})["passed"]
    assert not diff([{"x": want.conj()}], {"x": want})["passed"]


@pytest.mark.parametrize(
    "dtype, data, values",
    [
        ("bfloat16", np.array([1.5, -2, 256], ml_dtypes.bfloat16).tobytes(), [1.5, -2, 256]),
        ("float8e4m3fn", np.array([1.5, -2, 448], ml_dtypes.float8_e4m3fn).tobytes(), [1.5, -2, 448]),
        ("float8e5m2", np.array([1.5, -2, np.inf], ml_dtypes.float8_e5m2).tobytes(), [1.5, -2, np.inf]),
        ("int4", bytes([241, 7]), [1, -1, 7]),
        ("uint4", bytes([241, 7]), [1, 15, 7]),
        ("int2", bytes([0b00_10_11_01]), [1, -1, -2]),
        ("float4e2m1", bytes([0xF1, 2]), [0.5, -6, 1]),
        ("float6e2m3", bytes([0b00_001000, 0b0001_1010, 0]), [1, -1, 0.125]),
    ],
)
def test_types_that_numpy_lacks(diff, dtype, data, values):
    got = Tensor(data, (3,), dtype)
    assert diff.one(got, np.array(values), "--atol", 0, "--rtol", 0)["passed"]
    assert not diff.one(got, np.array(values) * [1, -1, 1])["passed"]
