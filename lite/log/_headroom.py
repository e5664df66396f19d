"""Heap set aside at import, so that a file can still be opened once a leak has taken the rest.

It is a list because clearing one frees its items at once, whatever stale pointers the stack holds, and
because it can grow back in place.
"""

import gc

from lite._base.compat import MICROPYTHON, const
from lite.log._anchor import clocks

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    _A = TypeVar("_A")
    _B = TypeVar("_B")

# A Pico's littlefs takes 1.1 kB for an open file, and a stale pointer to the last one can cost half of
# the headroom. Boards with small heaps open a file in 300 bytes. Both sizes are powers of two, because
# a list grows by doubling.
_WORDS = const(1024)
_FEWER_WORDS = const(256)
_SMALL_HEAP = const(110000)
_WORD_SIZE = const(4)
_EMERGENCY_BYTES = const(128)  # two frames of a traceback, and the message

if MICROPYTHON:
    import micropython

    _words = _WORDS if gc.mem_free() + gc.mem_alloc() > _SMALL_HEAP else _FEWER_WORDS
    _room = [None] * _words
    if hasattr(micropython, "alloc_emergency_exception_buf"):
        # Without it, an exception that finds the heap full has no traceback at all.
        micropython.alloc_emergency_exception_buf(_EMERGENCY_BYTES)


def _heap_is_short() -> bool:
    """Whether the heap lacks one free piece as large as the headroom."""
    # Check the total before allocating. With the heap full, a new MemoryError would overwrite the one that
    # is being logged.
    if gc.mem_free() < _words * _WORD_SIZE:
        return True
    try:
        ([None] * _words).clear()
    except MemoryError:  # there is room, but in small pieces
        return True
    return False


def _grow_back() -> None:
    """Set the headroom aside again, as far as the heap allows."""
    try:
        while len(_room) < _words:
            _room.append(None)
    except MemoryError:
        pass


def with_headroom(work: "Callable[[_A, _B], object]", first: "_A", second: "_B") -> bool:
    """Call `work(first, second)`, and free the headroom for it if the heap is short.

    Return False if the heap is locked, or if `work` still runs out of memory.
    """
    if MICROPYTHON:
        micropython.heap_lock()
        if micropython.heap_unlock():  # it was locked already
            return False
        if _heap_is_short():
            _room.clear()
    try:
        work(first, second)
        return True
    except MemoryError:
        return False
    finally:
        if MICROPYTHON and len(_room) < _words:  # take it back, before the leak takes that too
            # Collect here, not in `_grow_back`: its frame would cover `work`'s stale pointers to the file,
            # and the collector would take those for live ones.
            gc.collect()
            _grow_back()


def repeat_anchors(_first: object = None, _second: object = None) -> None:
    """Have each clock log the time. The arguments are those that `with_headroom` passes."""
    for name in clocks:
        clocks[name].repeat()
