"""Remove from a module what a board never runs, and mark what is to be native code."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping
from typing import Any

from lite.host.bundle import _features

FOLDED = ("lite._base.compat", "lite._base.config")  # nothing is left of these

_CASTS = ("ptr8", "ptr32", "int")  # in a module for viper
_NATIVE_MARK = "# @micropython.native"  # the decorator itself is a syntax error on some builds


def _independent(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """Whether each target takes one value, and changes none."""
    return (
        len(targets) == len(values)
        and all(isinstance(each, (ast.Name, ast.Attribute, ast.Subscript)) for each in targets)
        and all(isinstance(each, (ast.Name, ast.Constant)) for each in values)
        and {*map(ast.unparse, targets)}.isdisjoint(map(ast.unparse, values))
    )


class _Folder(ast.NodeTransformer):
    def __init__(self, module: _features.Module, settings: Mapping[str, object]) -> None:
        self.module = module
        self.settings: dict[str, Any] = {**settings, "MICROPYTHON": True}
        self.known: dict[str, Any] = {"_TYPE_CHECKING": False}
        self.viper = module.viper and settings["NATIVE"]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        origin = self.module.origin(node)
        if origin not in FOLDED:
            return ast.ImportFrom(origin, node.names, 0)
        self.known.update(
            {each.name: self.settings[each.name] for each in node.names if each.name in self.settings}
        )
        return None

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.known and isinstance(node.ctx, ast.Load):
            return ast.Constant(self.known[node.id])
        return node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        node.body = node.body or [ast.Pass()]
        if isinstance(node.test, ast.Constant):
            return node.body if node.test.value else node.orelse
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not) and isinstance(node.operand, ast.Constant):
            return ast.Constant(not node.operand.value)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        while len(node.values) > 1 and isinstance(first := node.values[0], ast.Constant):
            if bool(first.value) == isinstance(node.op, ast.Or):
                return first
            del node.values[0]
        return node if len(node.values) > 1 else node.values[0]

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.test, ast.Constant):
            return node.body if node.test.value else node.orelse
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`a < b and b < c` is five bytes shorter than `a < b < c`."""
        self.generic_visit(node)
        operands = [node.left, *node.comparators]
        if len(operands) > 2 and all(isinstance(each, ast.Name) for each in operands[1:-1]):
            pairs = zip(map(copy.copy, operands), node.ops, node.comparators)
            return ast.BoolOp(ast.And(), [ast.Compare(left, [op], [right]) for left, op, right in pairs])
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_cast = self.module.viper and ast.unparse(node.func) in _CASTS
        return node.args[0] if is_cast and not self.viper else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.Assign]:
        """Assign one by one, where no target is among the values."""
        self.generic_visit(node)
        targets, values = node.targets[0], node.value
        if len(node.targets) == 1 and isinstance(targets, ast.Tuple) and isinstance(values, ast.Tuple):
            if _independent(targets.elts, values.elts):
                return [ast.Assign([one], value, lineno=0) for one, value in zip(targets.elts, values.elts)]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.Assign([self.visit(node.target)], self.visit(node.value), lineno=0)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.bases = [base for base in node.bases if ast.unparse(base) != "Generic[T]"]
        self.generic_visit(node)
        node.body = node.body or [ast.Pass()]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        if not self.viper:  # a name in an annotation would look like one that is looked up by a string
            node.returns = None
            for each in ast.walk(node.args):
                if isinstance(each, ast.arg):
                    each.annotation = None
        else:
            node.decorator_list.append(ast.parse("micropython.viper", mode="eval").body)
            if isinstance(node.returns, ast.Constant):  # viper rejects the `-> None` that mypy wants
                node.returns = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """A docstring would look like a name that is looked up by a string."""
        return ast.Pass() if isinstance(node.value, ast.Constant) else self.generic_visit(node)


def fold(module: _features.Module, settings: Mapping[str, object]) -> ast.Module:
    """Parse `module` for a board with `settings`. Its imports become absolute."""
    source = module.source.replace(_NATIVE_MARK, _NATIVE_MARK[2:]) if settings["NATIVE"] else module.source
    tree = ast.parse(source, module.path)
    _Folder(module, settings).visit(tree)
    return tree
