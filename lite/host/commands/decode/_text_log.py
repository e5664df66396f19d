"""Recognise the lines that a Logger writes to a console or a file: `12.345 [name][LEVEL][rank] message`."""

from __future__ import annotations

import re
from itertools import product
from typing import Any

from lite.host._base.terminal import printable
from lite.host.wire.frames import Text, after_terminal_time
from lite.host.wire.logged import Logged
from lite.host.wire.record_text import LEVEL_NUMBERS, level_name

_LINE = re.compile(
    r"""[\s\ufeff]* (?:>>>\ )?                      # the byte order mark of a joined file, or the prompt
        (?: (?P<seconds>\d{1,7}) \. (?P<ms>\d{3}) \s+ )?
        \[ (?P<name> (?: [^][] | \[[^][]*\] )* ) \]  # as in `motor[0]`
        \[ (?P<level> [A-Z]+ | -?\d{1,10} ) \]
        (?: \[ (?P<rank>[^][]*) \] )?
        (?: \s | $ ) (?P<message>.*)
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_INTEGER = re.compile(r"-?[0-9]{1,20}")


def _rank_value(text: str | None) -> int | str | None:
    if text is None:
        return None
    return int(text) if _INTEGER.fullmatch(text) else printable(text)


class TextRecord(Logged):
    """A record that the board has formatted already."""

    def __init__(self, found: re.Match[str], level: int) -> None:
        self.text = found.string
        self.name = found["name"]
        self.level = level
        self.message = found["message"]
        self.number = None
        self.time = int(found["seconds"] + found["ms"]) if found["seconds"] else None
        self._rank = found["rank"]
        self._prefix_start = found.start("name") - 1

    @property
    def untimed(self) -> str:
        return self.text[self._prefix_start :]

    def fields(self) -> dict[str, Any]:
        message = printable(self.message)
        return {
            "number": None,
            "time": None if self.time is None else self.time / 1000,
            "name": printable(self.name),
            "level": level_name(self.level),
            "levelno": self.level,
            "rank": _rank_value(self._rank),
            "message": message,
            "format": message,
            "values": [],
        }


def recognise(line: Text) -> TextRecord | Text:
    """The record that `line` is, or else `line`."""
    spaced = line.text.replace("\xa0", " ")  # a copy from a web page has no-break spaces for spaces
    for text, start in product((line.text, spaced), (0, after_terminal_time(spaced))):
        if found := _LINE.fullmatch(text, start):
            level = found["level"]
            if level in LEVEL_NUMBERS:
                return TextRecord(found, LEVEL_NUMBERS[level])
            if _INTEGER.fullmatch(level) and not _INTEGER.fullmatch(found["name"]):  # not `[0][1] = 7`
                return TextRecord(found, int(level))
    return line
