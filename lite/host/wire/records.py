"""Read frames of log records. lite/log/ring/_export.py writes them; docs/formats.md has the layout."""

from __future__ import annotations

import binascii
import io
import itertools
import struct
from collections.abc import Iterable, Iterator

from lite.host.wire.frames import Frame, Notice
from lite.host.wire.record_text import Record

_FIRST_SLOT, _DEFINITION = 128, 255
_INT, _NONE, _TEXT, _FLOAT, _DOUBLE = 48, 113, 116, 118, 119  # tags; from _NONE on, a ring's are 128 more
_RING_INT = 240
_MORE = 128  # in a byte of LEB128
_MOST_VALUES = 6
_MOST_SPANS = 20  # in a notice
_LONGEST_LINE = 1 << 15
MOST_WAITING = 100_000  # records that wait for a definition, and events that wait behind them

_Id = tuple[int, bytes]  # a definition's slot, and two bytes of its CRC
_Definition = tuple[int, bool, bytes]  # the arguments of `Record.define`


class _Payload(io.BytesIO):
    """The parts of a frame. One that makes no sense is a ValueError or a struct.error."""

    def take(self, size: int) -> bytes:
        data = self.read(size)
        if len(data) != size:
            raise ValueError
        return data

    def integer(self) -> int:
        """A signed LEB128."""
        value = 0
        for shift in range(0, 35, 7):
            (byte,) = self.take(1)
            value |= (byte & 127) << shift
            if byte < _MORE:
                return value - ((byte & 64) << (shift + 1))
        raise ValueError

    def field(self, tag: int) -> bytes:
        """A value, as a ring stores it."""
        if tag < _INT:
            return bytes([tag])
        if tag < _INT + 64:
            return struct.pack("<Bi", _RING_INT, (self.integer() << 6) | (tag - _INT))
        if not _NONE <= tag < _FIRST_SLOT:
            raise ValueError
        if tag < _TEXT:
            return bytes([tag + 128])
        if tag < _FLOAT:
            data = self.take(self.integer())
        else:
            data = self.take(4) if tag == _FLOAT else self.take(tag - _DOUBLE).rjust(8, b"\0")
        return struct.pack("<BH", min(tag, _FLOAT) + 128, len(data)) + data

    def items(self) -> Iterator[tuple[_Id, _Definition | Record]]:
        """The definitions and the records that follow the frame's first number, each with its id."""
        number, time = self.integer(), 0
        tag = self.read(1)
        while tag:
            if tag[0] == _DEFINITION:
                start, line = self.tell() - 1, self.integer()
                fields = b"".join(self.field(self.take(1)[0]) for _ in range(4))
                (slot,) = self.take(1)
                check = struct.pack("<I", binascii.crc32(self.getvalue()[start : self.tell()]))[:2]
                if not 0 <= line >> 1 <= _LONGEST_LINE:
                    raise ValueError
                definition = line >> 1, bool(line & 1), fields
                Record(0, 0, b"").define(*definition)  # refuse now what could not be printed later
                yield (slot, check), definition
                tag = self.read(1)
                continue
            key = tag[0], self.take(2)
            time += self.integer()
            values = []
            while (tag := self.read(1)) and tag[0] < _FIRST_SLOT:
                values.append(self.field(tag[0]))
            if key[0] < _FIRST_SLOT or not 0 <= time < 1 << 30 or len(values) > _MOST_VALUES:
                raise ValueError
            yield key, Record(number, time, b"".join(values))
            number += 1


def _named(numbers: Iterable[int]) -> str:
    """`record 3`, or `records 3-7, 9`."""
    spans = []
    for _, group in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    text = ", ".join(spans[:_MOST_SPANS]) + ", ..." * (len(spans) > _MOST_SPANS)
    return f"record {text}" if text.isdigit() else f"records {text}"


class RecordReader:
    """Gives each record its definition, now or when that comes, and notices those that are missing."""

    def __init__(self) -> None:
        self._definitions: dict[int, tuple[bytes, _Definition]] = {}  # by slot, with the bytes of CRC
        self._waiting: dict[int, list[tuple[bytes, Record]]] = {}  # likewise
        self._recent: set[tuple[int, int]] = set()  # the numbers and times in the last frame of records
        self._next = self._time = 0  # the number that is due, and the last record's time

    def feed(self, frame: Frame) -> Iterator[Record | Notice]:
        """Take a frame of records. A record with no text comes a second time if it has been overtaken."""
        try:
            items = list(_Payload(frame.payload).items())
        except (ValueError, TypeError, IndexError, struct.error):
            yield Notice(frame.line, "damaged", "a frame of records that makes no sense")
            return
        if stamps := [(item.number, item.time) for _, item in items if isinstance(item, Record)]:
            # After a write that seemed to fail, the board sends records again, perhaps with more.
            if not (stamps[0][0] and stamps[0] in self._recent):
                yield from self._follow(frame.line, *stamps[0])
            self._recent = set(stamps)

        records = []
        for (slot, check), item in items:
            if not isinstance(item, Record):
                yield from self._learn(frame.line, slot, check, item)
            elif item.number >= self._next:
                records.append(item)
                self._next, self._time = item.number + 1, item.time
                known = self._definitions.get(slot)
                if known and known[0] == check:
                    item.define(*known[1])
                else:
                    self._waiting.setdefault(slot, []).append((check, item))
        if unknown := [record.number for record in records if not (record.text or record.abandoned)]:
            yield Notice(frame.line, "waiting", f"cannot read {_named(unknown)} yet: the format is to come")
        yield from records
        if sum(map(len, self._waiting.values())) > MOST_WAITING:
            yield from self.finish(frame.line)

    def _learn(
        self, line: int, slot: int, check: bytes, definition: _Definition
    ) -> Iterator[Record | Notice]:
        """Take a definition. Records that wait for another in its slot are from a table that has gone."""
        self._definitions[slot] = check, definition
        waiting = self._waiting.pop(slot, [])
        for wanted, record in waiting:
            if wanted == check:
                record.define(*definition)
                if record.overtaken:
                    yield record
        yield from _give_up(line, [record for _, record in waiting if not record.text])

    def _follow(self, line: int, number: int, time: int) -> Iterator[Notice]:
        """Account for the way from the last frame to the one that starts with this number and time."""
        restarted = number < self._next or (number > self._next and time < self._time)
        if restarted:  # ids may now stand for other definitions
            yield from self.finish(line)
            self._definitions.clear()
        start, self._next = 0 if restarted else self._next, number
        if number > start:
            which = f"records {start}-{number - 1}" if number - start > 1 else f"record {start}"
            if self._recent:
                yield Notice(line, "lost", f"lost {which}" + " after a reset" * restarted)
            else:
                yield Notice(line, "late", f"the capture starts after {which}")

    def finish(self, line: int = 0) -> Iterator[Notice]:
        """Give up the records that wait."""
        waiting, self._waiting = self._waiting, {}
        yield from _give_up(line, [record for each in waiting.values() for _, record in each])


def _give_up(line: int, records: list[Record]) -> Iterator[Notice]:
    for record in records:
        record.abandoned = True
    if records:
        which = _named(record.number for record in records)
        yield Notice(line, "unreadable", f"could not read {which}: the format never came")
