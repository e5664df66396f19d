"""Find lite's frames in whatever a serial line or a saved capture holds. lite/frame.py has the layout."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator
from typing import NamedTuple, Union

VERSION = 1
RECORDS, HEADER, PIECE, FIRST_HEADER = range(4)  # the kinds of frame

_CRC_SIZE = 4
_KIND_BITS = 0b11  # of the head byte
_LONGEST_LINE = 1 << 20  # a longer one is cut into several, so that memory stays bounded

_DIGIT = rb"[A-Za-z0-9+/]"
_FRAME = re.compile(rb"~([1-9]%b{6,})\^" % _DIGIT)
_DAMAGED_FRAME = re.compile(
    rb"""  ~1 (?=.{0,24}[A-Z]) %(digit)b{11} (?: [^~^]*\^ | %(digit)b* )  # its start, unlike `~1000000000000`
         | ~ (?=.{11}) %(digit)b{0,11} [^~]{1,4}? %(digit)b* \^$          # both ends, damaged near the start
         | (?<!%(digit)b) %(digit)b{11,} \^$                              # its end
    """
    % {b"digit": _DIGIT},
    re.VERBOSE,
)
_FRAME_END = re.compile(rb"%b*\^" % _DIGIT)
_LINE_END = re.compile(rb"\r+\n?|\n")
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~](?<!~)|\][^\x07\x1b~]*(?:\x07|\x1b\\)|\(B)")
# What a terminal puts before each line, as in `[2025-01-31 12:34:56.789] ` or `12:34:56.789 -> `.
_LONGEST_TERMINAL_TIME = 80
_TERMINAL_TIME = re.compile(
    rb"""\s*(?: [\[(<] (?=[^\])>]*\d[:.]\d) [^\])>]* [\])>]
            | (?:[A-Za-z]{3}\ +\d+\ |[\d/.-]{8,10}[\ T])?
              \d\d?:\d\d:\d\d (?:[.,:]\d+)? (?:Z|[+-]\d\d:?\d\d|\ [AP]M)?
            | \d{9,}\.\d+
        ) \s* (?:->|[>:|-])? \s*""",
    re.VERBOSE,
)


class Frame(NamedTuple):
    """A frame whose checksum holds."""

    line: int
    kind: int
    payload: bytes
    crc: bytes


class Text(NamedTuple):
    """A line, or the part of one, that is no frame."""

    line: int
    text: str


class Notice(NamedTuple):
    """Something that the reader of the capture should know: `damaged`, `lost`, `waiting`, ..."""

    line: int
    kind: str
    text: str


Found = Union[Frame, Text, Notice]


def after_terminal_time(line: str) -> int:
    """Where `line` goes on after the time that a terminal has put before it. 0 if it has none."""
    stamp = _TERMINAL_TIME.match(line[:_LONGEST_TERMINAL_TIME].encode("ascii", "replace"))
    return stamp.end() if stamp else 0


def _frame_of(line: int, digits: bytes) -> Frame | None:
    """The frame that these digits of base64 encode, if its checksum holds."""
    if len(digits) % 4 == 1:  # no bytes give this length
        return None
    data = binascii.a2b_base64(digits + b"==")
    body, crc = data[:-_CRC_SIZE], data[-_CRC_SIZE:]
    if binascii.crc32(body) != int.from_bytes(crc, "little"):
        return None
    return Frame(line, kind=body[0] & _KIND_BITS, payload=body[1:], crc=crc)


class Scanner:
    """Splits bytes, however they arrive, into frames, other text and notices of damage."""

    def __init__(self) -> None:
        self._line = 0
        self._rest = b""
        self._in_frame = True  # the next line may be the end of a frame: a capture can start anywhere

    def feed(self, chunk: bytes) -> Iterator[Found]:
        """Scan the lines that `chunk` completes."""
        data = self._rest + chunk.replace(b"\0", b"")  # terminals ignore NUL, and resets send it
        whole = data.rstrip(b"\r")  # a line feed may follow
        *lines, rest = _LINE_END.split(whole) if b"\r" in whole else whole.split(b"\n")
        self._rest = rest + b"\r" if data.endswith(b"\r") else rest
        for line in lines:
            yield from self._scan(line)
        if len(self._rest) > _LONGEST_LINE:
            yield from self.finish()

    def finish(self) -> Iterator[Found]:
        """Scan the last line, if it has no line ending."""
        rest, self._rest = self._rest, b""
        if rest:
            yield from self._scan(rest.rstrip(b"\r"))

    def _scan(self, line: bytes) -> Iterator[Found]:
        self._line += 1
        if b"\x1b" in line:
            line = _ESCAPE.sub(b"", line)
        start = 0
        for found in _FRAME.finditer(line):
            if frame := _frame_of(self._line, found[1]):
                if found.start() > start:
                    yield from self._scan_text(line[start : found.start()], beside_frame=True)
                start = found.end()
                self._in_frame = False
                version = int(found[1][:1])
                if version == VERSION:
                    yield frame
                else:
                    yield Notice(self._line, "version", f"a frame of version {version} needs a newer lite")
        has_frame = start > 0
        if start < len(line) or not has_frame:
            yield from self._scan_text(line[start:], beside_frame=has_frame)

    def _scan_text(self, text: bytes, beside_frame: bool) -> Iterator[Found]:
        """Scan text outside the good frames, which may hold damaged ones."""
        in_frame, self._in_frame = self._in_frame, False
        stamp = _TERMINAL_TIME.match(text[:_LONGEST_TERMINAL_TIME])
        if in_frame and _FRAME_END.fullmatch(text, stamp.end() if stamp else 0):
            if self._line == 1:  # otherwise the line before has been reported
                yield Notice(1, "damaged", "the capture starts inside a frame")
            return
        start = 0
        for damaged in _DAMAGED_FRAME.finditer(text):
            yield from self._beside_frame(text[start : damaged.start()])
            yield Notice(self._line, "damaged", "a damaged frame")
            self._in_frame = not damaged[0].endswith(b"^")
            start = damaged.end()
        if start or beside_frame:
            yield from self._beside_frame(text[start:])
        else:
            yield Text(self._line, text.decode("utf-8", "surrogateescape"))

    def _beside_frame(self, text: bytes) -> Iterator[Text]:
        """A prompt or an unfinished print is a line of its own. A terminal's timestamp is not."""
        is_timestamp = len(text) < _LONGEST_TERMINAL_TIME and _TERMINAL_TIME.fullmatch(text)
        if text.strip() and not is_timestamp:
            yield Text(self._line, text.decode("utf-8", "surrogateescape"))
