"""The room on one of a board's file systems."""

from __future__ import annotations

import posixpath
from collections.abc import Collection

from lite.host.build import blocks
from lite.host.device.link import Link

_INLINE = 8  # littlefs keeps a file of up to this fraction of a block in its folder, where it frees none
_SMALL = 1024  # blocks in a file system whose files are quickly counted
_WRAP = 2**32  # littlefs's count of free blocks can fall below zero

# `sizes` gives an empty folder a file of no size, so that it is counted. No real file can have this name.
EMPTY_FOLDER = "\0"

# Other file systems that are mounted at the root are left out.
_SEND_SIZES = """
import os
def _send_sizes(folder):
    names = os.listdir(folder or "/")
    if not names:
        _lite_ask("size", (folder + "/" + %r, 0))
    for name in names:
        path = folder + "/" + name
        stat = os.stat(path)
        if not stat[0] & 0x4000:
            _lite_ask("size", (path, stat[6]))
        elif folder or os.statvfs(path)[2] == os.statvfs("/")[2]:
            _send_sizes(path)
_send_sizes(%r)
"""


class Disk:
    """The file system that holds `folder`, as it was when this was made."""

    def __init__(self, board: Link, folder: str) -> None:
        self._board, self._folder = board, folder
        self.block_size, self._total, self._free = self._geometry(folder)
        if not self._total:
            raise ValueError(f"the board has no file system at {folder}")
        _, blocks_at_root, _ = self._geometry("/")
        self._mount_point = "" if blocks_at_root == self._total else "/" + folder.split("/")[1]
        self._all_sizes = self.sizes(self._mount_point) if self._total <= _SMALL else None

    def _geometry(self, folder: str) -> tuple[int, int, int]:
        """Return the size of a block, how many there are, and how many the board says are free."""
        _, size, total, _, free, *_ = self._board.eval_as(f"__import__('os').statvfs({folder!r})", tuple)
        return size, total, free - _WRAP if free > total else free

    def sizes(self, folder: str) -> dict[str, int]:
        """Return the size of each file under `folder`, by path."""
        found: list[tuple[str, int]] = []
        self._board.handlers["size"] = found.append
        self._board.run(_SEND_SIZES % (EMPTY_FOLDER, folder))
        return dict(found)

    def free_without(self, gone: Collection[tuple[str, int]]) -> int:
        """Count the blocks that are free once these paths and sizes have gone, along with their folders.

        On littlefs 2, `statvfs` counts every folder twice, which hides a quarter of an nRF52840's flash.
        Our own count of the used blocks can also only be too high, so the larger free space is right.
        """
        largest_inline = self.block_size // _INLINE
        freed = {}
        for path, size in gone:
            freed[posixpath.relpath(path, self._folder)] = size if size > largest_inline else 0
        free_by_statvfs = self._free + blocks.of_tree(freed, self.block_size)
        if self._all_sizes is None:
            return free_by_statvfs

        kept = dict(self._all_sizes.items() - gone)
        kept[f"{self._folder}/{EMPTY_FOLDER}"] = 0  # our folder stays, even if it ends up empty
        tree = {"root" + path.removeprefix(self._mount_point): size for path, size in kept.items()}
        free_by_count = self._total - blocks.of_tree(tree, self.block_size)
        return max(free_by_statvfs, free_by_count)
