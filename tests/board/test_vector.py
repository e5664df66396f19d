import gc
import io
import struct

import pytest
from support import MICROPYTHON, no_heap

from lite.vector import Vector

KINDS = [None, "b", "B", "h", "i", "Q", "f", "d"]


def state(vector):
    return list(vector), vector.capacity()


@pytest.mark.parametrize("typecode", KINDS)
def test_constructors(typecode):
    zero = 0 if typecode else None
    assert state(Vector(typecode=typecode)) == ([], 4)
    assert state(Vector(0, typecode=typecode)) == ([], 4)
    assert state(Vector(3, typecode=typecode)) == ([zero] * 3, 3)
    assert state(Vector(5, 7, typecode=typecode)) == ([7] * 5, 5)
    assert state(Vector(2, 7, typecode=typecode, limit=3)) == ([7, 7], 3)
    assert list(Vector((n * n for n in range(6)), typecode=typecode)) == [0, 1, 4, 9, 16, 25]
    assert list(Vector(b"\x01\x02", typecode=typecode)) == [1, 2]


def test_a_copy_is_separate_and_keeps_the_typecode_but_not_the_limit():
    first = Vector([1, 2], typecode="h", limit=2)
    second = Vector(first)
    second.push_back(3)
    second[0] = 9
    assert (first, second) == ([1, 2], [9, 2, 3])
    assert (second.typecode, second.limit) == ("h", None)
    assert repr(Vector(first, typecode="f")) == "Vector([1.0, 2.0], typecode='f')"


@pytest.mark.parametrize("typecode", KINDS)
def test_capacity_doubles_and_never_shrinks(typecode):
    vector = Vector(typecode=typecode)
    seen = []
    for value in range(9):
        vector.push_back(value)
        seen.append(vector.capacity())
    assert seen == [4, 4, 4, 4, 8, 8, 8, 8, 16]
    vector.reserve(21)
    vector.reserve(2)
    assert state(vector) == (list(range(9)), 21)
    vector.resize(50)
    vector.clear()
    assert state(vector) == ([], 84)
    assert vector.empty() and not vector


@pytest.mark.parametrize("typecode", KINDS)
def test_access(typecode):
    vector = Vector([1, 2, 3], typecode=typecode)
    vector[-2] = 5
    assert (vector.front(), vector.at(1), vector.back(), vector[-3]) == (1, 5, 3, 1)
    assert vector.size() == len(vector) == 3
    assert 5 in vector and 0 not in vector and None not in vector


@pytest.mark.parametrize("typecode", KINDS)
def test_insert_and_erase_shift_by_one_place_everywhere(typecode):
    for size in range(6):
        for index in range(-size, size + 1):
            expected = list(range(size))
            vector = Vector(expected, typecode=typecode)
            vector.insert(index, 9)
            expected.insert(index, 9)
            assert vector == expected
            vector.erase(index)
            del expected[index]
            assert vector == expected


@pytest.mark.parametrize("typecode", KINDS)
def test_resize_fills_what_was_dropped_before(typecode):
    vector = Vector(range(1, 7), typecode=typecode)
    vector.erase(1, 2)
    vector.erase(3, 99)
    assert vector == [1, 4, 5]
    vector.pop_back()
    vector.resize(3)
    vector.resize(4, 8)
    assert vector == [1, 4, 0 if typecode else None, 8]


def assign(vector, step, values):
    vector[::step] = values


MISTAKES = [
    (IndexError, lambda v: v[3]),
    (IndexError, lambda v: v.at(-4)),
    (IndexError, lambda v: v.__setitem__(3, 0)),
    (IndexError, lambda v: v.insert(4, 0)),
    (IndexError, lambda v: v.insert(-4, 0)),
    (IndexError, lambda v: v.erase(3)),
    (IndexError, lambda v: v[1 << 70]),
    (TypeError, lambda v: v[1.0]),
    (TypeError, lambda v: v.insert(1.0, 0)),
    (TypeError, lambda v: v.erase(0, 1.5)),
    (TypeError, lambda v: v.resize(1.5)),
    (TypeError, lambda v: v.resize(9.5)),
    (TypeError, lambda v: v.extend(5)),
    (ValueError, lambda v: v.erase(0, -1)),
    (ValueError, lambda v: v.resize(-1)),
    (ValueError, lambda v: v.reserve(-1)),
    (MemoryError, lambda v: v.resize(10**9)),
    (MemoryError, lambda v: v.reserve(1 << 30)),
    (MemoryError, lambda v: v.reserve(1 << 61)),
    (IndexError, lambda v: v.pop(3)),
    (IndexError, lambda v: v.__delitem__(-4)),
    (ValueError, lambda v: v.remove(4)),
    (ValueError, lambda v: v[::0]),
    (ValueError, lambda v: assign(v, 2, [1])),
    (TypeError, lambda v: assign(v, 1, 5)),
    (TypeError, lambda v: v.sort(key=lambda n: "a" if n == 2 else n)),
    (ZeroDivisionError, lambda v: assign(v, 1, (1 // (9 - n) for n in range(99)))),
    (ZeroDivisionError, lambda v: v.extend(1 // (9 - n) for n in range(99))),
]


@pytest.mark.parametrize("typecode", [None, "h", "d"])
def test_a_mistake_changes_nothing(typecode):
    for error, mistake in MISTAKES:
        vector = Vector([1, 2, 3], typecode=typecode)
        with pytest.raises(error):
            mistake(vector)
        assert state(vector) == ([1, 2, 3], 4)


@pytest.mark.parametrize("typecode", [None, "h"])
def test_a_wrong_type_or_index_is_named(typecode):
    vector = Vector([1, 2, 3], typecode=typecode)
    for wrong, named in ((1.0, "got float"), ("1", "got str"), (None, "got NoneType"), (-9, "got -9")):
        for method in (
            vector.at,
            vector.pop,
            vector.erase,
            vector.__delitem__,
            vector.resize,
            vector.reserve,
        ):
            with pytest.raises((TypeError, IndexError, ValueError), match=named):
                method(wrong)
        for method in (vector.insert, vector.__setitem__):
            with pytest.raises((TypeError, IndexError), match=named):
                method(wrong, 1)


@pytest.mark.parametrize("typecode", KINDS)
def test_the_methods_of_list(typecode):
    vector = Vector([3, 1, 2, 1, 5], typecode=typecode)
    assert (vector.index(1), vector.count(1), vector.count(9), vector.pop(), vector.pop(0)) == (1, 2, 0, 5, 3)
    vector.remove(1)
    vector[1:1] = 7, 4
    assert vector == [2, 7, 4, 1] and list(reversed(vector)) == [1, 4, 7, 2]
    vector.reverse()
    del vector[0]
    assert vector == [4, 7, 2]
    vector.sort()
    assert vector == [2, 4, 7]
    vector.sort(key=lambda n: n % 7, reverse=True)
    vector[3:] = vector
    del vector[::2]
    assert vector == [2, 4, 7]
    for part, expected in ((vector[1:], [4, 7]), (vector[::-2], [7, 2]), (vector.copy(), [2, 4, 7])):
        assert type(part) is Vector and (part, part.typecode) == (expected, typecode)
        part[0] = 0
    assert vector == [2, 4, 7]


def test_an_object_is_found_by_identity_first():
    nan = float("nan")
    vector = Vector([nan])
    assert nan in vector and vector.count(nan) == 1 and vector == [nan]
    assert nan not in Vector([nan], typecode="f")


@pytest.mark.parametrize("typecode", KINDS)
def test_a_slice_assignment_keeps_to_the_limit(typecode):
    vector = Vector([1, 2, 3], typecode=typecode, limit=4)
    with pytest.raises(MemoryError, match="past the limit"):
        vector[1:2] = [7, 8, 9]
    assert state(vector) == ([1, 2, 3], 4)
    vector[1:2] = [7, 8]
    assert state(vector) == ([1, 7, 8, 3], 4)


@pytest.mark.parametrize("typecode, a, b", [(None, "a", 2.5), ("h", -300, 7), ("i", -1, 1 << 29)])
def test_searching_and_comparing_allocate_nothing(typecode, a, b):
    items = [a, b, b, a, b]
    vector, same = Vector(items, typecode=typecode), Vector(items)
    with no_heap:
        right = b in vector and 0 not in vector and vector.index(b) == 1 and vector.count(b) == 3
        equal = vector == items and vector == same
        vector.remove(a)
        vector.reverse()
        del vector[-1]
        last = vector.pop()
        differs = vector != same
    assert right and equal and differs and (vector, last) == ([b, a], b)


def test_an_empty_vector_has_no_ends():
    for method in (Vector.front, Vector.back, Vector.pop_back, Vector.pop):
        with pytest.raises(IndexError):
            method(Vector())


@pytest.mark.parametrize("typecode", ["", "x", "hh", "bB", "O", "u", 5])
def test_unknown_typecode(typecode):
    with pytest.raises(ValueError, match="unknown typecode"):
        Vector(typecode=typecode)


def test_negative_sizes():
    for count, limit in ((-1, None), (-1, 4), (0, -1)):
        with pytest.raises(ValueError, match="negative"):
            Vector(count, limit=limit)


def refuses(vector, value, error):
    """No way of storing `value` gets it in, or grows the full `vector`."""
    before = state(vector)
    for store in (
        vector.push_back,
        vector.try_push,
        lambda x: vector.insert(0, x),
        lambda x: vector.__setitem__(0, x),
        lambda x: vector.resize(9, x),
        lambda x: vector.extend([1, x]),
        lambda x: assign(vector, 1, [1, x]),
        lambda x: vector.extend(Vector([1, x])),
    ):
        with pytest.raises(error):
            store(value)
        assert state(vector) == before


@pytest.mark.parametrize("typecode", list("bBhHiIlLqQ"))
def test_integer_ranges(typecode):
    span = 1 << 8 * struct.calcsize(typecode)
    low = -span // 2 if typecode.islower() else 0
    high = low + span - 1
    vector = Vector([low, high, True, False], typecode=typecode)
    assert repr(list(vector)) == repr([low, high, 1, 0])
    for value in (low - 1, high + 1, span + 1, 1 << 99, -1 << 99):
        refuses(vector, value, OverflowError)
    for value in (1.0, float("nan"), float("inf"), "1", b"1", [1]):
        refuses(vector, value, TypeError)


def test_float_ranges():
    largest = struct.unpack("<f", b"\xff\xff\x7f\x7f")[0]
    vector = Vector([largest, -largest, float("inf"), 3], typecode="f")
    assert vector == [largest, -largest, float("inf"), 3.0]
    refuses(vector, 1 << 128, OverflowError)
    refuses(vector, "1", TypeError)
    if largest * 2 != float("inf"):  # where floats are doubles
        refuses(vector, -largest * 2, OverflowError)
        refuses(vector, float((1 << 128) - (1 << 103)), OverflowError)  # the first to round to infinity
        assert Vector([3.4028235e38], typecode="f") == [largest]
    vector.push_back(float("nan"))
    assert vector[4] != vector[4]


@pytest.mark.parametrize("typecode", KINDS)
def test_limit(typecode):
    vector = Vector([1, 2], typecode=typecode, limit=3)
    for grow in (lambda: vector.extend([3, 4]), lambda: vector.extend(vector), lambda: vector.reserve(4)):
        with pytest.raises(MemoryError, match="past the limit"):
            grow()
        assert state(vector) == ([1, 2], 3)
    assert vector.try_push(3) is True
    assert vector.try_push(4) is False
    for grow in (lambda: vector.push_back(4), lambda: vector.insert(0, 4), lambda: vector.resize(4)):
        with pytest.raises(MemoryError, match="past the limit"):
            grow()
        assert state(vector) == ([1, 2, 3], 3)
    with pytest.raises(MemoryError):
        Vector(4, typecode=typecode, limit=3)
    nothing = Vector(typecode=typecode, limit=0)
    assert not nothing.try_push(1) and state(nothing) == ([], 0)


@pytest.mark.parametrize("typecode", KINDS)
def test_operators(typecode):
    vector = same = Vector([1, 2, 3], typecode=typecode)
    total = vector + [4]
    assert (vector, total, total.typecode) == ([1, 2, 3], [1, 2, 3, 4], typecode)
    vector += vector
    vector += Vector([7], typecode="H")
    assert vector is same and vector == Vector([1, 2, 3, 1, 2, 3, 7])
    assert vector != total and vector != "text" and vector != 3
    with pytest.raises(TypeError):
        hash(vector)


def test_repr():
    assert repr(Vector(["a", None])) == "Vector(['a', None])"
    assert str(Vector([1], typecode="h")) == "Vector([1], typecode='h')"


def test_data_is_a_view_of_the_elements():
    vector = Vector(typecode="h", limit=8)
    vector.resize(2)
    assert io.BytesIO(b"\x01\x00\xff\xff\x09\x09").readinto(vector.data()) == 4
    assert vector == [1, -1]
    assert bytes(vector.data()) == b"\x01\x00\xff\xff"
    with pytest.raises(TypeError):
        Vector(2).data()


def test_a_live_view_does_not_stop_growth():
    vector = Vector([1, 2, 3, 4], typecode="h")
    view = vector.data()
    vector.insert(0, 5)
    gc.collect()
    assert (vector, list(view)) == ([5, 1, 2, 3, 4], [1, 2, 3, 4])


def test_a_view_outlives_a_failed_extend():
    vector = Vector([1], typecode="B")
    view = vector.data()
    with pytest.raises(OverflowError, match="does not fit typecode 'B'"):
        vector.extend(range(300))
    view[0] = 7
    assert vector == [7]


def failed_extend(vector):
    vector.pop_back()
    with pytest.raises(ZeroDivisionError):
        vector.extend(bytearray(1 // n) for n in (1, 0))


@pytest.mark.parametrize(
    "drop", [Vector.clear, Vector.pop_back, lambda v: v.erase(0, 2), lambda v: v.resize(1), failed_extend]
)
def test_dropped_objects_are_let_go(drop):
    vector = Vector([[1], [2], [3], [4]])
    drop(vector)
    assert len(vector) < 4
    storage = next(each for each in vector.__dict__.values() if type(each) is list)
    assert storage[len(vector) :] == [None] * (4 - len(vector))


@pytest.mark.parametrize(
    "typecode, a, b",
    [(None, "a", 2.5), ("b", -128, True), ("h", -300, 7), ("I", 0xFFFFFFFF, 1), ("q", -1 << 63, 1 << 40)]
    + [(typecode, 0.5, float("inf")) for typecode in "fd"],
)
def test_changes_within_capacity_allocate_nothing(typecode, a, b):
    vector = Vector(typecode=typecode, limit=9)
    pair = [a, b]
    with no_heap:
        vector.resize(3, b)
        vector.clear()
        vector.push_back(a)
        vector.append(b)
        vector.insert(0, b)  # b a b
        vector += vector
        vector.extend(pair)  # b a b b a b a b
        vector.erase(2, 2)
        vector.pop_back()  # b a a b a
        vector[-1] = b
        vector.reserve(9)
        pushed = 0
        while vector.try_push(a):
            pushed += 1
        size = vector.size()
    assert (pushed, size, vector) == (4, 9, [b, a, a, b, b, a, a, a, a])


@pytest.mark.skipif(not MICROPYTHON, reason="needs a heap that can be locked")
@pytest.mark.parametrize("typecode", [None, "h", "f"])
def test_running_out_of_memory_changes_nothing(typecode):
    vector = Vector([1, 2, 3], typecode=typecode)
    more = [4, 5]
    for grow in (lambda: vector.extend(more), lambda: vector.extend(vector), lambda: vector.resize(5)):
        with pytest.raises(MemoryError), no_heap:
            grow()
        assert state(vector) == ([1, 2, 3], 4)
    vector.push_back(4)
    for grow in (lambda: vector.push_back(5), lambda: vector.insert(0, 5), lambda: vector.reserve(5)):
        with pytest.raises(MemoryError), no_heap:
            grow()
        assert state(vector) == ([1, 2, 3, 4], 4)
    with no_heap:
        pushed = vector.try_push(5)
    assert pushed is False


def test_an_error_keeps_its_type_with_no_heap():
    vector = Vector(typecode="b", limit=2)
    with pytest.raises(OverflowError), no_heap:
        vector.try_push(128)
    with pytest.raises(IndexError), no_heap:
        vector.pop_back()
