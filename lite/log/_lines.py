"""The channel to text sinks. One serves them all, since any two loggers may share a stream."""

from lite._base.clock import ticks_ms
from lite._base.compat import const
from lite._base.levels import TICKS_MASK, WARNING
from lite.log._channel import Channel, Route, count_loss, prepare
from lite.log._record import BLANK, LEVEL, LOG, ROUTE, TIME, VALUES, Origin
from lite.log._render import render, reserve
from lite.log._sinks import check_sink, writer_for
from lite.log._writes import reserve_exact

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._logger import Logger
    from lite.log._record import Record

_NOTICE_SIZE = const(64)

_notice: "Record" = [Origin(_NOTICE_SIZE), WARNING, 0, None, (), "%d records dropped"] + BLANK[VALUES:]


def _deliver(record: "Record") -> None:
    line = None
    route = record[ROUTE]
    while route is not None:
        if record[LEVEL] >= route.level:
            try:
                if line is None:
                    line = render(record)
                is_taken = route.write(route.sink, line)
            except Exception:
                is_taken = False
            if not is_taken:
                count_loss(route, record[LOG])
        route = route.next


def _report(route: Route, count: int) -> bool:
    _notice[LOG].timestamp = route.log.timestamp
    _notice[TIME] = ticks_ms() & TICKS_MASK
    _notice[VALUES] = count
    try:
        return route.write(route.sink, render(_notice))  # type: ignore[no-any-return]
    except Exception:
        return False


lines = Channel(_deliver, _report, serves_interrupts=False)


def reserve_lines(size: int) -> None:
    """Get ready for lines of `size` bytes. Call it through `prepare`."""
    reserve_exact(len(reserve(max(size, _NOTICE_SIZE))))


def route_to_text(log: "Logger", sink: object, level: int) -> Route:
    def make_route() -> Route:
        reserve_lines(log._size)
        lines.splitter.reserve(log._size)
        return Route(lines, log, sink, level, writer_for(sink))

    check_sink(sink)
    return prepare(lines, make_route)
