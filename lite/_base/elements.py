"""What the containers share: the checks of a size, an index and a number, and packed storage."""

from array import array
from builtins import int, isinstance  # A board finds a global many times sooner.

from lite._base.compat import MICROPYTHON, const

if MICROPYTHON:
    from uctypes import addressof, bytearray_at

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, NoReturn

INTEGERS = int, bool  # on MicroPython, a bool is not an int

# The largest doubles that "f" and "d" store as finite. As bytes: boards parse float literals inexactly.
_FLOAT_BOUNDS = const(b"\xff\xff\xff\xef\xff\xff\xef\x47\xff\xff\xff\xff\xff\xff\xef\x7f")
_INFINITIES = float("inf"), float("-inf")


def refuse(kind: "type[Exception]", problem: str, value: object) -> "NoReturn":
    """Raise `kind`, naming the value at fault or, for a TypeError, its type."""
    try:
        problem = "%s (got %s)" % (problem, type(value).__name__ if kind is TypeError else value)
    except MemoryError:  # The heap is locked, and the error must keep its type.
        pass
    raise kind(problem)


def checked_int(value: object) -> int:
    """`value`, which must be an integer."""
    if isinstance(value, int):
        return value
    is_integer = isinstance(value, bool) if MICROPYTHON else hasattr(value, "__index__")  # NumPy's, too
    if not is_integer:
        refuse(TypeError, "need an int", value)
    return int(value)  # type: ignore[call-overload, no-any-return]


def checked_size(count: object) -> int:
    """`count`, which must be an integer and not negative."""
    count = checked_int(count)
    if count < 0:
        refuse(ValueError, "negative size", count)
    return count


def checked_index(index: object, size: int, allow_end: bool = False) -> int:
    """`index` into `size` elements, counted from the front. With `allow_end`, it may be `size`."""
    index = checked_int(index)
    if not (-size <= index < size or (allow_end and index == size)):
        refuse(IndexError, "index out of range", index)
    return index + size if index < 0 else index


def set_typecode(owner: "Any", typecode: str) -> None:
    """Give a container its `typecode`, and the `_width`, `_bounds` and `_probe` that go with that."""
    if typecode not in list("bBhHiIlLqQfd"):
        refuse(ValueError, "unknown typecode", repr(typecode))
    owner.typecode = typecode
    owner._probe = array(typecode, [0])
    owner._width = width = len(bytes(owner._probe))
    if typecode in "fd":
        high = array("d", _FLOAT_BOUNDS)[0 if typecode == "f" else 1]
        owner._bounds = -high, high
    else:
        count = 1 << (8 * width)  # of values
        low = -count // 2 if typecode.islower() else 0
        owner._bounds = low, low + count - 1


def checked_number(owner: "Any", value: "Any") -> "Any":
    """`value`, which must fit the typecode of `owner`. A board would wrap it silently."""
    low, high = owner._bounds
    try:
        is_outside = value < low or value > high  # which NaN is not
        # An infinity fits. With single floats a huge int equals one, and must not pass for it.
        if not is_outside or (type(value) is not int and value in _INFINITIES):
            owner._probe[0] = value
            return value
        kind: "type[Exception]" = OverflowError
    except TypeError:
        kind = TypeError
    problem = "value does not fit typecode %r"
    try:
        problem %= owner.typecode
    except MemoryError:
        pass
    refuse(kind, problem, value)


class _LengthOnly(list):  # type: ignore[type-arg]
    """A list that claims `size` items and has none. MicroPython allocates an array that long for it."""

    size: int

    def __len__(self) -> int:
        return self.size


def allocate(owner: "Any", count: int) -> "tuple[Any, Any]":
    """A new array of `count` items of the typecode of `owner`, and a view of its bytes."""
    if MICROPYTHON:
        items = _LengthOnly()
        items.size = count
        data = array(owner.typecode, items)
        return data, bytearray_at(addressof(data), count * owner._width)
    else:
        data = array(owner.typecode, bytes(count * owner._width))
        return data, memoryview(data).cast("B")
