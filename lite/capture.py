"""Send a tensor as frames: a header, then pieces that each name the checksum of the frame before.

So the host can never take a tensor with a missing, swapped or foreign piece for whole.
docs/formats.md has the layout.

This module is for programs that have little heap left. An array, a packed Vector or a ulab array goes to the
console with nothing more loaded. Other sources load `lite.tensor`, and other streams `write_all`.
"""

import binascii
from struct import pack

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_HEADER = const(0xD5)
_FIRST_HEADER = const(0xD7)  # the first since the board started
_PIECE = const(b"\xd6")
_PIECE_COUNT = const(128)  # elements in a piece; they end on a byte whatever their width
_CRC_SIZE = const(4)

# In a header, in place of the channels' axis.
_ONE_SCALE = const(-1)
_NO_SCALE = const(-2)

_TYPECODES = const("-fBbHhiq---dIQ")  # by the code of their element type
_TYPECODE_AT = const(7)  # in `array('f')`

console_print = print  # `lite validate` puts a function of its own here

# Of the last capture: its stream, the first name sent to that, how many tensors were, and the automatic run.
_last: "tuple[object, str, int, int] | None" = None


def _send(stream: object, value: bytes) -> bytes:
    """Write `value`, a head byte and a payload, as one frame.

    Return what the next piece starts with: its head byte and this frame's checksum.
    """
    if hasattr(binascii, "crc32"):
        frame = value + pack("<I", binascii.crc32(value))
    else:  # a small build
        from lite.frame import _append_crc

        work = bytearray(value + bytes(_CRC_SIZE))
        _append_crc(work, 0, len(value))
        frame = bytes(work)
    line = b"~" + binascii.b2a_base64(frame).rstrip(b"=\n") + b"^\n"
    if MICROPYTHON and stream is None:
        console_print(end=str(line, "utf-8"))
    else:
        from lite._base.output import write_all

        write_all(stream, line)
    return _PIECE + frame[-_CRC_SIZE:]


def _describe(data: "Any") -> "tuple[str, Any, Any]":
    """The typecode, the shape and the buffer of `data`. The typecode is "?" if only a Tensor can read it."""
    if type(data).__name__ == "array":  # a board's array shows its typecode only in its repr
        return repr(data[:0])[_TYPECODE_AT], (len(data),), data
    if hasattr(data, "push_back") and data.typecode:
        return data.typecode, (len(data),), data.data()
    if type(getattr(data, "dtype", None)) is int:  # ulab's
        if not data.size:  # it may have neither strides nor a buffer
            return chr(data.dtype), data.shape, b""
        stride = data.itemsize
        for axis in reversed(range(len(data.shape))):
            if data.strides[axis] != stride:
                break
            stride *= data.shape[axis]
        else:
            return chr(data.dtype), data.shape, data
    return "?", None, None


def capture(name: str, tensor: "Any", stream: object = None, run: "int | None" = None) -> None:
    """Send `tensor` to `stream` (None is the console), for `lite decode --npz` and `lite diff`.

    `tensor` is a dense Tensor, or anything that `Tensor(...)` takes with no further arguments.
    A new run starts when a name comes again; or, if you number the runs, when `run` changes.
    """
    global _last
    if type(name) is not str:
        raise ValueError("expected a str name, got %s" % type(name))
    typecode, shape, buffer = _describe(tensor)
    code = _TYPECODES.find(typecode)
    axis = _NO_SCALE
    channels = 0
    if code < 0:
        from lite.tensor import _dense

        tensor = _dense(tensor)
        code, shape, channels = tensor._code, tensor.shape, tensor._channels
        if channels or tensor.axis is not None:
            axis = _ONE_SCALE if tensor.axis is None else tensor.axis
        pieces = tensor._runs(type(tensor)._bytes, _PIECE_COUNT * tensor._parts)
    else:
        view = memoryview(buffer)
        pieces = (view[at : at + _PIECE_COUNT] for at in range(0, len(view), _PIECE_COUNT))

    head = _HEADER if _last else _FIRST_HEADER
    if _last and _last[0] is stream:
        _, first_name, serial, automatic_run = _last
    else:
        first_name, serial, automatic_run = name, 0, 0
    if name == first_name:
        automatic_run -= 1  # these count down from -1, and the user's own count up
    _last = stream, first_name, serial + 1, automatic_run

    run = automatic_run if run is None else abs(run)
    header = pack("<BIiBbB%dI" % len(shape), head, serial, run, code, axis, len(shape), *shape)
    start = _send(stream, header + bytes(name, "utf-8"))
    for channel in range(channels):
        start = _send(stream, start + pack("<dd", *tensor._channel(channel)))
    for piece in pieces:
        start = _send(stream, start + piece)
