"""Growable UTF-8 text that is also a stream."""

from builtins import isinstance, len, min, type  # A board finds a global many times sooner.
from io import IOBase

from lite._base.ascii import BLANK, CONTINUATION, DELETE, RETURN, TAB
from lite._base.buffer_view import WHOLE
from lite._base.compat import MICROPYTHON, const
from lite._base.elements import INTEGERS, checked_int, checked_size, refuse
from lite._base.loops import copy
from lite._base.missing import MISSING
from lite._base.numerals import DECIMAL, LARGEST_BASE, LARGEST_EXPONENT, parse
from lite.vector import Vector

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, TypeVar, Union

    _Text = Union["String", str, bytes, bytearray, memoryview, None]
    _TextOrByte = Union[_Text, int]
    _Result = TypeVar("_Result")

_LAST_BYTE = const(0xFF)
_BELOW_ANY_DIGIT = const(-0x20000000)  # as `places`, to check a number and compute nothing

_VIEWS = bytes, bytearray  # these need no BufferView
_BUFFERS = str, bytes, bytearray, memoryview


def _skip_space(data: bytearray, at: int, end: int, step: int) -> int:
    """Move from `at` towards `end`, by `step`, past any ASCII white space. Return where that stops."""
    while at != end and (data[at] == BLANK or TAB <= data[at] <= RETURN):
        at += step
    return at


def _refuse_int(text: "_TextOrByte") -> "_Text":
    """Return `text`, unless it is an int. For the calls in which one is more likely a number than a byte."""
    if isinstance(text, INTEGERS):
        refuse(TypeError, "need text", text)
    return text


def _from_front(index: int, size: int) -> int:
    """Where a slice of `size` bytes would start: a negative `index` counts from the end."""
    return max(index + size, 0) if checked_int(index) < 0 else index


class String(IOBase, Vector):  # type: ignore[type-arg]
    """`String()`, `String(text)` or `String(count, ch)`: a Vector of UTF-8 bytes.

    Text is a str, a bytes-like, a String, or None for no text. Indexes and sizes count bytes.
    With a `limit` it allocates that many bytes once, and never grows.
    """

    _width = 1
    _data: bytearray

    # To the formatter, a String is a span: the str in `_data[_start:_size]`.
    _is_span = True
    _kind = str
    _start = 0

    def __init__(
        self, text: "_TextOrByte" = None, ch: "_TextOrByte" = None, limit: "int | None" = None
    ) -> None:
        Vector.__init__(self, limit=limit)
        self.truncated = False
        self.append(_refuse_int(text) if ch is None else text, ch)

    def _check(self, value: "int | str") -> int:
        is_str = isinstance(value, str)
        byte = ord(value) if is_str else checked_int(value)  # type: ignore[arg-type]
        if 0 <= byte <= (DELETE if is_str else _LAST_BYTE):
            return byte
        refuse(OverflowError, "not a byte", value)

    # @micropython.native
    def _with_bytes(
        self,
        callback: "Callable[[String, bytearray, Any, Any], _Result]",
        text: "Any",
        a: object = None,
        b: object = None,
    ) -> "_Result":
        """Return `callback(self, view, a, b)`, where `view` is the bytes of `text`, of whatever kind."""
        if type(text) in _VIEWS:
            return callback(self, text, a, b)
        count = WHOLE
        if isinstance(text, _BUFFERS):
            pass
        elif isinstance(text, String):
            text, count = text._data, text._size
        elif isinstance(text, INTEGERS):
            view = self._partial  # one spare byte: `read_from` never holds part of a String's element
            before = view[0]
            view[0] = self._check(text)
            try:
                return callback(self, view, a, b)
            finally:
                view[0] = before  # for a search that this one interrupted
        elif text is None:
            text = b""
        else:
            try:
                memoryview(text)
            except TypeError:
                refuse(TypeError, "need text", text)
        return self._view.lend(callback, text, 0, count, a, b)

    def write(self, text: "_Text") -> int:
        """Add the whole characters that fit the limit, and return how many bytes that was."""
        return self._with_bytes(String._write, _refuse_int(text))

    def _write(self, view: bytearray, _a: None, _b: None) -> int:
        count = len(view)
        if self.limit is not None and self._size + count > self.limit:
            self.truncated = True
            count = self.limit - self._size
            while count and view[count] >> 6 == CONTINUATION:
                count -= 1
        self._grow(self._size + count)
        self._size = copy(self._data, self._size, view, 0, count)
        return count

    def append(self, text: "_TextOrByte", ch: "_TextOrByte" = None) -> "String":  # type: ignore[override]
        """`append(text)` or `append(count, ch)`: add all of it or, past the limit, none. Returns self."""
        if ch is None:
            self._with_bytes(String._append, text, 1)
        else:
            self._with_bytes(String._append, ch, checked_size(text))
        return self

    def _append(self, view: bytearray, times: int, _: None) -> int:
        """Add `view` so many `times`, perhaps none, and return how many bytes each time took."""
        start, count = self._size, len(view)
        end = start + count * times
        if end > start:
            self._grow(end)
            copy(self._data, start, view, 0, count)
            if times > 1:
                copy(self._data, start + count, self._data, start, end - count)
            self._size = end
        return count

    def assign(self, text: "_TextOrByte", start: int = 0, count: int = -1) -> "String":
        """Replace the contents with up to `count` bytes (-1: all) of `text` from `start` on. Returns self."""
        self._with_bytes(String._assign, text, start, count)
        return self

    def _assign(self, view: bytearray, start: int, count: int) -> None:
        stop = len(view)
        start = min(_from_front(start, stop), stop)
        if 0 <= checked_int(count) < stop - start:
            stop = start + count
        self._grow(stop - start)
        self._size = copy(self._data, 0, view, start, stop)
        self.truncated = False

    extend = append  # type: ignore[assignment]
    length = Vector.__len__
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
        mark = False  # the first pass then tells how long the whole text is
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

    def c_str(self) -> bytes:
        """A copy of the text, as bytes."""
        return bytes(self.data())

    def substr(self, index: int = 0, count: int = -1) -> "String":
        """A new String of up to `count` bytes from `index` on (-1: all). Past the end it is empty."""
        return String().assign(self, index, count)

    copy = substr

    def trim(self) -> "String":
        """Drop ASCII white space at both ends. Returns self."""
        data = self._data
        stop = _skip_space(data, self._size - 1, -1, -1) + 1
        self._size = copy(data, 0, data, _skip_space(data, 0, stop, 1), stop)
        return self

    def find(self, text: "_TextOrByte", start: int = 0) -> int:
        """The index of the first `text` at or after `start`, or -1."""
        return self._with_bytes(String._search, text, start, False)

    _find = find  # type: ignore[assignment]

    def startswith(self, text: "_TextOrByte", start: int = 0) -> bool:
        """Whether `text` stands at `start`."""
        return self._with_bytes(String._search, text, start, True) >= 0

    def endswith(self, text: "_TextOrByte") -> bool:
        """Whether `text` stands at the end."""
        return self._with_bytes(String._search, text, MISSING, True) >= 0

    def _search(self, view: bytearray, start: int, anchored: bool) -> int:
        """The index of the first `view` at or after `start`, or -1.

        If `anchored`, it must be at `start`. A `start` of MISSING stands for the last place where it fits.
        """
        length = len(view)
        if start != 0:  # spares the common case two calls
            start = max(self._size - length, 0) if start is MISSING else _from_front(start, self._size)
        stop = start + length
        if stop > self._size:
            return -1
        if not length:  # which MicroPython does not find in an empty buffer
            return start
        return self._data.find(view, start, stop if anchored else self._size)

    def _length_of(self, text: object) -> int:
        return self._with_bytes(String._append, text, 0)

    def field(self, index: int, sep: "_TextOrByte" = ",", into: "String | None" = None) -> "String":
        """One part between separators, empty ones counted: in `into`, or else in a new String.

        A negative index counts from the end. A field that is not there is empty.
        """
        if into is None:
            into = String()
        elif not isinstance(into, String):
            refuse(TypeError, "need a String", into)
        if checked_int(index) < 0:
            index += self.count(sep) + 1
        self._with_bytes(String._field, sep, index, into)
        return into

    def _field(self, sep: bytearray, index: int, into: "String") -> None:
        if not sep:
            raise ValueError("empty separator")
        data, size = self._data, self._size
        start = 0
        stop = data.find(sep, 0, size)
        while index > 0 and stop >= 0:
            index -= 1
            start = stop + len(sep)
            stop = data.find(sep, start, size)
        if stop < 0:
            stop = size
        is_found = index == 0
        into._assign(data, start, stop - start if is_found else 0)

    def split(self, sep: "_TextOrByte" = ",", keep_empty: bool = False) -> "Vector[String]":
        """A Vector of the parts between separators, untrimmed. By default, empty ones are dropped."""
        parts = self.c_str().split(String().append(sep).c_str())
        return Vector(map(String, parts if keep_empty else filter(None, parts)))

    def _number(self, base: int, places: "int | None", default: "_Result") -> "int | _Result":
        data = self._data
        stop = _skip_space(data, self._size - 1, -1, -1) + 1
        value = parse(data, _skip_space(data, 0, stop, 1), stop, base, places)
        return default if value is None else value

    def to_int(self, base: int = 10, default: "_Result | None" = None) -> "int | _Result | None":
        """The integer in the text, or `default`."""
        if not 1 < checked_int(base) <= LARGEST_BASE:
            refuse(ValueError, "bad base", base)
        return self._number(base, None, default)

    def to_fixed(self, places: int, default: "_Result | None" = None) -> "int | _Result | None":
        """The decimal in the text, times 10**places and rounded half to even, or `default`."""
        if not -LARGEST_EXPONENT <= checked_int(places) <= LARGEST_EXPONENT:
            refuse(ValueError, "bad places", places)
        return self._number(DECIMAL, places, default)

    def to_float(self, default: "_Result | None" = None) -> "float | _Result | None":
        """The decimal number, `inf` or `nan` in the text, or `default`."""
        text = self.c_str().strip().lower()
        word = text[1:] if text[:1] in b"+-" else text
        # MicroPython's own `float` also takes the likes of "." and "1_".
        is_decimal = self._number(DECIMAL, _BELOW_ANY_DIGIT, None) is not None
        if not is_decimal and word not in b"inf infinity nan".split():
            return default
        return float(text)

    def compare(self, text: "_Text") -> int:
        """-1, 0 or 1 as this sorts before, with or after `text`, byte by byte."""
        return self._with_bytes(String._compare, _refuse_int(text))

    def _compare(self, view: bytearray, _a: None, _b: None) -> int:
        data = self._data
        difference = self._size - len(view)
        for index in range(min(self._size, len(view))):
            if data[index] != view[index]:
                difference = data[index] - view[index]
                break
        return 1 if difference > 0 else -1 if difference else 0

    def __eq__(self, text: object) -> bool:
        is_text = isinstance(text, _BUFFERS) or isinstance(text, String)
        return is_text and self._with_bytes(String._equals, text)

    def _equals(self, view: bytearray, _a: None, _b: None) -> bool:
        return len(view) == self._size and self._search(view, 0, anchored=True) == 0

    def __lt__(self, text: "_Text") -> bool:
        return self.compare(text) < 0

    def __le__(self, text: "_Text") -> bool:
        return self.compare(text) <= 0

    def __gt__(self, text: "_Text") -> bool:
        return self.compare(text) > 0

    def __ge__(self, text: "_Text") -> bool:
        return self.compare(text) >= 0

    def __radd__(self, text: "_Text") -> "String":
        return String().append(text).append(self)

    def __str__(self) -> str:
        return str(self.data(), "utf-8")

    def __repr__(self) -> str:
        return "String(%r)" % self.c_str()


def to_string(value: float) -> String:
    """A new String with an int as `%d`, or a float as `%f`."""
    return String().printf("%f" if isinstance(value, float) else "%d", value)
