"""MicroPython's own littlefs and FAT on a block device in RAM, for tests and benchmarks."""

import os

import vfs
from support import need

MOUNT = "/ram"
CUT = "/cut"


class RamDisk:
    """A block device that counts its erases. Erased bytes read 0xFF.

    It programs and erases in two halves, so that a power cut can fall inside either.
    """

    def __init__(self, block_size, image):
        self.block_size = block_size
        self.image = image
        self.erases = 0
        self.raw = False  # whether FAT lies on bare flash, which erases a sector before it writes it
        self.journal = None  # or a list that gets each (offset, bytes) as it is stored

    def readblocks(self, block, buffer, offset=0):
        at = block * self.block_size + offset
        buffer[:] = memoryview(self.image)[at : at + len(buffer)]

    def writeblocks(self, block, buffer, offset=None):
        if offset is None:  # FAT replaces whole sectors, which a card does atomically
            self.erases += len(buffer) // self.block_size
            if self.raw:
                self._change(block * self.block_size, b"\xff" * len(buffer), self.block_size)
            self._change(block * self.block_size, buffer, self.block_size)
        else:
            self._change(block * self.block_size + offset, buffer, (len(buffer) + 1) // 2)

    def ioctl(self, operation, argument):
        if operation == 4:
            return len(self.image) // self.block_size
        if operation == 5:
            return self.block_size
        if operation == 6:
            self.erases += 1
            self._change(argument * self.block_size, b"\xff" * self.block_size, self.block_size // 2)
        return 0

    def _change(self, at, data, step):
        for start in range(0, len(data), step):
            part = memoryview(data)[start : start + step]
            self.image[at + start : at + start + len(part)] = part
            if self.journal is not None:
                self.journal.append((at + start, bytes(part)))


class Mounted:
    """`with Mounted(kind, ...) as disk` puts a "littlefs" or "fat" filesystem at `at`.

    It is a new one of `blocks` blocks, or the one in `image`, of which it takes a copy.
    """

    def __init__(self, kind, blocks=64, block_size=512, image=None, at=MOUNT):
        name = "VfsLfs2" if kind == "littlefs" else "VfsFat"
        self.filesystem = getattr(need("vfs", name), name)
        self.disk = RamDisk(block_size, bytearray(image or b"\xff" * (blocks * block_size)))
        self.at = at
        if not image:
            self.filesystem.mkfs(self.disk)

    def __enter__(self):
        vfs.mount(self.filesystem(self.disk), self.at)
        self.disk.erases = 0
        return self.disk

    def __exit__(self, kind, error, traceback):
        vfs.umount(self.at)


def power_cuts(kind, disk, work):
    """Call `work()`. Then, for each step of each change it made, mount what a cut there leaves at CUT."""
    image = bytearray(disk.image)
    disk.journal = journal = []
    work()
    disk.journal = None
    for at, data in journal:
        image[at : at + len(data)] = data
        with Mounted(kind, block_size=disk.block_size, image=image, at=CUT):
            yield
    assert image == disk.image


def fill(spare=0):
    """Fill the mounted disk with the file `ballast`, but for about `spare` bytes."""
    with open(MOUNT + "/spare", "wb") as file:
        file.write(bytes(spare))
    try:
        while True:
            with open(MOUNT + "/ballast", "ab") as file:
                file.write(bytes(256))
    except OSError as error:
        assert error.errno == 28, error
    os.remove(MOUNT + "/spare")
