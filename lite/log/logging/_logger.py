"""The tree of named loggers, which pass their records on to lite's shared loggers."""

import sys
from builtins import dict, isinstance  # a global is found ten times sooner than a built-in

from lite._base.compat import const
from lite.log import get_logger
from lite.log.logging._levels import CRITICAL, DEBUG, ERROR, IN_LINES, INFO, NOTSET, WARNING, as_number
from lite.log.logging._output import Output

_KNOWS_HANDLED = hasattr(sys, "exc_info")
if _KNOWS_HANDLED:
    from lite.log.logging._handled import being_handled, remember

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from lite.log import Logger as _LiteLogger
    from lite.log.logging._handlers import Handler

    _Args = tuple[object, ...]
    _Options = dict[str, object]
    _Dispatch = Callable[["Logger", int, object, _Args, BaseException | None, _Options], None]

    class _Method(Protocol):
        def __call__(self, msg: object, *args: object, **options: object) -> None: ...


loggers: "dict[str, Logger]" = {}

_dispatch: "_Dispatch | None" = None  # takes each record, once `_handlers` is loaded


def _load_handlers() -> None:
    global _dispatch
    if not _dispatch:
        from lite.log.logging._handlers import connect

        _dispatch = connect(loggers)


def _level_method(level: int, exc_info: bool = False) -> "_Method":
    # @micropython.native
    def method(
        self: "Logger", msg: object, *args: object, exc_info: object = exc_info, **options: object
    ) -> None:
        """As `log`, at the level of this method's name."""
        if level >= self.getEffectiveLevel() and not self.disabled:  # `isEnabledFor`, without the call
            self._log(level, msg, args, exc_info, options)

    return method  # type: ignore[return-value]


def _exception_for(exc_info: object, last: object) -> "BaseException | None":
    """The exception that `exc_info` means. A board has no `sys.exc_info`, so it tries the `last` argument."""
    if isinstance(exc_info, tuple) and len(exc_info) > 1:
        exc_info = exc_info[1]
    if _KNOWS_HANDLED and (exc_info is sys.exc_info()[1] or not isinstance(exc_info, BaseException)):
        exc_info = being_handled()
    for candidate in exc_info, last:
        if isinstance(candidate, BaseException):
            return candidate
    return None


def _with_mapping(msg: object, args: "_Args") -> "tuple[object, _Args]":
    """The message and values for lite's logger, whose formats have no `%(key)s`."""
    try:
        if isinstance(msg, str) and "%(" in msg:
            return msg % args[-1], ()
    except Exception:  # lite's formatter will show the format and the mapping
        pass
    return msg, args


class Logger:
    """What `getLogger` returns. Its records go to its handlers, and to lite's shared logger of its name."""

    def __init__(self, name: str, level: "int | str" = NOTSET) -> None:
        self.name = name
        self.level = as_number(level)
        self.parent = None if name == "root" else getLogger(name[: max(0, name.rfind("."))])
        self.disabled = False
        self._propagates = True
        self._handlers: "list[Handler | Output]" = []
        self._target: "_LiteLogger | None" = None  # made for the first record

    debug = _level_method(DEBUG)
    info = _level_method(INFO)
    warning = _level_method(WARNING)
    error = _level_method(ERROR)
    critical = _level_method(CRITICAL)
    exception = _level_method(ERROR, exc_info=True)

    def log(self, level: int, msg: object, *args: object, exc_info: object = None, **options: object) -> None:
        """Log `msg % args`, then the traceback of `exc_info`. Of other keywords, only `extra` counts."""
        if self.isEnabledFor(level):
            self._log(level, msg, args, exc_info, options)

    # @micropython.native
    def _log(self, level: int, msg: object, args: "_Args", exc_info: object, options: "_Options") -> None:
        handled = being_handled() if _KNOWS_HANDLED else None
        error = _exception_for(exc_info, args[-1] if args else msg) if exc_info else None
        if _dispatch:
            _dispatch(self, level, msg, args, error, options)
        else:
            self._pass_on(level, msg, args, error, options)
        if handled is not None:
            remember(handled)

    # @micropython.native
    def _pass_on(
        self, level: int, msg: object, args: "_Args", error: "BaseException | None", options: "_Options"
    ) -> None:
        """Give the record to lite's logger, and so to its sinks."""
        target = self._target
        if target is None:
            target = self._target = get_logger(self.name)
            target._levels = IN_LINES
        if level < target._level:
            target.level = level
        if "extra" in options:
            target = Output.current.with_extra(target, options["extra"])
        if args and isinstance(args[-1], dict):
            msg, args = _with_mapping(msg, args)
        target.log(level, msg, *args)
        if error is not None:
            target.exception(error, level)

    def setLevel(self, level: "int | str") -> None:
        """Set the level, by number or name. NOTSET follows the parent's."""
        self.level = as_number(level)

    def getEffectiveLevel(self) -> int:
        """The first level that is set, from this logger up to the root."""
        while not (level := self.level) and (parent := self.parent):
            self = parent
        return level

    def isEnabledFor(self, level: int) -> bool:
        """Whether a record at `level` would be logged."""
        return level >= self.getEffectiveLevel() and not self.disabled

    @property
    def propagate(self) -> bool:
        """Whether records go on to the parent's handlers, and in the end to lite's sinks."""
        return self._propagates

    @propagate.setter
    def propagate(self, propagate: bool) -> None:
        if not propagate:
            _load_handlers()
        self._propagates = propagate

    @property
    def handlers(self) -> "list[Handler | Output]":
        """This logger's own handlers. The list may be changed or replaced."""
        _load_handlers()
        return self._handlers

    @handlers.setter
    def handlers(self, handlers: "list[Handler | Output]") -> None:
        _load_handlers()
        self._handlers = handlers

    def addHandler(self, handler: "Handler") -> None:
        """Give records to `handler` too, unless it gets them already."""
        if handler not in self.handlers:
            self._handlers.append(handler)

    def removeHandler(self, handler: "Handler") -> None:
        """Give no more records to `handler`."""
        if handler in self._handlers:
            self._handlers.remove(handler)

    def hasHandlers(self) -> bool:
        """Whether a record would find a handler, here or in an ancestor."""
        while not self._handlers and self._propagates and self.parent:
            self = self.parent
        return bool(self._handlers)

    def _reaches_root(self) -> bool:
        while self._propagates and self.parent:
            self = self.parent
        return not self.parent


del _level_method


def getLogger(name: "str | None" = None) -> Logger:
    """The logger of this name. With no name, the root."""
    name = name or "root"
    return loggers.get(name) or loggers.setdefault(name, Logger(name))


root = getLogger()
root.level = WARNING
