"""The operators that TFLite Micro computes in a way that none of LiteRT's kernels can be made to."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from lite.host.models.fixed_point import DOUBLE, Multiplier, Rounding, round_away
from lite.host.models.operators import Array
from lite.host.models.tflite import micro_lstm, values
from lite.host.models.tflite.excerpt import Arrays
from lite.host.models.tflite.graph import Operator, Tensor

_INT8 = np.iinfo(np.int8)
_INT16 = np.iinfo(np.int16)
_INT16_STEPS = _INT16.max - _INT16.min
_TABLE_SEGMENTS = 512
_SEGMENT_BITS = 7  # an int16 is a segment's number, and this many bits of a place within it
_EXP_RANGE = 10.0  # a softmax takes exp of -10 to 0


def _table(function: Callable[[Array], Array], width: float, zero_point: int) -> Array:
    """Sample a function for interpolation, from int16 inputs that span `width` to outputs in -1 to 1.

    Each sample is moved by half of the error at the middle of its segment. TFLite Micro works these out in
    float32 and LiteRT in float64, which is why their tables differ.
    """
    input_scale = np.float32(width) / np.float32(_INT16_STEPS)
    first, last = input_scale * np.array([_INT16.min - zero_point, _INT16.max - zero_point], np.float32)
    segment = (last - first) / np.float32(_TABLE_SEGMENTS)
    starts = first + np.arange(_TABLE_SEGMENTS + 1, dtype=np.float32) * segment
    one = np.float32(-_INT16.min)

    exact = function(starts) * one
    samples = round_away(exact).astype(np.float32)
    interpolated = round_away((exact[1:] + samples[:-1]) / 2)
    middles = round_away(function(starts[:-1] + segment / 2) * one)
    samples[:-1] -= round_away((interpolated - middles) / 2)
    return np.clip(samples, _INT16.min, _INT16.max).astype(np.int64)


@cache
def _exp_table() -> Array:
    return _table(lambda x: np.exp(x, dtype=np.float64).astype(np.float32), _EXP_RANGE, _INT16.max)


@cache
def _reciprocal_table() -> Array:
    return _table(lambda x: 1 / (1 + x), width=1.0, zero_point=_INT16.min)


def _interpolate(table: Array, inputs: Array) -> Array:
    segment, place = np.divmod(np.clip(inputs, _INT16.min, _INT16.max) - _INT16.min, 1 << _SEGMENT_BITS)
    rise = (table[segment + 1] - table[segment]) * place
    return np.asarray(table[segment] + ((rise + (1 << _SEGMENT_BITS >> 1)) >> _SEGMENT_BITS))


def _int16_softmax(operator: Operator, rounding: Rounding, arrays: Arrays) -> dict[Tensor, Array]:
    (source,), (output,) = operator.operands, operator.outputs
    beta = operator.options["beta"]
    assert isinstance(beta, float)
    logits = arrays[source].astype(np.int64)
    multiplier = Multiplier.of(source.scales[0] * beta / (_EXP_RANGE / _INT16_STEPS))
    below_top = multiplier.apply(logits - logits.max(axis=-1, keepdims=True), rounding)
    powers = _interpolate(_exp_table(), below_top + _INT16.max)

    # Write the total as (1 + x) * 2**bits, with 16 bits of x, and look up 1 / (1 + x).
    total = powers.sum(axis=-1, keepdims=True)
    bits = np.frexp(total)[1].astype(np.int64) - 1
    one_plus_x = Multiplier(np.asarray(1 << 16), bits, is_short=True).apply(total, rounding)
    reciprocal = _interpolate(_reciprocal_table(), one_plus_x - (1 << 16) + _INT16.min)
    shares = Multiplier(reciprocal, bits, is_short=True).apply(powers, rounding)
    return {output: np.clip(shares, 0, _INT16.max).astype(np.int16)}


def _float32_ratio(first: Tensor, second: Tensor, result: Tensor) -> Multiplier:
    scales = np.array([first.scales[0], second.scales[0], result.scales[0]], np.float32)
    return Multiplier.of(scales[0] * scales[1] / scales[2])


def _int8_svdf(operator: Operator, rounding: Rounding, arrays: Arrays) -> dict[Tensor, Array]:
    """An SVDF whose state is int8. LiteRT takes any state for int16, and writes past the end of this one."""
    source, feature_weights, time_weights, bias, state = operator.inputs
    assert source and feature_weights and time_weights and state
    (output,) = operator.outputs
    batch = len(arrays[source])

    sums = values.centered(source, arrays[source]) @ values.stored(feature_weights).T
    features = _float32_ratio(source, feature_weights, state).apply(sums, rounding)
    newest = np.clip(features, _INT8.min, _INT8.max) + state.zero_points[0]
    history = np.roll(arrays[state].reshape(batch, *time_weights.shape), -1, axis=-1)
    history[..., -1] = newest.astype(np.int8)  # it wraps around on a board too

    filtered = (values.centered(state, history) * values.stored(time_weights)).sum(axis=-1)
    sums = filtered.reshape(batch, output.shape[-1], -1).sum(axis=-1)
    if bias:
        sums += values.stored(bias)
    steps = _float32_ratio(state, time_weights, output).apply(sums, rounding)
    result = np.clip(steps + output.zero_points[0], _INT8.min, _INT8.max).astype(np.int8)
    return {output: result, state: history.reshape(arrays[state].shape)}


def find(operator: Operator, rounding: Rounding | None) -> Callable[[Arrays], dict[Tensor, Array]] | None:
    """The kernel for `operator` on a board that rounds so, if it is one of these."""
    types = [tensor.dtype for tensor in operator.operands]
    if operator.kind == "SVDF" and types[0] == types[-1] == "int8":
        return partial(_int8_svdf, operator, rounding or DOUBLE)
    if operator.kind == "SOFTMAX" and types == ["int16"] and rounding:
        return partial(_int16_softmax, operator, rounding)
    if micro_lstm.is_plain(operator) and rounding:
        return micro_lstm.Lstm(operator, rounding)
    return None
