"""Run some nodes of an ONNX model as a model of their own, on onnxruntime."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from lite._base import dtypes
from lite.host.models.operators import Array, Values

_FIRST_WITH_PLAIN_WEIGHTS = 4  # before this IR version, every weight had to be an input too
_NOT_IN_NUMPY = frozenset(dtypes.NAMES[dtypes.code_of("bfloat16") :])
_RENAMED_TYPES = {"float": "float32", "double": "float64"}  # from onnxruntime's names to lite's
_ONLY_FATAL = 4  # other errors arrive as exceptions


def type_name(code: int) -> str:
    """The name of one of ONNX's element types."""
    return dtypes.NAMES[code if 0 <= code < len(dtypes.NAMES) else 0]


def widened(array: Array, dtype: str) -> Array:
    """`array` in the NumPy type that holds elements of `dtype`."""
    if dtype not in _NOT_IN_NUMPY:
        return array
    return array.astype({"i": np.int8, "u": np.uint8}.get(dtype[0], np.float32))


class Session:
    """Types that NumPy lacks pass in and out through a Cast. `types` has the type of each output."""

    def __init__(
        self,
        whole: onnx.ModelProto,
        nodes: Iterable[onnx.NodeProto],
        weights: Iterable[onnx.TensorProto | onnx.SparseTensorProto],
        inputs: Mapping[str, str],
        outputs: Sequence[str],
        optimize: bool = False,
    ) -> None:
        """`inputs` gives each one's element type, or `seq(TYPE)`. `optimize` is for integer kernels."""
        self._optimize = optimize
        self._takes_int8 = "int8" in inputs.values()
        self._model = model = onnx.ModelProto(
            ir_version=max(whole.ir_version, _FIRST_WITH_PLAIN_WEIGHTS),
            opset_import=whole.opset_import,
            functions=whole.functions,
        )
        graph = model.graph
        self._feeds = {name: self._declare(name, dtype) for name, dtype in inputs.items()}
        graph.node.extend(nodes)
        for weight in weights:
            if isinstance(weight, onnx.TensorProto):
                graph.initializer.append(weight)
            else:
                graph.sparse_initializer.append(weight)

        self._fetches = {name: name for name in outputs}
        self._session = self._start()
        self.types: dict[str, str] = {}
        for output in self._session.get_outputs():
            name = output.name
            dtype = output.type.replace("tensor(", "").replace(")", "", 1)
            self.types[name] = _RENAMED_TYPES.get(dtype, dtype)
            if dtype in _NOT_IN_NUMPY:
                wide = f"{name} (lite fetches this)"
                self._fetches[name] = wide
                graph.node.append(helper.make_node("Cast", [name], [wide], to=onnx.TensorProto.FLOAT))
        if any(name != fetch for name, fetch in self._fetches.items()):
            self._session = self._start()
        del self._model  # the engine has its own copy of the weights

    def _declare(self, name: str, dtype: str) -> str:
        """Add an input, and return the name to feed it by."""
        graph = self._model.graph
        element = dtype.removeprefix("seq(").removesuffix(")")
        code = dtypes.NAMES.index(_RENAMED_TYPES.get(element, element))
        if element != dtype:
            graph.input.append(helper.make_tensor_sequence_value_info(name, code, None))
        elif dtype in _NOT_IN_NUMPY:
            wide = f"{name} (lite feeds this)"
            graph.input.append(helper.make_tensor_value_info(wide, onnx.TensorProto.FLOAT, None))
            graph.node.append(helper.make_node("Cast", [wide], [name], to=code))
        else:
            graph.input.append(helper.make_tensor_value_info(name, code, None))
        return str(graph.input[-1].name)

    def _start(self) -> onnxruntime.InferenceSession:
        graph = self._model.graph
        del graph.output[:]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._fetches.values())
        options = onnxruntime.SessionOptions()
        levels = onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = (
            levels.ORT_ENABLE_EXTENDED if self._optimize else levels.ORT_DISABLE_ALL
        )
        if self._optimize and self._takes_int8:  # a PC would otherwise leave these in floats
            options.add_session_config_entry("session.qdqisint8allowed", "1")
        elif self._optimize:  # a PC without VNNI would otherwise saturate its sums
            options.add_session_config_entry("session.x64quantprecision", "1")
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # each of many sessions would keep its own
        options.log_severity_level = _ONLY_FATAL
        return onnxruntime.InferenceSession(
            self._model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def run(self, values: Values) -> dict[str, Array]:
        """The outputs, by name. One that is not a tensor is a list."""
        feeds = {
            fed: values[name] if fed == name else values[name].astype(np.float32)
            for name, fed in self._feeds.items()
        }
        results = self._session.run(list(self._fetches.values()), feeds)
        return {name: widened(result, self.types[name]) for name, result in zip(self._fetches, results)}
