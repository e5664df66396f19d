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
    return like.substr(0, 0) if hasattr(like, "substr") else like._vector_class(typecode=like.typecode)


def _add_part(new: "_Container", items: "_Container", start: int, stop: int) -> "_Container":
    """Add `items[start:stop]` to `new`, which is of the same kind."""
    size = new._size
    new_size = size + stop - start
    width = new._width or 1
    new._grow(new_size)
    source = memoryview(items._raw) if new._width else items._raw
    new._raw[size * width : new_size * width] = source[start * width : stop * width]
    new._size = new_size
    return new


def _from_elements(like: "_Container", elements: "Iterable[object]") -> "_Container":
    """A new container of the same kind, filled one by one, because a String's `extend` takes only text."""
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
    indexes = range(items._size)[index]
    if indexes.step != 1:
        return _from_elements(items, map(items.at, indexes))
    return _add_part(_empty(items), items, indexes.start, indexes.start + len(indexes))


def set_slice(items: "_Container", index: slice, values: object) -> None:
    new = _empty(items)
    new.extend(values)
    indexes = range(items._size)[index]
    if indexes.step == 1:
        _replace(items, indexes.start, indexes.start + len(indexes), new)
    elif len(indexes) == len(new):
        whole = items.copy()
        for at, element in zip(indexes, new):
            whole[at] = element
        _replace(items, 0, items._size, whole)
    else:
        refuse(ValueError, "this slice needs %d values" % len(indexes), len(new))


def delete_slice(items: "_Container", index: slice) -> None:
    indexes = range(items._size)[index]
    if indexes.step == 1:
        items.erase(indexes.start, len(indexes))
    else:
        dropped = set(indexes)  # on MicroPython, `in` walks through a range
        refill(items, (element for at, element in enumerate(items) if at not in dropped))


def refill(items: "_Container", elements: "Iterable[object]") -> None:
    """Replace all the elements."""
    _replace(items, 0, items._size, _from_elements(items, elements))
