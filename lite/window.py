"""The newest samples of a signal: what lies between a sensor's interrupt and a model's input.

The samples lie in a ring with more slots than the window has samples. `push` only ever writes the slot
after the newest, so what a reader copies stays intact until the spare slots are used up. The reader counts
the pushes that landed while it copied, and starts again if there were that many. Neither side takes a lock.
"""

from array import array
from builtins import max, min  # A board finds a global many times sooner, which keeps a copy short.
from io import BytesIO

from lite._base.compat import MICROPYTHON, const
from lite._base.elements import allocate, checked_index, checked_int, checked_number, refuse, set_typecode

if MICROPYTHON:
    from micropython import heap_lock, heap_unlock

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterator

_LAST_COUNT = const(0x3FFFFFFF)  # the largest int that needs no heap on a board, and a mask
_LARGEST_SIZE = const(1 << 26)  # MicroPython overflows when it works out the bytes for many more

# A copy takes a fixed time and then some for each sample, so the spare slots have the same two parts.
_LEAST_SPARE = const(16)
_SAMPLES_PER_SPARE = const(32)

_TYPECODE_AT = const(7)  # in `array('h', [...])`
_REPR_START = const(16)  # bytes of that which are kept


class Window:
    """The newest `size` numbers that were pushed, packed as `typecode`. It allocates here, and never again.

    One interrupt handler may `push` while the program reads.
    """

    # `set_typecode` sets these.
    typecode: str
    _width: int
    _bounds: "tuple[float, float]"

    def __init__(self, size: int, typecode: str = "h") -> None:
        if checked_int(size) < 1:
            refuse(ValueError, "size must be at least 1", size)
        if size > _LARGEST_SIZE:
            refuse(MemoryError, "past the limit", size)
        set_typecode(self, typecode)
        low, high = self._bounds
        self._size = size
        self._slots = size + _LEAST_SPARE + size // _SAMPLES_PER_SPARE
        self._data, self._raw = allocate(self, self._slots)
        self._push_state = self._data, low, high, self._slots  # one attribute is quicker to read than four
        self._head = 0  # the slot that the next sample goes to
        self._has_wrapped = False  # whether the head has passed the last slot since the last `clear`
        self.pushed = 0

        # A stream copies a part of one buffer to another in C, with no slice and so no heap.
        self._snapshot = BytesIO(size * self._width) if MICROPYTHON else BytesIO()
        if MICROPYTHON:
            self._repr = BytesIO(_REPR_START)
            self._letter = bytearray(1)
            # MicroPython finds an attribute of the object much sooner than one of the class.
            self.push = self.push  # type: ignore[method-assign]

    # @micropython.native
    def push(self, value: float) -> None:
        """Add a sample. Once the window is full, that drops the oldest."""
        data, low, high, slots = self._push_state
        head = self._head
        try:
            data[head] = value if low <= value <= high else checked_number(self, value)
        except TypeError:
            checked_number(self, value)  # raises it again, and names the cause
        head += 1
        if head == slots:
            head = 0
            self._has_wrapped = True
        self._head = head
        pushed = self.pushed
        self.pushed = pushed + 1 if pushed < _LAST_COUNT else 0

    def clear(self) -> None:
        """Drop every sample. `pushed` goes on counting."""
        self._head = 0  # first, so that a push in between cannot bring the old samples back
        self._has_wrapped = False

    def _count(self, head: int) -> int:
        """How many samples lie before `head`."""
        return self._size if self._has_wrapped or head > self._size else head

    def __len__(self) -> int:
        return self._count(self._head)

    def full(self) -> bool:
        """Whether there are `size` samples."""
        return len(self) == self._size

    def __getitem__(self, index: int) -> float:
        """The sample at `index`: 0 is the oldest, and -1 the newest."""
        head = self._head
        count = self._count(head)
        sample: float = self._data[head - count + checked_index(index, count)]  # below 0, it wraps round
        return sample

    def read_into(self, buffer: "Any") -> int:
        """Copy consecutive samples, oldest first, and return how many. A short `buffer` gets the newest.

        It is an array, a ulab array or a Vector, of the window's typecode. A Vector is resized to the count.
        """
        if not self._matches(buffer):
            refuse(TypeError, "need an array or Vector of the window's typecode", buffer)
        is_vector = hasattr(type(buffer), "push_back")
        if is_vector:
            if buffer.limit is None:
                buffer.reserve(self._size)
            target = buffer._data
        else:
            target = buffer
        room = target.size if hasattr(target, "dtype") else len(target)  # a matrix's `len` is its rows
        count = self._take_snapshot(room)
        self._deliver(target, count * self._width)
        if is_vector:
            buffer._size = count
        return count

    def _matches(self, buffer: "Any") -> bool:
        """Whether the elements of `buffer` are of this window's type."""
        if hasattr(buffer, "typecode"):  # a Vector, or CPython's array
            return bool(buffer.typecode == self.typecode)
        if hasattr(buffer, "dtype"):  # ulab's is the code of a letter, and NumPy's equals the letter
            return bool(buffer.dtype == ord(self.typecode) or buffer.dtype == self.typecode)
        if type(buffer) is bytearray:
            return self.typecode == "B"
        if MICROPYTHON and isinstance(buffer, array):
            return self._typecode_of(buffer) == ord(self.typecode)
        return False

    if MICROPYTHON:

        def _typecode_of(self, items: "array[Any]") -> int:
            """The code of the typecode of a board's array. It has no attribute for that, so print it."""
            self._repr.seek(0)
            heap_lock()  # so that the stream cannot grow, and printing stops when it is full
            try:
                print(items, file=self._repr)
            except MemoryError:
                pass
            finally:
                heap_unlock()
            self._repr.seek(_TYPECODE_AT)
            self._repr.readinto(self._letter)
            return self._letter[0]

    def _take_snapshot(self, room: int) -> int:
        """Put the newest samples in `_snapshot`, at most `room` of them, and return how many."""
        while True:
            before = self.pushed
            head = self._head
            count = min(self._count(head), room)
            self._snapshot.seek(0)
            oldest = head - count  # below 0, it counts from the last slot
            self._save(min(oldest, 0) + self._slots, self._slots)
            self._save(max(oldest, 0), head)
            # One slot is kept for a push that another core has begun and not yet counted.
            pushes = (self.pushed - before) & _LAST_COUNT
            if pushes < self._slots - self._size:
                return count

    def _save(self, start: int, stop: int) -> None:
        """Add the slots from `start` to `stop` to the snapshot."""
        width = self._width
        if MICROPYTHON:
            self._snapshot.write(self._raw, start * width, (stop - start) * width)
        else:
            self._snapshot.write(self._raw[start * width : stop * width])

    def _deliver(self, target: "Any", size: int) -> None:
        """Copy the first `size` bytes of the snapshot to `target`."""
        self._snapshot.seek(0)
        if MICROPYTHON:
            self._snapshot.readinto(target, size)
        elif size:
            self._snapshot.readinto(memoryview(target).cast("B")[:size])

    def _samples(self) -> "array[Any]":
        """A new array of the samples, in order."""
        count = self._take_snapshot(self._size)
        samples: "array[Any]" = allocate(self, count)[0]
        self._deliver(samples, count * self._width)
        return samples

    def __iter__(self) -> "Iterator[float]":
        return iter(self._samples())

    def __repr__(self) -> str:
        return "<Window %r of %d, typecode %r>" % (list(self), self._size, self.typecode)
