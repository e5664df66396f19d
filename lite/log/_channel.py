"""Let one caller at a time reach a sink, without making the others wait.

A caller takes a free lane, turns its record into bytes there, and marks the lane ready. Whoever gets
the `owner` lock delivers the ready lanes, so a caller that does not (an interrupt, the other core) can
leave its record behind and go. Lanes are delivered lowest first, and a caller takes none below a ready
one, so each caller's records keep their order.
"""

import os

from lite._compat import MICROPYTHON, const
from lite._config import FULL
from lite._lock import Lock

if MICROPYTHON:
    from time import sleep_us as sleep_us
    from time import ticks_ms as ticks_ms
else:
    import time

    def sleep_us(us: int) -> None:  # type: ignore[misc]
        """Pause."""
        time.sleep(us / 1e6)

    def ticks_ms() -> int:  # type: ignore[misc]
        """Milliseconds since the machine started."""
        return time.monotonic_ns() // 1000000  # type: ignore[attr-defined, no-any-return]


_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

LANES = 4 if FULL else 2

_TRIES = const(32)  # for a lane, before a record is counted as lost
_ROUNDS = const(100)  # a sink that logs would otherwise keep its caller here for ever

# Microseconds between tries. An operating system may set the owner's thread aside for milliseconds.
_PAUSE = 400 if FULL and hasattr(os, "getenv") else 10

_locks = Lock(), Lock(), Lock(), Lock()


class Channel:
    """A subclass says how a record becomes bytes (`_fill`), and where those go (`_deliver`).

    Loggers call `_submit(log, level, ...)`, which is `_send` unless the subclass has a short cut.
    """

    _spare: int
    _fill: "Any"
    _deliver: "Any"

    def __init__(self) -> None:
        self._owner: "Any" = Lock()
        # Chosen by index, not by `if`: KeyboardInterrupt strikes at jumps, and must not skip a release.
        self._release = (int, self._owner.release)
        self._tries = _TRIES
        self._ready = bytearray(LANES)
        self._lanes: "Any" = [[Lock(), 0, 0, 0, 0] for _ in self._ready]  # lock, logger, level, buffer, size
        self._buffer = bytearray()  # the owner's own

    def _reserve(self, size: int) -> None:
        """Have buffers of `size` bytes: the owner's, the lanes', then the subclass's spare ones."""
        if size > len(self._buffer):
            self._buffers = tuple(map(bytearray, [size] * (LANES + self._spare)))
            self._buffer = bytearray(size)

    def _lose(self, log: "Any") -> None:
        """Add one to `sum(log._lost)`. `+=` is not atomic on two cores, so use whichever cell is free."""
        for i in range(1000):
            i &= 3
            if _locks[i].acquire(0):
                log._lost[i] += 1
                _locks[i].release()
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
                        buffer = self._buffers[i]
                        lane[1], lane[2], lane[3] = log, level, buffer
                        lane[4] = self._fill(buffer, log, level, rank, fmt, a, b, c, d, e, f, rest)
                        held = False  # whoever delivers the lane releases it
                        self._ready[i] = 1
                        return self._flush()
                except Exception:  # such as no memory for one more Printer
                    return self._lose(log)
                finally:
                    if held:
                        lane[0].release()
            sleep_us(_PAUSE)
            self._flush()
        self._tries = 1  # the owner is stuck in a sink, or we interrupted it: until it moves, give up at once
        self._lose(log)

    _submit = _send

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
                    lock, log, level, buffer, size = self._lanes[lowest]
                    try:
                        self._deliver(log, level, buffer, size)
                    finally:
                        ready[lowest] = 0
                        self._tries = _TRIES
                        lock.release()
            finally:
                self._release[own]()
