"""Tell the files that a lite put on a board from those of the user, which an install must not remove."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from lite.host.build import features
from lite.host.commands.install._disk import EMPTY_FOLDER
from lite.host.commands.install._releases import RELEASES
from lite.host.device.link import Link


def this_release() -> dict[str, tuple[int, int]]:
    """Return the size and checksum of the source of each board module, by its path in lite/ less `.py`."""
    checksums = {}
    for module in features.modules().values():
        source = module.source.encode().replace(b"\r", b"")
        checksums[module.path.removeprefix("lite/").removesuffix(".py")] = (len(source), sum(source))
    return checksums


def _words(module: str) -> tuple[str, ...]:
    """Reduce a module's path to what linking keeps: `_base/digits` and `_base_digits` are one module."""
    return tuple(re.findall("[^/_]+", module.removesuffix("__init__")))


def refuse_users_files(board: Link, folder: str, paths: Iterable[str]) -> None:
    """Raise ValueError if one of `paths`, in the copy of lite in `folder`, is not as some lite put it there.

    A compiled module is known by its name, since its bytes depend on the profile and the compiler. Source can
    be edited, so its checksum must match too. Git on Windows may have changed its line ends.
    """
    releases = [this_release(), *RELEASES.values()]
    packages = {posixpath.dirname(module) for release in releases for module in release}
    compiled = {_words(module) for release in releases for module in release}
    foreign, edited = [], []
    for path in sorted(paths):
        module, suffix = posixpath.splitext(posixpath.relpath(path, folder))
        checksums = [release[module] for release in releases if module in release]
        if posixpath.basename(path) == EMPTY_FOLDER:
            if posixpath.dirname(module) not in packages:
                foreign.append(posixpath.dirname(path))
        elif suffix == ".py" and checksums:
            if board.checksum(path, skip=b"\r") not in checksums:
                edited.append(path)
        elif suffix != ".mpy" or _words(module) not in compiled:
            foreign.append(path)

    if edited:
        raise ValueError(
            f"{edited[0]} on the board is not as lite released it, and its changes would be lost"
            f"{_others(folder, edited[1:] + foreign)}: copy what you need, then run mpremote rm -r :{folder}"
        )
    if foreign:
        raise ValueError(
            f"{foreign[0]} on the board is not lite's, and would be lost"
            f"{_others(folder, foreign[1:])}: move it"
        )


def _others(folder: str, paths: list[str]) -> str:
    """Name the other files at stake, so that one message covers all that the user must save."""
    names = ", ".join(posixpath.relpath(path, folder) for path in paths)
    return f" (likewise {names})" if paths else ""
