"""A stored record back into its fields, and into the line that a text sink would have got."""

from lite._base.compat import const
from lite._base.digits import DOUBLE, SINGLE
from lite._base.levels import LEVELS
from lite._base.missing import MISSING
from lite.log._render import render
from lite.log.ring._pack import FLOAT, INT, INT_SIZE, LEAD, NONE, TAGGED, TEXT
from lite.log.ring._store import HEADER, read_int, read_size

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._channel import Line

FIXED_FIELDS = const(4)  # the level, the name, the rank and the format
_FIELDS = const(10)


_NO_DATA = bytearray()


class Span:
    """A str, bytes or float (`_kind`) that lies in `_data[_start:_size]`, as the formatter takes it."""

    _is_span = True

    def __init__(self) -> None:
        # Adding an attribute later would allocate.
        self._kind: type = str
        self._data, self._start, self._size = _NO_DATA, 0, 0


class Origin:
    """Stands for the logger of a stored record."""

    _prefixes: "dict[int, bytearray]" = {}  # it stays empty

    def __init__(self, size: int) -> None:
        self.name: object = None
        self._size = size  # of a line
        self._levels = LEVELS
        self.timestamp = self.time = 0

    def _now(self) -> int:
        return self.time


_fields: "list[Any]" = [None] * _FIELDS
_spans = [Span() for _ in _fields]


def is_well_formed(record: bytearray, stop: int) -> bool:
    """Whether `record[:stop]` has the fields that `pack` makes, which `unpack` and exports rely on."""
    at, count = HEADER, 0
    while at < stop:
        tag = record[at]
        if tag > FLOAT or (not count and tag > INT) or (tag >= TEXT and at + LEAD > stop):
            return False
        if tag == FLOAT and read_size(record, at + 1) not in (SINGLE, DOUBLE):
            return False
        if tag >= TEXT:
            at += LEAD + read_size(record, at + 1)
        else:
            at += 1 + INT_SIZE if tag == INT else 1
        count += 1
    return at == stop and FIXED_FIELDS <= count <= _FIELDS


# @micropython.native
def unpack(record: bytearray, at: int, stop: int) -> "list[Any]":
    """The ten fields in `record[at:stop]`, absent ones as MISSING, and text, bytes and floats as Spans.

    The list is reused, so callers hold the owner's lock of `lines`.
    """
    for i in range(_FIELDS):
        value: "Any" = MISSING
        if at < stop:
            value = tag = record[at]
            at += 1
            if tag >= TEXT:
                value = _spans[i]
                value._kind, value._data, value._start = TAGGED[tag - NONE], record, at + 2
                value._size = at = at + 2 + read_size(record, at)
            elif tag >= NONE:
                value = TAGGED[tag - NONE]
            elif tag == INT:
                value = read_int(record, at)
                at += INT_SIZE
        _fields[i] = value
    return _fields


def render_fields(line: "Line", origin: Origin, fields: "list[Any]") -> None:
    """Give `line` the text of the fields that `unpack` found."""
    level, origin.name, rank, fmt, a, b, c, d, e, f = fields
    render(None, line, origin, level, rank, fmt, a, b, c, d, e, f, ())  # type: ignore[arg-type]
