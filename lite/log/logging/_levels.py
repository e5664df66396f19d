"""The levels of `logging`, and their names."""

from lite._base.levels import LEVELS
from lite.log import DEBUG as DEBUG
from lite.log import ERROR as ERROR
from lite.log import INFO as INFO
from lite.log import WARNING as WARNING

NOTSET = 0
CRITICAL = 50

IN_LINES = dict(LEVELS)  # of the front's loggers alone
IN_LINES[CRITICAL] = "CRITICAL"

# The front's own. In lite's lines a new level stays a number, which `lite decode` can filter.
names = dict(IN_LINES)
names[NOTSET] = "NOTSET"
_numbers = {name: level for level, name in names.items()}


def addLevelName(level: int, name: str) -> None:
    """Give `level` a name, for formatters and `setLevel`."""
    names[level] = name
    _numbers[name] = level


def getLevelName(level: "int | str") -> "int | str":
    """The name of a level, or the level of a name. `Level 25` if there is none."""
    found = _numbers.get(level) if isinstance(level, str) else names.get(level)
    return "Level %s" % (level,) if found is None else found


def as_number(level: "int | str") -> int:
    number = _numbers.get(level, level) if isinstance(level, str) else level
    try:
        return int(number)
    except ValueError:
        raise ValueError("unknown level %r" % level)
