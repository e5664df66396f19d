"""The common part of the `logging` API, on lite's shared loggers. The manual says what is left out."""

import sys
import time

from lite._base.compat import const
from lite.log import get_logger
from lite.log._lines import LEVELS
from lite.log._stream import put_line

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_WARNING = const(30)
_ERROR = const(40)
_CRITICAL = const(50)

LEVELS[_CRITICAL] = "CRITICAL"

NOTSET = 0
# The loop at the end of this file defines these, and a method of `Logger` for each.
DEBUG: int
INFO: int
WARNING: int
ERROR: int
CRITICAL: int

_loggers: "dict[str, Logger]" = {}
_config: "Any" = None  # the stream, the format and the file's name, once `basicConfig` has run


def install() -> None:
    """Make every later `import logging` give this module."""
    sys.modules["logging"] = sys.modules[__name__]


def _method(level: int, exc_info: "Any" = None) -> "Any":
    def log(self: "Logger", *args: object, exc_info: object = exc_info, **key: object) -> None:
        """As `log`, at the level of this method's name."""
        self.log(level, *args, exc_info=exc_info)

    return log


class Logger:
    """What `getLogger` returns. Its records go to lite's shared logger of the same name."""

    debug: "Any"
    info: "Any"
    warning: "Any"
    error: "Any"
    critical: "Any"

    def __init__(self, name: str) -> None:
        self.name = name
        self.parent = None if name == "root" else getLogger(name[: max(0, name.rfind("."))])
        self.level = NOTSET if self.parent else _WARNING
        _loggers[name] = self

    exception = _method(_ERROR, True)

    def log(self, level: int, *args: "Any", exc_info: "Any" = None, **key: object) -> None:
        """Log `args[0] % args[1:]`, then the traceback of `exc_info`. Other keywords are ignored."""
        if self.isEnabledFor(level):
            last = args[-1]
            if exc_info and not isinstance(exc_info, BaseException):
                # No board can tell which exception is being handled, but the call often names it.
                # Ask first: where MicroPython can tell, it forgets at the end of any `try`.
                exc_info = sys.exc_info()[1] if hasattr(sys, "exc_info") else last
            try:
                if isinstance(last, dict) and "%(" in args[0]:
                    args = (args[0] % last,)
            except Exception:  # lite's formatter will show the format and the mapping
                pass
            log = get_logger(self.name)
            if level < log.level:
                log.level = level
            log.log(level, *args)
            if isinstance(exc_info, BaseException):
                log.exception(exc_info, level)

    def setLevel(self, level: "Any") -> None:
        """Set the level, by number or name. NOTSET follows the parent's."""
        self.level = int(globals().get(level, level))

    def isEnabledFor(self, level: int) -> bool:
        """Whether a record at `level` would be logged."""
        while self.parent and not self.level:
            self = self.parent
        return level >= self.level

    def _put_line(self, level: int, line: "Any", end: int) -> bool:
        """As the sink that `basicConfig` sets: lay a line out by its format, and sync at ERROR."""
        stream, format, _ = _config
        if format:
            try:
                head, rest = str(line[: end - 1], "utf-8").split("][", 1)
                fields = {
                    "name": head.split("[", 1)[-1],
                    "levelno": level,
                    "levelname": LEVELS.get(level, level),
                    "message": rest[rest.find("] ") + 2 :],
                    "asctime": "%d-%02d-%02d %02d:%02d:%02d" % time.localtime()[:6],
                }
                for part in format.split("%("):  # other fields, such as `lineno`: 0 suits every conversion
                    fields.setdefault(part.split(")")[0], 0)
                line = bytes(format % fields + "\n", "utf-8")
                end = len(line)
            except Exception:  # neither a bad format nor a line cut inside its name may cost the record
                pass
        taken = put_line(stream, level, line, end)
        if level >= _ERROR:
            shutdown()
        return taken


def getLogger(name: "str | None" = None) -> Logger:
    """The logger of this name. With no name, the root."""
    name = name or "root"
    return _loggers.get(name) or Logger(name)


def basicConfig(
    level: "int | str | None" = None,
    stream: "Any" = None,
    filename: "str | None" = None,
    filemode: str = "a",
    format: "str | None" = None,
    datefmt: object = None,
    encoding: object = None,
    force: bool = False,
) -> None:
    """Set the root's level, and where and how lines are written. A second call needs `force` to count."""
    global _config
    if force or not _config:
        if level is not None:
            root.setLevel(level)
        if _config and _config[2]:
            _config[0].close()  # first: it may be the same file, and a board writes its tail only now
            _config = None, None, None  # the console, should the next fail to open
        _config = open(filename, filemode + "b", 0) if filename else stream, format, filename
        sink = root if filename or format else stream
        if sink is not None:  # an empty ring is false
            get_logger().set_sink(sink)


def shutdown() -> None:
    """Sync the file or stream that `basicConfig` chose."""
    if _config and hasattr(_config[0], "flush"):
        _config[0].flush()


def __getattr__(name: str) -> "Any":
    """`logging.info(...)` and the like are the root's methods."""
    return getattr(root, name)


for _level in [10, 20, _WARNING, _ERROR, _CRITICAL]:
    globals()[LEVELS[_level]] = _level
    setattr(Logger, LEVELS[_level].lower(), _method(_level))

root = getLogger()
