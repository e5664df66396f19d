"""A log call as a record, and a record as a line.

A record is a list, which is smaller and quicker than an object. These are its indexes.
"""

from lite._base.compat import const
from lite._base.missing import MISSING

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._logger import Logger

    Record = list[Any]

LOG = const(0)
LEVEL = const(1)
TIME = const(2)  # in ms
RANK = const(3)
REST = const(4)  # a tuple of the values after the sixth
FORMAT = const(5)
VALUES = const(6)  # up to six, and then MISSING
VALUES_END = const(12)  # always MISSING
ROUTE = const(13)  # None until the record is complete
COPIES = const(14)  # a bit for each of its channel's copies that it uses
IS_READY = const(15)  # whether its caller has let go of it. None while it is being filled

BLANK: "Record" = [MISSING] * ROUTE + [None, 0, False]
TRACEBACK = object()  # as a format: the value is an exception, to be logged a line at a time


class Line:
    """A record as text, which is `data[:size]`, newline included. The message begins at `start`."""

    log: "Logger"
    level: int
    rank: object
    data: bytearray
    size: int
    start: int

    def __init__(self, _blank: "Any" = None) -> None:
        # Adding an attribute allocates, so all exist from the start.
        self.log = self.level = self.rank = self.data = self.size = self.start = _blank

    def __getitem__(self, key: slice) -> slice:  # on MicroPython, the only way to make a slice
        return key


ALL = Line()[:]  # since `items[:] = other` allocates on some firmware
