"""Clean up after Ctrl-C under an operating system, where it can strike inside a `finally` too."""

from lite._base.compat import MICROPYTHON, const
from lite.log._record import IS_READY
from lite.log._threads import guard, pause, this_thread

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._mutex import Mutex
    from lite.log._record import Record

_TRIES = const(200)  # a millisecond apart


def _is_left_locked() -> bool:
    """MicroPython's locks have no owner. But no other thread keeps the guard for long."""
    for _ in range(_TRIES):
        if not guard.locked():
            return False
        pause()
    return True


def let_go(mutex: "Mutex", queue: "list[Record]") -> None:
    try:
        if not MICROPYTHON or _is_left_locked():
            guard.release()
    except RuntimeError:  # it is free, or another thread's
        pass
    if mutex[True] == this_thread():
        mutex[True] = None
    for record in queue:
        if record[IS_READY] is None:
            record[IS_READY] = True
