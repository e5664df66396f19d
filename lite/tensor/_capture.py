"""Send a tensor as frames: a header, then pieces that each name the checksum of the frame before.

That chain is why the host can never take a tensor with a missing, swapped or foreign piece for whole.
docs/formats.md has the layout.
"""

import binascii
from struct import pack

from lite._base.compat import const
from lite._base.output import write_all
from lite.frame import _append_crc
from lite.tensor import _dense
from lite.tensor._expect import expect

_HEADER = const(0xD5)
_FIRST_HEADER = const(0xD7)  # the first since the board started
_PIECE = const(b"\xd6")
_PIECE_COUNT = const(128)  # elements in a piece; they end on a byte whatever their width
_CRC_SIZE = const(4)

# In a header, in place of the channels' axis.
_ONE_SCALE = const(-1)
_NO_SCALE = const(-2)

# Empty at first, and then one tuple: the stream last used, the first name sent to it, the tensors sent,
# and minus the times that name was sent.
_state: "list[tuple[object, str, int, int]]" = []


def _send(stream: object, value: bytes) -> bytes:
    """Write `value`, a head byte and a payload, as one frame. Return the start of the next piece."""
    if hasattr(binascii, "crc32"):
        frame = value + pack("<I", binascii.crc32(value))
    else:  # a small build
        work = bytearray(value + bytes(_CRC_SIZE))
        _append_crc(work, 0, len(value))
        frame = bytes(work)
    write_all(stream, b"~" + binascii.b2a_base64(frame).rstrip(b"=\n") + b"^\n")
    return _PIECE + frame[-_CRC_SIZE:]


def capture(name: str, tensor: object, stream: object = None, run: "int | None" = None) -> None:
    """Send `tensor` to `stream` (None is the console), for `lite decode --npz` and `lite diff`.

    `tensor` is a dense Tensor, or anything that `Tensor(...)` takes with no further arguments.
    A new run starts when a name comes again; or, if you number the runs, when `run` changes.
    """
    expect(type(name) is str, "a str name", type(name))
    tensor = _dense(tensor)
    head = _HEADER if _state else _FIRST_HEADER
    _, first, serial, turn = _state[0] if _state and _state[0][0] is stream else (None, name, 0, 0)
    if name == first:
        turn -= 1
    _state[:] = [(stream, first, serial + 1, turn)]

    shape, axis = tensor.shape, tensor.axis
    if axis is None:
        axis = _ONE_SCALE if tensor._channels else _NO_SCALE
    run = turn if run is None else abs(run)
    header = pack("<BIiBbB%dI" % len(shape), head, serial, run, tensor._code, axis, len(shape), *shape)
    link = _send(stream, header + bytes(name, "utf-8"))
    for channel in range(tensor._channels):
        link = _send(stream, link + pack("<dd", *tensor._channel(channel)))
    for piece in tensor._runs(type(tensor)._bytes, _PIECE_COUNT * tensor._parts):
        link = _send(stream, link + piece)
