"""Give a line to any kind of sink, with no heap. Loaded for sinks that are not native streams."""

import sys

from lite._base.compat import MICROPYTHON, const
from lite.log._channel import lines

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_WARNING = const(30)


class _Slices:
    def __getitem__(self, key: slice) -> slice:
        return key


# A `write` in Python takes no length, so it needs a buffer of the line's exact size. Slices made in
# advance refill and trim a spare one without allocating.
_slices = _Slices()
_ALL = _slices[:]
_TRIMS = (32, _slices[-32:]), (6, _slices[-6:]), (1, _slices[-1:])


def put_line(sink: "Any", level: int, line: bytearray, size: int) -> bool:
    """Write `line[:size]` to `sink` in one call, and return whether it took it all.

    The caller holds the owner lock of `lines`.
    """
    console = sink is None
    if console:
        sink = sys.stderr if level >= _WARNING else sys.stdout
    kind = type(sink)  # ask the class: a mock or a proxy claims every attribute
    if hasattr(kind, "_put_line"):
        return sink._put_line(level, line, size) is not False
    if not MICROPYTHON:
        data: "Any" = bytes(line[:size])
    elif hasattr(kind, "__module__"):
        data = lines._buffers[-1]
        data[_ALL] = line
        for step, tail in _TRIMS:
            while len(data) - step >= size:
                data[tail] = b""
    else:
        return sink.write(line, 0, size) == size  # type: ignore[no-any-return]
    try:
        count = sink.write(data)
    except TypeError:  # a text stream
        data = str(data, "utf-8")
        count = sink.write(data)
    if console:
        sink.flush()
    return type(count) is not int or count >= len(data)
