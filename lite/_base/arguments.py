"""How the containers check a size or an index, and say what was wrong with it."""

from builtins import int, isinstance  # A board finds a global many times sooner.

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import NoReturn

INTEGERS = int, bool  # on MicroPython, a bool is not an int


def refuse(kind: "type[Exception]", problem: str, culprit: object) -> "NoReturn":
    """Raise `kind`, naming the value at fault or, for a TypeError, its type."""
    try:
        problem = "%s (got %s)" % (problem, type(culprit).__name__ if kind is TypeError else culprit)
    except MemoryError:  # The heap is locked, and the error must keep its type.
        pass
    raise kind(problem)


def checked_int(value: object) -> int:
    """`value`, which must be an integer."""
    if isinstance(value, int):
        return value
    if not (isinstance(value, bool) if MICROPYTHON else hasattr(value, "__index__")):  # NumPy's, too
        refuse(TypeError, "need an int", value)
    return int(value)  # type: ignore[call-overload, no-any-return]


def checked_size(count: object) -> int:
    """`count`, which must be an integer and not negative."""
    count = checked_int(count)
    if count < 0:
        refuse(ValueError, "negative size", count)
    return count


def checked_index(index: object, size: int, or_end: bool = False) -> int:
    """`index` into `size` elements, counted from the front. With `or_end`, it may be `size`."""
    index = checked_int(index)
    if not -size <= index < size + or_end:
        refuse(IndexError, "index out of range", index)
    return index + size if index < 0 else index
