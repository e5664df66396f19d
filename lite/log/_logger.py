"""The Logger: its levels, its sinks, and the way in for a log call."""

from builtins import isinstance, str, type  # see `lite.fmt._text`

from lite._base.clock import ticks_ms
from lite._base.compat import const
from lite._base.config import LEVEL, LINE_SIZE
from lite._base.integers import as_int
from lite._base.levels import DEBUG, ERROR, INFO, LEVELS, TICKS_MASK, TRACE, WARNING, level_number
from lite._base.missing import MISSING
from lite.log._channel import CELLS, HOSTED
from lite.log._lines import is_console, lines
from lite.log._render import prefixes
from lite.log._sinks import ensure_sink, writer_for
from lite.log._traceback import first_error, log_traceback

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Protocol

    from lite.log._channel import Channel
    from lite.log._sinks import Writer

    class _Method(Protocol):
        def __call__(self, fmt: object, *values: object, rank: "int | None" = None) -> None: ...


_MIN_SIZE = const(8)
_MAX_SIZE = const(4096)


def _level_method(level: int) -> "_Method":
    # `_at` is a default and not a captured variable: calling a closure with this many arguments allocates.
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
        _at: int = level,
    ) -> None:
        """Log `fmt % values` at the level of this method's name. With no values, `fmt` is not a format."""
        if _at >= self._level:
            try:
                if not (rank and self.first_rank_only):
                    self._route._submit(self, _at, rank, fmt, a, b, c, d, e, f, rest)
            except Exception:  # the stack has no room for a call, so count without one
                self._lost[-1] += 1

    return method  # type: ignore[return-value]


class Logger:
    """A named source of lines such as `[app][INFO] step 7 took 1.50 ms`.

    `sink` is a stream, one of lite's sinks, or None for the console. A line is cut at `size` bytes.
    `timestamp` starts each with the seconds since boot.
    """

    _sinks: "tuple[tuple[object, int, Writer], ...]"  # text sinks, each with its level and its writer
    _route: "Channel"  # gets each record: `lines`, a ring, or a fork to several
    _console_channel: "Channel | None"  # `lines`, if one of the sinks is a board's console
    _levels = LEVELS  # their names

    def __init__(
        self,
        name: str,
        level: "int | str | None" = None,
        sink: object = None,
        size: int = LINE_SIZE,
        timestamp: bool = False,
    ) -> None:
        size = as_int(size, "size")
        if not _MIN_SIZE <= size <= _MAX_SIZE:
            raise ValueError("size must be 8 to 4096")
        self.name = name
        self.timestamp = timestamp
        self.first_rank_only = False
        self._size = size
        self._lost = [0] * CELLS
        self._level = LEVEL if level is None else level_number(level)
        self._prefixes = prefixes(self)
        self.set_sink(sink)
        if HOSTED:
            from lite.log._environment import configure

            configure(self, level)

    trace = _level_method(TRACE)
    debug = _level_method(DEBUG)
    info = _level_method(INFO)
    warning = _level_method(WARNING)
    error = _level_method(ERROR)

    def log(
        self,
        level: "int | str",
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
        """Log `fmt % values` at any level. One that is no number or name counts as ERROR."""
        try:
            level = level_number(level) if type(level) is str and level.isalpha() else int(level)
        except Exception:
            level = ERROR
        if level >= self._level:
            try:
                if not (rank and self.first_rank_only):
                    self._route._submit(self, level, rank, fmt, a, b, c, d, e, f, rest)
            except Exception:  # as in `_level_method`
                self._lost[-1] += 1

    def exception(
        self,
        error: "Any",
        a: "Any" = MISSING,
        b: object = MISSING,
        c: object = MISSING,
        d: object = MISSING,
        e: object = MISSING,
        f: object = MISSING,
        *rest: object,
        level: int = ERROR,
    ) -> None:
        """`exception(error, level)`: log the traceback, a record to a line. The last is `Type: message`.

        `exception(fmt, *values)`: log that, and then the traceback of the exception among the values.
        """
        try:
            if isinstance(error, BaseException):
                log_traceback(self, level if a is MISSING else a, error)
            elif type(a) is int and b is MISSING and not (type(error) is str and "%" in error):
                self.log(a, error)  # `a` is no value, but the level
            else:
                if rest:
                    self.log(level, error, a, b, c, d, e, f, *rest)
                else:  # `*` would allocate
                    self.log(level, error, a, b, c, d, e, f)
                error = first_error(a, b, first_error(c, d, first_error(e, f, rest and rest[-1])))
                if isinstance(error, BaseException):
                    log_traceback(self, level, error)
        except Exception:  # as in `_level_method`
            self._lost[-1] += 1

    def _now(self) -> int:
        return ticks_ms() & TICKS_MASK

    def enabled(self, level: "int | str") -> bool:
        """Whether records at `level` pass this logger's own level."""
        return (level_number(level) if isinstance(level, str) else level) >= self._level

    @property
    def level(self) -> int:
        """The lowest level that is logged. Assign a number or a name to change it silently."""
        return self._level

    @level.setter
    def level(self, level: "int | str") -> None:
        self._level = level_number(level)

    def set_level(self, level: "int | str") -> None:
        """Change the level, and say so at INFO."""
        self.level = level
        self.info("level set to %s", self._levels.get(self._level, self._level))

    @property
    def dropped(self) -> int:
        """How many lines a sink refused, or found no room to wait for it."""
        return sum(self._lost)

    def set_sink(self, sink: object) -> None:
        """Send records to `sink` alone."""
        self._connect(sink, TRACE, True)

    def add_sink(self, sink: object, level: "int | str" = TRACE) -> None:
        """Send records at `level` and above to `sink` too."""
        self._connect(sink, level_number(level), False)

    def _connect(self, sink: "Any", level: int, replace: bool) -> None:
        """The old sinks go only once the new one is in place, so that another thread's record finds one."""
        ensure_sink(sink)
        lines._reserve(self._size)
        console = is_console(sink)
        if console:
            self._console_channel = lines
        if hasattr(type(sink), "_join"):
            sink._join(self, level, replace)
        elif replace:
            self._sinks = ((sink, level, writer_for(sink)),)
            self._route = lines
        else:
            self._sinks += ((sink, level, writer_for(sink)),)
            if hasattr(self._route, "_join"):  # a ring that had the logger to itself must share it
                self._route._join(self, TRACE, False)
        if replace and not console:
            self._console_channel = None


del _level_method  # which frees its heap
