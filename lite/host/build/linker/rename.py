"""Shorten the names that start with `_`. Each gets one new name everywhere."""

from __future__ import annotations

import ast
import itertools
import re
import string
from collections import Counter
from collections.abc import Collection, Iterator

from lite.host.build.linker.scopes import in_scope, is_private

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


def _short_names() -> Iterator[str]:
    """`_` and a digit, to keep clear of the attributes that users' subclasses add; then more characters."""
    for extra in itertools.count():
        for letters in itertools.product(string.digits, *[_ALPHABET] * extra):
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


def _defines(node: ast.AST, members: Collection[ast.AST]) -> bool:
    """Whether `node` binds a member of a class."""
    return node in members and not _is_use(node)


def _choose(names: list[str], spaces: tuple[set[str], ...], kept: set[str]) -> dict[str, str]:
    """A short name for each of `names`. Two share one only if no name space has both.

    Each name that the firmware lacks takes heap, so attributes and variables draw on the same few.
    """
    taken = [set(kept) for _ in spaces]
    new = {}
    for name in names:
        own = [used for space, used in zip(spaces, taken) if name in space]
        new[name] = next(each for each in _short_names() if not any(each in used for used in own))
        for used in own:
            used.add(new[name])
    return new


def rename(trees: Collection[ast.Module], modules: Collection[str]) -> None:
    """Rename in place. `modules` are the names under which `trees` import each other."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    named = [(node, getattr(node, _FIELDS[type(node)]) or "") for node in nodes if type(node) in _FIELDS]
    named = [(node, name) for node, name in named if is_private(name)]
    uses = Counter(name for _, name in named)
    ours = {name for node, name in named if not _is_use(node)}.difference(_fixed(nodes, modules))
    members = {each for node in nodes if isinstance(node, ast.ClassDef) for each in in_scope(node.body)}
    attributes = {name for node, name in named if isinstance(node, ast.Attribute) or node in members}
    variables = {
        name for node, name in named if not (isinstance(node, ast.Attribute) or _defines(node, members))
    }
    spaces = attributes, variables

    new = _choose([name for name, _ in uses.most_common() if name in ours], spaces, uses.keys() - ours)
    for node, name in named:
        setattr(node, _FIELDS[type(node)], new.get(name, name))
    for node in nodes:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [new.get(name, name) for name in node.names]
        elif isinstance(node, ast.alias):
            node.name = new.get(node.name, node.name)
