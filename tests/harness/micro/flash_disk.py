"""Give the unix port a board's flash: a real file system at /flash, kept in a file across resets."""

import os
import struct
import sys

import vfs

MOUNT = "/flash"
ENTRY = "<II"  # in the journal: an offset and a size, before the bytes stored


class FileDisk:
    """A block device in a file. With a `journal`, each change is noted there too."""

    def __init__(self, file, block_size, journal=None):
        self.file, self.block_size, self.journal = file, block_size, journal
        self.blocks = file.seek(0, 2) // block_size

    def readblocks(self, block, buffer, offset=0):
        self.file.seek(block * self.block_size + offset)
        self.file.readinto(buffer)

    def writeblocks(self, block, buffer, offset=0):
        at = self.file.seek(block * self.block_size + offset)
        self.file.write(buffer)
        if self.journal:
            self.journal.write(struct.pack(ENTRY, at, len(buffer)) + buffer)

    def ioctl(self, operation, argument):
        if operation == 6:
            self.writeblocks(argument, b"\xff" * self.block_size)
        return {4: self.blocks, 5: self.block_size}.get(operation, 0)


def mount(disk, kind, options):
    """Mount `disk`, which is formatted if need be, as a board's own boot code does."""
    kind = getattr(vfs, kind)
    try:
        vfs.mount(kind(disk, **options), MOUNT)
    except OSError:
        kind.mkfs(disk, **options)
        vfs.mount(kind(disk, **options), MOUNT)
    os.chdir(MOUNT)
    sys.path[:] = ["", ".frozen", MOUNT + "/lib"]


def tree(folder=MOUNT):
    """Every file's bytes, and None for every folder, by path."""
    found = {}
    for name, kind, *_ in os.ilistdir(folder):
        path = folder + "/" + name
        found[path[len(MOUNT) + 1 :]] = None if kind == 0x4000 else open(path, "rb").read()
        if kind == 0x4000:
            found.update(tree(path))
    return found


def put(path, data):
    """Write a file, and make its folders."""
    parts = path.split("/")
    for count in range(1, len(parts)):
        if parts[count - 1] not in os.listdir("/".join([MOUNT] + parts[: count - 1])):
            os.mkdir("/".join([MOUNT] + parts[:count]))
    with open(MOUNT + "/" + path, "wb") as file:
        file.write(data)


def fill(block_size):
    """The size of the largest file that fits, to an eighth of a block."""
    size = 0
    try:
        with open(MOUNT + "/fill", "wb") as file:
            while True:
                size += file.write(bytes(block_size // 8))
    except OSError as error:
        assert error.errno == 28, error
    os.remove(MOUNT + "/fill")
    return size


class _Posing:
    def __init__(self, real, changes):
        self._real, self._changes = real, changes

    def __getattr__(self, name):
        return self._changes[name] if name in self._changes else getattr(self._real, name)


def pose(platform, **implementation):
    """Answer as another firmware would, to code that imports `sys` from now on."""
    changes = {"platform": platform, "implementation": _Posing(sys.implementation, implementation)}
    sys.modules["sys"] = _Posing(sys, changes)
