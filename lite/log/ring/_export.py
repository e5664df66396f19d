"""Send a ring's records as frames, with no heap. docs/formats.md has the layout.

A record's level, name, rank and format make its *definition*, which a short id stands for. The table
holds whole definitions and compares every byte, so no two share an id. A definition goes out in the
first two frames that use it, so that no one frame is needed to read another. After that the table
goes round and round, a byte for each record, for a host that comes late.

"""

from struct import pack_into

from lite._base.compat import const
from lite._base.digits import DOUBLE
from lite._base.levels import INFO
from lite._base.loops import copy
from lite.frame import _append_crc, _armour
from lite.log._lines import reserve_lines
from lite.log._render import line, reserve
from lite.log._sinks import writer_for
from lite.log.ring._pack import FLOAT, INT, TEXT
from lite.log.ring._store import HEADER, TIME, TIMESTAMPED, read_int, read_size
from lite.log.ring._unpack import FIXED_FIELDS

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Protocol

    class Source(Protocol):
        """A ring, which holds the record to send in `_record[:_held]`."""

        _record: bytearray
        _held: int

        def _line_size(self) -> int: ...
        def _disown(self, count: int) -> None: ...


_RECORDS = const(b"\xd4")
_FULL = const(188)  # the most bytes in a frame, unless one record needs more
_SLACK = const(60)  # the most by which a frame of one record, with its definition, outgrows the line
_MARGIN = const(13)  # of that: the record's id and time, the frame's CRC, and a byte for `_armour`
_TABLE_SIZE = const(1024)
_MASK = const((1 << 28) - 1)  # numbers wrap, so that they stay small ints

# In a frame, a byte of 128 or more starts an item, so a field's tag loses its top bit.
_FIRST_SLOT = const(128)
_DEFINITION = const(255)
_WIRE_INT = const(48)  # plus the low six bits of an int that is too large to be its own tag
_WIRE_DOUBLE = const(119)  # the tag after FLOAT's, plus the count of its bytes

# An entry of the table is its size in two bytes, then a definition as it is sent, then its CRC.
# Counted back from the entry's end:
_SLOT = const(5)  # the definition's last byte. With the next two it makes the id
_CRC = const(4)
_OWED = const(2)  # in place of the CRC's third byte: whether a second frame has yet to carry it

_SIGN = const(64)  # of a LEB128's last byte


def _put_int(out: bytearray, at: int, value: int) -> int:
    """Write `value` as a signed LEB128."""
    while not -_SIGN <= value < _SIGN:
        out[at] = (value & 0x7F) | 0x80
        value >>= 7
        at += 1
    out[at] = value & 0x7F
    return at + 1


def _stage(table: bytearray, entry: int, record: bytearray, end: int, line_size: int) -> int:
    """Lay `record[:end]` out at `table[entry]`: as an entry, then its values. Return their end."""
    at = _put_int(table, entry + 3, line_size * 2 + record[TIMESTAMPED])
    start, fields = HEADER, 0
    while start < end:
        tag = record[start]
        table[at] = tag & 0x7F
        start += 1
        at += 1
        if tag >= TEXT:
            size = read_size(record, start)
            start += 2 + size
            if tag < FLOAT:
                at = _put_int(table, at, size)
            elif size == DOUBLE:
                while size and not record[start - size]:  # a round number's low bytes
                    size -= 1
                table[at - 1] = _WIRE_DOUBLE + size
            at = copy(table, at, record, start - size, start)
        elif _WIRE_INT <= tag <= INT:
            value = tag
            if tag == INT:
                value = read_int(record, start)
                start += 4
            table[at - 1] = _WIRE_INT + (value & 0x3F)
            at = _put_int(table, at, value >> 6)
        fields += 1
        if fields == FIXED_FIELDS:
            at += _SLOT
            pack_into("<HB", table, entry, at - entry, _DEFINITION)
    return at


def _find(table: bytearray, staged: int, size: int) -> int:
    """The first entry whose definition is that of the staged one, of `size` bytes. That may be itself."""
    entry = index = 0
    slot = _FIRST_SLOT
    while entry < staged:
        if index == size - _SLOT:
            return entry
        if table[entry + index] == table[staged + index]:
            index += 1
        else:
            entry += read_size(table, entry)
            index = 0
            slot += 1
    table[entry + size - _SLOT] = slot
    _append_crc(table, entry + 2, entry + size - _CRC)
    return entry


class _Exporter:
    """What a host has been told. It is not a ring's: rings that share a stream must share ids and numbers.

    It starts afresh with each new stream, and only the owner of the text channel uses it.
    """

    def __init__(self) -> None:
        self._table = bytearray()
        self._used = 0  # bytes of entries. The record in hand lies after them
        self._turn = 0  # the entry to repeat next
        self._credit = 0  # bytes that may be spent on repeats

        self._frame = bytearray(_RECORDS)
        self._size = 0  # of the unsent frame
        self._known = 0  # `_used` when it began
        self._waiting = 0  # records in it
        self._source: "Source | None" = None  # where they came from

        self._stream: object = None
        self._time = 0  # of the last record
        self._number = 0  # of the next record

    def reserve(self, size: int) -> None:
        """Make room for records whose lines have `size` bytes."""
        size = max(size + _SLACK, _FULL)
        if size > len(self._frame):
            reserve_lines(size * 4 // 3 + 3)
            self._table.extend(bytes(_TABLE_SIZE + 2 * size - len(self._table)))
            self._frame.extend(bytes(size - len(self._frame)))

    def put(self, source: "Source", stream: object, last: bool) -> bool:
        """Add the record that `source` holds to the frame, and send that if it is the `last`.

        Nothing is kept of a record until the end, so after a failed write or Ctrl-C it can come again.
        The records before it wait in the frame.
        """
        self._turn_to(source, stream)
        record, table, frame = source._record, self._table, self._frame
        used = self._used
        end = _stage(table, used, record, source._held, source._line_size())
        size = read_size(table, used)
        values = used + size
        entry = _find(table, used, size)
        stop = entry + size
        new = entry == used
        owed = table[stop - _OWED]
        if not (self._repeat() and self._make_room(end - (used if new or owed else values))):
            return False

        at = self._size
        define = new or (owed and entry < self._known)
        if define:
            at = copy(frame, at, table, entry + 2, stop - _CRC)
        time = read_int(record, TIME)
        at = copy(frame, at, table, stop - _SLOT, stop - _OWED)
        at = _put_int(frame, at, time - self._time if self._waiting else time)
        at = copy(frame, at, table, values, end)

        # The first record goes alone, so that a stream that is dead from the start takes none.
        hold = self._number > 0 and not last
        if not (hold or self._send(at)):
            return False
        if define:
            table[stop - _OWED] = new
        # Repeats earn a byte for each record, and four a second.
        self._credit = min(self._credit + 1 + (((time >> 8) - (self._time >> 8)) & 0xFF), used)

        # No jump, where Ctrl-C would strike, comes between these assignments. What a full table cannot keep
        # is defined each time, until the table is emptied.
        if new and used < _TABLE_SIZE:
            self._used = stop
        self._size, self._waiting = at * hold, (self._waiting + 1) * hold
        self._source, self._time = source, time
        self._number = (self._number + 1) & _MASK
        return True

    def abandon(self, source: "Source") -> None:
        """Have `source` report its records that wait in the frame as dropped, as it now writes text."""
        if self._waiting and self._source is source:
            source._disown(self._waiting)
            self._waiting, self._stream = 0, self  # which is no stream, so the next one starts afresh

    def _turn_to(self, source: "Source", stream: object) -> None:
        """Start afresh for a new stream, and now and then empty a table that is full."""
        if stream is not self._stream:
            if self._waiting and self._source is not source and self._source is not None:
                self._source._disown(self._waiting)  # its records must not stray to this stream
                self._waiting = 0
            if not self._waiting:
                self._size = self._number = 0
            self._stream, self._credit = stream, self._used  # records that do move need their definitions
        if not self._number or (self._used >= _TABLE_SIZE and not self._number & 0xFF):
            self._used = self._known = self._turn = self._credit = 0

    def _repeat(self) -> bool:
        """Add the definitions whose turn it is, as far as the credit goes. False if the stream refuses."""
        while (size := read_size(self._table, self._turn)) <= self._credit:
            if not self._make_room(size - _SLOT):
                return False
            self._size = copy(self._frame, self._size, self._table, self._turn + 2, self._turn + size - _CRC)
            self._credit -= size
            self._turn = (self._turn + size) % self._used
        return True

    def _make_room(self, size: int) -> bool:
        """Have a frame with room for `size` bytes and the margin, unless the stream refuses the last one."""
        if self._size and self._size + size > _FULL - _MARGIN and not self._send(self._size):
            return False
        if not self._size:
            self._known, self._size = self._used, _put_int(self._frame, 1, self._number)
        return True

    def _send(self, size: int) -> bool:
        """Write `_frame[:size]` to the stream. If it is taken, the frame is empty again."""
        _append_crc(self._frame, 0, size)
        line.data, line.level, line.rank = reserve(0), INFO, None
        line.size = _armour(self._frame, size + _CRC, line.data)
        line.start = 0  # which tells a sink that the line has no prefix
        if sent := writer_for(self._stream)(self._stream, line):
            self._size = self._waiting = 0
        return sent


exporter = _Exporter()
