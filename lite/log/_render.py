"""A record as one escaped line of text: `12.345 [name][LEVEL][rank] message`."""

from builtins import len  # see `lite.fmt._text`

from lite._base.ascii import BLANK, DOT, LEFT_BRACKET, NEWLINE, RIGHT_BRACKET
from lite._base.compat import const
from lite._base.integers import as_int
from lite._base.levels import DEBUG, ERROR, INFO, TRACE, WARNING
from lite._base.missing import MISSING
from lite._base.spelling import DECIMAL, put_slice, spell
from lite.fmt._printer import borrow
from lite.fmt._printf import put_format, put_value
from lite.fmt._text import UNPRINTABLE, cut, insert

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.fmt._printer import Printer
    from lite.log import Logger
    from lite.log._channel import Line

LEVELS = {TRACE: "TRACE", DEBUG: "DEBUG", INFO: "INFO", WARNING: "WARNING", ERROR: "ERROR"}

_LONGEST_PREFIX = const(80)  # that a logger keeps
_TIME_END = const(16)  # in the printer's `work`
_TIME_DIGITS = const(4)  # at least: a digit of seconds, and the milliseconds
_AFTER_POINT = const(4)  # the milliseconds and a blank


def level_number(level: object) -> int:
    """A level that is given as a number or by its name, in either case."""
    if not isinstance(level, str):
        return as_int(level, "level")
    for number in LEVELS:
        if LEVELS[number] == level.upper():
            return number
    raise ValueError("no level is named %r" % level)


def _put_time(printer: "Printer", time: int) -> int:
    work = printer.work
    start = spell(work, _TIME_END - _TIME_DIGITS, _TIME_END, time, DECIMAL)
    work[_TIME_END] = BLANK
    pos = put_slice(printer.data, 0, printer.end, work, start, _TIME_END + 1)
    return insert(printer, pos - _AFTER_POINT, pos, 1, DOT)


def _put_tag(printer: "Printer", pos: int, value: object) -> int:
    pos = put_value(printer, insert(printer, pos, pos, 1, LEFT_BRACKET), value)
    return insert(printer, pos, pos, 1, RIGHT_BRACKET)


def _put_prefix(printer: "Printer", pos: int, log: "Logger", level: int, rank: object) -> int:
    pos = _put_tag(printer, _put_tag(printer, pos, log.name), log._levels.get(level, level))
    if rank is not None:
        pos = _put_tag(printer, pos, rank)
    return insert(printer, pos, pos, 1, BLANK)


def prefixes(log: "Logger") -> "dict[int, bytearray]":
    """The prefix of each named level, made once, so that a line need only copy it."""
    made, data = {}, bytearray(_LONGEST_PREFIX)
    printer = borrow(data, len(data), UNPRINTABLE)
    try:
        for level in LEVELS:
            size = _put_prefix(printer, 0, log, level, None)
            if size <= len(data):
                made[level] = data[:size]
    finally:
        printer.lock.release()
    return made


# @micropython.native
def render(
    _channel: object,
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
    """Give `line` its text. With no values, `fmt` is not a format."""
    line.log, line.level, line.rank = log, level, rank
    end = log._size - 1  # before the buffer, which a wider logger may replace meanwhile
    line.data = data = line.buffer
    printer = borrow(data, end, UNPRINTABLE)
    try:
        pos = _put_time(printer, log._now()) if log.timestamp else 0
        if rank is None and (prefix := hasattr(log, "_prefixes") and log._prefixes.get(level)):
            pos = put_slice(data, pos, end, prefix, 0, len(prefix))
        else:
            pos = _put_prefix(printer, pos, log, level, rank)
        line.start = pos
        if a is MISSING:
            pos = put_value(printer, pos, fmt)
        else:
            pos = put_format(printer, pos, fmt, a, b, c, d, e, f, rest)
        if pos > end:
            pos = cut(printer, 0)
    finally:
        printer.lock.release()
    data[pos] = NEWLINE
    line.size = pos + 1
