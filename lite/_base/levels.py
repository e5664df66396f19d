"""The logger's levels and the range of its clock."""

from lite._base.compat import const
from lite._base.integers import as_int

TRACE = const(0)
DEBUG = const(10)
INFO = const(20)
WARNING = const(30)
ERROR = const(40)
LEVELS = {TRACE: "TRACE", DEBUG: "DEBUG", INFO: "INFO", WARNING: "WARNING", ERROR: "ERROR"}

TICKS_MASK = const((1 << 30) - 1)  # where `ticks_ms` wraps on a board


def level_number(level: object) -> int:
    """A level that is given as a number or by its name, in either case."""
    if not isinstance(level, str):
        return as_int(level, "level")
    for number in LEVELS:
        if LEVELS[number] == level.upper():
            return number
    raise ValueError("no level is named %r" % level)
