"""The optional packages. A command asks for all that it needs at once, so one `pip install` is enough."""

from __future__ import annotations

import importlib


def require(*modules: str) -> None:
    """Import `modules`, each named as its package is. A ValueError says what is missing or broken."""
    missing = []
    for module in dict.fromkeys(modules):
        package = module.replace("_", "-")
        try:
            importlib.import_module(module)
        except ImportError as error:
            if error.name != module:
                raise ValueError(f"{package} is installed, but cannot be imported: {error}") from None
            missing.append(package)
    if missing:
        what = "packages are" if missing[1:] else "a package is"
        raise ValueError(f"{what} missing: pip install {' '.join(missing)}")
