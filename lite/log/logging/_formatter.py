"""Records, and their layout as text."""

import io
import sys
import time
from builtins import bytearray, dict, divmod, getattr, isinstance, len, str, tuple  # found sooner as globals

from lite._base.ascii import BLANK, NEWLINE
from lite._base.clock import ticks_ms
from lite._base.compat import MICROPYTHON, const
from lite.log import Logger
from lite.log._parts import message_of, name_of
from lite.log._record import Line
from lite.log.logging._levels import NOTSET, getLevelName, names
from lite.log.logging._output import Output

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

    _ExcInfo = tuple[type[BaseException], BaseException, TracebackType | None]

_MS = const(1000)  # in a second
_NS_IN_MS = const(1000000)
_DATE_FORMAT = "%Y-%m-%d %H:%M:%S"

# Looked up once, as `_now` runs for every record.
_HAS_NS = hasattr(time, "time_ns")
_HAS_SECONDS = hasattr(time, "time")  # nRF has only ticks


def _now() -> "tuple[int, int]":
    """Seconds and milliseconds: since the epoch, or with no real-time clock since boot."""
    if _HAS_NS:
        return divmod(time.time_ns() // _NS_IN_MS, _MS)
    if _HAS_SECONDS:
        return int(time.time()), 0
    return divmod(ticks_ms(), _MS)


class LogRecord:
    """One log call. It has the attributes of micropython-lib's record, and some of CPython's."""

    exc_text = stack_info = None
    _failure: "Exception | None" = None  # why a handler could not emit it
    pathname: "str | int" = 0
    lineno = filename = module = funcName = 0  # MicroPython cannot tell who called

    # @micropython.native
    def __init__(
        self,
        name: str = "",
        level: int = NOTSET,
        pathname: str = "",
        lineno: int = 0,
        msg: object = "",
        args: "tuple[object, ...] | dict[str, object] | None" = (),
        exc_info: "_ExcInfo | None" = None,
    ) -> None:
        self.set(name, level, "")
        self.msg = msg
        self.exc_info = exc_info
        if pathname:
            self.pathname, self.lineno = pathname, lineno
        if args:
            self.args: object = args
            if isinstance(args, tuple) and len(args) == 1 and isinstance(args[0], dict):
                self.args = args[0] or args  # a mapping, for `%(key)s`
        self.getMessage()

    def set(self, name: str, level: int, message: str) -> None:
        """Make this a new record, of a message that needs no formatting."""
        self.name = name
        self.levelno = level
        self.levelname = names.get(level) or getLevelName(level)
        self.msg = message
        self.message = message
        self.args = ()
        self._made_of_msg: object = message  # the `msg` and `args` that `message` was formatted from
        self._made_of_args: object = self.args
        self.ct, self.msecs = _now()
        self.created = self.ct if MICROPYTHON else self.ct + self.msecs / _MS  # a single float is too coarse
        self.asctime: "str | None" = None

    def _add(self, fields: "dict[str, object]") -> None:
        for name in fields:
            setattr(self, name, fields[name])

    def getMessage(self) -> str:
        """`msg % args`. If formatting fails, both are shown as they are."""
        msg, args = self.msg, self.args
        if msg is not self._made_of_msg or args is not self._made_of_args:  # else keep a formatter's changes
            self._made_of_msg, self._made_of_args = msg, args
            try:
                self.message = str(msg) % args if args else str(msg)
            except (TypeError, ValueError, KeyError):
                self.message = "%s %% %r" % (msg, args)
        return self.message


def extra_fields(extra: "Any") -> "dict[str, object]":
    """A copy of a log call's `extra`, which may be any mapping. Anything else has no fields."""
    return {str(name): extra[name] for name in extra.keys()} if hasattr(extra, "keys") else {}


def _on_one_line(value: object) -> object:
    """`value`, escaped if its text has a control character, which could forge a log line."""
    data = str(value).encode()
    return repr(data)[2:-1] if data and min(data) < BLANK else value


def _fields_of(fmt: str) -> "dict[str, object]":
    """A dict whose keys are the names in the `%(name)s` fields of `fmt`."""
    return {part.split(")")[0]: 0 for part in fmt.split("%(")[1:]}


class Formatter:
    """Lays a record out by `fmt`, in which `%(name)s` is its attribute `name`, or 0 if it has none."""

    converter = getattr(time, "localtime", None)

    def __init__(self, fmt: "str | None" = None, datefmt: "str | None" = None, style: str = "%") -> None:
        if style != "%":
            raise ValueError("style must be '%'")
        self.fmt = fmt or "%(message)s"
        self.datefmt = datefmt or _DATE_FORMAT
        self._parsed = ""  # the `fmt` that `_fields` was parsed from
        self._fields: "dict[str, object]" = {}

    def usesTime(self) -> bool:
        """Whether the format has `asctime`."""
        return "%(asctime)" in self.fmt

    def formatTime(self, record: LogRecord, datefmt: "str | None" = None) -> str:
        """The record's time by `datefmt`. On firmware with no calendar, the uptime, such as `12.345`."""
        if isinstance(datefmt, LogRecord):  # micropython-lib's order
            record, datefmt = datefmt, record
        if not self.converter:
            return "%d.%03d" % (record.ct, record.msecs)
        from lite.log.logging._strftime import strftime

        return strftime(datefmt or _DATE_FORMAT, self.converter(int(record.created)))

    def formatException(self, exc_info: "_ExcInfo") -> str:
        """The traceback, with no newline at its end."""
        text = io.StringIO()
        if MICROPYTHON:
            sys.print_exception(exc_info[1], text)
        else:
            from traceback import print_exception  # type: ignore[import-not-found]

            print_exception(*exc_info, file=text)
        return str(text.getvalue()).rstrip("\n")

    # @micropython.native
    def format(self, record: LogRecord) -> str:
        """The record's line, and then its traceback if it has one."""
        fmt = self.fmt
        if fmt is not self._parsed:
            self._fields = _fields_of(fmt)
            self._parsed = fmt
        record.getMessage()
        if self.usesTime():
            # By keyword, since subclasses take these in CPython's order or in micropython-lib's.
            record.asctime = self.formatTime(record=record, datefmt=self.datefmt)
        fields = self._fields.copy()
        for name in self._fields:
            fields[name] = getattr(record, name, 0)
        text = fmt % fields
        if record.exc_info:
            text += ("" if text.endswith("\n") else "\n") + self.formatException(record.exc_info)
        return text


class _LoggerWithExtra(Logger):
    """A proxy for `log` in one call. It carries `extra` to the formatter, as the line's logger."""

    def __init__(self, log: Logger, extra: object) -> None:
        self._log = log
        self._levels = log._levels
        self.extra = extra_fields(extra)

    def __getattr__(self, name: str) -> object:
        return getattr(self._log, name)

    @property
    def _dropped(self) -> int:
        return self._log._dropped

    @_dropped.setter
    def _dropped(self, count: int) -> None:
        self._log._dropped = count


class FormattedOutput(Output):
    """An output that reformats lite's lines with its formatter."""

    # These are shared, which is safe because lite calls its sinks from one caller at a time.
    _record = LogRecord()
    _laid_out = Line(0)

    def with_extra(self, log: Logger, extra: object) -> Logger:
        return _LoggerWithExtra(log, extra)

    def _put_line(self, line: Line) -> bool:
        if self.formatter:
            try:
                record = self._record
                record.set(name_of(line), line.level, message_of(line))
                if type(line.log) is _LoggerWithExtra:
                    record = LogRecord(record.name, line.level, msg=record.message)  # for this line alone
                    record._add({name: _on_one_line(value) for name, value in line.log.extra.items()})
                data = bytearray(self.formatter.format(record), "utf-8")
                data.append(NEWLINE)  # each new str costs a search among the interned ones
                level, line = line.level, self._laid_out
                line.data, line.size, line.level = data, len(data), level
            except Exception:  # a bad format must not cost the record
                pass
        return Output._put_line(self, line)


CLASSES: "dict[str, type]" = {"Formatter": Formatter, "LogRecord": LogRecord}
