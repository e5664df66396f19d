"""Shorten the names that no user sees.

Each name that the firmware lacks takes heap once, however many files use it. So all files draw on the same
few short names.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import re
import string
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from lite.host.build.linker.scopes import (
    FUNCTIONS,
    bound_by,
    global_nodes,
    in_scope,
    is_private,
    name_of,
    set_name,
)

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


def _choose(names: list[str], spaces: list[set[str]], kept: set[str]) -> dict[str, str]:
    """A short name for each of `names`. Two share one only if no name space has both."""
    taken = [set(kept) for _ in spaces]
    new = {}
    for name in names:
        own = [used for space, used in zip(spaces, taken) if name in space]
        new[name] = next(each for each in _short_names() if not any(each in used for used in own))
        for used in own:
            used.add(new[name])
    return new


def _private_names(tree: ast.Module) -> list[tuple[ast.AST, str]]:
    named = ((node, getattr(node, _FIELDS[type(node)])) for node in ast.walk(tree) if type(node) in _FIELDS)
    return [(node, name) for node, name in named if name and is_private(name)]


def _name_spaces(trees: Collection[ast.Module]) -> list[set[str]]:
    """The private variables of each tree, and then the private attributes of all."""
    spaces = []
    attributes = set()
    for tree in trees:
        classes = (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
        members = {member for node in classes for member in in_scope(node.body)}
        variables = set()
        for node, name in _private_names(tree):
            if isinstance(node, ast.Attribute) or node in members:
                attributes.add(name)
            if not (isinstance(node, ast.Attribute) or _defines(node, members)):
                variables.add(name)
        spaces.append(variables)
    return [*spaces, attributes]


def _only_called(nodes: list[ast.AST]) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    """The private functions that are never used as a value, so that all their callers are among `nodes`."""
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    values = {
        getattr(node, _FIELDS[type(node)])
        for node in nodes
        if isinstance(node, (ast.Name, ast.Attribute)) and node not in callees
    }
    functions = (node for node in nodes if isinstance(node, FUNCTIONS) and is_private(node.name))
    return [function for function in functions if function.name not in values]


def _rename_parameters(function: ast.FunctionDef | ast.AsyncFunctionDef, keywords: set[str | None]) -> None:
    """Give short names to the parameters that are not among `keywords`. A `.mpy` stores their names."""
    body = [node for statement in function.body for node in ast.walk(statement)]
    if any(isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)) for node in body):
        return
    taken = set(map(name_of, ast.walk(function)))
    free = (name for name in _short_names() if name not in taken)
    new = {parameter.arg: next(free) for parameter in function.args.args if parameter.arg not in keywords}
    for node in [*function.args.args, *body]:
        if (name := name_of(node)) in new:
            set_name(node, new[name])


def _seen_outside(tree: ast.Module, is_public: bool, modules: Collection[str]) -> Iterator[str]:
    """The globals that users may see or that lite does not define, and those imported in an unusual way."""
    if is_public:
        yield from bound_by(global_nodes(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):  # its name shows in errors
            yield node.name
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            is_usual = getattr(node, "module", None) in modules and node in tree.body
            for alias in node.names:
                if alias.asname or not is_usual:
                    yield from (alias.name, str(name_of(alias)))


def make_private(trees: Mapping[str, ast.Module], public: Collection[str]) -> None:
    """Put `_` before the functions and variables that only private modules share."""
    defined = set()
    kept = set(vars(builtins))
    for module, tree in trees.items():
        defined.update(bound_by(global_nodes(tree)))
        kept.update(module.split("."))
        kept.update(_seen_outside(tree, module in public, trees))
    new = {name: f"_{name}_shared" for name in defined - kept if not name.startswith("_")}

    for tree in trees.values():
        for node in global_nodes(tree):
            if isinstance(node, ast.Global):
                node.names = [new.get(name, name) for name in node.names]
            elif isinstance(node, ast.alias):
                node.name = new.get(node.name, node.name)
            elif (name := name_of(node)) in new:
                set_name(node, new[name])


def rename(trees: Collection[ast.Module], modules: Collection[str]) -> None:
    """Shorten the names that start with `_`. `modules` are those under which `trees` import each other."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    named = [pair for tree in trees for pair in _private_names(tree)]
    uses = Counter(name for _, name in named)
    ours = {name for node, name in named if not _is_use(node)}.difference(_fixed(nodes, modules))
    functions = [function for function in _only_called(nodes) if function.name in ours]

    by_use = [name for name, _ in uses.most_common() if name in ours]
    new = _choose(by_use, _name_spaces(trees), uses.keys() - ours)
    for node, name in named:
        setattr(node, _FIELDS[type(node)], new.get(name, name))
    for node in nodes:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [new.get(name, name) for name in node.names]
        elif isinstance(node, ast.alias):
            node.name = new.get(node.name, node.name)

    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    for function in functions:
        _rename_parameters(function, keywords)
