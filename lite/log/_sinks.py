"""The one way to hand a line to a text sink: `writer_for(sink)(sink, line)`, which says if it was taken.

One of lite's sinks is its own writer, as `_put_line`. Only the owner of the text channel calls a writer.
"""

import sys

from lite._base.compat import MICROPYTHON, const
from lite._base.levels import WARNING
from lite._base.streams import reports_none
from lite.log._writes import refuse, torn

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from lite.log._record import Line

    Writer = Callable[[Any, Line], bool]

_to_python: "Writer | None" = None  # loaded for the first sink that needs it


def _to_native(stream: "Any", line: "Line") -> bool:
    if stream is None:
        stream = sys.stderr if line.level >= WARNING else sys.stdout
    if torn and stream in torn:
        if not stream.write("\n"):
            return False
        torn.remove(stream)
    count = stream.write(line.data, 0, line.size)
    return count == line.size or refuse(stream, count)


def writer_for(sink: object) -> "Writer":
    """The function that writes to `sink`, which is None for the console."""
    global _to_python
    kind = type(sink)  # ask the class: a mock or a proxy claims every attribute
    if hasattr(kind, "_put_line"):
        return kind._put_line  # type: ignore[no-any-return]
    if not (sink is None or hasattr(sink, "write") or hasattr(kind, "_attach")):
        raise TypeError("sink needs a write method")
    if MICROPYTHON and (sink is None or reports_none(sink)):
        return _to_native
    if not _to_python:
        from lite.log._stream import to_python

        _to_python = to_python
    return _to_python
