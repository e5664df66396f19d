"""Carry a ring across a reset in a file, for boards such as the Pico that have no backup memory."""

import os

from lite._base.compat import MICROPYTHON
from lite.log._anchor import clocks, repeat_anchors
from lite.log._headroom import with_headroom


def _replace(buffer: bytearray, path: str) -> None:
    draft = path + "~"
    with open(draft, "wb") as file:
        for name in clocks:
            clocks[name]._close()
        file.write(buffer)
    (os.rename if MICROPYTHON else os.replace)(draft, path)


def save(buffer: bytearray, path: str = "crash.bin") -> bool:
    """Replace `path` with a ring's `buffer`, and return whether that worked.

    It works with the heap full, but not with it locked. A power cut or a full disk leaves the earlier file.
    """
    try:
        return with_headroom(_replace, buffer, path)
    except OSError:
        return False
    finally:
        if clocks:  # for the records that follow, if the program goes on
            with_headroom(repeat_anchors, None, None)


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
