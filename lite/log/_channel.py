"""Let one caller at a time reach a sink, without making the others wait.

The caller that gets the owner's lock turns its record into bytes and delivers it. One that does not (an
interrupt, the other core) leaves its bytes in a lane and goes, and the owner delivers them before it
returns. Lanes are delivered lowest first, and a caller takes none below a ready one, so each caller's
records keep their order.
"""

import os

from lite._base.clock import sleep_us
from lite._base.compat import MICROPYTHON, const
from lite._base.config import NO_THREADS
from lite._base.lock import RELEASE_IF, THREADS, Lock

if MICROPYTHON:
    from micropython import heap_lock, heap_unlock

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from lite.log import Logger

HOSTED = not NO_THREADS and hasattr(os, "getenv")  # whether there is an operating system
LANES = 4 if THREADS else 3
CELLS = const(4)  # of a count of losses

_TRIES = const(32)  # of a thread for a lane, before its record is counted as lost
_PAUSE = const(400)  # us between them where an operating system may have set the owner aside
_ROUNDS = const(100)  # a sink that logs would otherwise keep its caller here for ever
_READY = const(b"\1")
_NONE_READY = bytes(LANES)

_cell_locks = Lock(), Lock(), Lock()  # for all cells but the last


def count_loss(cells: "list[int]") -> None:
    """Add one to `sum(cells)`. `+=` is not atomic, so use whichever cell is free, or else the last."""
    for i in range(_ROUNDS):
        cell = i % (CELLS - 1)
        held = False
        try:
            held = _cell_locks[cell].acquire(0)
            cells[cell] += held
        finally:
            RELEASE_IF[held](_cell_locks[cell])
        if held:
            return
    cells[-1] += 1


def heap_is_locked() -> bool:
    """True in a hard interrupt, for one."""
    if not MICROPYTHON:
        return False
    heap_lock()
    return heap_unlock() > 0


class Line:
    """A record as bytes, which are `data[:size]`. In a line of text, the message starts at `start`."""

    log: "Logger"
    level: int
    rank: object
    data: bytearray
    size: int
    start: int

    def __init__(self, _blank: "Any" = None) -> None:
        self.lock: Lock = Lock()
        # Adding an attribute allocates, so all exist from the start.
        self.log = self.level = self.rank = self.data = self.size = self.start = _blank
        self.buffer = bytearray()  # the next record's `data`


class Channel:
    """The way from loggers to text sinks, or into a ring. Each has its own `_fill` and `_deliver`."""

    def __init__(self) -> None:
        self._lanes = list(map(Line, [None] * (LANES + 1)))
        self._line = self._lanes[LANES]  # not a lane: its lock makes a caller the owner
        self._ready = bytearray(LANES)
        self._tries, self._scheduled = _TRIES, False

    if _TYPE_CHECKING:
        _fill: "Callable[..., None]"  # turns the arguments of `_submit` into bytes, in a line

        def _deliver(self, line: Line) -> None:
            """Take a line where it goes."""

        def _defer(self) -> None:
            """Have `_flush` called once this hard interrupt is over."""

    def _reserve(self, size: int) -> None:
        """Have buffers of `size` bytes."""
        for line in self._lanes:
            if size > len(line.buffer):
                line.buffer = bytearray(size)

    def _lose(self, log: "Logger") -> None:
        count_loss(log._lost)

    # @micropython.native
    def _submit(
        self,
        log: "Logger",
        level: int,
        rank: object,
        fmt: object,
        a: object,
        b: object,
        c: object,
        d: object,
        e: object,
        f: object,
        rest: "tuple[object, ...]",
    ) -> None:
        """Deliver this record, leave it in a lane, or count it."""
        ready, line = self._ready, self._line
        own = False
        try:
            if ready == _NONE_READY and not (log._console_channel is self and heap_is_locked()):
                own = line.lock.acquire(0)
            if own:
                self._fill(line, log, level, rank, fmt, a, b, c, d, e, f, rest)
                self._deliver(line)
            else:
                self._leave(log, level, rank, fmt, a, b, c, d, e, f, rest)
        except Exception:  # no stack, or no heap for what needs it
            self._lose(log)
        finally:
            RELEASE_IF[own](line.lock)
        if ready != _NONE_READY:
            self._flush()

    def _leave(
        self,
        log: "Logger",
        level: int,
        rank: object,
        fmt: object,
        a: object,
        b: object,
        c: object,
        d: object,
        e: object,
        f: object,
        rest: "tuple[object, ...]",
    ) -> None:
        """Put a record in a lane, or count it. Only a thread tries again: an interrupt stops the owner."""
        ready = self._ready
        for _ in range(self._tries):
            self._flush()
            for i in range(ready.rfind(_READY) + 1, LANES):
                line = self._lanes[i]
                held = False
                try:
                    held = line.lock.acquire(0)
                    if held and not ready[i]:
                        self._fill(line, log, level, rank, fmt, a, b, c, d, e, f, rest)
                        ready[i] = 1
                        return
                finally:
                    RELEASE_IF[held](line.lock)
            if not (THREADS and not heap_is_locked()):
                break
            if HOSTED:
                sleep_us(_PAUSE)
        else:
            self._tries = 1  # the owner is stuck in a sink: until it moves, give up at once
        self._lose(log)

    def _flush(self, force: bool = False) -> None:
        """Deliver the ready lanes, unless another caller is the owner: that one will, before it returns.

        `force` is for a caller that is known not to be a hard interrupt.
        """
        for _ in range(_ROUNDS):
            if self._ready == _NONE_READY:
                return
            own = moved = False
            try:
                own = self._line.lock.acquire(0)
                moved = own and self._deliver_lowest(force)
            finally:
                RELEASE_IF[own](self._line.lock)
            if not moved:
                if own:
                    self._defer()
                return

    def _deliver_lowest(self, force: bool) -> bool:
        """False if the lane must wait, as its line is for the console and this may be a hard interrupt."""
        # Look downwards: if a later record of some caller is seen, its earlier one will be too.
        lowest = LANES
        while (lower := self._ready.rfind(_READY, 0, lowest)) >= 0:
            lowest = lower
        if lowest < LANES:
            line = self._lanes[lowest]
            if not force and line.log._console_channel is self and heap_is_locked():
                return False
            try:
                self._deliver(line)
            except Exception:  # no stack
                self._lose(line.log)
            finally:
                self._ready[lowest] = 0
            self._tries, self._scheduled = _TRIES, False  # a scheduled call may have failed
        return True
