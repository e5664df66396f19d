"""The mistakes of signal processing and of cameras are named, against recorded values."""

import math

import numpy as np
import pytest

from tests.host.diff.conftest import quantized

RANDOM = np.random.default_rng(0)
FEATURES = np.float32(RANDOM.uniform(0.02, 3, (12, 9)))  # a row for each run
SPECTRUM = np.float32(10 ** RANDOM.uniform(-7, 3, (12, 40)))
BY_AXIS = [0, 3, 6, 1, 4, 7, 2, 5, 8]


def in_runs(diff, got, want):
    return diff([{"x": row} for row in got], [{"x": row} for row in want])


CAUSES = {
    "variance": (FEATURES[:, :3] ** 2, FEATURES[:, :3], {"kind": "power", "exponent": 2}, "a variance for"),
    "magnitude": (np.sqrt(SPECTRUM), SPECTRUM, {"kind": "power", "exponent": 0.5}, "a magnitude for a power"),
    "one scalar a run": (FEATURES[:, 0] ** 2, FEATURES[:, 0], {"exponent": 2}, "reference ** 2"),
    "power over n": (FEATURES**2 / 64, FEATURES, {"exponent": 2, "scale": 1 / 64}, "0.015625 * reference"),
    "whole variance": (np.int32((FEATURES * 99) ** 2), FEATURES * 99, {"exponent": 2}, "reference ** 2"),
    "gamma": (FEATURES**2.2, FEATURES, {"kind": "power", "exponent": 2.2}, "reference ** 2.2"),
    "no ln": (SPECTRUM, np.log(SPECTRUM + 1e-6), {"kind": "log", "missing": True}, "ln(capture + 1e-06)"),
    "no dB": (SPECTRUM, 10 * np.log10(SPECTRUM), {"kind": "log"}, "reference = 10 * log10(capture)"),
    "log1p": (np.log1p(FEATURES), FEATURES, {"kind": "log", "missing": False}, "ln(reference + 1)"),
    "base": (np.log(SPECTRUM), np.log10(SPECTRUM), {"kind": "scale", "scale": math.log(10)}, "has ln where"),
    "ln for dB": (np.log(SPECTRUM), 10 * np.log10(SPECTRUM), {"kind": "scale"}, "reference has 10 * log10"),
    "two swapped": (FEATURES[:, [0, 1, 3, 2]], FEATURES[:, :4], {"order": [0, 1, 3, 2]}, "order 0, 1, 3, 2"),
    "shuffled": (SPECTRUM[:, RANDOM.permutation(40)], SPECTRUM, {"kind": "permuted"}, "at [0]"),
    "by axis": (FEATURES[:, BY_AXIS], FEATURES, {"kind": "transposed"}, "reshape(3, 3).transpose(1, 0)"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_cause(diff, name):
    got, want, facts, words = CAUSES[name]
    (cause,) = in_runs(diff, got, want)["causes"]
    for key, fact in facts.items():
        assert cause[key] == (pytest.approx(fact, 1e-4) if isinstance(fact, float) else fact)
    assert words in cause["text"]


@pytest.mark.parametrize("name", ["variance", "one scalar a run", "no ln", "two swapped"])
def test_a_cause_must_hold_in_nine_runs_of_ten(diff, name):
    got, want, *_ = CAUSES[name]
    got = got.copy()
    kinds = in_runs(diff, got, want)["kinds"]
    got[0] = got[0] * 3 + 1
    assert in_runs(diff, got, want)["kinds"] == kinds
    got[5] = got[5] * 3 + 1
    assert in_runs(diff, got, want)["kinds"] == []


def test_runs_of_different_lengths_share_a_cause(diff):
    want = [row[: 20 + index] for index, row in enumerate(SPECTRUM)]
    assert in_runs(diff, [row * 255 for row in want], want)["kinds"] == ["scale"]
    assert in_runs(diff, [want[0] * 255, *(row[::-1] for row in want[1:4])], want[:4])["kinds"] == []


def test_the_axes_of_a_window_may_be_permuted(diff):
    window = np.float32(RANDOM.normal(size=(50, 3)))
    (cause,) = diff.one(window[:, [1, 0, 2]], window)["causes"]
    assert (cause["kind"], cause["axis"], cause["order"]) == ("permuted", 1, [1, 0, 2])


def test_an_order_that_changes_from_run_to_run_is_no_cause(diff):
    assert in_runs(diff, RANDOM.permuted(FEATURES, axis=1), FEATURES)["kinds"] == []


@pytest.mark.parametrize("size", [2, 10, 1000])
def test_coarse_values_can_be_put_in_any_order_by_chance(diff, size):
    want = np.random.default_rng(size).uniform(-1, 1, size)
    assert diff.one(quantized(np.sort(want)[::-1], 1 / 16), quantized(want, 1 / 16))["kinds"] == []


@pytest.mark.parametrize("shape", [(3,), (50, 3), (150,), (1, 50, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_three_axes_of_a_sensor_are_no_colors(diff, shape, dtype):
    want = dtype(np.random.default_rng(0).uniform(-99, 99, (6, *shape)))
    got = want.reshape(6, -1, 3)[..., ::-1].reshape(want.shape)
    result = in_runs(diff, got, want)
    assert result["kinds"] == ["reversed"] and "RGB" not in result["cause"]


def unpacked(words, widen):
    fields = np.stack([words >> 11, words >> 5 & 63, words & 31], axis=-1)
    return np.uint8(widen(fields, np.array([5, 6, 5])))


@pytest.mark.parametrize("widen", [lambda field, bits: field << 8 - bits, lambda f, b: f / (2**b - 1) * 255])
@pytest.mark.parametrize(
    "form",
    [
        lambda pixels: pixels,
        lambda pixels: pixels[..., ::-1].ravel(),
        lambda pixels: np.int8(pixels - 128.0),
        lambda pixels: np.float32(pixels.transpose(2, 0, 1) / 255),
    ],
)
def test_rgb565_words_that_were_swapped_and_then_unpacked(diff, widen, form):
    words = np.uint16(np.random.default_rng(0).integers(1 << 16, size=(6, 8)))
    result = diff.one(form(unpacked(words.byteswap(), widen)), form(unpacked(words, widen)))
    assert result["kinds"] == ["swapped_bytes"] and "RGB565" in result["cause"]
