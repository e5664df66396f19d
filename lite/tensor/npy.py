"""NumPy's .npy files, read and written a few elements at a time."""

from struct import pack_into

from lite._base.compat import const
from lite._base.dtypes import NAMES
from lite._base.output import write_all
from lite.tensor import Tensor, _dense, _expect

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

_MAX_HEADER = const(10000)  # NumPy's own limit
# How a header spells each of NumPy's types, by code. Those of no fixed width are "-0" and "s0".
_TYPES = "-0 f4 u1 i1 u2 i2 i4 i8 s0 b1 f2 f8 u4 u8 c8 c16".split()


class View(Tensor):
    """The tensor in an open .npy `file`, read as it is needed: to print or check one of any size."""

    def __init__(self, file: "Any") -> None:
        _expect(type(file.read(0)) is not str, "a binary file", "a text one")
        self._file = file
        self._at = 0  # the file's position, counted from the header and then from the first element
        magic = self._get(0, 8)
        _expect(magic[:6] == b"\x93NUMPY" and 0 < magic[6] < 4, "a .npy file, version 1 to 3", magic)
        size = int.from_bytes(self._get(8, 4 if magic[6] > 1 else 2), "little")
        _expect(size <= _MAX_HEADER, "a shorter header", size)
        header = self._get(self._at, size)
        self._at = 0
        _expect(b"|O" not in header, "numbers", "pickled objects")
        try:  # It is a Python dict, which is never evaluated. Python 2 wrote an L after each length.
            text = "".join(str(header, "utf-8").split()).replace('"', "'").replace("L", "")
            descr = text.split("descr':")[-1]
            dtype = NAMES[_TYPES.index(descr[2:].split("'")[0])]
            self._fortran = "FT".index(text.split("order':")[-1][0])
            shape = text.split("shape':")[-1]
            lengths = list(map(int, shape[1 : shape.index(")")].replace(",", " ").split()))
        except (IndexError, ValueError):
            _expect(False, "the header of a numeric array", header[:99].strip())
        self._label(dtype, lengths)
        self._swap = descr[1] == ">"
        try:
            start = file.seek(0, 1)
            size = file.seek(0, 2) - start
            file.seek(start)
        except (AttributeError, OSError):  # it cannot seek: a cut shows when it is reached
            return
        _expect(size * 8 >= self._size * self._bits, "a whole .npy file", "one cut short")

    def _get(self, start: int, size: int) -> bytes:
        """Exactly `size` bytes. It seeks only if they do not follow the last, so a pipe will do."""
        if start != self._at:
            self._file.seek(start - self._at, 1)
        self._at = start + size
        data = b""
        while len(data) < size:
            more = self._file.read(size - len(data))
            _expect(more, "a whole .npy file", "one cut short")
            data += more
        return data

    def _bytes(self, start: int, count: int) -> bytes:
        size = self._bits >> 3
        data = b""
        if self._fortran:
            for part in range(start, start + count):
                rest = part // self._parts
                at = 0
                for length in reversed(self.shape):
                    at = at * length + rest % length
                    rest //= length
                data += self._get((at * self._parts + part % self._parts) * size, size)
        else:
            data = self._get(start * size, count * size)
        if self._swap:  # each part on its own
            swapped = bytearray(data)
            for at in range(len(data)):
                swapped[at ^ size - 1] = data[at]
            return bytes(swapped)
        return data


def read(file: "Any", into: "Any" = None) -> Tensor:
    """Read a .npy file, by path or from a binary stream, into a new buffer or one of just that size."""
    if not hasattr(file, "read"):
        with open(file, "rb") as file:
            return read(file, into)
    view = View(file)
    tensor = Tensor(bytearray(view._size * view._bits >> 3) if into is None else into, view.shape, view.dtype)
    at = 0
    for data in view._runs(View._bytes):
        pack_into("%ds" % len(data), tensor.data, at, data)
        at += len(data)
    return tensor


def write(tensor: "Any", file: "Any") -> None:
    """Write the stored values of `tensor` as a .npy file, by path or to a binary stream."""
    tensor = _dense(tensor)
    _expect(tensor._code < 16, "a dtype that NumPy has", tensor.dtype)
    if not hasattr(file, "write"):
        with open(file, "wb") as file:
            return write(tensor, file)
    header = "{'descr':'<%s','fortran_order':False,'shape':%s}" % (_TYPES[tensor._code], tensor.shape)
    header += " " * (-(len(header) + 11) % 64) + "\n"  # the data starts on a multiple of 64
    write_all(file, b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + bytes(header, "utf-8"))
    for data in tensor._runs(type(tensor)._bytes):
        write_all(file, data)
