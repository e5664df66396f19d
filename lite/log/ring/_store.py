"""The byte loops that keep records in a ring's buffer.

Records lie back to back, oldest to newest, and never straddle the end of the buffer: what is left there
is filled with zeros. The buffer holds nothing else, so after a reset there is no index to trust. Nor is
the buffer trusted while the ring lives: no byte of it leads outside it.

`state` holds the numbers below. Each change to it is a run of assignments with no jump between them,
where a board cannot raise Ctrl-C. CPython can, so their order is such that COUNT is never too high.
"""

# emit: viper

from lite._base.compat import const, ptr8, ptr32

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from array import array

START = const(0)  # of the oldest record
END = const(1)  # of the newest
COUNT = const(2)  # of records. Those that were damaged stay in it until the ring is next empty
NUMBER = const(3)  # the next record's sequence number, modulo 2**30. One that is never stored uses a number
DROPPED = const(4)  # records that made way, were damaged or were never stored, modulo 2**30
_ROOM = const(5)  # the buffer's size
_KEEP = const(6)  # 1 if old records do not make way for new

MASK = const((1 << 30) - 1)

# The header of a record: see docs/formats.md.
MAGIC = const(0xB1)
TIMESTAMPED = const(1)
_SIZE = const(2)
_CHECKSUM = const(4)
SEQUENCE = const(8)
TIME = const(12)
HEADER = const(16)
_SEED = const(0x6C69)


def read_size(data: ptr8, at: int) -> int:
    """The number in the two bytes at `at`. `unpack_from` would allocate a tuple."""
    return data[at] | (data[at + 1] << 8)


def read_int(data: ptr8, at: int) -> int:
    """The int of 31 bits in the four bytes at `at`."""
    high = ((data[at + 3] & 0x7F) ^ 0x40) - 0x40
    return (high << 24) | (data[at + 2] << 16) | (data[at + 1] << 8) | data[at]


def size_at(buffer: ptr8, at: int, stop: int) -> int:
    """The size of the record that seems to lie in `buffer[at:stop]`, or 0 if none can."""
    if at + HEADER >= stop or buffer[at] != MAGIC:
        return 0
    size = buffer[at + _SIZE] | (buffer[at + _SIZE + 1] << 8)
    return size if size > HEADER and at + size <= stop else 0


def oldest_size(state: ptr32, buffer: bytearray) -> int:
    """The size of the oldest record, or 0 if that is plainly damaged."""
    start = state[START]
    return int(size_at(buffer, start, state[END] if state[END] > start else state[_ROOM]))


def remove(state: ptr32, buffer: ptr8, size: int, evicted: int) -> None:
    """Remove the oldest record, of `size` bytes. With 0, pass on from damage to what may be a record."""
    start = state[START]
    room = state[_ROOM]
    end = state[END]
    if end <= start:
        end += room
    at = start + (size if size else 1)
    while at < end and buffer[at if at < room else at - room] != MAGIC:
        at += 1
    count = state[COUNT]
    if size:
        count -= 1
    else:
        evicted = 0
    if at >= end:  # any that are still counted were damaged
        evicted += count
        count = 0
    elif not count:  # Ctrl-C kept one from being counted
        count = 1
    if at >= room:
        at -= room
    buffer[start] = 0
    state[COUNT] = count
    state[START] = at
    state[DROPPED] = (state[DROPPED] + evicted) & MASK


def make_way(state: "array[int]", buffer: bytearray, size: int) -> int:
    """Free `size` bytes, at most the buffer's, at END, which may move. Return END, or -1 if it is full."""
    numbers: "array[int]" = ptr32(state)  # type: ignore[call-overload]
    room = numbers[_ROOM]
    end = numbers[END]
    wrap = end + size > room
    while numbers[COUNT]:
        start = numbers[START]
        if not ((end <= start and start < end + size) or (wrap and start < size)):
            break
        if numbers[_KEEP]:
            return -1
        remove(state, buffer, oldest_size(state, buffer), 1)
    if wrap:
        tail = ptr8(buffer)
        while end < room:
            tail[end] = 0
            end += 1
        numbers[END] = end = 0
    if not numbers[COUNT]:
        numbers[START] = end
    return end


def _copy(out: ptr8, to: int, record: ptr8, at: int, size: int, offset: int) -> None:
    """Copy a record but for its magic, with the size and the checksum that it must have at `offset`.

    The checksum is Fletcher's pair of 16-bit sums. With the offset in it, a record that was logged as
    data, and so lies elsewhere, is never taken for one.
    """
    low = _SEED + (offset & 0xFFFF) + record[at + TIMESTAMPED]
    high = size
    shift = to - at
    i = at + SEQUENCE
    stop = at + size
    while i < stop:
        out[i + shift] = byte = record[i]
        low += byte
        high = (high + low) & 0xFFFF
        i += 1
    out[to + _CHECKSUM + 3] = high >> 8
    out[to + _CHECKSUM + 2] = high & 0xFF
    out[to + _CHECKSUM + 1] = (low >> 8) & 0xFF
    out[to + _CHECKSUM] = low & 0xFF
    out[to + _SIZE + 1] = size >> 8
    out[to + _SIZE] = size & 0xFF
    out[to + TIMESTAMPED] = record[at + TIMESTAMPED]


def write_int(out: ptr8, at: int, value: int) -> None:
    """Write the four bytes that `read_int` reads."""
    out[at] = value & 0xFF
    out[at + 1] = (value >> 8) & 0xFF
    out[at + 2] = (value >> 16) & 0xFF
    out[at + 3] = (value >> 24) & 0xFF


def append(state: ptr32, buffer: bytearray, record: bytearray, size: int) -> None:
    """Give `record[:size]` its number, and add it where `make_way` made way for it."""
    write_int(record, SEQUENCE, state[NUMBER] & MASK)
    _copy(buffer, state[END], record, 0, size, state[END])
    ptr8(buffer)[state[END]] = MAGIC  # last, so that a reset leaves no part of a record
    state[NUMBER] = (state[NUMBER] + 1) | ~MASK  # negative, so that a sum with it is still a small int
    state[END] += size
    state[COUNT] += 1


def fetch(record: bytearray, buffer: bytearray, at: int, size: int) -> bool:
    """Copy the `size` bytes at `at` to `record`, and return whether their checksum is right."""
    _copy(record, 0, buffer, at, size, at)
    right = ptr8(record)
    found = ptr8(buffer)
    for i in range(_CHECKSUM, SEQUENCE):
        if right[i] != found[at + i]:
            return False
    return True
