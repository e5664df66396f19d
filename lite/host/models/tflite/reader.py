"""Read a .tflite through LiteRT's schema, which checks nothing, and refuse what makes no sense."""

from __future__ import annotations

import io
import math
import struct
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import Builder

from lite.host._base.encoding import as_text
from lite.host.models.tflite import options
from lite.host.models.tflite.graph import Graph, Model, Operator, Tensor

_Item = TypeVar("_Item")

SCHEMA_VERSION = 3
_MOST_RANK = 64
_OFFSET_SIZE = 4  # what each table takes of its list
OMITTED = -1  # in place of an optional input's index
_OPEN = -1  # in place of a length that can be resized
_LONGEST_LABEL = 1000  # bytes
_REPEATS = 16  # how often over a file's strings may be read: a writer may store equal ones once
_OPERATORS = options.names(schema.BuiltinOperator)
_DTYPES = {code: name.lower().replace("_", "") for code, name in options.names(schema.TensorType).items()}


class _Damaged(ValueError):
    """Parts of the file contradict each other."""


class _File(bytes):
    """The schema slices strings out of the file, and would not notice one that runs past its end."""

    taken = 0

    def __getitem__(self, part: slice) -> bytes:  # type: ignore[override]  # it never takes a single byte
        self.taken += part.stop - part.start
        if part.stop >= len(self):  # a NUL follows each string
            raise IndexError
        if self.taken > _REPEATS * len(self):
            raise _Damaged("its names overlap")
        return super().__getitem__(part)


def _unpack(data: bytes) -> schema.ModelT:
    root = schema.Model.GetRootAs(_File(data))
    if root.Version() != SCHEMA_VERSION:
        raise _Damaged(f"its schema version is {root.Version()}, not {SCHEMA_VERSION}")
    graphs = map(root.Subgraphs, range(root.SubgraphsLength()))
    if _OFFSET_SIZE * sum(graph.TensorsLength() + graph.OperatorsLength() for graph in graphs) > len(data):
        raise IndexError
    return schema.ModelT.InitFromObj(root)


def _ints(vector: Iterable[int] | None) -> list[int]:
    return [] if vector is None else list(map(int, vector))


def _text(string: bytes | None) -> str:
    return (string or b"").decode(errors="surrogateescape")


def _pick(items: Sequence[_Item] | None, index: int, kind: str, user: str) -> _Item:
    if not items or not 0 <= index < len(items):
        raise _Damaged(f"{user} refers to {kind} {index}, of {len(items or ())}")
    return items[index]


def _quantize(tensor: Tensor, stored: schema.QuantizationParametersT, where: str) -> None:
    tensor.scales = list(map(float, stored.scale))
    tensor.zero_points = _ints(stored.zeroPoint) or [0]
    count = len(tensor.scales)
    if not all(map(math.isfinite, tensor.scales)):
        raise _Damaged(f"{where} has a scale that is not finite")
    if len(tensor.zero_points) == 1:
        tensor.zero_points *= count
    if len(tensor.zero_points) != count:
        raise _Damaged(f"{where} has {count} scales and {len(tensor.zero_points)} zero points")
    if count == 1:
        return
    if len(tensor.shape) == 1:  # old converters gave a bias its filter's axis, which LiteRT now refuses
        stored.quantizedDimension = 0
    tensor.axis = stored.quantizedDimension
    length = _pick(tensor.shape, stored.quantizedDimension, "axis", f"the quantization of {where}")
    if length != count:
        raise _Damaged(f"{where} has {count} scales for {length} channels")


def _labels(data: memoryview, main: Graph) -> list[str] | None:
    """The lines of the one attached text file that has a line for each score. Attachments are a zip file."""
    if len(main.outputs) != 1:
        return None
    count = main.outputs[0].count
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if member.file_size <= count * _LONGEST_LABEL]
            texts = [archive.read(member) for member in members if member.filename.endswith(".txt")]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
    ):  # the model runs without them
        return None
    lists = [as_text(text).strip().splitlines() for text in texts]
    fitting = [lines for lines in lists if len(lines) == count]
    return fitting[0] if len(fitting) == 1 else None


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self._stored = _unpack(data)
        self._buffers = list(map(self._buffer, self._stored.buffers or ()))
        self._metadata = {
            _text(entry.name): bytes(_pick(self._buffers, entry.buffer, "buffer", "its metadata") or b"")
            for entry in self._stored.metadata or ()
        }

    def model(self) -> Model:
        stored = self._stored
        if not stored.subgraphs:
            raise _Damaged("it has no graph")
        graphs = [self._graph(index, graph) for index, graph in enumerate(stored.subgraphs)]
        for signature in reversed(stored.signatureDefs or ()):  # the first one's names win
            graph = _pick(graphs, signature.subgraphIndex, "graph", "its signature")
            for entry in (*(signature.outputs or ()), *(signature.inputs or ())):
                _pick(graph.tensors, entry.tensorIndex, "tensor", "its signature").alias = _text(entry.name)
        labels = _labels(self._data, graphs[0]) if "TFLITE_METADATA" in self._metadata else None
        description = _text(stored.description)
        return Model(len(self._data), stored.version, description, self._metadata, graphs, stored, labels)

    def _buffer(self, stored: schema.BufferT) -> memoryview | None:
        if stored.offset > 1:  # the data follows the flatbuffer; bring it in, so that copies have it too
            if stored.offset + stored.size > len(self._data):
                raise IndexError
            stored.data = np.frombuffer(self._data, np.uint8, stored.size, stored.offset)
            stored.offset = stored.size = 0
        return memoryview(stored.data) if stored.data is not None and len(stored.data) else None

    def _graph(self, number: int, stored: schema.SubGraphT) -> Graph:
        of_graph = f" of graph {number}" if number else ""
        tensors = [
            self._tensor(number, index, tensor, f"tensor {index}{of_graph}")
            for index, tensor in enumerate(stored.tensors or ())
        ]
        operators = [
            self._operator(index, operator, tensors, f"operator {index}{of_graph}")
            for index, operator in enumerate(stored.operators or ())
        ]
        inputs = [_pick(tensors, at, "tensor", f"an input{of_graph}") for at in _ints(stored.inputs)]
        outputs = [_pick(tensors, at, "tensor", f"an output{of_graph}") for at in _ints(stored.outputs)]
        return Graph(_text(stored.name), tensors, inputs, outputs, operators)

    def _tensor(self, graph: int, index: int, stored: schema.TensorT, where: str) -> Tensor:
        shape = tuple(_ints(stored.shape))
        if len(shape) > _MOST_RANK:
            raise _Damaged(f"{where} has {len(shape)} dimensions")
        if min(shape, default=0) < 0:
            raise _Damaged(f"{where} has a dimension of {min(shape)}")
        tensor = Tensor(index, _text(stored.name), _DTYPES.get(stored.type, "undefined"), shape)
        tensor.graph = graph
        tensor.variable = stored.isVariable
        tensor.open_batch = _ints(stored.shapeSignature)[:1] == [_OPEN]
        scales = stored.quantization.scale if stored.quantization else None
        if scales is not None and len(scales):
            _quantize(tensor, stored.quantization, where)
        if stored.buffer:  # the first is always empty
            tensor.buffer = stored.buffer
            tensor.data = _pick(self._buffers, stored.buffer, "buffer", where)
        if stored.sparsity:
            tensor.encoding = "sparse"
        elif getattr(stored, "externalBuffer", 0):  # older releases of the schema lack it
            tensor.encoding = "external"
        elif tensor.data is not None and len(tensor.data) < (tensor.size or 0):
            if "COMPRESSION_METADATA" not in self._metadata:  # TFLite Micro's look-up tables
                raise _Damaged(f"{where} has {len(tensor.data)} bytes, and its shape needs {tensor.size}")
            tensor.encoding = "compressed"
        return tensor

    def _operator(self, index: int, stored: schema.OperatorT, tensors: list[Tensor], where: str) -> Operator:
        def tensor(at: int) -> Tensor:
            return _pick(tensors, at, "tensor", where)

        entry = _pick(self._stored.operatorCodes, stored.opcodeIndex, "operator code", where)
        code = max(entry.builtinCode, entry.deprecatedBuiltinCode)  # the older field stops at 127
        custom = code == schema.BuiltinOperator.CUSTOM
        kind = (_text(entry.customCode) if custom else "") or _OPERATORS.get(code, f"BUILTIN_{code}")
        settings = options.custom(stored) if custom else options.builtin(stored)
        calls = [] if custom else options.calls(settings)
        for callee in calls:
            _pick(self._stored.subgraphs, callee, "graph", where)
        inputs = [None if at == OMITTED else tensor(at) for at in _ints(stored.inputs)]
        outputs = [tensor(at) for at in _ints(stored.outputs) if at != OMITTED]
        intermediates = [tensor(at) for at in _ints(stored.intermediates) if at != OMITTED]
        return Operator(index, kind, custom, inputs, outputs, intermediates, settings, calls)


def read(data: bytes) -> Model:
    """The model in `data`, or a ValueError."""
    try:
        return _Reader(data).model()
    except _Damaged as error:
        raise ValueError(f"a damaged TFLite model: {error}") from None
    except (struct.error, IndexError, TypeError, ValueError):  # how flatbuffers and NumPy refuse an offset
        raise ValueError(
            f"a TFLite model that is cut short or damaged: it refers to data outside its {len(data)} bytes"
        ) from None


def pack(model: schema.ModelT) -> bytes:
    """The file that holds `model`."""
    builder = Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
