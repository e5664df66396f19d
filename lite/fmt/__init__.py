"""C's printf into a buffer that the caller owns, with no heap."""

from lite._base.compat import const
from lite._base.missing import MISSING
from lite.fmt._printer import BAD_FORMAT, borrow

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any


def format_into(
    buffer: "bytearray | memoryview",
    fmt: "Any",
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
    if end is None or end > len(buffer):
        end = len(buffer)
    if not 0 <= start <= end:
        raise IndexError("start out of range")
    if start < end:
        buffer[start] |= 0  # viper would write even to bytes: let Python refuse them first
    printer = borrow(buffer, start, end, 0)
    try:
        printer.format(fmt, a, b, c, d, e, f, rest)
        problem = printer.problem
        if type(problem) is str:
            problem = (ValueError if problem is BAD_FORMAT else TypeError)("%s in %r" % (problem, fmt))
        if problem:
            raise problem
        return printer.finish(start) if mark else printer.pos
    finally:
        printer.release()
