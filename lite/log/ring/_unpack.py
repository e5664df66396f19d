"""Decode a stored record into the `Record` that a text sink would have received."""

from lite._base.compat import const
from lite._base.digits import DOUBLE, SINGLE
from lite._base.levels import LEVELS
from lite._base.missing import MISSING
from lite.log._copies import Span
from lite.log._record import BLANK, FORMAT, LEVEL, LOG, RANK, REST, TIME, VALUES_END
from lite.log.ring._pack import FLOAT, INT, INT_SIZE, LEAD, NONE, TAGGED, TEXT
from lite.log.ring._store import HEADER, read_int, read_size

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._record import Record

FIXED_FIELDS = const(4)  # the level, the name, the rank and the format
_MAX_FIELDS = const(10)  # those, and six values
_LENGTH_SIZE = const(2)  # bytes after the tag of a text, bytes or a float

_record = BLANK[:]
_spans = [Span(None) for _ in range(_MAX_FIELDS - 1)]  # the level is always an int


class Origin:
    """A stand-in for the logger that made a stored record."""

    _prefixes = ()

    def __init__(self, size: int) -> None:
        self.name: object = None
        self.timestamp = False
        self._size = size  # of a line
        self._levels = LEVELS


def is_well_formed(stored: bytearray, stop: int) -> bool:
    """Whether `stored[:stop]` has fields as `pack` writes them. `unpack` and exports do not check."""
    at = HEADER
    count = 0
    while at < stop:
        tag = stored[at]
        is_level = count == 0
        if tag > FLOAT or (is_level and tag > INT) or (tag >= TEXT and at + LEAD > stop):
            return False
        if tag == FLOAT and read_size(stored, at + 1) not in (SINGLE, DOUBLE):
            return False
        if tag >= TEXT:
            at += LEAD + read_size(stored, at + 1)
        else:
            at += 1 + INT_SIZE if tag == INT else 1
        count += 1
    return at == stop and FIXED_FIELDS <= count <= _MAX_FIELDS


def unpack(origin: "Origin", time: int, stored: bytearray, at: int, stop: int) -> "Record":
    """The record whose fields are `stored[at:stop]`, with Spans for text, bytes and floats.

    `origin` becomes its logger, and gets its name. The record is reused, so only the owner of the text
    channel may call this.
    """
    # The level, the name and the rank are decoded into the three slots before FORMAT, and moved at the end.
    record = _record
    index = FORMAT - 3
    while index < VALUES_END:
        value: "Any" = MISSING
        if at < stop:
            value = tag = stored[at]
            at += 1
            if tag >= TEXT:
                value = _spans[index - (FORMAT - 2)]  # the name has the first
                value._kind = TAGGED[tag - NONE]
                value._data = stored
                value._start = at + _LENGTH_SIZE
                value._size = at = at + _LENGTH_SIZE + read_size(stored, at)
            elif tag >= NONE:
                value = TAGGED[tag - NONE]
            elif tag == INT:
                value = read_int(stored, at)
                at += INT_SIZE
        record[index] = value
        index += 1
    record[LEVEL], origin.name, record[RANK] = record[FORMAT - 3], record[FORMAT - 2], record[FORMAT - 1]
    record[LOG], record[TIME], record[REST] = origin, time, ()
    return record
