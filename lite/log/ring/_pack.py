"""Encode a log call as a self-contained record. docs/formats.md has the layout.

The fields are the level, the name, the rank, the format and up to six values. A call that does not fit
this (other objects, larger ints, more values, too much text) is formatted at once and stored that way.

Only the owner of the rings' channel packs, so one buffer and one Printer serve all rings. Each function
returns where its field ends, which is past `end` if the field cannot be stored.
"""

from builtins import bytes, float, int, str, type  # a global is found many times sooner than a built-in
from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.missing import MISSING
from lite._base.printf.loops import NOTHING
from lite._base.printf.numbers import FLOAT_FORMAT, FLOAT_SIZE, LARGEST, SMALLEST
from lite._base.printf.printer import Printer, put_value
from lite._base.printf.streams import Stream
from lite._base.printf.values import kind_of
from lite.log._record import FORMAT, LEVEL, LOG, RANK, REST, TIME
from lite.log._render import cut, put_message
from lite.log.ring._store import HEADER, TIMESTAMPED, write_int
from lite.log.ring._store import TIME as STORED_TIME

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._record import Record

# The tags of fields. An int from 0 to 239 is its own tag.
INT = const(240)
NONE = const(241)
TEXT = const(244)
_BYTES = const(245)
FLOAT = const(246)
TAGGED: "Any" = (None, False, True, str, bytes, float)  # what the tags from `NONE` on stand for

INT_SIZE = const(4)  # bytes after the tag INT
LEAD = const(3)  # bytes of a tag and a length
_AFTER_NAME = const(12)  # bytes that a long name leaves for the fields that must follow it
_AFTER_RANK = const(6)  # and that a long rank leaves
_FROM_END = const(2)  # for `seek`
_FLOAT_FIELD = "<BH" + FLOAT_FORMAT[1:]

packed = bytearray()  # the record that was packed last
_text_field = ""  # a layout for `pack_into`, which copies a text and then pads it to the longest
_stream = Stream(0)
_printer = Printer(_stream, NOTHING)


def reserve_record(size: int) -> None:
    """Make room for records of `size` bytes. The buffers grow in place, as a record may be half packed."""
    global _text_field
    shortfall = 2 * (size + LEAD) - len(packed)
    if shortfall > 0:
        packed.extend(bytes(shortfall))
        _text_field = "<BH%ds" % size
        position = _stream.tell()
        _stream.write(packed, 0, max(0, size + 1 - _stream.seek(0, _FROM_END)))
        _stream.seek(position)


# @micropython.native
def _put_text(at: int, end: int, tag: int, text: "Any", size: int) -> int:
    """Add a str or a buffer, of at most `size` bytes."""
    _stream.seek(0)
    # Writing a str to a stream is the only way to count its bytes without the heap.
    count: int = _stream.write(text, 0, size if size < end else end)
    if not MICROPYTHON:
        text = _stream.getvalue()[:count]
    pack_into(_text_field, packed, at, tag, count, text)
    return at + LEAD + count


# @micropython.native
def _put_field(at: int, end: int, value: "Any") -> int:
    """Add a tag and `value`. A value that has no tag cannot be stored."""
    kind = type(value)
    if kind is int:
        if 0 <= value < INT:
            packed[at] = value
            return at + 1
        if SMALLEST <= value <= LARGEST:
            packed[at] = INT
            write_int(packed, at + 1, value)
            return at + 1 + INT_SIZE
    elif kind is str:
        return _put_text(at, end, TEXT, value, end)
    elif kind is float:
        pack_into(_FLOAT_FIELD, packed, at, FLOAT, FLOAT_SIZE, value)
        return at + LEAD + FLOAT_SIZE
    elif value is None or kind is bool:
        packed[at] = NONE if value is None else NONE + 1 + value  # False and True follow None
        return at + 1
    elif kind is not bytes and hasattr(kind, "_is_span"):
        return _put_text(at, end, TEXT if value._kind is str else _BYTES, value._data, value._size)
    elif kind_of(value) is bytes:
        return _put_text(at, end, _BYTES, value, end)
    return end + 1


def _put_printed(at: int, end: int, put: "Any", what: object) -> int:
    """Add the text that `put(printer, what)` prints, cut if it does not fit."""
    _stream.seek(0)
    _stream.write(packed, 0, at + LEAD)
    # Allow one byte more than fits. If the printer uses that too, the text must be cut.
    _printer._size = _printer._room = end + 1 - at - LEAD
    put(_printer, what)
    _printer._values = _printer._problem = None  # let go of the caller's objects
    end = _stream.tell()
    _stream.seek(0)
    _stream.readinto(packed, end)
    if not _printer._room:
        end = cut(packed, at + LEAD, end)
    pack_into("<BH", packed, at, TEXT, end - at - LEAD)
    return end


# @micropython.native
def _put_labels(end: int, record: "Record") -> int:
    """Add the level, the name and the rank."""
    at = _put_field(HEADER, end, record[LEVEL])
    if at > end:  # the level is too large for a field, so clamp it
        at = _put_field(HEADER, end, LARGEST if record[LEVEL] > 0 else SMALLEST)
    label = record[LOG].name
    start = at
    if type(label) is not str or (at := _put_text(at, end, TEXT, label, end)) > end - _AFTER_NAME:
        at = _put_printed(start, end - _AFTER_NAME, put_value, label)
    label = record[RANK]
    start = at
    if label is None:
        packed[at] = NONE
        return at + 1
    if type(label) is not int or (at := _put_field(at, end, label)) > end:
        at = _put_printed(start, end - _AFTER_RANK, put_value, label)
    return at


# @micropython.native
def pack(end: int, record: "Record") -> int:
    """Put the time and the fields of `record` in `packed[:end]`, and return its size."""
    packed[TIMESTAMPED] = 1 if record[LOG].timestamp else 0
    write_int(packed, STORED_TIME, record[TIME])
    at = start = _put_labels(end, record)
    index = FORMAT
    while at <= end and record[index] is not MISSING:
        at = _put_field(at, end, record[index])
        index += 1
    if at > end or record[REST]:  # store the formatted message instead
        return _put_printed(start, end, put_message, record)
    return at
