"""The mutex where there are threads. MicroPython's locks have no timeout, so a thread that waits polls."""

import _thread
import sys
import time
from _thread import get_ident

from lite._base.clock import ticks_ms
from lite._base.compat import MICROPYTHON, const
from lite._base.levels import TICKS_MASK

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._mutex import Mutex

_PATIENCE = const(5000)  # ms without progress, after which a thread stops waiting
_SHORT_PATIENCE = const(200)  # for a holder that may be the waiting thread itself
_TURN_MASK = const(0xFFFFFFF)
_UNKNOWN = const(0)  # as a thread

# The items of a mutex, after those that `_mutex` describes.
_TURNS = const(3)  # how often it was taken. Item 2 is never read, like item 0
_STUCK_TURN = const(4)  # a turn that a thread gave up on: nobody waits for it again
_IS_WANTED = const(5)
UNLOCKED: "Mutex" = [None, None, 0, 0, -1, False]

# On 32-bit Linux a thread's id is a big int, which takes heap. There, ask for it only after a collision.
_uses_ids = get_ident() < sys.maxsize >> 1


def pause() -> None:
    """Let other threads run."""
    if MICROPYTHON:
        time.sleep_ms(1)
    else:
        time.sleep(0.001)


def this_thread() -> int:
    try:
        return get_ident() if _uses_ids else _UNKNOWN
    except MemoryError:
        return _UNKNOWN


try:
    if not MICROPYTHON:
        raise ImportError
    from machine import disable_irq as disable_irq  # on rp2, it also keeps the other core out
    from machine import enable_irq as enable_irq

    IS_HOSTED = False
except ImportError:
    IS_HOSTED = True  # by an operating system, which has no hard interrupts
    # In a list, so that `_recovery` can replace it. CPython's signal handlers may nest, so it has an RLock.
    guard: "list[Any]" = [getattr(_thread, "RLock", _thread.allocate_lock)()]

    def disable_irq() -> "Any":  # type: ignore[misc]
        guard[0].acquire()

    def enable_irq(_state: object) -> None:  # type: ignore[misc]
        guard[0].release()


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
        if (ticks_ms() - start) & TICKS_MASK > (_SHORT_PATIENCE if mutex[True] == _UNKNOWN else _PATIENCE):
            mutex[_STUCK_TURN] = turn
            return False
        mutex[_IS_WANTED] = True
        pause()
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
    """Take `mutex`, and return whether that worked. With `may_wait`, wait while another thread holds it."""
    if not may_wait:
        return _try(mutex, this_thread())
    if mutex[_IS_WANTED] and mutex[True] is None:
        mutex[_IS_WANTED] = False
        pause()  # or a thread that logs all the time would keep the others out
    return _AFTER_TRY[_try(mutex, this_thread())](mutex)
