"""Open a command's input, which may be a pipe."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import BinaryIO, cast

from lite.host._base.progress import Progress

_CHUNK = 1 << 16


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of a file before a ValueError that is raised meanwhile."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


@contextlib.contextmanager
def open_input(path: str, progress: Progress) -> Iterator[BinaryIO]:
    """`path`, or stdin for `-`, as a seekable file. A ValueError raised meanwhile gets the file's name."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("expected a file on stdin")
    with contextlib.ExitStack() as stack:
        stack.callback(progress.stage, "")
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if not file.seekable() or file.tell():  # a model is not stored in the order that it prints in
            import tempfile

            pipe, file = file, cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))
            progress.stage("receiving")
            while chunk := pipe.read(_CHUNK):
                file.write(chunk)
                progress.update(file.tell(), None)
            file.seek(0)
        with naming("stdin" if path == "-" else path):
            yield file
