"""How much machine code a `.mpy` holds.

Most boards load it into the heap, an Espressif chip into instruction RAM, and the unix port beside its heap.
"""

from __future__ import annotations

import io
import math
from collections.abc import Iterator

_HEAP_BLOCK = 16
_HEADER_SIZE = 4

# The number that starts a function.
_SIZE_SHIFT = 3
_HAS_CHILDREN = 4
_KIND_MASK = 3
_BYTECODE = 0  # one of those kinds

# The kinds of constant that have content.
_TEXTS = 5, 6
_NUMBERS = 7, 8, 9
_TUPLE = 10


class _Reader(io.BytesIO):
    """Steps through version 6 of the format, as MicroPython's py/persistentcode.c defines it."""

    def number(self) -> int:
        """Read a number that has seven bits to a byte, high bits first."""
        value, more = 0, 1
        while more:
            more, bits = divmod(self.read(1)[0], 128)
            value = value << 7 | bits
        return value

    def skip_name(self) -> None:
        length, is_built_in = divmod(self.number(), 2)
        if not is_built_in:
            self.read(length + 1)

    def skip_constant(self) -> None:
        kind = self.number()
        if kind == _TUPLE:
            for _ in range(self.number()):
                self.skip_constant()
        elif kind in _TEXTS:
            self.read(self.number() + 1)  # with its NUL
        elif kind in _NUMBERS:
            self.read(self.number())

    def native_sizes(self) -> Iterator[int]:
        """Yield the size of the next function, if it is native, and of the native ones within it."""
        head = self.number()
        size = head >> _SIZE_SHIFT
        has_children = head & _HAS_CHILDREN
        kind = head & _KIND_MASK
        self.read(size)
        if kind != _BYTECODE:
            self.number()  # where its prelude starts, or viper's flags
            yield size
        if has_children:
            for _ in range(self.number()):
                yield from self.native_sizes()


def loaded_size(mpy: bytes) -> int:
    """The RAM that the machine code of `mpy` takes once it is imported, in whole blocks of the heap."""
    reader = _Reader(mpy)
    reader.seek(_HEADER_SIZE)
    names, constants = reader.number(), reader.number()
    for _ in range(names):
        reader.skip_name()
    for _ in range(constants):
        reader.skip_constant()
    total = sum(math.ceil(size / _HEAP_BLOCK) * _HEAP_BLOCK for size in reader.native_sizes())
    if reader.read():
        raise ValueError("mpy-cross wrote a format that lite does not know")
    return total
