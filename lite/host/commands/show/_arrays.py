"""`lite show` for NumPy's files, without NumPy. Elements stay on disk until they are printed."""

from __future__ import annotations

import contextlib
import math
import mmap
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, BinaryIO

from lite._base.dtypes import byte_size
from lite.host._base.progress import Progress
from lite.host._base.terminal import printable
from lite.host.models import tensors
from lite.tensor._npy_header import read_header
from lite.tensor.npy import View
from lite.tensor.stats import Stats

_SUFFIX = ".npy"
# The type of an array of strings, such as a data set's labels. No Tensor holds one.
_TEXT = re.compile(r"(<U|>U|\|S)(\d+)")
_ENCODINGS = {"<U": "utf-32-le", ">U": "utf-32-be"}
_MAX_TEXTS = 200
_EDGE_ITEMS = 3  # strings at each end of an array that has more
_UTF32_SIZE = 4


def _fortran_index(index: int, shape: Sequence[int]) -> int:
    """Convert a row-major element index to its column-major (Fortran) one."""
    place = 0
    for length in reversed(shape):
        index, coordinate = divmod(index, length)
        place = place * length + coordinate
    return place


def _string_lines(
    file: IO[bytes], kind: re.Match[str], fortran: bool, shape: list[int], full: bool
) -> Iterator[str]:
    """The type, then each string in row-major order, quoted and escaped as Python does."""
    encoding = _ENCODINGS.get(kind[1])
    width = int(kind[2]) * (_UTF32_SIZE if encoding else 1)
    start, count = file.tell(), math.prod(shape)
    if min(shape, default=0) < 0 or file.seek(0, os.SEEK_END) < start + count * max(width, 1):
        raise ValueError("expected a whole .npy file, got one cut short")
    dtype = "str" if encoding else "bytes"
    yield f"{dtype}[{','.join(map(str, shape))}]"
    shows_all = full or count <= _MAX_TEXTS
    shown = range(count) if shows_all else [*range(_EDGE_ITEMS), *range(count - _EDGE_ITEMS, count)]
    for index in shown:
        if not shows_all and index == count - _EDGE_ITEMS:
            yield "..."
        position = _fortran_index(index, shape) if fortran else index
        file.seek(start + position * width)
        data = file.read(width)
        if encoding:
            yield repr(data.decode(encoding, "replace").rstrip("\0"))
        else:
            yield repr(data.rstrip(b"\0"))


class _ArrayWithProgress(View):
    """An array that reports progress as it is read.

    A Fortran-order array is read through mmap, because `View` would seek once for each element.
    """

    def __init__(self, file: IO[bytes], progress: Progress) -> None:
        super().__init__(file)
        self._progress = progress
        self._columns = None
        if self._fortran and self.shape and self.size:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._columns = memoryview(mapped)[file.tell() :]
            self._fortran = False

    def _read_at(self, start: int, size: int) -> bytes:
        if self._columns is None:
            return super()._read_at(start, size)
        width = byte_size(self._code, 1)
        *outer, length = self.shape
        stride = math.prod(outer) * width  # between the elements of a row
        index, skipped = divmod(start, width)  # a read may start between the parts of a complex number
        data = bytearray()
        while len(data) < skipped + size:
            left_in_row = length - index % length
            still_needed = math.ceil((skipped + size - len(data)) / width)
            count = min(left_in_row, still_needed)
            at = _fortran_index(index, self.shape) * width
            row = bytearray(count * width)
            for byte in range(width):
                row[byte::width] = self._columns[at + byte : at + count * stride : stride].tobytes()
            data += row
            index += count
        return bytes(data[skipped : skipped + size])

    def _bytes(self, start: int, count: int) -> bytes:
        self._progress.update(start * self._bits // 8, byte_size(self._code, self.size))
        return super()._bytes(start, count)


def _print(
    file: IO[bytes], out: BinaryIO, progress: Progress, heading: str, style: str, full: bool, measure: bool
) -> None:
    """Print `heading` and the array in a .npy file, or raise ValueError having printed nothing."""
    file.seek(0)
    descr, fortran, shape = read_header(file)
    if kind := _TEXT.fullmatch(descr):
        progress.stage("")
        lines = _string_lines(file, kind, fortran, shape, full)
        out.write(f"{heading}{next(lines)}\n".encode())
        out.writelines(f"{line}\n".encode() for line in lines)
        return
    file.seek(0)
    tensor = _ArrayWithProgress(file, progress)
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
    """Extract `member` to a temporary file. Printers seek, and seeking back in a zip inflates it again."""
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
    if len(refused) > 1:
        raise ValueError(f"{refused[0]} (and {len(refused) - 1} more not shown)")
    if refused:
        raise ValueError(refused[0])


def show(
    file: BinaryIO, out: BinaryIO, progress: Progress, *, style: str, full: bool, name: str | None
) -> None:
    """Print a .npy file, or each array of a .npz file, or the one called `name` with its statistics."""
    file.seek(0)
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if is_zip:
        _show_archive(file, out, progress, style, full, name)
    elif name is not None:
        raise ValueError("a .npy file holds one array, with no name: leave out --tensor")
    else:
        _print(file, out, progress, heading="", style=style, full=full, measure=False)
