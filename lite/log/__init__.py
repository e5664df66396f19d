"""A logger that needs no heap, never raises and never blocks on a lock."""

from lite._base.levels import DEBUG as DEBUG
from lite._base.levels import ERROR as ERROR
from lite._base.levels import INFO as INFO
from lite._base.levels import TRACE as TRACE
from lite._base.levels import WARNING as WARNING
from lite.log._logger import Logger as Logger


def get_logger(name: "str | None" = None) -> Logger:
    """The shared logger of this name, which follows the root's level and sinks until given its own.

    With no name, the root.
    """
    from lite.log._shared import get

    return get(name)
