"""What a stream's `write` takes, and what it means by None."""

import sys

from lite._base.compat import MICROPYTHON

if not MICROPYTHON:
    from io import RawIOBase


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
