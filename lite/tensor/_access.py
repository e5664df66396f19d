"""A Tensor's elements and parts as Python objects. Capturing needs none of it, so it loads on first use."""

from struct import unpack_from

from lite._base.compat import const
from lite.tensor._expect import count_of, expect, integer, refuse
from lite.tensor._sources import _flat

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Sequence

    _Tensor = Any  # its module imports this one
    _Shape = tuple[int, ...]

_MATRIX_RANK = const(2)


def _locate(tensor: "_Tensor", index: "tuple[int, ...]") -> "tuple[int, _Shape]":
    """Which block `index` selects, counting all the blocks of its shape in order; and that shape."""
    if tensor._sparse:
        refuse("a dense tensor", "sparse")
    shape = tensor.shape
    block = 0
    for at in index:
        at = integer(at, "index")
        if not (shape and -shape[0] <= at < shape[0]):
            raise IndexError("index %s out of range for shape %s" % (index, tensor.shape))
        block = block * shape[0] + at % shape[0]
        shape = shape[1:]
    return block, shape


def _element(tensor: "_Tensor", at: int, real: bool) -> "Any":
    if real and tensor._quantized:
        from lite.tensor._ieee import load

        return unpack_from("<f", load(tensor, at, 1))[0]
    if tensor._parts > 1:
        return complex(*tensor._values(2 * at, 2))
    return tensor._values(at, 1)[0]


def nested(tensor: "_Tensor", index: "tuple[int, ...]", real: bool) -> "Any":
    """The block at `index`, as nested lists. It does not recurse: a board has little stack."""
    block, shape = _locate(tensor, index)
    count = count_of(shape)
    items = [_element(tensor, block * count + at, real) for at in range(count)]
    for axis in reversed(range(len(shape))):
        length = shape[axis]
        items = [items[row * length : (row + 1) * length] for row in range(count_of(shape[:axis]))]
    return items[0]


def _buffer_of(tensor: "_Tensor", block: int, count: int) -> "bytes | memoryview | None":
    """The buffer of the `block`th `count` parts, if they start on an item of `data`."""
    if tensor.data is None:  # the elements are in a file
        return tensor._bytes(block * count, count)  # type: ignore[no-any-return]
    view, item_size = _flat(tensor.data)
    bits = count * tensor._bits
    start, odd_bits = divmod(block * bits, 8 * item_size)
    if odd_bits:
        return None
    return view[start : start + (bits + 7) // 8 // item_size]


def item(tensor: "_Tensor", index: "Any", tensor_class: "Any") -> "Any":
    """`tensor[index]`: an element, or a `tensor_class` that views a part."""
    if not isinstance(index, tuple):
        index = (index,)
    block, shape = _locate(tensor, index)
    if not shape:
        return _element(tensor, block, real=False)
    scale, zero_point, axis = tensor.scale, tensor.zero_point, tensor.axis
    if axis is not None:
        axis -= len(index)
        if axis < 0:  # one channel is left
            channel = index[axis]
            scale, zero_point, axis = tensor._scales[channel], tensor._zeros[channel], None
    part = _buffer_of(tensor, block, count_of(shape) * tensor._parts)
    expect(part is not None, "an aligned part", index)
    return tensor_class(part, shape, tensor.dtype, scale, zero_point, axis)


def make_sparse(tensor: "_Tensor", indices: "_Tensor", values: "_Tensor", shape: "Sequence[int]") -> "Any":
    """Make `tensor` a sparse COO tensor of `indices`, `values` and `shape`."""
    tensor._set_type(values.dtype, shape)
    tensor.data = None
    is_matrix = len(indices.shape) == _MATRIX_RANK
    expect(is_matrix and indices._kind in "iu", "a matrix of int indices", indices.shape)
    axes, count = indices.shape
    fits = axes <= len(shape) and values.shape == (count,) + tensor.shape[axes:]
    expect(fits, "values to match indices and shape", values.shape)
    for at in range(indices.size):
        index = indices._values(at, 1)[0]
        expect(0 <= index < shape[at // count], "indices in range", index)
    tensor._sparse = indices, values
    return tensor
