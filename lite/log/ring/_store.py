"""The byte loops that keep records in a ring's buffer.

Records lie back to back, oldest to newest, and never straddle the end of the buffer: what is left there
is filled with zeros. The buffer holds no index that a reset could leave stale. Its contents are never
trusted: whatever bytes it holds, no access falls outside it.

`state` holds the numbers below. Each change to it is a run of assignments with no jump between them,
because a board raises Ctrl-C only at a jump. CPython can raise it anywhere, so the assignments are ordered
to keep COUNT from ever being too high.
"""

# emit: viper

from lite._base.compat import const, ptr8, ptr32

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from array import array

START = const(0)  # the offset of the oldest record
END = const(1)  # the offset just past the newest record
COUNT = const(2)  # of records. Damaged ones are counted until the ring is next empty
NUMBER = const(3)  # the next sequence number, modulo 2**30. A record that is never stored uses one too
DROPPED = const(4)  # records that were evicted, damaged or never stored, modulo 2**30
_ROOM = const(5)  # the buffer's size
_KEEP = const(6)  # 1 if old records are never evicted for new ones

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
    """The signed 31-bit int in the four bytes at `at`. It is always a small int, so it needs no heap."""
    high = ((data[at + 3] & 0x7F) ^ 0x40) - 0x40  # extend the sign
    return (high << 24) | (data[at + 2] << 16) | (data[at + 1] << 8) | data[at]


def size_at(buffer: ptr8, at: int, stop: int) -> int:
    """The size in the header at `at`, or 0 if that is no header or the record would pass `stop`."""
    if at + HEADER >= stop or buffer[at] != MAGIC:
        return 0
    size = buffer[at + _SIZE] | (buffer[at + _SIZE + 1] << 8)
    return size if size > HEADER and at + size <= stop else 0


def oldest_size(state: ptr32, buffer: bytearray) -> int:
    """The size of the oldest record, or 0 if its header is damaged."""
    start = state[START]
    return int(size_at(buffer, start, state[END] if state[END] > start else state[_ROOM]))


def remove(state: ptr32, buffer: ptr8, size: int, evicted: int) -> None:
    """Remove the oldest record, of `size` bytes, and add `evicted` to DROPPED.

    A `size` of 0 means that the record is damaged: skip to the next byte that may start a record.
    """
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
    if at >= end:  # the ring is empty, so any records still counted were damaged
        evicted += count
        count = 0
    elif not count:  # Ctrl-C came after a record was stored, and before it was counted
        count = 1
    if at >= room:
        at -= room
    buffer[start] = 0
    state[COUNT] = count
    state[START] = at
    state[DROPPED] = (state[DROPPED] + evicted) & MASK


def make_way(state: "array[int]", buffer: bytearray, size: int) -> int:
    """Evict old records until `size` bytes are free at END, which may wrap to 0. They must fit the buffer.

    Return END, or -1 if the ring is full and keeps its old records.
    """
    numbers: "array[int]" = ptr32(state)  # type: ignore[call-overload]
    room = numbers[_ROOM]
    end = numbers[END]
    wrap = end + size > room
    while numbers[COUNT]:
        start = numbers[START]
        if not ((end <= start and start < end + size) or (wrap and start < size)):
            break  # the new record will not overlap the oldest
        if numbers[_KEEP]:
            return -1
        remove(state, buffer, oldest_size(state, buffer), 1)  # one record is evicted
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
    """Copy a record except for its magic, and write its size and its checksum for `offset` in the ring.

    The checksum is Fletcher's pair of 16-bit sums. It includes the offset, so the bytes of a record that
    were logged as another's data are not mistaken for a record.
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
    """Give `record[:size]` its sequence number, and add it at END. Call `make_way` first."""
    write_int(record, SEQUENCE, state[NUMBER] & MASK)
    _copy(buffer, state[END], record, 0, size, state[END])
    ptr8(buffer)[state[END]] = MAGIC  # last, so that a reset never leaves a partial record
    state[NUMBER] = (state[NUMBER] + 1) | ~MASK  # negative, so that a sum with it is still a small int
    state[END] += size
    state[COUNT] += 1


def fetch(record: bytearray, buffer: bytearray, at: int, size: int) -> bool:
    """Copy the `size` bytes at `at` to `record`, and return whether their checksum is right."""
    _copy(record, 0, buffer, at, size, at)
    computed = ptr8(record)
    stored = ptr8(buffer)
    for i in range(_CHECKSUM, SEQUENCE):
        if computed[i] != stored[at + i]:
            return False
    return True
