"""The Logger: its levels, its sinks, and the way in for a log call."""

import os
from builtins import isinstance, str, type  # a global is found many times sooner than a built-in

from lite._base.clock import ticks_ms
from lite._base.compat import const
from lite._base.config import LEVEL as DEFAULT_LEVEL
from lite._base.config import LINE_SIZE
from lite._base.integers import as_int
from lite._base.levels import DEBUG, ERROR, INFO, LEVELS, TICKS_MASK, TRACE, WARNING, level_number
from lite._base.missing import MISSING
from lite._base.printf.values import kind_of  # noqa: F401  # here, imports nest less deeply on the stack
from lite.log._channel import (
    CHANNEL,
    CLAIMED,
    LOST,
    LOWEST_LEVEL,
    MUTEX,
    NEXT,
    NO_RECORD,
    OWN_RECORD,
    OWNERS,
    QUEUE,
    RECOVER,
    SERVED,
    claim,
    deliver_own,
    drop,
    flush,
    freeze,
    new_route,
    prepare,
    serve,
)
from lite.log._interrupts import HARD_INTERRUPT, OVERLOAD, find_caller, wake
from lite.log._lines import get_ready, lines
from lite.log._mutex import THREADS, acquire, disable_irq, enable_irq
from lite.log._record import FORMAT, IS_READY, LEVEL, LOG, RANK, REST, ROUTE, TIME, TRACEBACK, VALUES
from lite.log._render import prefixes

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Protocol

    from lite.log._channel import Route

    class _Method(Protocol):
        def __call__(self, fmt: object, *values: object, rank: "int | None" = None) -> None: ...


_MIN_SIZE = const(8)
_MAX_SIZE = const(4096)


def _level_method(level: int) -> "_Method":  # noqa: C901
    # `_at` is a default and not a captured variable: calling a closure with this many arguments allocates.
    # @micropython.native
    def method(  # noqa: C901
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
        if _at < self._level or (rank and self.first_rank_only):
            return
        # The values go into a record here: passing them on would take a second large frame from the heap.
        for route in self._routes:
            if _at < route[LOWEST_LEVEL]:
                continue
            channel = route[CHANNEL]
            record = NO_RECORD
            is_owner = False
            is_lost = True
            try:
                caller = find_caller(channel[OWNERS])
                if caller == OVERLOAD:
                    drop(route, self, _at)
                    continue
                try:
                    may_wait = caller < HARD_INTERRUPT
                    is_owner = caller <= channel[OWNERS] and acquire(channel[MUTEX], may_wait)
                    if is_owner and (channel[CLAIMED] == channel[SERVED] or (may_wait and serve(channel))):
                        record = channel[OWN_RECORD]
                    else:
                        record = claim(channel)
                    if record is NO_RECORD:
                        drop(route, self, _at)
                    else:
                        record[LOG] = self
                        record[LEVEL] = _at
                        record[TIME] = ticks_ms() & TICKS_MASK
                        record[RANK] = rank
                        record[REST] = rest
                        record[FORMAT] = fmt
                        record[VALUES] = a
                        record[VALUES + 1] = b
                        record[VALUES + 2] = c
                        if c is not MISSING:
                            record[VALUES + 3] = d
                            record[VALUES + 4] = e
                            record[VALUES + 5] = f
                        if record is channel[OWN_RECORD]:
                            deliver_own(route, record, caller)
                        else:
                            freeze(route, record)
                    is_lost = False  # or else it is counted
                finally:
                    record[IS_READY] = True
                    channel[MUTEX][is_owner] = None
                if may_wait:
                    flush(channel)
                elif THREADS and (is_owner or channel is lines) and record[ROUTE]:
                    wake()  # again, as the callback may have come and gone on the other core
            except Exception:  # the stack has no room for a call, so count without one
                state = disable_irq()
                route[LOST] += is_lost
                self._dropped += is_lost
                enable_irq(state)
            except BaseException as error:  # Ctrl-C
                channel[RECOVER](channel[MUTEX], channel[QUEUE])
                raise error

    return method  # type: ignore[return-value]


def _configure(arguments: "tuple[Logger, object]") -> bool:
    from lite.log._environment import configure

    configure(*arguments)
    return True


class Logger:
    """A named source of lines such as `[app][INFO] step 7 took 1.50 ms`.

    `sink` is a stream, one of lite's sinks, or None for the console. A line is cut at `size` bytes.
    `timestamp` starts each with the seconds since boot.
    """

    _routes: "tuple[Route, ...]"  # the first to a ring, and then the first to a text sink, if any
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
        self._dropped = 0
        self._level = DEFAULT_LEVEL if level is None else level_number(level)
        self._prefixes = prefixes(self)
        self.set_sink(sink)
        if hasattr(os, "getenv") and (os.getenv("LITE_LOG_LEVEL") or os.getenv("LITE_LOG_FIRST_RANK_ONLY")):
            prepare(lines, _configure, (self, level))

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
        if level < self._level:
            return
        log_at: "Any" = Logger.error  # at any level, given as `_at`
        if rest:
            log_at(self, fmt, a, b, c, d, e, f, *rest, rank=rank, _at=level)
        else:  # `*` would allocate
            log_at(self, fmt, a, b, c, d, e, f, rank=rank, _at=level)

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
        if isinstance(error, BaseException):
            return self.log(level if a is MISSING else a, TRACEBACK, error)
        if type(a) is int and b is MISSING and not (type(error) is str and "%" in error):
            return self.log(a, error)  # `a` is no value, but the level
        if rest:
            self.log(level, error, a, b, c, d, e, f, *rest)
        else:  # `*` would allocate
            self.log(level, error, a, b, c, d, e, f)
        last = rest[-1] if rest else MISSING
        while a is not MISSING:  # shift the values along, as a tuple of them would allocate
            if isinstance(a, BaseException):
                return self.log(level, TRACEBACK, a)
            a, b, c = b, c, d
            d, e, f = e, f, last
            last = MISSING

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
        return self._dropped

    def set_sink(self, sink: object) -> None:
        """Send records to `sink` alone."""
        self._connect(sink, TRACE, True)

    def add_sink(self, sink: object, level: "int | str" = TRACE) -> None:
        """Send records at `level` and above to `sink` too."""
        self._connect(sink, level_number(level), False)

    def _connect(self, sink: "Any", level: int, replace: bool) -> None:
        """The old sinks go only once the new one is in place, so that another thread's record finds one."""
        is_ring = hasattr(type(sink), "_attach")
        if is_ring:
            route = sink._attach(self, level)
        else:
            route = new_route(lines, self, sink, level)
            prepare(lines, get_ready, route)
        others = () if replace else self._routes
        for last in others:
            if last[CHANNEL] is route[CHANNEL]:
                last[LOWEST_LEVEL] = min(last[LOWEST_LEVEL], level)
                while last[NEXT]:
                    last = last[NEXT]
                last[NEXT] = route
                return
        self._routes = (route,) + others if is_ring else others + (route,)


del _level_method  # which frees its heap
