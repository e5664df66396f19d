"""Turn board code, written for people, into the source that a bundle compiles.

Names and imports are much of a `.mpy` file, and each module costs heap and flash of its own. So, in turn:

- `fold` settles what is known when the bundle is made: constants, `MICROPYTHON` and the profile's values;
- `group` finds the modules that always load together, and `merge` makes one of each such unit;
- `rename` shortens the names that no user sees.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Mapping

from lite.host.build.features import Module
from lite.host.build.linker.fold import Folded, Program
from lite.host.build.linker.group import group, origins, parents, whole_modules
from lite.host.build.linker.merge import Merger, imports_in, statements_in
from lite.host.build.linker.rename import make_private, rename


def _reach(program: Program, roots: Iterable[str]) -> tuple[dict[str, ast.Module], set[str], set[str]]:
    """The folded modules that `roots` need, those that must stay importable, and those loaded lazily."""
    folded: dict[str, Folded] = {}
    public, lazy = set(roots), set()
    pending = set(public)
    while pending:
        name = min(pending)
        folded[name] = program.fold(name)
        tree = folded[name].tree
        imports = imports_in(tree)
        needed = origins(imports, program.modules)
        lazy |= origins(set(imports).difference(tree.body), program.modules)
        public |= whole_modules(imports, program.modules)
        public |= {other for other in needed if "._" not in other}
        public |= {parent for module in public for parent in parents(module)}
        pending = (pending | needed | public) - folded.keys()
    for name in public:
        folded[name].offer_constants()
    return {name: folded[name].tree for name in sorted(folded)}, public, lazy


def _place(unit: str, public: Collection[str], folders: Collection[str]) -> str:
    """The name of `unit` in a bundle. A private one moves up into the nearest folder that is there."""
    if unit in public:
        return unit
    folder = next(parent for parent in parents(unit) if parent in folders)
    return f"{folder}._" + "_".join(part.lstrip("_") for part in unit[len(folder) + 1 :].split("."))


def _relative(origin: str, package: str) -> tuple[int, str | None]:
    """The dots and the name that lead from `package` to `origin`. Only the name takes bytes."""
    level = 1
    while not (origin + ".").startswith(package + "."):
        level, package = level + 1, package.rpartition(".")[0]
    return level, origin[len(package) + 1 :] or None


def _without_brackets(node: ast.expr) -> ast.expr:
    """`ast.unparse` writes `a, b = (b, a)`, and only without the brackets does MicroPython build no tuple."""
    if isinstance(node, ast.Tuple) and len(node.elts) > 1:
        return ast.Name(", ".join(map(ast.unparse, node.elts)), ast.Load())
    return node


def _source(tree: ast.Module, package: str, places: Mapping[str, str]) -> str:
    for node in statements_in(tree):
        if isinstance(node, ast.ImportFrom) and node.module and node.module in places:
            node.level, node.module = _relative(places[node.module], package)
        elif isinstance(node, ast.Assign):
            node.targets = list(map(_without_brackets, node.targets))
            node.value = _without_brackets(node.value)
    return ast.unparse(tree)


def link(
    modules: Mapping[str, Module], roots: Iterable[str], settings: Mapping[str, object]
) -> dict[str, Module]:
    """The files of a bundle from which `roots` can be imported. `settings` replace `lite._base.config`."""
    trees, public, lazy = _reach(Program(modules, settings), roots)
    make_private(trees, public)
    units = group(trees, public, lazy)
    merger = Merger(trees, units)
    merged = {unit: merger.merged(unit) for unit in sorted(set(units.values()))}
    rename(merged.values(), merged)

    # A folder takes two blocks of flash, so a package is one only if it has public modules.
    visible = public.union(name for name in modules if "._" not in name)
    folders = {"lite", *(parent for name in visible for parent in parents(name))} & public
    places = {unit: _place(unit, public, folders) for unit in merged}
    linked = {}
    for unit, name in places.items():
        path = name.replace(".", "/") + ("/__init__.py" if name in folders else ".py")
        package = name if name in folders else parents(name)[0]
        linked[name] = Module(name, path, _source(merged[unit], package, places))
    return linked
