"""The `logging` API on lite's shared loggers. Handlers and formatters load when they are first used."""

import sys

from lite._base.compat import MICROPYTHON, const
from lite.log.logging._levels import CRITICAL as CRITICAL
from lite.log.logging._levels import DEBUG as DEBUG
from lite.log.logging._levels import ERROR as ERROR
from lite.log.logging._levels import INFO as INFO
from lite.log.logging._levels import NOTSET as NOTSET
from lite.log.logging._levels import WARNING as WARNING
from lite.log.logging._levels import addLevelName as addLevelName
from lite.log.logging._levels import getLevelName as getLevelName
from lite.log.logging._logger import Logger as Logger
from lite.log.logging._logger import getLogger as getLogger
from lite.log.logging._logger import loggers
from lite.log.logging._logger import root as root
from lite.log.logging._output import Output

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Iterable

    from lite.log.logging._handlers import Handler

BASIC_FORMAT = "%(levelname)s:%(name)s:%(message)s"

debug = root.debug
info = root.info
warning = root.warning
error = root.error
critical = root.critical
exception = root.exception
log = root.log


def install() -> None:
    """Make every later `import logging` give this module."""
    sys.modules["logging"] = sys.modules[__name__]


def basicConfig(
    level: "int | str | None" = None,
    stream: object = None,
    filename: "str | None" = None,
    filemode: str = "a",
    format: "str | None" = None,
    datefmt: "str | None" = None,
    encoding: object = None,
    force: bool = False,
    handlers: "Iterable[Handler] | None" = None,
    style: str = "%",
) -> None:
    """Set the root's level, and where and how lines are written. A second call needs `force` to count."""
    if root._handlers and not force:
        return
    has_destination = bool(filename) or stream is not None  # an empty ring is false
    if handlers is not None:
        if has_destination:
            raise ValueError("give handlers, or a stream or filename, not both")
        format = format or BASIC_FORMAT
    kind, formatter = Output, None
    if format:
        from lite.log.logging._formatter import FormattedOutput, Formatter

        kind, formatter = FormattedOutput, Formatter(format, datefmt, style)
    if level is not None:
        root.setLevel(level)
    while root._handlers:
        root._handlers.pop().close()  # first: it may be the same file, and a board writes its tail only now
    Output().take_over()  # the console, should the file fail to open
    if handlers is None:
        if filename:
            stream = open(filename, filemode + "b", 0)
        output = kind(stream, formatter, owns=bool(filename))
        output._configured = True
        root._handlers.append(output.take_over(insist=has_destination or bool(format)))
    for handler in handlers or ():
        handler.formatter = handler.formatter or formatter
        root.addHandler(handler)


def shutdown() -> None:
    """Sync the file or stream of `basicConfig`, and close every handler."""
    for logger in loggers.values():
        for handler in logger._handlers:
            if not isinstance(handler, Output):
                handler.close()
    Output.current.flush()


def __getattr__(name: str) -> type:
    """Load the class that is asked for."""
    if name in ("Formatter", "LogRecord"):
        from lite.log.logging._formatter import CLASSES
    elif name in ("Handler", "StreamHandler", "FileHandler", "NullHandler"):
        from lite.log.logging._handlers import CLASSES
    elif MICROPYTHON and name in ("__path__", "handlers", "config"):
        # An import is looking for a submodule, and MicroPython would let an AttributeError escape from it.
        raise ImportError("lite's logging has no submodules")
    else:
        raise AttributeError("lite's logging has no " + name)
    return CLASSES[name]
