"""Let one caller at a time use a kind of sink, and keep the records of those that cannot wait.

There are two channels: one to all text sinks, and one to all rings. The caller that holds a channel's mutex
is its *owner*, and only the owner delivers records. Another thread waits for its turn. A caller that has
interrupted the owner leaves its record in the queue, and the owner delivers that before it returns. A hard
interrupt does the same for text sinks even if there is no owner, and a scheduled callback delivers it.

Channels and routes are lists, like records: an index is quicker than an attribute, and has no name to take
heap. The functions of a log call have few variables, because bytecode takes a larger frame from the heap.
"""

from builtins import bytes, float, int, str, type  # a global is found many times sooner than a built-in

from lite._base.clock import ticks_us
from lite._base.compat import const
from lite._base.missing import MISSING
from lite.log._copies import COPY_SIZE, FREE, Span, snapshot
from lite.log._interrupts import HARD_INTERRUPT, charge, is_resting, jobs
from lite.log._mutex import EXITS, UNLOCKED, acquire, disable_irq, enable_irq, recover
from lite.log._record import (
    ALL,
    BLANK,
    COPIES,
    FORMAT,
    IS_READY,
    LEVEL,
    LOG,
    RANK,
    REST,
    ROUTE,
    TRACEBACK,
    VALUES,
)

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from lite.log._logger import Logger
    from lite.log._record import Record

    Channel = list[Any]
    Route = list[Any]

# A channel. Item 0 is never read, as in a mutex.
_FIRST_LOSER = const(1)  # a route with losses to report, or None
MUTEX = const(2)
OWN_RECORD = const(3)  # the owner's
QUEUE = const(4)
CLAIMED = const(5)  # how many records have entered the queue
SERVED = const(6)  # and how many have left it
_LOST_AT = const(7)  # CLAIMED at the last loss
_POOL = const(8)  # of copies
OWNERS = const(9)  # the last kind of caller that may be the owner
_DELIVER = const(10)  # `deliver(record)` hands a record to its sinks
_REPORT = const(11)  # `report(route, count)` tells a sink of its losses, and returns whether it could
RECOVER = const(12)  # `recover`, for when Ctrl-C on the unix port has left another module's globals in place

# A route is the way from a logger to one sink. Those through one channel are a chain, which is known by its
# first. Item 0 is never read.
_NEXT_LOSER = const(1)  # or the route itself, if it is not among the losers
CHANNEL = const(2)
LOGGER = const(3)
SINK = const(4)
SINK_LEVEL = const(5)
LOWEST_LEVEL = const(6)  # of the chain, in its first route
NEXT = const(7)  # or None
LOST = const(8)  # records that the sink has missed, and has not been told of
WRITER = const(9)  # for a text sink, the function that hands it a line

_QUEUE_SIZE = const(16)
_COUNT_MASK = const((1 << 29) - 1)  # counts wrap, so that they stay small ints
_ROUNDS = const(100)  # of one flush: a sink that logs would keep its caller for ever


NO_RECORD = BLANK[:]  # what a caller gets whose record is dropped


def new_channel(
    owners: int, deliver: "Callable[[Record], None]", report: "Callable[[Route, int], bool]"
) -> "Channel":
    queue = list(map(list, [BLANK] * _QUEUE_SIZE)) + [NO_RECORD]
    pool: "dict[int, Any]" = {FREE: 0b1111}  # the copies, each under its bit
    for bit in 1, 2, 4, 8:
        pool[bit] = Span(bytearray(COPY_SIZE))
    channel = [None, None, UNLOCKED[:], BLANK[:], queue, 0, 0, 0, pool, owners, deliver, report, recover]
    jobs.append((flush, channel))
    return channel


def new_route(channel: "Channel", log: "Logger", sink: object, level: int) -> "Route":
    route: "Route" = [None, None, channel, log, sink, level, level, None, 0, None]
    route[_NEXT_LOSER] = route
    return route


# Losses. Every count changes with interrupts disabled, since not even `+= 0` is atomic.


def count_loss(route: "Route", log: "Logger") -> None:
    """Count a record that the sink of `route` has missed."""
    state = disable_irq()
    route[LOST] += 1
    log._dropped += 1
    enable_irq(state)


def drop(first: "Route", log: "Logger", level: int) -> None:
    """Count a record that reaches no sink of a chain, and have the owner report it."""
    route = first
    while route:
        if level >= route[SINK_LEVEL]:
            count_loss(route, log)
        route = route[NEXT]
    channel = first[CHANNEL]
    channel[_LOST_AT] = channel[CLAIMED]
    if first[_NEXT_LOSER] is first:
        state = disable_irq()
        is_new = first[_NEXT_LOSER] is first  # still
        first[is_new] = channel[_FIRST_LOSER]
        channel[is_new] = first
        enable_irq(state)


def report_losses(route: "Route") -> None:
    """Tell each sink of a chain what it has missed."""
    while route:
        count = route[LOST]
        if count and route[CHANNEL][_REPORT](route, count):
            state = disable_irq()
            route[LOST] -= count
            enable_irq(state)
        route = route[NEXT]


# The queue.


def claim(channel: "Channel") -> "Record":
    """The next record of the queue, for the caller to fill, or NO_RECORD."""
    state = disable_irq()
    number = channel[CLAIMED]
    has_room = (number - channel[SERVED]) & _COUNT_MASK < _QUEUE_SIZE
    record: "Record" = channel[QUEUE][number % _QUEUE_SIZE | (has_room - 1)]  # or the last, with no jump
    record[IS_READY] = None
    channel[CLAIMED] = (number + has_room) & _COUNT_MASK
    enable_irq(state)
    return record


def freeze(route: "Route", record: "Record") -> None:
    """Complete a record of the queue, leaving nothing in it that could change while it waits."""
    at = FORMAT
    while (value := record[at]) is not MISSING:
        kind = type(value)
        if not (kind is str or kind is int or kind is float or kind is bytes):
            record[at] = snapshot(value, route[CHANNEL][_POOL], record)
        at += 1
    if record[FORMAT] is TRACEBACK and type(record[VALUES]) is str:  # only the exception's name is left
        record[FORMAT], record[VALUES] = record[VALUES], MISSING
    if record[RANK] is not None:
        record[RANK] = snapshot(record[RANK], route[CHANNEL][_POOL], record)
    if record[REST]:  # so there is a heap
        rest = record[REST] = list(record[REST])
        for at in range(len(rest)):
            rest[at] = snapshot(rest[at], route[CHANNEL][_POOL], record)
    record[ROUTE] = route


def _retire(channel: "Channel", record: "Record", number: int) -> None:
    """Take the first record out of the queue, and let go of its values. Doing so twice is harmless."""
    state = disable_irq()
    channel[_POOL][FREE] |= record[COPIES]
    record[ALL] = BLANK
    channel[SERVED] = (number + 1) & _COUNT_MASK
    enable_irq(state)


# The owner's work.


# @micropython.native
def deliver_own(route: "Route", record: "Record", caller: int) -> None:
    start = caller and ticks_us()
    if route[LOST] or route[NEXT]:
        report_losses(route)
    record[ROUTE] = route
    route[CHANNEL][_DELIVER](record)
    record[ALL] = BLANK  # which lets go of the values
    if caller:
        charge(start, caller)


def serve(channel: "Channel") -> bool:
    """Deliver the records that wait now, and report losses. False if a caller is still filling one."""
    start = ticks_us()
    end: int = channel[CLAIMED]
    while True:
        number: int = channel[SERVED]
        if channel[_FIRST_LOSER] and (number == end or number == channel[_LOST_AT]):
            # Losses that come during the report start a new list, or it might never end.
            state = disable_irq()
            route = channel[_FIRST_LOSER]
            channel[_FIRST_LOSER] = None
            enable_irq(state)
            while route:
                following = route[_NEXT_LOSER]
                route[_NEXT_LOSER] = route
                report_losses(route)
                route = following
        record = channel[QUEUE][number % _QUEUE_SIZE]
        if number == end or not record[IS_READY]:
            charge(start, HARD_INTERRUPT)
            return number == end
        try:
            if record[ROUTE]:  # or else its call was cut short
                channel[_DELIVER](record)
            _retire(channel, record, number)
        except BaseException:  # no stack, or Ctrl-C
            if record[ROUTE]:
                drop(record[ROUTE], record[LOG], record[LEVEL])
            _retire(channel, record, number)
            raise


def run_as_owner(channel: "Channel", may_wait: bool, work: "Callable[[Any], Any]", argument: object) -> "Any":
    """Return `work(argument)`, or None if there is another owner. Call `flush` afterwards."""
    is_owner = False
    try:
        try:
            is_owner = acquire(channel[MUTEX], may_wait)
            result = work(argument) if is_owner else None
        finally:
            channel[MUTEX][is_owner] = None
    except EXITS:
        recover(channel[MUTEX], channel[QUEUE])
        raise
    return result


# @micropython.native
def flush(channel: "Channel") -> None:
    """Serve the queue, unless there is an owner. That one will, before it returns."""
    rounds = _ROUNDS
    while channel[QUEUE][channel[SERVED] % _QUEUE_SIZE][IS_READY] or (
        channel[_FIRST_LOSER] and not is_resting()
    ):
        rounds -= 1
        if not rounds or run_as_owner(channel, False, serve, channel) is None:
            return


def prepare(channel: "Channel", work: "Callable[[Any], bool]", argument: object) -> None:
    """Call `work(argument)`, which may grow buffers or import, in one thread at a time. It returns True."""
    if not run_as_owner(channel, True, work, argument):
        work(argument)
    flush(channel)
