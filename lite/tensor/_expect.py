"""How this package refuses bad input. Sharing one message keeps each check to a few bytes."""

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, NoReturn, Sequence

MAX_RANK = const(64)

# Types go by their names, since a board may have no `complex` and `array` need not be loaded.
NUMBERS = "bool", "int", "float", "complex"
ROWS = "list", "tuple", "range", "array"


def refuse(what: str, value: object) -> "NoReturn":
    """Raise ValueError: `what` was expected, and `value` came."""
    raise ValueError("expected %s, got %s" % (what, value))


def expect(condition: object, what: str, value: object) -> None:
    """`refuse`, unless the condition holds."""
    if not condition:
        refuse(what, value)


def integer(value: "Any", name: str) -> int:
    """`value` as an int, or TypeError. `int` alone would take a float, and `isinstance` refuse NumPy's."""
    if not isinstance(value, int) and (MICROPYTHON or not hasattr(value, "__index__")):
        raise TypeError("expected an int %s, got %r" % (name, value))
    return int(value)


def count_of(shape: "Sequence[int]") -> int:
    """How many elements `shape` holds."""
    count = 1
    for length in shape:
        if type(length) is not int or length < 0:
            refuse("non-negative int dimensions", shape)
        count *= length
    return count
