"""The Logger for boards that are short of heap. It formats with the firmware's own `%`, on the heap.

One caller at a time has the *turn*, and only that one writes to the sinks. Another thread waits for it. A
call that cannot wait leaves its record in the queue: one that has interrupted the caller with the turn, or
one with the heap locked, as in a hard interrupt. Whoever has the turn next writes those records.

A board runs Ctrl-C and soft interrupts only at a jump. So where a step must not be split, a bool serves as
an index or a count in place of an `if`.
"""

import sys
from array import array
from builtins import len, min, type  # a global is found six times sooner than a built-in

from lite._base.compat import MICROPYTHON, const
from lite._base.config import LEVEL, LINE_SIZE, NO_THREADS
from lite._base.integers import as_int
from lite._base.levels import DEBUG, ERROR, INFO, LEVELS, TICKS_MASK, TRACE, WARNING, level_number
from lite._base.streams import reports_none

if MICROPYTHON:
    from micropython import heap_lock, heap_unlock, schedule
else:
    heap_lock = heap_unlock = int  # which gives 0, as for a heap that is not locked

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING or not MICROPYTHON:
    from lite._base.clock import ticks_ms
else:
    from time import ticks_ms  # alone, as each further global takes heap

if _TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Protocol

    class _Method(Protocol):
        def __call__(self, fmt: object, *values: object, rank: "int | None" = None) -> None: ...


_MIN_SIZE = const(8)
_MAX_SIZE = const(4096)
_SLOTS = const(8)  # of the queue. One is always free, so that a call can fill it before it knows of room
_ROUNDS = const(4)  # of serving the queue in one call: a sink that logs would go on for ever
_BREAK = const(100)  # jumps that the program gets before a delivery, once interrupts have filled the queue
_RETRY = const(1000)  # calls after which a callback that never ran, for lack of stack, is scheduled again
_PATIENCE = const(5000)  # ms without progress, after which a thread stops waiting for the turn
_LOSERS = const(4)  # loggers whose losses can await a report. Others report with their next line

# A record is a list or a tuple, which is smaller than an object. These are its indexes.
_LOG = const(0)
_LEVEL = const(1)
_TIME = const(2)
_RANK = const(3)
_FORMAT = const(4)
_VALUES = const(5)  # these end at the first `_MISSING`
_RECORD_SIZE = const(12)

# A route is a list too: a sink, its `_LEVEL`, and how many lost lines it has yet to be told of.
_SINK = const(0)
_LOST = const(2)

_CUT_SIZE = const(4)  # `...` and the newline
_BLANK = const(0x20)
_FIRST_PRINTABLE = const(0xA0)  # after 0xC2, a lower byte makes a control character
_CONTINUATION = const(2)  # the top two bits of a byte inside a UTF-8 character

_MISSING = object()  # the default of a value: `*values` would allocate

_queue: "list[list[Any]]" = [[_MISSING] * _RECORD_SIZE for _ in range(_SLOTS)]
_added = _served = 0  # how many records have entered the queue, and left it
_losers: "list[Logger | None]" = [None] * _LOSERS  # loggers whose losses are yet to be reported
_torn: "list[object]" = []  # streams that took part of their last line
_turn: "list[object]" = [None, None]  # the record whose caller has the turn, empty in a callback; and a spare
_schedule_in = 0  # calls until a callback is scheduled again: 0 once the last one has run


# Taking turns.

try:
    from machine import disable_irq, enable_irq  # on rp2 these keep the other core out too
except ImportError:
    disable_irq = enable_irq = int  # type: ignore[assignment]  # which stands for doing nothing

try:
    if NO_THREADS:
        raise ImportError
    import _thread
    from _thread import allocate_lock
except ImportError:

    def _take_turn(record: object) -> bool:
        _turn[_turn[0] is not None] = record
        return _turn[0] is record

else:
    import time

    _lock = getattr(_thread, "RLock", allocate_lock)()  # CPython's signal handlers may nest
    _threads = [0, 0]  # beside `_turn`
    _is_wanted = False  # whether a thread is waiting for the turn
    _stuck = None  # the record that a thread gave up on: nobody waits for it again

    if MICROPYTHON and disable_irq is int:  # the unix port, which has no GIL
        enable_irq = type(_lock).release  # a function in Python could find no stack

        def disable_irq() -> "Any":  # type: ignore[misc]
            _lock.acquire()
            return _lock

    def _pause() -> None:
        if MICROPYTHON:
            time.sleep_ms(1)
        else:
            time.sleep(0.001)

    def _take_turn(record: object) -> bool:
        """Wait for the turn. False if this thread has it already, or if the one that has is stuck."""
        global _is_wanted, _stuck
        if _is_wanted:  # step aside, or a thread that logs all the time would keep the others out
            _is_wanted = False
            _pause()
        thread = _thread.get_ident()
        holder = None
        served = since = 0
        while True:
            with _lock:
                is_taken = _turn[0] is not None
                _threads[is_taken] = thread
                _turn[is_taken] = record
            if not is_taken:
                return True
            if _turn[0] is not holder or _served != served:
                holder, served, since = _turn[0], _served, ticks_ms()
            if holder is not None:
                if holder is _stuck or _threads[0] == thread:
                    return False
                if (ticks_ms() - since) & TICKS_MASK > _PATIENCE:
                    _stuck = holder
                _is_wanted = True
                _pause()


# Making a line, from bytes: MicroPython would look for each new str among its interned ones. Each function
# is small, since a frame of over 11 words comes from the heap, slowly.

if not MICROPYTHON:

    def _encode(value: object) -> bytes:
        return str(value).encode("utf-8", "surrogatepass")


def _message(fmt: "Any", values: "tuple[object, ...]") -> "Any":
    """`fmt % values` as bytes, or `fmt` and a mark if that fails. With no values, it is not a format."""
    try:
        if type(fmt) is not bytes:
            fmt = str(fmt).encode() if MICROPYTHON else _encode(fmt)
        if not values:
            return fmt
        return fmt % values if MICROPYTHON else _encode(fmt.decode() % values)
    except Exception:
        return fmt + b"<failed>" if type(fmt) is bytes else b"<failed>"


def _cut(data: bytes, size: int) -> bytes:
    """The start of `data` and `...`, with room for a newline in `size` bytes."""
    end = size - _CUT_SIZE
    while end and data[end] >> 6 == _CONTINUATION:
        end -= 1
    return data[:end] + b"..."


def _is_printable(data: bytes) -> bool:
    """Whether `data` is UTF-8 with no line separator, and no control character other than DEL."""
    try:
        text = data.decode()
    except UnicodeError:
        return False
    at = 0
    while at := data.find(b"\xc2", at) + 1:
        if data[at] < _FIRST_PRINTABLE:
            return False
    return not (min(data) < _BLANK or "\u2028" in text or "\u2029" in text)


def _escaped(data: bytes, size: int) -> bytes:
    """`data` if all of it is printable, or else as `repr` shows it. It is cut some way past `size`."""
    if len(data) > size + _CUT_SIZE:
        data = _cut(data, size + _CUT_SIZE)
    # As signed bytes, what is not ASCII is negative, so one pass finds both that and the controls.
    if b"\x7f" in data or (data and min(array("b", data)) < _BLANK and not _is_printable(data)):
        return repr(data)[2:-1].encode()
    return data


def _prefix(record: "Sequence[Any]") -> bytes:
    """`[name][LEVEL][rank] `. The logger keeps one that has no rank."""
    log = record[_LOG]
    tags: "tuple[object, ...]" = log.name, LEVELS.get(record[_LEVEL], record[_LEVEL])
    if record[_RANK] is not None:
        tags += (record[_RANK],)
    prefix = _escaped(_message("[%s]" * len(tags) + " ", tags), log._size)
    if record[_RANK] is None:
        log._prefixes[record[_LEVEL]] = prefix
    return prefix


def _line(record: "tuple[Any, ...]") -> bytes:
    """`12.345 [name][LEVEL][rank] message` and a newline."""
    log = record[_LOG]
    end = _VALUES
    while record[end] is not _MISSING:
        end += 1
    line: bytes = _escaped(_message(record[_FORMAT], record[_VALUES:end]), log._size)
    line = ((record[_RANK] is None and log._prefixes.get(record[_LEVEL])) or _prefix(record)) + line
    if log.timestamp:
        line = b"%d.%03d " % divmod(record[_TIME] & TICKS_MASK, 1000) + line
    if len(line) >= log._size:
        line = _cut(line, log._size)
    return line + b"\n"


# Writing to the sinks, for the caller that has the turn.


def _put(sink: "Any", level: int, line: "Any") -> bool:
    """Hand a line to a sink, and return whether it took all."""
    try:
        if sink is None:
            sink = sys.stderr if level >= WARNING else sys.stdout
        elif hasattr(type(sink), "_put_small_line"):  # a RotatingFile
            return sink._put_small_line(level, line, not _turn[0])  # type: ignore[no-any-return]
        if _torn and sink in _torn:
            if sink.write(line[-1:]) == 0:
                return False
            _torn.remove(sink)
        count = sink.write(line)
        if not MICROPYTHON and (sink is sys.stdout or sink is sys.stderr):
            sink.flush()
        if type(count) is not int:
            return not reports_none(sink)
        if count >= len(line):
            return True
        if count:
            _torn.append(sink)
    except TypeError:  # a text stream
        return type(line) is bytes and _put(sink, level, line.decode())
    except Exception:
        pass
    return False


def _tell(route: "list[Any]") -> None:
    """Tell a sink how many lines it has missed."""
    if _put(route[_SINK], WARNING, b"[lite][WARNING] %d records dropped\n" % route[_LOST]):
        route[_LOST] = 0


def _write(record: "tuple[Any, ...]") -> None:
    line = _line(record)
    for route in record[_LOG]._routes:
        if route[_LOST]:
            _tell(route)
        if record[_LEVEL] >= route[_LEVEL] and not _put(route[_SINK], record[_LEVEL], line):
            route[_LOST] += 1
            record[_LOG]._lost += 1


def _serve() -> None:
    """Write the records that wait now. Then report those that never got as far as the sinks."""
    global _served
    immutable = int, str, float, bytes, bool, type(None), object
    end = _added
    while _served != end:
        record = _queue[_served % _SLOTS]
        for at in range(_RANK, _RECORD_SIZE):
            if type(record[at]) not in immutable:  # so it may have changed since the call
                record[at] = "<not copied>"
        try:
            _write(tuple(record))
        except Exception:  # no heap or no stack
            record[_LOG]._skipped += 1
            _losers[-1] = record[_LOG]
        _served = (_served + 1) & TICKS_MASK
    for place in range(_LOSERS):
        if log := _losers[place]:
            _losers[place] = None
            state = disable_irq()
            count, log._skipped = log._skipped, 0
            log._lost += count
            enable_irq(state)
            for route in log._routes:
                route[_LOST] += count
                if count:
                    _tell(route)


def _deliver(record: "Any") -> bool:
    """Write what waits, and then `record` unless it is empty. False if there is no turn to be had."""
    try:
        if not _take_turn(record):
            return False
        if not record:
            _serve()
        else:
            if record[_LOG]._skipped:
                _losers[-1] = record[_LOG]
                _serve()
            elif _added != _served:
                _serve()
            _write(record)
        _turn[0] = None
        return True
    except:  # not `finally`, since on a PC Ctrl-C can strike at the release too
        _turn[_turn[0] is not record] = None
        raise


def _catch_up(jumps: int) -> None:
    """The scheduled callback. It serves the queue once the program has made `jumps` more.

    Each branch returns, since Ctrl-C could strike at the jump out of the `try`.
    """
    global _schedule_in
    _schedule_in = 0
    try:
        if jumps:
            return _wake(jumps - 1)
        heap_lock()
        if not heap_unlock():
            _deliver([])
            return None
        try:
            heap_unlock()  # the program's own lock, as no callback runs in a hard interrupt
            return _catch_up(0)
        finally:
            heap_lock()
    except KeyboardInterrupt:  # which the scheduler would only print
        from lite.log._terminal import press_ctrl_c

        return press_ctrl_c()


def _wake(jumps: int) -> None:
    """Schedule `_catch_up`, unless it is on its way."""
    global _schedule_in
    try:
        if _schedule_in:
            _schedule_in -= 1
        else:
            _schedule_in = _RETRY
            schedule(_catch_up, jumps)
    except RuntimeError:  # the scheduler is full
        _schedule_in = 0


def _level_method(level: int) -> "_Method":
    # `_at` is a default and not a captured variable: calling a closure with this many arguments allocates.
    def method(
        self: "Logger",
        fmt: object,
        a: object = _MISSING,
        b: object = _MISSING,
        c: object = _MISSING,
        d: object = _MISSING,
        e: object = _MISSING,
        f: object = _MISSING,
        *rest: object,
        rank: "int | None" = None,
        _at: int = level,
    ) -> None:
        """Log `fmt % values` at the level of this method's name. With no values, `fmt` is not a format."""
        global _added
        if _at < self._level or (rank and self.first_rank_only):
            return
        try:
            heap_lock()
            is_locked = heap_unlock()
            if not is_locked:
                if MICROPYTHON and type(fmt) is str:
                    fmt = fmt.encode()  # first: a small object speeds the heap's search for larger ones
                record: "Any" = self, _at, ticks_ms(), rank, fmt, a, b, c, d, e, f, _MISSING
                if rest:
                    record = record[:-1] + rest + (_MISSING,)
                if _deliver(record):
                    rounds = _ROUNDS
                    while _added != _served and rounds:
                        _deliver([])
                        rounds -= 1
                    return
                values = tuple([value for value in record[_VALUES:] if value is not _MISSING])
                fmt, a = _message(fmt, values), _MISSING

            state = disable_irq()
            has_room = (_added - _served) & TICKS_MASK < _SLOTS - 1
            record = _queue[_added % _SLOTS]
            record[_LOG], record[_LEVEL], record[_TIME] = self, _at, ticks_ms()
            record[_RANK], record[_FORMAT], record[_VALUES] = rank, fmt, a
            record[_VALUES + 1], record[_VALUES + 2], record[_VALUES + 3] = b, c, d
            record[_VALUES + 4], record[_VALUES + 5] = e, f
            _added = (_added + has_room) & TICKS_MASK
            self._skipped += not has_room
            enable_irq(state)

            if not has_room and self not in _losers and None in _losers:
                _losers[_losers.index(None)] = self
            if is_locked:
                _wake(0 if has_room else _BREAK)
        except Exception:  # no heap or no stack
            self._skipped += 1

    return method  # type: ignore[return-value]


class Logger:
    """A named source of lines such as `[app][INFO] step 7 took 1.50 ms`.

    `sink` is a stream, a RotatingFile, or None for the console. A line is cut at `size` bytes.
    `timestamp` starts each with the seconds since boot.
    """

    _routes: "tuple[list[Any], ...]"

    def __init__(
        self,
        name: str,
        level: "int | str | None" = None,
        sink: object = None,
        size: int = LINE_SIZE,
        timestamp: bool = False,
    ) -> None:
        self._size = as_int(size, "size")
        if not _MIN_SIZE <= size <= _MAX_SIZE:
            raise ValueError("size must be 8 to 4096")
        self.name = name
        self.timestamp = timestamp
        self.first_rank_only = False
        self._level = LEVEL if level is None else level_number(level)
        self._prefixes: "dict[int, bytes]" = {}
        self._lost = 0  # changed only with the turn
        self._skipped = 0  # records that reached no sink, until that is reported
        self.set_sink(sink)

    trace = _level_method(TRACE)
    debug = _level_method(DEBUG)
    info = _level_method(INFO)
    warning = _level_method(WARNING)
    error = _level_method(ERROR)

    def log(
        self,
        level: "int | str",
        fmt: object,
        a: object = _MISSING,
        b: object = _MISSING,
        c: object = _MISSING,
        d: object = _MISSING,
        e: object = _MISSING,
        f: object = _MISSING,
        *rest: object,
        rank: "int | None" = None,
    ) -> None:
        """Log `fmt % values` at any level. One that is no number or name counts as ERROR."""
        try:
            level = level_number(level) if type(level) is str and level.isalpha() else int(level)
        except Exception:
            level = ERROR
        method: "Any" = Logger.error
        try:
            if rest:
                method(self, fmt, a, b, c, d, e, f, *rest, rank=rank, _at=level)
            else:  # `*` would allocate
                method(self, fmt, a, b, c, d, e, f, rank=rank, _at=level)
        except Exception:  # no stack
            self._skipped += 1

    def exception(
        self, error: "Any", a: "Any" = _MISSING, b: object = _MISSING, *rest: object, level: int = ERROR
    ) -> None:
        """`exception(error, level)`: log the traceback, a record to a line. The last is `Type: message`.

        `exception(fmt, *values)`: log that, and then the traceback of the exception among the values.
        """
        try:
            if isinstance(error, BaseException):
                if a is not _MISSING:
                    level = a
            elif type(a) is int and b is _MISSING and not (type(error) is str and "%" in error):
                self.log(a, error)  # `a` is no value, but the level
            elif rest:
                self.log(level, error, a, b, *rest)
            else:
                self.log(level, error, a, b)
            for error in (error, a, b) + rest:  # noqa: B020
                if isinstance(error, BaseException):
                    from io import StringIO

                    text = StringIO()
                    if MICROPYTHON:
                        sys.print_exception(error, text)
                    else:
                        from traceback import print_exception  # type: ignore[import-not-found]

                        print_exception(None, error, error.__traceback__, file=text)
                    for line in text.getvalue().split("\n")[:-1]:
                        self.log(level, line)
                    return
        except Exception:  # no heap
            if isinstance(error, BaseException):
                self.log(level, type(error).__name__)

    def enabled(self, level: "int | str") -> bool:
        """Whether records at `level` pass this logger's own level."""
        return level_number(level) >= self._level

    @property
    def level(self) -> int:
        """The lowest level that is logged. Assign a number or a name to change it silently."""
        return self._level

    @level.setter
    def level(self, level: "int | str") -> None:
        self._level = level_number(level)

    def set_level(self, level: "int | str") -> None:
        """Change the level, and say so at INFO."""
        self.level = level
        self.info("level set to %s", LEVELS.get(self._level, self._level))

    @property
    def dropped(self) -> int:
        """How many lines a sink refused, or found no room to wait for it."""
        return self._lost + self._skipped

    def set_sink(self, sink: object) -> None:
        """Send records to `sink` alone."""
        self._connect(sink, TRACE, True)

    def add_sink(self, sink: object, level: "int | str" = TRACE) -> None:
        """Send records at `level` and above to `sink` too."""
        self._connect(sink, level_number(level), False)

    def _connect(self, sink: object, level: int, replace: bool) -> None:
        if not (sink is None or hasattr(sink, "write")):
            raise TypeError("sink needs a write method")
        self._routes = (() if replace else self._routes) + ([sink, level, 0],)


del _level_method  # which frees its heap
