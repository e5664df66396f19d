"""Run a model, whole or an operator at a time, on onnxruntime or on LiteRT's reference kernels.

`network` is the interface. `onnx_network` and `tflite_network` implement it, and compute nothing themselves.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from lite.host.models import tflite

if TYPE_CHECKING:
    from lite.host.models.network import Network

_HEAD = 8  # bytes that tell the formats apart


def _head(path: str) -> bytes:
    """The first bytes of a file; none of a pipe, which can be read only once."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(_HEAD)


def is_model(path: str) -> bool:
    """Whether a file is meant as a model, by its name or its first bytes."""
    head = _head(path)  # ONNX starts with the tag of its IR version, the version, and another tag
    starts_as_onnx = head[:1] == b"\x08" and head[2:3] in (b"\x12", b"\x3a")
    return starts_as_onnx or path.lower().endswith(".onnx") or tflite.is_tflite(head, path)


def modules_for(path: str) -> list[str]:
    """The optional modules that `open_network(path)` needs."""
    engine = ["ai_edge_litert"] if tflite.is_tflite(_head(path), path) else ["onnx", "onnxruntime"]
    return ["numpy", *engine]


def open_network(path: str) -> Network:
    """The model at `path`. A ValueError says in one line what is wrong with it."""
    if tflite.is_tflite(_head(path), path):
        try:
            with open(path, "rb") as file:
                model = tflite.load(file.read())
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        from lite.host.models.tflite.network import TfliteNetwork

        return TfliteNetwork(model)
    from lite.host.models.onnx.network import OnnxNetwork

    return OnnxNetwork(path)
