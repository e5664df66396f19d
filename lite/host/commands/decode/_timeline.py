"""Give records their real time from the anchors that lite/log/clock.py logs.

An anchor dates the records before and after it as far as the ticks can be followed. They cannot be
followed across a reset, nor across a break that could hide one: a loss of records, the end of a saved
ring, or ticks that go back.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lite._base.levels import TICKS_MASK
from lite.host.commands.decode._decoder import Event
from lite.host.wire.frames import Text
from lite.host.wire.logged import Logged
from lite.host.wire.records import MOST_WAITING
from lite.log.clock import ANCHOR, SAVED, STARTED

# Times are in milliseconds.
_WRAP = TICKS_MASK + 1
_OUT_OF_ORDER = 100  # how far the records of two threads may overtake each other
_QUIET_AT_WRAP = 24 * 3600 * 1000  # with a longer silence, falling ticks may as well be a reset
_CLOCK_STEP = 2000  # some clocks count whole seconds
_DRIFT = 1e-4  # of a crystal

_PATIENCE = 0.5  # seconds for which a live record waits for an anchor

_ANCHOR = re.compile(r"\] " + ANCHOR % (r"(\d{1,7})\.(\d{3})", r"(\d{10})\.(\d{3})") + r"\s*$", re.ASCII)


class _Anchor(NamedTuple):
    uptime: int
    unix: int

    def date(self, uptime: int) -> int:
        """The real time at which the ticks next read `uptime`."""
        return self.unix + (uptime - self.uptime) % _WRAP

    def leads_to(self, later: _Anchor) -> bool:
        """Whether the ticks ran from here to `later` with no reset, and for less than one wrap."""
        return abs(self.date(later.uptime) - later.unix) <= self._tolerance(later)

    def hides_a_gap(self, missed: int, later: _Anchor) -> bool:
        """Whether the ticks missed enough time before `later` for an unseen reset, or a wrap in a silence."""
        return missed > self._tolerance(later) and missed >= min(self.uptime, _WRAP // 2)

    def _tolerance(self, later: _Anchor) -> float:
        return _CLOCK_STEP + _DRIFT * (later.unix - self.unix)


class Timeline:
    """Sets `unix` on records, and holds events back for as long as a later anchor could change that."""

    def __init__(self) -> None:
        self._held: list[Event] = []
        self._waited = 0.0  # seconds spent waiting for input, with events held
        self._anchor: _Anchor | None = None  # the latest, unless the board has started since
        self._number: int | None = None  # of the latest record in a frame
        # Of the stretch since the last break:
        self._ticks: int | None = None  # the latest, counted on past wraps
        self._offset: int | None = None  # real time less `_ticks`
        self._stretch: list[tuple[Logged, int]] = []  # its held records, each with its `_ticks`
        self._adrift: list[tuple[Logged, int]] = []  # those of earlier stretches that had no anchor

    def feed(self, events: Iterable[Event], waited: float = 0) -> Iterator[Event]:
        """The events whose time is settled. `waited` is how many seconds these took to arrive."""
        self._waited += waited if self._held else 0
        for event in events:
            # Look in other text too: a reset may leave noise, or half a line, before the first record.
            if isinstance(event, (Logged, Text)) and event.text.rstrip().endswith("] " + STARTED):
                self._break()
                self._anchor = None
                yield from self.finish()
            self._held.append(event)
            anchored = isinstance(event, Logged) and self._place(event)
            if anchored or len(self._held) > MOST_WAITING:
                yield from self.finish()
        if self._waited >= _PATIENCE:
            yield from self.finish()

    def finish(self) -> list[Event]:
        """The events that are held, with the times that they have so far."""
        held, self._held, self._stretch, self._adrift, self._waited = self._held, [], [], [], 0
        return held

    def _place(self, record: Logged) -> bool:
        """Date `record` if that can be done yet. Return whether it is an anchor."""
        if record.number is not None:
            if self._number is not None and record.number != self._number + 1:
                self._break()
            self._number = record.number
        if record.reports_loss:
            self._break()
        if found := _ANCHOR.search(record.text):
            self._tie(_Anchor(int(found[1] + found[2]), int(found[3] + found[4])))
            record.unix = int(found[3] + found[4])
        elif record.time is not None:
            ticks = self._advance(record.time)
            self._stretch.append((record, ticks))
            record.unix = None if self._offset is None else ticks + self._offset
        if record.text.rstrip().endswith("] " + SAVED):
            self._break()
        return bool(found)

    def _advance(self, uptime: int) -> int:
        """Follow the ticks to `uptime`, and return them counted on past wraps."""
        ticks = uptime
        if self._ticks is not None:
            step = (uptime - self._ticks + _OUT_OF_ORDER) % _WRAP - _OUT_OF_ORDER
            if uptime < self._ticks % _WRAP and step > _QUIET_AT_WRAP:
                self._break()
            else:
                ticks = self._ticks + step
        self._ticks = ticks
        return ticks

    def _break(self) -> None:
        if self._offset is None:
            self._adrift += self._stretch
        self._ticks, self._offset, self._stretch = None, None, []

    def _tie(self, anchor: _Anchor) -> None:
        offset = anchor.unix - self._advance(anchor.uptime)
        if self._offset is None:
            for record, ticks in self._stretch:
                record.unix = ticks + offset
        elif self._anchor and self._anchor.hides_a_gap(offset - self._offset, anchor):
            for record, _ in self._stretch:
                record.unix = None
        if self._anchor and self._anchor.leads_to(anchor):  # so no break between them hid a reset
            for record, ticks in self._adrift:
                if self._anchor.date(ticks) <= self._anchor.date(anchor.uptime):
                    record.unix = self._anchor.date(ticks)
        self._anchor, self._offset = anchor, offset
