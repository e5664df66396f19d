"""The names that every firmware has, and those of them that can stand in for a private name.

Such a name takes one byte of a `.mpy` file, where any other takes its length and two, and none of the heap.
"""

from __future__ import annotations

import re
from typing import Union

Name = Union[str, int]  # an int is the number of a firmware's name that is of no interest here

# By the numbers that version 6 of the format gives them.
FIRMWARE = {
    8: "_",
    9: "__call__",
    11: "__delitem__",
    12: "__enter__",
    13: "__exit__",
    15: "__getitem__",
    16: "__hash__",
    18: "__int__",
    19: "__iter__",
    20: "__len__",
    21: "__main__",
    24: "__new__",
    25: "__next__",
    27: "__repr__",
    28: "__setitem__",
    29: "__str__",
    30: "ArithmeticError",
    31: "AssertionError",
    32: "AttributeError",
    34: "EOFError",
    38: "ImportError",
    39: "IndentationError",
    40: "IndexError",
    41: "KeyError",
    43: "LookupError",
    44: "MemoryError",
    45: "NameError",
    47: "NotImplementedError",
    48: "OSError",
    49: "OverflowError",
    50: "RuntimeError",
    52: "SyntaxError",
    54: "TypeError",
    55: "ValueError",
    56: "ZeroDivisionError",
}

FREE_GLOBALS = [name for name in FIRMWARE.values() if name.startswith("__")]  # which `import *` skips too
FREE_ATTRIBUTES = [name for name in FIRMWARE.values() if name.endswith("Error")]


def placeholder(number: int) -> str:
    """A name for a parameter that no call names."""
    return f"_{number}_"


def is_placeholder(name: Name) -> bool:
    return bool(re.fullmatch(r"_\d+_", str(name)))


def is_private(name: Name) -> bool:
    return isinstance(name, str) and name.startswith("_") and not name.startswith("__") and name != "_"


def is_private_global(name: Name) -> bool:
    return is_private(name) or name in FREE_GLOBALS


def is_private_attribute(name: Name) -> bool:
    return is_private(name) or name in FREE_ATTRIBUTES
