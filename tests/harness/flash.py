"""A board's flash for tests: real littlefs or FAT, in a file. `micro/flash_disk.py` is the other end."""

import ast
import subprocess

from lite.host.build.blocks import of_file
from tests.harness import pty_board, toolchain
from tests.harness.targets import HARNESS

# What stock firmware formats a board's flash with, where that is not littlefs 2 with its defaults.
_FORMATS = {
    "pyboard": ("VfsFat", {}),
    "samd21": ("VfsLfs1", {"progsize": 256}),
    "rpi_pico": ("VfsLfs2", {"progsize": 256}),
}

_BOOT = """
import os, sys
sys.path.append({micro!r})
from flash_disk import *
disk = FileDisk(open("flash", "r+b"), {block_size}, open("journal", "ab"))
mount(disk, *{format!r})
"""


class Flash:
    """Empty flash in `folder`, with the geometry and the file system of the profile `board`."""

    def __init__(self, folder, board, blocks=None):
        self.folder, self._block_size = folder, board.block_size
        self._format = next((each for key, each in _FORMATS.items() if key in board.name), ("VfsLfs2", {}))
        self._boot = _BOOT.format(
            micro=str(HARNESS / "micro"), block_size=board.block_size, format=self._format
        )
        (folder / "flash").write_bytes(b"\xff" * board.block_size * (blocks or board.blocks))

    def run(self, code):
        """Run `code` with the flash mounted and the names of `flash_disk`. Return what it prints."""
        (self.folder / "script.py").write_text(self._boot + code)
        command = [*toolchain.interpreter("current"), "-X", "heapsize=16M", "script.py"]
        done = subprocess.run(
            command, cwd=self.folder, env={}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert not done.returncode, done.stdout.decode()
        return done.stdout.decode()

    def put(self, files):
        """Write these bytes, by path."""
        self.run(f"for path, data in {list(files.items())!r}: put(path, data)")

    def tree(self):
        """Every file's bytes, and None for every folder, by path."""
        return ast.literal_eval(self.run("print(tree())"))

    def free(self):
        """How many blocks a file can still take. On littlefs 2, `statvfs` counts folders twice."""
        size = int(self.run("print(fill(disk.block_size))"))
        return size // self._block_size if self._format[0] == "VfsFat" else of_file(size, self._block_size)

    def board(self, boot="", heap="2M", **options):
        """A `pty_board.Board` with this flash, which runs the code `boot` at each reset."""
        (self.folder / "boot.py").write_text(self._boot + boot)
        return pty_board.Board(self.folder, heap, **options)
