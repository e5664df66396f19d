"""A log record on the host: its line, made by the board's own code, and its parts for JSON."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import Any

from lite._base.missing import MISSING
from lite.host.wire.logged import Logged
from lite.log._copies import Span
from lite.log._parts import message_of
from lite.log._record import FORMAT, LEVEL, RANK, VALUES_END
from lite.log._render import render, reserve
from lite.log.logging._levels import IN_LINES as LEVELS
from lite.log.ring._unpack import Origin, unpack

LEVEL_NUMBERS = {name: number for number, name in LEVELS.items()}

_SHORTEST_LINE = 8
_SINGLE_SIZE = 4


def level_name(level: int) -> str:
    return LEVELS.get(level, str(level))


@dataclass
class Record(Logged):
    """A record from a frame. It has no text, level or name until its definition has come."""

    number: int
    time: int  # milliseconds
    values: bytes  # as a ring stores them
    text: str = ""  # the line that `Ring.drain` prints, without its newline
    level: int = 0
    name: str = ""
    abandoned: bool = False  # its definition can no longer come
    overtaken: bool = False  # later events were shown while it waited for its definition
    message: str = ""
    _stored: bytes = b""  # all its fields, as a ring stores them

    def define(self, size: int, timestamp: bool, fields: bytes) -> None:
        """Take the line's size, whether it shows the time, and the stored level, name, rank and format."""
        self._stored = fields + self.values
        origin = Origin(max(size, _SHORTEST_LINE))
        origin.timestamp, origin._levels = timestamp, LEVELS
        record = self._unpack(origin)
        self.level, self.name = int(_plain(record[LEVEL])), str(_plain(origin.name))
        reserve(origin._size)
        line = render(record)
        self.text = line.data[: line.size - 1].decode("utf-8", "surrogateescape")
        self.message = message_of(line)

    def fields(self) -> dict[str, Any]:
        record = self._unpack(Origin(0))
        rank = _plain(record[RANK])
        fmt, *values = [_plain(field) for field in record[FORMAT:VALUES_END] if field is not MISSING]
        return {
            "number": self.number,
            "time": self.time / 1000,
            "name": self.name,
            "level": level_name(self.level),
            "levelno": self.level,
            "rank": rank,
            "message": self.message,
            "format": fmt,
            "values": values,
        }

    def _unpack(self, origin: Origin) -> list[Any]:
        return unpack(origin, self.time, bytearray(self._stored), 0, len(self._stored))


def _decoded(text: bytes | bytearray) -> str:
    return text.decode("utf-8", "backslashreplace")


def _plain(field: Any) -> Any:
    """A field as a value for JSON. JSON has no NaN or infinity, so those become strings."""
    if not isinstance(field, Span):
        return field
    data = field._data[field._start : field._size]
    if field._kind is not float:
        return _decoded(data)
    (number,) = struct.unpack("<f" if len(data) == _SINGLE_SIZE else "<d", data)
    return number if math.isfinite(number) else str(number)
