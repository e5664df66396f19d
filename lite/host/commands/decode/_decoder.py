"""Turn the bytes of a capture into records, tensors, other lines and notices, in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Union

from lite.host.commands.decode._text_log import recognise
from lite.host.wire.capture import Assembler, Captured
from lite.host.wire.frames import RECORDS, Found, Frame, Notice, Scanner, Text
from lite.host.wire.logged import Logged
from lite.host.wire.record_text import Record
from lite.host.wire.records import MOST_WAITING, RecordReader

Event = Union[Logged, Captured, Text, Notice]


class _Backlog:
    """Keeps events in order while a record before them waits for its definition."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque()

    def extend(self, events: Iterable[Event]) -> None:
        """Add events at the end."""
        self._events.extend(events)

    def ready(self, hold: int = MOST_WAITING) -> Iterator[Event]:
        """The events that need not wait. If more than `hold` do, they overtake the record."""
        while self._events:
            event = self._events[0]
            if not isinstance(event, Record) or event.text:
                yield self._events.popleft()
            elif event.abandoned:
                self._events.popleft()
            elif len(self._events) > hold:
                event.overtaken = True
                self._events.popleft()
            else:
                return


class Decoder:
    """Bytes in, events out, in the order of the capture."""

    def __init__(self) -> None:
        self._scanner = Scanner()
        self._records = RecordReader()
        self._tensors = Assembler()
        self._backlog = _Backlog()
        self.recognised = False  # whether there has been a frame or a line of a log

    def _read(self, items: Iterable[Found]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, Frame):
                self.recognised = True
                reader = self._records if item.kind == RECORDS else self._tensors
                self._backlog.extend(reader.feed(item))
            else:
                event = recognise(item) if isinstance(item, Text) else item
                self.recognised |= isinstance(event, Logged)
                self._backlog.extend([event])
            yield from self._backlog.ready()

    def feed(self, chunk: bytes, live: bool) -> Iterator[Event]:
        """The events in `chunk`. Unless `live`, a record that waits for its format holds back the rest."""
        yield from self._read(self._scanner.feed(chunk))
        if live:
            yield from self._backlog.ready(hold=0)

    def finish(self) -> Iterator[Event]:
        """The events that are left at the end of the input."""
        yield from self._read(self._scanner.finish())
        yield from self._backlog.ready(hold=0)
        yield from self._tensors.finish()
        yield from self._records.finish()
