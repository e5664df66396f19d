"""TensorFlow Lite models. Only `load` needs LiteRT, whose schema reads the file."""

from __future__ import annotations

from lite.host._base.extras import require
from lite.host.models.tflite.graph import Model

NO_IDENTIFIER = "not TFLite, or cut short or damaged: bytes 4 to 7 are not TFL3"


def _has_identifier(head: bytes) -> bool:
    return head[4:8] == b"TFL3"  # after the root's offset


def is_tflite(head: bytes, path: str = "") -> bool:
    """Whether a file is for `load`, by its first 8 bytes or more. Its name counts if they say nothing."""
    starts_as_onnx = head.startswith(b"\x08")
    return _has_identifier(head) or (path.lower().endswith(".tflite") and not starts_as_onnx)


def load(data: bytes) -> Model:
    """The model in `data`, checked. A ValueError says in one line what is wrong, or what to install."""
    if not _has_identifier(data):
        raise ValueError(NO_IDENTIFIER)
    require("ai_edge_litert")
    from lite.host.models.tflite.reader import read

    return read(data)
