"""What a Vector needs to store packed numbers. The first Vector with a typecode loads it."""

from array import array

from lite._base.compat import MICROPYTHON, const

if MICROPYTHON:
    from uctypes import addressof, bytearray_at

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

# The largest doubles that "f" and "d" store as finite. As bytes: boards parse float literals inexactly.
_FLOAT_BOUNDS = const(b"\xff\xff\xff\xef\xff\xff\xef\x47\xff\xff\xff\xff\xff\xff\xef\x7f")
_INFINITIES = float("inf"), -float("inf")

_shared: "dict[str, tuple[int, Any, Any]]" = {}  # by typecode


class _Blanks:
    """A length and no items. MicroPython makes an array that long from it, with no pass and no copy."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> "Any":
        return iter(())


def describe(typecode: str) -> "tuple[int, Any, Any]":
    """The `_width`, `_check` and `_alloc` that all Vectors of `typecode` share."""
    if typecode in _shared:
        return _shared[typecode]
    if typecode not in list("bBhHiIlLqQfd"):
        raise ValueError("unknown typecode %r" % (typecode,))
    probe: "Any" = array(typecode, [0])
    width = len(bytes(probe))
    if typecode in "fd":
        high = array("d", _FLOAT_BOUNDS)[typecode == "d"]
        low = -high
    else:
        span = 1 << 8 * width
        low = -span // 2 if typecode.islower() else 0
        high = low + span - 1

    message = "value does not fit typecode %r" % typecode  # made now, so that raising needs no heap

    # Calling a closure allocates if it has more than five arguments and captured names.
    def check(value: "Any") -> "Any":
        # A board would wrap it silently. With single floats, a huge int even equals infinity.
        if (value < low or value > high) and (type(value) is int or value not in _INFINITIES):
            raise OverflowError(message)
        probe[0] = value  # TypeError for the wrong kind of number
        return value

    def alloc(count: int) -> "tuple[Any, Any]":
        if MICROPYTHON:
            data = array(typecode, _Blanks(count))
            return data, bytearray_at(addressof(data), count * width)
        else:
            data = array(typecode, bytes(count * width))
            return data, memoryview(data).cast("B")

    return _shared.setdefault(typecode, (width, check, alloc))
