"""Vector against list and String against bytearray, on random operations.

The containers have no shortcut for CPython, so this runs the loops that boards run. The same
operations are then replayed on MicroPython, which adds its own arrays, its `print` and viper.
"""

import struct

import pytest
from container_models import compare_string, compare_vector
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness import targets

INDEXES = st.integers(-9, 9)
COUNTS = st.integers(-1, 12)
LIMITS = st.none() | st.integers(0, 16)
TEXTS = st.text("a,\0é€\U0001f600", max_size=5) | st.binary(max_size=5)


def operations(**arguments):
    calls = [st.tuples(st.just(name), *strategies) for name, strategies in arguments.items()]
    return st.lists(st.one_of(calls), min_size=5, max_size=30)


def values_for(typecode):
    if typecode is None:
        return st.none() | st.integers() | st.text("ab", max_size=2)
    if typecode in "fd":
        return st.integers(-4000, 4000).map(lambda n: n / 8)  # exact as text and as float32
    bits = 8 * struct.calcsize("<" + typecode)
    edges = [sign * (1 << power) + step for sign in (1, -1) for power in (bits - 1, bits) for step in (-1, 0)]
    return st.integers(-9, 99) | st.sampled_from(edges) | st.integers(-(1 << bits), 1 << bits)


@st.composite
def vector_cases(draw):
    typecode = draw(st.sampled_from([None, None, *"bBhHiIqQfd"]))
    values = values_for(typecode)
    lists = st.lists(values, max_size=6)
    calls = operations(
        push_back=[values],
        try_push=[values],
        insert=[INDEXES, values],
        __setitem__=[INDEXES, values],
        extend=[lists],
        extend_with_self=[],
        resize=[COUNTS, values],
        reserve=[COUNTS],
        erase=[INDEXES, COUNTS],
        pop_back=[],
        at=[INDEXES],
        clear=[],
    )
    return typecode, draw(LIMITS), draw(calls)


STRING_CASES = st.tuples(
    LIMITS,
    operations(
        append=[TEXTS],
        repeat=[st.integers(-1, 3), TEXTS],
        write=[TEXTS],
        insert=[INDEXES, TEXTS],
        insert_self=[INDEXES],
        erase=[INDEXES, COUNTS],
        resize=[COUNTS, st.integers(-1, 256)],
        find=[TEXTS.filter(len), INDEXES],  # built-ins disagree on finding nothing past the end
        substr=[st.integers(0, 9), COUNTS],
        compare=[TEXTS],
        split=[],
        clear=[],
    ),
)
KINDS = {compare_vector: vector_cases(), compare_string: STRING_CASES}


@pytest.fixture(scope="module", params=KINDS, ids=["Vector", "String"])
def passed(request):
    """A comparison, and the cases on which it held on CPython."""
    compare, cases = request.param, []

    @settings(max_examples=250)
    @given(KINDS[compare])
    def search(case):
        compare(*case)
        cases.append(case)

    search()
    return compare, cases


def test_on_cpython(passed):
    assert len(passed[1]) >= 250


@pytest.mark.parametrize("target", ["current", "arm", "arm-bundle"])
def test_on_micropython(passed, target, tmp_path):
    compare, cases = passed
    lines = [f"from container_models import {compare.__name__} as compare"]
    lines += [f"compare(*{case!a})" for case in cases] + ["print('same')"]
    script = tmp_path / "replay.py"
    script.write_text("\n".join(lines))
    assert targets.run(target, script, heap="32M").stdout == b"same\n"


@pytest.mark.parametrize("target", ["arm", "arm-bytecode"])
def test_each_part_loads_only_when_it_is_wanted(target):
    script = """
import sys
from lite import check
from lite.string import String
from lite.vector import Vector
def loaded():
    print(*(name in sys.modules for name in ("lite._base.packed", "lite.fmt", "lite.log")))
String("a,b").append(2, "c").split().push_back(check.ensure_number(1))
loaded()
Vector(typecode="h")
loaded()
String().printf("")
loaded()
check.set_debug(True)
loaded()
"""
    assert targets.run(target, "-c", script).stdout.decode().splitlines() == [
        "False False False",
        "True False False",
        "True True False",
        "True True True",
    ]


@pytest.mark.parametrize(
    "make", ["Vector(limit=10_000)", "Vector(typecode='b', limit=40_000)", "String(limit=40_000)"]
)
def test_a_limit_allocates_once(make):
    script = f"""
import gc
from lite.string import String
from lite.vector import Vector
Vector(typecode="b")
gc.disable()
before = gc.mem_alloc()
items = {make}
print(gc.mem_alloc() - before)
"""
    assert 40_000 < int(targets.run("arm", "-c", script).stdout) < 42_000


@pytest.mark.parametrize("target", ["arm", "arm-bundle"])
@pytest.mark.parametrize("make", ["Vector()", "Vector(typecode='h')", "String()"])
def test_filling_a_real_heap_loses_nothing(target, make):
    script = f"""
from lite.string import String
from lite.vector import Vector
items = {make}
count = 0
while items.try_push(count % 251):
    count += 1
full = len(items) == items.capacity() == count
print(count > 2000, full, all(items[n] == n % 251 for n in range(count)))
"""
    assert targets.run(target, "-c", script, heap="96K").stdout == b"True True True\n"
