"""Show that long work is going on."""

from __future__ import annotations

import math
import shutil
import sys
import time

_PATIENCE = 1.0  # seconds before progress appears
_PERIOD = 0.2
_BAR = 20  # characters


class Progress:
    """One line on stderr, if that is a terminal, once the work has taken a while."""

    def __init__(self, command: str) -> None:
        self.wanted = sys.stderr is not None and sys.stderr.isatty()
        self._command = command
        self._stage = ""
        self._started = time.monotonic()
        self._due = self._started + _PATIENCE
        self._shown = False

    def stage(self, name: str) -> None:
        """Name what is being done. An empty name stops the display, for text bound for the terminal."""
        self._stage, self._started = name, time.monotonic()
        self.clear()

    def clear(self) -> None:
        """Take the line away until the next update, to make room for other text."""
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown, self._due = False, 0

    def update(self, done: int, total: int | None) -> None:
        """Show how many bytes are done, if it is time to."""
        if self._is_due():
            of_total = f" of {total / 1e6:,.1f}" if total else ""
            self._show(f"{done / 1e6:,.1f}{of_total} MB")

    def count(self, done: int, total: int) -> None:
        """Show a bar and the time left, for `total` steps that each take about as long, if it is time to."""
        if self._is_due():
            bar = ("#" * (_BAR * done // total)).ljust(_BAR, ".")
            text = f"[{bar}] {done} of {total}"
            if done:
                left = math.ceil((time.monotonic() - self._started) * (total - done) / done)
                minutes, seconds = divmod(left, 60)
                text += f", {minutes}:{seconds:02} left"
            self._show(text)

    def _is_due(self) -> bool:
        return self.wanted and bool(self._stage) and time.monotonic() >= self._due

    def _show(self, text: str) -> None:
        self._due, self._shown = time.monotonic() + _PERIOD, True
        line = f"lite {self._command}: {self._stage}, {text}"
        width = shutil.get_terminal_size().columns - 1  # a line that wraps cannot be taken back
        print(f"\r{line[-width:]}\x1b[K", end="", file=sys.stderr, flush=True)
