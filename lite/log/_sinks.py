"""The one way to hand a line to a text sink: `writer_for(sink)(sink, line)`, which says if it was taken.

One of lite's sinks is its own writer, as `_put_line`. Callers hold the owner's lock of `lines`.
"""

import sys

from lite._base.compat import MICROPYTHON, const
from lite._base.levels import WARNING
from lite._base.streams import reports_none, settle, torn

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from lite.log._channel import Line

    Writer = Callable[[Any, Line], bool]


_to_python: "Writer | None" = None  # loaded for the first sink that needs it


def ensure_sink(sink: object) -> None:
    ours = hasattr(sink, "_put_line") or hasattr(sink, "_join")
    if not (ours or sink is None or hasattr(sink, "write")):
        raise TypeError("sink needs a write method")


def _to_native(stream: "Any", line: "Line") -> bool:
    if stream is None:
        stream = sys.stderr if line.level >= WARNING else sys.stdout
    if torn and stream in torn:
        if not stream.write("\n"):
            return False
        torn.remove(stream)
    size = line.size
    count = stream.write(line.data, 0, size)
    return count == size or (settle(stream, count))


def writer_for(sink: object) -> "Writer":
    """The function that writes to `sink`, which is None for the console."""
    kind = type(sink)  # ask the class: a mock or a proxy claims every attribute
    if hasattr(kind, "_put_line"):
        return kind._put_line  # type: ignore[no-any-return]
    if MICROPYTHON and (sink is None or reports_none(sink)):
        return _to_native
    global _to_python
    if not _to_python:
        from lite.log._stream import to_python

        _to_python = to_python
    return _to_python
