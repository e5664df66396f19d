"""A growable sequence that allocates only when its capacity changes."""

from lite._base.compat import Generic, T, const
from lite._base.loops import copy, reverse

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator


class Vector(Generic[T]):
    """`Vector()`, `Vector(count)`, `Vector(count, value)` or `Vector(iterable)`.

    With one of `array`'s typecodes it stores packed numbers, otherwise objects. A copy of a Vector
    keeps its `typecode`. With a `limit` it allocates that many elements once, and never grows.
    """

    typecode: "str | None" = None
    limit: "int | None" = None
    _width = 0  # the bytes in a packed element; 0 for objects, which need no `_check`
    _check: "Callable[[Any], Any]"  # returns what to store for a value, or raises
    _data: "Any"  # the storage, as long as the capacity: an array, or a list with None in its spare slots
    # An array's bytes, or the same list. Numbers move as bytes, since reading a float or a big int allocates.
    _raw: "Any"

    def __init__(
        self,
        values: "int | Iterable[T]" = 0,
        value: "T | None" = None,
        typecode: "str | None" = None,
        limit: "int | None" = None,
    ) -> None:
        self._size = 0
        if typecode is None and isinstance(values, Vector):
            typecode = values.typecode
        if typecode is not None:
            from lite._base.packed import packing

            self._width, _, _, self._check, self._alloc = packing(typecode)  # type: ignore[assignment]
            self.typecode = typecode
        self._data, self._raw = self._alloc(0)
        size: "Any" = 0
        if isinstance(values, int):
            size, values = values, b""  # type: ignore[assignment]
        self.reserve((size or 4) if limit is None else limit)
        self.limit = limit
        self.resize(size, value)
        self.extend(values)  # type: ignore[arg-type]

    def _alloc(self, count: int) -> "tuple[Any, Any]":
        """A new `_data` and `_raw` of some capacity. A typecode brings its own."""
        data = bytearray(count) if self._width else [None] * count
        return data, data

    def _index(self, index: int, end: bool = False) -> int:
        """Check `index`, and count it from the front. With `end`, it may be `size()`."""
        if index | 0 < 0:  # `| 0` refuses what is not an integer
            index += self._size
        if index < 0 or index >= self._size + end:
            raise IndexError("index out of range")
        return index

    def _grow(self, count: int) -> None:
        """Make room for `count` elements, doubling the capacity as often as it takes."""
        capacity = min(len(self._data), count)
        while capacity < count:
            capacity = capacity * 2 or 1
        self.reserve(capacity)

    def reserve(self, count: int) -> None:
        """Raise the capacity to `count`, if it is lower."""
        if count | 0 < 0:
            raise ValueError("negative size")
        if count > len(self._data):
            # MicroPython overflows, and crashes, when it works out the bytes for many more than 2**28.
            if self.limit is not None or count >> 28:
                raise MemoryError("past the limit")
            data, raw = self._alloc(count)
            raw[: len(self._raw)] = self._raw
            self._raw = raw
            self._data = data

    def resize(self, count: int, value: "T | None" = None) -> None:
        """Drop the elements past `count`, or add copies of `value`: by default 0, or None for objects."""
        if self._width:
            value = self._check(0 if value is None else value)
        self._grow(count | 0)
        data = self._data
        for index in range(self._size, count):
            data[index] = value
        if not self._width:
            for index in range(count, self._size):
                data[index] = None
        self._size = count

    def clear(self) -> None:
        """Drop every element, and keep the storage."""
        self.resize(0)

    def push_back(self, value: T) -> None:
        """Add `value` at the end."""
        if self._width:
            value = self._check(value)
        size = self._size
        if size == len(self._data):
            self._grow(size + 1)
        self._data[size] = value
        self._size = size + 1

    append = push_back

    def try_push(self, value: T) -> bool:
        """Like `push_back`, but return whether there was room. For interrupt handlers."""
        try:
            return self._size != self.limit and not self.push_back(value)  # type: ignore[func-returns-value]
        except MemoryError:
            return False

    def pop_back(self) -> None:
        """Drop the last element. Read it with `back()` first: returning a float would allocate."""
        self.erase(-1)

    def insert(self, index: int, value: T) -> None:
        """Put `value` before the element at `index`, which may also be `size()`."""
        index = self._index(index, True)
        size = self._size
        self.append(value)
        width = self._width
        data = self._raw
        if width:
            # Three reversals swap the old tail with what was appended, and need no spare room.
            index *= width
            size *= width
            end = self._size * width
            reverse(data, index, size)
            reverse(data, size, end)
            reverse(data, index, end)
        else:
            data.insert(index, data.pop(size))

    def erase(self, index: int, count: int = 1) -> None:
        """Remove `count` elements from `index` on, or as many as there are."""
        index = self._index(index, not count)
        size = self._size
        count = min(count, size - index)
        self.reserve(count)  # refuses a bad count
        self._size = size - count
        width = self._width
        data = self._raw
        if width:
            copy(data, index * width, data, (index + count) * width, size * width)
        else:
            while count:
                count -= 1
                data.pop(index)
                data.append(None)

    def extend(self, values: "Iterable[T]") -> None:
        """Add all of `values` at the end or, if anything fails, none."""
        size = self._size
        data = self._data
        raw = self._raw
        width = self._width
        try:
            if isinstance(values, Vector):
                count = values._size
                if width and values.typecode == self.typecode:
                    self._grow(size + count)
                    copy(self._raw, size * width, values._raw, 0, count * width)
                    self._size = size + count
                else:  # by index: an iterator allocates, and `values` may be this Vector
                    for index in range(count):
                        self.push_back(values[index])
            else:
                for value in values:
                    self.push_back(value)
        except BaseException:  # Go back to the old storage, and clear what reached its spare slots.
            self._data = data
            self._raw = raw
            self._size = len(data)
            self.resize(size)
            raise

    def __getitem__(self, index: int) -> T:
        """The element at `index`. A negative index counts from the end."""
        if index < 0 or index >= self._size:  # spares the common case a call
            index = self._index(index)
        return self._data[index]  # type: ignore[no-any-return]

    at = __getitem__

    def __setitem__(self, index: int, value: T) -> None:
        self._data[self._index(index)] = self._check(value) if self._width else value

    def front(self) -> T:
        """The first element."""
        return self[0]

    def back(self) -> T:
        """The last element."""
        return self[-1]

    def data(self) -> memoryview:
        """A writable view of packed elements, with no copy. It is stale once the capacity grows."""
        return memoryview(self._data)[: self._size]

    def __len__(self) -> int:
        """The number of elements."""
        return self._size

    size = __len__

    def capacity(self) -> int:
        """How many elements fit without allocating."""
        return len(self._data)

    def empty(self) -> bool:
        """Whether there are no elements."""
        return not self._size

    def __iter__(self) -> "Iterator[T]":
        index = 0
        while index < self._size:
            yield self._data[index]
            index += 1

    def __eq__(self, values: object) -> bool:
        return isinstance(values, (Vector, list)) and list(self) == list(values)

    def __iadd__(self, values: "Iterable[T]") -> "Vector[T]":
        self.extend(values)
        return self

    def __add__(self, values: "Iterable[T]") -> "Vector[T]":
        return type(self)(self).__iadd__(values)

    def __repr__(self) -> str:
        return "Vector(%r%s)" % (list(self), ", typecode=%r" % self.typecode if self._width else "")
