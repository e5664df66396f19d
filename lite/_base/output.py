"""Hand bytes to whatever a user calls a stream."""

import sys

from lite._base.clock import sleep_us, ticks_ms
from lite._base.compat import MICROPYTHON, const
from lite._base.levels import TICKS_MASK
from lite._base.streams import reports_none

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_PATIENCE = const(5000)  # ms without progress
_PAUSE = const(1000)  # us


def write_all(stream: "Any", data: "bytes | bytearray | memoryview") -> None:
    """Write all of `data`, which ends on a whole character, to a binary or text stream.

    None is the console. The stream gets a copy, so the caller may refill its buffer. A limited String
    gets nothing more once it is `truncated`, so that its text has no gap. A stream that is full is waited
    for, and is an OSError after five seconds in which it took nothing.
    """
    if stream is None:
        stream = sys.stdout
    data = bytes(data)
    progress = ticks_ms()
    while data and getattr(stream, "truncated", None) is not True:
        try:
            count = stream.write(data)
        except TypeError:  # a text stream
            stream.write(str(data, "utf-8") if MICROPYTHON else str(data, "utf-8", "surrogateescape"))
            return
        if count:
            data, progress = data[count:], ticks_ms()
        elif count is not None:
            raise OSError("the stream takes no more bytes")
        elif not reports_none(stream):
            return
        elif (ticks_ms() - progress) & TICKS_MASK < _PATIENCE:
            sleep_us(_PAUSE)
        else:
            raise OSError("the stream took nothing for 5 s")
