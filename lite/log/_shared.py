"""The loggers behind `get_logger`. Changes to the root are pushed to them, so a log call looks nothing up."""

from lite._base.levels import level_number
from lite.log._logger import Logger

try:
    from _thread import allocate_lock
except ImportError:
    from io import BytesIO as allocate_lock  # any context manager will do

_loggers: "dict[str | None, _Shared]" = {}  # replaced and never changed, so that threads may read it
_adding = allocate_lock()


class _Shared(Logger):
    _own_level: bool
    _own_sinks = True  # the root's are. `get` says otherwise for the rest

    @Logger.level.setter  # type: ignore[attr-defined, untyped-decorator]
    def level(self, level: "int | str") -> None:
        self._level = level_number(level)
        self._own_level = True
        self._lead()

    def _set_sinks(self, sinks: "list[tuple[object, int]]") -> None:
        self._own_sinks = False  # so the first replaces them all
        for sink, level in sinks:
            self.add_sink(sink, level)

    def _connect(self, sink: object, level: int, replace: bool) -> None:
        replace = replace or not self._own_sinks
        Logger._connect(self, sink, level, replace)
        self._own_sinks = True
        if replace:
            self._added: "list[tuple[object, int]]" = []  # each sink with its level, for the `logging` front
        self._added.append((sink, level))
        self._lead()

    def _lead(self) -> None:
        """If this is the root, pass its level and sinks on to the loggers that have none of their own."""
        if _loggers and self is _root:
            for log in _loggers.values():
                log._follow()

    def _follow(self) -> None:
        if not self._own_level:
            self._level = _root._level
        if not self._own_sinks:
            self._routes = _root._routes


def get(name: "str | None" = None) -> _Shared:
    global _loggers
    if not name or name == _root.name:
        return _root
    if name not in _loggers:
        log = _Shared(name, _root._level, timestamp=_root.timestamp)
        log._own_level = log._own_sinks = False
        log._follow()
        with _adding:  # with no jump, at which a soft interrupt could wait for it
            loggers = _loggers.copy()
            loggers.setdefault(name, log)
            _loggers = loggers
    return _loggers[name]


_root = _Shared("lite")
