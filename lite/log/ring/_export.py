"""Send a ring's records as frames, with no heap. docs/formats.md has the layout.

A record's level, name, rank and format make its *definition*, which a short id stands for. The table
holds whole definitions and compares every byte, so no two share an id. A definition goes out in the
first two frames that use it, so that losing one frame leaves the others readable. For a host that connects
late, the definitions are then repeated in turn, at a cost of about one byte per record.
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
from lite.log.ring._pack import FLOAT, INT, INT_SIZE, TEXT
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
_FRAME_SIZE = const(188)  # the most bytes in a frame, unless one record needs more
_OVERHEAD = const(60)  # the most bytes by which a record's frame, with its definition, exceeds its line
_MARGIN = const(13)  # part of that: the record's id and time, the frame's CRC, and a byte for `_armour`
_TABLE_SIZE = const(1024)
_NUMBER_MASK = const((1 << 28) - 1)  # record numbers wrap, so that they stay small ints
_EMPTYING_MASK = const(0xFF)  # a full table is emptied once in 256 records
_QUARTER_SECOND = const(8)  # as a shift of a time in ms

# In a frame, a byte of 128 or more starts an item, so a field's tag loses its top bit.
_FIRST_SLOT = const(128)
_DEFINITION = const(255)
_WIRE_INT = const(48)  # plus the low six bits of an int that is too large to be its own tag
_WIRE_DOUBLE = const(119)  # the tag after FLOAT's, plus the count of its bytes

# An entry of the table is its size in two bytes, then a definition as it is sent, then its CRC.
_SIZE_BYTES = const(2)  # of that size, and of the length of a stored field
# Offsets, counted back from the entry's end:
_SLOT = const(5)  # the definition's last byte. With the next two it makes the id
_CRC = const(4)
_RESEND = const(2)  # in place of the CRC's third byte: whether the definition must be sent once more

_SIGN = const(64)  # the sign bit of a LEB128's last byte


def _put_int(out: bytearray, at: int, value: int) -> int:
    """Write `value` as a signed LEB128, and return where it ends."""
    while not -_SIGN <= value < _SIGN:
        out[at] = (value & 0x7F) | 0x80
        value >>= 7
        at += 1
    out[at] = value & 0x7F
    return at + 1


def _stage(table: bytearray, entry: int, record: bytearray, end: int, line_size: int) -> int:
    """Encode `record[:end]` at `table[entry]`: a table entry, then the values. Return where they end."""
    at = _put_int(table, entry + (_SIZE_BYTES + 1), line_size * 2 + record[TIMESTAMPED])
    start, fields = HEADER, 0
    while start < end:
        tag = record[start]
        table[at] = tag & 0x7F
        start += 1
        at += 1
        if tag >= TEXT:
            size = read_size(record, start)
            start += _SIZE_BYTES + size
            if tag < FLOAT:
                at = _put_int(table, at, size)
            elif size == DOUBLE:
                while size and not record[start - size]:  # leave out the low bytes that are zero
                    size -= 1
                table[at - 1] = _WIRE_DOUBLE + size
            at = copy(table, at, record, start - size, start)
        elif _WIRE_INT <= tag <= INT:
            value = tag
            if tag == INT:
                value = read_int(record, start)
                start += INT_SIZE
            table[at - 1] = _WIRE_INT + (value & 0x3F)
            at = _put_int(table, at, value >> 6)
        fields += 1
        if fields == FIXED_FIELDS:  # the definition ends here
            at += _SLOT
            pack_into("<HB", table, entry, at - entry, _DEFINITION)
    return at


def _find(table: bytearray, staged: int, size: int) -> int:
    """Return the entry that has the same definition as the one at `staged`, which has `size` bytes.

    If there is none, give the staged entry its slot and CRC, and return `staged`.
    """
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
    _append_crc(table, entry + _SIZE_BYTES, entry + size - _CRC)
    return entry


class _Exporter:
    """The definitions that the host has been sent, and the frame that is being filled.

    All rings use one exporter, because rings that share a stream must share ids and record numbers.
    It starts afresh with each new stream. Only the owner of the text channel may use it.
    """

    def __init__(self) -> None:
        self._table = bytearray()
        self._used = 0  # bytes of entries. The current record is staged after them
        self._turn = 0  # the entry to repeat next
        self._credit = 0  # bytes that may be spent on repeats

        self._frame = bytearray(_RECORDS)
        self._size = 0  # of the unsent frame
        self._known = 0  # `_used` when that frame began
        self._waiting = 0  # records in that frame
        self._source: "Source | None" = None  # the ring that they came from

        self._stream: object = None
        self._time = 0  # of the last record
        self._number = 0  # of the next record

    def reserve(self, size: int) -> None:
        """Make room for records whose lines have `size` bytes."""
        size = max(size + _OVERHEAD, _FRAME_SIZE)
        if size > len(self._frame):
            reserve_lines(size * 4 // 3 + 3)  # the frame as text
            self._table.extend(bytes(_TABLE_SIZE + 2 * size - len(self._table)))
            self._frame.extend(bytes(size - len(self._frame)))

    def put(self, source: "Source", stream: object, last: bool) -> bool:
        """Add the record that `source` holds to the frame, and send the frame if `last` is set.

        Return False if the stream refuses a frame. The record counts as added only at the very end, so the
        caller can retry it after a failed write or Ctrl-C. Earlier records stay in the frame.
        """
        self._turn_to(source, stream)
        record, table, frame = source._record, self._table, self._frame
        used = self._used
        end = _stage(table, used, record, source._held, source._line_size())
        size = read_size(table, used)
        values = used + size
        entry = _find(table, used, size)
        stop = entry + size
        is_new = entry == used
        must_resend = table[stop - _RESEND]
        if not (self._repeat() and self._make_room(end - (used if is_new or must_resend else values))):
            return False

        at = self._size
        sends_definition = is_new or (must_resend and entry < self._known)
        if sends_definition:
            at = copy(frame, at, table, entry + _SIZE_BYTES, stop - _CRC)
        time = read_int(record, TIME)
        at = copy(frame, at, table, stop - _SLOT, stop - _RESEND)
        at = _put_int(frame, at, time - self._time if self._waiting else time)
        at = copy(frame, at, table, values, end)

        # The first record is sent at once, so that a stream that never works removes none from the ring.
        hold = self._number > 0 and not last
        if not (hold or self._send(at)):
            return False
        if sends_definition:
            table[stop - _RESEND] = is_new
        # The credit for repeats grows by one byte per record, and by four bytes per second.
        self._credit = min(
            self._credit + 1 + (((time >> _QUARTER_SECOND) - (self._time >> _QUARTER_SECOND)) & 0xFF), used
        )

        # A definition that a full table cannot keep is sent with each record, until the table is emptied.
        # A board raises Ctrl-C only at a jump, so the assignments multiply by `hold` in place of an `if`.
        if is_new and used < _TABLE_SIZE:
            self._used = stop
        self._size, self._waiting = at * hold, (self._waiting + 1) * hold
        self._source, self._time = source, time
        self._number = (self._number + 1) & _NUMBER_MASK
        return True

    def abandon(self, source: "Source") -> None:
        """Count the unsent records of `source` as dropped. Call this when it goes back to writing text."""
        if self._waiting and self._source is source:
            source._disown(self._waiting)
            self._waiting, self._stream = 0, self  # `self` is no stream, so the next starts afresh

    def _turn_to(self, source: "Source", stream: object) -> None:
        """Start afresh for a new stream, and empty a full table at intervals."""
        if stream is not self._stream:
            if self._waiting and self._source is not source and self._source is not None:
                self._source._disown(self._waiting)  # its records belong to the old stream
                self._waiting = 0
            if not self._waiting:
                self._size = self._number = 0
            # Repeat every definition: records that are still in the frame now go to the new stream.
            self._stream, self._credit = stream, self._used
        if not self._number or (self._used >= _TABLE_SIZE and not self._number & _EMPTYING_MASK):
            self._used = self._known = self._turn = self._credit = 0

    def _repeat(self) -> bool:
        """Repeat the next definitions, as far as the credit allows. False if the stream refuses a frame."""
        while (size := read_size(self._table, self._turn)) <= self._credit:
            if not self._make_room(size - _SLOT):
                return False
            self._size = copy(
                self._frame, self._size, self._table, self._turn + _SIZE_BYTES, self._turn + size - _CRC
            )
            self._credit -= size
            self._turn = (self._turn + size) % self._used
        return True

    def _make_room(self, size: int) -> bool:
        """Start a new frame unless this one has room for `size` bytes. False if the stream refuses it."""
        if self._size and self._size + size > _FRAME_SIZE - _MARGIN and not self._send(self._size):
            return False
        if not self._size:
            self._known, self._size = self._used, _put_int(self._frame, 1, self._number)
        return True

    def _send(self, size: int) -> bool:
        """Write `_frame[:size]` to the stream. If it is taken, the frame is empty again."""
        _append_crc(self._frame, 0, size)
        line.data, line.level, line.rank = reserve(0), INFO, None
        line.size = _armour(self._frame, size + _CRC, line.data)
        line.start = 0  # this tells a sink that the line has no prefix
        if sent := writer_for(self._stream)(self._stream, line):
            self._size = self._waiting = 0
        return sent


exporter = _Exporter()
