"""Tell interrupts from the program, run their work later, and keep that work from starving the program.

The firmware does not say whether an interrupt is running, but its scheduler shows it. A callback that the
program schedules runs at the next jump. One that an interrupt schedules waits until the interrupt is over.

Logging on behalf of interrupts runs up a debt of time, which the program pays off by running. Once the debt
reaches its limit there is a *rest*, during which the records of interrupts are dropped and counted.
"""

from lite._base.clock import ticks_ms, ticks_us
from lite._base.compat import MICROPYTHON, const
from lite._base.levels import TICKS_MASK
from lite.log._mutex import IS_HOSTED, THREADS, heap_is_locked, this_thread

if MICROPYTHON:
    import micropython

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable

# Who makes a log call.
PROGRAM = const(0)
SOFT_INTERRUPT = const(1)  # or any scheduled callback. Most calls are not checked, and pass for the program's
HARD_INTERRUPT = const(2)

_CHECK_EVERY = const(32)  # calls with the heap unlocked
_DEBT_LIMIT = const(200000)  # us, and the length of a rest
_OVERDUE = const(2000)  # ms, after which a callback is taken to have failed for lack of stack

jobs: "list[Callable[[], object]]" = []  # what the scheduled callback does

_is_scheduled = False
_scheduled_at = 0  # ms
_scheduler_thread = this_thread()  # where the callback last ran
_calls_to_check = 0
_ctrl_c_at: "int | None" = None  # ms: when the callback caught a Ctrl-C that it could not pass on

_debt = _debt_at = 0  # us, and when that was reckoned
_rest_began: "int | None" = None  # us
_drops_soft = False  # whether callbacks came and went in this rest. One long callback is no overload


def charge(start: int) -> None:
    """Add the time since `start`, in us, to the debt. It grows while that is over half of all time."""
    global _debt, _debt_at, _rest_began
    spent = min((ticks_us() - start) & TICKS_MASK, _DEBT_LIMIT)
    _debt = max(spent, _debt + 2 * spent - ((ticks_us() - _debt_at) & TICKS_MASK))
    _debt_at = ticks_us()
    if _debt >= _DEBT_LIMIT:
        _debt = _DEBT_LIMIT
        if _rest_began is None:
            _rest_began = _debt_at


def is_resting() -> bool:
    global _drops_soft, _rest_began
    began = _rest_began
    if began is None:
        return False
    if (ticks_us() - began) & TICKS_MASK < _DEBT_LIMIT:
        return True
    _rest_began, _drops_soft = None, False
    return False


def must_drop(caller: int) -> bool:
    """Whether an interrupt's record must go, so that the program can run."""
    return is_resting() and (caller == HARD_INTERRUPT or _drops_soft)


def pass_on_ctrl_c() -> None:
    """Have the program get a Ctrl-C that struck in a callback, where the scheduler would only print it."""
    global _calls_to_check, _ctrl_c_at
    try:
        from lite.log._terminal import press_ctrl_c

        return press_ctrl_c()
    except Exception:  # there is no way, or no heap, so the program's next log call raises it
        _ctrl_c_at, _calls_to_check = ticks_ms(), 0


def _on_schedule(_: object) -> None:
    global _drops_soft, _is_scheduled, _scheduler_thread
    try:
        _is_scheduled = False
        _scheduler_thread = this_thread()
        _drops_soft = is_resting()
        for job in jobs:
            job()
        return  # here, since the jump out of a `try` is past its handler
    except KeyboardInterrupt:
        return pass_on_ctrl_c()
    except Exception:  # no stack: the records wait for the next log call
        return


def wake() -> bool:
    """Have the jobs run as soon as no interrupt is running. Return whether one is."""
    global _is_scheduled, _scheduled_at
    if _is_scheduled and (ticks_ms() - _scheduled_at) & TICKS_MASK < _OVERDUE:
        return True
    try:
        _is_scheduled, _scheduled_at = True, ticks_ms()
        micropython.schedule(_on_schedule, None)  # the program runs it at the jump that ends this `try`
    except Exception as error:  # the scheduler is full, or the firmware has none
        _is_scheduled = False
        return isinstance(error, RuntimeError)
    return _is_scheduled


def find_caller() -> int:
    """PROGRAM, SOFT_INTERRUPT or HARD_INTERRUPT."""
    global _calls_to_check, _ctrl_c_at
    if not MICROPYTHON:
        return PROGRAM
    if heap_is_locked():
        if IS_HOSTED and this_thread() and this_thread() != _scheduler_thread:
            return PROGRAM
        if wake():
            return HARD_INTERRUPT
    elif _calls_to_check and _rest_began is None:
        _calls_to_check -= 1
        return PROGRAM
    elif not IS_HOSTED and (not THREADS or this_thread() == _scheduler_thread) and wake():
        return SOFT_INTERRUPT
    _calls_to_check = _CHECK_EVERY
    if _ctrl_c_at is not None:
        is_recent = (ticks_ms() - _ctrl_c_at) & TICKS_MASK < _OVERDUE
        _ctrl_c_at = None
        if is_recent:
            raise KeyboardInterrupt
    return PROGRAM
