"""C's printf into a buffer that the caller owns, with no heap."""

from builtins import bytearray, len, min, type  # a global is found many times sooner than a built-in

from lite._base.ascii import CONTINUATION
from lite._base.buffers import holds_bytes
from lite._base.compat import const
from lite._base.integers import as_int
from lite._base.missing import MISSING
from lite._base.printf.loops import WHOLE
from lite._base.printf.printer import printf
from lite._base.printf.spec import BAD_FORMAT
from lite.fmt._cursor import VALUES, Cursor
from lite.fmt._lock import RELEASE_IF

_MARK_SIZE = const(3)  # of `...`

_pool = [Cursor(), Cursor()]  # for the program and for an interrupt. It grows if all are in use


def _finish(cursor: Cursor, fmt: object, start: int, mark: bool) -> int:
    """Raise the printer's problem, or mark a cut. Return where the text ends."""
    problem = cursor._out._problem
    if isinstance(problem, str):
        problem = (ValueError if problem == BAD_FORMAT else TypeError)("%s in %r" % (problem, fmt))
    if problem is not None:
        raise problem
    if not mark or cursor._pos <= cursor._end:
        return cursor._pos
    pos = max(start, cursor._end - _MARK_SIZE)
    while pos > start and cursor._data[pos] >> 6 == CONTINUATION:
        pos -= 1
    cursor._pos = pos
    cursor.write(b"...")
    return min(cursor._pos, cursor._end)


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
    if type(buffer) is not bytearray and not holds_bytes(buffer, start):
        raise TypeError("buffer must hold unsigned bytes, unlike this %s" % type(buffer).__name__)
    end = len(buffer) if end is None else min(as_int(end, "end"), len(buffer))
    if not 0 <= start <= end:
        raise IndexError("start out of range")

    for cursor in _pool:
        held = False
        try:
            held = cursor._lock.acquire(0)
            if held:
                cursor._data, cursor._pos, cursor._end = buffer, start, end
                values = cursor._values
                values[0], values[1], values[2] = a, b, c
                values[3], values[4], values[5] = d, e, f
                out = cursor._out
                out._room, out._problem = WHOLE, None
                printf(out, fmt, values[:VALUES] + list(rest) + [MISSING] if rest else values, 0)
                end = _finish(cursor, fmt, start, mark)

                # Let go of the caller's objects.
                values[0] = values[1] = values[2] = values[3] = values[4] = values[5] = None
                cursor._data = out._values = None
                break
        finally:
            RELEASE_IF[held](cursor._lock)
        if cursor is _pool[-1]:
            _pool.append(Cursor())
    return end
