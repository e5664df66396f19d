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
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Union

from lite.host.build.linker.merge import imports_in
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
_VARIABLE_NAMES = ["_" + character for character in _ALPHABET]  # letters too: no subclass can collide

_Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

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


class _Names(NamedTuple):
    """The private names of one file."""

    variables: set[str]
    attributes: set[str]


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
            yield from (word for alias in node.names for word in alias.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if f"{node.module}.{alias.name}" in modules)


def _defines(node: ast.AST, members: Collection[ast.AST]) -> bool:
    """Whether `node` binds a member of a class."""
    return node in members and not _is_use(node)


def _choose(names: list[str], files: list[_Names], kept: set[str]) -> dict[str, str]:
    """A short name for each of `names`, which come in the order of their use.

    A `.mpy` stores each name once, so a variable takes the name of an attribute in its file if it can.
    """
    new: dict[str, str] = {}
    attributes = set().union(*(file.attributes for file in files))
    free = (short for short in _short_names() if short not in kept)
    for name in names:
        if name in attributes:
            new[name] = next(free)
    for name in names:
        if name not in attributes:
            homes = [file for file in files if name in file.variables]
            taken = kept.union(new.get(other, "") for file in homes for other in file.variables)
            stored = [{new.get(attribute) for attribute in file.attributes} for file in homes]
            in_every_home = sorted(filter(None, set.intersection(*stored)))
            candidates = itertools.chain(in_every_home, _VARIABLE_NAMES, _short_names())
            new[name] = next(short for short in candidates if short not in taken)
    return new


def _private_names(tree: ast.Module) -> list[tuple[ast.AST, str]]:
    named = ((node, getattr(node, _FIELDS[type(node)])) for node in ast.walk(tree) if type(node) in _FIELDS)
    return [(node, name) for node, name in named if name and is_private(name)]


def _names_in(tree: ast.Module) -> _Names:
    classes = (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    members = {member for node in classes for member in in_scope(node.body)}
    found = _Names(set(), set())
    for node, name in _private_names(tree):
        if isinstance(node, ast.Attribute) or node in members:
            found.attributes.add(name)
        if not (isinstance(node, ast.Attribute) or _defines(node, members)):
            found.variables.add(name)
    return found


def _keywords_of_calls(nodes: list[ast.AST]) -> dict[_Function, set[str | None]]:
    """For each private function, the keywords that a call may give it. None stands for a `**`.

    A function that is bound to another name is left out, since users may call that one.
    """
    callees = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    any_keyword = {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}
    assigned = {node.value for node in nodes if isinstance(node, ast.Assign)}
    keywords: dict[str, set[str | None]] = defaultdict(set)
    aliased = set()
    for node in nodes:
        if isinstance(node, ast.alias) and node.asname not in (None, node.name):
            aliased.add(node.name)
        elif isinstance(node, (ast.Name, ast.Attribute)):
            name = getattr(node, _FIELDS[type(node)])
            if node in callees:
                keywords[name].update(keyword.arg for keyword in callees[node].keywords)
            elif node in assigned:
                aliased.add(name)
            elif is_private(name):  # it is passed on, to any call in lite
                keywords[name].update(any_keyword)
    functions = (node for node in nodes if isinstance(node, FUNCTIONS) and is_private(node.name))
    return {function: keywords[function.name] for function in functions if function.name not in aliased}


def _rename_parameters(function: _Function, keywords: Collection[str | None], stored: list[str]) -> None:
    """Give short names to the parameters that are not among `keywords`. A `.mpy` stores their names.

    `stored` are short names that the file has anyway.
    """
    body = [node for statement in function.body for node in ast.walk(statement)]
    if any(isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)) for node in body):
        return
    taken = set(map(name_of, ast.walk(function)))
    free = (name for name in dict.fromkeys([*stored, *_VARIABLE_NAMES]) if name not in taken)
    new = {parameter.arg: next(free) for parameter in function.args.args if parameter.arg not in keywords}
    for node in [*function.args.args, *body]:
        if (name := name_of(node)) in new:
            set_name(node, new[name])


def _own_imports(tree: ast.Module, modules: Collection[str]) -> list[ast.alias]:
    """The functions and variables that `tree` imports from `modules`, anywhere, under their own names."""
    return [
        alias
        for node in imports_in(tree)
        if isinstance(node, ast.ImportFrom) and node.module in modules
        for alias in node.names
        if alias.asname in (None, alias.name) and f"{node.module}.{alias.name}" not in modules
    ]


def _seen_outside(tree: ast.Module, is_public: bool, modules: Collection[str]) -> Iterator[str]:
    """The globals that users may see or that lite does not define, and those imported in an unusual way.

    A public module offers what it defines, and what it imports as `import NAME as NAME`.
    """
    nodes = global_nodes(tree)
    own_imports = set(_own_imports(tree, modules))
    if is_public:
        for_own_use = {alias for alias in own_imports if not alias.asname}
        yield from bound_by(node for node in nodes if node not in for_own_use)
    global_imports = own_imports.intersection(nodes)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):  # its name shows in errors
            yield node.name
        elif isinstance(node, ast.alias) and node not in global_imports:
            yield from (node.name, str(name_of(node)))


def make_private(trees: Mapping[str, ast.Module], public: Collection[str]) -> None:
    """Put `_` before the functions and variables that no public module offers."""
    defined = set()
    kept = set(vars(builtins))
    for module, tree in trees.items():
        defined.update(bound_by(global_nodes(tree)))
        kept.update(_seen_outside(tree, module in public, trees))
    new = {name: f"_{name}_shared" for name in defined - kept if not name.startswith("_")}

    for tree in trees.values():
        for node in global_nodes(tree):
            if isinstance(node, ast.Global):
                node.names = [new.get(name, name) for name in node.names]
            elif (name := name_of(node)) in new:
                set_name(node, new[name])
                if isinstance(node, ast.alias):
                    node.name = new[name]
                    node.asname = None


def rename(trees: Collection[ast.Module], modules: Collection[str]) -> None:
    """Shorten the names that start with `_`. `modules` are those under which `trees` import each other."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    named = [pair for tree in trees for pair in _private_names(tree)]
    uses = Counter(name for _, name in named)
    ours = {name for node, name in named if not _is_use(node)}.difference(_fixed(nodes, modules))
    calls = {
        function: named for function, named in _keywords_of_calls(nodes).items() if function.name in ours
    }

    by_use = [name for name, _ in uses.most_common() if name in ours]
    new = _choose(by_use, [_names_in(tree) for tree in trees], uses.keys() - ours)
    for node, name in named:
        setattr(node, _FIELDS[type(node)], new.get(name, name))
    for node in nodes:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [new.get(name, name) for name in node.names]
        elif isinstance(node, ast.alias):
            node.name = new.get(node.name, node.name)

    for tree in trees:
        stored = list(dict.fromkeys(name for _, name in _private_names(tree)))
        for function in ast.walk(tree):
            if isinstance(function, FUNCTIONS) and function in calls and None not in calls[function]:
                _rename_parameters(function, {new.get(str(word), word) for word in calls[function]}, stored)
