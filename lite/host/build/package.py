"""Write a bundle's folder: the modules, `package.json` for mip and `manifest.py` for freezing.

`package.json` also holds a digest of every file written. A later run replaces or removes only the
files that still match theirs, so it never destroys what someone else made or edited.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path

from lite import __version__
from lite.host.build.romfs import NAME as ROMFS_NAME
from lite.host.build.romfs import image as romfs_image

_INDEX = "package.json"
_RECORD = "lite_bundle"  # the key of the digests in the index; mip ignores it
_BUNDLED = re.compile(r"manifest\.py|lite\.romfs|(frozen/)?lite(/\w+)+\.mpy")
_FROZEN = "frozen"  # the folder for the modules of a packed bundle, which cannot be frozen as it is


def mip_index(urls: dict[str, str], **extra: object) -> str:
    """The text of a `package.json`. `urls` maps each path on the board to one relative to this file."""
    rows = ",\n".join(f"    {json.dumps(row)}" for row in urls.items())
    rest = json.dumps({"version": __version__, **extra}, indent=2).removeprefix("{\n")
    return f'{{\n  "urls": [\n{rows}\n  ],\n{rest}\n'


def _manifest(folder: str, paths: list[str]) -> str:
    rows = "".join(f'        "{path}",\n' for path in paths)
    return (
        "# Written by `lite bundle`. To freeze lite, include() this file from the firmware's manifest.\n"
        f'freeze_mpy(\n    "{folder}",\n    (\n{rows}    ),\n)\n'
    )


def _digest(data: bytes) -> str:
    # Git on Windows changes the line ends of a bundle that is kept in a repository.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _matches(file: Path, digest: str) -> bool:
    return file.is_file() and not file.is_symlink() and _digest(file.read_bytes()) == digest


def _urls(paths: list[str]) -> dict[str, str]:
    return {path: path for path in paths if path.endswith(".mpy") and not path.startswith(_FROZEN)}


def _own_files(folder: Path) -> set[str]:
    """The files that an earlier run wrote into `folder`, and that nobody has changed since."""
    file = folder / _INDEX
    try:
        index = json.loads(file.read_bytes() if file.is_file() else b"")
        digests = dict(index[_RECORD])
        own = {path for path in filter(_BUNDLED.fullmatch, digests) if _matches(folder / path, digests[path])}
        as_written = mip_index(_urls(list(digests)), version=index["version"], **{_RECORD: digests})
    except (ValueError, KeyError, TypeError, RecursionError):
        return set()
    if _matches(file, _digest(as_written.encode())):
        own.add(_INDEX)
    return own


def _replace(file: Path, data: bytes) -> None:
    """Write `file` whole or not at all: a later run would take a partial file for someone else's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        partial.write_bytes(data)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def contents(modules: dict[str, bytes], installed: dict[str, bytes], romfs: bool) -> dict[str, bytes]:
    """The files of a bundle's folder, except its index. `installed` is `modules`, packed or not."""
    files = dict(installed)
    is_packed = installed != modules
    if is_packed:
        files.update({f"{_FROZEN}/{path}": mpy for path, mpy in modules.items()})
    files["manifest.py"] = _manifest(_FROZEN if is_packed else ".", list(modules)).encode()
    if romfs:
        files[ROMFS_NAME] = romfs_image(modules)
    return files


def write(folder: Path, files: dict[str, bytes]) -> None:
    """Make `folder` a bundle of these `contents`, or refuse and change nothing."""
    digests = {path: _digest(data) for path, data in files.items()}
    files = {_INDEX: mip_index(_urls(list(files)), **{_RECORD: digests}).encode(), **files}

    own = _own_files(folder)
    for path in files:
        file = folder / path
        is_replaceable = path in own or _matches(file, _digest(files[path]))
        if os.path.lexists(file) and not is_replaceable:
            raise ValueError(f"{file} is not as lite bundle wrote it: move it, or choose another --out")
        for parent in file.parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise ValueError(f"{parent} is not a folder: move it, or choose another --out")

    # Remove the old files, write the index, then write the new files. If this is interrupted, the index
    # still lists every file that is there.
    for path in own - {_INDEX}:
        (folder / path).unlink()
    for path, data in files.items():
        _replace(folder / path, data)
    for parent in sorted({parent for path in own for parent in Path(path).parents}, reverse=True):
        if not any((folder / parent).iterdir()):
            (folder / parent).rmdir()
