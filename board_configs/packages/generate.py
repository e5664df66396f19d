"""`make packages`: write the `package.json` files from which mip installs lite's source."""

import posixpath
from pathlib import Path

from lite.host.build import features, package

ROOT = Path(__file__).resolve().parents[2]
FOLDER = "board_configs/packages"


def expected():
    """The text of each file, by its path. The top-level one is the core; each other feature has its own."""
    texts = {}
    for feature in features.FEATURES.keys() - {features.SMALL_LOG}:
        folder = "." if feature == "core" else f"{FOLDER}/{feature}"
        urls = {module.path: posixpath.relpath(module.path, folder) for module in features.select([feature])}
        texts[ROOT / folder / "package.json"] = package.mip_index(urls)
    return texts


if __name__ == "__main__":
    for file, text in expected().items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
