"""A lock that is only ever tried, so that an interrupt handler cannot deadlock on one.

Boards deliver Ctrl-C at a jump, so no `if` may stand between a lock and its release. Take one like this:

    held = False
    try:
        held = lock.acquire(0)
        ...
    finally:
        RELEASE_IF[held](lock)
"""

import sys

from lite._base.compat import const
from lite._base.config import NO_THREADS

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable


class Lock:
    """A flag, which is enough where code is only ever set aside at a jump or for a whole interrupt."""

    free: bool

    # @micropython.native
    def acquire(self, _wait: int) -> bool:
        free = self.free
        self.free = False
        return free

    # @micropython.native
    def release(self) -> None:
        self.free = True

    __init__ = release


try:
    if NO_THREADS:
        raise ImportError
    from _thread import allocate_lock
except ImportError:
    pass
else:
    # With a GIL, trying a real lock lets go of the GIL, which a hard interrupt must not do.
    if not (sys.platform in ("pyboard", "esp32") or getattr(sys.implementation, "_thread", 0) == "GIL"):
        Lock = allocate_lock  # type: ignore[misc]

# `callable` stands for doing nothing.
RELEASE_IF: "tuple[Callable[[Lock], object], ...]" = callable, type(Lock()).release
