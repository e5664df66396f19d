"""A logger that never raises, and that an interrupt may use.

A `log_small` bundle puts the source of `small` in the place of `_logger`.
"""

from lite._base.compat import const
from lite._base.config import NO_THREADS
from lite._base.levels import DEBUG as DEBUG
from lite._base.levels import ERROR as ERROR
from lite._base.levels import INFO as INFO
from lite._base.levels import TRACE as TRACE
from lite._base.levels import WARNING as WARNING
from lite.log._logger import Logger as Logger

_PATIENCE = const(5000)  # ms for another thread's import


def get_logger(name: "str | None" = None) -> Logger:
    """The shared logger of this name, which follows the root's level and sinks until given its own.

    With no name, the root.
    """
    from lite.log._shared import get

    return get(name)


try:
    if NO_THREADS:
        raise ImportError
    from _thread import allocate_lock
    from time import sleep_ms  # CPython has none, and its imports wait by themselves
except ImportError:
    pass
else:
    _import_and_get = get_logger
    _first_call = allocate_lock()
    _is_imported = False

    def get_logger(name: "str | None" = None) -> Logger:
        """The shared logger of this name, or with no name the root."""
        global _is_imported
        # MicroPython would give a second thread a module that is half loaded. Waiting on the lock itself
        # would hang a soft interrupt.
        if not (_is_imported or _first_call.acquire(0)):
            for _ in range(_PATIENCE):
                if _is_imported:
                    break
                sleep_ms(1)
        log = _import_and_get(name)
        _is_imported = True
        return log
