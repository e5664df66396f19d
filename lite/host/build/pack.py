"""Put a whole bundle into one file, for a file system with few blocks.

The file is `lite/__init__.mpy`, followed by the other modules. MicroPython reads a `.mpy` only as far as
its code goes, so each module loads from its place in the file, and still only when it is imported.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import PurePosixPath

from lite.host.build import blocks
from lite.host.build.compiler import Bundle, compile_module

_INIT = "lite/__init__.mpy"
_MAX_SHARE = 0.75  # of the free blocks. A larger bundle is packed, to leave room for the user's program

# Import finds files only through a file system, so lite's package gets one of its own. It lists nothing,
# to keep tools that copy or clear a board out of it.
_LOADER = """
class _Packed:
    places = %r  # from the end of the file; 0 for a folder

    def __init__(self, folder):
        import os, vfs
        self.file = ("" if folder[0] == "/" else os.getcwd().rstrip("/") + "/") + folder + "/__init__.mpy"
        try:
            vfs.umount("/.lite")  # that of an earlier import
        except OSError:
            pass
        vfs.mount(self, "/.lite")

    def mount(self, *_):
        pass

    umount = mount

    def ilistdir(self, path):
        return iter(())

    def statvfs(self, path):
        return (0,) * 10

    def stat(self, path):
        if path not in self.places:
            raise OSError(2)
        return (0x8000 if self.places[path] else 0x4000,) + (0,) * 9

    def open(self, path, mode):
        file = open(self.file, "rb")
        file.seek(self.places[path], 2)
        return file

_Packed(__path__)
__path__ = "/.lite"
"""


def packed(bundle: Bundle) -> dict[str, bytes]:
    """Pack `bundle` into one file. Return it by its path."""
    rest = {path.removeprefix("lite"): mpy for path, mpy in bundle.files.items() if path != _INIT}
    total = sum(map(len, rest.values()))
    offsets = itertools.accumulate(map(len, rest.values()), initial=-total)
    places = dict(zip(rest, offsets))
    places.update((str(folder), 0) for path in rest for folder in PurePosixPath(path).parents)
    init = bundle.modules[_INIT]
    loader = dataclasses.replace(init, source=init.source + _LOADER % places)
    return {_INIT: b"".join([compile_module(loader, bundle.arch), *rest.values()])}


def blocks_of(files: Mapping[str, bytes], block_size: int) -> int:
    """The blocks that `files` and their folders take."""
    return blocks.of_tree({path: len(data) for path, data in files.items()}, block_size)


def arrange(bundle: Bundle, block_size: int, room: int) -> dict[str, bytes]:
    """The files to install in `room` free blocks: one per module, or one packed file if space is short."""
    if blocks_of(bundle.files, block_size) <= room * _MAX_SHARE:
        return bundle.files
    return min(bundle.files, packed(bundle), key=lambda files: blocks_of(files, block_size))
