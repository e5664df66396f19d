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
            unread = isinstance(event, Record) and not event.text
            if isinstance(event, Record) and unread and not event.abandoned:
                if len(self._events) <= hold:
                    return
                event.overtaken = True
            self._events.popleft()
            if not unread:
                yield event


class Decoder:
    """Bytes in, events out, in the order of the capture."""

    def __init__(self) -> None:
        self._scanner, self._records, self._tensors = Scanner(), RecordReader(), Assembler()
        self._backlog = _Backlog()
        self.recognised = False  # whether there has been a frame or a line of a log

    def _read(self, items: Iterable[Found]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, Frame):
                self.recognised = True
                self._backlog.extend((self._records if item.kind == RECORDS else self._tensors).feed(item))
            else:
                event = recognise(item) if isinstance(item, Text) else item
                self.recognised |= isinstance(event, Logged)
                self._backlog.extend([event])
            yield from self._backlog.ready()

    def feed(self, chunk: bytes, live: bool) -> Iterator[Event]:
        """A record that waits for its format holds back what follows it, unless someone is watching."""
        yield from self._read(self._scanner.feed(chunk))
        if live:
            yield from self._backlog.ready(hold=0)

    def finish(self) -> Iterator[Event]:
        yield from self._read(self._scanner.finish())
        yield from self._backlog.ready(hold=0)
        yield from self._tensors.finish()
        yield from self._records.finish()
