"""The parts of a line as text, for sinks that lay it out anew. These use the heap."""

from builtins import hasattr, str, type  # a global is found ten times sooner than a built-in

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._record import Line


def name_of(line: "Line") -> str:
    """The name of the line's logger, or "lite" for an exported frame, which has no logger."""
    if not line.start:
        return "lite"
    name: "Any" = line.log.name
    if hasattr(type(name), "_is_span"):  # from a ring
        return str(name._data[name._start : name._size], "utf-8")
    return str(name)


def message_of(line: "Line") -> str:
    """The text after the line's prefix. If the line was cut within its prefix, the whole line."""
    stop = line.size - 1  # without the newline
    return str(line.data[line.start if line.start <= stop else 0 : stop], "utf-8")
