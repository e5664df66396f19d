"""Each cause is found with its numbers, and none is invented."""

import numpy as np
import pytest

from lite.host.compare.options import Options
from lite.host.compare.recording import Recording
from lite.host.compare.references.recorded import Recorded
from lite.host.compare.values import from_array
from lite.host.compare.verdict import compare
from tests.host.diff.conftest import quantized, tensor

RANDOM = np.random.default_rng(0)
BYTES = RANDOM.integers(0, 256, (1, 3, 8, 6)).astype(np.uint8)
SIGNED = BYTES.view(np.int8)
UNIT = np.float32(BYTES / 255)
IMAGE = np.float32(BYTES / 127.5 - 1)
NHWC = IMAGE.transpose(0, 2, 3, 1)
AUDIO = RANDOM.integers(-3000, 3000, 100).astype(np.int16)
WORDS = AUDIO.view(np.uint16)
RAW = np.int8(np.round(IMAGE / 0.011) + 5)
LONG = RANDOM.normal(size=200_000).astype(np.float32)

# capture, reference, what the cause holds, and words of its text
CAUSES = {
    "255": (BYTES, UNIT, {"kind": "scale", "scale": 255}, "not divided by 255"),
    "1/255": (UNIT, BYTES, {"kind": "scale", "scale": 1 / 255}, "reference / 255"),
    "256": (np.float32(BYTES / 256), UNIT, {"kind": "scale"}, "256 instead of 255"),
    "three values": (UNIT.flat[:3] * 255, UNIT.flat[:3], {"scale": 255}, "255 * reference"),
    "any scale": (IMAGE * 1.01, IMAGE, {"kind": "scale", "scale": 1.01, "offset": 0}, "1.01 *"),
    "any offset": (IMAGE + 0.3, IMAGE, {"kind": "offset", "scale": 1, "offset": 0.3}, "+ 0.3"),
    "any line": (IMAGE * 1.37 - 0.2, IMAGE, {"scale": 1.37, "offset": -0.2}, "1.37 * reference - 0.2"),
    "0..1": (UNIT, IMAGE, {"kind": "scale_and_offset", "scale": 0.5, "offset": 0.5}, "0..1 where"),
    "128": (BYTES, np.int8(BYTES - 128.0), {"kind": "offset", "offset": 128}, "128 was not subtracted"),
    "128, wrapping": (SIGNED, np.int8(BYTES - 128.0), {"offset": 128, "wraps": True}, "uint8 and int8"),
    "zero point": (tensor(RAW, scale=0.011, zero_point=-123), IMAGE, {"kind": "offset"}, "128 quantization"),
    "quantized, 255": (quantized(IMAGE * 255, 2.1), IMAGE, {"scale": 255}, "not divided by 255"),
    "scale too small": (tensor(RAW, scale=0.00055, zero_point=5), IMAGE, {"kind": "scale"}, "* reference"),
    "raw integers": (RAW, IMAGE, {"kind": "not_dequantized", "zero_point": 5}, "0.011 * (capture - 5)"),
    "raw as floats": (np.float32(RAW), IMAGE, {"kind": "not_dequantized"}, "0.011 * (capture - 5)"),
    "raw, scale known": (np.float32(RAW), quantized(IMAGE, 0.011, 5), {"scale": 0.011}, "not dequantized"),
    "NHWC": (NHWC, IMAGE, {"kind": "transposed", "axes": [0, 2, 3, 1]}, "capture is NHWC"),
    "NCHW": (IMAGE, NHWC, {"kind": "transposed", "axes": [0, 3, 1, 2]}, "capture is NCHW"),
    "NHWC, no batch": (NHWC[0], IMAGE, {"kind": "transposed"}, "capture is NHWC"),
    "NHWC, labelled NCHW": (NHWC.reshape(IMAGE.shape), IMAGE, {"kind": "transposed"}, "capture is NHWC"),
    "NHWC, both flat": (NHWC.ravel(), IMAGE.ravel(), {"shape": [3, 48]}, "NCHW and NHWC"),
    "read as NHWC": (IMAGE.reshape(NHWC.shape).transpose(0, 3, 1, 2), IMAGE, {"shape": [1, 8, 6, 3]}, "NHWC"),
    "matrix": (IMAGE[0, 0].T, IMAGE[0, 0], {"kind": "transposed", "axes": [1, 0]}, "transpose(1, 0)"),
    "shape only": (IMAGE.reshape(8, 18), IMAGE.reshape(18, 8), {"kind": "shape"}, "same order"),
    "BGR": (IMAGE[:, ::-1], IMAGE, {"kind": "reversed", "axis": 1}, "RGB against BGR"),
    "BGR, flat": (NHWC[..., ::-1].ravel(), NHWC.ravel(), {"shape": [48, 3]}, "RGB against BGR"),
    "mirrored": (IMAGE[..., ::-1], IMAGE, {"kind": "reversed", "axis": 3}, "reversed order"),
    "unsigned": (BYTES, SIGNED, {"kind": "signedness", "jump": 256}, "signed read as unsigned"),
    "unsigned 16": (AUDIO.view(np.uint16), AUDIO, {"jump": 65536}, "signed read as unsigned"),
    "unsigned, scaled": (BYTES * 0.013, SIGNED * 0.013, {"jump": 3.328}, "signed read as unsigned"),
    "signed": (SIGNED, BYTES, {"kind": "signedness", "jump": -256}, "unsigned read as signed"),
    "swapped 16": (AUDIO.byteswap(), AUDIO, {"kind": "swapped_bytes", "bytes": 2}, "16-bit"),
    "swapped floats": (IMAGE.byteswap(), IMAGE, {"kind": "swapped_bytes", "bytes": 4}, "32-bit"),
    "swapped, widened": (np.float32(AUDIO.byteswap()), np.float32(AUDIO), {"bytes": 2}, "swapped bytes"),
    "swapped, to -1..1": (np.float32(AUDIO.byteswap() / 32768), AUDIO / 32768, {"bytes": 2}, "swapped bytes"),
    "swapped, to 0..1": (np.float32(WORDS.byteswap() / 65535), WORDS / 65535, {"bytes": 2}, "swapped bytes"),
    "clipped": (AUDIO.clip(-900, 1000), AUDIO, {"kind": "saturation", "low": -900, "high": 1000}, "clipped"),
    "range too small": (quantized(IMAGE, 0.004), IMAGE, {"low": -0.512, "high": 0.508}, "saturation"),
    "no ReLU": (IMAGE, IMAGE.clip(0), {"kind": "not_clipped", "low": 0}, "ReLU is missing"),
    "overflow": (AUDIO.astype(np.int8), AUDIO, {"kind": "overflow"}, "range of int8"),
    "int()": (np.trunc(IMAGE * 9), IMAGE * 9, {"kind": "truncated"}, "cut to integers"),
    "an array of ints": (np.int16(IMAGE * 90), IMAGE * 90, {"kind": "truncated"}, "cut to integers"),
    "floored": (np.floor(IMAGE * 9), IMAGE * 9, {"kind": "truncated"}, "rounded down"),
    "rolled": (np.roll(AUDIO, 3), AUDIO, {"kind": "shift", "shift": 3}, "3 samples late"),
    "padded": (np.r_[AUDIO[2:], 0, 0], AUDIO, {"kind": "shift", "shift": -2}, "2 samples early"),
    "a row down": (np.roll(IMAGE, 1, 2), IMAGE, {"shift": 1, "axis": 2}, "along axis 2"),
    "long shift": (np.roll(LONG, 4001), LONG, {"shift": 4001}, "4001 samples late"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_cause(diff, name):
    got, want, facts, words = CAUSES[name]
    result = diff.one(got, want)
    (cause,) = result["causes"]
    for key, fact in facts.items():
        assert cause[key] == (pytest.approx(fact, 1e-5) if isinstance(fact, float) else fact)
    assert words in result["cause"]


@pytest.mark.parametrize("name", CAUSES)
def test_no_cause_if_undoing_it_leaves_one_element_wrong(diff, name):
    got, want, *_ = CAUSES[name]
    if not isinstance(want, np.ndarray):
        want = IMAGE
    want = want.copy()
    # Halfway between the ends is neither clipped nor, for an element at one end, within any tolerance.
    middle = want.reshape(-1)[want.size // 4 : want.size * 3 // 4 + 1]
    middle[middle.argmax()] = float(want.min()) * 0.55 + float(want.max()) * 0.45
    result = diff.one(got, want)
    assert (result["first"], result["cause"]) == ("x", None)


@pytest.mark.parametrize(
    "got, want, kinds",
    [
        (IMAGE[:, ::-1], NHWC, ["transposed", "reversed"]),
        (IMAGE[:, ::-1].ravel(), NHWC, ["transposed", "reversed"]),
        (IMAGE[:, ::-1].ravel(), NHWC.ravel(), ["transposed", "reversed"]),
        (BYTES[:, ::-1], UNIT, ["reversed", "scale"]),
        (NHWC * 0.5 + 0.5, IMAGE, ["transposed", "scale_and_offset"]),
        (BYTES[:, ::-1].transpose(0, 2, 3, 1), UNIT, ["transposed", "reversed", "scale"]),
        (quantized(IMAGE[:, ::-1], 0.01), quantized(NHWC, 0.01), ["transposed", "reversed"]),
    ],
)
def test_a_layout_is_found_together_with_another_fault(diff, got, want, kinds):
    result = diff.one(got, want)
    assert result["kinds"] == kinds
    assert result["cause"] == "; and ".join(cause["text"] for cause in result["causes"])


def test_two_faults_are_found_in_a_picture_whose_channels_are_alike(diff):
    picture = np.float32(np.sin(np.arange(48.0) / 9).reshape(8, 6, 1) + UNIT[0].transpose(1, 2, 0) / 20)
    assert diff.one(picture[..., ::-1] * 255, picture)["kinds"] == ["reversed", "scale"]


@pytest.mark.parametrize("zeroed", [-128, 0])
@pytest.mark.parametrize("values", [UNIT.ravel(), np.r_[UNIT.flat[:72], np.ones(72)]])
def test_a_half_zeroed_tensor_is_no_overflow(diff, values, zeroed):
    stored = np.int8(np.round(values * 255) - 128)
    stored[72:] = zeroed
    result = diff.one(tensor(stored, scale=1 / 255, zero_point=-128), np.float32(values))
    assert (result["first"], result["cause"]) == ("x", None)


def test_values_that_saturate_at_the_other_end_are_no_overflow(diff):
    want = SIGNED.ravel().copy()
    want[::5] = -128
    got = np.where(want == -128, np.int8(127), want)
    assert "overflow" not in diff.one(tensor(got, scale=0.1), tensor(want, scale=0.1))["kinds"]


def test_a_bright_half_that_was_zeroed_is_no_misread_sign(diff):
    want = np.r_[BYTES.flat[:72], 255 - BYTES.flat[72:] % 3].astype(np.uint8)
    got = np.where(np.arange(144) < 72, want, 0).astype(np.uint8)
    assert diff.one(tensor(got, scale=1 / 255), np.float32(want / 255))["cause"] is None


def test_a_cause_is_checked_on_every_element_not_on_a_sample(diff):
    got = LONG * 255
    got[-1] += 1
    assert diff.one(got, LONG)["cause"] is None


def test_causes_that_the_numbers_cannot_tell_apart_are_all_given(diff):
    ramp = np.arange(50.0)
    assert diff.one(ramp + 3, ramp)["kinds"] == ["offset", "shift"]
    assert "Also fits: a shift" in diff.text({"x": ramp + 3}, {"x": ramp})[1]


@pytest.mark.parametrize(
    "got, want",
    [
        (np.full(50, 255.0), np.ones(50)),
        (np.float32(3), np.float32(2)),
        ([5.0, 9.1], [1.3, 2.2]),
        ([0.3, 0.7], [0.7, 0.3]),
        (np.eye(10)[2], np.eye(10)[3]),
        (np.eye(1000)[2], np.eye(1000)[3]),
        (np.zeros(144), IMAGE.ravel()),
        (IMAGE.ravel(), np.zeros(144)),
        (IMAGE * np.nan, IMAGE),
        (np.float32([0.8002, -2e-4, -2e-4, -2e-4, 1.4002, 2.1]), np.float32([0.8, 0, 0, 0, 1.4, 2.1])),
        (np.arange(99) * 1024 + 2**62 + (np.arange(99) % 7), np.arange(99) * 1024 + 2**62),
    ],
)
def test_too_little_to_go_on(diff, got, want):
    result = diff.one(np.asarray(got), np.asarray(want))
    assert (result["first"], result["cause"]) == ("x", None)


def test_scalars_give_a_cause_once_there_are_enough_runs(diff):
    values = UNIT.flat[:6]
    result = diff([{"y": value * np.float32(255)} for value in values], {"y": values})
    assert result["kinds"] == ["scale"]


def test_noise_gets_no_cause():
    random = np.random.default_rng(1)
    forms = [
        lambda real: from_array(np.float32(real)),
        lambda real: from_array(np.int16(real * 500)),
        lambda real: from_array(np.int8(np.round(real * 12))).with_quantization(1 / 12, 0, None),
    ]
    differing = 0
    for _ in range(600):
        shape = [(2,), (3,), (4,), (6,), (10,), (64,), (3, 4), (3, 4, 4)][random.integers(8)]
        want, noise = random.normal(size=(2, *shape))
        got = [noise, want + noise * 10 ** random.uniform(-4, 0)][random.integers(2)]
        form = forms[random.integers(3)]
        with np.errstate(all="ignore"):
            capture, reference = Recording({0: {"x": form(got)}}), Recording({0: {"x": form(want)}})
        result = compare(capture, Recorded(reference), Options())
        assert result.passed or result.differences
        if result.first:
            differing += 1
            assert result.first.cause is None, (got, want)
    assert differing > 450
