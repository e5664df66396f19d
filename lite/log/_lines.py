"""The channel to text sinks. One serves them all, since any two loggers may share a stream."""

from lite._base.clock import ticks_ms
from lite._base.compat import const
from lite._base.levels import LEVELS, TICKS_MASK, WARNING
from lite.log._channel import (
    LOGGER,
    NEXT,
    SINK,
    SINK_LEVEL,
    WRITER,
    count_loss,
    new_channel,
)
from lite.log._interrupts import SOFT_INTERRUPT
from lite.log._record import BLANK, FORMAT, LEVEL, LOG, ROUTE, TIME, TRACEBACK, VALUES
from lite.log._render import render, reserve
from lite.log._sinks import writer_for
from lite.log._traceback import Splitter
from lite.log._writes import exact

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._channel import Route
    from lite.log._record import Line, Record

_NOTICE_SIZE = const(64)


class _Lite:
    """Stands for the logger of a notice."""

    name = "lite"
    timestamp = False
    _size = _NOTICE_SIZE
    _levels = LEVELS
    _prefixes = ()


_notice: "Record" = [_Lite, WARNING, 0, None, (), "%d records dropped"] + BLANK[VALUES:]
_splitter = Splitter()


def _offer(route: "Route", line: "Line") -> bool:
    """Return whether the sink took `line`. A `try` leaves a small frame room for only two variables."""
    try:
        return route[WRITER](route[SINK], line)  # type: ignore[no-any-return]
    except Exception:
        return False


def _deliver(record: "Record") -> None:
    if record[FORMAT] is TRACEBACK:
        return _splitter._split(record, _deliver)
    line = render(record)
    route = record[ROUTE]
    while route:
        if record[LEVEL] >= route[SINK_LEVEL] and not _offer(route, line):
            count_loss(route, record[LOG])
        route = route[NEXT]


def _report(route: "Route", count: int) -> bool:
    _Lite.timestamp = route[LOGGER].timestamp
    _notice[TIME] = ticks_ms() & TICKS_MASK
    _notice[VALUES] = count
    return _offer(route, render(_notice))


lines = new_channel(SOFT_INTERRUPT, _deliver, _report)  # type: ignore[has-type]


def reserve_lines(size: int) -> None:
    """Get ready for lines of `size` bytes. Call it through `prepare`."""
    size = len(reserve(max(size, _NOTICE_SIZE)))
    if exact:  # or else no sink needs it yet
        exact.extend(bytes(size - len(exact)))  # a bytearray that shrinks keeps its capacity


def get_ready(route: "Route") -> bool:
    """Give a new route its writer, and make room for its lines. Call it through `prepare`."""
    route[WRITER] = writer_for(route[SINK])
    reserve_lines(route[LOGGER]._size)
    _splitter._reserve(route[LOGGER]._size)
    return True
