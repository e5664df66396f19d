"""A record as one escaped line of text: `12.345 [name][LEVEL][rank] message`.

Only the owner of the text sinks renders, so one Printer and one Line serve all loggers.
"""

from builtins import len, max, min  # a global is found many times sooner than a built-in
from io import IOBase
from struct import pack_into

from lite._base.ascii import BLANK, CONTINUATION, DELETE, DOT, NEWLINE
from lite._base.compat import const
from lite._base.config import NATIVE
from lite._base.digit_loops import DECIMAL, write_digits
from lite._base.levels import LEVELS
from lite._base.missing import MISSING
from lite._base.printf.loops import UNPRINTABLE, WHOLE, put, skip_plain
from lite._base.printf.printer import Printer, printf, put_value
from lite._base.printf.streams import Stream, write_part
from lite._base.printf.text import put_escaped
from lite.log._record import FORMAT, LEVEL, LOG, RANK, REST, TIME, VALUES, VALUES_END, Line

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._logger import Logger

_PREFIX_ROOM = const(80)  # a logger keeps only shorter prefixes
_TIME_END = const(16)  # in the printer's `data`
_MS_PER_SECOND = const(1000)
_MARK_SIZE = const(4)  # of `...` and the newline

line = Line()
line.data = _buffer = bytearray()
_stream = Stream(0)
_printer = Printer(_stream, UNPRINTABLE)


def reserve(size: int) -> bytearray:
    """Get ready for lines of `size` bytes, and return their buffer. A line under way keeps the old one."""
    global _buffer, _stream
    if size > len(_buffer):
        _stream = Stream(size)
        _buffer = bytearray(size)
    return _buffer


if not NATIVE:

    class _Screen(IOBase):
        """A stream that takes only printable ASCII. Its test is four times as quick as a loop in bytecode."""

        def write(self, data: bytes) -> int:
            return len(data) if min(data) >= BLANK and max(data) < DELETE else 0

    _screen = _Screen()


def _fetch(out: Printer, data: bytearray, start: int) -> int:
    """Escape what was written from `start` on. Copy all that was written to `data`, and return its size."""
    while True:  # twice, if there is anything to escape
        end = out._size - out._room
        out._stream.seek(0)
        out._stream.readinto(data, end)
        if not NATIVE and write_part(_screen, data, start, end - start):
            return end
        start = skip_plain(data, start, end, UNPRINTABLE)
        if start == end:
            return end
        out._room = out._size - out._stream.seek(start)
        out._limit = WHOLE
        out._end = end
        put_escaped(out, data, start, UNPRINTABLE)


def _put_time(out: Printer, ms: int) -> None:
    # The 1 that is added keeps the zeros before the milliseconds, and then makes way for the point.
    data = out._data
    point = write_digits(data, _TIME_END, _MS_PER_SECOND + ms % _MS_PER_SECOND, DECIMAL)
    start = write_digits(data, point, ms // _MS_PER_SECOND, DECIMAL)
    data[point] = DOT
    data[_TIME_END] = BLANK
    put(out, data, start, _TIME_END + 1 - start)


def _put_tag(out: Printer, value: object) -> None:
    put(out, "[", 0, 1)
    put_value(out, value)
    put(out, "]", 0, 1)


def _put_prefix(out: Printer, log: "Logger", level: int, rank: object) -> None:
    _put_tag(out, log.name)
    _put_tag(out, log._levels.get(level, level))
    if rank is not None:
        _put_tag(out, rank)
    put(out, " ", 0, 1)


def prefixes(log: "Logger") -> "dict[int, bytearray]":
    """The prefix of each named level, made once, so that a line need only copy it. Any thread may ask."""
    out = Printer(Stream(_PREFIX_ROOM), UNPRINTABLE)
    data = bytearray(_PREFIX_ROOM)
    made = {}
    for level in LEVELS:
        out._stream.seek(0)
        out._size = out._room = _PREFIX_ROOM
        _put_prefix(out, log, level, None)
        size = _fetch(out, data, 0)
        if out._room:
            made[level] = data[:size]
    return made


def cut(data: bytearray, start: int, size: int) -> int:
    """End the text `data[start:size]` in `...`, between characters and before its last byte. Return where."""
    end = max(start, size - _MARK_SIZE)
    while end > start and data[end] >> 6 == CONTINUATION:
        end -= 1
    pack_into("3s", data, end, b"...")
    return end + _MARK_SIZE - 1


def put_message(out: Printer, record: "list[Any]") -> None:
    """Write a record's message. With no values, its format is written as it is."""
    if record[VALUES] is MISSING:
        return put_value(out, record[FORMAT])
    if record[REST]:
        record = record[:VALUES_END] + list(record[REST]) + [MISSING]
    printf(out, record[FORMAT], record, VALUES)


# @micropython.native
def render(record: "list[Any]") -> Line:
    """Make `line` the text of `record`."""
    line.log = log = record[LOG]
    line.level = level = record[LEVEL]
    line.rank = record[RANK]
    line.data = _buffer
    out = _printer
    out._stream = _stream
    _stream.seek(0)
    out._size = out._room = log._size  # a byte more than fits before the newline: no room left means a cut

    if log.timestamp:
        _put_time(out, record[TIME])
    if line.rank is None and level in log._prefixes:
        put(out, log._prefixes[level], 0, WHOLE)
    else:
        _put_prefix(out, log, level, line.rank)
        _fetch(out, line.data, 0)
    line.start = start = out._size - out._room

    if record[VALUES] is MISSING or record[REST]:
        put_message(out, record)
    else:  # as `put_message` does, but with a frame less on the stack
        printf(out, record[FORMAT], record, VALUES)
    end = _fetch(out, line.data, start)
    if not out._room:
        end = cut(line.data, 0, end)
    line.data[end] = NEWLINE
    line.size = end + 1
    out._values = out._problem = None  # let go of the caller's objects
    return line
