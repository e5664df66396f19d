"""Give a line to a stream that is written in Python, or to any on CPython, with no heap on a board."""

import sys

from lite._base.compat import MICROPYTHON, const
from lite._base.levels import WARNING
from lite._base.streams import exact, reports_none, settle, torn

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._channel import Line


class _Slices:
    def __getitem__(self, key: "tuple[slice, ...]") -> "tuple[slice, ...]":
        return key


# A `write` in Python takes no length, so it needs a buffer of the line's exact size. Slices made in
# advance refill and trim a spare one without allocating.
_MANY = const(12)
_ALL, _LAST_MANY, _LAST = _Slices()[:, -_MANY:, -1:]
del _Slices


def to_python(stream: "Any", line: "Line") -> bool:
    if not MICROPYTHON and stream is None:
        stream = sys.stderr if line.level >= WARNING else sys.stdout
        taken = to_python(stream, line)
        stream.flush()
        return taken
    if stream in torn:
        if not _write(stream, b"\n"):
            return False
        torn.remove(stream)
    if MICROPYTHON:
        data: "bytes | bytearray" = exact
        exact[_ALL] = line.data
        while len(exact) > line.size:
            exact[_LAST_MANY if len(exact) - _MANY >= line.size else _LAST] = b""
    else:
        data = bytes(line.data[: line.size])
    count = _write(stream, data)
    return count >= line.size or (settle(stream, count))


def _write(stream: "Any", data: "bytes | bytearray") -> int:
    """Write to a binary or text stream, and return how many bytes it took."""
    try:
        count = stream.write(data)
    except TypeError:  # a text stream, which counts characters
        text = str(data, "utf-8")
        count = stream.write(text)
        if count == len(text):
            return len(data)
    if not MICROPYTHON and count is None and reports_none(stream):
        return 0
    return count if type(count) is int else len(data)
