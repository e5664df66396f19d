"""Choose how an operator is computed in each arithmetic.

In a fixed-point arithmetic, the engine gives the sums and `fixed_point` rescales them. The rarer operators
are left to LiteRT's reference kernels, which round as TFLite Micro's do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

import ai_edge_litert
import numpy as np
from ai_edge_litert.interpreter import OpResolverType

from lite.host.models import fixed_point
from lite.host.models.fixed_point import Multiplier, Requantizer
from lite.host.models.network import Arithmetic, CannotRun
from lite.host.models.operators import UNALTERED, Alteration, Array
from lite.host.models.tflite import kinds, micro_kernels, values
from lite.host.models.tflite.excerpt import Arrays, OperatorExcerpt
from lite.host.models.tflite.graph import Model, Operator, Tensor

Kernel = Callable[[Arrays], dict[Tensor, Array]]  # from the operands that are not weights, to the results
_OutputKernel = Callable[[Arrays], Array]

MICRO = Arithmetic("tflite-micro", "TFLite Micro's arithmetic", fixed_point.DOUBLE)
REFERENCE = Arithmetic("litert-reference", "LiteRT's reference kernels")
OPTIMIZED = Arithmetic("litert-optimized", "LiteRT's optimized kernels")
XNNPACK = Arithmetic("xnnpack", "XNNPACK's kernels, which are LiteRT's default")

_RESOLVERS = {OPTIMIZED: OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, XNNPACK: OpResolverType.AUTO}
_FIXED_POINT_TYPES = ("int8", "uint8", "int16")
_LITERT_VERSION = tuple(map(int, ai_edge_litert.__version__.split(".")[:2]))


def _reference_kernel_is_wrong(operator: Operator) -> bool:
    """Two of them give nonsense in LiteRT 2.1, the last for Python 3.9. They are right in 2.4."""
    data, bias = kinds.data_of(operator), kinds.bias_of(operator)
    if _LITERT_VERSION >= (2, 4) or not (data and data.is_quantized):
        return False
    if operator.kind == "FULLY_CONNECTED":
        return data.dtype == "int16" and bias is not None and bias.dtype == "int32"
    return operator.kind == "SUM"


def resolver_of(arithmetic: Arithmetic, operators: Iterable[Operator]) -> OpResolverType:
    """The set of LiteRT's kernels that runs `operators` in an arithmetic."""
    if arithmetic in _RESOLVERS:
        return _RESOLVERS[arithmetic]
    if any(map(_reference_kernel_is_wrong, operators)):
        return _RESOLVERS[OPTIMIZED]
    return OpResolverType.BUILTIN_REF


def in_floats(model: Model, operator: Operator) -> _OutputKernel:
    """A kernel for the real numbers that a quantized operator rounds, before its activation."""
    if operator.kind == "QUANTIZE":
        (source,) = operator.operands
        return lambda arrays: values.real(source, _elements(source, arrays))
    excerpt = OperatorExcerpt(model, operator)
    excerpt.make_float({})

    def kernel(arrays: Arrays) -> Array:
        reals = {tensor: values.real(tensor, arrays[tensor]) for tensor in excerpt.fed}
        return excerpt.run(reals)[operator.outputs[0]]

    return kernel


def _elements(tensor: Tensor, arrays: Arrays) -> Array:
    return values.stored(tensor) if tensor.is_weight else arrays[tensor]


def _zero_point(data: Tensor, change: Alteration) -> int:
    return data.zero_points[0] if change.zero_point is None else change.zero_point


def _has_one_scale(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.dtype in _FIXED_POINT_TYPES and len(tensor.scales) == 1


def _product_multiplier(operator: Operator, change: Alteration) -> Multiplier:
    data, weights, bias = kinds.data_of(operator), kinds.weights_of(operator), kinds.bias_of(operator)
    assert data and weights
    weight_scales = weights.scales if change.weight_scale is None else [change.weight_scale]
    sum_scales = data.scales[0] * np.asarray(weight_scales, np.float32).astype(np.float64)
    if len(weights.scales) == 1 and (operator.kind == "FULLY_CONNECTED" or data.dtype == "uint8"):
        sum_scales = sum_scales.astype(np.float32).astype(np.float64)  # these kernels multiply in float32
    multiplier = Multiplier.of(sum_scales / operator.outputs[0].scales[0])
    has_long_sums = data.dtype == "int16" and not (bias and bias.dtype == "int32")
    return multiplier.shortened() if has_long_sums else multiplier


def _product(
    model: Model, operator: Operator, stage: Requantizer, change: Alteration
) -> _OutputKernel | None:
    data, weights, bias = kinds.data_of(operator), kinds.weights_of(operator), kinds.bias_of(operator)
    if not (data and _has_one_scale(data) and weights and weights.is_quantized) or data.is_weight:
        return None
    constants = [weights, bias] if bias else [weights]
    is_shuffled = operator.options.get("weights_format", "DEFAULT") != "DEFAULT"
    if is_shuffled or any(tensor.elements is None for tensor in constants):
        return None

    whole_weights = values.centered(weights, values.stored(weights))
    gain = fixed_point.gain_of(whole_weights, kinds.PRODUCTS[operator.kind].channel_axis)
    excerpt = OperatorExcerpt(model, operator, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    excerpt.make_float(
        {weights: whole_weights, bias: np.zeros(bias.shape)} if bias else {weights: whole_weights}
    )
    biases = values.stored(bias).astype(np.int64).ravel() if bias and not change.no_bias else 0
    zero_point = _zero_point(data, change)
    multiplier = _product_multiplier(operator, change)

    def kernel(arrays: Arrays) -> Array:
        integers = arrays[data].astype(np.int64) - zero_point
        if change.alters_padding:
            value = 0 if change.pad_value is None else change.pad_value - zero_point
            integers = excerpt.pad_by_hand(integers, change.padding, value)

        def linear(floats: Array) -> Array:
            return excerpt.run({**arrays, data: floats})[operator.outputs[0]]

        return stage.rescale(fixed_point.exact_sums(linear, integers, gain) + biases, multiplier)

    return kernel


def _elementwise(operator: Operator, stage: Requantizer, change: Alteration, arrays: Arrays) -> Array:
    terms = []
    for tensor in operator.operands:
        zero_point = _zero_point(tensor, change if tensor is kinds.data_of(operator) else UNALTERED)
        terms.append(_elements(tensor, arrays).astype(np.int64) - zero_point)
    scales = [tensor.scales[0] for tensor in operator.operands]
    if operator.kind == "MUL":
        return stage.multiply(terms, scales)
    if operator.kind == "SUB":
        return stage.add([terms[0], -terms[1]], scales)
    if operator.kind == "ADD":
        return stage.add(terms, scales)
    return stage.rescale(terms[0], Multiplier.of(scales[0] / stage.scale))


def _reduction(operator: Operator, stage: Requantizer, change: Alteration, arrays: Arrays) -> Array:
    data, axes = operator.operands
    zero_point = _zero_point(data, change)
    integers = arrays[data].astype(np.int64) - zero_point
    distinct_axes = {int(axis) % integers.ndim for axis in _elements(axes, arrays).flat}
    sums = integers.sum(axis=tuple(distinct_axes), keepdims=bool(operator.options.get("keep_dims")))
    multiplier = Multiplier.of(data.scales[0] / stage.scale)
    if operator.kind == "MEAN":
        multiplier = multiplier.divided_by(integers.size // sums.size)
    return stage.rescale(sums, multiplier)


def _fixed_point_kernel(
    model: Model, operator: Operator, stage: Requantizer, change: Alteration
) -> _OutputKernel | None:
    """None for an operator that is left to the reference kernel."""
    kind = operator.kind
    if not _has_one_scale(operator.outputs[0]):
        return None
    if kind in kinds.PRODUCTS:
        return _product(model, operator, stage, change)
    if kind in ("ADD", "SUB", "MUL", "QUANTIZE", "RELU") and all(map(_has_one_scale, operator.operands)):
        return partial(_elementwise, operator, stage, change)
    if kind in ("MEAN", "SUM") and _has_one_scale(operator.operands[0]):
        return partial(_reduction, operator, stage, change)
    if kind == "AVERAGE_POOL_2D" and stage.rounding == fixed_point.TIES_UP and not change.alters_padding:
        averages = in_floats(model, operator)
        return lambda arrays: stage.quantize(averages(arrays))
    return None


def _engine_kernel(model: Model, operator: Operator, change: Alteration, arithmetic: Arithmetic) -> Kernel:
    if micro_kernel := micro_kernels.find(operator, arithmetic.rounding):
        return micro_kernel
    excerpt = OperatorExcerpt(model, operator, resolver_of(arithmetic, [operator]))
    excerpt.alter(change)
    return partial(excerpt.run_padded, change=change) if change.alters_padding else excerpt.run


def choose(model: Model, operator: Operator, change: Alteration, arithmetic: Arithmetic) -> Kernel:
    """The kernel that computes `operator` in `arithmetic`, with the mistakes that `change` asks for."""
    limits = kinds.limits_of(operator)
    if limits is None or not kinds.rounds(operator):
        if change.alters_output:
            raise CannotRun(f"operator {operator.index} ({operator.kind}) does not round its output")
        return _engine_kernel(model, operator, change, arithmetic)

    (output,) = operator.outputs
    stage = Requantizer(values.spec_of(output), limits, arithmetic.rounding or fixed_point.SINGLE, change)
    if arithmetic.rounding and (own := _fixed_point_kernel(model, operator, stage, change)):
        return lambda arrays: {output: own(arrays)}
    engine = _engine_kernel(model, operator, change, arithmetic)
    if not change.alters_output:
        return engine
    unrounded = in_floats(model, operator)
    return lambda arrays: {output: stage.alter(engine(arrays)[output], unrounded(arrays))}
