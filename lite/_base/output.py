"""Hand bytes to whatever a user calls a stream."""

import sys

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any


def write_all(stream: "Any", data: "bytes | bytearray | memoryview") -> None:
    """Write all of `data`, which ends on a whole character, to a binary or text stream.

    None is the console. The stream gets a copy, so the caller may refill its buffer. A limited String
    gets nothing more once it is `truncated`, so that its text has no gap.
    """
    if stream is None:
        stream = sys.stdout
    data = bytes(data)
    while data and getattr(stream, "truncated", None) is not True:
        try:
            count = stream.write(data)
        except TypeError:  # a text stream
            stream.write(str(data, "utf-8") if MICROPYTHON else str(data, "utf-8", "surrogateescape"))
            return
        if count is None:  # a plain object that reports nothing
            return
        if not count:
            raise OSError("the stream takes no more bytes")
        data = data[count:]
