"""What lite knows about each kind of TFLite operator."""

from __future__ import annotations

import math
from typing import NamedTuple

from lite.host.models.operators import Padding, needed_padding
from lite.host.models.tflite.graph import Operator, Tensor


class Product(NamedTuple):
    """The places of the operands among the inputs of an operator that multiplies data by weights."""

    data: int = 0
    weights: int = 1
    bias: int = 2
    channel_axis: int = 0  # of the weights


PRODUCTS = {
    "CONV_2D": Product(),
    "DEPTHWISE_CONV_2D": Product(channel_axis=3),
    "FULLY_CONNECTED": Product(),
    "TRANSPOSE_CONV": Product(data=2, bias=3),
}
POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D")
MOVERS = frozenset(
    "ASSIGN_VARIABLE BROADCAST_TO CONCATENATION DEPTH_TO_SPACE EXPAND_DIMS GATHER MAX_POOL_2D MIRROR_PAD "
    "PACK PAD PADV2 READ_VARIABLE REDUCE_MAX REDUCE_MIN RESHAPE RESIZE_NEAREST_NEIGHBOR SLICE SPACE_TO_DEPTH "
    "SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK".split()
)
SUMS = frozenset((*PRODUCTS, "AVERAGE_POOL_2D", "BATCH_MATMUL", "MEAN", "SUM"))
SPATIAL_AXES = (1, 2)  # of NHWC

_WINDOWED = ("CONV_2D", "DEPTHWISE_CONV_2D", *POOLS)
_ACTIVATION_LIMITS = {
    "NONE": (-math.inf, math.inf),
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
}


def _input(operator: Operator, place: int) -> Tensor | None:
    return operator.inputs[place] if place < len(operator.inputs) else None


def data_of(operator: Operator) -> Tensor | None:
    """The input that an operator works on."""
    if operator.kind in PRODUCTS:
        return _input(operator, PRODUCTS[operator.kind].data)
    return next((tensor for tensor in operator.operands if not tensor.is_weight), None)


def weights_of(operator: Operator) -> Tensor | None:
    return _input(operator, PRODUCTS[operator.kind].weights) if operator.kind in PRODUCTS else None


def bias_of(operator: Operator) -> Tensor | None:
    return _input(operator, PRODUCTS[operator.kind].bias) if operator.kind in PRODUCTS else None


def limits_of(operator: Operator) -> tuple[float, float] | None:
    """Where its activation clips its output; None if that does more than clip."""
    if operator.kind in _ACTIVATION_LIMITS:
        return _ACTIVATION_LIMITS[operator.kind]
    return _ACTIVATION_LIMITS.get(str(operator.options.get("fused_activation_function", "NONE")))


def rounds(operator: Operator) -> bool:
    """Whether it ends by rounding real numbers to its one output, which has one scale."""
    if operator.kind in MOVERS or len(operator.outputs) != 1 or limits_of(operator) is None:
        return False
    output = operator.outputs[0]
    has_state = any(tensor.variable for tensor in operator.operands)
    return output.is_quantized and len(output.scales) == 1 and not has_state


def sum_unit(operator: Operator) -> float:
    """The real value of one unit of its integer sum: 0 if it does not rescale, inf if that is not known."""
    factors = (
        [data_of(operator), weights_of(operator)] if operator.kind in PRODUCTS else operator.operands[:2]
    )
    scales = [max(factor.scales, default=0.0) for factor in factors if factor]
    if operator.kind in POOLS or not all(scales):
        return 0.0
    if operator.kind in (*PRODUCTS, "BATCH_MATMUL", "MUL"):
        return math.prod(scales)
    return math.inf


def padding_of(operator: Operator) -> list[Padding]:
    """Its padding of the height and the width, if it has any."""
    if operator.kind not in _WINDOWED or operator.options.get("padding") != "SAME":
        return []
    numbers = {name: value for name, value in operator.options.items() if isinstance(value, int)}
    image, weights = operator.operands[0], weights_of(operator)
    padding = []
    for axis, side, letter in zip(SPATIAL_AXES, ("height", "width"), "hw"):
        kernel = weights.shape[axis] if weights else numbers[f"filter_{side}"]
        stride = numbers[f"stride_{letter}"]
        dilation = numbers.get(f"dilation_{letter}_factor", 1)
        length = image.shape[axis]
        total = needed_padding(length, kernel, stride, dilation, outputs=math.ceil(length / stride))
        padding.append(Padding(before=total // 2, after=total - total // 2))
    return padding
