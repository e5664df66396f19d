"""The optional packages. A command asks for all that it needs at once, so one `pip install` is enough."""

from __future__ import annotations

import importlib

_PACKAGES = {"PIL": "pillow"}  # those that are not named as their module is


def require(*modules: str) -> None:
    """Import `modules`. A ValueError says what is missing or broken."""
    missing = []
    for module in dict.fromkeys(modules):
        package = _PACKAGES.get(module, module.replace("_", "-"))
        try:
            importlib.import_module(module)
        except ImportError as error:
            if error.name != module:
                raise ValueError(f"{package} is installed, but cannot be imported: {error}") from None
            missing.append(package)
    if missing:
        what = "packages are" if len(missing) > 1 else "a package is"
        raise ValueError(f"{what} missing: pip install {' '.join(missing)}")
