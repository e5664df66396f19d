"""Read a ring's buffer that a board saved, as `lite.log.flash.save` does. docs/formats.md has the layout.

The board's own code recovers the records and exports them, so the rest of the host sees only frames.
This file looks at the headers alone, to tell a ring from a capture and to find what is damaged.
"""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from lite.host.wire.frames import Notice
from lite.log import TRACE, Logger
from lite.log.ring import Ring

_MARK = 0xB1  # the first byte of a record, which becomes 0 when the record leaves the ring
_HEADER = struct.Struct("<BBH4xI4xxB")  # and the two bytes after it: the level, and the tag of the name
_TEXT_TAG = 0xF4
_NUMBERS = 1 << 30  # sequence numbers wrap here
_SMALLEST_BUFFER = 64
_LONGEST_LINE = 4096  # of any logger. A saved ring does not say at what length its logger cut lines
_LONGEST_RECORD = _LONGEST_LINE + 32

_RECORD_START = re.compile(rb"\xb1(?=[\x00\x01]|\Z)")
# A header, with or without its mark, then a level, a name, no rank and the tag of a format.
_RECORD_SHAPE = re.compile(
    rb"[\x00\xb1][\x00\x01].[\x00-\x10].{13}\xf4.\x00[^\x00]{0,255}\xf1\xf4", re.DOTALL
)


class _Header(NamedTuple):
    mark: int
    timestamped: int
    size: int
    number: int
    name_tag: int


def _header_at(data: bytes | bytearray, offset: int) -> _Header:
    return _Header(*_HEADER.unpack(data[offset : offset + _HEADER.size].ljust(_HEADER.size, b"\0")))


def _recover(data: bytes) -> Ring:
    return Ring.recover(bytearray(data.ljust(_SMALLEST_BUFFER, b"\0")))


def has_sound_record(data: bytes) -> bool:
    """Whether `data` starts a saved ring. A record's checksum covers its offset, so no capture passes."""
    return bool(_RECORD_START.search(data)) and len(_recover(data)) > 0


def why_unreadable(data: bytes) -> str | None:
    """If `data`, which has no sound record, looks like a saved ring even so: what happened to it."""
    marks = {found[0][0] for found in _RECORD_SHAPE.finditer(data)}
    if _MARK in marks:
        return (
            "every record in it is cut or damaged; copy it with mpremote cp, since mpremote cat alters bytes"
        )
    if marks:
        return "it was drained or exported before it was saved, so it holds no records"
    return None


def _sound_headers(recovered: bytearray) -> dict[int, _Header]:
    """The headers in a recovered buffer, by offset. All that lies between its records is zero."""
    headers = {}
    offset = recovered.find(_MARK)
    while offset >= 0:
        headers[offset] = _header_at(recovered, offset)
        offset = recovered.find(_MARK, offset + headers[offset].size)
    return headers


def _is_broken_record(header: _Header, sound_numbers: set[int]) -> bool:
    """Whether bytes that are no sound record were meant as one, and are not just a piece of an old one."""
    is_missing = header.number not in sound_numbers
    follows_one = is_missing and (header.number - 1) % _NUMBERS in sound_numbers
    precedes_one = is_missing and (header.number + 1) % _NUMBERS in sound_numbers
    if header.mark == 0 and not follows_one:
        return False  # it has left the ring
    signs = [
        header.mark == _MARK,
        header.timestamped <= 1 and _HEADER.size < header.size <= _LONGEST_RECORD,
        follows_one or precedes_one,
        header.name_tag == _TEXT_TAG,
    ]
    return signs.count(False) <= 1  # the damage may be in one of them


def _damage(data: bytes, recovered: bytearray) -> Iterator[str]:
    """Name each record that `recovered` lacks because it is damaged or cut."""
    sound = _sound_headers(recovered)
    sound_numbers = {header.number for header in sound.values()}
    record_ends = {offset + header.size for offset, header in sound.items()}
    offset = 0
    while offset < len(data):
        if offset in sound:
            offset += sound[offset].size
            continue
        header = _header_at(data, offset)
        left = len(data) - offset
        is_broken = _is_broken_record(header, sound_numbers)
        header_is_cut = left < _HEADER.size and offset in record_ends and _RECORD_START.match(data, offset)
        # A size that reaches past a sound record is damage, and shows no cut.
        body_is_cut = is_broken and left < header.size <= _LONGEST_RECORD and offset > max(sound)
        if header_is_cut or body_is_cut:
            yield f"the record at byte {offset} is cut short by the end of the file"
            return
        if is_broken:
            yield f"the record at byte {offset} is damaged"
        offset += 1


def read(data: bytes) -> tuple[bytes, list[Notice]]:
    """The frames of a saved ring's sound records, oldest first, and a notice for each broken one."""
    ring = _recover(data)
    notices = [Notice(line=0, kind="damaged", text=text) for text in _damage(data, ring.buffer)]
    Logger("", level=TRACE, sink=ring, size=_LONGEST_LINE)  # a ring cuts lines as its widest logger does
    frames = io.BytesIO()
    ring.export(frames)
    return frames.getvalue(), notices
