"""Which names a scope binds, and which of them users cannot name."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from lite.host._optimizer.names import is_private

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

_HANDED_OUT = ("Message", "ModelError", "Repeated")  # classes of private modules whose objects users get


def is_internal(module: str, name: str) -> bool:
    """Whether a global is out of users' reach."""
    return is_private(name) or ("._" in module and not name.startswith("_") and name not in _HANDED_OUT)


def in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of `scope`, without the insides of the scopes nested in it."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, (*FUNCTIONS, *_COMPREHENSIONS, ast.Lambda, ast.ClassDef)):
            yield from in_scope(child)


def bindings(scope: ast.AST) -> dict[str, ast.AST]:
    """Each name that `scope` binds, and the first node that does."""
    found: dict[str, ast.AST] = {}
    shared = set()
    for node in in_scope(scope):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.setdefault(node.id, node)
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)) and node.name:
            found.setdefault(node.name, node)
        elif isinstance(node, ast.arg):
            found.setdefault(node.arg, node)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                found.setdefault(alias.asname or alias.name.partition(".")[0], node)
        elif isinstance(node, ast.Global):
            shared.update(node.names)
    return {name: node for name, node in found.items() if name not in shared}
