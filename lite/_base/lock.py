"""Locks that are only ever tried, so that an interrupt handler cannot deadlock on one."""

from lite._base.compat import const
from lite._base.config import NO_THREADS

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    __all__ = ["Lock"]

try:
    if NO_THREADS:
        raise ImportError
    from _thread import allocate_lock as Lock
except ImportError:

    class Lock:  # type: ignore[no-redef]
        """Without threads a flag is enough: an interrupt ends before the code it interrupted goes on."""

        free: bool

        def acquire(self, wait: int) -> bool:
            free = self.free
            self.free = False
            return free

        def release(self) -> None:
            self.free = True

        __init__ = release
