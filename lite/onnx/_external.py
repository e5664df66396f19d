"""Find a tensor's data in another file."""

import os

from lite._base.compat import MICROPYTHON, const

from ._wire import ModelError

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from ._message import Message

# In what `os.stat` gives.
_MODE = const(0)
_SIZE = const(6)
_FILE_TYPE = const(0o170000)
_REGULAR = const(0o100000)


def _is_inside(folder: str, location: str) -> bool:
    if not MICROPYTHON:  # a board has no links
        from os import path  # type: ignore[attr-defined]  # nor this module

        if not path.realpath(folder + location).startswith(path.join(path.realpath(folder), "")):
            return False
    names = location.replace("\\", "/").split("/")
    return names[0] != "" and ".." not in names


def locate(tensor: "Message", size: int) -> "tuple[str, int]":
    """The path and the offset of a tensor's `size` bytes of external data, or a ModelError."""
    entries = tensor._dict("external")
    location = str(entries.get("location", ""))
    folder = tensor._source.folder
    cause = "needs the model's path" if folder is None else "is not inside the model's folder"
    try:
        if folder is not None and _is_inside(folder, location):
            cause = "is missing"
            status = os.stat(folder + location)
            cause = "does not hold the tensor"
            start = int(entries.get("offset", 0))
            is_regular = (status[_MODE] & _FILE_TYPE) == _REGULAR  # opening a pipe would hang
            is_in_file = 0 <= start <= status[_SIZE] - size
            if is_regular and is_in_file and int(entries.get("length", size)) == size:
                return folder + location, start
    except (OSError, ValueError):
        pass
    raise ModelError("external file %r %s" % (location, cause))
