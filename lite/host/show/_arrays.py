"""`lite show` for NumPy's files, without NumPy. Elements stay on disk until they are printed."""

from __future__ import annotations

import contextlib
import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO, BinaryIO

from lite._base.dtypes import byte_size
from lite.host._common import tensors
from lite.host._common.progress import Progress
from lite.host._common.terminal import printable
from lite.tensor.npy import View
from lite.tensor.stats import Stats

_SUFFIX = ".npy"
# The header of an array of text, such as a data set's labels. No Tensor holds one.
_TEXT = re.compile(
    rb"\x93NUMPY(?:\x01...|[\x02\x03].....)"
    rb"{'descr': '(<U|>U|\|S)(\d+)', 'fortran_order': (True|False), 'shape': \(([\d, ]*)\),? ?} *\n",
    re.DOTALL,
)
_ENCODINGS = {b"<U": "utf-32-le", b">U": "utf-32-be"}
_MAX_TEXTS = 200
_EDGE = 3


def _print_text(file: IO[bytes], header: re.Match[bytes], out: BinaryIO, heading: str, full: bool) -> None:
    """One string to a line, in row-major order, quoted and escaped as Python does."""
    encoding = _ENCODINGS.get(header[1])
    width = int(header[2]) * (4 if encoding else 1)
    shape = [int(length) for length in re.findall(rb"\d+", header[4])]
    count = math.prod(shape)
    if file.seek(0, 2) < header.end() + count * max(width, 1):
        raise ValueError("expected a whole .npy file, got one cut short")
    out.write(f"{heading}{'str' if encoding else 'bytes'}[{','.join(map(str, shape))}]\n".encode())
    whole = full or count <= _MAX_TEXTS
    for index in range(count) if whole else (*range(_EDGE), *range(count - _EDGE, count)):
        if not whole and index == count - _EDGE:
            out.write(b"...\n")
        if header[3] == b"True":
            rest, index = index, 0
            for length in reversed(shape):
                rest, index = rest // length, index * length + rest % length
        file.seek(header.end() + index * width)
        data = file.read(width)
        text = data.decode(encoding, "replace").rstrip("\0") if encoding else data.rstrip(b"\0")
        out.write(f"{text!r}\n".encode())


class _Watched(View):
    """An array that shows how far into it the reading is."""

    def __init__(self, file: IO[bytes], progress: Progress) -> None:
        super().__init__(file)
        self._progress = progress

    def _bytes(self, start: int, count: int) -> bytes:
        self._progress.update(start * self._bits // 8, byte_size(self._code, self.size))
        return super()._bytes(start, count)


def _print(
    file: IO[bytes], out: BinaryIO, progress: Progress, heading: str, style: str, full: bool, measure: bool
) -> None:
    """Print `heading` and the array in a .npy file, or raise ValueError having printed nothing."""
    file.seek(0)
    if header := _TEXT.match(file.read(4096)):
        progress.stage("")
        return _print_text(file, header, out, heading, full)
    file.seek(0)
    tensor = _Watched(file, progress)
    progress.stage("measuring")
    stats = f"{Stats(tensor)}\n" if measure else ""
    progress.stage("" if out.isatty() else "printing")
    out.write(heading.encode())
    tensors.write(tensor, out, style, full)
    out.write(stats.encode())


def _label(member: zipfile.ZipInfo) -> str:
    return member.filename.removesuffix(_SUFFIX)


def _choose(archive: zipfile.ZipFile, name: str | None) -> list[zipfile.ZipInfo]:
    """The arrays of `archive`, or the one called `name`."""
    members = [member for member in archive.infolist() if member.filename.endswith(_SUFFIX)]
    if not members:
        raise ValueError("the archive holds no .npy arrays")
    if name is None:
        return members
    labels = {_label(member): member for member in members}
    for label in name, name.removesuffix(_SUFFIX):
        if label in labels:
            return [labels[label]]
    raise ValueError(f"no array named {name!r}; the nearest: {tensors.nearest(name, labels)}")


@contextlib.contextmanager
def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    """A checked copy of `member`. Printers seek, and a seek back in a zip starts to inflate it again."""
    with tempfile.TemporaryFile() as copy:
        try:
            with archive.open(member) as packed:
                shutil.copyfileobj(packed, copy)
        except Exception as error:  # each way of compressing has errors of its own
            raise ValueError(f"cannot unpack {member.filename}: {error}") from None
        yield copy


def _show_archive(
    file: BinaryIO, out: BinaryIO, progress: Progress, style: str, full: bool, name: str | None
) -> None:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, OSError) as error:
        raise ValueError(f"the .npz file is cut short or damaged: {error}") from None
    refused = []
    gap = ""
    for member in _choose(archive, name):
        with _unpacked(archive, member) as copy:
            heading = f"{gap}{printable(_label(member))}:\n" if name is None else ""
            try:
                _print(copy, out, progress, heading, style, full, measure=name is not None)
                gap = "\n"
            except ValueError as error:  # such as pickled objects: the other arrays are still worth seeing
                refused.append(f"{_label(member)}: {error}")
    if refused:
        raise ValueError(refused[0] + (f" (and {len(refused) - 1} more not shown)" if refused[1:] else ""))


def show(
    file: BinaryIO, out: BinaryIO, progress: Progress, *, style: str, full: bool, name: str | None
) -> None:
    """Print a .npy file, or each array of a .npz file, or the one called `name` with its statistics."""
    file.seek(0)
    zipped = file.read(2) == b"PK"
    file.seek(0)
    if zipped:
        _show_archive(file, out, progress, style, full, name)
    elif name is not None:
        raise ValueError("a .npy file holds one array, with no name: leave out --tensor")
    else:
        _print(file, out, progress, "", style, full, measure=False)
