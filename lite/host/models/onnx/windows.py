"""The padding of a Conv node."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from lite.host.models.operators import Array, Padding, needed_padding

_LEADING_AXES = 2  # of an image or a filter, before those that a window slides along


def padding_of(node: onnx.NodeProto, image: Sequence[int], weights: Sequence[int]) -> list[Padding]:
    """The padding that it reads, given two shapes. It may declare more, which no window reaches."""
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    rank = len(image) - _LEADING_AXES
    strides, dilations = given.get("strides", [1] * rank), given.get("dilations", [1] * rank)
    pads = given.get("pads", [0] * 2 * rank)
    mode = given.get("auto_pad", b"")
    padding = []
    for axis, (length, size) in enumerate(zip(image[_LEADING_AXES:], weights[_LEADING_AXES:])):
        stride, dilation = strides[axis], dilations[axis]
        if mode.startswith(b"SAME"):
            last_start = length - 1
        else:
            last_start = pads[axis] + length + pads[rank + axis] - (size - 1) * dilation - 1
        total = needed_padding(length, size, stride, dilation, outputs=last_start // stride + 1)
        before = {b"SAME_UPPER": total // 2, b"SAME_LOWER": total - total // 2}.get(mode, pads[axis])
        padding.append(Padding(before, after=max(0, total - before)))
    return padding


def without_padding(node: onnx.NodeProto) -> onnx.NodeProto:
    """A copy of the node that pads nothing."""
    bare = helper.make_node(node.op_type, node.input, node.output, domain=node.domain)
    bare.attribute.extend(item for item in node.attribute if item.name not in ("pads", "auto_pad"))
    return bare


def pad(image: Array, padding: Sequence[Padding], value: float) -> Array:
    widths = [(0, 0)] * _LEADING_AXES + list(padding)
    return np.pad(image, widths, constant_values=value)
