"""Track the exception that is being handled, on builds that have `sys.exc_info`. Boards do not.

MicroPython forgets it at the end of any `try`, such as those of a log call. Raising it again would add a
frame to its traceback, so `StillHandling` is raised in its place. That lasts until the caller's block ends.
"""

import sys

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Iterator


class StillHandling(Exception):
    """What `sys.exc_info()` gives after a log call in an `except` block. It holds the real exception."""


def being_handled() -> "BaseException | None":
    """The exception of the caller's `except` block, or None."""
    error = sys.exc_info()[1]
    return error.args[0] if error is not None and isinstance(error, StillHandling) else error


def _stay_in_except(error: BaseException) -> "Iterator[None]":
    try:
        raise StillHandling(error)
    except StillHandling:
        yield  # the one way out of this block that does not end it


def remember(error: BaseException) -> None:
    """Make `being_handled` return `error` again, after a log call has cleared it."""
    if MICROPYTHON:
        next(_stay_in_except(error))
