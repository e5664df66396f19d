"""A bundle as a ROMFS image, from which bytecode runs in place."""

from __future__ import annotations

from collections.abc import Mapping

NAME = "lite.romfs"  # mpremote takes a file for an image by its ending


def image(files: Mapping[str, bytes]) -> bytes:
    """An image that holds `files`, by path."""
    from mpremote.romfs import VfsRomWriter

    writer = VfsRomWriter()

    def add(folder: str) -> None:
        names = {path.removeprefix(folder).split("/")[0] for path in files if path.startswith(folder)}
        for name in sorted(names):
            if folder + name in files:
                writer.mkfile(name, files[folder + name])
            else:
                writer.opendir(name)
                add(f"{folder}{name}/")
                writer.closedir()

    add("")
    return bytes(writer.finalise())
