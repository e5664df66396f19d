"""C's printf into a buffer that the caller owns, with no heap."""

from lite._base.buffers import holds_bytes
from lite._base.integers import as_int
from lite._base.missing import MISSING
from lite.fmt._printer import borrow
from lite.fmt._printf import BAD_FORMAT, put_format
from lite.fmt._text import NOTHING, cut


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
    printer = borrow(buffer, end, NOTHING)  # type: ignore[arg-type]
    try:
        pos = put_format(printer, start, fmt, a, b, c, d, e, f, rest)
        problem = printer.problem
        if isinstance(problem, str):
            problem = (ValueError if problem is BAD_FORMAT else TypeError)("%s in %r" % (problem, fmt))
        if problem:
            raise problem
        return cut(printer, start) if mark and pos > end else pos
    finally:
        printer.data, printer.problem = printer.work, None  # let go of the caller's
        printer.lock.release()
