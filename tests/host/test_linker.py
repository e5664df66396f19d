"""The linker on small programs. The board tests, run from bundles, prove it on lite itself."""

import importlib
import inspect
import json

import pytest

from lite.host.build import compiler, features, linker, profiles
from tests.harness import targets

CONST = "from lite._base.compat import const\n"
LARGE = f"\n_padding = {list(range(200))}"  # a very small module would join another


def link(sources, native=False):
    """Link `sources`, whose keys are paths under lite/. The result's keys are such paths too."""
    modules = {}
    for path, source in {"__init__": "", **sources}.items():
        name = f"lite/{path}".removesuffix("/__init__").replace("/", ".")
        modules[name] = features.Module(name, f"lite/{path}.py", source)
    roots = [name for name in modules if "._" not in name]
    files = linker.link(modules, roots, {"NATIVE": native, "IS_ON": True, "LEVEL": 30}).values()
    return {file.path.removeprefix("lite/").removesuffix(".py"): file.source for file in files}


def linked(main, part="", native=False):
    return link({"main": main, "_part": part}, native)["main"]


def run(source):
    names = {}
    exec(source, names)
    return names


def run_compiled(folder, files, script):
    """What `script` prints on 32-bit ARM, with `files` compiled."""
    for path, source in files.items():
        file = folder / f"lite/{path}.mpy"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(compiler.compile_module(features.Module("", f"lite/{path}.py", source), "armv6m"))
    return targets.run("arm", "-c", script, env={"MICROPYPATH": str(folder)}).stdout.decode()


# Folding


def test_what_a_board_never_runs_is_gone():
    source = linked(
        "from lite._base.compat import MICROPYTHON\n"
        "from lite._base.config import IS_ON, LEVEL\n"
        "if not MICROPYTHON or not IS_ON:\n"
        "    import traceback\n"
        "level = LEVEL, IS_ON and a, IS_ON or b, c if IS_ON else d\n"
    )
    assert source == "level = 30, a, True, c"


def test_a_constant_is_declared_once_and_leaves_nothing_behind():
    part = CONST + "SIZE = const(3)\nDEBT = const(-SIZE)"
    main = "from ._part import DEBT, SIZE as _COUNT\n_TWICE = 2 * _COUNT\ndef f(): return DEBT**2, _TWICE"
    files = link({"main": main, "_part": part})
    assert files == {"__init__": "", "main": "def f():\n    return ((-3) ** 2, 6)"}


def test_a_public_constant_can_still_be_imported():
    files = link({"levels": CONST + "INFO = const(20)", "main": "from lite.levels import INFO\nlevel = INFO"})
    assert (files["levels"], files["main"]) == ("INFO = 20", "level = 20")


def test_a_local_hides_a_constant():
    assert run(linked(CONST + "_N = const(1)\ndef f(_N): return _N\nresult = f(5), _N"))["result"] == (5, 1)


@pytest.mark.parametrize("native", [False, True])
def test_viper_takes_an_imported_constant_for_an_int(tmp_path, native):
    kernels = """
# emit: viper
from lite._base.compat import ptr8
from ._part import STEP
def fill(out: ptr8, count: int) -> None:
    index, value = 0, STEP
    while index < count:
        out[index] = value
        value += STEP
        index += 1
"""
    main = (
        "from ._kernels import fill\n# @micropython.native\ndef made(out):\n    fill(out, 3)\n    return out"
    )
    files = link({"main": main, "_kernels": kernels, "_part": CONST + "STEP = const(7)"}, native)
    assert [files["main"].count(f"@micropython.{kind}") for kind in ("viper", "native")] == [native, native]
    script = "from lite.main import made; print(*made(bytearray(4)))"
    assert run_compiled(tmp_path, files, script) == "7 14 21 0\n"


@pytest.mark.parametrize(
    "source, message",
    [
        (CONST + "_N = const(1)\n_N = 2", "lite/main.py assigns the constant _N twice"),
        (CONST + "_N = const(len('a'))", "_N is not a constant"),
        ("from lite._base import config", "write `from lite._base.config import NAME`"),
    ],
)
def test_what_cannot_be_folded_is_named(source, message):
    with pytest.raises(ValueError, match=message):
        link({"main": source, "_base/__init__": "", "_base/config": ""})


def test_tests_can_override_the_configuration():
    def source(**overrides):
        return "".join(
            each.source for each in compiler.linked(profiles.load("unix"), ["log"], None, **overrides)
        )

    assert "4093" in source(LINE_SIZE=4093) and "4093" not in source()
    assert not [name for name in ("LINE_SIZE", "SINGLE_FLOATS", "NO_THREADS") if name in source()]
    with pytest.raises(ValueError, match="has no LINE"):
        source(LINE=1)


# Grouping and merging


def test_private_modules_go_where_their_importers_need_them(tmp_path):
    files = link(
        {
            "one/__init__": "from lite._base.shared import seen\n"
            "from ._own import late as late\nseen.append(1)",
            "one/_own": "def late():\n    from ._rare import value\n    return value" + LARGE,
            "one/_rare": "from ._helper import value",
            "one/_helper": "value = 'rare'" + LARGE,
            "one/_unused": "",
            "two": "from lite._base.shared import seen as seen\nseen.append(2)",
            "_base/__init__": "",
            "_base/shared": "seen = []" + LARGE,
        }
    )
    assert files.keys() == {"__init__", "one", "two", "_one_rare", "_base_shared"}
    script = """
import sys, lite.one, lite.two
print(lite.two.seen, len(sys.modules), lite.one.late(), len(sys.modules))
"""
    assert run_compiled(tmp_path, files, script) == "[1, 2] 4 rare 5\n"


def test_modules_with_the_same_names_merge():
    part = CONST + "_SIZE = const(2)\ntable = [1]\ndef helper(value):\n    return value * _SIZE + table[0]"
    main = CONST + "from ._part import helper\n_SIZE = const(5)\ntable = [7]\nresult = helper(_SIZE), table"
    source = linked(main, part + LARGE)
    assert run(source)["result"] == (11, [7]) and run(source)["table"] == [7]
    assert "import" not in source


def test_a_global_of_one_part_does_not_hide_a_built_in_from_another():
    main = "from ._part import largest\ndef max(): return 'mine'\nresult = largest(), max()"
    assert run(linked(main, "def largest(): return max(1, 2)" + LARGE))["result"] == (2, "mine")


def test_an_imported_global_keeps_the_value_that_it_had():
    part = "count = 0\ndef bump():\n    global count\n    count += 1\n    return count" + LARGE
    assert run(linked("from ._part import bump, count\nresult = bump(), count", part))["result"] == (1, 0)


def test_a_swap_builds_no_tuple():
    assert linked("a, b = b, a") == "a, b = b, a"


# Renaming


def test_only_attributes_that_start_with_an_underscore_change():
    source = linked(
        "class _Box:\n"
        "    def __init__(self, width):\n"
        "        self.pos = self._secret = self._probed = width\n"
        "    def _scaled(self, factor):\n"
        "        return self._secret * factor\n"
        "    def area(self, height, region):\n"
        "        own = self._scaled(factor=height) + getattr(self, '_probed')\n"
        "        return own + region.pos + region._theirs\n"
        "box = _Box(width=2)"
    )
    region = type("Region", (), {"pos": 10, "_theirs": 100})
    assert run(source)["box"].area(height=3, region=region) == 118
    assert not [name for name in ("_Box", "_secret", "_scaled") if name in source]


def test_what_only_private_modules_share_is_shortened():
    inner = "def doubled(amount): return 2 * amount\ndef scaled(amount, factor=1): return amount * factor"
    outer = "from ._inner import doubled, scaled\ndef offered(size): return scaled(doubled(size), factor=5)"
    source = link({"main": "from ._outer import offered as offered", "_outer": outer, "_inner": inner})[
        "main"
    ]
    assert run(source)["offered"](size=3) == 30
    assert not [name for name in ("doubled", "scaled", "amount") if name in source]


def test_what_a_public_module_imports_for_its_own_use_is_shortened():
    main = "from ._part import halved, offered as offered\ndef quarter(size): return halved(halved(size))"
    source = linked(main, "def halved(amount): return amount // 2\ndef offered(): return 1")
    assert run(source)["quarter"](size=12) == 3 and run(source)["offered"]() == 1
    assert "halved" not in source and "amount" not in source


def test_a_parameter_is_kept_only_where_a_call_names_it():
    source = linked(
        "def _one(first): return first\ndef _two(first): return first\ndef _any(other): return other\n"
        "result = _one(first=1) + _two(2) + _any(**{'other': 4})"
    )
    assert run(source)["result"] == 7 and source.count("first") == 3


def test_a_private_function_that_is_handed_out_keeps_its_parameters():
    assert run(linked("def _twice(amount): return 2 * amount\ntwice = _twice"))["twice"](amount=4) == 8


def test_a_variable_takes_the_name_of_an_attribute_in_its_file():
    source = linked("class Box: pass\n_box = Box()\n_box._size = 3\nresult = _box._size")
    assert run(source)["result"] == 3 and "_0._0 = 3" in source


def test_files_share_their_short_names():
    files = link({"one": "_first = 1", "two": "_second = 2"})
    assert (files["one"], files["two"]) == ("_0 = 1", "_0 = 2")


def test_no_new_name_captures_another():
    source = linked("_first, _second = 1, 2\n_a = 4\nresult = _first + _second + globals()['_a']")
    assert run(source)["result"] == 7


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


@pytest.mark.parametrize("target", ["arm-bundle", "arm-bytecode"])
def test_a_bundle_has_every_public_function_class_and_method(target):
    expected = []
    for name in (name for name in features.modules() if "._" not in name):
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
