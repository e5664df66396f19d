"""Imports point down the order that docs/architecture.md gives, and make no circles."""

import ast
import graphlib

import pytest

from tests.harness.toolchain import ROOT

# From the top down. The names of one row may import each other, short of a circle.
BOARD_LAYERS = [
    ["__main__"],
    ["host"],
    ["trace"],
    ["capture"],
    ["onnx"],
    ["tensor"],
    ["log", "check"],
    ["string", "fmt", "frame"],
    ["vector", "window"],
    ["_base"],
]
HOST_LAYERS = [
    ["cli", "forward", "testing", "pytest_plugin"],
    ["commands"],
    ["compare"],
    ["models"],
    ["data"],
    ["device"],
    ["wire"],
    ["build"],
    ["_base"],
]

FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in ROOT.glob("lite/**/*.py")
}


def running_nodes(node):
    """The nodes under `node`, in functions too, less those that only a type checker follows."""
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield child
        yield from running_nodes(child)


def imported_by(file):
    """The modules of lite that `file` names in an import."""
    folders = file.relative_to(ROOT).parts[:-1]
    names = set()
    for node in running_nodes(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = list(folders[: len(folders) + 1 - node.level]) if node.level else []
            origin = ".".join([*origin, node.module] if node.module else origin)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                names.add(submodule if submodule in FILES else origin)
    return names & FILES.keys()


IMPORTS = {name: imported_by(file) - {name} for name, file in FILES.items()}


def part_of(package, module):
    """The file or folder directly under `package` that holds `module`, or None."""
    if not module.startswith(package + "."):
        return None
    return module.removeprefix(package + ".").split(".")[0]


def imports_between_parts(package, imports):
    """Yield each import from one part of `package` to another, as (module, part, imported, its part)."""
    for module, imported_modules in imports.items():
        for imported in sorted(imported_modules):
            part, imported_part = part_of(package, module), part_of(package, imported)
            if part and imported_part and part != imported_part:
                yield module, part, imported, imported_part


def upward_imports(package, layers, imports):
    depth = {part: row for row, parts in enumerate(layers) for part in parts}
    return [
        f"{module} imports {imported}"
        for module, part, imported, imported_part in imports_between_parts(package, imports)
        if depth[imported_part] < depth[part]
    ]


def circle(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


each_order = pytest.mark.parametrize("package, layers", [("lite", BOARD_LAYERS), ("lite.host", HOST_LAYERS)])


@each_order
def test_every_part_has_its_layer(package, layers):
    parts = {part_of(package, module) for module in FILES} - {None}
    assert parts == {part for row in layers for part in row}


@each_order
def test_imports_point_down(package, layers):
    assert upward_imports(package, layers, IMPORTS) == []


def test_no_command_imports_another():
    """What commands share among themselves has a name that starts with `_`."""
    found = imports_between_parts("lite.host.commands", IMPORTS)
    assert [(module, imported) for module, _, imported, part in found if not part.startswith("_")] == []


def test_there_are_no_circles():
    assert circle(IMPORTS) is None


def test_imports_inside_functions_are_seen():
    assert "lite.onnx.printer" in IMPORTS["lite.onnx"]


def test_an_upward_import_is_found():
    imports = {"lite.vector": {"lite.log.ring", "lite._base.compat"}}
    assert upward_imports("lite", BOARD_LAYERS, imports) == ["lite.vector imports lite.log.ring"]


def test_a_circle_is_found():
    assert circle({"a": {"b"}, "b": {"c"}, "c": {"a"}}) == "a imports b imports c imports a"
