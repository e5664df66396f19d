"""Turn records into lines of text and hand them to a logger's text sinks."""

import sys

from lite._base.compat import const
from lite._base.missing import MISSING
from lite.fmt._printer import borrow

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

LEVELS = {0: "TRACE", 10: "DEBUG", 20: "INFO", 30: "WARNING", 40: "ERROR"}

_BRACKETS: "Any" = b"][] "  # as bytes, which are quicker to write than a str
_WARNING = const(30)


def ensure_sink(sink: object) -> None:
    if not (sink is None or hasattr(sink, "write") or hasattr(sink, "_put_line") or hasattr(sink, "_join")):
        raise TypeError("a sink needs a write method")


def render(
    channel: object,
    line: bytearray,
    size: int,
    time: int,
    name: object,
    level: int,
    rank: object,
    fmt: object,
    a: object,
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
    rest: object,
) -> int:
    """Write one escaped line of at most `size` bytes, newline included. A negative `time` is left out."""
    printer = borrow(line, 0, size - 1, 1)
    try:
        if time >= 0:
            no = MISSING
            printer.format("%d.%03d ", time // 1000, time % 1000, no, no, no, no, ())
        printer.write(_BRACKETS, 1, 2)
        printer.put(name)
        printer.write(_BRACKETS, 0, 2)
        printer.put(LEVELS.get(level, level))
        if rank is not None:
            printer.write(_BRACKETS, 0, 2)
            printer.put(rank)
        printer.write(_BRACKETS, 2, 4)
        if a is MISSING:
            printer.put(fmt)
        else:
            printer.format(fmt, a, b, c, d, e, f, rest)
        size = printer.finish(0)
    finally:
        printer.release()
    line[size] = 10
    return size + 1


# @micropython.native
def deliver(channel: "Any", log: "Any", level: int, line: bytearray, size: int) -> None:
    for sink, floor, put_line in log._sinks:
        if level >= floor:
            try:
                if put_line:
                    if put_line(sink, level, line, size):
                        continue
                else:
                    sink = sink or (sys.stderr if level >= _WARNING else sys.stdout)
                    if sink.write(line, 0, size) == size:  # type: ignore[call-overload]
                        continue
            except Exception:
                pass
            channel._lose(log)
