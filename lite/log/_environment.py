"""Settings from the environment. Loaded only where there is one: CPython and MicroPython's unix port."""

from os import getenv

from lite._base.compat import const
from lite.log._lines import LEVELS

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log import Logger

_LEVEL = const("LITE_LOG_LEVEL")


def configure(log: "Logger", level: "int | None") -> None:
    """Apply the variables to a new logger, whose `level` argument comes first."""
    log.first_rank_only = getenv("LITE_LOG_FIRST_RANK_ONLY", "").upper() in ("1", "ON", "TRUE")
    text = getenv(_LEVEL, "").strip()
    if text and level is None:
        for number in LEVELS:
            if text.upper() == LEVELS[number]:
                text = str(number)
        try:
            log.level = int(text)
        except ValueError:
            log.warning("%s=%s is not TRACE, DEBUG, INFO, WARNING, ERROR or a number", _LEVEL, text)
