"""Keep an option that names an output from destroying an input, or a file of another sort."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def _is_input(output: Path, source: str | int) -> bool:
    """Whether `output` is the file `source`, or lies in the folder `source`. An int is an open file."""
    if not os.path.exists(source):
        return False
    target = output.resolve()
    return any(os.path.samestat(os.stat(source), place.stat()) for place in (target, *target.parents))


def check_output(
    option: str, path: str, inputs: Iterable[str | int], sort: str, is_of_sort: Callable[[Path], bool]
) -> None:
    """Raise ValueError unless `path` is new, empty, or an earlier output of this `sort`, such as "a PNG"."""
    output = Path(path)
    if not output.exists() or output.is_fifo() or path == os.devnull:
        return
    if not output.is_file():
        raise ValueError(f"{option} needs the name of a file, and {path} is a folder or a device")
    if any(_is_input(output, source) for source in inputs):
        raise ValueError(f"{option} would overwrite {path}, which is an input")
    if output.stat().st_size and not is_of_sort(output):
        raise ValueError(f"{option} would overwrite {path}, which is not {sort}")


def _is_png(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_PNG_SIGNATURE)) == _PNG_SIGNATURE


def check_plot(path: str, inputs: Iterable[str | int]) -> None:
    """Raise ValueError unless `--plot` can write `path` and replace at most an earlier picture."""
    picture = Path(path)
    if picture.suffix.lower() != ".png":
        raise ValueError(f"--plot writes a PNG, so its name must end in .png: {path}")
    if picture.is_dir() or not os.access(picture if picture.exists() else picture.parent, os.W_OK):
        raise ValueError(f"--plot cannot write {path}: name a file in a folder that exists and is writable")
    check_output("--plot", path, inputs, "a PNG", _is_png)
