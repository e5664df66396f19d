"""C's printf into a buffer that the caller owns, with no heap."""

from builtins import bytearray, len, min, type  # a global is found many times sooner than a built-in
from io import IOBase

from lite._base.ascii import CONTINUATION
from lite._base.buffers import holds_bytes
from lite._base.compat import const
from lite._base.integers import as_int
from lite._base.lock import RELEASE_IF, Lock
from lite._base.loops import copy
from lite._base.missing import MISSING
from lite._base.printf.loops import NOTHING, WHOLE
from lite._base.printf.printer import Printer, printf
from lite._base.printf.spec import BAD_FORMAT

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_VALUES = const(6)  # that a call can pass without the heap
_MARK = const(b"...")


class _Cursor(IOBase):
    """What one call needs: its printer, its values, and a stream into `buffer[pos:end]`.

    The stream takes all that it is given. `pos` goes on counting past `end`.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.printer = Printer(self, NOTHING)
        self.values: "list[object]" = [MISSING] * (_VALUES + 1)
        self.buffer: "Any" = None
        self.pos = self.end = 0

    # @micropython.native
    def write(self, data: "Any") -> int:
        count = len(data)
        room = self.end - self.pos
        copy(self.buffer, self.pos, data, 0, count if count < room else room)
        self.pos += count
        return count


_pool = [_Cursor(), _Cursor()]  # for the program and for an interrupt. It grows if all are in use


def _checked_end(buffer: "Any", start: int, end: "int | None") -> int:
    """Where the text must end in `buffer`. Refuse a buffer or bounds that will not do."""
    if type(buffer) is not bytearray and not holds_bytes(buffer, start):
        raise TypeError("buffer must hold unsigned bytes, unlike this %s" % type(buffer).__name__)
    end = len(buffer) if end is None else min(as_int(end, "end"), len(buffer))
    if not 0 <= start <= end:
        raise IndexError("start out of range")
    return end


def _error(problem: "str | Exception", fmt: object) -> Exception:
    """What to raise for a printer's problem."""
    if isinstance(problem, Exception):
        return problem
    kind = ValueError if problem == BAD_FORMAT else TypeError
    return kind("%s in %r" % (problem, fmt))


def _cut(buffer: "Any", start: int, end: int) -> int:
    """End the text from `start` on, which did not fit, in `...`. Return where it then ends."""
    pos = max(start, end - len(_MARK))
    while pos > start and buffer[pos] >> 6 == CONTINUATION:
        pos -= 1
    return copy(buffer, pos, _MARK, 0, min(len(_MARK), end - pos))  # type: ignore[arg-type]


def _forget(cursor: _Cursor) -> None:
    """Let go of the caller's objects."""
    values = cursor.values
    values[0] = values[1] = values[2] = values[3] = values[4] = values[5] = MISSING
    cursor.buffer = cursor.printer._values = cursor.printer._problem = None


def format_into(
    buffer: "bytearray | memoryview",
    fmt: object,
    a: object = MISSING,
    b: object = MISSING,
    c: object = MISSING,
    d: object = MISSING,
    e: object = MISSING,
    f: object = MISSING,
    *rest: object,
    start: int = 0,
    end: "int | None" = None,
    mark: bool = True,
) -> int:
    """Write `fmt % values` into `buffer[start:end]` and return where the text ends.

    Text that does not fit ends in `...`. With `mark=False` it is left unmarked, and the result is
    where the whole text would end, as from C's `snprintf`.
    A bad format is a ValueError, and values that do not suit it are a TypeError.
    """
    start = as_int(start, "start")
    end = _checked_end(buffer, start, end)
    for cursor in _pool:
        held = False
        try:
            held = cursor.lock.acquire(0)
            if held:
                cursor.buffer, cursor.pos, cursor.end = buffer, start, end
                values = cursor.values
                values[0], values[1], values[2] = a, b, c
                values[3], values[4], values[5] = d, e, f
                if rest:
                    values = values[:_VALUES] + list(rest) + [MISSING]
                out = cursor.printer
                out._room = WHOLE
                out._problem = None
                printf(out, fmt, values, 0)
                pos, problem = cursor.pos, out._problem
                _forget(cursor)
                break
        finally:
            RELEASE_IF[held](cursor.lock)
        if cursor is _pool[-1]:
            _pool.append(_Cursor())
    if problem is not None:
        raise _error(problem, fmt)
    return _cut(buffer, start, end) if mark and pos > end else pos
