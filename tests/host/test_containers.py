"""Vector against list and String against bytearray, on random operations.

The same operations are then replayed on MicroPython, which adds its own arrays, its views and viper.
"""

import struct
from fractions import Fraction
from operator import delitem, getitem, setitem

import pytest
from container_models import compare_string, compare_vector
from hypothesis import given, settings
from hypothesis import strategies as st

from lite.string import String
from lite.vector import Vector
from tests.harness import targets

INDEXES = st.integers(-9, 9)
COUNTS = st.integers(-1, 12)
LIMITS = st.none() | st.integers(0, 16)
TEXTS = st.text("a, \r\0é€\U0001f600", max_size=5) | st.binary(max_size=5)
NEEDLES = st.text("a, é", min_size=1, max_size=2) | st.sampled_from(b"a,\xc3") | TEXTS.filter(len)
BOUNDS = st.none() | INDEXES
SLICES = [BOUNDS, BOUNDS, st.sampled_from([None, None, 1, 2, 3, -1, -2])]
SEQUENCE_CALLS = dict(
    pop=[INDEXES],
    __delitem__=[INDEXES],
    reverse=[],
    backwards=[],
    sort_by_repr=[st.booleans()],
    copy=[],
    get_slice=SLICES,
    delete_slice=SLICES,
    erase=[INDEXES, COUNTS],
    clear=[],
)


def operations(**arguments):
    calls = [
        st.tuples(st.just(name), *strategies) for name, strategies in (SEQUENCE_CALLS | arguments).items()
    ]
    return st.lists(st.one_of(calls), min_size=5, max_size=30)


def after(name, contents, calls):
    """`calls`, after one that puts in something to work on."""
    return st.builds(lambda first, rest: [(name, first), *rest], contents, calls)


def values_for(typecode):
    if typecode is None:
        return st.none() | st.integers() | st.text("ab", max_size=2)
    if typecode in "fd":
        return st.integers(-4000, 4000).map(lambda n: n / 8)  # exact as text and as float32
    bits = 8 * struct.calcsize("<" + typecode)
    edges = [sign * (1 << power) + step for sign in (1, -1) for power in (bits - 1, bits) for step in (-1, 0)]
    return st.integers(-9, 99) | st.sampled_from(edges) | st.integers(-(1 << bits), 1 << bits)


def vector_cases(typecode):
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
        pop_back=[],
        at=[INDEXES],
        set_slice=[*SLICES, lists],
        **dict.fromkeys(["__contains__", "index", "count", "remove"], [st.integers(0, 3)]),
    )
    return st.tuples(st.just(typecode), LIMITS, after("extend", st.lists(st.integers(0, 3)), calls))


STRING_CALLS = operations(
    append=[TEXTS | NEEDLES],
    repeat=[st.integers(-1, 3), TEXTS | NEEDLES],
    write=[TEXTS],
    insert=[INDEXES, TEXTS | NEEDLES],
    insert_self=[INDEXES],
    resize=[COUNTS, st.integers(-1, 256)],
    set_slice=[*SLICES, st.binary(max_size=4)],
    assign=[TEXTS, INDEXES, COUNTS],
    trim=[],
    find=[NEEDLES, INDEXES],  # built-ins disagree on finding nothing past the end
    startswith=[TEXTS | NEEDLES, INDEXES],
    endswith=[TEXTS | NEEDLES],
    field=[st.integers(-4, 4), NEEDLES],
    substr=[st.integers(0, 9), COUNTS],
    split=[st.booleans()],
    **dict.fromkeys(["compare", "__eq__"], [TEXTS]),
    **dict.fromkeys(["__contains__", "count", "remove"], [NEEDLES]),
)
KINDS = {
    compare_vector: st.one_of([vector_cases(typecode) for typecode in [None, None, *"bBhHiIqQfd"]]),
    compare_string: st.tuples(LIMITS, after("write", st.text("a, é", max_size=10), STRING_CALLS)),
}


@pytest.fixture(scope="module", params=KINDS, ids=["Vector", "String"])
def passed(request):
    """A comparison, and the cases on which it held on CPython."""
    compare, cases = request.param, []

    @settings(max_examples=200)
    @given(KINDS[compare])
    def search(case):
        compare(*case)
        cases.append(case)

    search()
    return compare, cases


def test_on_cpython(passed):
    assert len(passed[1]) >= 200


@pytest.mark.parametrize("target", ["current", "x86", "x86-board"])
def test_on_micropython(passed, target, tmp_path):
    compare, cases = passed
    lines = [f"from container_models import {compare.__name__} as compare"]
    lines += [f"compare(*{case!a})" for case in cases] + ["print('same')"]
    script = tmp_path / "replay.py"
    script.write_text("\n".join(lines))
    assert targets.run(target, script, heap="32M").stdout == b"same\n"


@given(st.lists(st.integers(0, 9)), *SLICES, st.lists(st.integers(0, 9), max_size=4))
def test_slices_are_those_of_cpythons_own_list(items, start, stop, step, values):
    def outcome(sequence, operation, *arguments):
        try:
            return operation(sequence, slice(start, stop, step), *arguments), sequence
        except ValueError:
            return ValueError, sequence

    for call in [getitem], [delitem], [setitem, values]:
        assert outcome(Vector(items, typecode="h"), *call) == outcome(list(items), *call)


NUMERALS = st.from_regex(
    r"[ \r]?[+-]?[0-9]{0,12}(\.[0-9]{0,4}5?0*)?([eE][+-]?[0-9]{1,2})?\n?", fullmatch=True
)


@settings(max_examples=200)
@given(
    NUMERALS | st.text("0159+-. eExbfz", max_size=5), st.integers(-2, 6), st.sampled_from([2, 8, 10, 16, 36])
)
def test_numbers_are_those_of_int_float_and_fraction(text, places, base):
    def attempt(parse):
        try:
            return parse()
        except ValueError:
            return None

    string = String(text)
    assert string.to_int(base) == attempt(lambda: int(text, base))
    assert string.to_float() == attempt(lambda: float(text))
    assert string.to_fixed(places) == attempt(lambda: round(Fraction(text) * Fraction(10) ** places))


@given(st.integers(-(10**6), 10**6), st.integers(0, 5))
def test_to_fixed_rounds_as_the_formatter_does(count, places):
    value = count / 64  # exact in six places
    printed = String().printf(f"%.{places}f", value)
    assert String().printf("%.6f", value).to_fixed(places) == int(str(printed).replace(".", ""))


@pytest.mark.parametrize("target", ["arm", "arm-bundle"])
def test_a_vector_loads_no_string(target):
    script = """
import sys
from lite.vector import Vector
Vector([2, 1], typecode="h")[:].sort()
print([name for name in sys.modules if "string" in name or "numerals" in name])
"""
    assert targets.run(target, "-c", script).stdout == b"[]\n"


def test_a_reader_may_interrupt_a_reader_of_the_same_string():
    script = """
from micropython import schedule
from lite.string import String
text, found = String("one two"), set()
def handler(left):
    found.add(text.find("one"))
    left and schedule(handler, left - 1)
schedule(handler, 200)
print({text.find("two") for _ in range(50)}, found)
"""
    assert targets.run("current", "-c", script).stdout == b"{4} {0}\n"


@pytest.mark.parametrize("target", ["arm", "arm-bytecode"])
def test_each_part_loads_only_when_it_is_wanted(target):
    script = """
import sys
from lite import check
from lite.string import String
from lite.vector import Vector
def loaded():
    print(*(name in " ".join(sys.modules) for name in ("slices", "lite.fmt", "lite.log")))
String("a,b").append(2, "c").split().push_back(check.ensure_number(1))
loaded()
Vector(typecode="h")[:]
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


@pytest.mark.parametrize("target", ["x86", "x86-board"])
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
