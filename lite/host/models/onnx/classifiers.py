"""What skl2onnx and its kin put after a classifier's scores: the class labels, and a ZipMap."""

from __future__ import annotations

import onnx
from onnx import helper, numpy_helper

_LABEL_ATTRIBUTES = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")


def _as_labels(items: list[bytes] | list[str] | list[int]) -> list[str] | list[int]:
    texts = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in items]
    numbers = [item for item in texts if isinstance(item, int)]
    return numbers or list(map(str, texts))


def find_classes(graph: onnx.GraphProto) -> list[str] | list[int] | None:
    """The labels of the model's scores, if it has any. The last node that has some decides."""
    weights = {weight.name: weight for weight in graph.initializer}
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name in _LABEL_ATTRIBUTES and (attribute.strings or attribute.ints):
                return _as_labels(list(attribute.strings) or list(attribute.ints))
        # A neural network picks its label out of a constant.
        if node.op_type == "ArrayFeatureExtractor" and node.input[:1] == ["classes"] and "classes" in weights:
            return _as_labels(numpy_helper.to_array(weights["classes"]).ravel().tolist())
    return None


def remove_zipmaps(graph: onnx.GraphProto) -> None:
    """Let each ZipMap pass its scores on as they are. No board makes dictionaries of them."""
    outputs = {output.name: output for output in graph.output}
    for node in graph.node:
        if node.op_type == "ZipMap" and node.output:
            count = sum(len(attribute.strings) + len(attribute.ints) for attribute in node.attribute)
            node.op_type, node.domain = "Identity", ""
            del node.attribute[:]
            if output := outputs.get(node.output[0]):
                output.type.CopyFrom(helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [None, count]))
