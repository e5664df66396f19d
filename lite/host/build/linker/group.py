"""Decide from the imports which modules share a file. Such a group is a unit.

A program starts at an entry: a public module, or a private one that is imported on first use. Private
modules that the same entries load always load together, so they are one unit, with the public module that
those entries load, if there is one. A very small unit joins one that all its entries load anyway.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Mapping

from lite.host.build.linker.scopes import FUNCTIONS, in_scope

_TINY_UNIT = 100  # nodes of syntax: as bytecode, about the heap that a module takes when it is empty
_NATIVE_WEIGHT = 4  # machine code is this many times larger


def origins(nodes: Collection[ast.AST], modules: Collection[str]) -> set[str]:
    """Those of `modules` that the statements among `nodes` import names from."""
    return {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}.intersection(modules)


def whole_modules(nodes: Collection[ast.AST], modules: Collection[str]) -> set[str]:
    """Those of `modules` that the statements among `nodes` import as objects."""
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return names.intersection(modules)


def parents(name: str) -> list[str]:
    """The packages around a module, from the inside out."""
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)]


def _reachable(start: str, edges: Mapping[str, set[str]]) -> set[str]:
    found = [start]
    for name in found:
        found += edges[name].difference(found)
    return set(found)


def _weight(tree: ast.Module) -> int:
    """Estimate a module's compiled size, in syntax nodes."""
    nodes = list(ast.walk(tree))
    decorators = (
        decorator for node in nodes if isinstance(node, FUNCTIONS) for decorator in node.decorator_list
    )
    native = any(
        ast.unparse(decorator) in ("micropython.native", "micropython.viper") for decorator in decorators
    )
    return len(nodes) * (_NATIVE_WEIGHT if native else 1)


def group(trees: Mapping[str, ast.Module], public: set[str], lazy: set[str]) -> dict[str, str]:
    """The unit of each module, named after one of its modules. `lazy` are those imported in functions."""
    eager = {}
    heads = set(public)  # these keep a file of their own
    for name, tree in trees.items():
        eager[name] = origins(tree.body, trees) | whole_modules(tree.body, trees)
        eager[name].update(trees.keys() & parents(name))
        heads |= origins(set(in_scope(tree.body)) - set(tree.body), trees)  # under `try`, say
    loads = {name: _reachable(name, eager) for name in trees}
    entries = {name: frozenset(entry for entry in heads | lazy if name in loads[entry]) for name in trees}

    together = defaultdict(list)
    for name in sorted(trees, key=lambda name: (name not in heads, name not in lazy, name)):
        together[entries[name]].append(name)
    units = {}
    for names in together.values():
        circular = len(heads.intersection(names)) > 1
        units.update({name: name if circular else names[0] for name in names})

    # Merge each tiny unit into a host. Units that others import have more entries, and so go first.
    for names in sorted(together.values(), key=lambda names: -len(entries[names[0]])):
        first = names[0]
        is_entry = first in heads | lazy
        if not is_entry and sum(_weight(trees[name]) for name in names) < _TINY_UNIT:
            needs = {units[loaded] for loaded in loads[first]} - {first}
            hosts = [
                name
                for name in sorted(set(units.values()))
                if entries[name] > entries[first] and needs <= {units[loaded] for loaded in loads[name]}
            ]
            host = min(hosts, key=lambda name: len(entries[name]), default=first)
            units.update({name: host for name in units if units[name] == first})
    return units
