"""The channel to text sinks. One serves them all, since any two loggers may share a stream."""

import sys

from lite._base.compat import MICROPYTHON, const
from lite._base.streams import exact
from lite.log._channel import HOSTED, Channel
from lite.log._render import render

if MICROPYTHON:
    import micropython

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._channel import Line


class _Lines(Channel):
    _fill = render

    def __init__(self) -> None:
        Channel.__init__(self)
        self._spare = bytearray()  # for a line of a traceback

    def _reserve(self, size: int, _longest: int = 0) -> None:
        """`_longest` is for lines that never wait in a lane, as a drain's do not."""
        if size > len(self._spare):
            self._spare = bytearray(size)
        Channel._reserve(self, size)
        line = self._line
        if _longest > len(line.buffer):
            line.buffer = bytearray(_longest)
        exact.extend(bytes(len(line.buffer) - len(exact)))  # trimming keeps this capacity

    # @micropython.native
    def _deliver(self, line: "Line") -> None:
        for sink, floor, write in line.log._sinks:
            try:
                if line.level < floor or write(sink, line):
                    continue
            except Exception:
                pass
            self._lose(line.log)

    def _defer(self) -> None:
        """Outside an interrupt, the jump that ends the `try` runs the callback at once."""
        if not self._scheduled:
            try:
                self._scheduled = True
                micropython.schedule(_catch_up, self)
            except Exception:  # the queue is full: the lines wait for the next log call
                self._scheduled = False


def _catch_up(channel: _Lines) -> None:
    channel._scheduled = False
    channel._flush(True)


def is_console(sink: object) -> bool:
    """Whether `sink` is a board's console, where a hard interrupt may wait for the code it stopped."""
    if not MICROPYTHON or HOSTED or not hasattr(micropython, "schedule"):
        return False
    return sink is None or type(sink) is type(sys.stdout) or sink is getattr(sys.stdout, "buffer", None)


lines = _Lines()
