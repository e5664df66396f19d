"""Walk what is nested without recursion: a board's stack would not hold a deep model."""

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterable, Iterator, TypeVar, Union

    Leaf = TypeVar("Leaf")
    Nested = Iterable[Union[Leaf, "Nested[Leaf]"]]
    _Stack = tuple[Iterator[Union[Leaf, Nested[Leaf]]], Union["_Stack[Leaf]", None]]


def flatten(items: "Nested[Leaf]", leaves: "tuple[type[Leaf], ...]") -> "Iterator[Leaf]":
    """The items whose type is among `leaves`. Any other is an iterable of more, which take its place.

    So a generator yields another where it would `yield from` it, and resumes when that one has ended.
    """
    stack: "_Stack[Leaf] | None" = iter(items), None  # linked, since a list would need a large hole
    while stack:
        for item in stack[0]:
            if isinstance(item, leaves):
                yield item
            else:
                stack = iter(item), stack  # type: ignore[arg-type]  # mypy does not rule out a Leaf
                break
        else:
            stack = stack[1]
