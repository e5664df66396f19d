"""Where on a board lite goes, what is there now, and how much room it has."""

from __future__ import annotations

import posixpath

from lite.host.build import blocks
from lite.host.commands.install._disk import Disk
from lite.host.commands.install._ownership import refuse_users_files
from lite.host.device.link import Link

_FROZEN = ".frozen"

_LOOK_FOR_FROZEN = """
import sys
_path = sys.path[:]
sys.path[:] = [".frozen"]
sys.modules.pop("lite", None)
try:
    import lite
    _is_frozen = True
except ImportError:
    _is_frozen = False
sys.path[:] = _path
"""


class Place:
    """A folder of the board's `sys.path`, as mip would choose it. Looking changes nothing."""

    def __init__(self, board: Link) -> None:
        self._board = board
        working = board.eval_as("__import__('os').getcwd()", str)
        path = [
            entry if entry == _FROZEN else posixpath.normpath(posixpath.join(working, entry))
            for entry in board.eval_as("__import__('sys').path", list)
        ]
        self.lib = self._choose(path)
        self.home = f"{self.lib}/lite"
        self.new, self.old = f"{self.home}-install-new", f"{self.home}-install-old"  # while we work
        for searched_before in path[: path.index(self.lib)]:
            self._refuse_hiding(searched_before)

        self.missing_folders = self._missing_folders(self.lib)  # to make, from the outside in
        self.has_lite = board.exists(self.home)
        self.leftovers = [folder for folder in (self.new, self.old) if board.exists(folder)]
        self._measure_room()

    def _measure_room(self) -> None:
        """Count the blocks for a new lite: `room_beside` the earlier one, and `room` once that has gone."""
        deepest_folder = posixpath.dirname(self.missing_folders[0]) if self.missing_folders else self.lib
        disk = Disk(self._board, deepest_folder)
        leftover_files = [file for folder in self.leftovers for file in self._files_to_remove(disk, folder)]
        earlier_files = self._files_to_remove(disk, self.home) if self.has_lite else []
        self.block_size = disk.block_size
        self.room_beside = disk.free_without(leftover_files) - len(self.missing_folders) * blocks.FOLDER
        self.room = disk.free_without(leftover_files + earlier_files) if earlier_files else self.room_beside

    def _choose(self, path: list[str]) -> str:
        libs = [entry for entry in path if entry.endswith("/lib") and not _is_rom(entry)]
        if not libs:
            raise ValueError(
                "the board's sys.path has no lib folder: add one in boot.py, or use lite bundle --romfs"
            )
        return next((lib for lib in libs if self._board.exists(f"{lib}/lite")), libs[0])

    def _refuse_hiding(self, folder: str) -> None:
        """Refuse a `lite` in `folder`, which programs would import in place of the new one."""
        if folder == _FROZEN:
            self._board.run(_LOOK_FOR_FROZEN)
            if self._board.eval("_is_frozen"):
                raise ValueError("a lite is frozen into this firmware, and would hide the new one")
            return
        for name in ("lite", "lite.py", "lite.mpy"):
            found = posixpath.join(folder, name)
            if self._board.exists(found):
                advice = "deploy a ROMFS image without it" if _is_rom(folder) else "rename or remove it"
                raise ValueError(f"{found} on the board would hide the lite in {self.lib}: {advice}")

    def _missing_folders(self, folder: str) -> list[str]:
        if folder == "/" or self._board.exists(folder):
            return []
        return [*self._missing_folders(posixpath.dirname(folder)), folder]

    def _files_to_remove(self, disk: Disk, folder: str) -> list[tuple[str, int]]:
        """List the paths and sizes in a folder that is to go. Refuse one that holds a file of the user's."""
        if not self._board.is_folder(folder):
            raise ValueError(f"{folder} on the board is a file, and not lite's: move it")
        sizes = disk.sizes(folder)
        refuse_users_files(self._board, folder, sizes)
        return list(sizes.items())


def _is_rom(folder: str) -> bool:
    return f"{folder}/".startswith("/rom/")
