"""The channel to rings. One serves them all, and has nothing to do with that of the text sinks."""

from lite._base.compat import const
from lite._base.levels import ERROR
from lite.log._channel import NEXT, SINK, SINK_LEVEL, count_loss, new_channel, report_losses
from lite.log._interrupts import HARD_INTERRUPT
from lite.log._record import FORMAT, LEVEL, LOG, ROUTE, TRACEBACK
from lite.log._traceback import Splitter
from lite.log.ring._pack import pack, packed
from lite.log.ring._store import DROPPED, MASK, NUMBER, append, make_way

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._channel import Route
    from lite.log._record import Record
    from lite.log.ring._ring import Ring

splitter = Splitter()


# @micropython.native
def _store(ring: "Ring", record: "Record") -> bool:
    """Add `record` to `ring`, and return whether there was room."""
    if record[LEVEL] > ERROR and record[LEVEL] in record[LOG]._levels:  # a stored record has only the number
        ring._origin._levels = record[LOG]._levels
    size = pack(ring._longest, record)
    state = ring._state
    if make_way(state, ring.buffer, size) < 0:
        return False
    append(state, ring.buffer, packed, size)
    return True


def _deliver(record: "Record") -> None:
    if record[FORMAT] is TRACEBACK:
        return splitter._split(record, _deliver)
    route = record[ROUTE]
    while route:
        if record[LEVEL] >= route[SINK_LEVEL] and not _store(route[SINK], record):
            count_loss(route, record[LOG])
            report_losses(route)
        route = route[NEXT]


def _report(route: "Route", count: int) -> bool:
    """Leave a gap in the ring's numbers, which a drain turns into a notice."""
    state = route[SINK]._state
    state[NUMBER] = (state[NUMBER] + count) | ~MASK
    state[DROPPED] = (state[DROPPED] + count) & MASK
    return True


rings = new_channel(HARD_INTERRUPT, _deliver, _report)
