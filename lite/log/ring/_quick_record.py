"""A short cut in native code for the commonest ring records, as `_quick` is for lines."""

# emit: viper only

from struct import pack_into

from lite._base.compat import const, ptr8, ptr32
from lite.fmt._printer import FLOAT_FORMAT, FLOAT_SIZE
from lite.log._clock import ticks_ms
from lite.log._quick import NONE, OBJECTS
from lite.log.ring._record import FLOAT, HEADER, INT, TEXT
from lite.log.ring._record import NONE as NO_RANK
from lite.log.ring._store import NUMBER, append, make_way

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any as object  # viper's name for a Python object


def _put_real(record: object, start: object, value: object) -> object:
    pack_into(FLOAT_FORMAT, record, start, value)
    return FLOAT_SIZE


# A ring's `_kit` is these and then its own parts: a viper function that uses no global starts sooner.
TOOLS = OBJECTS, NONE, make_way, append, ticks_ms, _put_real


def submit_record(
    ring: object,
    log: object,
    level: object,
    rank: object,
    fmt: object,
    a: object,
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
    rest: object,
) -> None:
    """Knows ints of 31 bits, floats and ASCII text."""
    objects, none, free, store, ticks, put_real, owner, lanes, record, longest, state, lost, buffer = (
        ring._kit
    )
    type_of, length, integer, text, real, missing, lowest, highest = objects
    prefix = log._prefixes.get(level)
    if prefix and rank is none and not rest and owner.acquire(0):
        ready = ptr32(lanes)  # all four lanes at once
        end = int(longest)  # the buffer has room past this for a header, a name, or a tag and a number
        out = ptr8(record)
        out[1] = 1 if log.timestamp else 0
        number = int(ticks())
        out[12] = number
        out[13] = number >> 8
        out[14] = number >> 16
        out[15] = number >> 24 & 63
        out[HEADER] = int(level)
        src = ptr8(prefix)
        size = 0
        while src[size + 1] != 93:  # the name, up to its `]`
            out[HEADER + 4 + size] = src[size + 1]
            size += 1
        out[HEADER + 1] = TEXT
        out[HEADER + 2] = size
        out[HEADER + 3] = 0
        pos = HEADER + 5 + size
        out[pos - 1] = NO_RANK
        value = fmt
        index = 0
        while pos <= end and not ready[0]:
            if value is missing:
                at = int(free(state, buffer, pos))
                if at >= 0:
                    cells = ptr32(lost)
                    number = ptr32(state)[NUMBER] + cells[0] + cells[1] + cells[2] + cells[3]
                    out[8] = number
                    out[9] = number >> 8
                    out[10] = number >> 16
                    out[11] = number >> 24 & 63
                    store(state, buffer, at, record, pos)
                    index = -1
                break
            kind = type_of(value)
            start = pos
            pos += 1
            if kind is integer:
                if not (lowest < value and value < highest):
                    break
                number = int(value)
                out[start] = number
                if number < 0 or number >= INT:
                    out[start] = INT
                    while pos < start + 5:
                        out[pos] = number
                        number >>= 8
                        pos += 1
            elif kind is text:
                src = ptr8(value)
                size = int(length(value))
                pos += 2
                if pos + size > end:
                    break
                i = number = 0
                while i < size:
                    out[pos + i] = src[i]
                    number |= src[i]
                    i += 1
                if number > 127:  # then `len` counted characters, not bytes
                    break
                pos += size
                out[start] = TEXT
                out[start + 1] = size
                out[start + 2] = size >> 8
            elif kind is real:
                out[start] = FLOAT
                out[start + 1] = int(put_real(record, pos + 2, value))
                out[start + 2] = 0
                pos += 2 + out[start + 1]
            else:
                break
            index += 1
            if index < 4:
                value = a if index == 1 else b if index == 2 else c
            else:
                value = d if index == 4 else e if index == 5 else f if index == 6 else missing
        owner.release()
        if index < 0:
            if ready[0]:
                ring._flush()
            return
    ring._send(log, level, rank, fmt, a, b, c, d, e, f, rest)
