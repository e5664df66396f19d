"""Carry a ring across a reset in a file, for boards such as the Pico that have no backup memory."""

import os

from lite._base.compat import MICROPYTHON


def save(buffer: bytearray, path: str = "crash.bin") -> bool:
    """Replace `path` with a ring's `buffer`, and return whether that worked.

    A power cut or a full disk leaves the earlier file. Neither that nor a full heap raises.
    """
    try:
        draft = path + "~"
        with open(draft, "wb") as file:
            file.write(buffer)
        (os.rename if MICROPYTHON else os.replace)(draft, path)
        return True
    except OSError:
        return False
    except MemoryError:  # apart, because a tuple of the two would itself need the heap
        return False


def load(buffer: bytearray, path: str = "crash.bin") -> bytearray:
    """Fill `buffer` with what `save` wrote, if anything, and return it for `Ring.recover`."""
    for name in (path, path + "~"):  # FAT removes the old file before it renames the new one
        try:
            with open(name, "rb") as file:
                file.readinto(buffer)
            break
        except OSError:
            pass
    return buffer
