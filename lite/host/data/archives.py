"""Read NumPy's .npy and .npz files."""

from __future__ import annotations

import os
import tokenize
import zipfile
import zlib
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NPY_MAGIC = b"\x93NUMPY"
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_MOST_BYTES = 2 * 10**9  # that an .npz may expand to
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def is_archive(head: bytes) -> bool:
    """Whether a file that starts with `head` is a .npy or an .npz."""
    return head.startswith((NPY_MAGIC, *_ZIP_MAGICS))


def split_name(path: str) -> tuple[str, str | None]:
    """Take `data.npz:x_test` apart, into the file and the name of an array. Other paths have no name."""
    end = path.lower().rfind(".npz:")
    if end < 0 or os.path.exists(path):
        return path, None
    end += len(".npz")
    return path[:end], path[end + 1 :]


def read_arrays(file: BinaryIO, only: str | None = None) -> dict[str, Array]:
    """The arrays of an .npz by name, or `only` the one of that name. That of a .npy has the name ""."""
    head = file.read(len(NPY_MAGIC))
    file.seek(0)
    if head == NPY_MAGIC:
        return {"": _read_array(file)}
    if not is_archive(head):
        raise ValueError("it is not a .npy or .npz file: write one with numpy.save or numpy.savez")
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGE as error:
        raise ValueError(f"it is cut short or damaged: {error}") from None
    with archive:
        return {name: _read_member(archive, member) for name, member in _members(archive, only).items()}


def _members(archive: zipfile.ZipFile, only: str | None) -> dict[str, zipfile.ZipInfo]:
    """The members to read, by the names of their arrays. A zip may hold other files too."""
    members = {info.filename[: -len(".npy")]: info for info in archive.infolist() if _is_npy(info)}
    if not members:
        raise ValueError("it holds no arrays")
    if only is not None:
        if only not in members:
            raise ValueError(f"it has no array {only!r}, only {', '.join(members)}")
        members = {only: members[only]}
    size = sum(info.file_size for info in members.values())
    if size > _MOST_BYTES:
        raise ValueError(
            f"it expands to {size / 1e9:,.1f} GB, and lite holds at most {_MOST_BYTES / 1e9:g} GB in memory"
        )
    return members


def _is_npy(member: zipfile.ZipInfo) -> bool:
    return member.filename.endswith(".npy") and not member.filename.startswith("__MACOSX/")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    try:
        stream = archive.open(member)
    except _DAMAGE as error:
        raise ValueError(f"it is cut short or damaged: {error}") from None
    with stream:
        return _read_array(stream, f"its array {member.filename[: -len('.npy')]}")


def _read_array(stream: IO[bytes], subject: str = "it") -> Array:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except MemoryError:
        raise ValueError(f"{subject} does not fit in memory") from None
    except _DAMAGE as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                f"{subject} holds Python objects: save numbers, or names with .astype(str)"
            ) from None
        raise ValueError(f"it is cut short or damaged: {error}") from None
