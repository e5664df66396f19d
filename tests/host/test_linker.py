"""The linker on small programs. The board tests, run from bundles, prove it on lite itself."""

import importlib
import inspect
import json

import pytest

from lite.host import _features
from lite.host._linker.fold import fold
from lite.host._linker.merge import merge
from lite.host._linker.rename import rename
from tests.harness import targets

SETTINGS = {"NATIVE": False, "FULL": True, "LEVEL": 30}


def linked(main, part=""):
    sources = {"lite.main": main, "lite._part": part}
    trees = {
        name: fold(_features.Module(name, name.replace(".", "/") + ".py", source), SETTINGS)
        for name, source in sources.items()
    }
    units = dict.fromkeys(sources, "lite.main")
    rename(trees, units)
    return merge("lite.main", "lite", trees, units)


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
        "from lite._compat import MICROPYTHON\n"
        "from lite._config import FULL, LEVEL\n"
        "if not MICROPYTHON or not FULL:\n"
        "    import traceback\n"
        "level = LEVEL\n"
    )
    assert source == "level = 30"


def test_a_swap_builds_no_tuple():
    assert linked("a, b = b, a") == "a, b = b, a"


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
