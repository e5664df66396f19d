"""Make a folder of this PC the place that a device imports from first."""

from __future__ import annotations

import os

from lite.host.device.session import Device

# What the device has in its working folder must stay importable once that folder changes.
_MAKE_PATHS_ABSOLUTE = """
import os, sys
def _absolute(path):
    if path[:1] == "/" or path[1:2] == ":" or path.startswith(".frozen"):
        return path
    return os.getcwd().rstrip("/") + "/" + path
sys.path[:] = [_absolute(path) for path in sys.path]
for _module in sys.modules.values():
    if hasattr(_module, "__path__"):
        _module.__path__ = _absolute(_module.__path__)
del _absolute
"""

# The device's own lite comes before a checkout that lies in the folder.
_IMPORT_LITE = """
try:
    import lite
except ImportError:
    pass
"""

_IMPORTED = "[name for name, module in sys.modules.items() if hasattr(module, '__file__')]"


def _has_module(folder: str, name: str) -> bool:
    path = os.path.join(folder, name)
    return os.path.isdir(path) or os.path.isfile(f"{path}.py") or os.path.isfile(f"{path}.mpy")


def use_folder(device: Device, folder: str) -> None:
    """Make `folder` the working folder. Its modules, and those of its `lib`, win over the device's own."""
    folder = os.path.abspath(folder)
    search = ["", "lib"] if os.path.isdir(os.path.join(folder, "lib")) else [""]
    device.run(_MAKE_PATHS_ABSOLUTE)
    device.run(_IMPORT_LITE)
    device.mount(folder)
    device.run(f"sys.path[:0] = {search}")

    # boot.py may have imported an older copy of a module. Any other module that it imported may hold on to
    # that copy, so then all of them are imported afresh.
    imported = [name for name in device.eval_as(_IMPORTED, list) if name.split(".")[0] != "lite"]
    packages = {name.split(".")[0] for name in imported}
    if any(_has_module(os.path.join(folder, place), name) for place in search for name in packages):
        device.run(f"for _name in {imported}: del sys.modules[_name]")
