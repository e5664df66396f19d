"""Turn board code, written for people, into the source that a bundle compiles.

About 40% of a `.mpy` file is names and imports, and each module costs heap of its own. So, in turn:

- `fold` settles what is known when the bundle is made, such as `MICROPYTHON` and the profile's values;
- `rename` gives private names short ones;
- `merge` puts each private module that always loads with another into that one.

But for the small logger, the result does not depend on the features chosen, so bundles of one version
for one board can be installed over each other.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping

from lite.host.bundle import _features
from lite.host.bundle._linker.fold import FOLDED, fold
from lite.host.bundle._linker.merge import merge
from lite.host.bundle._linker.rename import rename
from lite.host.bundle._linker.scopes import offered

# Each module, and those that become part of it.
_PARTS = {
    "lite": "lite._base.missing",
    "lite.fmt": "lite.fmt._kernels lite._base.lock lite.fmt._printer",
    "lite.log": "lite.log._channel lite.log._clock lite.log._lines "
    "lite.log._quick lite.log._shortcut lite.log._traceback",
    "lite.log.ring": "lite.log.ring._export lite.log.ring._quick_record "
    "lite.log.ring._record lite.log.ring._store",
    "lite.tensor": "lite.tensor._sources",
    "lite.tensor._floats": "lite.tensor._kernels",
    "lite.onnx": "lite.onnx._message lite.onnx._schema lite.onnx._weights lite.onnx._wire",
    "lite.trace": "lite.tensor._capture",
    "lite._base.dtypes": "lite._base.output",
}


def link_modules(
    modules: Mapping[str, _features.Module], units: dict[str, str], settings: Mapping[str, object]
) -> dict[str, _features.Module]:
    """Each unit as one module. `units` maps each of `modules` to the one that it will be part of."""
    trees = {name: fold(module, settings) for name, module in modules.items()}
    exports = {name: offered(name, tree) for name, tree in trees.items()}
    rename(trees, units)
    for name, tree in trees.items():
        for node in ast.walk(tree):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module in trees
                and units[node.module] != units[name]
            ):
                exports[units[node.module]].update(alias.name for alias in node.names)
    return {
        name: _features.Module(
            name, module.path, merge(name, module.package, trees, units), frozenset(exports[name])
        )
        for name, module in modules.items()
        if units[name] == name
    }


def link(settings: Mapping[str, object]) -> dict[str, _features.Module]:
    """The modules of a bundle, by name. `settings` holds the values of `lite._base.config`."""
    accelerated = settings["NATIVE"] and settings["FULL"]
    usable = (each for each in _features.modules().values() if accelerated or not each.native_only)
    modules = {module.name: module for module in usable if module.name not in FOLDED}
    units = {name: name for name in modules}
    units.update({part: unit for unit, parts in _PARTS.items() for part in parts.split()})
    if not settings["FULL"]:  # the small logger is the formatter's only user
        units.update(dict.fromkeys(_PARTS["lite.fmt"].split(), "lite.log"))
    return link_modules(modules, units, settings)
