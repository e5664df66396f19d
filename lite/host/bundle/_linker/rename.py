"""Give private globals, attributes and parameters their short names."""

from __future__ import annotations

import ast
import itertools

from lite.host.bundle._linker.names import Names
from lite.host.bundle._linker.scopes import bindings, is_const, is_probe
from lite.host.bundle._optimizer.names import is_private, placeholder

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

    def visit_Global(self, node: ast.Global) -> None:
        for name in node.names:  # an outer function may have a local of this name
            self.locals.pop(name, None)
        node.names = [self.new(name) for name in node.names]

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        node.names = [self.new(name) for name in node.names]

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        node.name = node.name and self.new(node.name)
        self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            alias.asname = self.new(alias.asname or alias.name)
            if str(node.module).startswith("lite"):
                alias.name = self.names.of_global(str(node.module), alias.name)

    def visit_Assign(self, node: ast.Assign) -> None:
        name = getattr(node.targets[0], "id", "")
        if self.new(name) != name and is_const(node.value) and self.names.is_exported(self.module, name):
            assert isinstance(node.value, ast.Call)
            node.value = node.value.args[0]  # with a `_` in its new name, a const could not be imported
        self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        for outside in *node.decorator_list, *node.bases:
            self.visit(outside)
        outer, self.internal = self.internal, self.names.is_internal_class(node.name)
        node.name = self.new(node.name)
        members = {name: self.names.attributes.get(name, name) for name in bindings(node)}
        self.inside([*node.body], {}, members)
        self.internal = outer

    def placeholders(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, str]:
        """For the parameters that no call names. Of all locals, a file holds only the parameters' names."""
        name = function.name
        if name != "__init__" and name in self.names.keyword_callees:
            return {}
        private = self.new(name) != name or is_private(name) or name in _OPERATORS or self.internal
        parameters = [each.arg for each in function.args.args if each.arg != "self"]
        free = (new for new in map(placeholder, itertools.count()) if new not in self.locals.values())
        return {old: next(free) for old in parameters if private or is_private(old)}

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        for outside in *node.args.defaults, *filter(None, node.args.kw_defaults):
            self.visit(outside)
        names = {name: name for name in bindings(node)}
        if isinstance(node, ast.Lambda):
            return self.inside([node.body], names, {})
        for outside in node.decorator_list:
            self.visit(outside)
        names.update(self.placeholders(node))
        node.name = self.new(node.name)
        for each in node.args.args:
            each.arg = names[each.arg]
        self.inside([*node.body], names, {})

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        names = {name: self.locals.get(name, name + "__") for name in bindings(node)}
        first = node.generators[0]
        outside, first.iter = first.iter, ast.Constant(None)  # the first iterable is of the outer scope
        self.visit(outside)
        self.inside([*ast.iter_child_nodes(node)], names, {})
        first.iter = outside

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp


def rename(trees: dict[str, ast.Module], units: dict[str, str]) -> None:
    """Rename in place. `units` maps each module to the one that it will be part of."""
    names = Names(trees, units)
    for module, tree in trees.items():
        _Renamer(names, module).visit(tree)
