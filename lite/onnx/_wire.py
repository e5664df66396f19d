"""Protobuf's wire format, read through one small window on a seekable file.

A field is a varint tag, `number << 3 | wire type`, and then a payload:

    0  a varint: 7 bits to a byte, low bits first     3  nothing; opens a group
    1  8 bytes                                        4  nothing; closes a group
    2  a varint length, then that many bytes          5  4 bytes

On any input: a position only moves forward, nothing is read outside the span asked for, and a
length is checked against its message before it is used.
"""

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterator, NoReturn

    # How numbers are stored: kind ("i", "u" or "f"), width in bits, and whether as varints.
    Form = tuple[str, int, int]

_WINDOW = const(127)  # small, since a busy heap has only small holes; with its NUL, 8 whole blocks


class ModelError(ValueError):
    """The file is not a whole, well-formed ONNX model. The message names the cause."""


def fail(cause: str, at: int) -> "NoReturn":
    """Refuse the file for a flaw at offset `at`."""
    raise ModelError("%s at byte %d" % (cause, at))


class Source:
    """The bytes of a path, a seekable file or a buffer. A span is a `start` and a `stop` offset in them."""

    def __init__(self, file: "Any") -> None:
        self.folder = None  # where external data lies, with its last slash; known only from a path
        if type(file) is str or hasattr(file, "open"):  # pathlib's
            file = str(file)
            self.folder = file[: file.rfind("/") + 1]
            if not MICROPYTHON:  # it may be on Windows
                from os import path  # type: ignore[attr-defined]

                self.folder = path.join(path.dirname(file), "")
            file = open(file, "rb")
        self.file = file
        self.base = 0  # the offset of the window
        if hasattr(file, "seek"):
            self.size: int = file.seek(0, 2)
            self.window: "Any" = file.read(0)
            if type(self.window) is str:
                raise TypeError("expected a binary file")
        else:  # a buffer is its own window, so a model in RAM or in mapped flash is not copied
            self.window = memoryview(file)
            self.size = len(file)

    def read(self, start: int, count: int) -> bytes:
        """Exactly `count` bytes from `start`. The window moves there if it must."""
        if not self.base <= start <= self.base + len(self.window) - count:
            self.file.seek(start)
            self.window = self.file.read(max(count, _WINDOW))
            self.base = start
            if len(self.window) < count:  # the file has shrunk since it was opened
                fail("cut short", start)
        start -= self.base
        return bytes(self.window[start : start + count])

    def varint(self, at: int, stop: int) -> "tuple[int, int]":
        """The varint at `at`, and where it ends."""
        value = shift = 0
        while at < stop and shift < 70:
            offset = at - self.base
            byte = self.window[offset] if 0 <= offset < len(self.window) else self.read(at, 1)[0]
            at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value, at
            shift += 7
        fail("cut short" if at == self.size else "bad number", at)

    def fields(self, at: int, stop: int) -> "Iterator[tuple[int, int, int, int]]":
        """For each field of a span: its tag, its offset, and the span of its payload."""
        groups = 0  # ONNX has none, so whatever is inside one is an unknown field
        while at < stop or groups:
            head = at
            tag, start = self.varint(at, stop)
            wire = tag & 7
            groups += (wire == 3) - (wire == 4)
            if tag < 8 or wire > 5 or groups < 0:
                fail("not ONNX: bad field", head)
            if wire == 2:
                size, start = self.varint(start, stop)
                at = start + size
            elif wire:
                at = start + b"\0\x08\0\0\0\x04"[wire]
            else:
                at = self.varint(start, stop)[1]
            if at > stop:
                fail("cut short: %d bytes are missing from the field" % (at - stop), head)
            if not groups:
                yield tag, head, start, at

    def values(self, start: int, stop: int, format: "Form") -> "Iterator[Any]":
        """The numbers of a span. A float comes as its bytes, so that no board rounds it."""
        kind, width, varint = format
        sign = (kind == "i") << width - 1
        shift = 0  # only 6-bit numbers start inside a byte
        while start < stop:
            if varint:
                value, start = self.varint(start, stop)
            else:
                end = shift + width  # in bits from `start`
                size = end + 7 >> 3
                if start + size > stop:
                    fail("bad number", start)
                data = self.read(start, size)
                value = int.from_bytes(data, "little") >> shift
                start += end >> 3
                shift = end & 7
            yield data if kind == "f" else (value & (1 << width) - 1 ^ sign) - sign

    def count(self, start: int, stop: int, format: "Form") -> int:
        """How many numbers a span has. This checks them all."""
        count = 0
        for _ in self.values(start, stop, format):
            count += 1
        return count
