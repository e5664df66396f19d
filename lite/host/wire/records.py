"""Read frames of log records. lite/log/ring/_export.py writes them; docs/formats.md has the layout."""

from __future__ import annotations

import binascii
import io
import itertools
import struct
from collections.abc import Iterable, Iterator

from lite._base.levels import TICKS_MASK
from lite.host.wire.frames import Frame, Notice
from lite.host.wire.record_text import Record

_FIRST_SLOT = 128
_DEFINITION = 255

# The first tag of each kind of value in a frame.
_INT = 48  # a lower tag is that int. These hold an int's low bits, and a varint has the rest
_NONE = 113  # then False and True
_TEXT = 116  # then bytes
_FLOAT = 118
_DOUBLE = 119  # plus the number of bytes that follow
_INT_TAG_BITS = 6
_RING_INT = 240
_RING_TAG_OFFSET = 128  # from `_NONE` to `_FLOAT`, a ring's tags are this much higher

_VARINT_MORE = 0x80
_VARINT_SIGN = 0x40
_VARINT_BITS = 7  # in each byte
_LONGEST_VARINT = 5

_DEFINED_FIELDS = 4  # level, name, rank and format
_CHECK_SIZE = 2  # bytes of a definition's CRC that each of its records repeats
_MOST_VALUES = 6
_MOST_RANGES = 20  # in a notice
_LONGEST_LINE = 1 << 15
MOST_WAITING = 100_000  # records that wait for a definition, and events that wait behind them

_Id = tuple[int, bytes]  # a definition's slot, and its check bytes
_Definition = tuple[int, bool, bytes]  # the arguments of `Record.define`


class _Payload(io.BytesIO):
    """Reads the parts of a frame. One that makes no sense raises ValueError or struct.error."""

    def take(self, size: int) -> bytes:
        data = self.read(size)
        if len(data) != size:
            raise ValueError
        return data

    def varint(self) -> int:
        """Read a signed LEB128."""
        value = 0
        for shift in range(0, _LONGEST_VARINT * _VARINT_BITS, _VARINT_BITS):
            (byte,) = self.take(1)
            value |= (byte & ~_VARINT_MORE) << shift
            if not byte & _VARINT_MORE:
                return value - (1 << (shift + _VARINT_BITS)) if byte & _VARINT_SIGN else value
        raise ValueError

    def field(self, tag: int) -> bytes:
        """Read the value that has this tag, and return it as a ring stores it."""
        if tag < _INT:
            return bytes([tag])
        if tag < _INT + (1 << _INT_TAG_BITS):
            return struct.pack("<Bi", _RING_INT, (self.varint() << _INT_TAG_BITS) | (tag - _INT))
        if not _NONE <= tag < _FIRST_SLOT:
            raise ValueError
        if tag < _TEXT:
            return bytes([tag + _RING_TAG_OFFSET])
        if tag < _FLOAT:
            data = self.take(self.varint())
        elif tag == _FLOAT:
            data = self.take(struct.calcsize("<f"))
        else:
            data = self.take(tag - _DOUBLE).rjust(struct.calcsize("<d"), b"\0")
        return struct.pack("<BH", min(tag, _FLOAT) + _RING_TAG_OFFSET, len(data)) + data

    def definition(self) -> tuple[_Id, _Definition]:
        """Read the definition whose tag has just been read."""
        start = self.tell() - 1
        line_size, timestamp = divmod(self.varint(), 2)
        fields = b"".join(self.field(self.take(1)[0]) for _ in range(_DEFINED_FIELDS))
        (slot,) = self.take(1)
        crc = binascii.crc32(self.getvalue()[start : self.tell()])
        if not 0 <= line_size <= _LONGEST_LINE:
            raise ValueError
        definition = line_size, bool(timestamp), fields
        Record(number=0, time=0, values=b"").define(*definition)  # refuse now what could not be printed later
        return (slot, struct.pack("<I", crc)[:_CHECK_SIZE]), definition

    def items(self) -> Iterator[tuple[_Id, _Definition | Record]]:
        """Read the whole payload: its definitions and records, each with the definition's id."""
        number = self.varint()
        time = 0
        tag = self.read(1)
        while tag:
            if tag[0] == _DEFINITION:
                yield self.definition()
                tag = self.read(1)
                continue
            slot = tag[0]
            check = self.take(_CHECK_SIZE)
            time += self.varint()
            values = []
            while (tag := self.read(1)) and tag[0] < _FIRST_SLOT:
                values.append(self.field(tag[0]))
            if slot < _FIRST_SLOT or not 0 <= time <= TICKS_MASK or len(values) > _MOST_VALUES:
                raise ValueError
            yield (slot, check), Record(number, time, b"".join(values))
            number += 1


def _named(numbers: Iterable[int]) -> str:
    """Name records for a notice: `record 3`, or `records 3-7, 9`."""
    ranges = []
    # Consecutive numbers are all the same distance from their index.
    for _, group in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    text = ", ".join(ranges[:_MOST_RANGES])
    if len(ranges) > _MOST_RANGES:
        text += ", ..."
    return f"record {text}" if text.isdigit() else f"records {text}"


class RecordReader:
    """Gives each record its definition, now or when that comes, and notices those that are missing."""

    def __init__(self) -> None:
        self._definitions: dict[int, tuple[bytes, _Definition]] = {}  # by slot, with the check bytes
        self._waiting: dict[int, list[tuple[bytes, Record]]] = {}  # likewise
        self._recent: set[tuple[int, int]] = set()  # the numbers and times in the last frame of records
        self._next = 0  # the number that is due
        self._time = 0  # of the last record

    def feed(self, frame: Frame) -> Iterator[Record | Notice]:
        """Take a frame of records. A record that had no text yet, and was overtaken, is yielded again."""
        try:
            items = list(_Payload(frame.payload).items())
        except (ValueError, TypeError, IndexError, struct.error):
            yield Notice(frame.line, "damaged", "a frame of records that makes no sense")
            return
        if stamps := [(item.number, item.time) for _, item in items if isinstance(item, Record)]:
            # After a write that seemed to fail, the board sends records again, perhaps with more.
            number, time = stamps[0]
            is_resent = number != 0 and (number, time) in self._recent
            if not is_resent:
                yield from self._check_for_gap(frame.line, number, time)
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

    def _check_for_gap(self, line: int, number: int, time: int) -> Iterator[Notice]:
        """Notice a reset, or lost records, before the frame that starts with this number and time."""
        restarted = number < self._next or (number > self._next and time < self._time)
        if restarted:  # ids may now stand for other definitions
            yield from self.finish(line)
            self._definitions.clear()
        start = 0 if restarted else self._next
        self._next = number
        if number > start:
            which = f"records {start}-{number - 1}" if number - start > 1 else f"record {start}"
            if not self._recent:
                yield Notice(line, "late", f"the capture starts after {which}")
            elif restarted:
                yield Notice(line, "lost", f"lost {which} after a reset")
            else:
                yield Notice(line, "lost", f"lost {which}")

    def finish(self, line: int = 0) -> Iterator[Notice]:
        """Give up the records that wait."""
        waiting, self._waiting = self._waiting, {}
        yield from _give_up(line, [record for in_slot in waiting.values() for _, record in in_slot])


def _give_up(line: int, records: list[Record]) -> Iterator[Notice]:
    for record in records:
        record.abandoned = True
    if records:
        which = _named(record.number for record in records)
        yield Notice(line, "unreadable", f"could not read {which}: the format never came")
