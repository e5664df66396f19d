"""Where on a board lite goes, what is there now, and how much room it has."""

from __future__ import annotations

import posixpath

from lite.host.build import blocks
from lite.host.commands.install._disk import Disk
from lite.host.device.link import Link

_FROZEN = ".frozen"
_ENDINGS = (".mpy", ".py", ".pyi", ".pyc", "py.typed", ".ini")  # all that a copy of lite can hold

_IS_FROZEN = """
import sys
_path = sys.path[:]
sys.path[:] = [".frozen"]
sys.modules.pop("lite", None)
try:
    import lite
    print(1)
except ImportError:
    pass
sys.path[:] = _path
"""


class Place:
    """A folder of the board's `sys.path`, as mip would choose it. Looking changes nothing."""

    def __init__(self, board: Link) -> None:
        self._board = board
        working = board.eval_as("__import__('os').getcwd()", str)
        path = [
            each if each == _FROZEN else posixpath.normpath(posixpath.join(working, each))
            for each in board.eval_as("__import__('sys').path", list)
        ]
        self.lib = self._choose(path)
        self.home = f"{self.lib}/lite"
        self.new, self.old = f"{self.home}-install-new", f"{self.home}-install-old"  # while we work
        for earlier in path[: path.index(self.lib)]:
            self._refuse_hiding(earlier)

        self.missing = self._missing(self.lib)  # folders to make, from the outside in
        self.taken = board.exists(self.home)
        self.leftovers = [folder for folder in (self.new, self.old) if board.exists(folder)]

        disk = Disk(board, posixpath.dirname(self.missing[0]) if self.missing else self.lib)
        left = [file for folder in self.leftovers for file in self._own_files(disk, folder)]
        earlier = self._own_files(disk, self.home) if self.taken else []
        self.block_size = disk.block_size
        # Blocks for a new lite: beside the earlier one, and in its place.
        self.beside = disk.free_without(left) - len(self.missing) * blocks.FOLDER
        self.room = disk.free_without(left + earlier) if earlier else self.beside

    def _choose(self, path: list[str]) -> str:
        libs = [each for each in path if each.endswith("/lib") and not _is_rom(each)]
        if not libs:
            raise ValueError(
                "the board's sys.path has no lib folder: add one in boot.py, or use lite bundle --romfs"
            )
        return next((each for each in libs if self._board.exists(f"{each}/lite")), libs[0])

    def _refuse_hiding(self, folder: str) -> None:
        """`folder` is searched before ours, so a `lite` in it is the one that programs would get."""
        if folder == _FROZEN:
            if self._board.run(_IS_FROZEN):
                raise ValueError("a lite is frozen into this firmware, and would hide the new one")
            return
        for name in ("lite", "lite.py", "lite.mpy"):
            found = posixpath.join(folder, name)
            if self._board.exists(found):
                advice = "deploy a ROMFS image without it" if _is_rom(folder) else "rename or remove it"
                raise ValueError(f"{found} on the board would hide the lite in {self.lib}: {advice}")

    def _missing(self, folder: str) -> list[str]:
        if folder == "/" or self._board.exists(folder):
            return []
        return [*self._missing(posixpath.dirname(folder)), folder]

    def _own_files(self, disk: Disk, folder: str) -> list[tuple[str, int]]:
        """The paths and sizes in a folder that is to go. Refuse one that holds something of the user's."""
        if not self._board.eval(f"__import__('os').stat({folder!r})[0] & 0x4000"):
            raise ValueError(f"{folder} on the board is a file, and not lite's: move it")
        sizes = disk.sizes(folder)
        for path in sizes:
            if not (path.endswith(_ENDINGS) or posixpath.basename(path).startswith(".")):
                raise ValueError(f"{path} on the board is not lite's, and would be lost: move it")
        return list(sizes.items())


def _is_rom(folder: str) -> bool:
    return f"{folder}/".startswith("/rom/")
