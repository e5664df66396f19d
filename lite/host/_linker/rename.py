"""Give private globals, attributes and parameters their short names."""

from __future__ import annotations

import ast
import itertools

from lite.host._linker.names import Names
from lite.host._linker.scopes import bindings, is_probe
from lite.host._optimizer.names import is_private, placeholder

# Methods that only the interpreter calls, so never with keywords.
_OPERATORS = {f"__{name}__" for name in "add contains eq exit ge getattr gt iadd le lt radd setitem".split()}


class _Renamer(ast.NodeVisitor):
    def __init__(self, names: Names, module: str) -> None:
        self.names = names
        self.module = module
        self.locals: dict[str, str] = {}  # of the functions around this point, with their new names
        self.members: dict[str, str] = {}  # likewise, in the body of a class
        self.internal = False  # whether in a class that only lite calls

    def new(self, name: str) -> str:
        return self.members.get(name) or self.locals.get(name) or self.names.of_global(self.module, name)

    def inside(self, nodes: list[ast.AST], names: dict[str, str], members: dict[str, str]) -> None:
        outer = self.locals, self.members
        self.locals, self.members = {**self.locals, **names}, members
        for node in nodes:
            self.visit(node)
        self.locals, self.members = outer

    def visit_Name(self, node: ast.Name) -> None:
        node.id = self.new(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        node.attr = self.names.attributes.get(node.attr, node.attr)
        self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        if is_probe(node):
            name = ast.literal_eval(node.args[1])
            node.args[1] = ast.Constant(self.names.attributes.get(name, name))
        self.generic_visit(node)

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        node.names = [self.new(name) for name in node.names]

    visit_Nonlocal = visit_Global

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        node.name = node.name and self.new(node.name)
        self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            alias.asname = self.new(alias.asname or alias.name)
            if str(node.module).startswith("lite"):
                alias.name = self.names.of_global(str(node.module), alias.name)

    def visit_Assign(self, node: ast.Assign) -> None:
        name = ast.unparse(node.targets[0])
        is_const = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "const"
        if is_const and self.new(name) != name and self.names.is_exported(self.module, name):
            assert isinstance(node.value, ast.Call)
            node.value = node.value.args[0]  # with a `_` in its new name, a const could not be imported
        self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        for base in node.bases:
            self.visit(base)
        self.internal = self.names.is_internal_class(node.name)
        node.name = self.new(node.name)
        self.inside(
            [*node.body], {}, {name: self.names.attributes.get(name, name) for name in bindings(node)}
        )
        self.internal = False

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        arguments = node.args
        for outside in *arguments.defaults, *filter(None, arguments.kw_defaults):
            self.visit(outside)
        names = {name: name for name in bindings(node)}
        if isinstance(node, ast.Lambda):
            return self.inside([node.body], names, {})
        for outside in node.decorator_list:
            self.visit(outside)
        old, node.name = node.name, self.new(node.name)
        private = node.name != old or is_private(old) or old in _OPERATORS or self.internal
        if (
            old == "__init__" or old not in self.names.keyword_callees
        ):  # of all locals, a file holds only the parameters' names
            unnamed = [
                each.arg
                for each in arguments.args
                if each.arg != "self" and (private or is_private(each.arg))
            ]
            names.update(zip(unnamed, map(placeholder, itertools.count(len(self.locals)))))
        for each in filter(None, (*arguments.args, arguments.vararg, arguments.kwarg)):
            each.arg = names[each.arg]
        self.inside([*node.body], names, {})

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ListComp(self, node: ast.AST) -> None:
        names = {name: self.locals.get(name, name + "__") for name in bindings(node)}
        self.inside([*ast.iter_child_nodes(node)], names, self.members)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp


def rename(trees: dict[str, ast.Module], units: dict[str, str]) -> None:
    """Rename in place. `units` maps each module to the one that it will be part of."""
    names = Names(trees, units)
    for module, tree in trees.items():
        _Renamer(names, module).visit(tree)
