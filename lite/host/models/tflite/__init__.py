"""TensorFlow Lite models. Only `load` needs LiteRT, whose schema reads the file."""

from __future__ import annotations

from lite.host._base.extras import require
from lite.host.models.tflite.graph import Model

NO_IDENTIFIER = "not TFLite, or cut short or damaged: bytes 4 to 7 are not TFL3"


def has_identifier(head: bytes) -> bool:
    """Whether a file starts as a .tflite does."""
    return head[4:8] == b"TFL3"  # after the root's offset


def load(data: bytes) -> Model:
    """The model in `data`, checked. A ValueError says in one line what is wrong, or what to install."""
    if not has_identifier(data):
        raise ValueError(NO_IDENTIFIER)
    require("ai_edge_litert")
    from lite.host.models.tflite.reader import read

    return read(data)
