"""Text files as Notepad and PowerShell save them: UTF-8 or UTF-16, perhaps with a byte order mark."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterable, Iterator

_SAMPLE = 64  # bytes of a capture that show its encoding


def is_utf16(start: bytes) -> bool:
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def as_text(data: bytes) -> str:
    """The text of a whole file, with U+FFFD for what cannot be decoded."""
    return data.decode("utf-16" if is_utf16(data) else "utf-8-sig", "replace")


def as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The chunks of a saved capture without its byte order mark, and recoded if it is UTF-16."""
    chunks = iter(chunks)
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) > _SAMPLE or b"\n" in start:
            break
    # Boot noise too may begin like a byte order mark, but it does not go on like UTF-16.
    has_many_nuls = start.count(0) > len(start) / 4
    if is_utf16(start) and has_many_nuls:
        for text in codecs.iterdecode(itertools.chain([start], chunks), "utf-16", "replace"):
            yield text.encode()
    else:
        yield start.removeprefix(codecs.BOM_UTF8)
        yield from chunks
