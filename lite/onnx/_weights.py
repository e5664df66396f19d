"""Read a tensor's values from raw, typed or external storage."""

import os
from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.config import CHUNK_SIZE

from ._wire import ModelError, Source

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.tensor import Tensor

    from ._message import Message


def locate(message: "Message", count: int) -> "tuple[str, int]":
    """The path and the offset of a tensor's `count` bytes of external data, if all is well with them."""
    items = message._dict("external")
    location = str(items.get("location", ""))
    folder = message._source.folder
    steps = location.replace("\\", "/").split("/")
    cause = "needs the model's path"
    try:
        if folder is not None:
            cause = "is not inside the model's folder"
            path = folder + location
            inside = steps[0] and ".." not in steps
            if not MICROPYTHON:  # a board has no links
                host: "Any" = os.path  # type: ignore[attr-defined]
                inside = inside and host.realpath(path).startswith(host.join(host.realpath(folder), ""))
            if inside:
                cause = "is missing"
                status = os.stat(path)
                cause = "does not hold the tensor"
                start = int(items.get("offset", 0))
                regular = status[0] >> 12 == 8  # opening a pipe would hang
                if regular and 0 <= start <= status[6] - count and int(items.get("length", count)) == count:
                    return path, start
    except (OSError, ValueError):
        pass
    raise ModelError("external file %r %s" % (location, cause))


def read_tensor(message: "Message", into: "Any", start: int, count: "int | None") -> "Tensor":
    """`Model.tensor`, given the tensor's message."""
    from lite.tensor import Tensor, _describe, _flat

    key, format, _, element_bits, total, size = message._layout()
    whole = count is None and not start
    if count is None:
        count = total - start
    if min(start, count) < 0 or start + count > total or start * element_bits & 7:
        raise ValueError("a slice must lie in the tensor and start on a byte")
    if key == "strings":
        from lite.tensor.strings import from_strings

        return from_strings(list(message.strings)[start : start + count])
    external = key == "external"
    if external:
        path, offset = locate(message, size)
    size = count * element_bits + 7 >> 3
    into, unit = _flat(bytearray(size) if into is None else _describe(into, None)[0])
    into = into[: size // unit]  # as many of its items as are needed
    tensor = Tensor(into, message.shape if whole else (count,), message.dtype)

    # Only `pack_into` can put bytes in a board's typed array.
    at = -start * element_bits >> 3  # where the next stored byte belongs, so before `into` at first
    if key[0] in "iu":  # typed integers, which are varints
        width = format[1]
        bits = held = 0
        for value in message._each(key):
            bits |= (value & (1 << width) - 1) << held
            held += width
            while held and at < size:
                if at >= 0:
                    pack_into("B", into, at, bits & 255)
                if held < 8:  # a byte that is not yet full is written again
                    break
                bits >>= 8
                held -= 8
                at += 1
            if at >= size:
                break
        return tensor

    source, spans = message._source, message._spans(key)
    if external:
        source = Source(path)
        spans = ((offset, source.size),)
    try:
        for low, high in spans:
            end = min(at + high - low, size)
            for index in range(max(at, 0), end, CHUNK_SIZE):
                data = source.read(low - at + index, min(CHUNK_SIZE, end - index))
                pack_into("%ds" % len(data), into, index, data)
            at = end
    finally:
        if external:
            source.file.close()
    return tensor
