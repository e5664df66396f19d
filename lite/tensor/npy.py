"""NumPy's .npy files, read and written a few elements at a time."""

from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.dtypes import NUMPY_TYPES, byte_size
from lite._base.output import write_all
from lite.tensor import Tensor, _dense, _describe
from lite.tensor._expect import expect
from lite.tensor._npy_header import descr_of, dtype_of, header_of, read_exactly, read_header

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import IO, Any

    File = Any  # a binary stream, or whatever `open` takes as a path: a board has no `PathLike`

# For `seek`.
_FROM_HERE = const(1)
_FROM_END = const(2)


class View(Tensor):
    """The tensor in an open .npy `file`, read as it is needed: to print or check one of any size."""

    def __init__(self, file: "IO[bytes]") -> None:
        descr, self._fortran, shape = read_header(file)
        self._set_type(dtype_of(descr), shape)
        self._swap = descr[0] == ">"
        self._file = file
        self._at = 0  # the file's position, counted from the first element
        try:
            start = file.seek(0, _FROM_HERE)
            size = file.seek(0, _FROM_END) - start
            file.seek(start)
        except (AttributeError, OSError):  # it cannot seek: a cut shows when it is reached
            return
        expect(size >= byte_size(self._code, self.size), "a whole .npy file", "one cut short")

    def _read_at(self, start: int, size: int) -> bytes:
        """Exactly `size` bytes. It seeks only if they do not follow the last, so a pipe will do."""
        if start != self._at:
            self._file.seek(start - self._at, _FROM_HERE)
        self._at = start + size
        return read_exactly(self._file, size)

    def _bytes(self, start: int, count: int) -> bytes:
        size = self._bits // 8
        data = b""
        if self._fortran:
            for part in range(start, start + count):
                rest = part // self._parts
                at = 0
                for length in reversed(self.shape):
                    at = at * length + rest % length
                    rest //= length
                data += self._read_at((at * self._parts + part % self._parts) * size, size)
        else:
            data = self._read_at(start * size, count * size)
        if self._swap:  # each part on its own
            swapped = bytearray(data)
            for at in range(len(data)):
                swapped[at ^ (size - 1)] = data[at]
            return bytes(swapped)
        return data


def read(file: "File", into: object = None) -> Tensor:
    """Read a .npy file, by path or from a binary stream, into a new buffer or one of just that size."""
    if not hasattr(file, "read"):
        with open(file, "rb") as file:
            return read(file, into)
    view = View(file)
    if into is None:
        into = bytearray(byte_size(view._code, view.size))
    else:
        _describe(into, view.dtype)  # refuses what a Tensor would copy
    tensor = Tensor(into, view.shape, view.dtype)
    at = 0
    for data in view._runs(View._bytes):
        pack_into("%ds" % len(data), tensor.data, at, data)
        at += len(data)
    return tensor


def write(tensor: object, file: "File") -> None:
    """Write the stored values of `tensor` as a .npy file, by path or to a binary stream."""
    tensor = _dense(tensor)
    expect(tensor._code < NUMPY_TYPES, "a dtype that NumPy has", tensor.dtype)
    if not hasattr(file, "write"):
        with open(file, "wb") as file:
            return write(tensor, file)
    expect(MICROPYTHON or not hasattr(file, "encoding"), "a binary file", "a text one")
    write_all(file, header_of(descr_of(tensor._code), tensor.shape))
    for data in tensor._runs(type(tensor)._bytes):
        write_all(file, data)
