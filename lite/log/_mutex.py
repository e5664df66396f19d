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

import sys

from lite._base.clock import sleep_ms, ticks_ms
from lite._base.compat import MICROPYTHON, const
from lite._base.config import NO_THREADS
from lite._base.levels import TICKS_MASK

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

_PATIENCE = const(5000)  # ms without progress, after which a thread stops waiting
_SHORT_PATIENCE = const(200)  # for a holder that may be the waiting thread itself
_TURN_MASK = const(0xFFFFFFF)
_UNKNOWN = const(0)  # as a thread

# The items of a mutex, after the first two.
_TURNS = const(3)  # how often it was taken. Item 2 is never read, like item 0
_STUCK_TURN = const(4)  # a turn that a thread gave up on: nobody waits for it again
_IS_WANTED = const(5)

try:
    if NO_THREADS:
        raise ImportError
    from _thread import allocate_lock, get_ident

    THREADS = True
except ImportError:
    THREADS = False

IS_HOSTED = False  # by an operating system, which has threads and no hard interrupts
try:
    if not MICROPYTHON:
        raise ImportError
    from machine import disable_irq as disable_irq  # on rp2, it also keeps the other core out
    from machine import enable_irq as enable_irq
except ImportError:
    IS_HOSTED = THREADS
    disable_irq, enable_irq = globals, callable  # type: ignore[assignment]  # quick, and they do nothing

if IS_HOSTED:
    if not MICROPYTHON:  # CPython's signal handlers may nest
        from _thread import RLock as allocate_lock  # type: ignore  # noqa: F811

    guard: "list[Any]" = [allocate_lock()]  # in a list, so that `_recovery` can replace it

    def disable_irq() -> "Any":  # type: ignore[misc]
        guard[0].acquire()

    def enable_irq(_state: object) -> None:  # type: ignore[misc]
        guard[0].release()


if THREADS:  # MicroPython's locks have no timeout, so a thread that waits polls
    UNLOCKED: "Mutex" = [None, None, 0, 0, -1, False]

    # On 32-bit Linux a thread's id is a big int, which takes heap. There, ask for it only after a collision.
    _uses_ids = get_ident() < sys.maxsize >> 1

    def this_thread() -> int:
        try:
            return get_ident() if _uses_ids else _UNKNOWN
        except MemoryError:
            return _UNKNOWN

    def _try(mutex: "Mutex", thread: int) -> bool:
        state = disable_irq()
        is_free = mutex[True] is None
        mutex[is_free] = thread
        mutex[_TURNS - 1 + is_free] = (mutex[_TURNS] + 1) & _TURN_MASK
        enable_irq(state)
        return is_free

    def _wait(mutex: "Mutex", thread: int) -> bool:
        """Wait for the holder to leave. Return False if it is this thread, or if it stays for too long."""
        global _uses_ids
        _uses_ids = True
        turn = mutex[_TURNS]
        if mutex[True] == thread or turn == mutex[_STUCK_TURN]:
            return False
        start = ticks_ms()
        while mutex[True] is not None and mutex[_TURNS] == turn:
            if (ticks_ms() - start) & TICKS_MASK > (
                _SHORT_PATIENCE if mutex[True] == _UNKNOWN else _PATIENCE
            ):
                mutex[_STUCK_TURN] = turn
                return False
            mutex[_IS_WANTED] = True
            sleep_ms(1)
        return True

    def _keep_trying(mutex: "Mutex") -> bool:
        is_held = False
        try:
            while not is_held and _wait(mutex, this_thread()):
                is_held = _try(mutex, this_thread())
            return is_held
        except KeyboardInterrupt:  # at that `while`
            mutex[is_held] = None
            raise

    _AFTER_TRY = _keep_trying, bool  # by whether it worked, since an `if` would be a jump

    def acquire(mutex: "Mutex", may_wait: bool) -> bool:
        """Take `mutex`, and return whether that worked. With `may_wait`, wait for another thread."""
        if not may_wait:
            return _try(mutex, this_thread())
        if mutex[_IS_WANTED] and mutex[True] is None:
            mutex[_IS_WANTED] = False
            sleep_ms(1)  # or a thread that logs all the time would keep the others out
        return _AFTER_TRY[_try(mutex, this_thread())](mutex)

else:
    UNLOCKED = [None, None]
    this_thread = int  # which gives 0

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
        let_go(mutex, queue, guard, this_thread())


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
