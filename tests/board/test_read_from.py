import io
import struct

import pytest
from support import no_heap

from lite.string import String
from lite.vector import Vector


class Uart:
    """A stream written in Python that has only what has `arrived`, and returns None for nothing."""

    def __init__(self, data):
        self.data, self.at, self.arrived = data, 0, 0

    def readinto(self, buffer):
        count = min(self.arrived - self.at, len(buffer))
        for index in range(count):
            buffer[index] = self.data[self.at + index]
        self.at += count
        return count or None


def test_it_takes_what_fits_and_leaves_the_rest():
    stream, text = io.BytesIO(b"abcdefghij"), String(">", limit=6)
    with no_heap:
        right = text.read_from(stream, 0) == 0 and text.read_from(stream, 2) == 2
        right = right and text.read_from(stream, 99) == 3 and text.read_from(stream) == 0
    assert right and text == ">abcde" and not text.truncated
    text.clear()
    assert (text.read_from(stream), text.read_from(stream), text) == (5, 0, "fghij")


def test_it_does_not_grow():
    text = String()
    assert text.read_from(io.BytesIO(b"abcdef")) == text.capacity() == 4


@pytest.mark.parametrize("typecode", list("Bhiqf"))
@pytest.mark.parametrize("burst", [1, 3, 7, 50])
def test_no_byte_is_lost_however_they_arrive(typecode, burst):
    values = list(range(100, 120))
    uart = Uart(struct.pack("<20" + typecode, *values))
    vector, got = Vector(typecode=typecode, limit=3), []
    assert vector.read_from(uart) == 0
    while uart.at < len(uart.data):
        uart.arrived = min(uart.arrived + burst, len(uart.data))
        with no_heap:
            vector.push_back(0)
            count = vector.read_from(uart)
        assert count == len(vector) - 1
        got.extend(vector[1:])
        vector.resize(3, 1)  # over the place of an element that is not whole yet
        vector.clear()
    assert got == values


class Faulty:
    def __init__(self, result):
        self.result = result

    def readinto(self, buffer):
        return self.result()


def test_a_failure_changes_nothing_and_the_next_read_needs_no_heap():
    vector = Vector([1], typecode="h", limit=4)
    vector.read_from(io.BytesIO(b"\2"))
    for error, stream, count in (
        (ZeroDivisionError, Faulty(lambda: 1 // 0), None),
        (ValueError, Faulty(lambda: 99), None),
        (ValueError, Faulty(lambda: -1), None),
        (AttributeError, b"no stream", None),
        (ValueError, io.BytesIO(b"ab"), -1),
        (TypeError, io.BytesIO(b"ab"), 1.0),
    ):
        with pytest.raises(error):
            vector.read_from(stream, count)
    rest = io.BytesIO(b"\1")
    with no_heap:
        vector.read_from(rest)
    assert vector == [1, 258]


def test_objects_cannot_be_read():
    with pytest.raises(TypeError, match="typecode"):
        Vector().read_from(io.BytesIO(b"a"))
