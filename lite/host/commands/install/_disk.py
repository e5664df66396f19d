"""The room on one of a board's file systems."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Collection

from lite.host.build import blocks
from lite.host.device.link import Link

_INLINE = 8  # littlefs keeps a file of up to this fraction of a block in its folder, where it frees none
_SMALL = 1024  # blocks in a file system whose files are quickly counted
_WRAP = 2**32  # littlefs's count of free blocks can fall below zero

# An empty folder gets a file of no size, to be counted by. Other file systems are left out.
_SIZES = """
import os
def _sizes(path):
    names = os.listdir(path or "/")
    if not names:
        yield path + "/.empty", 0
    for name in names:
        name = path + "/" + name
        stat = os.stat(name)
        if not stat[0] & 0x4000:
            yield name, stat[6]
        elif path or os.statvfs(name)[2] == os.statvfs("/")[2]:
            yield from _sizes(name)
for _each in _sizes(%r):
    print("size", repr(_each))
"""


class Disk:
    """The file system that holds `folder`, as it was when this was made."""

    def __init__(self, board: Link, folder: str) -> None:
        self._board, self._folder = board, folder
        self.block_size, self._total, self._free = self._geometry(folder)
        if not self._total:
            raise ValueError(f"the board has no file system at {folder}")
        self._root = "" if self._geometry("/")[1] == self._total else "/" + folder.split("/")[1]
        self._all = self.sizes(self._root) if self._total <= _SMALL else None

    def _geometry(self, folder: str) -> tuple[int, int, int]:
        """The size of a block, how many there are, and how many the board says are free."""
        _, size, total, _, free, *_ = self._board.eval_as(f"__import__('os').statvfs({folder!r})", tuple)
        return size, total, free - _WRAP if free > total else free

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of each file under `folder`, by path."""
        lines = self._board.run(_SIZES % folder).splitlines()
        return dict(
            ast.literal_eval(line.removeprefix("size ")) for line in lines if line.startswith("size (")
        )

    def free_without(self, gone: Collection[tuple[str, int]]) -> int:
        """The free blocks, once some of `sizes` under our folder have gone, with the folders that held them.

        On littlefs 2, `statvfs` counts every folder twice, which hides a quarter of an nRF52840's flash.
        Our own count of the files can only be too high as well, so the larger result is the better.
        """
        inline = self.block_size // _INLINE
        freed = {posixpath.relpath(path, self._folder): size if size > inline else 0 for path, size in gone}
        free = self._free + blocks.of_tree(freed, self.block_size)
        if self._all is None:
            return free
        kept = [*(self._all.items() - gone), (f"{self._folder}/.stays", 0)]
        tree = {"root" + path.removeprefix(self._root): size for path, size in kept}
        return max(free, self._total - blocks.of_tree(tree, self.block_size))
