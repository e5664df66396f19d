"""Build small .tflite models through LiteRT's schema.

net = Net()
x = net.input("x", "int8", [1, 4], scale=0.5, zero_point=-1)
w = net.weight("w", np.ones((2, 4), np.int8), scale=[0.1, 0.2])
y = net.tensor("y", "int8", [1, 2], scale=0.25)
net.operator("FULLY_CONNECTED", [x, w, None], [y], fused_activation_function="RELU")
data = net.build([y])
"""

import re

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from lite.host.models.tflite.reader import pack

# The options of any other operator are named after it, as FullyConnectedOptions is.
_OPTIONS = {
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2DOptions"),
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"], "ReducerOptions"),
    "BATCH_MATMUL": "BatchMatMulOptions",
    "SVDF": "SVDFOptions",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTMOptions",
}
_ENUMERATIONS = {"padding": schema.Padding, "fused_activation_function": schema.ActivationFunctionType}
_LAST_SHORT_CODE = 127


class Net:
    """A graph under construction. Tensors are their indexes. `model` and `graph` are the schema's objects."""

    def __init__(self, name="main", model=None):
        self.model = model or schema.ModelT(3, [], [], "a test", [schema.BufferT()])
        self.graph = schema.SubGraphT([], [], [], [], name)
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)

    def subgraph(self, name):
        """Another graph of the same model. Set its `graph.outputs`."""
        return Net(name, self.model)

    def tensor(self, name, dtype, shape, scale=None, zero_point=0, axis=0, **fields):
        """An activation. `scale` is one or a list; `fields` are TensorT's, such as isVariable."""
        code = getattr(schema.TensorType, str(dtype).upper())
        tensor = schema.TensorT(list(shape), code, name=name, **fields)
        if scale is not None:
            scales = np.atleast_1d(scale).astype(np.float32)
            zeros = np.broadcast_to(zero_point, scales.shape).astype(np.int64)
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=zeros, quantizedDimension=axis
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *args, **kwargs):
        """A `tensor` that is one of the graph's inputs."""
        self.graph.inputs.append(self.tensor(*args, **kwargs))
        return self.graph.inputs[-1]

    def buffer(self, data):
        self.model.buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def weight(self, name, array, scale=None, zero_point=0, axis=0):
        """A constant with the type, shape and values of a NumPy array."""
        buffer = self.buffer(array.tobytes())
        return self.tensor(name, array.dtype, array.shape, scale, zero_point, axis, buffer=buffer)

    def operator(self, kind, inputs, outputs, **options):
        """`kind` is such as CONV_2D, or else custom. Options are such as stride_w=1, padding="SAME"."""
        code = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        custom = kind if code == schema.BuiltinOperator.CUSTOM else None
        codes = self.model.operatorCodes
        known = [(each.builtinCode, each.customCode) for each in codes]
        if (code, custom) not in known:
            codes.append(schema.OperatorCodeT(min(code, _LAST_SHORT_CODE), custom, 1, code))
        at = [*known, (code, custom)].index((code, custom))
        operator = schema.OperatorT(at, [-1 if each is None else each for each in inputs], list(outputs))
        table = _OPTIONS.get(kind, kind.title().replace("_", "") + "Options")
        if options or (not custom and hasattr(schema.BuiltinOptions, table)):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, table + "T")(**dict(map(_field, options.items())))
        self.graph.operators.append(operator)
        return operator

    def build(self, outputs):
        """The file's bytes, with these tensors as the graph's outputs."""
        self.graph.outputs = list(outputs)
        return pack(self.model)


def _field(option):
    name, value = option
    if name in _ENUMERATIONS:
        value = getattr(_ENUMERATIONS[name], value)
    return re.sub("_(.)", lambda found: found[1].upper(), name), value
