import struct
from array import array

import pytest
from support import MICROPYTHON, need, no_heap

from lite.tensor import Tensor
from lite.vector import Vector
from lite.window import Window

TYPECODES = list("bBhHiIlLqQfd")


def filled(size, count, typecode="h"):
    window = Window(size, typecode)
    for value in range(count):
        window.push(value)
    return window


@pytest.mark.parametrize("typecode", TYPECODES)
@pytest.mark.parametrize("size", [1, 5, 33])
def test_it_holds_the_newest_in_order(typecode, size):
    window = Window(size, typecode)
    out = array(typecode, [0] * size)
    for pushed in range(110):  # twice round the ring
        expected = list(range(max(0, pushed - size), pushed))
        assert (len(window), window.full(), window.pushed) == (len(expected), pushed >= size, pushed)
        assert list(window) == [window[index] for index in range(len(expected))] == expected
        assert window.read_into(out) == len(expected) and list(out[: len(expected)]) == expected
        window.push(pushed)
        assert window[-1] == pushed


def test_clear_drops_the_samples_and_keeps_the_count():
    window = filled(4, 50)
    window.clear()
    assert (list(window), window.full(), window.pushed, bool(window)) == ([], False, 50, False)
    window.push(7)
    assert repr(window) == "<Window [7] of 4, typecode 'h'>"


def test_the_count_wraps_with_no_heap_and_no_gap():
    window = filled(3, 2)
    window.pushed = (1 << 30) - 2
    out = array("h", [0, 0, 0])
    for value, count in ((2, (1 << 30) - 1), (3, 0), (4, 1)):
        with no_heap:
            window.push(value)
            window.read_into(out)
        assert (window.pushed, list(out)) == (count, [value - 2, value - 1, value])


def test_a_short_buffer_gets_the_newest_and_a_long_one_keeps_its_rest():
    window = filled(4, 22)
    short, long = array("h", [0, 0]), array("h", [-1] * 6)
    assert (window.read_into(short), list(short)) == (2, [20, 21])
    assert (window.read_into(long), list(long)) == (4, [18, 19, 20, 21, -1, -1])
    assert window.read_into(array("h")) == 0


def test_a_vector_is_resized_to_the_samples():
    window = filled(6, 8)
    for vector, expected in (
        (Vector(typecode="h"), [2, 3, 4, 5, 6, 7]),
        (Vector(9, typecode="h"), [2, 3, 4, 5, 6, 7]),
        (Vector(typecode="h", limit=2), [6, 7]),
    ):
        assert window.read_into(vector) == len(expected) and vector == expected


@pytest.mark.parametrize("typecode, dtype", [("h", "int16"), ("B", "uint8"), ("f", "float32")])
def test_a_tensor_is_a_copy_of_the_samples_in_order(typecode, dtype):
    window = filled(4, 22, typecode)
    flat, square = Tensor(window), Tensor(window, (2, 2))
    window.push(0)
    assert (flat.dtype, flat.tolist(), square.tolist()) == (dtype, [18, 19, 20, 21], [[18, 19], [20, 21]])
    assert Tensor(Window(4, typecode)).shape == (0,)


def test_bytes_go_into_a_bytearray():
    out = bytearray(3)
    assert filled(3, 5, "B").read_into(out) == 3 and out == b"\2\3\4"


@pytest.mark.skipif(not MICROPYTHON, reason="NumPy stands in for ulab on CPython")
def test_a_ulab_array_is_filled_by_its_size_and_not_its_rows():
    class Matrix(array):  # what a Window sees of ulab's ndarray
        dtype, size = ord("h"), 4

        def __len__(self):
            return 2

    out = Matrix("h", [0] * 4)
    assert filled(4, 6).read_into(out) == 4 and [out[index] for index in range(4)] == [2, 3, 4, 5]
    with pytest.raises(TypeError):
        filled(4, 6, "H").read_into(out)


@pytest.mark.parametrize("typecode", TYPECODES)
def test_a_buffer_of_another_type_is_refused_untouched(typecode):
    window = filled(2, 2, typecode)
    others = [array(other, [9] * 40) for other in TYPECODES if other != typecode]
    for out in others + [[9, 9], b"\x09", Vector([9]), Vector([9], typecode="b" if typecode != "b" else "B")]:
        with pytest.raises(TypeError, match="window's typecode"):
            window.read_into(out)
        assert set(out) == {9}


@pytest.mark.parametrize("typecode", list("bBhHiIlLqQ"))
def test_a_value_that_does_not_fit_is_refused(typecode):
    span = 1 << (8 * struct.calcsize(typecode))
    low = -span // 2 if typecode.islower() else 0
    window = Window(2, typecode)
    window.push(low)
    window.push(low + span - 1)
    for value, error, named in (
        (low - 1, OverflowError, str(low - 1)),
        (low + span, OverflowError, str(low + span)),
        (1.0, TypeError, "got float"),
        ("1", TypeError, "got str"),
        (None, TypeError, "got NoneType"),
    ):
        with pytest.raises(error, match=named):
            window.push(value)
        assert (list(window), window.pushed) == ([low, low + span - 1], 2)


def test_floats_may_be_infinite_but_not_overflow():
    window = Window(2, "f")
    window.push(float("inf"))
    window.push(float("nan"))
    with pytest.raises(OverflowError):
        window.push(1 << 128)
    assert repr(list(window)) == "[inf, nan]"


def test_a_mistake_is_named():
    for error, named, mistake in (
        (ValueError, "got 0", lambda: Window(0)),
        (TypeError, "got float", lambda: Window(2.0)),
        (MemoryError, "past the limit", lambda: Window(1 << 40)),
        (ValueError, "unknown typecode", lambda: Window(2, None)),
        (IndexError, "got 2", lambda: filled(4, 2)[2]),
        (IndexError, "got -5", lambda: filled(4, 9)[-5]),
        (TypeError, "got slice", lambda: filled(4, 2)[1:]),
    ):
        with pytest.raises(error, match=named):
            mistake()


@pytest.mark.parametrize("typecode, value", [("h", -7), ("I", 0xFFFFFFFF), ("q", -1 << 63), ("f", 0.5)])
def test_nothing_allocates_from_the_first_call(typecode, value):
    window = Window(30, typecode)
    out, vector = array(typecode, [0] * 30), Vector(typecode=typecode, limit=30)
    with no_heap:
        window.clear()
        for _ in range(100):
            window.push(value)
        count = window.read_into(out) + window.read_into(vector) + len(window) + window.full()
    assert count == 91 and list(out) == list(vector) == [value] * 30


def test_a_refusal_keeps_its_type_with_no_heap():
    window = Window(2, "b")
    with pytest.raises(OverflowError), no_heap:
        window.push(128)


class Sensor:
    """Pushes the next numbers at jumps in the bytecode: `burst` of them, at each from `first` to `last`."""

    def __init__(self, window, burst, first, last):
        schedule = need("micropython", "schedule").schedule
        self.schedule, self.window, self.burst, self.first, self.last = schedule, window, burst, first, last
        self.callback = self.run  # a bound method allocates
        self.jumps = 0

    def run(self, _):
        self.jumps += 1
        if self.first <= self.jumps <= self.last:
            for _ in range(self.burst):
                self.window.push(self.window.pushed)
        self.jumps < self.last and self.schedule(self.callback, None)

    def read(self, out):
        """Read while it runs, check the copy, and return how many jumps that took."""
        before = self.window.pushed
        with no_heap:
            self.schedule(self.callback, None)
            count = self.window.read_into(out)
            self.last = 0
        assert count >= min(before, len(out)) and before <= out[count - 1] + 1 <= self.window.pushed
        assert list(out[:count]) == list(range(out[0], out[0] + count))
        return self.jumps


@pytest.mark.skipif(not MICROPYTHON, reason="needs micropython.schedule")
@pytest.mark.parametrize("burst", [1, 15, 17, 24, 60])
def test_pushes_at_any_jump_of_a_copy_never_tear_it(burst):
    out = array("h", [0] * 8)
    for pushed in (3, 8, 23, 24, 27):
        jump = 1
        while Sensor(filled(8, pushed), burst, jump, jump).read(out) >= jump:
            jump += 1
        assert jump > 8


@pytest.mark.skipif(not MICROPYTHON, reason="needs micropython.schedule")
def test_a_copy_ends_though_every_jump_brings_a_push():
    for pushed in range(1, 50):
        assert 8 < Sensor(filled(8, pushed), 1, 1, 1000).read(array("h", [0] * 8)) < 100
