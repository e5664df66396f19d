"""Let one caller at a time use a kind of sink, and keep the records of those that cannot wait.

There are two channels: one to all text sinks, and one to all rings. The caller that holds a channel's mutex
is its *owner*, and only the owner delivers records. Another thread waits for its turn. A caller that has
interrupted the owner leaves its record in the queue, and the owner delivers that before it returns. A hard
interrupt does the same for text sinks even if there is no owner, and a scheduled callback delivers it.

The work is done by functions, which are quicker to call than methods. They have few variables, because
bytecode takes a frame of more than 11 words from the heap.
"""

from lite._base.clock import ticks_us
from lite._base.compat import const
from lite.log._copies import COPY_COUNT, freeze, new_copies
from lite.log._interrupts import HARD_INTERRUPT, charge, is_resting, jobs, must_drop
from lite.log._mutex import EXITS, IS_HOSTED, acquire, disable_irq, enable_irq, new_mutex, recover, release
from lite.log._record import ALL, BLANK, COPIES, FORMAT, IS_READY, LEVEL, LOG, ROUTE, TRACEBACK
from lite.log._traceback import Splitter

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from lite.log._logger import Logger
    from lite.log._record import Record

    _Result = TypeVar("_Result")

_QUEUE_SIZE = const(16)
_COUNT_MASK = const((1 << 29) - 1)  # counts wrap, so that they stay small ints
_ROUNDS = const(100)  # of one flush: a sink that logs would keep its caller for ever

NO_RECORD = BLANK[:]  # what a caller gets whose record is dropped


class Route:
    """The way from a logger to one sink, for records from `level` up.

    A logger's routes through one channel are a chain, and the first stands for them all.
    """

    def __init__(self, channel: "Channel", log: "Logger", sink: "Any", level: int, write: "Any") -> None:
        self.channel = channel
        self.log = log
        self.sink = sink
        self.write = write  # for a text sink, the function that hands it a line
        self.level = self.lowest_level = level  # the latter is of the whole chain
        self.next: "Route | None" = None
        self.lost = 0  # records that the sink has missed, and has not been told of
        self.next_loser: "list[Any]" = [None, self]  # `[True]`, in the channel's list. Itself if not in that

    def append(self, route: "Route") -> None:
        """Put `route` at the end of this chain."""
        self.lowest_level = min(self.lowest_level, route.level)
        if self.next is None:
            self.next = route
        else:
            self.next.append(route)


class Channel:
    """`deliver(record)` hands a record to its sinks. `report(route, count)` tells a sink of its losses."""

    def __init__(
        self,
        deliver: "Callable[[Record], None]",
        report: "Callable[[Route, int], bool]",
        serves_interrupts: bool,
    ) -> None:
        self.deliver = deliver
        self.report = report
        self.serves_interrupts = serves_interrupts  # whether a hard interrupt may be the owner
        self.mutex = new_mutex()
        self.record = BLANK[:]  # the owner's
        self.splitter = Splitter()
        self.queue = [BLANK[:] for _ in range(_QUEUE_SIZE)] + [NO_RECORD]
        self.claimed = self.served = 0  # how many records have entered the queue, and left it
        self.copies = new_copies()
        self.free_copies = (1 << COPY_COUNT) - 1
        self.losers: "list[Any]" = [None, None]  # `[True]` is the first route in a list of those with losses
        self.lost_at = 0  # `claimed` at the last loss
        jobs.append(lambda: flush(self))


# Losses. Every count changes with interrupts disabled: `+=` is not atomic, not even `+= 0`.


def count_loss(route: Route, log: "Logger") -> None:
    """Count a record that the sink of `route` has missed."""
    state = disable_irq()
    route.lost += 1
    log._dropped += 1
    enable_irq(state)


def drop(first: Route, log: "Logger", level: int) -> None:
    """Count a record that reaches no sink of a chain, and have the owner report it."""
    route: "Route | None" = first
    while route is not None:
        if level >= route.level:
            count_loss(route, log)
        route = route.next
    first.channel.lost_at = first.channel.claimed
    if first.next_loser[True] is first:
        _add_loser(first.channel.losers, first)


def _add_loser(losers: "list[Any]", route: Route) -> None:
    state = disable_irq()
    is_new = route.next_loser[True] is route
    route.next_loser[is_new] = losers[True]
    losers[is_new] = route
    enable_irq(state)


def _pop_loser(losers: "list[Any]") -> Route:
    state = disable_irq()
    route: Route = losers[True]
    losers[True] = route.next_loser[True]
    route.next_loser[True] = route
    enable_irq(state)
    return route


def report_losses(route: "Route | None") -> None:
    """Tell each sink of a chain what it has missed."""
    while route is not None:
        count = route.lost
        if count and route.channel.report(route, count):
            state = disable_irq()
            route.lost -= count
            enable_irq(state)
        route = route.next


# The owner's work.


def _deliver(channel: Channel, record: "Record") -> None:
    if record[FORMAT] is TRACEBACK:
        channel.splitter.split(record, channel.deliver)
    else:
        channel.deliver(record)


def _retire(channel: Channel, record: "Record", number: int) -> None:
    """Take the first record out of the queue, and let go of its values. Doing so twice is harmless."""
    state = disable_irq()
    channel.free_copies |= record[COPIES]
    record[ALL] = BLANK
    channel.served = (number + 1) & _COUNT_MASK
    enable_irq(state)


def _serve_first(channel: Channel, record: "Record") -> None:
    number = channel.served
    try:
        if record[ROUTE] is not None:  # or else its call was cut short
            _deliver(channel, record)
        return _retire(channel, record, number)
    except BaseException as error:  # no stack, or Ctrl-C
        if record[ROUTE] is not None:
            drop(record[ROUTE], record[LOG], record[LEVEL])
        _retire(channel, record, number)
        raise error


def serve(channel: Channel) -> bool:
    """Deliver the records that wait now, and report losses. False if a caller is still filling one."""
    end = channel.claimed
    while True:
        if channel.served == end or channel.served == channel.lost_at:
            while channel.losers[True] is not None:
                report_losses(_pop_loser(channel.losers))
        if channel.served == end:
            return True
        record = channel.queue[channel.served % _QUEUE_SIZE]
        if not record[IS_READY]:
            return False
        start = ticks_us()
        _serve_first(channel, record)
        charge(start)


def recover_channel(channel: Channel) -> None:
    """After Ctrl-C under an operating system, let go of the mutex and of a record that was being filled."""
    if IS_HOSTED:
        recover(channel.mutex)
        for offset in range((channel.claimed - channel.served) & _COUNT_MASK):
            channel.queue[(channel.served + offset) % _QUEUE_SIZE][IS_READY] = True


def run_as_owner(channel: Channel, may_wait: bool, work: "Callable[[Any], Any]", argument: object) -> "Any":
    """Return `work(argument)`, or None if there is another owner. Call `flush` afterwards."""
    is_owner = False
    try:
        try:
            is_owner = acquire(channel.mutex, may_wait)
            return work(argument) if is_owner else None
        finally:
            release(channel.mutex, is_owner)
    except EXITS as error:
        recover_channel(channel)
        raise error


def flush(channel: Channel) -> None:
    """Serve the queue, unless there is an owner. That one will, before it returns."""
    rounds = _ROUNDS
    while rounds:
        is_ready = channel.queue[channel.served % _QUEUE_SIZE][IS_READY]
        if not is_ready and (channel.losers[True] is None or is_resting()):
            return
        if run_as_owner(channel, False, serve, channel) is None:
            return
        rounds -= 1


def prepare(channel: Channel, work: "Callable[[], _Result]") -> "_Result":
    """Return `work()`, which may grow buffers or import, and so must not run in two threads at once."""
    result = run_as_owner(channel, True, lambda _: work(), None)
    flush(channel)
    return work() if result is None else result  # type: ignore[no-any-return]


# The way of a log call: `take_turn`, `open_record`, fill the record, `submit`.


def take_turn(channel: Channel, caller: int) -> bool:
    """Become the owner if this caller may, and return whether it did."""
    if caller:
        if caller == HARD_INTERRUPT and not (channel.serves_interrupts and channel.claimed == channel.served):
            return False
        if must_drop(caller):
            return False
    return acquire(channel.mutex, caller != HARD_INTERRUPT)


def open_record(channel: Channel, caller: int, is_owner: bool) -> "Record":
    """The record to fill: the owner's own, a place in the queue, or NO_RECORD."""
    if is_owner:
        if channel.claimed == channel.served or serve(channel):
            return channel.record
    elif caller and must_drop(caller):
        return NO_RECORD
    state = disable_irq()
    number = channel.claimed
    has_room = (number - channel.served) & _COUNT_MASK < _QUEUE_SIZE
    channel.claimed = (number + has_room) & _COUNT_MASK
    enable_irq(state)
    return channel.queue[number % _QUEUE_SIZE | (has_room - 1)]  # or the last, with no jump


def submit(route: Route, record: "Record", caller: int) -> None:
    """Deliver the owner's own record, or make one in the queue fit to wait."""
    channel = route.channel
    if record is not channel.record:
        freeze(channel, record)
        record[ROUTE] = route
        return
    start = caller and ticks_us()
    if route.lost or route.next is not None:
        report_losses(route)
    record[ROUTE] = route
    _deliver(channel, record)
    record[ALL] = BLANK  # which lets go of the values
    if caller:
        charge(start)
