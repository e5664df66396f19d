"""Which names in a module are its globals."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (*FUNCTIONS, *_COMPREHENSIONS, ast.Lambda, ast.ClassDef)
_DEFINITIONS = (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__") and name != "_"


def name_of(node: ast.AST) -> str | None:
    """The variable that `node` reads or binds, if any."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    return node.name if isinstance(node, _DEFINITIONS) else None


def set_name(node: ast.AST, name: str) -> None:
    """Make `node` read or bind another variable."""
    if isinstance(node, ast.Name):
        node.id = name
    elif isinstance(node, ast.alias):
        node.asname = name
    elif isinstance(node, ast.arg):
        node.arg = name
    elif isinstance(node, _DEFINITIONS):
        node.name = name


def is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def bound_by(nodes: Iterable[ast.AST]) -> list[str]:
    """The variable of each node that binds one."""
    return [name for node in nodes if (name := name_of(node)) and not is_read(node)]


def _split(scope: ast.AST) -> tuple[list[ast.AST], list[ast.AST]]:
    """The parts of `scope` that run in the scope around it, and those that run in itself."""
    if isinstance(scope, ast.ClassDef):
        return [*scope.decorator_list, *scope.bases], [*scope.body]
    if isinstance(scope, _COMPREHENSIONS):
        first, *others = scope.generators
        results = [child for child in ast.iter_child_nodes(scope) if isinstance(child, ast.expr)]
        return [first.iter], [first.target, *first.ifs, *others, *results]
    assert isinstance(scope, (*FUNCTIONS, ast.Lambda))
    outer: list[ast.AST] = [*scope.args.defaults, *filter(None, scope.args.kw_defaults)]
    parameters = [child for child in ast.iter_child_nodes(scope.args) if isinstance(child, ast.arg)]
    if isinstance(scope, ast.Lambda):
        return outer, [*parameters, scope.body]
    return [*outer, *scope.decorator_list], [*parameters, *scope.body]


def in_scope(parts: Iterable[ast.AST]) -> list[ast.AST]:
    """`parts` and the nodes under them, without the insides of nested scopes."""
    nodes = list(parts)
    for node in nodes:
        if isinstance(node, _SCOPES):
            nodes += _split(node)[0]
        elif not isinstance(node, (ast.Name, ast.Constant)):
            nodes += ast.iter_child_nodes(node)
    return nodes


def _globals_among(nodes: list[ast.AST], hidden: set[str], enclosing: set[str]) -> Iterator[ast.AST]:
    """`hidden` are the variables that are not global here, and `enclosing` those in a nested scope."""
    for node in nodes:
        if isinstance(node, ast.Global) or ((name := name_of(node)) and name not in hidden):
            yield node
        if isinstance(node, ast.ClassDef):
            yield from _globals_of_class(node, enclosing)
        elif isinstance(node, _SCOPES):
            inner = in_scope(_split(node)[1])
            declared = {name for child in inner if isinstance(child, ast.Global) for name in child.names}
            local = enclosing.union(bound_by(inner)) - declared
            yield from _globals_among(inner, local, local)


def _globals_of_class(body: ast.ClassDef, enclosing: set[str]) -> Iterator[ast.AST]:
    """A member hides a global only once it is bound, so `SIZE = SIZE` reads the global."""
    hidden = set(enclosing)
    for statement in body.body:
        if isinstance(statement, ast.Assign):
            yield from _globals_among(in_scope([statement.value]), hidden, enclosing)
        nodes = in_scope(statement.targets if isinstance(statement, ast.Assign) else [statement])
        hidden.update(bound_by(nodes))
        yield from _globals_among(nodes, hidden, enclosing)


def global_nodes(tree: ast.Module) -> list[ast.AST]:
    """The nodes that read or bind a global or a built-in, and the `global` statements."""
    return list(_globals_among(in_scope(tree.body), set(), set()))
