"""Settings from the environment. Loaded only if one of lite's variables is set."""

from os import getenv

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log._logger import Logger

_LEVEL = const("LITE_LOG_LEVEL")


def configure(log: "Logger", level: object) -> None:
    """Apply the variables to a new logger, whose `level` argument comes first."""
    log.first_rank_only = getenv("LITE_LOG_FIRST_RANK_ONLY", "").upper() in ("1", "ON", "TRUE")
    text = getenv(_LEVEL, "").strip()
    if text and level is None:
        try:
            log.level = text if text.isalpha() else int(text)
        except ValueError:
            log.warning("%s=%s is not TRACE, DEBUG, INFO, WARNING, ERROR or a number", _LEVEL, text)
