"""Tie uptime to the wall clock with a record that states both, so that `lite decode` can show real times."""

import time

from lite._base.clock import ticks_ms
from lite._base.compat import const
from lite._base.levels import INFO, TICKS_MASK
from lite.log._anchor import clocks

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log import Logger

STARTED = "clock: started"
SAVED = "clock: log saved"
ANCHOR = "clock: uptime %s, unix %s"

_MS = const(1000)  # in a second
_NS_IN_MS = const(1000000)
_LATER_EPOCH = const(2000)  # the year from which some boards count
_UNIX_2000 = const(946684800)
_UNIX_2025 = 1735689600  # a clock that was never set starts in 1970, 2000, 2015 or 2021
_UNIX_2100 = 4102444800


def _uptime() -> int:
    return ticks_ms() & TICKS_MASK


def _seconds(ms: int) -> str:
    return "%d.%03d" % divmod(ms, _MS)


class Clock:
    """Logs that the board has started, and later the real time. Make it before you log anything else.

    Its records go to `log` at `level`, or at the logger's own level if that is higher.
    """

    def __init__(self, log: "Logger", level: int = INFO) -> None:
        self._log = log
        self._level = level
        self._offset: "int | None" = None  # Unix time minus `_now()`, in ms
        self._elapsed = 0  # the uptime in ms, with no wrap
        clocks[log.name] = self
        self._log_message(STARTED)

    def anchor(self, seconds: "float | None" = None) -> bool:
        """Log the time: the real-time clock's, which must be UTC, or else `seconds` since 1970.

        If that is not between 2025 and 2100, as when the clock was never set, log nothing and return False.
        """
        now = self._now()
        if seconds is not None:
            unix = int(seconds) * _MS + int(seconds % 1 * _MS)
        elif hasattr(time, "gmtime") and time.gmtime(0)[0] == _LATER_EPOCH:
            unix = now + _UNIX_2000 * _MS
        else:
            unix = now
        if not _UNIX_2025 <= unix // _MS < _UNIX_2100:
            return False
        self._offset = unix - now
        return self.repeat()

    def repeat(self) -> bool:
        """Log the time again. False if it is not known yet, or there is no heap."""
        if self._offset is None:
            return False
        try:
            uptime, unix = _uptime(), self._now() + self._offset
            self._log_message(ANCHOR, _seconds(uptime), _seconds(unix))
        except MemoryError:
            return False
        return True

    def _close(self) -> None:
        """Mark the end of a saved ring. The records that follow it may be from another run."""
        self.repeat()  # a ring may have overwritten the last anchor long ago
        self._log_message(SAVED)

    def _log_message(self, fmt: str, *values: str) -> None:
        self._log.log(max(self._level, self._log.level), fmt, *values)

    def _now(self) -> int:
        """Milliseconds on the best clock that does not wrap."""
        if hasattr(time, "time_ns"):
            return time.time_ns() // _NS_IN_MS
        if hasattr(time, "time"):
            return int(time.time()) * _MS
        self._elapsed += (_uptime() - self._elapsed) & TICKS_MASK  # correct if called at least once per wrap
        return self._elapsed
