"""Where `basicConfig` sends lines. It is one sink of lite's root logger, and leaves the others alone."""

from lite._base.compat import const
from lite.log import ERROR, TRACE
from lite.log._shared import get
from lite.log._sinks import writer_for

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable

    from lite.log import Logger
    from lite.log._record import Line
    from lite.log.logging._formatter import Formatter


def sync(stream: object) -> None:
    if hasattr(stream, "flush"):
        stream.flush()


class Output:
    """A sink that writes lines to `stream`, or else the console, and syncs that from ERROR up."""

    current: "Output"
    _as_handler: "Callable[[Output], Output] | None" = None  # set once `_handlers` is loaded

    def __init__(
        self, stream: object = None, formatter: "Formatter | None" = None, owns: bool = False
    ) -> None:
        if formatter and hasattr(stream, "_attach"):
            raise ValueError("a ring takes no format")
        self.stream = stream
        self._write, self._wrapped = writer_for(stream), stream
        self.formatter = formatter  # only a `FormattedOutput` has one
        self._owns = owns  # whether the stream is ours to close
        self._sink = self if formatter or owns else stream  # otherwise lite writes to the stream itself
        self._configured = False  # whether `basicConfig` has chosen it

    def take_over(self, insist: bool = False) -> "Output":
        """Replace the current output. If the program has removed that sink, add one only with `insist`."""
        if Output._as_handler:
            self = Output._as_handler(self)
        shared = get(None)
        ours = Output.current._sink
        others = []
        our_level = TRACE if insist else None
        for sink, level in shared._added:
            if sink is ours or sink is self.stream:
                our_level = level
            else:
                others.append((sink, level))
        if our_level is not None:
            shared._set_sinks([(self._sink, our_level)] + others)
        Output.current = self
        return self

    def with_extra(self, log: "Logger", extra: object) -> "Logger":
        """The logger for a record that has `extra`. Only a formatter has a use for that."""
        return log

    def _put_line(self, line: "Line") -> bool:
        stream = self.stream
        if stream is not self._wrapped:  # a handler's stream may be replaced
            self._write, self._wrapped = writer_for(stream), stream
        taken = self._write(stream, line)
        if line.level >= ERROR:
            self.flush()
        return taken

    def flush(self) -> None:
        """Sync the stream."""
        sync(self.stream)

    def close(self) -> None:
        """Sync the stream. If it is the file of `basicConfig`, close it and go back to the console."""
        self.flush()
        if self._owns and hasattr(self.stream, "close"):
            if self is Output.current:
                Output().take_over()
            self.stream.close()
            self.stream, self._owns = None, False


Output.current = Output()
