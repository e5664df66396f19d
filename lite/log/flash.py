"""Carry a ring across a reset in a file. docs/crash-logs.md has the recipes."""

import os

from lite._base.compat import MICROPYTHON
from lite.log._anchor import clocks
from lite.log._headroom import repeat_anchors, with_headroom


def _finish_renaming(path: str) -> None:
    """FAT removes the old file before it renames the draft. A power cut in between leaves only the draft."""
    try:
        os.stat(path)
    except OSError:
        try:
            os.rename(path + "~", path)
        except OSError:
            pass


def _replace(buffer: bytearray, path: str) -> None:
    _finish_renaming(path)
    draft = path + "~"
    with open(draft, "wb") as file:
        for name in clocks:
            clocks[name]._close()
        file.write(buffer)
    if MICROPYTHON:
        os.rename(draft, path)
    else:
        os.replace(draft, path)  # on Windows, `rename` refuses to replace a file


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
    _finish_renaming(path)
    try:
        with open(path, "rb") as file:
            file.readinto(buffer)
    except OSError:
        pass
    return buffer
