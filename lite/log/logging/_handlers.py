"""Handlers, and the dispatch of a record to those of its logger and its ancestors."""

import sys
from builtins import getattr, isinstance, type  # a global is found ten times sooner than a built-in

from lite._base.compat import MICROPYTHON, const
from lite._base.output import write_all
from lite.log._parts import name_of
from lite.log._record import Line
from lite.log._shared import get
from lite.log.logging._formatter import FormattedOutput, Formatter, LogRecord, extra_fields
from lite.log.logging._levels import ERROR, NOTSET, WARNING, as_number
from lite.log.logging._output import Output, sync

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import IO

    from lite.log.logging._formatter import _ExcInfo
    from lite.log.logging._logger import Logger, _Args, _Dispatch, _Options

_plain = Formatter()


class Handler:
    """Takes the records at `level` and above. A subclass defines `emit`."""

    # For subclasses that do not call `__init__`, which micropython-lib allows.
    level = NOTSET
    formatter: "Formatter | None" = None
    name: "str | None" = None

    def __init__(self, level: "int | str" = NOTSET) -> None:
        self.level = as_number(level)

    def setLevel(self, level: "int | str") -> None:
        """Set the level, by number or name."""
        self.level = as_number(level)

    def setFormatter(self, formatter: "Formatter | None") -> None:
        """Lay records out by `formatter`. With None, a record is just its message."""
        self.formatter = formatter

    def format(self, record: LogRecord) -> str:
        """The record as text."""
        return (self.formatter or _plain).format(record)

    def emit(self, record: LogRecord) -> None:
        """Send the record where it goes."""
        raise NotImplementedError("a Handler needs an emit method")

    def handle(self, record: LogRecord) -> None:
        """Emit the record. An exception in that is reported, not raised."""
        try:
            self.emit(record)
        except Exception as error:
            record._failure = error
            self.handleError(record)

    def handleError(self, record: LogRecord) -> None:
        """Say on stderr that the record could not be emitted."""
        _report(record.message, record._failure)

    def flush(self) -> None:
        """Write any buffered output."""

    def close(self) -> None:
        """Write any buffered output, and release the handler's resources."""
        self.flush()


class NullHandler(Handler):
    """Takes records and does nothing. A library adds one to stay quiet until the program sets logging up."""

    def emit(self, record: LogRecord) -> None:
        """Discard the record."""


class StreamHandler(Handler):
    """Writes each record and a newline to `stream`, or else to stderr."""

    terminator = "\n"

    def __init__(self, stream: "IO[str] | None" = None) -> None:
        super().__init__()
        self.stream = sys.stderr if stream is None else stream
        if not hasattr(self.stream, "write"):
            raise TypeError("a stream needs a write method")

    def emit(self, record: LogRecord) -> None:
        """Write the record. A board syncs only from ERROR up, as each sync wears its flash."""
        self.stream.write(self.format(record) + self.terminator)  # in one piece, for threads
        if record.levelno >= ERROR or not MICROPYTHON:
            self.flush()

    def flush(self) -> None:
        """Sync the stream."""
        sync(self.stream)


class FileHandler(StreamHandler):
    """Writes to a file, which grows without bound. `delay` opens it only for the first record."""

    def __init__(
        self, filename: str, mode: str = "a", encoding: "str | None" = None, delay: bool = False
    ) -> None:
        self.baseFilename = filename
        self.mode = mode
        self.encoding = encoding or "utf-8"
        self.stream = None if delay else self._open()

    def _open(self) -> "IO[str]":
        return open(self.baseFilename, self.mode, encoding=self.encoding)

    def emit(self, record: LogRecord) -> None:
        """Write the record, opening the file if it is closed."""
        if self.stream is None:
            self.stream = self._open()
        super().emit(record)

    def close(self) -> None:
        """Close the file. A later record is appended to it."""
        stream, self.stream = self.stream, None
        if stream is not None:
            self.mode = "a"
            stream.close()


class _OutputHandler(FormattedOutput, StreamHandler):
    """The output of `basicConfig`, as `root.handlers` shows it.

    Its records still come through lite's logger, along with those meant only for a ring, so it filters them.
    """

    _loggers: "dict[str, Logger]"  # from `connect`

    def __init__(self, output: Output) -> None:
        Output.__init__(self, output.stream, output.formatter, output._owns)
        self._configured = output._configured
        self._sink = self.stream if hasattr(self.stream, "_attach") else self  # a ring takes no lines

    def _serves(self, logger: "Logger") -> bool:
        """Whether records of `logger` belong in this output."""
        return self in self._loggers["root"]._handlers or not (self._configured or logger.hasHandlers())

    def _put_line(self, line: Line) -> bool:
        logger = self._loggers.get(name_of(line))
        if line.level < self.level or (logger and not self._serves(logger)):
            return True
        return FormattedOutput._put_line(self, line)

    def emit(self, record: LogRecord) -> None:
        """Write the record. Only used if a program calls this, or adds the handler to another logger."""
        write_all(self.stream, (self.format(record) + self.terminator).encode())


def _exc_info(error: BaseException) -> "_ExcInfo":
    return type(error), error, getattr(error, "__traceback__", None)


def _report(message: object, error: "Exception | None") -> None:
    try:
        print("--- Logging error ---", file=sys.stderr)
        if error is not None:
            print(_plain.formatException(_exc_info(error)), file=sys.stderr)
        print("Message:", message, file=sys.stderr)
    except Exception:  # such as a full heap
        pass


def _has_other_sinks(name: str) -> bool:
    """Whether lite's logger has a sink, such as a ring, besides the output of `basicConfig`."""
    shared = get(name)
    for sink, _ in (shared if shared._own_sinks else get(None))._added:
        if sink is not Output.current:
            return True
    return False


# @micropython.native
def _handlers_for(logger: "Logger", level: int) -> "list[Handler | None]":
    """The handlers for a record of this logger and level, in order. None stands for lite's sinks."""
    found: "list[Handler | None]" = []
    name = logger.name
    has_no_handler = not logger.hasHandlers()
    if has_no_handler and level >= WARNING and (Output.current._configured or not logger._reaches_root()):
        found.append(StreamHandler())  # CPython's last resort
    while True:
        for handler in logger._handlers:
            if handler is Output.current and not logger.parent:
                found.append(None)
            elif type(handler) is not NullHandler and level >= getattr(handler, "level", NOTSET):
                found.append(handler)  # type: ignore[arg-type]  # `connect` has made each Output a Handler
        if not (logger._propagates and logger.parent):
            break
        logger = logger.parent
    if not logger.parent and None not in found and (has_no_handler or _has_other_sinks(name)):
        found.append(None)
    return found


# @micropython.native
def _dispatch(
    logger: "Logger",
    level: int,
    msg: object,
    args: "_Args",
    error: "BaseException | None",
    options: "_Options",
) -> None:
    """Give one log call to each of its handlers. The LogRecord is made only if one needs it."""
    record = None
    for handler in _handlers_for(logger, level):
        if handler is None:
            logger._pass_on(level, msg, args, error, options)
            continue
        try:
            if record is None:
                exc_info = None if error is None else _exc_info(error)
                record = LogRecord(logger.name, level, msg=msg, args=args, exc_info=exc_info)
                if "extra" in options:
                    record._add(extra_fields(options["extra"]))
            if isinstance(handler, Handler):
                handler.handle(record)
            else:  # micropython-lib asks only for `emit`
                handler.emit(record)
        except Exception as failure:  # such as a full heap, with which lite's own sinks can still cope
            _report(msg, failure)


def connect(loggers: "dict[str, Logger]") -> "_Dispatch":
    """Make this and every later output of `basicConfig` a handler. Return the dispatch function."""
    Output._as_handler = _OutputHandler
    _OutputHandler._loggers = loggers
    output = Output.current.take_over()
    if handlers := loggers["root"]._handlers:
        handlers[0] = output
    return _dispatch


CLASSES: "dict[str, type]" = {
    kind.__name__: kind for kind in (Handler, NullHandler, StreamHandler, FileHandler)
}
