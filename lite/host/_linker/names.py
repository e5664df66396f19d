"""Choose short names for what users cannot name.

A `.mpy` file stores each of its names once, and a board keeps each distinct name in its heap. So the
same few names are used over and over: by unrelated classes, by each unit's globals, and by both.
A name that the code also holds as a string is left alone, as `getattr` may look for it.
"""

from __future__ import annotations

import ast
import io
import itertools
import re
import string
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lite.host._linker.scopes import FUNCTIONS, bindings, in_scope, is_internal
from lite.host._optimizer.names import FREE_ATTRIBUTES, FREE_GLOBALS, is_private, is_private_global

_ALPHABET = string.digits + string.ascii_letters

# An internal class may have these too, but they are also asked of objects that are not lite's.
_FOREIGN = {
    name
    for each in (str, bytes, int, list, dict, memoryview, io.BytesIO, threading.Lock())
    for name in dir(each)
}


def _short_names(first: str = _ALPHABET) -> Iterator[str]:
    """`_` and one of `first`, then with more characters."""
    for extra in itertools.count():
        for letters in itertools.product(first, *[_ALPHABET] * extra):
            yield "_" + "".join(letters)


def _attributes(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            yield from bindings(node)
        elif isinstance(node, ast.Attribute):
            yield node.attr


@dataclass(eq=False)
class _Family:
    """Classes that inheritance relates, so that one object may have any of their attributes."""

    internal: bool = True
    attributes: set[str] = field(default_factory=set)  # in their bodies, or of `self`


def _families(trees: dict[str, ast.Module]) -> dict[str, _Family]:
    classes = [
        (module, node)
        for module, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    ]
    families = {node.name: _Family() for _, node in classes}
    for _, node in classes:
        for base in map(ast.unparse, node.bases):
            if base in families:
                old, new = families[node.name], families[base]
                families = {name: new if family is old else family for name, family in families.items()}
    for module, node in classes:
        family = families[node.name]
        family.internal &= is_internal(module, node.name)
        family.attributes.update(bindings(node))
        family.attributes.update(
            each.attr
            for each in ast.walk(node)
            if isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self"
        )
    return families


def _choose_attributes(
    trees: dict[str, ast.Module], families: set[_Family], strings: set[str]
) -> dict[str, str]:
    """New names for the attributes that start with `_`, and for those that only internal classes have."""
    words = {word for text in strings for word in re.findall(r"(?<=[$+])\w+|^\w+$", text)}
    uses = Counter(name for tree in trees.values() for name in dict.fromkeys(_attributes(tree)))
    taken: dict[_Family, set[str]] = {family: set() for family in families}
    chosen = {}
    for name, _ in uses.most_common():
        owners = [family for family in families if name in family.attributes]
        internal = bool(owners) and all(family.internal for family in owners)
        if name not in words and (is_private(name) or (internal and name[0] != "_" and name not in _FOREIGN)):
            owners = owners or list(families)
            # A digit after the `_` keeps clear of the attributes of users' subclasses.
            pool = (
                itertools.chain(FREE_ATTRIBUTES, _short_names()) if internal else _short_names(string.digits)
            )
            chosen[name] = next(new for new in pool if not any(new in taken[family] for family in owners))
            for family in owners:
                taken[family].add(chosen[name])
    return chosen


class Names:
    """The new name of each attribute and global. `units` maps each module to the one it will be part of."""

    def __init__(self, trees: dict[str, ast.Module], units: dict[str, str]) -> None:
        self._units = units
        self._globals = {module: bindings(tree) for module, tree in trees.items()}
        nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        strings = {
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        }
        calls = [node for node in nodes if isinstance(node, ast.Call) and node.keywords]
        self.keyword_callees = {ast.unparse(call.func).rpartition(".")[2] for call in calls}
        self._families = _families(trees)
        self.attributes = _choose_attributes(trees, set(self._families.values()), strings)
        self._fixed = strings | {  # and what a public module offers again, with `import name as name`
            node.name
            for module, tree in trees.items()
            for node in ast.walk(tree)
            if isinstance(node, ast.alias) and node.asname == node.name and not is_internal(module, node.name)
        }
        self._constants = {
            (module, ast.unparse(node.targets[0]))
            for module, tree in trees.items()
            for node in tree.body
            if isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("const(")
        }

        self._locals = {
            name for node in nodes if isinstance(node, (*FUNCTIONS, ast.Lambda)) for name in bindings(node)
        }
        self._stock: dict[str, list[str]] = {
            unit: [] for unit in units.values()
        }  # names that each has anyway
        self._hidden: dict[tuple[str, str, str], set[str]] = {}  # in the class bodies that read a global
        for module, tree in trees.items():
            self._stock[units[module]] += filter(
                is_private, (self.attributes.get(name, "") for name in _attributes(tree))
            )
            for body in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
                members = {self.attributes.get(name, name) for name in bindings(body)}
                for name in _read_by(body):
                    self._hidden.setdefault(self._key(module, name), set()).update(members)

        self._chosen: dict[tuple[str, str, str], str] = {}
        self._taken: dict[str, set[str]] = {unit: set() for unit in units.values()}
        for module, tree in trees.items():  # first those that another unit imports, and so must store too
            for node in ast.walk(tree):
                if (
                    isinstance(node, ast.ImportFrom)
                    and node.module in trees
                    and units[node.module] != units[module]
                ):
                    new = (self._choose(node.module, alias.name) for alias in node.names)
                    self._stock[units[module]] += filter(is_private_global, new)
        self._new = {
            (module, name): self._choose(module, name) for module in trees for name in self._globals[module]
        }

    def of_global(self, module: str, name: str) -> str:
        return self._new.get((module, name), name)

    def is_internal_class(self, name: str) -> bool:
        """Whether only lite calls its methods, and makes it with no keywords."""
        return self._families[name].internal and name not in self.keyword_callees

    def is_constant(self, module: str, name: str) -> bool:
        return (module, name) in self._constants

    def _key(self, module: str, name: str) -> tuple[str, str, str]:
        """The unit of `module`, and the module and name under which one of its globals is first bound."""
        unit = self._units[module]
        while isinstance(node := self._globals[module].get(name), ast.ImportFrom):
            name = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
            module = str(node.module)
            if module not in self._globals:
                break
        return unit, module, name

    def _choose(self, module: str, name: str) -> str:
        key = unit, home, original = self._key(module, name)
        node = self._globals.get(home, {}).get(original)
        if (
            node is None
            or isinstance(node, ast.Import)
            or original in self._fixed
            or not is_internal(home, original)
        ):
            return original if home == module else name
        if self.is_constant(home, original) and is_private(original):  # the compiler drops it: just be unique
            return f"{original}_in_{home.replace('.', '_')}"
        if key not in self._chosen:
            unusable = self._taken[unit] | self._locals | self._hidden.get(key, set())
            pool = itertools.chain(
                sorted(set(self._stock[unit]), key=lambda new: (len(new), new)), FREE_GLOBALS, _short_names()
            )
            self._chosen[key] = next(new for new in pool if new not in unusable)
            self._taken[unit].add(self._chosen[key])
        return self._chosen[key]


def _read_by(body: ast.ClassDef) -> Iterable[str]:
    """The names that a class's body reads as it runs."""
    nodes = list(in_scope(body))
    for function in body.body:
        if isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
            outside = (
                *function.args.defaults,
                *filter(None, function.args.kw_defaults),
                *function.decorator_list,
            )
            nodes += (node for each in outside for node in ast.walk(each))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
