"""Compute reference values inside an ONNX graph, with onnxruntime."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
import onnxruntime

from lite._base import dtypes
from lite.host.diff._names import listing, no_match
from lite.host.diff._values import Absent, Array, Run, Value, common_shape, from_array, shape_text
from lite.onnx import Model

# operator: {tensor: (scale, zero point)}. Numbers index a node's inputs, and "y" is its first output.
_QUANTIZED: dict[str, dict[int | str, tuple[int, int]]] = {
    "QuantizeLinear": {"y": (1, 2)},
    "DequantizeLinear": {0: (1, 2)},
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), {0: (1, 2), "y": (6, 7)}),
    "QGemm": {0: (1, 2), "y": (7, 8)},
}


@dataclass(frozen=True)
class _Quantization:
    """The names of a tensor's scale and zero point (empty for 0)."""

    scale: str
    zero_point: str
    axis: int


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:  # onnx, protobuf and onnxruntime have no narrower class in common
        raise ValueError(f"{what}: {' '.join(str(error).split())}") from None


def _numpy_lacks(dtype: str) -> bool:
    return dtype in dtypes.NAMES[dtypes.code_of("bfloat16") :]


def _quantizations(graph: onnx.GraphProto) -> dict[str, _Quantization]:
    found = {}
    for node in graph.node:
        attributes = {attribute.name: attribute.i for attribute in node.attribute}
        if attributes.get("block_size") or not node.output:
            continue
        if node.op_type == "DynamicQuantizeLinear" and len(node.output) == 3:
            found[node.output[0]] = _Quantization(node.output[1], node.output[2], 1)
        inputs = [*node.input, *[""] * 9]
        for tensor, (scale, zero_point) in _QUANTIZED.get(node.op_type, {}).items():
            name = inputs[tensor] if isinstance(tensor, int) else node.output[0]
            if inputs[scale]:
                found[name] = _Quantization(inputs[scale], inputs[zero_point], attributes.get("axis", 1))
    return found


def _rounded_forms(graph: onnx.GraphProto, quantized: Collection[str]) -> dict[str, str]:
    """For each float value on either side of a quantize and dequantize pair, the integers between them.

    The value before the pair is not what a board holds: quantizers drop a ReLU there, and clip instead.
    """
    forms: dict[str, str] = {}
    needed_as_floats = {output.name for output in graph.output}
    for node in graph.node:
        if node.op_type == "QuantizeLinear" and node.input and node.output:
            forms.setdefault(node.input[0], node.output[0])
        else:
            needed_as_floats.update(node.input)
    forms = {name: form for name, form in forms.items() if name not in needed_as_floats}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input and node.output:
            forms[node.output[0]] = node.input[0]
    return {name: form for name, form in forms.items() if form in quantized}


def _input_shape(name: str, declared: onnx.ValueInfoProto, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which to feed an input, which may lack its batch axis or be flat, but not reordered."""
    tensor = declared.type.tensor_type
    if not tensor.HasField("shape"):
        return shape
    sizes = [dim.dim_value if dim.dim_value > 0 else None for dim in tensor.shape.dim]
    padded = (1,) * (len(sizes) - len(shape)) + shape
    if len(padded) == len(sizes) and all(size in (None, found) for size, found in zip(sizes, padded)):
        return padded
    free = [axis for axis, size in enumerate(sizes) if size is None]
    if len(free) <= 1 or (len(free) == 2 and free[0] == 0):  # then the first is taken to be a batch of one
        filled = [size or 1 for size in sizes]
        if free:
            filled[free[-1]] = math.prod(shape) // math.prod(filled)
        if common_shape(shape, tuple(filled)) is not None:
            return tuple(filled)
    wanted = shape_text(tuple(size or dim.dim_param or "?" for size, dim in zip(sizes, tensor.shape.dim)))
    message = f"input {name!r} was captured as {shape_text(shape)}, but the model takes {wanted}"
    if sorted(size for size in shape if size > 1) == sorted(size for size in sizes if size and size > 1):
        message += ": the axes are in another order (NCHW against NHWC?)"
    raise ValueError(message)


class Reference:
    """A model whose graph is opened up at the captured names."""

    def __init__(self, path: str, captured: Collection[str]) -> None:
        self._path = path
        with _blamed(path):
            Model(path).close()  # it says what a file is instead, and notices one that was cut short
            model = onnx.load(path, format="protobuf")
        graph = model.graph
        constants = [tensor.name for tensor in graph.initializer]
        self.inputs = {value.name: value for value in graph.input if value.name not in constants}
        computed = [name for node in graph.node for name in node.output if name]
        self.names = [*self.inputs, *computed]  # those worth listing if they were not captured
        if not computed:
            raise ValueError(f"{path} is not a model: it has no nodes")
        self._wanted = [name for name in (*constants, *computed) if name in captured]
        self._check_names(captured)

        self._quantizations = _quantizations(graph)
        self._forms = _rounded_forms(graph, self._quantizations)
        outputs = {self._forms.get(name, name) for name in self._wanted}
        for name in outputs & self._quantizations.keys():
            outputs |= {self._quantizations[name].scale, self._quantizations[name].zero_point} - {""}
        self._open(model, sorted(outputs))

    def _check_names(self, captured: Collection[str]) -> None:
        missing = [name for name in self.inputs if name not in captured]
        if not self._wanted:
            raise no_match(captured, self.names, fed=not missing)
        if missing:
            raise ValueError(f"the capture lacks the model's input: capture it as {listing(missing)}")

    def _open(self, model: onnx.ModelProto, outputs: list[str]) -> None:
        """Start a session that gives `outputs`. Types that NumPy lacks pass in and out through a Cast."""
        graph = model.graph
        self._feeds = {name: name for name in self.inputs}
        self._fetches = {name: name for name in outputs}
        self._types = {
            name: self._type_name(value.type.tensor_type.elem_type) for name, value in self.inputs.items()
        }
        for name, value in self.inputs.items():
            if _numpy_lacks(self._types[name]):
                tensor, wide = value.type.tensor_type, f"{name} (lite feeds this)"
                graph.node.insert(0, onnx.helper.make_node("Cast", [wide], [name], to=tensor.elem_type))
                value.name = self._feeds[name] = wide
                tensor.elem_type = onnx.TensorProto.FLOAT

        def start() -> Any:
            del graph.output[:]
            graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._fetches.values())
            options = onnxruntime.SessionOptions()
            # Fusing and folding would change, or remove, the very values that are compared.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.log_severity_level = 4  # errors arrive as exceptions
            with _blamed(f"onnxruntime cannot load {self._path}"):
                return onnxruntime.InferenceSession(
                    model.SerializeToString(), options, ["CPUExecutionProvider"]
                )

        self._session = start()
        for output in self._session.get_outputs():
            name = output.name
            kind = output.type.removeprefix("tensor(").removesuffix(")")
            self._types[name] = kind = {"float": "float32", "double": "float64"}.get(kind, kind)
            if _numpy_lacks(kind):
                wide = self._fetches[name] = f"{name} (lite fetches this)"
                graph.node.append(onnx.helper.make_node("Cast", [name], [wide], to=onnx.TensorProto.FLOAT))
        if any(name != fetch for name, fetch in self._fetches.items()):
            self._session = start()

    @staticmethod
    def _type_name(code: int) -> str:
        return dtypes.NAMES[code if 0 <= code < len(dtypes.NAMES) else 0]

    def _feed(self, name: str, value: Value) -> Array:
        dtype = self._types[name]
        kind = dtypes.KINDS[dtypes.NAMES.index(dtype)]
        if kind not in "fiub":
            raise ValueError(
                f"the model's input {name!r} is not a tensor of real numbers, so it cannot be fed"
            )
        given = value.real() if kind == "f" else value.stored
        fed = given.astype(np.float32 if _numpy_lacks(dtype) else dtype, copy=False)
        if kind != "f" and not np.array_equal(fed, given):
            raise ValueError(
                f"input {name!r} was captured as {value.dtype}, and does not fit the model's {dtype}"
            )
        return fed.reshape(_input_shape(name, self.inputs[name], value.shape))

    def _value(self, name: str, results: dict[str, Any]) -> Value | Absent:
        source = self._forms.get(name, name)
        array, dtype = results[source], self._types[source]
        if not isinstance(array, np.ndarray):
            return Absent("unchecked", f"it is not a tensor but {dtype}")
        if _numpy_lacks(dtype) and "int" in dtype:
            array = array.astype(np.uint8 if dtype[0] == "u" else np.int8)
        value = from_array(array, dtype)
        quantization = self._quantizations.get(source)
        if isinstance(value, Value) and quantization:
            scale, zero_point = results[quantization.scale], results.get(quantization.zero_point, 0)
            value = value.with_quantization(scale, zero_point, quantization.axis)
            return replace(value, stands_for_floats=source != name)
        return value

    def run(self, captures: Run) -> Run:
        """The graph's values for the inputs in `captures`."""
        feeds = {}
        for name in self.inputs:
            value = captures.get(name)
            if not isinstance(value, Value):
                return dict.fromkeys(
                    self._wanted, Absent("unchecked", f"input {name!r} did not arrive whole")
                )
            feeds[self._feeds[name]] = self._feed(name, value)
        with _blamed(f"onnxruntime cannot run {self._path} on the captured input"):
            results = dict(zip(self._fetches, self._session.run(list(self._fetches.values()), feeds)))
        return {name: self._value(name, results) for name in self._wanted}
