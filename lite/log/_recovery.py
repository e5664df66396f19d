"""Clean up after Ctrl-C under an operating system, where it can strike inside a `finally` too."""

from _thread import allocate_lock

from lite._base.clock import sleep_ms
from lite._base.compat import MICROPYTHON, const
from lite.log._record import IS_READY

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._mutex import Mutex
    from lite.log._record import Record

_TRIES = const(200)  # a millisecond apart


def _free_guard(guard: "list[Any]") -> None:
    """MicroPython's locks have no owner, but no other thread keeps the guard for long.

    One that Ctrl-C left half taken cannot be released, so a new one takes its place.
    """
    for _ in range(_TRIES):
        if guard[0].acquire(0):
            guard[0].release()
            return
        sleep_ms(1)
    guard[0] = allocate_lock()


def let_go(mutex: "Mutex", queue: "list[Record]", guard: "list[Any]", thread: int) -> None:
    try:
        if MICROPYTHON:
            _free_guard(guard)
        else:
            guard[0].release()
    except RuntimeError:  # it is free, or another thread's
        pass
    if mutex[True] == thread:
        mutex[True] = None
    for record in queue:
        if record[IS_READY] is None:
            record[IS_READY] = True
