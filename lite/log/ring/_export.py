"""Send a ring's records as frames, with no heap. docs/formats.md has the layout.

A record's level, name, rank and format make its *definition*, which a short id stands for. The table
holds whole definitions and compares every byte, so no two share an id. A definition goes out in the
first two frames that use it, so that no one frame is needed to read another. After that the table
goes round and round, a byte for each record, for a host that comes late.

The state here is what a host has been told, not a ring's: rings that share a stream must share their ids
and numbers. It starts afresh with each new stream, and the owner lock of `lines` guards it.
"""

from struct import pack_into

from lite._base.compat import const
from lite._base.loops import copy
from lite.frame import _append_crc, _armour
from lite.log._channel import lines
from lite.log._stream import put_line
from lite.log.ring._record import FLOAT, HEADER, INT, TEXT, TIME, read_int, read_size
from lite.log.ring._store import COUNT, EVICTED

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log.ring import Ring

_RECORDS = const(b"\xd4")
_FULL = const(188)  # the most bytes in a frame, unless one record needs more
_SLACK = const(60)  # the most by which a frame of one record, with its definition, outgrows the line
_MARGIN = const(13)  # of that: the record's id and time, the frame's CRC, and a byte for `_armour`
_TABLE_SIZE = const(1024)
_INFO = const(20)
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

_table = bytearray()
_used = 0  # bytes of entries. The record in hand lies after them
_turn = 0  # the entry to repeat next
_credit = 0  # bytes that may be spent on repeats

_frame = bytearray(_RECORDS)
_size = 0  # of the unsent frame
_known = 0  # `_used` when it began
_waiting = 0  # records in it
_ring: "Any" = None  # where they came from. A global that is first set later would allocate

_stream: object = None
_time = 0  # of the last record
_number = 0  # of the next record


def reserve(size: int) -> None:
    """Make room for records whose lines have `size` bytes."""
    size = max(size + _SLACK, _FULL)
    if size > len(_frame):
        lines._reserve(size * 4 // 3 + 3)
        _table.extend(bytes(_TABLE_SIZE + 2 * size - len(_table)))
        _frame.extend(bytes(size - len(_frame)))


def _put_int(out: bytearray, at: int, value: int) -> int:
    """Write `value` as a signed LEB128."""
    while not -64 <= value < 64:
        out[at] = value & 127 | 128
        value >>= 7
        at += 1
    out[at] = value & 127
    return at + 1


def _stage(record: bytearray, end: int, line_size: int) -> int:
    """Lay `record[:end]` out after the table's entries: as an entry, then its values. Return their end."""
    table = _table
    at = _put_int(table, _used + 3, line_size * 2 + record[1])
    start, fields = HEADER, 0
    while start < end:
        tag = record[start]
        table[at] = tag & 127
        start += 1
        at += 1
        if tag >= TEXT:
            size = read_size(record, start)
            start += 2 + size
            if tag < FLOAT:
                at = _put_int(table, at, size)
            elif size == 8:
                while size and not record[start - size]:  # a round number's low bytes
                    size -= 1
                table[at - 1] = _WIRE_DOUBLE + size
            at = copy(table, at, record, start - size, start)
        elif _WIRE_INT <= tag <= INT:
            value = tag
            if tag == INT:
                value = read_int(record, start)
                start += 4
            table[at - 1] = _WIRE_INT + (value & 63)
            at = _put_int(table, at, value >> 6)
        fields += 1
        if fields == 4:  # the format
            at += _SLOT
            pack_into("<HB", table, _used, at - _used, _DEFINITION)
    return at


def _find(size: int) -> int:
    """The first entry whose definition is that of the staged one, of `size` bytes. That may be itself."""
    table, staged = _table, _used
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


def _send(size: int) -> bool:
    """Write `_frame[:size]` to the stream. If it is taken, the frame is empty again."""
    global _size, _waiting
    _append_crc(_frame, 0, size)
    line = lines._buffer
    if sent := put_line(_stream, _INFO, line, _armour(_frame, size + 4, line)):
        _size = _waiting = 0
    return sent


def _make_room(size: int) -> bool:
    """Have a frame with room for `size` bytes and the margin, unless the stream refuses the one before."""
    global _size, _known
    if _size and _size + size > _FULL - _MARGIN and not _send(_size):
        return False
    if not _size:
        _known, _size = _used, _put_int(_frame, 1, _number)
    return True


def put_frame(ring: "Ring", stream: object, last: bool) -> bool:
    """Add the record that `ring` holds to the frame, and send that if it is the `last` or none follows.

    Nothing is kept of a record until the end, so after a failed write or Ctrl-C it can come again.
    The records before it wait in the frame.
    """
    global _used, _turn, _credit, _size, _known, _waiting, _stream, _ring, _time, _number
    if stream is not _stream:
        if _waiting and ring is not _ring:  # they must not stray there: their ring reports them as dropped
            _ring._seen -= _waiting
            _ring._state[EVICTED] += _waiting
            _waiting = 0
        if not _waiting:
            _size = _number = 0
        _stream, _credit = stream, _used  # records that do move need their definitions again
    if not _number or (_used >= _TABLE_SIZE and not _number & 255):
        _used = _known = _turn = _credit = 0

    record, table, frame = ring._record, _table, _frame
    end = _stage(record, ring._held, ring._size)
    size = read_size(table, _used)
    values = _used + size
    entry = _find(size)
    stop = entry + size
    new = entry == _used
    owed = table[stop - _OWED]

    while (size := read_size(table, _turn)) <= _credit:
        if not _make_room(size - _SLOT):
            return False
        _size = copy(frame, _size, table, _turn + 2, _turn + size - _CRC)
        _credit -= size
        _turn = (_turn + size) % _used

    if not _make_room(end - (_used if new or owed else values)):
        return False
    at = _size
    define = new or (owed and entry < _known)
    if define:
        at = copy(frame, at, table, entry + 2, stop - _CRC)
    time = read_int(record, TIME)
    at = copy(frame, at, table, stop - _SLOT, stop - _OWED)
    at = _put_int(frame, at, time - _time if _waiting else time)
    at = copy(frame, at, table, values, end)

    # The first record goes alone, so that a stream that is dead from the start takes none.
    hold = bool(_number and ring._state[COUNT] and not last)
    if not (hold or _send(at)):
        return False
    if define:
        table[stop - _OWED] = new
    # Repeats earn a byte for each record, and four a second.
    _credit = min(_credit + 1 + ((time >> 8) - (_time >> 8) & 255), _used)

    # No jump, where Ctrl-C would strike, comes between these assignments. What a full table cannot keep
    # is defined each time, until the table is emptied.
    if new and _used < _TABLE_SIZE:
        _used = stop
    _size, _waiting = at * hold, (_waiting + 1) * hold
    _ring, _time = ring, time
    _number = _number + 1 & _MASK
    return True
