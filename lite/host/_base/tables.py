"""Line up rows of text in columns."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

from lite.host._base.terminal import printable

_GAP = "..."


def _width(text: str) -> int:
    """The columns that `text` takes on a terminal: two for a wide character, none for an accent."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def shorten(name: str, most: int) -> str:
    """`name` in `most` characters. The middle goes, since long names tend to differ at their ends."""
    if len(name) <= most:
        return name
    head = (most - len(_GAP)) // 2
    return name[:head] + _GAP + name[head + len(_GAP) - most :]


def align(rows: Iterable[Sequence[object]], sides: str, gap: str = "  ") -> list[str]:
    """A line for each row. `sides` has a `<` or `>` for each column. Cells are made printable."""
    cells = [[printable(str(cell)).replace("\t", "\\x09") for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells)]

    def pad(cell: str, side: str, width: int) -> str:
        spaces = " " * (width - _width(cell))
        return cell + spaces if side == "<" else spaces + cell

    return [gap.join(map(pad, row, sides, widths)).rstrip() for row in cells]
