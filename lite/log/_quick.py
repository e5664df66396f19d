"""A short cut in native code for the commonest text lines.

It reads a str's bytes in place, which only viper can do, so only native bundles have this module.
It writes what the general way would, and hands over to that at the first thing it does not know.
"""

# emit: viper only

from struct import pack_into

from lite._base.compat import const, ptr8, ptr32
from lite._base.digits import WORK_SIZE, put_float
from lite._base.missing import MISSING
from lite.fmt._printer import FLOAT_FORMAT, FLOAT_SIZE
from lite.log._clock import ticks_ms

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any as object  # viper's name for a Python object

_FAILED = const(1 << 20)  # a position past the end of any line
_TICKS = const((1 << 30) - 1)

# One look-up fetches these, and in viper `int` alone would be a cast and a literal a machine word.
OBJECTS = type, len, type(0), str, float, MISSING, -_TICKS, _TICKS
NONE = None  # as an object: viper cannot compare one with the literal
_raw = bytearray(8)  # this and `_work` belong to the owner of the channel
_work = bytearray(WORK_SIZE)


def _format(
    line: object,
    pos: int,
    end: int,
    fmt: object,
    a: object,
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
) -> int:
    """Write printable ASCII with `%[0][width][.precision]` and one of `d x X s f`. Return where it ends."""
    type_of, length, integer, text, real, missing, lowest, highest = OBJECTS
    if type_of(fmt) is not text:
        return _FAILED
    out = ptr8(line)
    src = ptr8(fmt)  # a str ends in a NUL, which stops the reading of a conversion
    stop = int(length(fmt))
    percent = 0 if a is missing else 37
    at = 0
    while at < stop:
        byte = src[at]
        at += 1
        if byte < 32 or byte > 126 or pos >= end:
            return _FAILED
        if byte != percent:
            out[pos] = byte
            pos += 1
            continue

        fill = 48 if src[at] == 48 else 32
        width = 0
        while src[at] >= 48 and src[at] < 58 and width < 100:
            width = width * 10 + src[at] - 48
            at += 1
        precision = -1
        if src[at] == 46 and src[at + 1] >= 48 and src[at + 1] < 58:
            precision = src[at + 1] - 48
            at += 2
        byte = src[at]
        at += 1
        start = pos
        kind = type_of(a)
        negative = 0
        if (
            kind is integer
            and precision < 0
            and (byte == 100 or byte | 32 == 120)
            and lowest < a
            and a < highest
        ):
            number = int(a)
            if number < 0:
                negative = 1
                number = -number
            base = 10 if byte == 100 else 16
            pos += negative + 1
            power = base
            while power <= number:
                pos += 1
                power = power * base if power < 1 << 27 else _TICKS
            if pos > end:
                return _FAILED
            i = pos
            while i > start + negative:
                digit = number
                if base == 16:
                    number >>= 4
                elif number < 16389:  # division is a call, and slow on the smaller cores
                    number = number * 6554 >> 16
                else:
                    number //= 10
                digit -= number * base
                i -= 1
                out[i] = digit + 48 if digit < 10 else digit + 55 | byte & 32
        elif kind is real and byte == 102:
            pack_into(FLOAT_FORMAT, _raw, 0, a)
            top = int(_raw[int(FLOAT_SIZE) - 1])
            if top & 127 == 127:  # perhaps nan, which has no sign
                return _FAILED
            negative = top >> 7
            digits = 6 if precision < 0 else precision
            pos = int(put_float(line, pos + negative, end, _raw, 0, FLOAT_SIZE, byte, digits, _work))
        elif kind is text and byte == 115 and precision < 0:
            pos = int(_format(line, pos, end, a, missing, b, b, b, b, b))
            fill = 32
        else:
            return _FAILED

        gap = start + width - pos
        if gap > 0:
            pos += gap
        if pos > end:
            return _FAILED
        if negative:
            out[start] = 45
            if fill == 48:
                start += 1
        i = pos
        while gap > 0 and i > start:
            i -= 1
            out[i] = out[i - gap] if i - gap >= start else fill
        a = b
        b = c
        c = d
        d = e
        e = f
        f = missing
    return pos if a is missing else _FAILED


def submit_line(
    lines: object,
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
    prefix = log._prefixes.get(level)
    owner = lines._owner
    if prefix and rank is NONE and not rest and owner.acquire(0):
        ready = ptr32(lines._ready)  # all four lanes at once
        end = int(log._size) - 1
        pos = _FAILED
        try:
            if not ready[0]:
                line = lines._buffer
                pos = 0
                if log.timestamp:
                    time = int(ticks_ms()) & _TICKS  # type: ignore[call-overload]
                    no = MISSING
                    pos = int(_format(line, 0, end, "%d.%03d ", time // 1000, time % 1000, no, no, no, no))
                out = ptr8(line)
                src = ptr8(prefix)  # like every str, followed by a NUL
                i = 0
                while src[i] and pos <= end:
                    out[pos] = src[i]
                    pos += 1
                    i += 1
                pos = int(_format(line, pos, end, fmt, a, b, c, d, e, f))
                if pos <= end:
                    out[pos] = 10
                    lines._deliver(log, level, line, pos + 1)
        finally:
            owner.release()
        if pos <= end:
            if ready[0]:
                lines._flush()
            return
    lines._send(log, level, rank, fmt, a, b, c, d, e, f, rest)
