"""A Vector's slices. They allocate anyway, so this loads with the first one.

Each change builds what it needs on the side, and so either happens whole or not at all.
"""

from lite._base.compat import const
from lite._base.elements import refuse

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterable

    # A Vector or a String. Their modules import this one.
    _Container = Any


def _empty(like: "_Container") -> "_Container":
    """A new container of the same kind, with no limit."""
    return like.substr(0, 0) if hasattr(like, "substr") else like._plain(typecode=like.typecode)


def _add_part(new: "_Container", items: "_Container", start: int, stop: int) -> "_Container":
    """Add `items[start:stop]` to `new`, which is of the same kind."""
    size, width = new._size, new._width or 1
    new._grow(size + stop - start)
    source = memoryview(items._raw) if new._width else items._raw
    new._raw[size * width : (size + stop - start) * width] = source[start * width : stop * width]
    new._size = size + stop - start
    return new


def _gathered(like: "_Container", elements: "Iterable[object]") -> "_Container":
    """A new container of the same kind. A String's `extend` would want text."""
    new = _empty(like)
    for element in elements:
        new.push_back(element)
    return new


def _replace(items: "_Container", start: int, stop: int, new: "_Container") -> None:
    """Put `new`, which is used up, in place of the elements from `start` to `stop`."""
    _add_part(new, items, stop, items._size)
    items._grow(start + new._size)  # the last step that can fail
    items.resize(start)
    items.extend(new)


def get_slice(items: "_Container", index: slice) -> "_Container":
    places = range(items._size)[index]
    if places.step != 1:
        return _gathered(items, map(items.at, places))
    return _add_part(_empty(items), items, places.start, places.start + len(places))


def set_slice(items: "_Container", index: slice, values: object) -> None:
    new = _empty(items)
    new.extend(values)
    places = range(items._size)[index]
    if places.step == 1:
        _replace(items, places.start, places.start + len(places), new)
    elif len(places) == len(new):
        whole = items.copy()
        for at, element in zip(places, new):
            whole[at] = element
        _replace(items, 0, items._size, whole)
    else:
        refuse(ValueError, "this slice needs %d values" % len(places), len(new))


def delete_slice(items: "_Container", index: slice) -> None:
    places = range(items._size)[index]
    if places.step == 1:
        items.erase(places.start, len(places))
    else:
        dropped = set(places)  # on MicroPython, `in` walks through a range
        refill(items, (element for at, element in enumerate(items) if at not in dropped))


def refill(items: "_Container", elements: "Iterable[object]") -> None:
    """Replace all the elements."""
    _replace(items, 0, items._size, _gathered(items, elements))
