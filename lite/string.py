"""Growable UTF-8 text that is also a stream."""

from io import IOBase

from lite._base.compat import MICROPYTHON, const
from lite._base.loops import copy
from lite._base.missing import MISSING
from lite.vector import Vector

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Union

    _Text = Union["String", str, bytes, bytearray, memoryview, None]

_EMPTY: "Any" = memoryview(b"")


def _utf8(text: "_Text") -> bytes:
    """A copy of the text, as bytes."""
    if isinstance(text, str):
        return text.encode()
    return b"" if text is None else b"" + (text.data() if isinstance(text, String) else text)


class String(IOBase, Vector):  # type: ignore[type-arg]
    """`String()`, `String(text)` or `String(count, ch)`: a Vector of UTF-8 bytes.

    Text is a str, a bytes-like, a String, or None for no text. Indexes and sizes count bytes.
    With a `limit` it allocates that many bytes once, and never grows.
    """

    _width = 1
    _is_span, _kind, _start = True, str, 0  # with `_data` and `_size`, how the formatter knows text
    _times: int  # how many whole copies `append` wants from `write`; 0 at other times

    def __init__(self, text: "_Text | int" = None, ch: "_Text" = None, limit: "int | None" = None) -> None:
        Vector.__init__(self, limit=limit)
        self.truncated = False
        self.append(text, ch)

    def _check(self, value: "Any") -> "Any":
        if isinstance(value, str):
            value = ord(value)
            value += value & 0x80  # Only ASCII is one byte: push the rest out of range.
        if value >> 8:
            raise OverflowError("not a byte")
        return value

    def write(self, text: "Any") -> int:
        """Add the whole characters that fit the limit, and return how many bytes that was."""
        size = self._size
        try:  # MicroPython orders bytes only with other bytes, a str's included. Copy anything else.
            count = isinstance(text, String) or _EMPTY <= text
        except Exception:
            count = False
        if count and type(text) is str:
            # `encode` would allocate. `print` calls this method again, with a view of the same bytes.
            print(file=self, end=text)
            return self._size - size
        if not count or isinstance(text, str):
            text = _utf8(text)
        count = len(text)
        if isinstance(text, String):
            text = text._data
        end = size + count * (self._times or 1)
        if end > len(self._data):
            if self._times or self.limit is None:
                self._grow(end)
            else:
                self.truncated = True
                end = self.limit
                while end > size and text[end - size] >> 6 == 2:  # inside a character
                    end -= 1
                count = end - size
        data = self._data
        copy(data, size, text, 0, count)
        copy(data, size + count, data, size, end - count)  # the further copies, if any
        self._size = end
        return count

    def append(self, text: "Any", ch: "_Text" = None) -> "String":  # type: ignore[override]
        """`append(text)` or `append(count, ch)`: add all of it or, past the limit, none. Returns self."""
        if ch is None:
            text, ch = 1, text
        else:
            self._grow(min(text | 0, 0))  # refuses a bad count
        self._times = text
        try:
            if text:
                self.write(ch)
        finally:
            self._times = 0
        return self

    extend = append  # type: ignore[assignment]
    length = Vector.__len__
    c_str = _utf8
    if not MICROPYTHON:
        __iter__ = Vector.__iter__  # over bytes, where IOBase has lines

    def clear(self) -> None:
        """Drop the text, keep the storage, and reset `truncated`."""
        self._size = 0
        self.truncated = False

    def printf(
        self,
        fmt: "str | bytes | String",
        a: object = MISSING,  # named one by one, since a value in `rest` allocates
        b: object = MISSING,
        c: object = MISSING,
        d: object = MISSING,
        e: object = MISSING,
        f: object = MISSING,
        *rest: object,
    ) -> "String":
        """`printf(fmt, *values)`: add formatted text, which ends in `...` if cut at the limit. Returns self.

        The first call on any String loads the formatter, so call `String().printf("")` before an
        interrupt handler needs it.
        """
        import lite.fmt  # `from` would allocate a tuple at each call

        format_into = lite.fmt.format_into
        mark = False  # at first, to learn how long the whole text is
        while True:
            data, start = self._data, self._size
            if rest:
                end = format_into(data, fmt, a, b, c, d, e, f, *rest, start=start, mark=mark)
            else:
                end = format_into(data, fmt, a, b, c, d, e, f, start=start, mark=mark)
            if end <= len(data):
                self._size = end
                return self
            if self.limit is None:
                self._grow(end)
            else:
                self.truncated = mark = True

    def flush(self) -> None:
        """Do nothing: the text is already in memory."""

    def substr(self, index: int = 0, count: int = -1) -> "String":
        """A new String of up to `count` bytes from `index` on (-1: all). Past the end it is empty."""
        return String(self.data()[index:][: None if count < 0 else count])

    def find(self, text: "_Text", start: int = 0) -> int:
        """The index of the first `text` at or after `start`, or -1."""
        # MicroPython would find empty text past the end.
        return -1 if start and start > self._size else _utf8(self).find(_utf8(text), start)

    def split(self, sep: "_Text" = ",") -> "Vector[String]":
        """A Vector of the parts between separators. Empty parts are dropped, and none is trimmed."""
        return Vector(map(String, filter(None, _utf8(self).split(_utf8(sep)))))

    def compare(self, text: "_Text") -> int:
        """-1, 0 or 1 as this sorts before, with or after `text`, byte by byte."""
        mine = _utf8(self)
        other = _utf8(text)
        return (mine > other) - (mine < other)

    def __eq__(self, text: object) -> bool:
        return isinstance(text, (String, str, bytes, bytearray, memoryview)) and not self.compare(text)

    def __lt__(self, text: "_Text") -> bool:
        return self.compare(text) < 0

    def __le__(self, text: "_Text") -> bool:
        return self.compare(text) <= 0

    def __gt__(self, text: "_Text") -> bool:
        return self.compare(text) > 0

    def __ge__(self, text: "_Text") -> bool:
        return self.compare(text) >= 0

    def __contains__(self, text: "_Text") -> bool:
        return self.find(text) >= 0

    def __radd__(self, text: "_Text") -> "String":
        return String(text).append(self)

    def __str__(self) -> str:
        return str(self.data(), "utf-8")

    def __repr__(self) -> str:
        return "String(%r)" % _utf8(self)


def to_string(value: float) -> String:
    """A new String with an int as `%d`, or a float as `%f`."""
    return String().printf("%f" if isinstance(value, float) else "%d", value)
