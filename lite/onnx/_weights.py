"""Read a tensor's values from raw, typed or external storage.

Only `pack_into` can put bytes in a board's typed array.
"""

from struct import pack_into

from lite._base.compat import const
from lite._base.config import CHUNK_SIZE
from lite.tensor import Tensor, _describe, _flat

from ._external import locate
from ._storage import Storage
from ._wire import Source

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Iterable

    from ._message import Message
    from ._wire import Span

_BYTE_BITS = const(8)
_BYTE_MASK = const(0xFF)


def read_tensor(message: "Message", into: object, start: int, count: "int | None") -> Tensor:
    """`Model.tensor`, given the tensor's message."""
    storage = Storage(message)
    key = storage.key
    is_whole = count is None and not start
    if count is None:
        count = storage.count - start
    skip, odd_bits = divmod(start * storage.bits, _BYTE_BITS)
    if min(start, count) < 0 or start + count > storage.count or odd_bits:
        raise ValueError("a slice must lie in the tensor and start on a byte")
    if key == "strings":
        from lite.tensor.strings import from_strings

        return from_strings(list(message.strings)[start : start + count])
    if key == "external":  # before its dimensions are trusted with an allocation
        path, offset = locate(message, storage.size)

    size = (count * storage.bits + 7) // _BYTE_BITS
    buffer = bytearray(size) if into is None else _describe(into, None)[0]
    view, item_size = _flat(buffer)
    view = view[: size // item_size]  # as many of its items as are needed
    tensor = Tensor(view, message.shape if is_whole else (count,), message.dtype)
    if key == "external":
        source = Source(path)
        with source.file:
            _copy(source, [(offset, source.size)], skip, view, size)
    elif key in ("i32", "i64", "u64"):
        _pack(message._values(key), storage.width, skip, view, size)
    else:
        _copy(message._source, message._spans(key), skip, view, size)
    return tensor


def _copy(source: Source, spans: "Iterable[Span]", skip: int, into: memoryview, size: int) -> None:
    """Copy `size` of the bytes in `spans`, after the first `skip`."""
    at = -skip  # where the next span belongs
    for start, stop in spans:
        end = min(at + stop - start, size)
        for index in range(max(at, 0), end, CHUNK_SIZE):
            data = source.read(start - at + index, min(CHUNK_SIZE, end - index))
            pack_into("%ds" % len(data), into, index, data)
        at = end


def _pack(values: "Iterable[int]", width: int, skip: int, into: memoryview, size: int) -> None:
    """As `_copy`, from the bytes that integers of `width` bits make, low bits first."""
    at = -skip
    mask = (1 << width) - 1
    bits = held = 0
    for value in values:
        bits |= (value & mask) << held
        held += width
        while held and at < size:
            if at >= 0:
                pack_into("B", into, at, bits & _BYTE_MASK)
            if held < _BYTE_BITS:  # a byte that is not yet full is written again
                break
            bits >>= _BYTE_BITS
            held -= _BYTE_BITS
            at += 1
        if at >= size:
            break
