"""Mutual exclusion that an interrupt cannot deadlock on, and that Ctrl-C cannot leave locked.

A board runs Ctrl-C and soft interrupts only at a jump. So no `if`, `and` or loop may stand between taking a
mutex and noting that it is taken, or between `disable_irq` and `enable_irq`. Take a mutex like this:

    is_held = False
    try:
        try:
            is_held = acquire(mutex, may_wait)
            ...
        finally:
            mutex[is_held] = None
    except EXITS:
        recover(mutex, queue)
        raise

A mutex is a copy of the list UNLOCKED. `mutex[True]` is the thread that holds it, or None. `mutex[False]` is
never read, so storing at an index that is a bool does the work of an `if`, with no jump.
"""

from lite._base.compat import MICROPYTHON, const
from lite._base.config import NO_THREADS

if MICROPYTHON:
    from micropython import heap_lock, heap_unlock

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._record import Record

    Mutex = list[Any]

EXITS = KeyboardInterrupt, SystemExit

# The thread that is running the logger's scheduled callback, if any. A flash driver runs callbacks in the
# middle of a filesystem's work, so a sink must not use files there.
callback_thread: "list[int | None]" = [None]

try:
    if NO_THREADS:
        raise ImportError
    from _thread import allocate_lock  # noqa: F401

    THREADS = True
except ImportError:
    THREADS = False

if THREADS:
    from lite.log._threads import IS_HOSTED as IS_HOSTED
    from lite.log._threads import UNLOCKED as UNLOCKED
    from lite.log._threads import acquire as acquire
    from lite.log._threads import disable_irq as disable_irq
    from lite.log._threads import enable_irq as enable_irq
    from lite.log._threads import this_thread as this_thread
else:
    UNLOCKED = [None, None]
    IS_HOSTED = False
    this_thread = int  # which gives 0
    try:
        from machine import disable_irq as disable_irq
        from machine import enable_irq as enable_irq
    except ImportError:  # nor are there hard interrupts then
        disable_irq, enable_irq = globals, callable  # type: ignore[assignment]

    # @micropython.native
    def acquire(mutex: "Mutex", may_wait: bool) -> bool:
        """Take `mutex` if it is free. An interrupt between these lines leaves it as it found it."""
        is_free = mutex[True] is None
        mutex[is_free] = 0
        return is_free


def recover(mutex: "Mutex", queue: "list[Record]") -> None:
    """After Ctrl-C, let go of `mutex` and of a record of `queue`. On a board, `finally` has done so."""
    if IS_HOSTED:
        try:
            from lite.log._recovery import let_go
        except MemoryError:  # which must not take the place of Ctrl-C
            return
        let_go(mutex, queue)


def heap_is_locked() -> bool:
    """Whether the heap is locked, as it is in a hard interrupt."""
    if not MICROPYTHON:
        return False
    try:
        heap_lock()
        return heap_unlock() > 0
    except KeyboardInterrupt:  # only the unix port can raise it between those two calls
        if heap_is_locked():
            heap_unlock()
        raise
