"""How much machine code a `.mpy` holds. The unix port keeps it outside its heap, and most boards inside."""

import io

_HEAP_BLOCK = 16
_HEADER_SIZE = 4
_BYTECODE = 0  # a kind of function
_TEXTS, _NUMBERS, _TUPLE = (5, 6), (7, 8, 9), 10  # kinds of constant; the others have no content


class _Reader(io.BytesIO):
    """Steps through version 6 of the format, as MicroPython's py/persistentcode.c defines it."""

    def number(self):
        """Seven bits to a byte, high bits first."""
        value, more = 0, True
        while more:
            more, bits = divmod(self.read(1)[0], 128)
            value = value << 7 | bits
        return value

    def skip_name(self):
        length, built_in = divmod(self.number(), 2)
        if not built_in:
            self.read(length + 1)

    def skip_constant(self):
        kind = self.number()
        if kind == _TUPLE:
            for _ in range(self.number()):
                self.skip_constant()
        elif kind in _TEXTS + _NUMBERS:
            self.read(self.number() + (kind in _TEXTS))  # text ends in a NUL

    def native_sizes(self):
        """The size of the next function, if it is native, and of those within it."""
        head = self.number()
        size, has_children, kind = head >> 3, head & 4, head & 3
        self.read(size)
        if kind != _BYTECODE:
            self.number()  # where its prelude starts, or viper's flags
            yield size
        for _ in range(self.number() if has_children else 0):
            yield from self.native_sizes()


def heap_bytes(file):
    """The heap that the machine code of `file` takes on a board."""
    reader = _Reader(file.read_bytes())
    reader.seek(_HEADER_SIZE)
    names, constants = reader.number(), reader.number()
    for _ in range(names):
        reader.skip_name()
    for _ in range(constants):
        reader.skip_constant()
    total = sum(size + -size % _HEAP_BLOCK for size in reader.native_sizes())
    assert not reader.read(), f"{file} was misread"
    return total
