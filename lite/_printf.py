"""`String.printf`, apart from String so that the formatter loads only when it is wanted."""

from lite._compat import const
from lite._missing import MISSING
from lite.fmt import format_into

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.string import String


def printf(
    self: "String",
    fmt: "str | bytes",
    a: object = MISSING,  # named one by one, since a value in `rest` allocates
    b: object = MISSING,
    c: object = MISSING,
    d: object = MISSING,
    e: object = MISSING,
    f: object = MISSING,
    *rest: object,
) -> "String":
    """Add formatted text, which ends in `...` if cut at the limit. Returns self."""
    mark = False  # at first, to learn how long the whole text is
    while True:
        if rest:
            end = format_into(self._data, fmt, a, b, c, d, e, f, *rest, start=self._size, mark=mark)
        else:
            end = format_into(self._data, fmt, a, b, c, d, e, f, start=self._size, mark=mark)
        if end <= len(self._data):
            self._size = end
            return self
        if self.limit is None:
            self._grow(end)
        else:
            self.truncated = mark = True
