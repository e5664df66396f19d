"""Show that long work is going on."""

from __future__ import annotations

import sys
import time

_PATIENCE = 1.0  # seconds before progress appears
_PERIOD = 0.2


class Progress:
    """One line on stderr, if that is a terminal, once the work has taken a while."""

    def __init__(self, command: str) -> None:
        self.wanted = sys.stderr is not None and sys.stderr.isatty()
        self._command = command
        self._stage = ""
        self._due = time.monotonic() + _PATIENCE
        self._shown = False

    def stage(self, name: str) -> None:
        """Name what is being done. An empty name stops the display, for text bound for the terminal."""
        self._stage = name
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown = False

    def update(self, done: int, total: int | None) -> None:
        """Show how many bytes are done, if it is time to."""
        if self.wanted and self._stage and time.monotonic() >= self._due:
            self._due = time.monotonic() + _PERIOD
            self._shown = True
            amount = f"{done / 1e6:,.1f}" + (f" of {total / 1e6:,.1f}" if total else "")
            print(
                f"\rlite {self._command}: {self._stage}, {amount} MB\x1b[K",
                end="",
                file=sys.stderr,
                flush=True,
            )
