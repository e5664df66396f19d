"""The channel to rings. One serves them all, and has nothing to do with that of the text sinks."""

from struct import pack_into

from lite._base.compat import const
from lite._base.levels import ERROR
from lite.log._channel import Channel, count_loss, report_losses
from lite.log._record import LEVEL, LOG, ROUTE
from lite.log.ring._pack import pack, packed
from lite.log.ring._store import DROPPED, MASK, NUMBER, SEQUENCE, append, make_way

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._channel import Route
    from lite.log._record import Record
    from lite.log.ring import Ring


def _store(ring: "Ring", record: "Record") -> bool:
    """Add `record` to `ring`, and return whether there was room."""
    if record[LEVEL] > ERROR and record[LEVEL] in record[LOG]._levels:  # a stored record has only the number
        ring._origin._levels = record[LOG]._levels
    size = pack(ring._longest, record)
    state = ring._state
    if make_way(state, ring.buffer, size) < 0:
        return False
    pack_into("<i", packed, SEQUENCE, state[NUMBER] & MASK)
    append(state, ring.buffer, packed, size)
    return True


def _deliver(record: "Record") -> None:
    route = record[ROUTE]
    while route is not None:
        if record[LEVEL] >= route.level:
            try:
                if not _store(route.sink, record):
                    count_loss(route, record[LOG])
                    report_losses(route)
            except Exception:  # no stack
                count_loss(route, record[LOG])
        route = route.next


def _report(route: "Route", count: int) -> bool:
    """Leave a gap in the ring's numbers, which a drain turns into a notice."""
    state = route.sink._state
    state[NUMBER] = (state[NUMBER] + count) | ~MASK
    state[DROPPED] = (state[DROPPED] + count) & MASK
    return True


rings = Channel(_deliver, _report, serves_interrupts=True)
