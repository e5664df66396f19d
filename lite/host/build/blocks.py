"""How much of a board's file system some files take. It gives out whole blocks, often of 4 KiB.

The counts are littlefs's, which are never below FAT's. Both are tested against the real thing.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

FOLDER = 2  # blocks: littlefs keeps a folder's entries in a pair

_POINTER_SIZE = 4  # bytes
_ENTRY_SIZE = 48  # bytes for a name in a folder, at most


def of_file(size: int, block_size: int) -> int:
    """The blocks for `size` bytes. Each but the first starts with pointers to earlier ones."""
    count = math.ceil(size / block_size)
    while count * block_size - _pointers(count) * _POINTER_SIZE < size:
        count += 1
    return count


def _pointers(blocks: int) -> int:
    """Count the pointers in a file. Block `n` has one for each power of two that divides `n`."""
    last = max(blocks - 1, 0)
    return 2 * last - bin(last).count("1")


def of_tree(sizes: Mapping[str, int], block_size: int) -> int:
    """The blocks for files of these sizes, by relative path, and for the folders in their paths."""
    files = [PurePosixPath(path) for path in sizes]
    paths = {*files, *(folder for file in files for folder in file.parents if folder.name)}
    entries = Counter(path.parent for path in paths if path.parent.name)
    per_pair = block_size // 2 // _ENTRY_SIZE  # a pair that is half full splits
    pairs = sum(math.ceil(count / per_pair) for count in entries.values())
    return pairs * FOLDER + sum(of_file(size, block_size) for size in sizes.values())
