"""`Tensor`: a type and a shape laid over a buffer."""

from math import isfinite
from struct import pack, unpack_from

from lite._base.compat import MICROPYTHON, const
from lite._base.dtypes import BITS, KINDS, LETTERS, NUMPY_TYPES, byte_size, code_of
from lite.tensor._expect import MAX_RANK, count_of, expect, refuse
from lite.tensor._sources import _describe, _flat

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable, Iterator, Sequence, TypeVar

    Run = TypeVar("Run")
    Self = TypeVar("Self", bound="Tensor")
    Shape = tuple[int, ...]
    Value = Any  # a bool, an int, a float or a complex as the dtype has it, or nested lists of them

    __all__ = ["Tensor", "Value", "_describe", "_flat"]

_RUN = const(64)  # parts that are read at a time

_item: "Any" = None  # these two are set by `_load_access`
_nested: "Any" = None


def _load_access() -> None:
    """Load indexing, once: even an import of what is loaded takes half as long as reading an element."""
    global _item, _nested
    from lite.tensor._access import item, nested

    _item, _nested = item, nested


def _tensor(data: object, dtype: "str | None" = None) -> "Tensor":
    """`data` as a Tensor, of `dtype` unless it is one already."""
    return data if isinstance(data, Tensor) else Tensor(data, None, dtype)


def _channel_values(data: object) -> "Tensor":
    """Scales or zero points. An axis of length 0 has none, and an empty list does not know its type."""
    is_empty_list = type(data) in (list, tuple) and not data
    return _tensor(data, "int64" if is_empty_list else None)


def _dense(data: object) -> "Tensor":
    """`data` as a Tensor whose elements can be read."""
    tensor = _tensor(data)
    if tensor._sparse:
        refuse("a dense tensor", "sparse")
    return tensor


class Tensor:
    """A view of `data` as elements of type `dtype` in row-major `shape`.

    `data` is a buffer, a Vector, a Tensor, or a contiguous NumPy or ulab array, none of which is copied;
    or a strided array, a Window, a number or nested lists. `shape` and `dtype` default to what `data` knows.
    Integers stand for `(stored - zero_point) * scale` if there is a `scale`: a number, or with `axis` one
    per channel. `tangent` is a Tensor of the same shape that the printers show alongside.
    """

    # These are whatever was given.
    data: "Any" = None
    scale: "Any" = None
    zero_point: "Any" = 0
    axis: "int | None" = None
    tangent: "Tensor | None" = None

    # Private methods count "parts": a complex element is two floats, any other element one part.
    # A subclass that keeps its elements elsewhere calls `_set_type` and overrides `_bytes`.
    _quantized = False
    _channels = 0  # how many scales there are
    _sparse: "tuple[Tensor, Tensor] | None" = None  # the indices and the values

    def __init__(
        self,
        data: object,
        shape: "Sequence[int] | None" = None,
        dtype: "str | None" = None,
        scale: object = None,
        zero_point: object = None,
        axis: "int | None" = None,
        tangent: object = None,
    ) -> None:
        if not MICROPYTHON:
            dtype = dtype and str(dtype)  # it may be NumPy's
        if isinstance(data, Tensor):
            expect(data.data is not None, "a tensor in memory", "sparse or a View")
            self._set_buffer(data.data, data.shape if shape is None else shape, dtype or data.dtype)
        else:
            data, own_shape, own_dtype = _describe(data, dtype, may_copy=True)
            self._set_buffer(data, own_shape if shape is None else shape, dtype or own_dtype)
        if scale is not None or zero_point or axis is not None:
            self._quantize(scale, 0 if zero_point is None else zero_point, axis)
        if tangent is not None:
            self.tangent = _tensor(tangent)
            expect(self.tangent.shape == self.shape, "a tangent of the same shape", self.tangent.shape)

    def _set_buffer(self, data: object, shape: "Sequence[int] | None", dtype: "str | None") -> None:
        """Lay the tensor over a buffer, which it must fill. With no shape, it is flat."""
        view, item_size = _flat(data)
        size = item_size * len(view)
        if not dtype:
            refuse("a dtype", None)
        if shape is None:
            shape = (size * 8 // BITS[code_of(dtype)],)
        self._set_type(dtype, shape)
        needed = byte_size(self._code, self.size)
        if size != needed:
            refuse("%d bytes for shape %s" % (needed, self.shape), size)
        self.data = data

    def _set_type(self, dtype: str, shape: "Sequence[int]") -> None:
        """Set the type and the shape."""
        self._code = code = code_of(dtype)
        self.dtype = dtype
        self.shape: "Shape" = tuple(shape)
        if len(shape) > MAX_RANK:
            refuse("at most 64 axes", len(shape))
        self.size = count_of(shape)
        self._parts = parts = 2 if KINDS[code] == "c" else 1  # in an element
        self._size = self.size * parts  # parts in all
        self._kind = "f" if parts > 1 else KINDS[code]  # of a part
        self._bits = BITS[code] // parts  # in a part

    def _quantize(self, scale: object, zero_point: object, axis: "int | None") -> None:
        expect(scale is not None and self._kind in "iu", "a scale on integers", (scale, self.dtype))
        shape = self.shape
        channels: "Shape" = ()
        self._stride = self.size  # how many elements in a row share a channel
        if axis is not None:
            expect(axis in range(-len(shape), len(shape)), "an axis of shape " + str(shape), axis)
            axis %= len(shape)
            channels = (shape[axis],)
            self._stride = count_of(shape[axis + 1 :])
            if not _channel_values(zero_point).shape:  # one for all
                zero_point = [zero_point] * shape[axis]
        self.scale, self.zero_point, self.axis = scale, zero_point, axis
        self._scales = _channel_values(scale)
        self._zeros = _channel_values(zero_point)
        shapes = self._scales.shape, self._zeros.shape
        expect(shapes == (channels, channels), "a scale and zero_point per channel of axis", shapes)
        self._quantized = True
        self._channels = self._scales.size
        for channel in range(self._channels):
            value, zero = self._channel(channel)
            is_valid = value > 0 and isfinite(value) and isfinite(zero)
            expect(is_valid, "a finite positive scale", (value, zero))

    @staticmethod
    def sparse(indices: object, values: object, shape: "Sequence[int]") -> "Tensor":
        """A COO tensor. `indices` has a row for each sparse axis and a column for each row of `values`."""
        from lite.tensor._access import make_sparse

        tensor: Tensor = make_sparse(Tensor(0), _tensor(indices), _tensor(values), shape)
        return tensor

    def _bytes(self, start: int, count: int) -> bytes:
        """The bytes of `count` parts from `start`, which begins a byte."""
        # A board can slice an array only by element, and cannot cast it.
        layout = b"%ds" % ((count * self._bits + 7) >> 3)  # bytes are quicker to make than a str
        data: bytes = unpack_from(layout, self.data, (start * self._bits) >> 3)[0]
        return data

    def _widened(self, start: int, count: int) -> bytes:
        """Parts of a narrow type: floats as float32, and integers as int8."""
        from lite._base.narrow import read_element

        lead = start % 4  # every fourth element begins a byte
        data = self._bytes(start - lead, lead + count)
        row = b""
        for index in range(count):
            row += pack("<I" if self._kind == "f" else "b", read_element(self._code, data, lead + index))
        return row

    def _values(self, start: int, count: int) -> "Sequence[Value]":
        """Stored parts as Python numbers."""
        if self._code >= NUMPY_TYPES:
            data, at = self._widened(start, count), 0
        elif self.data is None:
            data, at = self._bytes(start, count), 0
        else:
            data, at = self.data, (start * self._bits) >> 3
        values = unpack_from("<%d%s" % (count, LETTERS[self._code]), data, at)
        return tuple(map(bool, values)) if self._kind == "b" else values

    def _runs(
        self: "Self", read: "Callable[[Self, int, int], Run]", step: int = _RUN, start: int = 0, stop: int = 0
    ) -> "Iterator[Run]":
        """What `read(self, start, count)` gives for the parts from `start` to `stop`, `step` at a time.

        With no `stop`, that is to the end.
        """
        stop = stop or self._size
        while start < stop:
            yield read(self, start, min(step, stop - start))
            start += step

    def _channel_at(self, at: int) -> int:
        """The channel of an element of a quantized tensor."""
        return at // self._stride % self._channels

    def _channel(self, channel: int) -> "tuple[Value, Value]":
        """The scale and the zero point of a channel."""
        return self._scales._values(channel, 1)[0], self._zeros._values(channel, 1)[0]

    def __getitem__(self, index: "int | tuple[int, ...]") -> "Value":
        """The stored value at `index`; with fewer indexes than axes, a Tensor that views that part."""
        if _item is None:
            _load_access()
        return _item(self, index, Tensor)

    def __len__(self) -> int:
        """The length of the first axis; 1 if there is none."""
        return count_of(self.shape[:1])

    def reshape(self, *shape: "Any") -> "Tensor":
        """The same data in another shape, as a sequence or as arguments. One length may be -1."""
        is_sequence = shape and type(shape[0]) is not int
        lengths = list(shape[0] if is_sequence else shape)
        if -1 in lengths:
            free = lengths.index(-1)
            lengths[free] = 1
            lengths[free] = self.size // (count_of(lengths) or 1)
        expect(count_of(lengths) == self.size, "%d elements" % self.size, shape)
        expect(self.axis is None, "one scale", "one per channel")
        return Tensor(self, lengths, self.dtype, self.scale, self.zero_point)

    def tolist(self) -> "Value":
        """The stored values as nested lists."""
        if _nested is None:
            _load_access()
        return _nested(self, (), real=False)

    def real(self, *index: int) -> "Value":
        """The dequantized value at `index`; with fewer indexes than axes, nested lists of them."""
        if _nested is None:
            _load_access()
        return _nested(self, index, real=True)

    def _title(self) -> str:
        """The type and the shape, as in `float32[2,3]`."""
        return self.dtype + str(list(self.shape)).replace(" ", "")

    def __repr__(self) -> str:
        """The compact style, with at most 200 values. Where the stack is too short for that, it says so."""
        try:
            from lite.tensor._compact import Style

            pieces: "list[bytes]" = []
            Style(pieces.append).put(self)
        except RuntimeError:
            return self._title() + " <no stack left to print it>"
        return str(b"".join(pieces), "utf-8")
