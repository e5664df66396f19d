"""What a stream's `write` takes, and what it means by None."""

import sys

from lite._base.compat import MICROPYTHON

if not MICROPYTHON:
    from io import RawIOBase

# This and `torn` are the logger's, guarded by the owner's lock of its lines.
exact = bytearray()  # a line with nothing after it, for a `write` that takes no count


def reports_none(stream: object) -> bool:
    """Whether None from `stream.write` means that it took nothing. From a user's own `write`, it means done.

    On MicroPython this is the `write` of a stream in C, which also takes an offset and a count. Each has
    `readline`, and the likes of `machine.SPI` do not.
    """
    if not MICROPYTHON:
        return isinstance(stream, RawIOBase)
    kind = type(stream)  # ask the class first: a mock or a proxy claims every attribute
    if hasattr(kind, "__module__"):
        return type(getattr(kind, "write", None)) is type(print) and hasattr(stream, "readline")
    return kind is not type(sys) and hasattr(stream, "readline")


torn: "list[object]" = []  # streams that took part of their last line. Four fit without the heap


def settle(stream: object, count: "int | None") -> bool:
    """Note that `stream` took only `count` bytes of a line, and return False."""
    if count and stream not in torn:
        torn.append(stream)
    return False
