"""The linker on small programs. The board tests, run from bundles, prove it on lite itself."""

import importlib
import inspect
import json

import pytest

from lite.host.bundle import _features
from lite.host.bundle._linker import link_modules
from lite.host.bundle._optimizer.names import FREE_ATTRIBUTES, FREE_GLOBALS
from tests.harness import targets

SETTINGS = {"NATIVE": False, "FULL": True, "LEVEL": 30}


def link(sources, units=None):
    """Unless `units` says otherwise, each module is a unit."""
    modules = {
        name: _features.Module(name, name.replace(".", "/") + ".py", sources[name]) for name in sources
    }
    return link_modules(modules, units or {name: name for name in sources}, SETTINGS)


def linked(main, part=""):
    sources = {"lite.main": main, "lite._part": part}
    return link(sources, dict.fromkeys(sources, "lite.main"))["lite.main"].source


def run(source):
    names = {"const": int}
    exec(source, names)
    return names


def test_modules_with_the_same_private_names_merge():
    part = "_SIZE = const(2)\n_table = [1]\ndef helper(value):\n    return value * _SIZE + _table[0]"
    main = "from ._part import helper\n_SIZE = const(5)\n_table = [7]\nresult = helper(_SIZE), _table"
    source = linked(main, part)
    assert run(source)["result"] == (11, [7])
    assert "helper" not in source and "_table" not in source and "import" not in source


def test_public_names_keywords_and_names_in_strings_stay():
    source = linked(
        "class Box:\n"
        "    def __init__(self, width):\n"
        "        self._secret = self._probed = width\n"
        "    def _scaled(self, factor):\n"
        "        return self._secret * factor\n"
        "    def area(self, height):\n"
        "        return self._scaled(factor=height) + getattr(self, '_probed')\n"
    )
    assert run(source)["Box"](width=2).area(height=3) == 8
    assert "_secret" not in source and "_scaled" not in source


def test_no_new_name_captures_another():
    source = linked(
        "_first = 1\n"
        "def _add(x, y):\n"
        "    a, b = 10, 20\n"
        "    return [x + y + a + b + _first for y in (y,)]\n"
        "def public(_a, _first):\n"
        "    return _add(_a, _first)\n"
    )
    assert run(source)["public"](100, 1000) == [1131]


def test_what_a_board_never_runs_is_gone():
    source = linked(
        "from lite._base.compat import MICROPYTHON\n"
        "from lite._base.config import FULL, LEVEL\n"
        "if not MICROPYTHON or not FULL:\n"
        "    import traceback\n"
        "level = LEVEL\n"
    )
    assert source == "level = 30"


def test_a_swap_builds_no_tuple():
    assert linked("a, b = b, a") == "a, b = b, a"


def test_shorter_statements_take_the_place_of_longer_ones():
    assert linked("a, b.c = d, 1") == "a = d\nb.c = 1"
    assert linked("x = 0 < a <= b") == "x = 0 < a and a <= b"
    assert linked("x = 0 < f() <= b") == "x = 0 < f() <= b"
    assert (
        linked("from lite._base.config import FULL\nx = FULL and a, FULL or b, c if FULL else d")
        == "x = a, True, c"
    )


SAME_RESULT = {
    "nested targets": "a, pair = 1, (2, 3)\n(a, b), c = pair, a\nresult = a, b, c",
    "a starred target": "a, *b = 1, 2, 3\nresult = a, b",
    "a comprehension over its variable's name": "_row = [1, 2]\nresult = [_row + 1 for _row in _row]",
    "a comprehension in a class": """
_step = 10
class Box:
    _step = 1
    _row = 1, 2
    sums = [each + _step for each in _row]
result = Box.sums
""",
    "nonlocal": """
def _count(total):
    def add():
        nonlocal total
        total += 1
    add()
    return total
result = _count(1)
""",
    "global under an outer local": """
_total = 1
def outer(_total):
    def inner():
        global _total
        _total += 10
    inner()
    return _total
result = outer(5), _total
""",
    "parameters of functions three deep": """
def _outer(a):
    def _inner(a):
        def _inner(b):
            return a - b
        return _inner(1)
    return _inner(a * 10)
result = _outer(5)
""",
    "a class's decorator": "def _name(kind): return 1\n@_name\nclass Box: pass\nresult = Box",
    "a class that reads a built-in exception": f"""
class _Box:
    _first = 1
    _kinds = [{", ".join(FREE_ATTRIBUTES)}]
result = _Box._kinds
""",
    "a class that reads a global": """
_size = 1
class Box:
    def __call__(self): pass
    def get(self, size=_size): return size
result = Box().get()
""",
    "a keyword to an internal class": """
class _Box:
    def __init__(self, size): self.count = size
result = _Box(size=1).count
""",
}


@pytest.mark.parametrize("source", SAME_RESULT.values(), ids=SAME_RESULT)
def test_linking_keeps_the_result(source):
    assert run(linked(source))["result"] == run(source)["result"]


def test_only_unrelated_classes_share_attribute_names():
    names = run(
        linked(
            "from lite._part import Base as Alias\n"
            "class Child(Alias):\n"
            "    def fill(self): self._own = 2; return self\n"
            "class Stranger:\n"
            "    def __init__(self): self._other = 3\n"
            "base, child = Alias(), Child().fill()",
            "class Base:\n    def __init__(self): self._inherited = 1",
        )
    )
    assert sorted(vars(names["child"]).values()) == [1, 2]
    assert vars(names["Stranger"]()).keys() < vars(names["child"]).keys()


def test_an_internal_class_takes_firmware_names_but_keeps_those_of_foreign_objects():
    source = linked("class _Box:\n    def size(self): pass\n    def write(self): pass\nbox = _Box()")
    members = {name for name in dir(run(source)["box"]) if not name.startswith("__")}
    assert members == {FREE_ATTRIBUTES[0], "write"}


def test_a_probe_is_renamed_and_finds_only_its_own_class():
    source = linked(
        "class Span:\n    _is_span = True\n"
        "class Other:\n    _first = _second = 1\n"
        "result = hasattr(Span, '_is_span'), hasattr(Other, '_is_span')"
    )
    assert run(source)["result"] == (True, False) and "_is_span" not in source


def test_units_import_each_other_by_relative_paths_and_firmware_names():
    sources = {
        "lite.log.ring": "from lite._part import helper\nfrom lite.log._near import LIMIT\nhelper(LIMIT)",
        "lite.log._near": "LIMIT = const(3)",
        "lite.fmt": "",
        "lite._part": "def helper(value): pass",
    }
    modules = link(sources, {**{name: name for name in sources}, "lite._part": "lite.fmt"})
    first, second = FREE_GLOBALS[:2]
    assert modules["lite.log.ring"].source.splitlines() == [
        f"from ..fmt import {first} as {first}",
        f"from ._near import {first} as {second}",
        f"{first}({second})",
    ]
    assert modules["lite.log._near"].source == f"{first} = 3"
    assert modules["lite.log._near"].exports == modules["lite.fmt"].exports == {first}


def test_a_name_that_is_offered_again_is_exported():
    modules = link(
        {"lite.main": "from lite.other import Box as Box\nbox = Box()", "lite.other": "Box = list"}
    )
    assert modules["lite.main"].exports == {"Box"}


@pytest.mark.parametrize("target", ["arm-bundle", "arm-bytecode"])
def test_a_bundle_has_every_public_function_class_and_method(target):
    expected = []
    for name in (name for name in _features.modules() if "._" not in name):
        for key, value in vars(importlib.import_module(name)).items():
            if key[0] != "_" and getattr(value, "__module__", None) == name:
                members = [each for each in dir(value) if each[0] != "_"] if inspect.isclass(value) else []
                own = [each for each in members if any(each in vars(base) for base in ours(value))]
                expected.append((name, key, own))
    script = f"""
import json
missing = []
for name, key, members in {expected!r}:
    value = getattr(__import__(name, None, None, [key]), key)
    missing += [key + "." + each for each in members if not hasattr(value, each)]
print(json.dumps(missing))
"""
    assert len(expected) > 40 and json.loads(targets.run(target, "-c", script).stdout) == []


def ours(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith("lite")]
