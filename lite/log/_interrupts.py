"""Tell interrupts from the program, run their work later, and keep that work from starving the program.

The firmware does not say whether an interrupt is running, but its scheduler shows it. A callback that the
program schedules runs at the next jump. One that an interrupt schedules waits until the interrupt is over.

Logging on behalf of interrupts runs up a debt of time, which the program pays off by running. Once the debt
reaches its limit there is a *rest*, during which the records of interrupts are dropped and counted.
"""

from builtins import max, min  # a global is found many times sooner than a built-in

from lite._base.clock import ticks_ms, ticks_us
from lite._base.compat import MICROPYTHON, const
from lite._base.levels import TICKS_MASK
from lite.log._mutex import IS_HOSTED, THREADS, callback_thread, heap_is_locked, this_thread

if MICROPYTHON:
    from micropython import heap_lock, heap_unlock, schedule

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Who makes a log call.
PROGRAM = const(0)
SOFT_INTERRUPT = const(1)  # or any scheduled callback. Most calls are not checked, and pass for the program's
HARD_INTERRUPT = const(2)
OVERLOAD = const(3)  # an interrupt whose record must be dropped

_CHECK_EVERY = const(32)  # calls with the heap unlocked
_CHECK_HARD_EVERY = const(8)  # calls to a ring with the heap locked, once one was a hard interrupt's
_DEBT_LIMIT = const(200000)  # us, and the length of a rest
_STARVED = const(100)  # ms for which the callback has waited
_OVERDUE = const(2000)  # ms, after which a callback is taken to have failed for lack of stack

# How much an interrupt's time counts, in halves. A hard one may have two thirds of all time. A soft one gets
# less, as it swallows Ctrl-C. While the callback is starved, the handler's own work may be taking the rest.
_HARD_WEIGHT = const(3)
_SOFT_WEIGHT = const(5)
_STARVED_WEIGHT = const(8)

jobs: "list[tuple[Callable[[Any], object], object]]" = []  # for the callback: functions, with their argument

_scheduled_at: "int | None" = None  # ms, while the callback waits
_scheduler_thread = this_thread()  # where it last ran
_calls_to_check = _hard_calls_to_check = 0
_ctrl_c_at: "int | None" = None  # ms: when the callback caught a Ctrl-C that it could not pass on

_debt = _debt_at = 0  # us, and when that was reckoned
_rest_began: "int | None" = None  # us
_drops_soft = False  # whether callbacks came and went, or piled up, in this rest. A long one is no overload


def charge(start: int, caller: int) -> None:
    """Add the time since `start`, in us, to the debt, which shrinks by all the time that passes."""
    global _debt, _debt_at, _rest_began
    weight = _SOFT_WEIGHT if caller == SOFT_INTERRUPT else _HARD_WEIGHT
    now = ticks_us()
    since = _scheduled_at
    if since is not None and (ticks_ms() - since) & TICKS_MASK > _STARVED:
        weight = _STARVED_WEIGHT
    spent = min((now - start) & TICKS_MASK, _DEBT_LIMIT)
    debt = _debt + spent * weight // 2 - ((now - _debt_at) & TICKS_MASK)
    _debt, _debt_at = min(max(debt, spent), _DEBT_LIMIT), now
    if _debt == _DEBT_LIMIT and _rest_began is None:
        _rest_began = now


def is_resting() -> bool:
    global _drops_soft, _rest_began
    began = _rest_began
    if began is not None and (ticks_us() - began) & TICKS_MASK < _DEBT_LIMIT:
        return True
    _rest_began, _drops_soft = None, False
    return False


def _on_schedule(_: object) -> None:
    global _calls_to_check, _ctrl_c_at, _drops_soft, _scheduled_at, _scheduler_thread
    try:
        _scheduled_at = None
        _scheduler_thread = this_thread()
        if _drops_soft and is_resting():  # the last callback has left nothing to do
            return
        _drops_soft = _rest_began is not None
        callback_thread[0] = _scheduler_thread
        for job, argument in jobs:
            job(argument)
        return  # here, since the jump out of a `try` is past its handler
    except KeyboardInterrupt:  # which the scheduler would only print
        try:
            from lite.log._terminal import press_ctrl_c

            return press_ctrl_c()
        except Exception:  # there is no way, or no heap, so the program's next log call raises it
            _ctrl_c_at, _calls_to_check = ticks_ms(), 0
    except Exception:  # no stack: the records wait for the next log call
        pass
    finally:
        callback_thread[0] = None


def wake() -> bool:
    """Have the jobs run as soon as no interrupt is running. Return whether one is."""
    global _drops_soft, _scheduled_at
    since = _scheduled_at
    if since is None or (ticks_ms() - since) & TICKS_MASK > _OVERDUE:
        try:
            _scheduled_at = ticks_ms()
            schedule(_on_schedule, None)  # the program runs it at the jump that ends this `try`
        except RuntimeError:  # the scheduler is full
            _scheduled_at, _drops_soft = None, _rest_began is not None
            return True
    return _scheduled_at is not None


if THREADS:

    def _is_scheduler_thread(is_locked: bool) -> bool:
        """With no GIL, callbacks run in one thread only, and every other one would pass for an interrupt."""
        thread = this_thread()
        if IS_HOSTED:  # which has no timers to overload it, and where the thread may be unknown
            return is_locked and (not thread or thread == _scheduler_thread)
        return thread == _scheduler_thread


def find_caller(owners: int) -> int:
    """PROGRAM, SOFT_INTERRUPT, HARD_INTERRUPT or OVERLOAD, at a channel with these `owners`."""
    global _calls_to_check, _ctrl_c_at, _hard_calls_to_check
    if not MICROPYTHON:
        return PROGRAM
    if IS_HOSTED:
        is_locked = heap_is_locked()
    else:  # the same, with no call
        heap_lock()
        is_locked = heap_unlock() > 0
    verdict = HARD_INTERRUPT if is_locked else SOFT_INTERRUPT
    if _rest_began is not None:
        if is_resting() and (is_locked or _drops_soft):
            verdict = OVERLOAD
    elif not is_locked:
        if _calls_to_check > 0:
            _calls_to_check -= 1
            return PROGRAM
    elif owners == HARD_INTERRUPT and _hard_calls_to_check > 0:  # a mistake is harmless here
        _hard_calls_to_check -= 1
        return HARD_INTERRUPT
    if ((is_locked and not IS_HOSTED) or not THREADS or _is_scheduler_thread(is_locked)) and wake():
        if is_locked:
            _hard_calls_to_check = _CHECK_HARD_EVERY
        return verdict
    _calls_to_check = _CHECK_EVERY
    since, _ctrl_c_at = _ctrl_c_at, None
    if since is not None and (ticks_ms() - since) & TICKS_MASK < _OVERDUE:
        raise KeyboardInterrupt
    return PROGRAM
