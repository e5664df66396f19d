"""MicroPython's streams, which copy for the formatter, and stand-ins for them on CPython.

`Stream(capacity)` is a BytesIO that needs no heap up to that size.

`write_part(stream, text, start, count)` writes a part of any str or buffer, with no slice and so with no
heap. If the stream is a class in Python, its `write` is *lent* a bytearray that points at those bytes. That
is how the formatter reads a str. An empty part is not written, and the result is then 0.
"""

import io

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

if MICROPYTHON:
    Stream: "Any" = io.BytesIO
    write_part: "Any" = Stream.__dict__["write"]  # one C function, which all native streams share
else:
    import sys

    def _part(text: "Any", start: int, count: int) -> bytes:
        data = text.encode("utf-8", "backslashreplace") if isinstance(text, str) else bytes(text)
        return data[start : start + count]

    class _Stream(io.BytesIO):  # type: ignore[misc]
        def __init__(self, _capacity: int) -> None:
            super().__init__()

        def write(self, text: "Any", start: int = 0, count: int = sys.maxsize) -> "Any":
            return super().write(_part(text, start, count))

        def readinto(self, data: "Any", count: int = sys.maxsize) -> "Any":
            return super().readinto(memoryview(data)[:count])

    def _write_part(stream: "Any", text: "Any", start: int, count: int) -> "Any":
        part = _part(text, start, count)
        return stream.write(part) if part else 0

    Stream = _Stream
    write_part = _write_part
