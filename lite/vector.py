"""A growable sequence that allocates only when its capacity changes."""

from builtins import isinstance, len, min, slice  # A board finds a global many times sooner.

from lite._base.buffer_view import BufferView
from lite._base.compat import MICROPYTHON, Generic, T, const
from lite._base.elements import (
    INTEGERS,
    allocate,
    checked_index,
    checked_number,
    checked_size,
    refuse,
    set_typecode,
)
from lite._base.loops import copy, reverse

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator, Protocol, overload

    class _Readable(Protocol):
        def readinto(self, __buffer: Any) -> "int | None": ...


_FIRST_CAPACITY = const(4)
_TOO_MANY = const(1 << 28)  # MicroPython overflows, and crashes, when it works out the bytes for many more


class Vector(Generic[T]):
    """`Vector()`, `Vector(count)`, `Vector(count, value)` or `Vector(iterable)`.

    With one of `array`'s typecodes it stores packed numbers, otherwise objects. A copy of a Vector
    keeps its `typecode`. With a `limit` it allocates that many elements once, and never grows.
    """

    typecode: "str | None" = None
    limit: "int | None" = None
    _width = 0  # the bytes in a packed element; 0 for objects, which need no `_check`
    _check = checked_number  # returns what to store for a value, or raises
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
        self._bounds: "tuple[Any, Any] | None" = None  # with a typecode, the numbers that surely fit
        if typecode is None and isinstance(values, Vector):
            typecode = values.typecode
        if typecode is not None:
            set_typecode(self, typecode)
            if MICROPYTHON:  # It finds an attribute of the object much sooner than one of the class.
                self.push_back, self.append = self.push_back, self.append  # type: ignore[method-assign]
        if self._width:
            self._view = BufferView(self)
            # The first `_held` bytes of an element that `read_from` has not finished.
            self._partial = bytearray(self._width)
            self._held = 0
        self._data, self._raw = self._alloc(0)
        size = 0
        if isinstance(values, INTEGERS):
            size, values = values, ()
        if limit is None:
            self.reserve(size or _FIRST_CAPACITY)
        else:
            self.reserve(limit)
        self.limit = limit
        self.resize(size, value)
        Vector.extend(self, values)

    def _alloc(self, count: int) -> "tuple[Any, Any]":
        """A new `_data` and `_raw` of some capacity."""
        if self.typecode:
            return allocate(self, count)
        data = bytearray(count) if self._width else [None] * count
        return data, data

    def _grow(self, count: int) -> None:
        """Make room for `count` elements, doubling the capacity as often as it takes."""
        capacity = len(self._data)
        if count > capacity:
            while capacity < count:
                capacity = capacity * 2 or 1
            self.reserve(capacity if self.limit is None else count)

    def reserve(self, count: int) -> None:
        """Raise the capacity to `count`, if it is lower."""
        if checked_size(count) > len(self._data):
            if self.limit is not None or count >= _TOO_MANY:
                refuse(MemoryError, "past the limit", count)
            data, raw = self._alloc(count)
            raw[: len(self._raw)] = self._raw
            self._raw = raw
            self._data = data

    def resize(self, count: int, value: "T | None" = None) -> None:
        """Drop the elements past `count`, or add copies of `value`: by default 0, or None for objects."""
        if self._width:
            value = self._check(0 if value is None else value)
        count = checked_size(count)
        self._grow(count)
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

    # @micropython.native
    def push_back(self, value: T) -> None:
        """Add `value` at the end."""
        size = self._size
        bounds = self._bounds
        if bounds:
            low, high = bounds
            try:
                if low <= value <= high:
                    self._data[size] = value
                    self._size = size + 1
                    return
            except (TypeError, IndexError):  # not a number of this kind, or no room: see below
                pass
        if self._width:
            value = self._check(value)
        if size == len(self._data):
            self._grow(size + 1)
        self._data[size] = value
        self._size = size + 1

    append = push_back

    def try_push(self, value: T) -> bool:
        """Like `push_back`, but return whether there was room. For interrupt handlers."""
        if self._size == self.limit:
            return False
        try:
            self.push_back(value)
        except MemoryError:
            return False
        return True

    def pop_back(self) -> None:
        """Drop the last element. Unlike `pop`, it never allocates for a float."""
        self.erase(-1)

    def pop(self, index: int = -1) -> T:
        """Remove the element at `index`, and return it."""
        value: T = self._data[checked_index(index, self._size)]
        self.erase(index)
        return value

    def insert(self, index: int, value: T) -> None:
        """Put `value` before the element at `index`, which may also be `size()`."""
        index = checked_index(index, self._size, allow_end=True)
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
        size = self._size
        count = checked_size(count)
        index = checked_index(index, size, allow_end=count == 0)
        count = min(count, size - index)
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
        try:
            if not isinstance(values, Vector):
                for value in values:
                    self.push_back(value)
            else:
                count, width = values._size, self._width
                self._grow(size + count)
                if width and values._width and values.typecode == self.typecode:
                    copy(self._raw, size * width, values._raw, 0, count * width)
                    self._size = size + count
                else:
                    for index in range(count):  # An iterator would allocate.
                        self.push_back(values._data[index])
        except BaseException:  # Go back to the old storage, and clear what reached its spare slots.
            self._data = data
            self._raw = raw
            self._size = len(data)
            self.resize(size)
            raise

    def read_from(self, stream: "_Readable", count: "int | None" = None) -> int:
        """Add the packed elements that `stream` has, up to `count` and the capacity, and return how many.

        It calls `readinto` once. The bytes of an element that is not whole yet wait for the next call.
        """
        width = self._width
        if not width:
            raise TypeError("no typecode")
        room = len(self._data) - self._size
        if count is not None:
            room = min(room, checked_size(count))
        if not room:
            return 0
        start = self._size * width
        end = copy(self._raw, start, self._partial, 0, self._held)
        wanted = room * width - self._held  # bytes
        end += self._view.lend(Vector._fill, self._raw, end, wanted, stream)
        self._size = end // width
        self._held = copy(self._partial, 0, self._raw, self._size * width, end)
        return (end - start) // width

    def _fill(self, view: bytearray, stream: "_Readable", _: None) -> int:
        count = stream.readinto(view) or 0
        if not 0 <= count <= len(view):
            refuse(ValueError, "bad count", count)
        return count

    def _find(self, value: object, start: int) -> int:
        """The index of the first `value` at or after `start`, or -1."""
        for index in range(start, self._size):
            item = self._data[index]
            if item is value or item == value:
                return index
        return -1

    def _length_of(self, value: object) -> int:
        """How many elements a match of `value` covers."""
        return 1

    def __contains__(self, value: object) -> bool:
        return self._find(value, 0) >= 0

    def index(self, value: T) -> int:
        """The index of the first `value`. It is a ValueError if there is none."""
        index = self._find(value, 0)
        if index < 0:
            refuse(ValueError, "not found", value)
        return index

    def count(self, value: T) -> int:
        """How many times `value` occurs."""
        step = self._length_of(value) or 1
        count = 0
        index = self._find(value, 0)
        while index >= 0:
            count += 1
            index = self._find(value, index + step)
        return count

    def remove(self, value: T) -> None:
        """Remove the first `value`. It is a ValueError if there is none."""
        self.erase(self.index(value), self._length_of(value))

    def reverse(self) -> None:
        """Reverse the order, in place."""
        width = self._width
        data = self._raw
        if width:
            reverse(data, 0, self._size * width)
            for index in range(self._size):  # That reversed the bytes of each element too.
                reverse(data, index * width, (index + 1) * width)
        else:
            last = self._size - 1
            for index in range(self._size // 2):
                data[index], data[last - index] = data[last - index], data[index]

    def sort(self, key: "Callable[[T], Any] | None" = None, reverse: bool = False) -> None:
        """Sort as `list.sort` does. It works on a copy, so a comparison that fails changes nothing."""
        from lite._base.slices import refill

        refill(self, sorted(self, key=key, reverse=reverse))  # type: ignore[type-var, arg-type]

    def copy(self) -> "Vector[T]":
        """A copy with the same typecode, and no limit."""
        return Vector(self)

    if _TYPE_CHECKING:

        @overload
        def __getitem__(self, index: int) -> T: ...
        @overload
        def __getitem__(self, index: slice) -> "Vector[T]": ...

    def __getitem__(self, index: "Any") -> "Any":
        """The element at `index`, or a new container for a slice. A negative index counts from the end."""
        try:
            if 0 <= index < self._size:
                return self._data[index]
        except TypeError:  # a slice, or a mistake to be named
            pass
        return self._get(index)  # a method of its own, so that this frame stays off the heap

    def _get(self, index: "int | slice") -> "Any":
        if isinstance(index, slice):
            from lite._base.slices import get_slice

            return get_slice(self, index)
        return self._data[checked_index(index, self._size)]

    at = __getitem__

    # @micropython.native
    def __setitem__(self, index: "Any", value: "Any") -> None:
        bounds = self._bounds
        try:
            if 0 <= index < self._size:
                fits = bounds[0] <= value <= bounds[1] if bounds else not self._width
                if fits:
                    self._data[index] = value
                    return
        except TypeError:  # a slice, or a mistake to be named
            pass
        self._set(index, value)

    def _set(self, index: "int | slice", value: "Any") -> None:
        if isinstance(index, slice):
            from lite._base.slices import set_slice

            set_slice(self, index, value)
        else:
            self._data[checked_index(index, self._size)] = self._check(value) if self._width else value

    def __delitem__(self, index: "int | slice") -> None:
        if isinstance(index, slice):
            from lite._base.slices import delete_slice

            delete_slice(self, index)
        else:
            self.erase(index)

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
        if not isinstance(values, Vector) and not isinstance(values, list):
            return False
        if len(values) != self._size:
            return False
        for index in range(self._size):
            mine, other = self._data[index], values[index]
            if mine is not other and not mine == other:
                return False
        return True

    def __iadd__(self, values: "Iterable[T]") -> "Vector[T]":
        self.extend(values)
        return self

    def __add__(self, values: "Iterable[T]") -> "Vector[T]":
        return self.copy().__iadd__(values)

    def __repr__(self) -> str:
        option = ", typecode=%r" % self.typecode if self._width else ""
        return "Vector(%r%s)" % (list(self), option)


Vector._vector_class = Vector  # type: ignore[attr-defined]  # for slices, which do not import this module
