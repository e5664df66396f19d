"""Board profiles: the `.ini` files of `board_configs/`, or a user's own."""

from __future__ import annotations

import configparser
import difflib
import platform
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from lite.host._base.encoding import as_text

# In the order of their numbers in a `.mpy` header, from 1.
ARCHITECTURES = (
    "x86 x64 armv6 armv6m armv7m armv7em armv7emsp armv7emdp xtensa xtensawin rv32imc rv64imc".split()
)
LEVELS = {"TRACE": 0, "DEBUG": 10, "INFO": 20, "WARNING": 30, "ERROR": 40}

_UNITS = {"B": 1, "kB": 10**3, "MB": 10**6, "KiB": 2**10, "MiB": 2**20}
_LONGEST_PROFILE = 65536
_MAX_NAME_LENGTH = 64  # of an unknown name that is matched and shown
_ESTIMATE_SLACK = 1.25  # how far a true size may lie above one that has a `~`
_LARGEST_ESP32_HEAP = 33 * 2**20  # only that family has the architecture xtensawin, and its heap grows

# A wheel has the profiles inside this package, a checkout at its top level.
_FOLDER = Path(__file__).parents[1] / "board_configs"
if not _FOLDER.is_dir():
    _FOLDER = Path(__file__).parents[3] / "board_configs"


@dataclass(frozen=True)
class Board:
    """What a profile says. Sizes are bytes; `flash` is the file system's share of it."""

    name: str
    heap: int
    flash: int
    description: str = ""
    arch: str | None = None  # None where mpy-cross has no emitter for the processor
    native: bool = True
    line_size: int = 128
    chunk_size: int = 512
    level: int = LEVELS["INFO"]
    features: tuple[str, ...] = ("core",)
    estimates: frozenset[str] = frozenset()  # the keys whose value has a `~`
    block_size: int = 4096  # the file system gives out its room in these
    max_heap: int | None = None  # where a board of this kind may have more
    max_flash: int | None = None

    @property
    def blocks(self) -> int:
        """The size of the file system."""
        return self.flash // self.block_size

    @property
    def heap_limit(self) -> int:
        """The heap that a board of this kind surely does not exceed."""
        if self.max_heap is None and self.arch == "xtensawin":
            return max(self.heap, _LARGEST_ESP32_HEAP)
        return self._limit(self.heap, self.max_heap, is_estimate="heap" in self.estimates)

    @property
    def flash_limit(self) -> int:
        """The room for files that a board of this kind surely does not exceed."""
        return self._limit(self.flash, self.max_flash, is_estimate="flash" in self.estimates)

    @staticmethod
    def _limit(size: int, stated: int | None, is_estimate: bool) -> int:
        if stated is not None:
            return max(size, stated)
        return int(size * _ESTIMATE_SLACK) if is_estimate else size


def choose(kind: str, name: str, valid: Collection[str]) -> str:
    """Find `name` in `valid`, ignoring case. If it is not there, the error suggests the nearest."""
    by_lower_case = {known.lower(): known for known in valid}
    wanted = name.lower()
    if wanted in by_lower_case:
        return by_lower_case[wanted]
    containing = [known for known in by_lower_case if wanted in known]
    nearest = difflib.get_close_matches(
        wanted[:_MAX_NAME_LENGTH], containing or by_lower_case, n=1, cutoff=0
    )[0]
    shown = name[:_MAX_NAME_LENGTH]
    suggestion = by_lower_case[nearest]
    raise ValueError(f"unknown {kind} '{shown}': the nearest is '{suggestion}' (valid: {', '.join(valid)})")


def architecture(name: str) -> str | None:
    """The `-march` of mpy-cross that `name` stands for, or None for a processor that has none."""
    name = choose("architecture", name, [*ARCHITECTURES, "host", "none"])
    if name == "host":
        is_x86 = platform.machine().lower() in ("x86_64", "amd64", "i386", "i686")
        if not is_x86:
            return None
        return "x64" if sys.maxsize > 2**32 else "x86"
    return None if name == "none" else name


def split_names(text: str) -> tuple[str, ...]:
    """The names of a list that commas or spaces separate."""
    return tuple(text.replace(",", " ").split())


def _size(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        found = re.fullmatch(r"~?\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*([A-Za-z]*)", text)
        if not found:
            raise ValueError(f"expected a size such as 512, 36 kB or ~2 MiB, got '{text[:_MAX_NAME_LENGTH]}'")
        size = int(Fraction(found[1]) * _UNITS[choose("unit", found[2] or "B", _UNITS)])
        if not least <= size <= most:
            raise ValueError(f"expected {least:,} to {most:,} bytes, got {size:,}")
        return size

    return parse


def _flag(text: str) -> bool:
    states = configparser.ConfigParser.BOOLEAN_STATES
    return states[choose("value", text, states)]


_KEYS: dict[str, Callable[[str], Any]] = {
    "description": lambda text: " ".join(text.split()),
    "arch": architecture,
    "native": _flag,
    "heap": _size(least=1, most=2**40),
    "max_heap": _size(least=1, most=2**40),
    "flash": _size(least=0, most=2**40),
    "max_flash": _size(least=0, most=2**40),
    "block_size": _size(least=128, most=2**20),
    "line_size": _size(least=32, most=4096),
    "chunk_size": _size(least=64, most=65536),
    "level": lambda text: LEVELS[choose("level", text, LEVELS)],
    "features": split_names,
}


def _read_text(path: Path) -> str:
    """The text of a file in any encoding that Notepad offers. Only comments need more than ASCII."""
    with open(path, "rb") as file:
        data = file.read(_LONGEST_PROFILE + 1)
    if len(data) > _LONGEST_PROFILE:
        raise ValueError(f"a profile has at most {_LONGEST_PROFILE:,} bytes")
    return as_text(data)


def _entries(text: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#;", default_section="")
    try:
        # Stripped, because configparser takes an indented line for more of the value above it.
        parser.read_file(line.strip(" \t\x1a") for line in re.split("\r\n|\r|\n", text))
    except configparser.MissingSectionHeaderError as error:
        raise ValueError(f"line {error.lineno}: a profile starts with [board]") from None
    except configparser.ParsingError as error:
        raise ValueError(f"line {error.errors[0][0]}: expected `key = value`") from None
    except configparser.DuplicateOptionError as error:
        raise ValueError(f"line {error.lineno}: '{error.option}' is given twice") from None
    except configparser.DuplicateSectionError as error:
        raise ValueError(f"line {error.lineno}: [{error.section}] is given twice") from None
    entries: dict[str, str] = {}
    for section in parser.sections():
        choose("section", section, ["board"])
        for key, value in parser[section].items():
            entries[choose("key", key, _KEYS)] = value.strip('"')
    return entries


def _parse(name: str, text: str) -> Board:
    entries = _entries(text)
    values = {}
    for key, value in entries.items():
        try:
            values[key] = _KEYS[key](value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    for key in ("heap", "flash"):
        if key not in values:
            raise ValueError(f"'{key}' is missing")
    estimates = frozenset(key for key, value in entries.items() if value.startswith("~"))
    return Board(name, estimates=estimates, **values)


def names() -> list[str]:
    """The boards that lite has a profile for."""
    return sorted(path.stem for path in _FOLDER.glob("*.ini"))


def load(name_or_path: str | Path) -> Board:
    """Read the profile of one of `names()`, or the one at a path. Raise ValueError or OSError."""
    name, path = str(name_or_path), Path(name_or_path)
    looks_like_a_path = bool(path.suffix) or len(path.parts) > 1 or path.is_file()
    if name in names() or not looks_like_a_path:
        path = _FOLDER / f"{choose('board', name, names())}.ini"
    try:
        return _parse(path.stem, _read_text(path))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
