"""Put constants' values in their place, drop what a board never runs, and mark what is to be native code."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from lite.host.build.features import Module
from lite.host.build.linker.scopes import bound_by, global_nodes, is_read, name_of

_COMPAT, _CONFIG = "lite._base.compat", "lite._base.config"  # a bundle has only their values

_CASTS = ("bool", "int", "uint", "ptr8", "ptr16", "ptr32")  # in a module for viper, and its only types
_MARK = "# @micropython."  # then an emitter's name. The decorator itself is a syntax error on some builds
_ARITHMETIC = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Tuple, ast.Load)


@dataclass
class Folded:
    """A module after folding. Its imports are absolute, and its constants are no longer in its tree."""

    tree: ast.Module
    constants: dict[str, object] = field(default_factory=dict)
    borrowed: set[str] = field(default_factory=set)  # the constants that it imports for its own use

    def offer_constants(self) -> None:
        """Assign the public constants again, so that code outside the bundle can import them."""
        names = [name for name in self.constants if name[0] != "_" and name not in self.borrowed]
        self.tree.body[:0] = [assignment(name, _literal(self.constants[name])) for name in names]


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def _literal(value: object) -> ast.expr:
    """`value` as a node. It is parsed from text, so that a negative number gets the brackets it needs."""
    return ast.parse(repr(value), mode="eval").body


def _is_arithmetic(node: ast.expr) -> bool:
    return all(isinstance(part, _ARITHMETIC) for part in ast.walk(node))


class _Simplifier(ast.NodeTransformer):
    """Replaces the nodes that are keys of `values`, and evaluates the conditions that become constant."""

    def __init__(self, values: Mapping[ast.AST, object]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _literal(self.values[node]) if node in self.values else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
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


class _Folder(_Simplifier):
    """Folds what is left of a module once its own constants are known."""

    def __init__(self, program: Program, module: Module, values: Mapping[ast.AST, object]) -> None:
        super().__init__(values)
        self.program = program
        self.module = module
        self.viper = module.viper and program.native

    def generic_visit(self, node: ast.AST) -> ast.AST:
        had_finally = isinstance(node, ast.Try) and bool(node.finalbody)
        super().generic_visit(node)
        required_blocks = ["body", "finalbody"] if had_finally else ["body"]
        for block in required_blocks:
            if getattr(node, block, None) == [] and not isinstance(node, ast.Module):
                setattr(node, block, [ast.Pass()])
        return node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if isinstance(node.test, ast.Constant):
            return node.body if node.test.value else node.orelse
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        constants, rest = self.program.split_import(self.module, node)
        return [
            *(assignment(alias.asname or alias.name, _literal(value)) for alias, value in constants),
            *rest,
        ]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_cast = self.module.viper and name_of(node.func) in _CASTS
        return node.args[0] if is_cast and not self.viper else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.Assign]:
        """To viper `a, b = 0, 1` unpacks a constant tuple, whose items are objects: assign one by one."""
        self.generic_visit(node)
        left, right = node.targets[0], node.value
        is_single_in_viper = self.viper and len(node.targets) == 1
        if is_single_in_viper and isinstance(left, ast.Tuple) and isinstance(right, ast.Tuple):
            if len(left.elts) == len(right.elts) and _is_arithmetic(right):
                return [ast.Assign([name], value, lineno=0) for name, value in zip(left.elts, right.elts)]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.Assign([self.visit(node.target)], self.visit(node.value), lineno=0)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        """Drop docstrings. The renamer would take their words for names that `getattr` looks up."""
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.bases = [base for base in node.bases if ast.unparse(base) != "Generic[T]"]
        return self.generic_visit(node)

    def annotation(self, node: ast.expr | None) -> ast.expr | None:
        """Only viper reads annotations, and it rejects the types that it does not know."""
        return node if self.viper and node and name_of(node) in _CASTS else None

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = self.annotation(node.annotation)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        was_viper = self.viper
        if any(ast.unparse(decorator).startswith("micropython.") for decorator in node.decorator_list):
            self.viper = False  # it names its own emitter
        node.returns = self.annotation(node.returns)
        if self.viper:
            node.decorator_list.append(ast.parse("micropython.viper", mode="eval").body)
        self.generic_visit(node)
        self.viper = was_viper
        return node

    visit_AsyncFunctionDef = visit_FunctionDef


class Program:
    """Folds modules as they are asked for. `settings` are the values of `lite._base.config`."""

    def __init__(self, modules: Mapping[str, Module], settings: Mapping[str, object]) -> None:
        self.modules = modules
        self.native = bool(settings["NATIVE"])
        self._given = {_COMPAT: {"MICROPYTHON": True}, _CONFIG: settings}
        self._parsed: dict[str, Folded] = {}

    def fold(self, name: str) -> Folded:
        """Fold the module of that name. This changes its tree, so call it once for a module."""
        module, folded = self.modules[name], self._parse(name)
        nodes = [node for node in global_nodes(folded.tree) if name_of(node) in folded.constants]
        if assigned := bound_by(nodes):
            raise ValueError(f"{module.path} assigns the constant {assigned[0]} twice")
        values = {node: folded.constants[str(name_of(node))] for node in nodes}
        _Folder(self, module, values).visit(folded.tree)
        return folded

    def split_import(
        self, module: Module, node: ast.ImportFrom
    ) -> tuple[list[tuple[ast.alias, object]], list[ast.stmt]]:
        """The constants that `node` imports, with their values, and the import of the rest, if any."""
        origin = module.origin(node)
        if origin in self._given:
            values, rest = self._given[origin], []
        else:
            values = self._parse(origin).constants if origin in self.modules else {}
            rest = [alias for alias in node.names if alias.name not in values]
        constants = [(alias, values[alias.name]) for alias in node.names if alias.name in values]
        return constants, [ast.ImportFrom(origin, rest, 0)] if rest else []

    def _parse(self, name: str) -> Folded:
        """Parse a module, and take the constants out of its top level."""
        if name not in self._parsed:
            if name in self._given:
                raise ValueError(f"a bundle has no {name}: write `from {name} import NAME`")
            module = self.modules[name]
            source = module.source.replace(_MARK, _MARK[2:]) if self.native else module.source
            self._parsed[name] = folded = Folded(ast.parse(source, module.path))
            folded.tree.body = list(self._top_level(module, folded, folded.tree.body))
        return self._parsed[name]

    def _top_level(self, module: Module, folded: Folded, body: list[ast.stmt]) -> Iterator[ast.stmt]:
        for node in body:
            if isinstance(node, ast.If):
                node.test = _with_values(node.test, folded.constants)
            if isinstance(node, ast.If) and isinstance(node.test, ast.Constant):
                yield from self._top_level(module, folded, node.body if node.test.value else node.orelse)
            elif isinstance(node, ast.ImportFrom):
                constants, rest = self.split_import(module, node)
                for alias, value in constants:
                    folded.constants[alias.asname or alias.name] = value
                    if alias.asname != alias.name:  # `import NAME as NAME` offers it again
                        folded.borrowed.add(alias.asname or alias.name)
                yield from rest
            elif not _define(node, folded.constants):
                yield node


def _with_values(node: ast.expr, constants: Mapping[str, object]) -> ast.expr:
    reads = (part for part in ast.walk(node) if isinstance(part, ast.Name) and is_read(part))
    values: dict[ast.AST, object] = {read: constants[read.id] for read in reads if read.id in constants}
    simplified: ast.expr = _Simplifier(values).visit(node)
    return simplified


def _define(node: ast.stmt, constants: dict[str, object]) -> bool:
    """If `node` defines a constant, add that to `constants`.

    From source, MicroPython refuses an imported name inside `const(...)`. So a name in capitals that is
    given arithmetic on constants counts too.
    """
    if not isinstance(node, (ast.Assign, ast.AnnAssign)) or node.value is None:
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    name, value = name_of(targets[0]), node.value
    if len(targets) > 1 or name is None or name in constants:
        return False
    if isinstance(value, ast.Call) and name_of(value.func) == "const":
        value = value.args[0]
    elif not (name.isupper() and _is_derived(value, constants)):
        return False
    value = _with_values(value, constants)
    if not _is_arithmetic(value):
        raise ValueError(f"{name} is not a constant: {ast.unparse(value)}")
    constants[name] = eval(ast.unparse(value))
    return True


def _is_derived(value: ast.expr, constants: Mapping[str, object]) -> bool:
    """Whether `value` is arithmetic on named numbers. A table that holds some is not."""
    others = [part for part in ast.walk(value) if not isinstance(part, _ARITHMETIC)]
    if not others or not all(isinstance(constants.get(name_of(part) or ""), int) for part in others):
        return False
    parts = list(ast.walk(value))
    literals = (part.value for part in parts if isinstance(part, ast.Constant))
    return all(isinstance(literal, int) for literal in literals) and ast.Tuple not in map(type, parts)
