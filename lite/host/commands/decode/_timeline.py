"""Give records their real time from the anchors that lite/log/clock.py logs.

An anchor dates the records before and after it as far as the ticks can be followed. They cannot be
followed across a reset, nor across a break that could hide one: a loss of records, the end of a saved
ring, or ticks that go back. The records between two breaks are a segment.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lite._base.levels import TICKS_MASK
from lite.host.commands.decode._decoder import Event
from lite.host.commands.decode._spool import Spool
from lite.host.wire.frames import Text
from lite.host.wire.logged import Logged
from lite.log.clock import ANCHOR, SAVED, STARTED

# Times are in milliseconds.
_WRAP = TICKS_MASK + 1
_OUT_OF_ORDER = 100  # how far the records of two threads may overtake each other
_QUIET_AT_WRAP = 24 * 3600 * 1000  # with a longer silence, falling ticks may as well be a reset
_CLOCK_STEP = 2000  # some clocks count whole seconds
_LOG_CALL = 2000  # the longest that an anchor takes from reading the ticks to getting its own timestamp
_DRIFT = 1e-4  # of a crystal

PATIENCE = 0.5  # seconds for which a live record waits for an anchor

_ANCHOR = re.compile(ANCHOR % (r"(\d{1,7})\.(\d{3})", r"(\d{10})\.(\d{3})"), re.ASCII)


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


def _anchor_in(record: Logged) -> _Anchor | None:
    """The anchor that `record` is. One that it only quotes, as a gateway's log may, is another board's."""
    found = _ANCHOR.fullmatch(record.message.strip())
    if not found:
        return None
    anchor = _Anchor(uptime=int(found[1] + found[2]), unix=int(found[3] + found[4]))
    if record.time is not None and (record.time - anchor.uptime + _LOG_CALL) % _WRAP > 2 * _LOG_CALL:
        return None
    return anchor


class Timeline:
    """Sets `unix` on records, and holds events back for as long as a later anchor could change that."""

    def __init__(self) -> None:
        # Each event has its segment and, if it is a record with an uptime, the value of `_ticks`.
        self._held: Spool[tuple[Event, int, int | None]] = Spool()
        self._waited = 0.0  # seconds spent waiting for input, with events held
        self._anchor: _Anchor | None = None  # the latest, unless the board has started since
        self._clock_names: set[str] = set()  # of the loggers that this board's clocks use
        self._number: int | None = None  # of the latest record in a frame
        self._segment = 0  # counts the breaks
        self._ticks: int | None = None  # the segment's latest, counted on past wraps
        self._offset: int | None = None  # the segment's real time less `_ticks`
        self._shown_undated = False  # whether records of the segment could not wait for its first anchor
        self.anchor_came_late = False  # whether such an anchor then came

    def __enter__(self) -> Timeline:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def feed(self, events: Iterable[Event], waited: float = 0) -> Iterator[Event]:
        """The events whose time is settled. `waited` is how many seconds these took to arrive."""
        if self._held:
            self._waited += waited
        for event in events:
            if self._is_start(event):
                self._break()
                self._anchor = None
                yield from self.finish()
            if isinstance(event, Logged):
                yield from self._take_record(event)
            else:
                self._held.append((event, self._segment, None))
        if self._waited >= PATIENCE:
            self._shown_undated = self._offset is None and self._ticks is not None
            yield from self.finish()
        self._held.spill()

    def finish(self) -> Iterator[Event]:
        """The events that are held, with the times that they have so far."""
        self._waited = 0
        return (event for event, _, _ in self._held.drain())

    def _is_start(self, event: Event) -> bool:
        """Whether `event` shows that the board has started."""
        if not isinstance(event, (Logged, Text)) or not event.text.rstrip().endswith(STARTED):
            return False
        if isinstance(event, Logged) and event.message.strip() == STARTED:
            self._clock_names.add(event.name)
            return True
        if isinstance(event, Logged) and event.number is not None:
            return False  # a frame is never torn, so this one quotes another board
        # A reset may leave noise, or half a line, before the first record. Only the name tells that
        # from a quotation. In doubt it is a reset, which costs dates but never gives a wrong one.
        if not self._clock_names:
            return event.text.rstrip().endswith("] " + STARTED)
        names = "|".join(map(re.escape, self._clock_names))
        return bool(re.search(rf"\[(?:{names})\]\[\w+\] {STARTED}\s*$", event.text))

    def _take_record(self, record: Logged) -> Iterator[Event]:
        """Hold `record`, dated if that can be done yet. If it is an anchor, give all that is held."""
        if record.number is not None:
            if self._number is not None and record.number != self._number + 1:
                self._break()
            self._number = record.number
        if record.reports_loss:
            self._break()

        if anchor := _anchor_in(record):
            self._clock_names.add(record.name)
            yield from self._settle(anchor)
            record.unix = anchor.unix
            yield record
            return

        ticks = None if record.time is None else self._advance(record.time)
        if ticks is not None and self._offset is not None:
            record.unix = ticks + self._offset
        self._held.append((record, self._segment, ticks))
        if record.message.strip() == SAVED:
            self._break()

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
        self._segment += 1
        self._ticks = None
        self._offset = None
        self._shown_undated = False

    def _settle(self, anchor: _Anchor) -> Iterator[Event]:
        """The events that are held, with their times as `anchor` gives, confirms or refutes them."""
        offset = anchor.unix - self._advance(anchor.uptime)
        previous, previous_offset = self._anchor, self._offset
        self._anchor, self._offset = anchor, offset
        self._waited = 0
        self.anchor_came_late |= self._shown_undated

        refuted = False
        if previous and previous_offset is not None:
            refuted = previous.hides_a_gap(offset - previous_offset, anchor)
        if previous and not previous.leads_to(anchor):
            previous = None  # a break between the two may have hidden a reset

        for event, segment, ticks in self._held.drain():
            if isinstance(event, Logged) and ticks is not None:
                if segment == self._segment and previous_offset is None:
                    event.unix = ticks + offset
                elif segment == self._segment and refuted:
                    event.unix = None
                elif event.unix is None and previous and previous.date(ticks) <= previous.date(anchor.uptime):
                    event.unix = previous.date(ticks)
            yield event
