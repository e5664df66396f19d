"""`time.strftime`, which no stock firmware has, for the directives that logs use."""

import time

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Sequence

_CENTURY = const(100)
_NOON = const(12)
_FIELDS = const(8)  # of a time on every port

_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_NUMBERS = "YmdHMS"  # in the order of a time's fields
_SHORTHANDS = {"F": "%Y-%m-%d", "T": "%H:%M:%S"}


def _directive(letter: str, fields: "Sequence[int]") -> str:
    if letter in _NUMBERS:
        return "%02d" % fields[_NUMBERS.index(letter)]
    if letter in _SHORTHANDS:
        return strftime(_SHORTHANDS[letter], fields)
    year, month, _, hour, _, _, weekday, yearday = fields[:_FIELDS]
    month_name, day_name = _MONTHS.split()[month - 1], _DAYS.split()[weekday]
    return {
        "y": "%02d" % (year % _CENTURY),
        "j": "%03d" % yearday,
        "I": "%02d" % (hour % _NOON or _NOON),
        "p": "AM" if hour < _NOON else "PM",
        "B": month_name,
        "b": month_name[:3],
        "A": day_name,
        "a": day_name[:3],
        "%": "%",
    }.get(letter, "%" + letter)


def strftime(fmt: str, fields: "Sequence[int]") -> str:
    """On MicroPython, a directive that is not known stays as it is."""
    if not MICROPYTHON:
        return time.strftime(fmt, fields)  # type: ignore[attr-defined, no-any-return]
    text, start = "", 0
    while 0 <= (at := fmt.find("%", start)) < len(fmt) - 1:
        text += fmt[start:at] + _directive(fmt[at + 1], fields)
        start = at + 2
    return text + fmt[start:]
