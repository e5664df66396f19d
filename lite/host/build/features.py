"""Which board modules a feature needs, read from the imports in their source."""

from __future__ import annotations

import ast
import functools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from lite.host.build.profiles import choose

_PACKAGE = Path(__file__).parents[2]


class Feature(NamedTuple):
    """A part of lite that can be installed alone."""

    summary: str
    roots: str  # patterns of the modules that users import
    without: str = ""  # modules that those import on first use, and that it does not bring


SMALL_LOG = "log_small"  # only a bundle can install it as `lite.log.Logger`

# With one of these, `lite.log.Logger` is the heap-free logger even beside `log_small`.
_NEED_HEAP_FREE_LOGGER = {"all", "core", "log", "ring", "flash", "syslog", "hexdump", "logging"}

FEATURES = {
    "all": Feature("everything", "*"),
    "core": Feature(
        "containers, fmt, log and check", "lite.vector lite.string lite.window lite.fmt lite.log lite.check"
    ),
    "containers": Feature("Vector, String and Window", "lite.vector lite.string lite.window"),
    "vector": Feature("Vector alone", "lite.vector"),
    "window": Feature("Window alone", "lite.window"),
    "fmt": Feature("printf into a buffer", "lite.fmt"),
    "log": Feature("the heap-free logger", "lite.log"),
    SMALL_LOG: Feature("the small logger, which formats on the heap", "lite.log lite.log.small"),
    "check": Feature("argument checks", "lite.check"),
    "ring": Feature("the ring sink: record now, format later", "lite.log.ring"),
    "file": Feature("the file sink", "lite.log.file"),
    "flash": Feature("saving a ring to flash after a crash", "lite.log.flash"),
    "syslog": Feature("the syslog sink", "lite.log.syslog"),
    "hexdump": Feature("hex dumps in the log", "lite.log.hexdump"),
    "clock": Feature("real times for `lite decode`", "lite.log.clock"),
    "tasks": Feature("logging the exceptions of asyncio tasks", "lite.log.tasks"),
    "logging": Feature("the front for code written for `logging`", "lite.log.logging"),
    "tensor": Feature("Tensor, its printers, statistics and .npy", "lite.tensor lite.tensor.*"),
    "onnx": Feature("the ONNX reader and its printers", "lite.onnx lite.onnx.*"),
    "weights": Feature(
        "reading an ONNX model's numbers, without the printers",
        "lite.onnx",
        without="lite.onnx.printer lite.tensor.strings",
    ),
    "capture": Feature("capture, and all that `lite validate` needs", "lite.capture"),  # it brings Tensor
    "trace": Feature("capture, and callbacks around a pipeline's steps", "lite.trace lite.capture"),
}


@dataclass(frozen=True)
class Module:
    """A file of board code."""

    name: str  # lite.log
    path: str  # lite/log/__init__.py
    source: str

    @property
    def viper(self) -> bool:
        """Whether a native bundle compiles its functions as viper."""
        return "\n# emit: viper" in self.source

    def origin(self, node: ast.ImportFrom) -> str:
        """The full name of the module that `node` imports from."""
        package = self.path.split("/")[: -node.level] if node.level else []
        return ".".join(filter(None, [*package, node.module]))


@functools.cache
def modules() -> dict[str, Module]:
    """All board code, by name."""
    found = {}
    for file in sorted(_PACKAGE.rglob("*.py")):
        path = file.relative_to(_PACKAGE.parent)
        name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        if path.parts[1] not in ("host", "__main__.py"):
            found[name] = Module(name, path.as_posix(), file.read_text("utf-8"))
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements under `node`, in functions too, except those that only a type checker follows."""
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).lstrip("_") == "TYPE_CHECKING":
        children = node.orelse
    for child in children:
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


@functools.cache
def imports(module: Module) -> frozenset[str]:
    """The modules, lite's and others, that `module` imports at any time while it runs."""
    names: set[str] = set()
    for node in _statements(ast.parse(module.source, module.path)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = module.origin(node)
            names.add(origin)
            names.update(modules().keys() & (f"{origin}.{alias.name}" for alias in node.names))
    return frozenset(names)


def _chosen(features: Iterable[str]) -> list[Feature]:
    chosen = [FEATURES[choose("feature", name, FEATURES)] for name in features]
    if not chosen:
        raise ValueError(f"no feature is chosen (valid: {', '.join(FEATURES)})")
    return chosen


def _matching(patterns: str) -> list[str]:
    public = (name for name in modules() if "._" not in name)
    return [name for name in public if any(fnmatchcase(name, pattern) for pattern in patterns.split())]


def roots(features: Iterable[str]) -> tuple[str, ...]:
    """The public modules that `features` offer."""
    return tuple(_matching(" ".join(feature.roots for feature in _chosen(features))))


def _needs(feature: Feature, available: dict[str, Module]) -> set[str]:
    allowed = available.keys() - feature.without.split()
    needed: set[str] = set()
    pending = set(_matching(feature.roots))
    while pending:
        name = pending.pop()
        needed.add(name)
        package = name.rpartition(".")[0]
        pending |= (allowed & {package, *imports(available[name])}) - needed
    return needed


def select(features: Iterable[str], available: dict[str, Module] | None = None) -> list[Module]:
    """The modules of `features` and all that they import, also on first use, so no call meets an ImportError.

    They are chosen from `available`, or else from the source.
    """
    available = available or modules()
    needed = {name for feature in _chosen(features) for name in _needs(feature, available)}
    return [available[name] for name in sorted(needed)]


def has_small_logger(features: Collection[str]) -> bool:
    """Whether `lite.log.Logger` is the small logger: it is chosen, and no feature needs the other."""
    names = [choose("feature", name, FEATURES) for name in features]
    return SMALL_LOG in names and _NEED_HEAP_FREE_LOGGER.isdisjoint(names)


def with_small_logger(available: dict[str, Module]) -> dict[str, Module]:
    """`available`, with the small logger in the place of the heap-free one. Its own name still imports."""
    small, heap_free = available["lite.log.small"], available["lite.log._logger"]
    return {
        **available,
        heap_free.name: replace(heap_free, source=small.source),  # private, so it shares the package's file
        small.name: replace(small, source=f"from {heap_free.name} import Logger"),
    }
