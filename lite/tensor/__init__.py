"""`Tensor`: a type and a shape laid over a buffer."""

from struct import pack, unpack_from

from lite._base.compat import MICROPYTHON, const
from lite._base.dtypes import BITS, KINDS, code_of, read_element
from lite.tensor._sources import _LETTERS, _count, _describe, _expect, _flat

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, Iterator, Sequence

    __all__ = ["Tensor", "_count", "_describe", "_expect", "_flat"]

_MAX_RANK = const(64)
_RUN = const(64)  # parts in hand at once
_NUMPY_TYPES = const(16)  # NumPy and `struct` have the types with lower codes


def _tensor(data: "Any", dtype: "str | None" = None) -> "Tensor":
    """`data` as a Tensor, of `dtype` unless it is one already."""
    return data if isinstance(data, Tensor) else Tensor(data, None, dtype)


def _channel_values(data: "Any") -> "Tensor":
    """Scales or zero points. An axis of length 0 has none, and an empty list does not know its type."""
    return _tensor(data, "int64" if type(data) in (list, tuple) and not data else None)


def _dense(data: "Any") -> "Tensor":
    """`data` as a Tensor whose elements can be read."""
    tensor = _tensor(data)
    _expect(not tensor._sparse, "a dense tensor", "sparse")
    return tensor


class Tensor:
    """A view of `data` as elements of type `dtype` in row-major `shape`.

    `data` is a buffer, a Vector, a Tensor, or a NumPy or ulab array, none of which is copied; or a number
    or nested lists. `shape` and `dtype` default to what `data` knows. Integers stand for
    `(stored - zero_point) * scale` if there is a `scale`: a number, or with `axis` one per channel.
    `tangent` is a Tensor of the same shape that the printers show alongside.
    """

    # Private methods count "parts": a complex element is two floats, any other element one part.
    # _parts, _size: how many are in an element, and in all.  _kind, _bits: the letter and width of one.
    # _scales, _zeros: `scale` and `zero_point` as Tensors, or None.  _channels: how many each holds.
    # _stride: how many elements in a row share a channel.
    # _sparse: the indices and the values of a sparse tensor.
    # A subclass that keeps its elements elsewhere calls `_label` and overrides `_bytes`.
    data: "Any" = None
    scale: "Any" = None
    zero_point: "Any" = 0
    axis: "int | None" = None
    tangent: "Tensor | None" = None
    _scales: "Any" = None
    _channels = 0
    _sparse: "Any" = None

    def __init__(
        self,
        data: "Any",
        shape: "Sequence[int] | None" = None,
        dtype: "str | None" = None,
        scale: "Any" = None,
        zero_point: "Any" = None,
        axis: "int | None" = None,
        tangent: "Tensor | None" = None,
    ) -> None:
        if not MICROPYTHON:
            dtype = dtype and str(dtype)  # it may be NumPy's
        if isinstance(data, Tensor):
            _expect(data.data is not None, "a tensor in memory", "sparse or a View")
            data, own_shape, own_dtype = data.data, data.shape, data.dtype
        else:
            data, own_shape, own_dtype = _describe(data, dtype)
        view, size = _flat(data)
        own_dtype = dtype or own_dtype
        _expect(own_dtype, "a dtype", None)
        size *= len(view)
        if shape is None:
            shape = [size * 8 // BITS[code_of(own_dtype)]] if own_shape is None else own_shape
        self._label(own_dtype, shape)
        shape = self.shape
        needed = self._size * self._bits + 7 >> 3
        _expect(size == needed, "%d bytes for shape %s" % (needed, shape), size)

        if zero_point is None:
            zero_point = 0
        if scale is not None or zero_point or axis is not None:
            _expect(scale is not None and self._kind in "iu", "a scale on integers", (scale, own_dtype))
            channels: "Sequence[int]" = ()
            self._stride = self.size
            if axis is not None:
                rank = len(shape)
                _expect(axis in range(-rank, rank), "an axis of shape " + str(shape), axis)
                axis %= rank
                channels = (shape[axis],)
                self._stride = _count(shape[axis + 1 :])
                if not _channel_values(zero_point).shape:  # one for all
                    zero_point = [zero_point] * shape[axis]
            self._scales = scales = _channel_values(scale)
            self._zeros = zeros = _channel_values(zero_point)
            shapes = scales.shape, zeros.shape
            _expect(shapes == (channels, channels), "a scale and zero_point per channel of axis", shapes)
            self._channels = scales.size
            for channel in range(scales.size):
                value, zero = self._channel(channel)
                # Zero times what is not finite is NaN.
                _expect(value + 0 * value + 0 * zero > 0, "a finite positive scale", (value, zero))
        if tangent is not None:
            tangent = _tensor(tangent)
            _expect(tangent.shape == shape, "a tangent of the same shape", tangent.shape)
        self.data = data
        self.scale = scale
        self.zero_point = zero_point
        self.axis = axis
        self.tangent = tangent

    def _label(self, dtype: str, shape: "Sequence[int]") -> None:
        """Set the type and the shape."""
        self._code: int = code_of(dtype)
        self.dtype: str = dtype
        self.shape: "tuple[int, ...]" = tuple(shape)
        _expect(len(shape) <= _MAX_RANK, "at most 64 axes", len(shape))
        self.size: int = _count(shape)
        kind = KINDS[self._code]
        self._parts = parts = 2 if kind == "c" else 1
        self._kind: str = "f" if parts > 1 else kind
        self._bits: int = BITS[self._code] // parts
        self._size: int = self.size * parts

    @staticmethod
    def sparse(indices: "Tensor", values: "Tensor", shape: "Sequence[int]") -> "Tensor":
        """A COO tensor. `indices` has a row for each sparse axis and a column for each row of `values`."""
        indices, values = _tensor(indices), _tensor(values)
        tensor = Tensor(0)
        tensor._label(values.dtype, shape)
        tensor.data = None
        _expect(len(indices.shape) == 2 and indices._kind in "iu", "a matrix of int indices", indices.shape)
        axes, count = indices.shape
        fits = axes <= len(shape) and values.shape == (count,) + tensor.shape[axes:]
        _expect(fits, "values to match indices and shape", values.shape)
        for at in range(indices.size):
            index = indices._values(at, 1)[0]
            _expect(0 <= index < shape[at // count], "indices in range", index)
        tensor._sparse = indices, values
        return tensor

    def _bytes(self, start: int, count: int) -> bytes:
        """The bytes of `count` parts from `start`, which begins a byte. Every read comes through here."""
        # A board can slice an array only by element, and cannot cast it.
        layout = "%ds" % (count * self._bits + 7 >> 3)
        return unpack_from(layout, self.data, start * self._bits >> 3)[0]  # type: ignore[no-any-return]

    def _widened(self, start: int, count: int) -> bytes:
        """Parts of a narrow type: floats as float32, and integers as int8."""
        lead = start & 3  # every fourth element begins a byte
        data = self._bytes(start - lead, lead + count)
        row = b""
        for index in range(count):
            row += pack("<I" if self._kind == "f" else "b", read_element(self._code, data, lead + index))
        return row

    def _values(self, start: int, count: int) -> "Sequence[Any]":
        """Stored parts as Python numbers."""
        data = self._bytes(start, count) if self._code < _NUMPY_TYPES else self._widened(start, count)
        values = unpack_from("<%d%s" % (count, _LETTERS[self._code]), data)
        return tuple(map(bool, values)) if self._kind == "b" else values

    def _runs(
        self, reader: "Callable[[Any, int, int], Any]", step: int = _RUN, start: int = 0, stop: int = 0
    ) -> "Iterator[Any]":
        """What `reader(self, start, count)` gives for the parts from `start` to `stop`, `step` at a time.

        With no `stop`, that is to the end.
        """
        stop = stop or self._size
        while start < stop:
            yield reader(self, start, min(step, stop - start))
            start += step

    def _channel(self, channel: int) -> "tuple[Any, Any]":
        """The scale and the zero point of a channel."""
        return self._scales._values(channel, 1)[0], self._zeros._values(channel, 1)[0]

    def _locate(self, index: "tuple[int, ...]") -> "tuple[int, tuple[int, ...]]":
        """Which block `index` selects, counting all the blocks of its shape in order; and that shape."""
        shape = _dense(self).shape
        block = 0
        for at in index:
            try:
                at = int(at | 0)
            except TypeError:
                raise TypeError("expected an int index, got %r" % (at,))
            if not (shape and -shape[0] <= at < shape[0]):
                raise IndexError("index %s out of range for shape %s" % (index, self.shape))
            block = block * shape[0] + at % shape[0]
            shape = shape[1:]
        return block, shape

    def _nest(self, block: int, shape: "tuple[int, ...]", real: bool = False) -> "Any":
        """The `block`th block of `shape`, as nested lists."""
        if shape:
            rows = []
            for index in range(shape[0]):
                rows.append(self._nest(block * shape[0] + index, shape[1:], real))
            return rows
        if real and self._channels:
            from lite.tensor._floats import load

            return unpack_from("<f", load(self, block, 1))[0]
        if self._parts > 1:
            return complex(*self._values(2 * block, 2))
        return self._values(block, 1)[0]

    def __getitem__(self, index: "int | tuple[int, ...]") -> "Any":
        """The stored value at `index`; with fewer indexes than axes, a Tensor that views that part."""
        if not isinstance(index, tuple):
            index = (index,)
        block, shape = self._locate(index)
        if not shape:
            return self._nest(block, shape)
        scale, zero_point, axis = self.scale, self.zero_point, self.axis
        if axis is not None:
            axis -= len(index)
            if axis < 0:  # one channel is left
                scale, zero_point, axis = self._scales[index[axis]], self._zeros[index[axis]], None
        count = _count(shape) * self._parts
        if self.data is None:  # the elements are in a file
            view: "Any" = self._bytes(block * count, count)
        else:
            view, unit = _flat(self.data)
            bits = count * self._bits
            _expect(not block * bits % (8 * unit), "an aligned part", index)
            view = view[block * bits // 8 // unit :][: (bits + 7 >> 3) // unit]
        return Tensor(view, shape, self.dtype, scale, zero_point, axis)

    def __len__(self) -> int:
        """The length of the first axis; 1 if there is none."""
        return _count(self.shape[:1])

    def reshape(self, *shape: "Any") -> "Tensor":
        """The same data in another shape, as a sequence or as arguments. One length may be -1."""
        lengths = list(shape[0] if shape and type(shape[0]) is not int else shape)
        if -1 in lengths:
            free = lengths.index(-1)
            lengths[free] = 1
            lengths[free] = self.size // (_count(lengths) or 1)
        _expect(_count(lengths) == self.size, "%d elements" % self.size, shape)
        _expect(self.axis is None, "one scale", "one per channel")
        return Tensor(self, lengths, self.dtype, self.scale, self.zero_point)

    def tolist(self) -> "Any":
        """The stored values as nested lists."""
        return self._nest(0, _dense(self).shape)

    def real(self, *index: int) -> "Any":
        """The dequantized value at `index`; with fewer indexes than axes, nested lists of them."""
        block, shape = self._locate(index)
        return self._nest(block, shape, True)

    def __repr__(self) -> str:
        """The compact style, with at most 200 values."""
        from lite.tensor.compact import _text

        return "".join(_text(self, 4, 80, 3, None, True, 200))
