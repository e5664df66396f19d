"""A logger that needs no heap, never raises and never blocks on a lock."""

from lite._base.compat import MICROPYTHON, const
from lite._base.config import FULL, LEVEL, LINE_SIZE
from lite._base.missing import MISSING
from lite.log._channel import HOSTED, lines
from lite.log._lines import LEVELS, ensure_sink

if FULL:
    from lite.log._traceback import log_traceback
else:
    import io
    import sys

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Protocol

    class _Method(Protocol):
        def __call__(self, fmt: object, *values: object, rank: "int | None" = None) -> None: ...


TRACE = const(0)
DEBUG = const(10)
INFO = const(20)
WARNING = const(30)
ERROR = const(40)

_MIN_SIZE = const(8)
_MAX_SIZE = const(4096)


def _level_method(level: int) -> "_Method":
    # `level` is a default and not a captured variable: calling a closure with this many arguments allocates.
    # @micropython.native
    def method(
        self: "Logger",
        fmt: object,
        a: object = MISSING,
        b: object = MISSING,
        c: object = MISSING,
        d: object = MISSING,
        e: object = MISSING,
        f: object = MISSING,
        *rest: object,
        rank: "int | None" = None,
        level: int = level,
    ) -> None:
        """Log `fmt % values` at the level of this method's name. With no values, `fmt` is not a format."""
        if level >= self._level and not (rank and self.first_rank_only):
            self._route._submit(self, level, rank, fmt, a, b, c, d, e, f, rest)

    return method  # type: ignore[return-value]


class Logger:
    """A named source of lines such as `[app][INFO] step 7 took 1.50 ms`.

    `sink` is a stream, one of lite's sinks, or None for the console. A line is cut at `size` bytes.
    `timestamp` starts each with the seconds since boot.
    """

    def __init__(
        self,
        name: str,
        level: "int | None" = None,
        sink: object = None,
        size: int = LINE_SIZE,
        timestamp: bool = False,
    ) -> None:
        if size | 0 < _MIN_SIZE or size > _MAX_SIZE:  # `| 0` refuses what is not an int
            raise ValueError("size must be 8 to 4096")
        self.name = name
        self.timestamp = timestamp
        self.first_rank_only = False
        self._size = size
        self._lost = [0] * 4
        if FULL:
            self._prefixes = {}  # for the short cuts, if the name is short and needs no escapes
            if type(name) is str and len(name) < 21 and repr(name.encode())[2:-1] == name and "]" not in name:
                for each in LEVELS:
                    self._prefixes[each] = "[%s][%s] " % (name, LEVELS[each])
        self._level = LEVEL if level is None else level | 0
        self.set_sink(sink)
        if FULL and HOSTED:
            from lite.log._environment import configure

            configure(self, level)

    trace = _level_method(TRACE)
    debug = _level_method(DEBUG)
    info = _level_method(INFO)
    warning = _level_method(WARNING)
    error = _level_method(ERROR)

    def log(
        self,
        level: int,
        fmt: object,
        a: object = MISSING,
        b: object = MISSING,
        c: object = MISSING,
        d: object = MISSING,
        e: object = MISSING,
        f: object = MISSING,
        *rest: object,
        rank: "int | None" = None,
    ) -> None:
        """Log `fmt % values` at any level. One that is not a number counts as ERROR."""
        try:
            level = int(level)
        except Exception:
            level = ERROR
        if level >= self._level and not (rank and self.first_rank_only):
            self._route._submit(self, level, rank, fmt, a, b, c, d, e, f, rest)

    def exception(self, error: BaseException, level: int = ERROR) -> None:
        """Log the traceback of `error`, a record to a line. The last is `Type: message`."""
        if FULL:
            log_traceback(self, level, error)
        else:
            try:
                text = io.StringIO()
                sys.print_exception(error, text)
                for line in text.getvalue().split("\n")[:-1]:
                    self.log(level, line)
            except MemoryError:
                self.log(level, type(error).__name__)

    def enabled(self, level: int) -> bool:
        """Whether records at `level` pass this logger's own level."""
        return level >= self._level

    @property
    def level(self) -> int:
        """The lowest level that is logged. Assign to it to change it silently."""
        return self._level

    @level.setter
    def level(self, level: int) -> None:
        self._level = level | 0  # anything but an int fails here, not in a later log call

    def set_level(self, level: int) -> None:
        """Change the level, and say so at INFO."""
        self.level = level
        self.info("level set to %s", LEVELS.get(level, level))

    @property
    def dropped(self) -> int:
        """How many lines a sink refused, or found no room to wait for it."""
        return sum(self._lost)

    def set_sink(self, sink: object) -> None:
        """Send records to `sink` alone."""
        if FULL:
            ensure_sink(sink)  # before the old ones go
        self._sinks: "Any" = ()  # (text sink, its level, the function that writes to it unless it is native)
        self._route: "Any" = lines  # gets each record. A ring puts itself here, or a fork to both
        self.add_sink(sink)

    def add_sink(self, sink: "Any", level: int = TRACE) -> None:
        """Send records at `level` and above to `sink` too."""
        if FULL:
            ensure_sink(sink)
        lines._reserve(self._size)
        if not hasattr(type(sink), "_join"):
            put_line: "Any" = None
            if not MICROPYTHON or hasattr(type(sink), "__module__"):  # not a native stream
                from lite.log._stream import put_line
            self._sinks += ((sink, level | 0, put_line),)
            sink, level = self._route, TRACE  # a ring that had the logger to itself must now share it
        if hasattr(sink, "_join"):
            sink._join(self, level | 0)


del _level_method  # which frees its heap


def get_logger(name: "str | None" = None) -> Logger:
    """The shared logger of this name, which follows the root's level and sinks until given its own.

    With no name, the root.
    """
    from lite.log._shared import get

    return get(name)
