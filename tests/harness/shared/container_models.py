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

    def pop(self, index):
        value = self.at(index)
        self.__delitem__(index)
        return value

    def __delitem__(self, index):
        self.erase(index, 1)

    def __contains__(self, value):
        return value in self.items

    def count(self, value):
        return self.items.count(value)

    def index(self, value):
        self.refuse(value not in self.items, ValueError)
        return None if self.errors else self.items.index(value)

    def remove(self, value):
        index = self.index(value)
        if not self.errors:
            self.erase(index, 1)

    def become(self, values):
        self.splice(0, len(self.items), values)

    def reverse(self):
        self.become(list(reversed(self.items)))

    def sort_by_repr(self, reverse):
        self.become(sorted(self.items, key=repr, reverse=reverse))

    def copy(self):
        return self.items

    def backwards(self):
        return list(reversed(self.items))

    # MicroPython's list changes only slices with a step of 1, but it reads any.
    def places(self, start, stop, step):
        return list(range(len(self.items)))[start:stop:step]

    def get_slice(self, *bounds):
        return type(self.items)([self.items[at] for at in self.places(*bounds)])

    def delete_slice(self, *bounds):
        self.become([value for at, value in enumerate(self.items) if at not in self.places(*bounds)])

    def set_slice(self, start, stop, step, values):
        places, items = self.places(start, stop, step), list(self.items)
        self.check_values(values)
        if step in (None, 1):
            first = len(items[: start or 0])
            items[first : first + len(places)] = list(values)
        else:
            self.refuse(len(places) != len(values), ValueError)
            for at, value in zip(places, values):
                items[at] = value
        self.become(items)


def set_slice(real, start, stop, step, values):
    real[start:stop:step] = values


def delete_slice(real, start, stop, step):
    del real[start:stop:step]


def encoded(text):
    if isinstance(text, int):
        return bytes([text])
    return text.encode() if isinstance(text, str) else bytes(text)


class BytearrayModel(ListModel):
    """What a String should do, with a bytearray."""

    truncated = False

    def append(self, text):
        self.extend(encoded(text))

    def repeat(self, count, text):
        self.refuse(count < 0, ValueError)
        self.append(encoded(text) * max(count, 0))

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

    def split(self, keep_empty):
        return [part for part in bytes(self.items).split(b",") if part or keep_empty]

    def field(self, index, sep):
        parts = bytes(self.items).split(encoded(sep))
        return parts[index] if -len(parts) <= index < len(parts) else b""

    def startswith(self, text, start):
        return start <= len(self.items) and bytes(self.items)[start:].startswith(encoded(text))

    def endswith(self, text):
        return bytes(self.items).endswith(encoded(text))

    def assign(self, text, start, count):
        self.become(encoded(text)[start:][: None if count < 0 else count])
        if not self.errors:
            self.truncated = False

    def trim(self):
        kept = [at for at, byte in enumerate(self.items) if byte not in (9, 10, 11, 12, 13, 32)]
        self.become(self.items[kept[0] : kept[-1] + 1] if kept else b"")

    def __eq__(self, text):
        return self.items == encoded(text)

    def __contains__(self, text):
        return encoded(text) in bytes(self.items)

    def count(self, text):
        return len(bytes(self.items).split(encoded(text))) - 1

    def remove(self, text):
        self.refuse(text not in self, ValueError)
        self.become(bytes(self.items).replace(encoded(text), b"", 1))


SPECIAL = {
    "extend_with_self": lambda real: real.extend(real),
    "insert_self": lambda real, index: real.insert(index, real),
    "repeat": String.append,
    "sort_by_repr": lambda real, reverse: real.sort(key=repr, reverse=reverse),
    "backwards": lambda real: list(reversed(real)),
    "get_slice": lambda real, start, stop, step: real[start:stop:step],
    "set_slice": set_slice,
    "delete_slice": delete_slice,
    "split": lambda real, keep_empty: real.split(keep_empty=keep_empty),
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
