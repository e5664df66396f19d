"""Apply the same operations to a container and to a built-in, on CPython or MicroPython."""

import struct

from lite.string import String
from lite.vector import Vector

ERRORS = IndexError, ValueError, OverflowError, MemoryError


class ListModel:
    """What a Vector should do, with a list. Each method notes all that is wrong with a call."""

    def __init__(self, items, typecode, limit):
        self.items, self.typecode, self.limit = items, typecode, limit
        self.errors = []

    def refuse(self, condition, error):
        if condition:
            self.errors.append(error)

    def check_index(self, index, end=False):
        self.refuse(not -len(self.items) <= index < len(self.items) + end, IndexError)
        return index + len(self.items) * (index < 0)

    def check_values(self, values):
        if self.typecode not in (None, "f", "d"):
            span = 1 << 8 * struct.calcsize(self.typecode)
            low = -span // 2 * self.typecode.islower()
            self.refuse(any(not low <= value < low + span for value in values), OverflowError)

    def reserve(self, count):
        self.refuse(count < 0, ValueError)
        self.refuse(self.limit is not None and count > self.limit, MemoryError)

    def splice(self, start, stop, values):
        self.check_values(values)
        self.reserve(len(self.items[:start]) + len(values) + len(self.items[stop:]))
        if not self.errors:
            self.items = self.items[:start] + type(self.items)(values) + self.items[stop:]

    def extend(self, values):
        self.splice(len(self.items), len(self.items), values)

    def extend_with_self(self):
        self.extend(self.items)

    def push_back(self, value):
        self.extend([value])

    def try_push(self, value):
        if len(self.items) != self.limit:
            self.push_back(value)
            return True
        return False

    def insert(self, index, value):
        index = self.check_index(index, True)
        self.splice(index, index, [value])

    def __setitem__(self, index, value):
        index = self.check_index(index)
        self.splice(index, index + 1, [value])

    def erase(self, index, count):
        self.refuse(count < 0, ValueError)
        index = self.check_index(index, not count)
        self.splice(index, index + count, [])

    def pop_back(self):
        self.erase(-1, 1)

    def resize(self, count, value):
        self.check_values([value])
        self.reserve(count)
        if not self.errors:
            self.splice(count, len(self.items), [value] * (count - len(self.items)))

    def clear(self):
        self.items = self.items[:0]

    def at(self, index):
        self.check_index(index)
        return None if self.errors else self.items[index]


def encoded(text):
    return text.encode() if isinstance(text, str) else bytes(text)


class BytearrayModel(ListModel):
    """What a String should do, with a bytearray."""

    truncated = False

    def append(self, text):
        self.extend(encoded(text))

    def repeat(self, count, text):
        self.refuse(count < 0, ValueError)
        self.append(text * max(count, 0))

    def write(self, text):
        data = encoded(text)
        if self.limit is not None and len(self.items) + len(data) > self.limit:
            self.truncated = True
            starts = [at for at in range(self.limit - len(self.items) + 1) if data[at] >> 6 != 2]
            data = data[: max([0] + starts)]
        self.append(data)
        return len(data)

    def insert(self, index, text):
        index = self.check_index(index, True)
        self.splice(index, index, encoded(text))

    def insert_self(self, index):
        self.insert(index, self.items)

    def clear(self):
        super().clear()
        self.truncated = False

    def find(self, text, start):
        return self.items.find(encoded(text), start)

    def substr(self, index, count):
        return self.items[index : None if count < 0 else index + count]

    def compare(self, text):
        return (self.items > encoded(text)) - (self.items < encoded(text))

    def split(self):
        return [part for part in bytes(self.items).split(b",") if part]


SPECIAL = {
    "extend_with_self": lambda real: real.extend(real),
    "insert_self": lambda real, index: real.insert(index, real),
    "repeat": String.append,
}


def compare(real, model, calls):
    for name, *arguments in calls:
        context = name, arguments, model.items
        capacity = real.capacity()
        model.errors = []
        expected = getattr(model, name)(*arguments)
        try:
            result = (SPECIAL.get(name) or getattr(type(real), name))(real, *arguments)
        except ERRORS as error:
            assert type(error) in model.errors and real.capacity() == capacity, context
        else:
            assert not model.errors and (result is real or result == expected), context
        assert list(real) == list(model.items), context
        assert getattr(real, "truncated", None) == getattr(model, "truncated", None), context
        assert real.capacity() >= max(capacity, len(real)) and model.limit in (None, real.capacity()), context


def compare_vector(typecode, limit, calls):
    compare(Vector(typecode=typecode, limit=limit), ListModel([], typecode, limit), calls)


def compare_string(limit, calls):
    compare(String(limit=limit), BytearrayModel(bytearray(), "B", limit), calls)
