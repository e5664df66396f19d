"""Let one caller at a time reach a sink, without making the others wait.

A caller takes a free lane, turns its record into bytes there, and marks the lane ready. Whoever gets
the `owner` lock delivers the ready lanes, so a caller that does not (an interrupt, the other core) can
leave its record behind and go. Lanes are delivered lowest first, and a caller takes none below a ready
one, so each caller's records keep their order.
"""

from lite._base.compat import MICROPYTHON, const
from lite._base.config import FULL, NATIVE
from lite._base.lock import Lock
from lite.log._clock import sleep_us, ticks_ms
from lite.log._lines import deliver, render

if FULL:
    import os
if FULL and NATIVE:
    from lite.log._quick import submit_line
elif FULL and MICROPYTHON:
    from lite.log._shortcut import submit_line

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

LANES = 4 if FULL else 2
HOSTED = FULL and hasattr(os, "getenv")  # whether there is an operating system

_TICKS = const((1 << 30) - 1)  # where `ticks_ms` wraps on a board
_TRIES = const(32)  # for a lane, before a record is counted as lost
_ROUNDS = const(100)  # a sink that logs would otherwise keep its caller here for ever


class Channel:
    """The way from loggers to text sinks. A Ring replaces `_fill` and `_deliver`, to keep records instead.

    Loggers call `_submit(log, level, ...)`, which is `_send` or a short cut to the same end.
    """

    _fill: "Any" = render  # turns a record into bytes
    _deliver: "Any" = deliver  # takes them where they go
    _spare = 2 if FULL else 1  # buffers, for `_traceback` and `_stream`

    def __init__(self) -> None:
        self._owner: "Any" = Lock()
        # Chosen by index, not by `if`: KeyboardInterrupt strikes at jumps, and must not skip a release.
        self._release = (int, self._owner.release)
        self._tries = _TRIES
        self._ready = bytearray(LANES)
        self._lanes: "Any" = []  # [lock, a record's logger, level, buffer, size, lock of a cell of `_lost`]
        self._buffer: "Any" = ""  # the owner's own

    def _reserve(self, size: int) -> None:
        """Have lanes, and buffers of `size` bytes: the lanes', the spare ones, and the owner's."""
        while len(self._lanes) < LANES:
            self._lanes.append([Lock(), 0, 0, 0, 0, Lock()])
        if size > len(self._buffer):
            self._buffers = tuple(map(bytearray, [size] * (LANES + self._spare)))
            self._buffer = bytearray(size)

    def _lose(self, log: "Any") -> None:
        """Add one to `sum(log._lost)`. `+=` is not atomic on two cores, so use whichever cell is free.

        The locks are the channel's, so all that count in one `_lost` must go through one channel.
        """
        for i in range(1000):
            i %= LANES
            lock = self._lanes[i][5]
            if lock.acquire(0):
                log._lost[i] += 1
                lock.release()
                return

    def _send(
        self,
        log: "Any",
        level: int,
        rank: object,
        fmt: object,
        a: object,
        b: object,
        c: object,
        d: object,
        e: object,
        f: object,
        rest: object,
    ) -> None:
        """Deliver this record, leave it in a lane, or count it."""
        for _ in range(self._tries):
            for i in range(self._ready.rfind(b"\1") + 1, LANES):
                lane = self._lanes[i]
                held = False
                try:
                    held = lane[0].acquire(0)
                    if held:
                        lane[1], lane[2] = log, level
                        lane[3] = self._buffers[i]
                        time = ticks_ms() & _TICKS  # type: ignore[operator]
                        if not log.timestamp:
                            time = ~time
                        lane[4] = self._fill(
                            lane[3], log._size, time, log.name, level, rank, fmt, a, b, c, d, e, f, rest
                        )
                        held = False  # whoever delivers the lane releases it
                        self._ready[i] = 1
                        return self._flush()
                except Exception:  # such as no memory for one more Printer
                    return self._lose(log)
                finally:
                    if held:
                        lane[0].release()
            sleep_us(400 if HOSTED else 10)  # an operating system may set the owner aside for milliseconds
            self._flush()
        self._tries = 1  # the owner is stuck in a sink, or we interrupted it: until it moves, give up at once
        self._lose(log)

    _submit = submit_line if FULL and MICROPYTHON else _send

    def _flush(self) -> None:
        """Deliver the ready lanes, unless another caller is the owner: that one will, before it returns."""
        ready = self._ready
        for _ in range(_ROUNDS):
            own = False
            try:
                own = b"\1" in ready and self._owner.acquire(0)
                if not own:
                    return
                # Look downwards: if a later record of some caller is seen, its earlier one will be too.
                lowest = LANES
                while (lower := ready.rfind(b"\1", 0, lowest)) >= 0:
                    lowest = lower
                if lowest < LANES:
                    lock, log, level, buffer, size, _ = self._lanes[lowest]
                    try:
                        self._deliver(log, level, buffer, size)
                    finally:
                        ready[lowest] = 0
                        self._tries = _TRIES
                        lock.release()
            finally:
                self._release[own]()


lines = Channel()  # one serves all text sinks, since any two loggers may share a stream
