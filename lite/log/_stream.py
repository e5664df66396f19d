"""Give a line to a stream that is written in Python, or to any on CPython, with no heap on a board."""

import sys
from io import IOBase

from lite._base.compat import MICROPYTHON, const
from lite._base.levels import WARNING
from lite._base.printf.streams import write_part
from lite._base.streams import reports_none
from lite.log._record import ALL
from lite.log._writes import exact, refuse, torn

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.log._record import Line


class _Trimmer(IOBase):
    """Makes `exact` a copy of the bytes that `write_part` lends it."""

    def write(self, data: bytes) -> None:
        exact[ALL] = data


_trimmer = _Trimmer()
exact.append(0)  # so that `reserve_lines` makes it grow


def to_python(stream: "Any", line: "Line") -> bool:
    if not MICROPYTHON and stream is None:
        stream = sys.stderr if line.level >= WARNING else sys.stdout
        is_taken = to_python(stream, line)
        stream.flush()
        return is_taken
    if stream in torn:
        if not _write(stream, b"\n"):
            return False
        torn.remove(stream)
    if MICROPYTHON:
        write_part(_trimmer, line.data, 0, line.size)
    count = _write(stream, exact if MICROPYTHON else bytes(line.data[: line.size]))
    return count >= line.size or refuse(stream, count)


def _write(stream: "Any", data: "bytes | bytearray") -> int:
    """Write to a binary or text stream, and return how many bytes it took."""
    try:
        count = stream.write(data)
    except TypeError:  # a text stream, which counts characters
        text = str(data, "utf-8")
        count = stream.write(text)
        if count == len(text):
            return len(data)
    if not MICROPYTHON and count is None and reports_none(stream):
        return 0
    return count if type(count) is int else len(data)
