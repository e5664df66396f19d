"""The names in a module: which each scope binds, and which of them users cannot name."""

from __future__ import annotations

import ast
import itertools
import string
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lite.host.bundle._optimizer.names import is_private

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (*FUNCTIONS, *_COMPREHENSIONS, ast.Lambda, ast.ClassDef)

_ALPHABET = string.digits + string.ascii_letters
_HANDED_OUT = ("Message", "ModelError", "Repeated")  # classes of private modules whose objects users get


def is_probe(call: ast.Call) -> bool:
    """Whether `call` asks an object of any class if it has one of lite's private attributes."""
    return getattr(call.func, "id", None) == "hasattr" and is_private(getattr(call.args[1], "value", ""))


def is_const(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and getattr(value.func, "id", None) == "const"


def offered(module: str, tree: ast.Module) -> set[str]:
    """The names that a public module offers again, by `import name as name`."""
    imports = (node for node in _in_scope(tree) if isinstance(node, ast.alias))
    return {each.name for each in imports if each.asname == each.name and not is_internal(module, each.name)}


class Source:
    """A module's tree, and what is in it."""

    def __init__(self, name: str, tree: ast.Module) -> None:
        self.name = name
        self.tree = tree
        self._nodes: dict[type[ast.AST], list[ast.AST]] = defaultdict(list)
        for node in ast.walk(tree):
            self._nodes[type(node)].append(node)
        self.probes: list[Any] = [call.args[1] for call in self.find(ast.Call) if is_probe(call)]
        texts = (node for node in self.find(ast.Constant) if node not in self.probes)
        self.strings = {node.value for node in texts if isinstance(node.value, str)}
        members = [name for node in self.find(ast.ClassDef) for name in bindings(node)]
        self.attributes = list(dict.fromkeys(members + [node.attr for node in self.find(ast.Attribute)]))

    def find(self, *kinds: type[ast.AST]) -> list[Any]:
        return [node for kind in kinds for node in self._nodes[kind]]


def short_names(first: str = _ALPHABET) -> Iterator[str]:
    """`_` and one of `first`, then with more characters."""
    for extra in itertools.count():
        for letters in itertools.product(first, *[_ALPHABET] * extra):
            yield "_" + "".join(letters)


def is_internal(module: str, name: str) -> bool:
    """Whether a global is out of users' reach."""
    return is_private(name) or ("._" in module and not name.startswith("_") and name not in _HANDED_OUT)


def _in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of `scope`, without the insides of the scopes nested in it."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _SCOPES):
            yield from _in_scope(child)


def bindings(scope: ast.AST) -> dict[str, ast.AST]:
    """Each name that `scope` binds, and the first node that does."""
    found: dict[str, ast.AST] = {}
    shared = set()
    for node in _in_scope(scope):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.setdefault(node.id, node)
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)) and node.name:
            found.setdefault(node.name, node)
        elif isinstance(node, ast.arg):
            found.setdefault(node.arg, node)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                found.setdefault(alias.asname or alias.name.partition(".")[0], node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            shared.update(node.names)
    return {name: node for name, node in found.items() if name not in shared}


def read_by(body: ast.ClassDef) -> list[str]:
    """The names that a class's body reads as it runs."""
    nodes = list(_in_scope(body))
    outside: list[ast.AST] = []  # the parts of inner scopes that run in this one
    for node in nodes:
        if isinstance(node, (*FUNCTIONS, ast.Lambda)):
            outside += *node.args.defaults, *filter(None, node.args.kw_defaults)
        if isinstance(node, _COMPREHENSIONS):
            outside.append(node.generators[0].iter)
        outside += *getattr(node, "decorator_list", ()), *getattr(node, "bases", ())
    nodes += (node for each in outside for node in ast.walk(each))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
