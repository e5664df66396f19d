"""The checks before viper touches a user's buffer, which it would take for bytes whatever it is."""

from io import BytesIO

from lite._base.compat import MICROPYTHON, const

_TOP_BIT = const(0x80)

_probe = BytesIO(1 if MICROPYTHON else b"")


def has_single_bytes(buffer: "bytearray | memoryview") -> bool:
    """Whether the items of `buffer` are one byte each, on MicroPython, where few boards have `itemsize`.

    Only a buffer of wider items has a byte at the offset `len(buffer)`.
    """
    _probe.seek(0)
    return not _probe.write(buffer, len(buffer), 1)


def holds_bytes(buffer: "bytearray | memoryview", at: int) -> bool:
    """Whether `buffer` holds unsigned bytes. It is a TypeError if it is no buffer, or is read-only."""
    if hasattr(type(buffer), "_is_span"):
        return False
    try:
        is_narrow = has_single_bytes(buffer) if MICROPYTHON else memoryview(buffer).format.endswith("B")
        if not is_narrow:
            return False
        if not 0 <= at < len(buffer):
            return True
        byte = buffer[at]
        buffer[at] = byte | _TOP_BIT  # only a write shows that a board's bytes are signed, or read-only
        unsigned = buffer[at] > 0
        buffer[at] = byte
    except TypeError:
        raise TypeError("buffer must be writable bytes, unlike this %s" % type(buffer).__name__)
    return unsigned
