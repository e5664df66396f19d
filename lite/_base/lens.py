"""A part of a buffer, or the bytes of a str, without the heap that a slice or `encode` takes.

When MicroPython writes to a stream class written in Python, it passes `write` a bytearray that lies on the
stack and points at the caller's own bytes. A Lens is such a stream, and hands that bytearray on.
"""

from io import BytesIO, IOBase

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, TypeVar

    _Result = TypeVar("_Result")

WHOLE = const(0x3FFFFFFF)  # as a count: all that there is

if MICROPYTHON:
    from builtins import len  # A board finds a global many times sooner.

    # `write(stream, buffer, start, count)`, the one C function that all native streams share.
    _write_part = BytesIO.__dict__["write"]


class Lens(IOBase):
    """Lends views to the methods of `owner`."""

    def __init__(self, owner: object) -> None:
        self._owner = owner
        self._free = True
        self._job = self._a = self._b = self._result = None  # type: Any

    # @micropython.native
    def lend(
        self,
        job: "Callable[[Any, Any, Any, Any], _Result]",
        buffer: "Any",
        start: int,
        count: int,
        a: object = None,
        b: object = None,
    ) -> "_Result":
        """Return `job(owner, view, a, b)`, where `view` is up to `count` bytes of `buffer` from `start` on.

        The view is only valid during that call.
        """
        if not MICROPYTHON:
            view = memoryview(buffer.encode() if isinstance(buffer, str) else buffer)
            return job(self._owner, view.cast("B")[start : start + count] if view.nbytes else b"", a, b)
        free, self._free = self._free, False  # with no jump between, at which another thread could run
        if not free:
            return Lens(self._owner).lend(job, buffer, start, count, a, b)
        self._job = job
        self._a = a
        self._b = b
        try:
            if not _write_part(self, buffer, start, count):  # which does not pass on an empty part
                self.write(b"")
            result: "_Result" = self._result
            return result
        finally:
            self._a = self._b = self._result = None
            self._free = True

    def write(self, view: bytes) -> int:
        """What MicroPython calls with the view."""
        self._result = self._job(self._owner, view, self._a, self._b)
        return len(view)
