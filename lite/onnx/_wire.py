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
    from typing import BinaryIO, Iterator, NoReturn, Protocol, Union

    class _Path(Protocol):
        def open(self) -> object: ...

    Origin = Union[str, _Path, BinaryIO, bytes, bytearray, memoryview]
    Span = tuple[int, int]  # a start and a stop offset
    Form = tuple[str, int, bool]  # of stored numbers: "i", "u" or "f"; their bits; whether they are varints

TYPE_BITS = const(3)  # of a tag
VARINT = const(0)
FIXED64 = const(1)
DELIMITED = const(2)
_OPEN_GROUP = const(3)
_CLOSE_GROUP = const(4)
FIXED32 = const(5)
_TYPE_MASK = const((1 << TYPE_BITS) - 1)

_DIGIT_BITS = const(7)  # in each byte of a varint
_MORE = const(1 << _DIGIT_BITS)  # marks all its bytes but the last
_VARINT_BITS = const(10 * _DIGIT_BITS)

_FROM_END = const(2)  # for `seek`
_WINDOW = const(127)  # small, since a busy heap has only small holes; with its NUL, 8 whole blocks


class ModelError(ValueError):
    """The file is not a whole, well-formed ONNX model. The message names the cause."""


def fail(cause: str, at: int) -> "NoReturn":
    """Refuse the file for a flaw at offset `at`."""
    raise ModelError("%s at byte %d" % (cause, at))


def decode(data: bytes) -> "str | bytes":
    """Text, or the bytes themselves if they are not UTF-8."""
    try:
        return str(data, "utf-8")
    except ValueError:
        return data


class Source:
    """The bytes of a path, a seekable file or a buffer."""

    file: "BinaryIO"  # a buffer has none
    window: "bytes | memoryview"

    def __init__(self, origin: "Origin") -> None:
        self.folder = None  # where external data lies, with its last slash; known only from a path
        if isinstance(origin, str) or hasattr(origin, "open"):  # pathlib's
            name = str(origin)
            self.folder = name[: name.rfind("/") + 1]
            if not MICROPYTHON:  # it may be on Windows
                from os import path  # type: ignore[attr-defined]  # a board has none

                self.folder = path.join(path.dirname(name), "")
            origin = open(name, "rb")
        self.base = 0  # the offset of the window
        if hasattr(origin, "seek"):
            self.file = origin  # type: ignore[assignment]  # `hasattr` does not narrow it
            self.size = self.file.seek(0, _FROM_END)
            self.window = self.file.read(0)
            if isinstance(self.window, str):
                raise TypeError("expected a binary file")
        else:  # a buffer is its own window, so a model in RAM or in mapped flash is not copied
            self.window = memoryview(origin)  # type: ignore[arg-type]  # likewise
            self.size = len(self.window)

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
        while at < stop and shift < _VARINT_BITS:
            offset = at - self.base
            byte = self.window[offset] if 0 <= offset < len(self.window) else self.read(at, 1)[0]
            at += 1
            if byte < _MORE:
                return value | (byte << shift), at
            value |= (byte - _MORE) << shift
            shift += _DIGIT_BITS
        fail("cut short" if at == self.size else "bad number", at)

    def fields(self, at: int, stop: int) -> "Iterator[tuple[int, int, int, int]]":
        """For each field of a span: its tag, its offset, and the span of its payload."""
        groups = 0  # ONNX has none, so whatever is inside one is an unknown field
        while at < stop or groups:
            head = at
            tag, start = self.varint(at, stop)
            wire = tag & _TYPE_MASK
            number = tag >> TYPE_BITS
            if not number or wire > FIXED32 or (wire == _CLOSE_GROUP and not groups):
                fail("not ONNX: bad field", head)
            if wire == DELIMITED:
                size, start = self.varint(start, stop)
                at = start + size
            elif wire == VARINT:
                at = self.varint(start, stop)[1]
            elif wire in (FIXED32, FIXED64):
                at = start + (4 if wire == FIXED32 else 8)
            else:
                at = start
                groups += 1 if wire == _OPEN_GROUP else -1
            if at > stop:
                fail("cut short: %d bytes are missing from the field" % (at - stop), head)
            if not groups:
                yield tag, head, start, at

    def values(self, start: int, stop: int, form: "Form") -> "Iterator[int | bytes]":
        """The numbers of a span. A float comes as its bytes, so that no board rounds it."""
        kind, width, is_varint = form
        mask = (1 << width) - 1
        sign = 1 << (width - 1) if kind == "i" else 0
        shift = 0  # only 6-bit numbers start inside a byte
        while start < stop:
            if is_varint:
                value, start = self.varint(start, stop)
            else:
                end = shift + width  # in bits from `start`
                size = (end + 7) // 8
                if start + size > stop:
                    fail("bad number", start)
                data = self.read(start, size)
                value = int.from_bytes(data, "little") >> shift
                start += end // 8
                shift = end % 8
            yield data if kind == "f" else ((value & mask) ^ sign) - sign

    def count(self, start: int, stop: int, form: "Form") -> int:
        """How many numbers a span has. This checks them all."""
        count = 0
        for _ in self.values(start, stop, form):
            count += 1
        return count
