"""What it takes to store packed numbers. A Window loads it, and so does the first Vector with a typecode."""

from array import array

from lite._base.arguments import refuse
from lite._base.compat import MICROPYTHON, const

if MICROPYTHON:
    from uctypes import addressof, bytearray_at

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, Iterator

    # The bytes in an element; the least and the greatest finite one; `check`; `allocate`.
    _Packing = tuple[int, tuple[float, float], Callable[[Any], Any], Callable[[int], tuple[Any, bytearray]]]

# The largest doubles that "f" and "d" store as finite. As bytes: boards parse float literals inexactly.
_FLOAT_BOUNDS = const(b"\xff\xff\xff\xef\xff\xff\xef\x47\xff\xff\xff\xff\xff\xff\xef\x7f")
_INFINITIES = float("inf"), -float("inf")

_shared: "dict[str, _Packing]" = {}  # by typecode


class _Blanks:
    """A length and no items. MicroPython makes an array that long from it, with no pass and no copy."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> "Iterator[int]":
        return iter(())


def packing(typecode: str) -> "_Packing":
    """What all containers of `typecode` share."""
    if typecode not in list("bBhHiIlLqQfd"):
        refuse(ValueError, "unknown typecode", repr(typecode))
    if typecode in _shared:
        return _shared[typecode]
    probe: "array[Any]" = array(typecode, [0])
    width = len(bytes(probe))
    if typecode in "fd":
        high = array("d", _FLOAT_BOUNDS)[typecode == "d"]
        low = -high
    else:
        span = 1 << (8 * width)
        low = -span // 2 if typecode.islower() else 0
        high = low + span - 1

    problem = "value does not fit typecode %r" % typecode

    # Calling a closure allocates if it has more than five arguments and captured names.
    def check(value: float) -> float:
        """Return `value` if it fits. A board would wrap it silently."""
        try:
            # With single floats, a huge int equals infinity.
            if (value < low or value > high) and (type(value) is int or value not in _INFINITIES):
                refuse(OverflowError, problem, value)
            probe[0] = value
        except TypeError:
            refuse(TypeError, problem, value)
        return value

    def allocate(count: int) -> "tuple[array[Any], Any]":
        """An array, and its bytes. Numbers move as bytes, since reading a float or a big int allocates."""
        if MICROPYTHON:
            data = array(typecode, _Blanks(count))
            return data, bytearray_at(addressof(data), count * width)
        else:
            data = array(typecode, bytes(count * width))
            return data, memoryview(data).cast("B")

    return _shared.setdefault(typecode, (width, (low, high), check, allocate))
