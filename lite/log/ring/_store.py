"""The byte loops that keep records in a ring's buffer. Callers vouch for every index.

Records lie back to back, oldest to newest, and never straddle the end of the buffer: what is left there
is filled with zeros. The buffer holds nothing else, so after a reset there is no index to trust.

`state` holds the numbers below. Each change to it is a run of assignments with no jump
between them, where KeyboardInterrupt cannot strike.
"""

# emit: viper

from lite._base.compat import const, ptr8, ptr32

START = const(0)  # of the oldest record
END = const(1)  # of the newest
COUNT = const(2)
NUMBER = const(3)  # the next record's sequence number less the records never stored, modulo 2**30
EVICTED = const(4)  # records that made way, modulo 2**30
_ROOM = const(5)  # the buffer's size
_KEEP = const(6)  # 1 if old records do not make way for new

MAGIC = const(0xB1)
MASK = const((1 << 30) - 1)


def make_way(state: ptr32, buffer: ptr8, size: int) -> int:
    """Free `size` bytes at `state[END]`, which may move. Return that offset, or -1 if there is no room.

    `size` is at most the buffer's. A `size` of 0 removes the oldest record.
    """
    room = state[_ROOM]
    end = state[END]
    wrap = end + size > room
    while state[COUNT]:
        start = state[START]
        if size:
            if not ((end <= start and start < end + size) or (wrap and start < size)):
                break
            if state[_KEEP]:
                return -1
        at = start + (buffer[start + 2] | buffer[start + 3] << 8)
        # Once round at most, even if someone else has emptied the buffer.
        while state[COUNT] > 1 and at != start and (at >= room or not buffer[at]):
            at = 0 if at >= room else at + 1
        evicted = 1 if size else 0
        buffer[start] = 0
        state[START] = at
        state[COUNT] -= 1
        state[EVICTED] = state[EVICTED] + evicted & MASK
        if not size:
            break
    if wrap:
        while end < room:
            buffer[end] = 0
            end += 1
        state[END] = end = 0
    if not state[COUNT]:
        state[START] = end
    return end


def append(state: ptr32, out: ptr8, start: int, record: ptr8, size: int) -> None:
    """Copy `record` to `out[start:]`, and add the magic, size and checksum of the record at `state[END]`.

    The checksum is Fletcher's pair of 16-bit sums over the bytes from 8 on. The first sum starts from
    0x6C69 + offset + byte 1, and the second from the size. With the offset in it, a record that was
    logged as data, and so lies elsewhere, is never taken for one.
    """
    low = 0x6C69 + (state[END] & 0xFFFF) + record[1]
    high = size
    i = 8
    while i < size:
        byte = record[i]
        out[start + i] = byte
        low += byte
        high = high + low & 0xFFFF
        i += 1
    out[start + 7] = high >> 8
    out[start + 6] = high & 255
    out[start + 5] = low >> 8 & 255
    out[start + 4] = low & 255
    out[start + 3] = size >> 8
    out[start + 2] = size & 255
    out[start + 1] = record[1]
    out[start] = MAGIC
    state[END] += size
    state[COUNT] += 1
    state[NUMBER] = state[NUMBER] + 1 | ~MASK  # negative, so that a sum with it is still a small int
