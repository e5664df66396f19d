"""Make one module of each unit. A part runs where it was first imported."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Mapping

from lite.host.build.linker.fold import assignment
from lite.host.build.linker.scopes import bound_by, global_nodes, name_of, set_name

_Global = tuple[str, str]  # a module, and a name in it


class Merger:
    """`units` maps each of `trees` to the module that it becomes part of."""

    def __init__(self, trees: Mapping[str, ast.Module], units: Mapping[str, str]) -> None:
        self._trees = trees
        self._units = units
        self._parts = {unit: [unit] for unit in units.values()}
        for name in sorted(trees.keys() - self._parts.keys()):
            self._parts[units[name]].append(name)
        self._nodes = {name: global_nodes(tree) for name, tree in trees.items()}
        self._bindings = {name: Counter(bound_by(nodes)) for name, nodes in self._nodes.items()}
        for parts in self._parts.values():
            self._import_hidden_builtins(parts)
        self._copies = {key: origin for name in trees for key, origin in self._find_copies(name)}
        self._names: dict[_Global, str] = {}
        for parts in self._parts.values():
            self._choose_names(parts)

    def _import_hidden_builtins(self, parts: list[str]) -> None:
        """Import each built-in that one part uses and that another part's global would shadow."""
        bound = {name for part in parts for name in self._bindings[part]}
        bound.discard("micropython")  # in a decorator, the compiler needs this exact name
        for part in parts:
            used = bound.intersection(map(name_of, self._nodes[part]))
            for name in sorted(used - self._bindings[part].keys()):
                alias = ast.alias(name)
                self._trees[part].body.insert(0, ast.ImportFrom("builtins", [alias], 0))
                self._nodes[part].append(alias)
                self._bindings[part][name] = 1

    def _find_copies(self, module: str) -> Iterator[tuple[_Global, _Global]]:
        """The globals that are always the same object as the one that they were imported from."""
        for node in self._trees[module].body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                origin = getattr(node, "module", "")
                declared = (
                    statement
                    for statement in self._nodes.get(origin, ())
                    if isinstance(statement, ast.Global)
                )
                changing = {name for statement in declared for name in statement.names}
                for alias in node.names:
                    name = str(name_of(alias))
                    same_name = alias.asname in (None, alias.name)
                    if same_name and self._bindings[module][name] == 1 and name not in changing:
                        yield (module, name), (origin, name)

    def _choose_names(self, parts: list[str]) -> None:
        """A global keeps its name unless an earlier part has another global of that name."""
        chosen: dict[_Global, str] = {}
        for part in parts:
            for name in self._bindings[part]:
                original = part, name
                while original in self._copies:
                    original = self._copies[original]
                if original not in chosen:
                    taken = name in chosen.values()
                    chosen[original] = f"_{name.lstrip('_')}_{len(chosen)}_merged" if taken else name
                self._names[part, name] = chosen[original]

    def _apply_names(self, part: str) -> None:
        for node in self._nodes[part]:
            if isinstance(node, ast.Global):
                node.names = [self._names.get((part, name), name) for name in node.names]
            elif (name := name_of(node)) and self._names.get((part, name), name) != name:
                set_name(node, self._names[part, name])

    def merged(self, unit: str) -> ast.Module:
        """`unit` with its parts in it. Its imports name units, and the globals as those call them."""
        for part in self._parts[unit]:
            self._apply_names(part)
        included: set[str] = set()
        body = [node for part in self._parts[unit] for node in self._statements(part, included)]
        tree = ast.Module(body, [])
        for node in imports_in(tree):
            if isinstance(node, ast.ImportFrom) and node.module and node.module in self._units:
                for alias in node.names:
                    alias.asname = name_of(alias)
                    alias.name = self._names.get((node.module, alias.name), alias.name)
                node.module = self._units[node.module]
        tree.body = list(_without_repeated_imports(body))
        return tree

    def _statements(self, part: str, included: set[str]) -> Iterator[ast.stmt]:
        if part in included:
            return
        included.add(part)
        for node in self._trees[part].body:
            if (
                isinstance(node, ast.ImportFrom)
                and self._units.get(origin := str(node.module)) == self._units[part]
            ):
                yield from self._statements(origin, included)
                for alias in node.names:
                    old, new = self._names.get((origin, alias.name)), str(name_of(alias))
                    if old is None:  # a submodule
                        yield ast.ImportFrom(origin, [alias], 0)
                    elif old != new:
                        yield assignment(new, ast.Name(old, ast.Load()))
            else:
                yield node


def statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """The statements under `node`, however deep. Skipping expressions makes this quick."""
    for block in ("body", "orelse", "handlers", "finalbody"):
        for child in getattr(node, block, ()):
            yield child
            yield from statements_in(child)


def imports_in(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in statements_in(tree) if isinstance(node, (ast.Import, ast.ImportFrom))]


def _without_repeated_imports(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """One `from` statement for each origin, where it is first needed, and one `import` of each module."""
    firsts: dict[str | None, ast.ImportFrom] = {}
    seen: set[tuple[str | None, str, str | None]] = set()
    for node in body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            origin = getattr(node, "module", None)
            aliases = {(origin, alias.name, name_of(alias)): alias for alias in node.names}
            node.names = [alias for key, alias in aliases.items() if key not in seen]
            seen.update(aliases)
            if isinstance(node, ast.ImportFrom) and firsts.setdefault(origin, node) is not node:
                firsts[origin].names += node.names
            elif node.names:
                yield node
        else:
            yield node
