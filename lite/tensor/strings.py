"""String tensors, in MindSpore Lite's layout.

| Little-endian | Holds |
|---|---|
| int32 | the count N |
| N + 1 int32 | where each string starts, from the start of the buffer; then the total size |
| bytes | the strings |
"""

from struct import pack, unpack_from

from lite._base.compat import const
from lite.string import String
from lite.tensor import _tensor
from lite.tensor._expect import expect

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Sequence

    from lite.tensor import Tensor


def from_strings(values: "Sequence[str | bytes | bytearray | memoryview | String]") -> "Tensor":
    """A uint8 Tensor that holds `values`: each a str, a bytes-like or a String."""
    start = 4 * len(values) + 8
    table = bytearray(pack("<ii", len(values), start))
    text = String()
    for value in values:
        text.write(value)  # `append` would take an int for a byte
        table += pack("<i", start + len(text))
    return _tensor(bytes(table + text.data()), "uint8")


def to_strings(data: "Any") -> "list[String]":
    """The strings in a Tensor or a buffer. An offset out of bounds is a ValueError."""
    data = bytes(memoryview(getattr(data, "data", data)))
    count = int.from_bytes(data[:4], "little")
    first = 4 * count + 8  # where the table ends
    expect(first <= len(data), "room for %d offsets" % (count + 1), len(data))
    strings = []
    for at in range(count):
        start, end = unpack_from("<ii", data, 4 * at + 4)
        expect(first <= start <= end <= len(data), "offsets in bounds", (start, end))
        strings.append(String(data[start:end]))
    return strings
