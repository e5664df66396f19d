"""Keep the values of a record that waits from changing, with no heap if need be."""

from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.missing import MISSING
from lite._base.printf.values import kind_of
from lite.log._mutex import disable_irq, enable_irq, heap_is_locked
from lite.log._record import COPIES, TRACEBACK

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._record import Record

FREE = const(0)  # in a pool, the sum of the bits of those that are free
COPY_SIZE = const(80)
_COPY_LAYOUT = const("80s")
_NOT_COPIED = const("<not copied>")

_IMMUTABLE = str, int, float, bytes, bool

# The firmware has one exception object for when there is no heap, and overwrites it at each use.
_reused_error: object = MISSING
if MICROPYTHON:
    from micropython import heap_lock, heap_unlock

    heap_lock()
    _reused_error = OSError()
    heap_unlock()


class Span:
    """A str, bytes or float (`_kind`) that lies in `_data[_start:_size]`, as the formatter takes it."""

    _is_span = True

    def __init__(self, data: "Any") -> None:
        self._kind: type = str
        self._data = data
        self._start = self._size = 0


def snapshot(value: "Any", pool: "dict[int, Any]", record: "Record") -> object:
    """`value` if it cannot change. Else a copy that `record` owns, its text on the heap, or a mark."""
    kind = type(value)
    if value is _reused_error:
        return kind.__name__
    if value is None or value is TRACEBACK or kind in _IMMUTABLE or isinstance(value, BaseException):
        return value
    is_string = hasattr(kind, "_is_span")
    kind = kind_of(value)
    if MICROPYTHON and (kind is bytes or is_string):
        state = disable_irq()
        bit = pool[FREE] & -pool[FREE]  # the lowest, or 0
        pool[FREE] -= bit
        record[COPIES] += bit
        enable_irq(state)
        size = value._size if is_string else len(value)
        if bit and (size <= COPY_SIZE or heap_is_locked()):
            copy = pool[bit]
            copy._kind, copy._size = kind, min(size, COPY_SIZE)
            pack_into(_COPY_LAYOUT, copy._data, 0, value._data if is_string else value)
            if size > COPY_SIZE:
                pack_into("3s", copy._data, COPY_SIZE - 3, b"...")
            return copy
    try:
        if not heap_is_locked():
            return bytes(value) if kind is bytes else str(value)
    except Exception:
        pass
    return _NOT_COPIED
