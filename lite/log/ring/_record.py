"""A log record as self-contained bytes: format version 1. Numbers are little-endian.

| Offset | Size | Content                                                                    |
|--------|------|----------------------------------------------------------------------------|
| 0      | 1    | 0xB1: a record of this version. 0 once it has left the ring                |
| 1      | 1    | 1 if its logger shows timestamps, else 0                                   |
| 2      | 2    | Size of the whole record                                                   |
| 4      | 4    | Checksum: see `_store.append`                                              |
| 8      | 4    | Sequence number, modulo 2**30. Records that were dropped leave a gap       |
| 12     | 4    | `ticks_ms()`, modulo 2**30                                                 |
| 16     |      | Fields: level, name, rank (None if it has none), format, up to six values  |

A field starts with a tag:

| Tag        | Then                        | Value                        |
|------------|-----------------------------|------------------------------|
| 0 to 239   |                             | That int                     |
| 240        | 4 bytes                     | An int of 31 bits, signed    |
| 241 to 243 |                             | None, False, True            |
| 244        | 2 bytes of length, the text | A str                        |
| 245        | 2 bytes of length, the data | Bytes                        |
| 246        | 2 bytes of length, 4 or 8   | A float of that width        |

With no values, the format is printed as it is. A call that does not fit this (other objects, larger
ints, more values, too much text) is formatted at once and stored that way.
"""

from struct import pack_into

from lite._base.compat import const
from lite._base.missing import MISSING
from lite.fmt._printer import FLOAT_FORMAT, FLOAT_SIZE, borrow, kind_of

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

SIZE = const(2)
SEQUENCE = const(8)
TIME = const(12)
HEADER = const(16)
SLACK = const(16)  # bytes that `pack` may touch past its end
INT = const(240)
NONE = const(241)
TEXT = const(244)
FLOAT = const(246)
_SMALL = const((1 << 30) - 1)

_TAGGED: "Any" = (None, False, True, str, bytes, float)  # what the tags from `NONE` on stand for

# The fields of a notice, but for its value: level 30, the name, no rank, the format.
_NOTICE = const(b"\x1e\xf4\x04\x00lite\xf1\xf4\x12\x00%d records dropped")
_NOTICE_END = const(HEADER + 30)


def read_size(data: "Any", at: int) -> int:
    """The number in the two bytes at `at`. `unpack_from` would allocate a tuple."""
    return data[at] | data[at + 1] << 8  # type: ignore[no-any-return]


def read_int(data: "Any", at: int) -> int:
    """The 31-bit int in the four bytes at `at`."""
    return (read_size(data, at + 2) ^ 0x8000) - 0x8000 << 16 | read_size(data, at)


def _put(printer: "Any", value: "Any") -> bool:
    """Add a field, unless `value` has no tag or does not fit."""
    if value is MISSING:
        return True
    out, at = printer.out, printer.pos
    kind = kind_of(value)
    end: int = at + 1
    if kind is int and -_SMALL <= value <= _SMALL:
        if 0 <= value < INT:
            out[at] = value
        else:
            pack_into("<Bi", out, at, INT, value)
            end += 4
    elif value is None or kind is bool:
        out[at] = NONE + _TAGGED.index(value)
    elif kind in _TAGGED:
        printer.pos = start = at + 3
        if kind is float:
            pack_into(FLOAT_FORMAT, out, start, value)
            end = start + FLOAT_SIZE
        else:
            printer.put(value)
            end = printer.pos
        pack_into("<BH", out, at, NONE + _TAGGED.index(kind), end - start & 0xFFFF)
    else:
        return False
    printer.pos = end
    return end <= printer.end  # type: ignore[no-any-return]


def _put_text(
    printer: "Any",
    margin: int,
    fmt: object,
    a: object = MISSING,
    b: object = MISSING,
    c: object = MISSING,
    d: object = MISSING,
    e: object = MISSING,
    f: object = MISSING,
    rest: object = (),
) -> None:
    """Add the formatted text as a field that leaves `margin` bytes for those to come."""
    printer.pos = start = printer.pos + 3
    end = printer.end
    printer.end = end - margin
    if a is MISSING:
        printer.put(fmt)
    else:
        printer.format(fmt, a, b, c, d, e, f, rest)
    printer.pos = stop = printer.finish(start)
    printer.end = end
    pack_into("<BH", printer.out, start - 3, TEXT, stop - start)


def pack(
    ring: "Any",
    record: bytearray,
    size: int,
    time: int,
    name: object,
    level: int,
    rank: object,
    fmt: object,
    a: object,
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
    rest: object,
) -> int:
    """Write the time and the fields of a log call to `record`, cut to fit `ring`. Return where they end."""
    record[1] = time >= 0
    pack_into("<I", record, TIME, max(time, ~time))
    printer = borrow(record, HEADER, min(len(record) - SLACK, len(ring.buffer)), 0)
    try:
        _put(printer, max(-_SMALL, min(level, _SMALL)))
        _put_text(printer, 12, name)
        if not ((rank is None or type(rank) is int) and _put(printer, rank)):
            _put_text(printer, 6, rank)
        start = printer.pos
        if rest or not (
            _put(printer, fmt)
            and _put(printer, a)
            and _put(printer, b)
            and _put(printer, c)
            and _put(printer, d)
            and _put(printer, e)
            and _put(printer, f)
        ):
            printer.pos = start
            _put_text(printer, 0, fmt, a, b, c, d, e, f, rest)
        return printer.pos
    finally:
        printer.release()


def pack_notice(record: bytearray, count: int) -> int:
    """Write the fields of "`count` records dropped" to `record`, and return where they end."""
    pack_into("<30sBi", record, HEADER, _NOTICE, min(count, INT), count)
    return _NOTICE_END + 1 if count < INT else _NOTICE_END + 5


class Span:
    """A str, bytes or float (`_kind`) that lies in `_data[_start:_size]`, as the formatter takes it."""

    _is_span = True

    def __init__(self, blank: "Any") -> None:
        self._kind = self._data = self._start = self._size = blank  # adding an attribute later would allocate


_fields: "list[Any]" = [None] * 10
_spans = list(map(Span, _fields))


def unpack(record: bytearray, at: int, stop: int) -> "list[Any]":
    """The ten fields in `record[at:stop]`, absent ones as MISSING, and text, bytes and floats as Spans.

    The list is reused, so callers hold the owner lock of `lines`.
    """
    for i in range(10):
        value: "Any" = MISSING
        if at < stop:
            value = tag = record[at]
            at += 1
            if tag >= TEXT:
                value = _spans[i]
                value._kind, value._data, value._start = _TAGGED[tag - NONE], record, at + 2
                value._size = at = min(stop, at + 2 + read_size(record, at))
            elif tag >= NONE:
                value = _TAGGED[tag - NONE]
            elif tag == INT:
                value = read_int(record, at)
                at += 4
        _fields[i] = value
    return _fields
