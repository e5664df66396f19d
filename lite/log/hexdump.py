"""A hex dump of a buffer, through a logger."""

from lite._base.ascii import BLANK, DELETE, DOT
from lite._base.compat import const
from lite._base.levels import DEBUG
from lite._base.printf.values import kind_of
from lite.log._mutex import UNLOCKED, acquire

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log import Logger

_ROW_BYTES = const(16)  # bytes in a row
_CELL_WIDTH = const(3)  # columns for a byte's hex digits
_TEXT_COLUMN = const(
    _ROW_BYTES * _CELL_WIDTH + 2
)  # the column of the first character, after the hex digits and `|`
_LOW_NIBBLE = const(15)
_DIGITS = const(b"0123456789abcdef")

_mutex = UNLOCKED[:]
_row = bytearray(b" " * (_TEXT_COLUMN - 1) + b"|" * (_ROW_BYTES + 1))


def hexdump(log: "Logger", data: "Any", level: int = DEBUG) -> None:
    """Log the bytes of any buffer at `level`, 16 to a record: the offset, the hex digits and the ASCII."""
    is_held = False
    try:
        is_held = acquire(_mutex, False)
        if not log.enabled(level):
            return
        row = _row if is_held else bytearray(_row)  # another dump is under way
        if kind_of(data) is not bytes:  # such as an array, whose elements are wider
            data = bytes(memoryview(data))
        index = 0
        while (start := index) < len(data):
            row_size = _TEXT_COLUMN
            for at in range(0, _ROW_BYTES * _CELL_WIDTH, _CELL_WIDTH):
                row[at] = row[at + 1] = BLANK
                if index < len(data):
                    byte = data[index]
                    row[at] = _DIGITS[byte >> 4]
                    row[at + 1] = _DIGITS[byte & _LOW_NIBBLE]
                    row[row_size] = byte if BLANK <= byte < DELETE else DOT
                    index += 1
                    row_size += 1
            log.log(level, "%04x  %.*s|", start, row_size, row)
    except Exception as error:
        log.log(level, "<no dump: %r>", error)
    finally:
        _mutex[is_held] = None  # release it only if it was taken, with no jump: see `_mutex`
