"""What filters, colours and real times need of a record, whether it came in a frame or as a line of text."""

from __future__ import annotations

from typing import Any


class Logged:
    """A log record."""

    text: str  # its line, without the newline
    message: str  # what follows the name, the level and the rank
    level: int
    name: str
    time: int | None  # the board's ticks, in milliseconds
    number: int | None  # only frames number their records
    unix: int | None = None  # its real time in milliseconds, once an anchor has given it one

    @property
    def reports_loss(self) -> bool:
        """Whether this is lite's own "N records dropped", which no filter should hide."""
        return self.name == "lite" and self.text.endswith(" dropped")

    @property
    def untimed(self) -> str:
        """Its line from the logger's name on."""
        return self.text[max(0, self.text.find("[")) :]

    def fields(self) -> dict[str, Any]:
        """The record for JSON."""
        raise NotImplementedError
