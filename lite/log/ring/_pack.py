"""The one encoder of records: a log call as bytes that stand alone. docs/formats.md has the layout.

The fields are the level, the name, the rank, the format and up to six values. A call that does not fit
this (other objects, larger ints, more values, too much text) is formatted at once and stored that way.
"""

# emit: viper

from builtins import bytes, float, str, type  # see `lite.fmt._text`
from struct import pack_into

from lite._base.compat import const, ptr8
from lite._base.levels import ERROR
from lite._base.missing import MISSING
from lite.fmt._numbers import LARGEST, SMALLEST
from lite.fmt._printer import FLOAT_FORMAT, FLOAT_SIZE, borrow, kind_of
from lite.fmt._printf import put_format, put_value
from lite.fmt._text import NOTHING, cut, put_text
from lite.log.ring._store import HEADER, TIME, TIMESTAMPED

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.fmt._printer import Printer
    from lite.log import Logger
    from lite.log._channel import Line
    from lite.log.ring import Ring

# The tags of fields. A lower one is that int.
INT = const(240)
NONE = const(241)
TEXT = const(244)
_BYTES = const(245)
FLOAT = const(246)
TAGGED: "Any" = (None, False, True, str, bytes, float)  # what the tags from `NONE` on stand for
_INT_TYPE = int  # in viper, that name is a cast
_CONSTANT_TYPES = type(None), bool

SLACK = const(16)  # bytes that `pack` may touch past its end
INT_SIZE = const(4)  # bytes after the tag INT
LEAD = const(3)  # bytes of a tag and a length
_AFTER_NAME = const(12)  # bytes that a long name leaves for the fields that must follow it
_AFTER_RANK = const(6)


def write_int(out: ptr8, at: int, value: int) -> None:
    """Write the four bytes that `read_int` reads."""
    out[at] = value & 0xFF
    out[at + 1] = (value >> 8) & 0xFF
    out[at + 2] = (value >> 16) & 0xFF
    out[at + 3] = (value >> 24) & 0xFF


def _write_lead(out: ptr8, at: int, tag: int, stop: int) -> None:
    """Write the tag and the length of the field that runs from `at` to `stop`."""
    size = stop - at - LEAD
    out[at] = tag
    out[at + 1] = size & 0xFF
    out[at + 2] = (size >> 8) & 0xFF


def _put_field(printer: "Printer", at: int, value: "Any") -> int:
    """Add a field at `at`, and return where it ends: past the printer's end if it cannot be stored."""
    if value is MISSING or at > int(printer.end):
        return at
    record = printer.data
    stop = at + 1
    kind = kind_of(value)
    if kind is _INT_TYPE and value >= SMALLEST and value <= LARGEST:
        tag = int(value)
        if tag < 0 or tag >= INT:
            write_int(record, stop, tag)
            tag = INT
            stop += INT_SIZE
        ptr8(record)[at] = tag
    elif kind is str or kind is bytes:
        stop = int(put_text(printer, at + LEAD, value))
        _write_lead(record, at, TEXT if kind is str else _BYTES, stop)
    elif kind is float:
        pack_into(FLOAT_FORMAT, record, at + LEAD, value)
        stop = at + LEAD + int(FLOAT_SIZE)
        _write_lead(record, at, FLOAT, stop)
    elif kind in _CONSTANT_TYPES:
        ptr8(record)[at] = NONE + int(TAGGED.index(value))
    else:
        return int(printer.end) + 1
    return stop


def _close(printer: "Printer", at: int, stop: int) -> int:
    """Make the text that was written up to `stop` the field at `at`, cut if it did not fit."""
    if stop > int(printer.end):
        stop = int(cut(printer, at + LEAD))
    _write_lead(printer.data, at, TEXT, stop)
    return stop


def _put_label(printer: "Printer", at: int, value: object, margin: int) -> int:
    """Add `value` as text that leaves `margin` bytes for the fields that must follow."""
    end = int(printer.end)
    printer.end = end - margin
    at = int(_close(printer, at, put_value(printer, at + LEAD, value)))
    printer.end = end
    return at


# @micropython.native
def pack(
    ring: "Ring",
    line: "Line",
    log: "Logger",
    level: int,
    rank: object,
    fmt: object,
    a: object,
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
    rest: "tuple[object, ...]",
) -> None:
    """Give `line` the time and the fields of a log call, cut to fit `ring`."""
    end = ring._longest  # before the buffer, which a wider logger may replace meanwhile
    line.log = log
    line.data = record = line.buffer
    record[TIMESTAMPED] = 1 if log.timestamp else 0
    write_int(record, TIME, log._now())
    if level > ERROR:
        if level in log._levels:  # a record has only the number
            ring._origin._levels = log._levels
        level = min(level, LARGEST)
    printer = borrow(record, end, NOTHING)
    try:
        at = _put_field(printer, HEADER, level if level >= SMALLEST else SMALLEST)
        at = _put_label(printer, at, log.name, _AFTER_NAME)
        if rank is None:
            record[at] = NONE
            start = at + 1
        elif type(rank) is not _INT_TYPE or (start := _put_field(printer, at, rank)) > end:
            start = _put_label(printer, at, rank, _AFTER_RANK)
        at = end + 1 if rest else _put_field(printer, _put_field(printer, start, fmt), a)
        if b is not MISSING:
            at = _put_field(printer, _put_field(printer, at, b), c)
        if d is not MISSING:
            at = _put_field(printer, _put_field(printer, _put_field(printer, at, d), e), f)
        if at > end and a is MISSING:
            at = _close(printer, start, put_value(printer, start + LEAD, fmt))
        elif at > end:
            at = _close(printer, start, put_format(printer, start + LEAD, fmt, a, b, c, d, e, f, rest))
    finally:
        printer.lock.release()
    line.size = at
