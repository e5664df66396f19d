"""Keep the values of a record that waits from changing, with no heap if need be."""

from builtins import bytes, float, int, str, type  # a global is found many times sooner than a built-in
from io import BytesIO
from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.missing import MISSING
from lite._base.printf.printer import kind_of
from lite.log._mutex import disable_irq, enable_irq, heap_is_locked
from lite.log._record import COPIES, FORMAT, RANK, REST, TRACEBACK, VALUES

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._channel import Channel
    from lite.log._record import Record

COPY_COUNT = const(4)  # for each channel
_COPY_SIZE = const(80)
_COPY_LAYOUT = const("80s")
_NOT_COPIED = const("<not copied>")

# The firmware has one exception object for when there is no heap, and overwrites it at each use.
_reused_error: object = MISSING
if MICROPYTHON:
    from micropython import heap_lock, heap_unlock

    heap_lock()
    _reused_error = OSError()
    heap_unlock()
    _error_text = BytesIO(_COPY_SIZE)


class Span:
    """A str, bytes or float (`_kind`) that lies in `_data[_start:_size]`, as the formatter takes it."""

    _is_span = True

    def __init__(self, size: int) -> None:
        self._kind: type = str
        self._data = bytearray(size)
        self._start = self._size = 0


def new_copies() -> "dict[int, Span]":
    """Each under its bit."""
    return {1 << index: Span(_COPY_SIZE) for index in range(COPY_COUNT)}


def _take_copy(channel: "Channel", record: "Record") -> "Span | None":
    state = disable_irq()
    bit = channel.free_copies & -channel.free_copies  # the lowest, or 0
    channel.free_copies -= bit
    record[COPIES] += bit
    enable_irq(state)
    return channel.copies.get(bit)


def _copy_text(copy: "Span | None", value: "Any") -> object:
    """A buffer or a String in `copy` if it fits, or else on the heap if it may, or else cut."""
    is_string = hasattr(value, "_is_span")
    size = value._size if is_string else len(value)
    if not (MICROPYTHON and copy is not None and (size <= _COPY_SIZE or heap_is_locked())):
        return str(value) if is_string else bytes(value)
    pack_into(_COPY_LAYOUT, copy._data, 0, value._data if is_string else value)
    if size > _COPY_SIZE:
        size = _COPY_SIZE
        pack_into("3s", copy._data, _COPY_SIZE - 3, "...")
    copy._kind = str if is_string else bytes
    copy._size = size
    return copy


def _copy_error(copy: "Span | None", error: object) -> object:
    """The reused exception as `Type: message`."""
    if copy is None:
        return type(error).__name__
    _error_text.seek(0)
    print(type(error).__name__, error, sep=": ", end="", file=_error_text)
    copy._kind = str
    copy._size = min(_error_text.tell(), _COPY_SIZE)
    _error_text.seek(0)
    _error_text.readinto(copy._data)
    return copy


def _cannot_change(value: "Any") -> bool:
    kind = type(value)
    if kind is tuple:
        for item in value:
            if not _cannot_change(item):
                return False
        return True
    if isinstance(value, BaseException):
        return value is not _reused_error
    return kind is int or kind is str or kind is float or kind is bytes or kind is bool or value is None


def _snapshot(channel: "Channel", record: "Record", value: object) -> object:
    """`value` if it cannot change. Else a copy, its text if there is a heap, or a mark."""
    if value is TRACEBACK or _cannot_change(value):
        return value
    try:
        if value is _reused_error:
            return _copy_error(_take_copy(channel, record), value)
        if kind_of(value) is bytes or hasattr(type(value), "_is_span"):
            return _copy_text(_take_copy(channel, record), value)
        if not heap_is_locked():
            return str(value)
    except Exception:
        pass
    return _NOT_COPIED


def freeze(channel: "Channel", record: "Record") -> None:
    """Leave nothing in `record` that could change while it waits."""
    at = FORMAT
    while (value := record[at]) is not MISSING:
        kind = type(value)
        if not (kind is int or kind is str or kind is float or kind is bytes):
            record[at] = _snapshot(channel, record, value)
        at += 1
    if record[RANK] is not None or record[REST] or record[FORMAT] is TRACEBACK:
        _freeze_the_rest(channel, record)


def _freeze_the_rest(channel: "Channel", record: "Record") -> None:
    record[RANK] = _snapshot(channel, record, record[RANK])
    if record[REST]:  # so there is a heap
        rest = record[REST] = list(record[REST])
        for at in range(len(rest)):
            rest[at] = _snapshot(channel, record, rest[at])
    if record[FORMAT] is TRACEBACK and not isinstance(record[VALUES], BaseException):  # only its text is left
        record[FORMAT], record[VALUES] = record[VALUES], MISSING
