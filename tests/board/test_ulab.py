"""ulab's arrays, in `Tensor` and `capture`. Where the firmware has no ulab, a stand-in acts as 6.12 does."""

import io
from array import array
from struct import calcsize

import pytest

from lite.capture import capture
from lite.tensor import Tensor


class StandIn(array):
    """A buffer of typed items. `dtype` is the code of their typecode, and strides count bytes."""

    typecode = ""  # CPython's array has one, and ulab's has none

    def lay_out(self, letter, shape, strides):
        self.dtype, self._itemsize, self.shape, self.strides = ord(letter), calcsize(letter), shape, strides
        self.size = len(self)
        return self

    itemsize = property(lambda self: self._itemsize)

    def reshape(self, shape):
        return self.lay_out(chr(self.dtype), shape, (shape[1] * self.itemsize, self.itemsize))

    def transpose(self):
        return self.lay_out(
            chr(self.dtype), (self.shape[1], self.shape[0]), (self.strides[1], self.strides[0])
        )

    def copy(self):
        rows, columns = self.shape
        down, across = (stride // self.itemsize for stride in self.strides)
        values = [self[row * down + column * across] for row in range(rows) for column in range(columns)]
        return ndarray(values, self.dtype).reshape(self.shape)


try:
    from ulab.numpy import array as ndarray
    from ulab.numpy import zeros
except ImportError:

    def ndarray(values, dtype):
        return StandIn(chr(dtype), values).lay_out(chr(dtype), (len(values),), (calcsize(chr(dtype)),))

    def zeros(_none, dtype):
        """Of length 0, it has one axis and yet no stride."""
        return StandIn(chr(dtype)).lay_out(chr(dtype), (0,), ())


def frames(tensor):
    capture("first since the start", [0], io.BytesIO())  # which has a header of its own kind
    stream = io.BytesIO()
    capture("x", tensor, stream)
    return stream.getvalue()


@pytest.mark.parametrize("letter", list("bBhH"))
def test_an_array_is_captured_as_the_equal_tensor_is(letter):
    values = [value % 100 for value in range(300)]  # more than two pieces
    matrix = ndarray(values, dtype=ord(letter)).reshape((3, 100))
    assert frames(matrix) == frames(Tensor(array(letter, values), (3, 100)))


def test_a_strided_array_is_captured_in_row_major_order():
    matrix = ndarray([1, 2, 3, 4, 5, 6], dtype=ord("h")).reshape((2, 3)).transpose()
    assert frames(matrix) == frames(Tensor(array("h", [1, 4, 2, 5, 3, 6]), (3, 2)))


def test_an_empty_array():
    empty = zeros(0, dtype=ord("h"))
    tensor = Tensor(empty)
    assert (tensor.dtype, tensor.shape, str(tensor)) == ("int16", (0,), "int16[0]\n[]")
    assert frames(empty) == frames(Tensor(array("h")))
