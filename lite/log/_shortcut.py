"""A short cut in bytecode for the commonest log call: printable ASCII, and small ints by `%d`.

A loop over bytes is slow in bytecode, so this leaves the copying and the digits to a BytesIO.
"""

from io import BytesIO
from struct import pack_into

from lite._base.compat import const
from lite._base.missing import MISSING

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_LONGEST = const(80)  # format, with a NUL after it
_ROOM = const(36 + _LONGEST + 3 * 9)  # for a prefix, a format and three values
_SMALL = const((1 << 30) - 1)

# One look-up fetches these. Each use of a built-in would first fail to find a global of its name.
_TOOLS: "Any" = type, str, len, int, print, pack_into, BytesIO(_ROOM)


def submit_line(
    lines: "Any",
    log: "Any",
    level: int,
    rank: object,
    fmt: object,
    a: "Any",
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
    rest: object,
) -> None:
    """Write what `lines._send` would, or hand over to that."""
    type_of, string, length_of, integer, put, pack, text = _TOOLS
    own = False
    try:
        own = lines._owner.acquire(0)
        prefix = log._prefixes.get(level)
        if (
            own
            and prefix
            and b"\1" not in lines._ready
            and rank is None
            and d is MISSING
            and type_of(fmt) is string
            and not log.timestamp
            and (length := length_of(fmt)) < _LONGEST <= log._size
        ):
            line = lines._buffer
            pack("80s", line, 0, fmt)  # its bytes, then NULs
            text.seek(0)
            text.write(prefix)
            start = at = 0
            value, second, third = a, b, c
            for byte in line:
                at += 1
                if byte < 38 or byte > 126:
                    if byte == 32:
                        continue
                    if (
                        byte == 37
                        and line[at] == 100
                        and type_of(value) is integer
                        and -_SMALL < value < _SMALL
                    ):
                        text.write(fmt, start, at - start - 1)
                        put(value, end="", file=text)
                        start = at + 1
                        value, second, third = second, third, d
                    elif at > length and value is d:
                        text.write(fmt, start, at)
                        text.write("\n")
                        at = text.tell()
                        if at <= log._size:
                            text.seek(0)
                            lines._deliver(log, level, line, text.readinto(line, at))
                            log = None
                        break
                    else:
                        break
    finally:
        lines._release[own]()
    if log:
        lines._send(log, level, rank, fmt, a, b, c, d, e, f, rest)
    elif b"\1" in lines._ready:
        lines._flush()
