"""Time and weigh Vector, String and Window beside the built-ins. Prints one JSON object."""

import gc
import json
from array import array
from collections import deque

from timing import best_times

from lite.string import String
from lite.vector import Vector
from lite.window import Window

COUNT = 1000
PHRASE = "sensor 3 is ready; "
BYTES = PHRASE.encode()
SHORTS = range(COUNT)
SENTENCE = b"$GPGGA,123520,4807.038,N,01131.000,E,1,08,0.9,545.4,M,,M,,*6A"


def pushing(make):
    def work():
        items = make()
        for value in range(COUNT):
            items.append(value)
        return items

    return work


def refilling(items):
    def work():
        items.clear()
        for value in range(COUNT):
            items.append(value)

    return work


def sliding(window, queue):
    def lite():
        for value in range(COUNT):
            window.push(value)

    def builtin():
        for value in range(COUNT):
            queue.append(value)

    return lite, builtin


def finding(items, needle):
    def work():
        for _ in range(50):
            items.find(needle)

    return work


def parsing():
    """The altitude in a GPS sentence."""
    line, field = String(SENTENCE), String(limit=16)
    return (
        repeating(lambda: line.field(9, into=field).to_fixed(1)),
        repeating(lambda: round(float(SENTENCE.split(b",")[9]) * 10)),
    )


def reading(items):
    def work():
        for index in range(COUNT):
            items[index]

    return work


def storing(items):
    def work():
        for index in range(COUNT):
            items[index] = index

    return work


def iterating(items):
    def work():
        for _ in range(5):
            for _ in items:
                pass

    return work


def repeating(action, times=50):
    def work():
        for _ in range(times):
            action()

    return work


def appending(text):
    """The same text 50 times, to a String that has the room and to a new bytearray."""
    line = String(limit=50 * len(text))

    def lite():
        line.clear()
        for _ in range(50):
            line.append(text)

    def builtin():
        line = bytearray()
        for _ in range(50):
            line.extend(text)

    return lite, builtin


def shifting(items):
    """Insert in the middle and erase again."""

    def vector():
        items.insert(COUNT // 2, 7)
        items.erase(COUNT // 2)

    def with_list():
        items.insert(COUNT // 2, 7)
        items.pop(COUNT // 2)

    def with_array():  # which has no insert
        items[COUNT // 2 : COUNT // 2] = seven
        items[COUNT // 2 : COUNT // 2 + 1] = nothing

    seven, nothing = array("h", [7]), array("h")
    return repeating({Vector: vector, list: with_list, array: with_array}[type(items)])


def cases():
    """(title, the built-in's name, operations in a run, lite's run, the built-in's run)"""
    objects, shorts = Vector(SHORTS), Vector(SHORTS, typecode="h")
    a_list, an_array = list(SHORTS), array("h", SHORTS)
    appends = pushing(lambda: array("h"))
    yield "push_back h (target: 2.5)", "array.append", COUNT, refilling(Vector(shorts)), appends
    yield "v[i] = x h (target: 2.5)", "array.append", COUNT, storing(shorts), appends
    yield ("Window.push (target: 4)", "deque.append", COUNT) + sliding(Window(256), deque((), 256))
    raw = bytearray((BYTES * 11)[:198] + b"OK")
    for kind, needle in (("bytes", b"OK"), ("str", "OK"), ("String", String("OK"))):
        title = "find %s in 200 bytes (target: 3)" % kind
        yield title, "bytearray.find", 50, finding(String(raw), needle), finding(raw, b"OK")
    yield ("field and to_fixed", "split and float", 50) + parsing()
    floats = Vector(typecode="f", limit=COUNT)
    yield "push_back f", "array.append", COUNT, refilling(floats), pushing(lambda: array("f"))
    yield "push_back h, growing", "array.append", COUNT, pushing(lambda: Vector(typecode="h")), appends
    yield "push_back objects", "list.append", COUNT, refilling(Vector(limit=COUNT)), refilling([])
    yield "v[i] h", "array", COUNT, reading(shorts), reading(an_array)
    yield "iterate h", "array", 5 * COUNT, iterating(shorts), iterating(an_array)
    yield "insert, erase mid-1,000", "list", 50, shifting(objects), shifting(a_list)
    yield "insert, erase mid-1,000 h", "array", 50, shifting(shorts), shifting(an_array)
    yield "copy 1,000 h", "array", 50, repeating(lambda: Vector(shorts)), repeating(lambda: an_array[:])
    zeros = repeating(lambda: Vector(COUNT, typecode="h")), repeating(lambda: array("h", bytes(2 * COUNT)))
    yield ("make 1,000 zeros h", "array", 50) + zeros
    yield ("String += 19-byte str", "bytearray", 50) + appending(PHRASE)
    yield ("String += 19 bytes", "bytearray", 50) + appending(BYTES)
    yield ("String += 950 bytes", "bytearray", 50) + appending(BYTES * 50)


def allocated(work):
    """The heap bytes that `work` takes, garbage included."""
    gc.collect()
    gc.disable()
    before = gc.mem_alloc()
    work()
    after = gc.mem_alloc()
    gc.enable()
    return after - before


def kept(make):
    """The heap bytes per element that the result of `make` holds."""
    make()  # loads what the first one needs
    gc.collect()
    before = gc.mem_alloc()
    items = make()
    gc.collect()
    return (gc.mem_alloc() - before) / len(items)


def filled(items, scale):
    for value in SHORTS:
        items.append(value * scale)
    return items


def weights():
    """(title, a Vector or String grown, one with a limit, the built-in's name, the built-in grown)"""
    for title, typecode, scale in (
        ("small ints", None, 1),
        ("floats", None, 0.5),
        ("h", "h", 1),
        ("f", "f", 0.5),
    ):
        yield (
            title,
            kept(lambda: filled(Vector(typecode=typecode), scale)),  # noqa: B023
            kept(lambda: filled(Vector(typecode=typecode, limit=COUNT), scale)),  # noqa: B023
            "array" if typecode else "list",
            kept(lambda: filled(array(typecode) if typecode else [], scale)),  # noqa: B023
        )


times = [
    [title, peer]
    + [time / count for time in best_times((ours, theirs), runs=5)]
    + [allocated(ours) / count, allocated(theirs) / count]
    for title, peer, count, ours, theirs in cases()
]
print(json.dumps({"times": times, "weights": list(weights())}))
