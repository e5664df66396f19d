"""A part of a buffer, or the bytes of a str, without the heap that a slice or `encode` takes.

When MicroPython writes to a stream class written in Python, it passes `write` a bytearray that lies on the
stack and points at the caller's own bytes. A BufferView is such a stream. It hands that bytearray to a
callback.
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


class BufferView(IOBase):
    """Calls the methods of `owner` with a temporary view of some bytes."""

    def __init__(self, owner: object) -> None:
        self._owner = owner
        self._is_free = True
        self._callback = self._a = self._b = self._result = None  # type: Any

    # @micropython.native
    def lend(
        self,
        callback: "Callable[[Any, Any, Any, Any], _Result]",
        buffer: "Any",
        start: int,
        count: int,
        a: object = None,
        b: object = None,
    ) -> "_Result":
        """Return `callback(owner, view, a, b)`.

        `view` is up to `count` bytes of `buffer` from `start` on. It is only valid during that call.
        """
        if not MICROPYTHON:
            view = memoryview(buffer.encode() if isinstance(buffer, str) else buffer)
            part = view.cast("B")[start : start + count] if view.nbytes else b""
            return callback(self._owner, part, a, b)
        # One statement, so that there is no jump at which another thread could run.
        was_free, self._is_free = self._is_free, False
        if not was_free:
            return BufferView(self._owner).lend(callback, buffer, start, count, a, b)
        self._callback = callback
        self._a = a
        self._b = b
        try:
            if not _write_part(self, buffer, start, count):  # the firmware skips an empty write
                self.write(b"")
            result: "_Result" = self._result
            return result
        finally:
            self._a = self._b = self._result = None
            self._is_free = True

    def write(self, view: bytes) -> int:
        """Pass the view to the callback. MicroPython calls this as it would on a stream."""
        self._result = self._callback(self._owner, view, self._a, self._b)
        return len(view)
