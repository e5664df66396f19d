"""Turn records into lines of text and hand them to a logger's text sinks."""

import sys

from lite._compat import MICROPYTHON, const
from lite._config import FULL, NATIVE
from lite._missing import MISSING
from lite._printer import borrow
from lite.log._channel import Channel, ticks_ms

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

if FULL and NATIVE:
    from lite.log._quick import submit_line
elif FULL and MICROPYTHON:
    from lite.log._shortcut import submit_line

LEVELS = {0: "TRACE", 10: "DEBUG", 20: "INFO", 30: "WARNING", 40: "ERROR"}

_WARNING = const(30)
_TICKS = const((1 << 30) - 1)  # where `ticks_ms` wraps on a board


def ensure_sink(sink: object) -> None:
    if not (sink is None or hasattr(sink, "write") or hasattr(sink, "_put_line") or hasattr(sink, "_join")):
        raise TypeError("a sink needs a write method")


def render(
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
            printer.format("%d.%03d ", time // 1000, time % 1000)
        printer.put("[")
        printer.put(name)
        printer.put("][")
        printer.put(LEVELS.get(level, level))
        if rank is not None:
            printer.put("][")
            printer.put(rank)
        printer.put("] ")
        if a is MISSING:
            printer.put(fmt)
        else:
            printer.format(fmt, a, b, c, d, e, f, rest)
        size = printer.finish(0)
    finally:
        printer.release()
    line[size] = 10
    return size + 1


class _Lines(Channel):
    """One channel serves all text sinks, since any two loggers may share a stream."""

    _spare = 2 if FULL else 1  # for `_traceback` and `_stream`
    if FULL and MICROPYTHON:
        _submit = submit_line

    def _fill(
        self,
        line: bytearray,
        log: "Any",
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
        time = ticks_ms() & _TICKS if log.timestamp else -1  # type: ignore[operator]
        return render(line, log._size, time, log.name, level, rank, fmt, a, b, c, d, e, f, rest)

    # @micropython.native
    def _deliver(self, log: "Any", level: int, line: bytearray, size: int) -> None:
        for sink, floor, put_line in log._sinks:
            if level >= floor:
                try:
                    if put_line:
                        taken = put_line(sink, level, line, size)
                    else:
                        sink = sink or (sys.stderr if level >= _WARNING else sys.stdout)
                        taken = sink.write(line, 0, size) == size  # type: ignore[call-overload]
                except Exception:
                    taken = False
                if not taken:
                    self._lose(log)


lines = _Lines()
