"""Rules that hold across the whole source tree."""

import ast
import importlib
import inspect
import re

import pytest

from lite.host.build import features
from tests.harness import targets
from tests.harness.toolchain import ROOT

# What stock firmware has, as far as lite needs it, and `traceback`, which only CPython's path imports.
BUILT_IN = {
    *"_thread array asyncio binascii gc io math micropython os socket struct sys time uctypes".split(),
    "machine",
    "builtins",
    "traceback",
}

BOARD_MODULES = features.modules()
PUBLIC_MODULES = [name for name in BOARD_MODULES if "._" not in name]
PUBLIC_HOST_MODULES = ["lite.host.cli", "lite.host.forward"]


@pytest.mark.parametrize("name", BOARD_MODULES)
def test_board_code_imports_only_board_code_and_what_is_built_in(name):
    assert features.imports(BOARD_MODULES[name]) - BOARD_MODULES.keys() <= BUILT_IN


@pytest.mark.parametrize("target", ["arm", "arm-bundle"])
def test_importing_lite_loads_nothing_else(target):
    script = "import lite, sys; print(*sys.modules, lite.__file__.split('.')[-1])"
    assert targets.run(target, "-c", script).stdout == (b"lite mpy\n" if "bundle" in target else b"lite py\n")


def test_every_module_has_a_docstring():
    files = sorted(ROOT.glob("lite/**/*.py"))
    assert [str(file) for file in files if not ast.get_docstring(ast.parse(file.read_bytes()))] == []


def public_objects(module):
    """The functions and classes that `module` defines, or exports again."""
    source = inspect.getsource(module)
    for name, value in vars(module).items():
        home = getattr(value, "__module__", None) or ""
        exported = home.startswith("lite.") and re.search(f'{name} as {name}|__all__.*"{name}"', source)
        if not name.startswith("_") and (home == module.__name__ or exported):
            if inspect.isfunction(value):
                yield name, value
            elif inspect.isclass(value):
                yield name, value
                yield from public_members(value)


def public_members(kind):
    for name, member in inspect.getmembers(kind):
        function = member.fget if isinstance(member, property) else member
        if not name.startswith("_") and getattr(function, "__module__", "").startswith("lite."):
            if inspect.isroutine(function):
                yield f"{kind.__name__}.{name}", member


@pytest.mark.parametrize("name", PUBLIC_MODULES + PUBLIC_HOST_MODULES)
def test_every_public_name_has_a_docstring(name):
    found = public_objects(importlib.import_module(name))
    assert [name for name, value in found if not inspect.getdoc(value)] == []


def test_the_search_for_public_names_finds_them():
    found = dict(public_objects(importlib.import_module("lite.log")))
    assert found.keys() >= {"Logger", "Logger.info", "Logger.set_level", "get_logger"}
    assert "capture" in dict(public_objects(importlib.import_module("lite.trace")))


@pytest.mark.parametrize("name", BOARD_MODULES)
def test_board_code_has_no_infinite_literal(name):
    """Freezing writes it into C as `inf`, which does not compile. `float("inf")` is fine."""
    constants = [
        node for node in ast.walk(ast.parse(BOARD_MODULES[name].source)) if type(node) is ast.Constant
    ]
    assert [node.lineno for node in constants if node.value == float("inf")] == []


@pytest.mark.parametrize("name", BOARD_MODULES)
def test_board_code_has_no_complex_literal(name):
    """Firmware without complex numbers, such as the ESP8266's, refuses to load a module that has one."""
    nodes = ast.walk(ast.parse(BOARD_MODULES[name].source))
    assert not [node.lineno for node in nodes if isinstance(getattr(node, "value", None), complex)]
