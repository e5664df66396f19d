"""Shorten the names that start with `_`. Each gets one new name everywhere, so none can capture another."""

from __future__ import annotations

import ast
import itertools
import re
import string
from collections import Counter
from collections.abc import Collection, Iterator

from lite.host.bundle._linker.scopes import is_private

_ALPHABET = string.digits + string.ascii_letters

# The field that holds a name, by the kind of node.
_FIELDS: dict[type[ast.AST], str] = {
    ast.Name: "id",
    ast.Attribute: "attr",
    ast.arg: "arg",
    ast.keyword: "arg",
    ast.FunctionDef: "name",
    ast.AsyncFunctionDef: "name",
    ast.ClassDef: "name",
    ast.ExceptHandler: "name",
    ast.alias: "asname",
}


def _short_names(first: str) -> Iterator[str]:
    """`_` and one of `first`, then with more characters."""
    for extra in itertools.count():
        for letters in itertools.product(first, *[_ALPHABET] * extra):
            yield "_" + "".join(letters)


def _is_use(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) or isinstance(getattr(node, "ctx", None), ast.Load)


def _fixed(nodes: list[ast.AST], modules: Collection[str]) -> Iterator[str]:
    """Words in strings, for which `getattr` may look, the names of modules, and what others define."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.findall(r"\b_\w+", node.value)
        elif isinstance(node, ast.Import) or (
            isinstance(node, ast.ImportFrom) and node.module not in modules
        ):
            yield from (word for each in node.names for word in each.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            yield from (each.name for each in node.names if f"{node.module}.{each.name}" in modules)


def rename(trees: Collection[ast.Module], modules: Collection[str]) -> None:
    """Rename in place. `modules` are the names under which `trees` import each other."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    named = [(node, getattr(node, _FIELDS[type(node)]) or "") for node in nodes if type(node) in _FIELDS]
    named = [(node, name) for node, name in named if is_private(name)]
    uses = Counter(name for _, name in named)
    ours = {name for node, name in named if not _is_use(node)}.difference(_fixed(nodes, modules))
    attributes = {name for node, name in named if isinstance(node, ast.Attribute)}

    # Attributes start with a digit, to keep clear of those that users' subclasses add.
    pools = {True: _short_names(string.digits), False: _short_names(string.ascii_letters)}
    kept = uses.keys() - ours
    new = {
        name: next(each for each in pools[name in attributes] if each not in kept)
        for name, _ in uses.most_common()
        if name in ours
    }
    for node, name in named:
        setattr(node, _FIELDS[type(node)], new.get(name, name))
    for node in nodes:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [new.get(name, name) for name in node.names]
        elif isinstance(node, ast.alias):
            node.name = new.get(node.name, node.name)
