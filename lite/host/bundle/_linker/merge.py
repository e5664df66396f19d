"""Make one module of several. Their names are already distinct, and each runs where it was first imported."""

from __future__ import annotations

import ast


def _bare(node: ast.expr) -> ast.expr:
    """`ast.unparse` writes `a, b = (b, a)`, and only without the brackets does MicroPython build no tuple."""
    if isinstance(node, ast.Tuple) and len(node.elts) > 1:
        return ast.Name(", ".join(map(ast.unparse, node.elts)), ast.Load())
    return node


def _relative(origin: str, package: str) -> tuple[int, str | None]:
    """The dots and the name that lead from `package` to `origin`. Only the name takes bytes."""
    level = 1
    while not (origin + ".").startswith(package + "."):
        level, package = level + 1, package.rpartition(".")[0]
    return level, origin[len(package) + 1 :] or None


def merge(unit: str, package: str, trees: dict[str, ast.Module], units: dict[str, str]) -> str:
    """The source of `unit` with its parts in it, and importing others' parts from their units."""
    included = {unit}
    imports: dict[str, ast.ImportFrom] = {}  # one statement for each origin, where it is first needed
    plain: set[str] = set()

    def statements(module: str) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for node in trees[module].body:
            if isinstance(node, ast.Import):
                node.names = [alias for alias in node.names if ast.unparse(alias) not in plain]
                plain.update(map(ast.unparse, node.names))
                body += [node] if node.names else []
            elif not isinstance(node, ast.ImportFrom):
                body.append(node)
            elif (origin := units.get(str(node.module), str(node.module))) == unit:
                if node.module not in included:
                    included.add(str(node.module))
                    body += statements(str(node.module))
            elif origin in imports:
                known = list(map(ast.unparse, imports[origin].names))
                imports[origin].names += [alias for alias in node.names if ast.unparse(alias) not in known]
            else:
                body.append(imports.setdefault(origin, node))
        return body

    tree = ast.Module(statements(unit), [])
    wanted = {
        node.module for each in trees.values() for node in each.body if isinstance(node, ast.ImportFrom)
    }
    for part in trees:  # those that only other units import
        if units[part] == unit and part in wanted - included:
            tree.body += statements(part)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in units:
            node.level, node.module = _relative(units[node.module], package)
        elif isinstance(node, ast.Assign):
            node.targets, node.value = list(map(_bare, node.targets)), _bare(node.value)
    return ast.unparse(ast.fix_missing_locations(tree))
