"""A sink that hands lite's records to CPython's standard `logging`."""

from __future__ import annotations

import inspect
import logging
from typing import TYPE_CHECKING

from lite.log._parts import message_of, name_of

if TYPE_CHECKING:
    from lite.log._record import Line

_TRACE = 5  # `logging` never emits level 0, which is lite's TRACE


def _caller_depth() -> int:
    """The `stacklevel`, for the function that calls this, of the nearest frame outside lite."""
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "lite":
        frame, depth = frame.f_back, depth + 1
    return depth


class Forward:
    """A sink that logs each record to the standard logger named `prefix` plus the name of lite's logger.

    The record has the caller's file and line, and the attribute `rank` (None if there is none).
    """

    def __init__(self, prefix: str = "") -> None:
        if logging.__name__ != "logging":
            raise ValueError("lite is installed as `logging`, so there is nothing to forward to")
        self._prefix = prefix

    def _put_line(self, line: Line) -> bool:
        rank = line.rank if isinstance(line.rank, int) else None
        logging.getLogger(self._prefix + name_of(line)).log(
            max(line.level, _TRACE), message_of(line), extra={"rank": rank}, stacklevel=_caller_depth()
        )
        return True
