"""A log record on the host: its line, made by the board's own code, and its parts for JSON."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import Any

from lite._base.missing import MISSING
from lite.host.decode._logged import Logged
from lite.log import logging  # noqa: F401  # the front names level 50, as it does on a board
from lite.log._lines import LEVELS, render
from lite.log.ring import _record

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
    overtaken: bool = False  # what came after it has been shown
    _stored: bytes = b""  # all its fields, as a ring stores them

    def define(self, size: int, timestamp: bool, fields: bytes) -> None:
        """Take the line's size, whether it shows the time, and the stored level, name, rank and format."""
        self._stored = fields + self.values
        level, name, rank, fmt, a, b, c, d, e, f = _unpack(self._stored)
        self.level, self.name = int(_plain(level)), str(_plain(name))
        line = bytearray(max(size, _SHORTEST_LINE))
        time = self.time if timestamp else -1
        end = render(None, line, len(line), time, name, level, rank, fmt, a, b, c, d, e, f, ())
        self.text = line[: end - 1].decode("utf-8", "surrogateescape")

    def fields(self) -> dict[str, Any]:
        found = _unpack(self._stored)
        rank, fmt, *values = [_plain(each) for each in found[2:] if each is not MISSING]
        level = level_name(self.level)
        end_of_prefix = f"][{level}] " if rank is None else f"][{level}][{rank}] "
        return {
            "number": self.number,
            "time": self.time / 1000,
            "name": self.name,
            "level": level,
            "levelno": self.level,
            "rank": rank,
            "message": _valid(self.text.encode("utf-8", "surrogateescape")).split(end_of_prefix, 1)[-1],
            "format": fmt,
            "values": values,
        }


def _unpack(fields: bytes) -> list[Any]:
    return _record.unpack(bytearray(fields), 0, len(fields))


def _valid(text: bytes | bytearray) -> str:
    return text.decode("utf-8", "backslashreplace")


def _plain(field: Any) -> Any:
    """A field as a value that JSON has. It has no NaN or infinity, so those are their names."""
    if not isinstance(field, _record.Span):
        return field
    data = field._data[field._start : field._size]
    if field._kind is not float:
        return _valid(data)
    (number,) = struct.unpack("<f" if len(data) == _SINGLE_SIZE else "<d", data)
    return number if math.isfinite(number) else str(number)
