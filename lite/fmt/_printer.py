"""The state of one formatting call, and a pool of such states, so that a call needs no heap."""

from builtins import bytearray, bytes, float, hasattr, int, memoryview, str, type  # see `_text`
from io import BytesIO

from lite._base.ascii import LOWER_R
from lite._base.compat import MICROPYTHON, const
from lite._base.config import SINGLE_FLOATS
from lite._base.digits import DOUBLE, SINGLE, SINGLE_WORK_SIZE, WORK_SIZE
from lite._base.lock import RELEASE_IF, Lock
from lite._base.missing import MISSING
from lite.fmt._text import WINDOW, WINDOW_SIZE, put_text, put_window

FLOAT_SIZE = SINGLE if SINGLE_FLOATS or not float("1e-60") else DOUBLE
FLOAT_FORMAT = "<d" if FLOAT_SIZE == DOUBLE else "<f"
_WORK_SIZE = WORK_SIZE if FLOAT_SIZE == DOUBLE else SINGLE_WORK_SIZE

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

VALUES = const(6)  # that a call can pass without the heap
UNCOUNTED = const(-1)  # as `room`: counting down, it never reaches 0


# @micropython.native
def kind_of(value: "Any") -> type:
    """The type of `value`, where bytes stands for all bytes-likes.

    A span stands for a value of its `_kind` (str, bytes or float), which is `_data[_start:_size]`.
    Only its class tells a span: any object may have a `_kind`, or a `__getattr__` that makes one up.
    """
    kind = type(value)
    if kind is int or kind is str or kind is float:
        return kind
    if hasattr(kind, "_is_span"):
        return value._kind  # type: ignore[no-any-return]
    return bytes if kind is bytearray or (kind is memoryview and getattr(value, "itemsize", 1) == 1) else kind


class Printer:
    """Where text goes, what is left to format, and scratch. The functions of this package act on one.

    Nothing raises for a bad format, as raising needs the heap: the text says what was wrong, and
    `problem` keeps that phrase, or the exception that a value raised, for a caller who cares.
    """

    data: bytearray
    end: int
    escape: int  # see `_text`
    room: int  # characters that the field may still take
    at: int  # in the format's window
    rest: "tuple[object, ...]"  # values after the first six
    taken: int  # how many values the format has used
    problem: "str | Exception | None"

    def __init__(self, _blank: "Any" = None) -> None:
        self.lock = Lock()
        self.values: "list[object]" = [MISSING] * VALUES
        self.stream = BytesIO(WINDOW if MICROPYTHON else b"")
        self.window = bytearray(WINDOW_SIZE)  # on the format
        self.work = bytearray(_WORK_SIZE)  # a value's digits, or a window on it
        # Adding an attribute allocates, so all exist from the start.
        self.data = self.end = self.escape = self.room = _blank
        self.at = self.rest = self.taken = self.problem = _blank

    def put_object(self, pos: int, value: "Any", conv: int = 0) -> int:
        """Write `str(value)`; with the letter `r`, its `repr`; or with another, the magnitude of any int."""
        try:
            if conv:
                value = repr(value) if conv == LOWER_R else ("{:%c}" % conv).format(abs(value))
            elif MICROPYTHON:  # unlike `str`, this needs no heap for a short text of the built-in types
                stream = self.stream
                stream.seek(0)
                print(value, end="", file=stream)
                if (size := stream.tell()) <= WINDOW:
                    stream.seek(0)
                    stream.readinto(self.work)
                    return put_window(self, pos, self.work, 0, size)
                value = stream.getvalue()[:size]
                self.stream = BytesIO(WINDOW)
            else:
                value = str(value)
            return put_text(self, pos, value)
        except Exception as error:
            return self.fail(pos, error)

    def fail(self, pos: int, error: Exception) -> int:
        """Write the mark of a value that raised."""
        self.room, self.problem = UNCOUNTED, self.problem or error
        return put_text(self, put_text(self, put_text(self, pos, "<failed: "), type(error).__name__), ">")

    if not MICROPYTHON:

        def encoded(self, text: "Any") -> "bytes | memoryview":
            """The bytes of a str or a bytes-like. A long str is encoded once, not for each window."""
            if not isinstance(text, str):
                view = memoryview(text)
                return view.cast("B") if view.c_contiguous else bytes(view)
            if text is not getattr(self, "_text", None):
                self._text, self._bytes = text, text.encode("utf-8", "backslashreplace")
            return self._bytes


_pool = [Printer(), Printer()]  # for the program and for an interrupt


# @micropython.native
def borrow(data: bytearray, end: int, escape: int) -> Printer:
    """A Printer aimed at `data[:end]`, until its lock is released. The pool grows if all are in use."""
    for printer in _pool:
        held = False
        try:
            held = printer.lock.acquire(0)
            if held:
                printer.data, printer.end, printer.escape = data, end, escape
                printer.room, printer.problem = UNCOUNTED, None
                return printer
        except KeyboardInterrupt:  # at that `if`
            RELEASE_IF[held](printer.lock)
            raise KeyboardInterrupt  # machine code has no bare `raise`
    _pool.append(Printer())
    return borrow(data, end, escape)
