"""Choose short names for the globals that users cannot name.

A `.mpy` file stores each of its names once. So a unit's globals take the names that it has anyway, for
attributes and for what it imports. A name that the code also holds as a string is left alone.
"""

from __future__ import annotations

import ast
import itertools
from collections import defaultdict
from typing import NamedTuple

from lite.host.bundle._linker.attributes import choose_attributes, find_families
from lite.host.bundle._linker.scopes import (
    FUNCTIONS,
    Source,
    bindings,
    is_const,
    is_internal,
    offered,
    read_by,
    short_names,
)
from lite.host.bundle._optimizer.names import FREE_GLOBALS, is_private, is_private_global


class _Global(NamedTuple):
    unit: str  # in which it is used
    home: str  # the module that first binds it
    name: str  # there


class Names:
    """The new name of each attribute and global. `units` maps each module to the one it will be part of."""

    def __init__(self, trees: dict[str, ast.Module], units: dict[str, str]) -> None:
        sources = [Source(name, tree) for name, tree in trees.items()]
        self._units = units
        self._globals = {source.name: bindings(source.tree) for source in sources}
        self._families = find_families(sources)
        self.attributes = choose_attributes(sources, set(self._families.values()))
        self.keyword_callees: set[str] = set()

        self._fixed: set[str] = set()  # those that must keep their names
        self._locals: set[str] = set()  # of any function, so they would hide a global
        self._constants: set[_Global] = set()
        self._stock: dict[str, set[str]] = defaultdict(set)  # names that a unit has anyway
        self._hidden: dict[_Global, set[str]] = defaultdict(set)  # by the members of a class that reads it
        for source in sources:
            self._survey(source)
        imports = [(units[source.name], each) for source in sources for each in self._imports(source)]
        self._exported = {each for _, each in imports}

        self._chosen: dict[_Global, str] = {}
        self._taken: dict[str, set[str]] = defaultdict(set)
        for unit, export in imports:  # these come first, as the importer stores them too
            self._stock[unit].update(filter(is_private_global, [self._choose(export)]))
        self._new = {
            (module, name): self._choose(self._find(module, name))
            for module in trees
            for name in self._globals[module]
        }

    def of_global(self, module: str, name: str) -> str:
        return self._new.get((module, name), name)

    def is_exported(self, module: str, name: str) -> bool:
        return self._find(module, name) in self._exported

    def is_internal_class(self, name: str) -> bool:
        """Whether only lite calls its methods, and makes it with no keywords."""
        return self._families[name].internal and name not in self.keyword_callees

    def _survey(self, source: Source) -> None:
        """Note what limits the choice."""
        module, unit = source.name, self._units[source.name]
        self._stock[unit].update(
            filter(is_private, (self.attributes.get(name, "") for name in source.attributes))
        )
        self._fixed |= source.strings | offered(module, source.tree)
        for function in source.find(*FUNCTIONS, ast.Lambda):
            self._locals.update(bindings(function))
        for call in source.find(ast.Call):
            if call.keywords:
                self.keyword_callees.add(ast.unparse(call.func).rpartition(".")[2])
        for node in source.tree.body:
            if isinstance(node, ast.Assign) and is_const(node.value):
                self._constants.add(self._find(module, ast.unparse(node.targets[0])))
        for body in source.find(ast.ClassDef):
            members = {self.attributes.get(name, name) for name in bindings(body)}
            for name in read_by(body):
                self._hidden[self._find(module, name)] |= members

    def _imports(self, source: Source) -> list[_Global]:
        """The globals that it takes from other units."""
        unit = self._units[source.name]
        return [
            self._find(node.module, alias.name)
            for node in source.find(ast.ImportFrom)
            if node.module in self._globals and self._units[node.module] != unit
            for alias in node.names
        ]

    def _find(self, module: str, name: str) -> _Global:
        """Follow a global back through its imports."""
        unit = self._units[module]
        while (
            isinstance(node := self._globals[module].get(name), ast.ImportFrom)
            and node.module in self._globals
        ):
            name = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
            module = node.module
        return _Global(unit, module, name)

    def _choose(self, key: _Global) -> str:
        unit, home, name = key
        original = self._find(home, name)
        exported = original in self._exported
        node = self._globals[home].get(name)
        foreign = isinstance(node, (ast.Import, ast.ImportFrom))  # so its name is in the file anyway
        if node is None or (foreign and not exported) or name in self._fixed or not is_internal(home, name):
            return name
        if original in self._constants and not exported:  # the compiler drops it: just be unique
            return f"_{name}_in_{home.replace('.', '_')}"
        if key not in self._chosen:
            unusable = self._taken[unit] | self._locals | self._hidden[key]
            stock = sorted(self._stock[unit], key=lambda new: (len(new), new))
            pool = itertools.chain(FREE_GLOBALS * (key in self._exported), stock, FREE_GLOBALS, short_names())
            self._chosen[key] = next(new for new in pool if new not in unusable)
            self._taken[unit].add(self._chosen[key])
        return self._chosen[key]
