"""Tensor: what it is made from, how it is read, and what it refuses."""

import gc
from array import array
from struct import pack, unpack

import pytest
from support import complex_number

from lite.string import String
from lite.tensor import Tensor
from lite.vector import Vector


def single(value):
    return unpack("<f", pack("<f", value))[0]


class Ulab(bytearray):
    """What a ulab array shows of itself: a buffer, and its typecode as an int."""

    def copy(self):
        rows, columns = self.shape
        down, across = self.strides
        first = -min(across, 0) * (columns - 1)
        starts = [first + row * down + column * across for row in range(rows) for column in range(columns)]
        data = b"".join(bytes(self)[at : at + self.itemsize] for at in starts)
        return ulab(
            data, chr(self.dtype), self.itemsize, self.shape, (columns * self.itemsize, self.itemsize)
        )


def ulab(data, letter, itemsize, shape, strides):
    fake = Ulab(data)
    fake.dtype, fake.itemsize, fake.shape, fake.strides = ord(letter), itemsize, shape, strides
    fake.size = len(data) // itemsize
    return fake


@pytest.mark.parametrize(
    "letter, dtype",
    list(zip("bBhHiIqQfd", ("int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()))),
)
def test_arrays_and_vectors_know_their_type(letter, dtype):
    for data in array(letter, [1, 2, 3]), Vector([1, 2, 3], typecode=letter):
        tensor = Tensor(data)
        assert (tensor.dtype, tensor.shape, tensor.tolist()) == (dtype, (3,), [1, 2, 3])
    assert Tensor(array(letter)).dtype == dtype


def test_buffers_are_viewed():
    data = array("h", range(6))
    vector = Vector(range(6), typecode="h")
    views = [Tensor(data, (2, 3)), Tensor(memoryview(data), (2, 3), "int16"), Tensor(vector).reshape(2, 3)]
    rows = [view[1] for view in views]
    data[4] = vector[4] = -7
    assert views[0].data is data
    assert [view[1, 1] for view in views] == [row[1] for row in rows] == [-7] * 3


@pytest.mark.parametrize(
    "data, dtype, shape",
    [
        ([[1, 2], [3, 4]], "int64", (2, 2)),
        ([1, 2.5], "float64", (2,)),
        ([True, False], "bool", (2,)),
        (1.5, "float64", ()),
    ],
)
def test_lists(data, dtype, shape):
    tensor = Tensor(data)
    assert (tensor.dtype, tensor.shape, tensor.tolist()) == (dtype, shape, data)


@pytest.mark.skipif(not hasattr(gc, "mem_alloc"), reason="MicroPython's count")
@pytest.mark.parametrize("kind", ["bytearray", "bytes", "memoryview", "array", "Vector", "String"])
def test_a_view_costs_the_same_whatever_its_size(kind):
    makers = {"bytearray": bytearray, "bytes": bytes, "memoryview": memoryview, "String": String}
    makers.update(array=lambda data: array("B", data), Vector=lambda data: Vector(data, typecode="B"))
    try:
        data = makers[kind](bytearray(100000))
    except MemoryError:
        pytest.skip("this board has no room for it")
    gc.collect()
    gc.disable()
    try:
        before = gc.mem_alloc()
        tensor = Tensor(data, None, "uint8")
        used = gc.mem_alloc() - before
    finally:
        gc.enable()
    assert tensor.shape == (100000,) and used < 3000, used


def test_a_string_is_its_bytes():
    tensor = Tensor(String("ab"))
    assert (tensor.dtype, tensor.tolist()) == ("uint8", [97, 98])


def test_a_tensor_can_be_given_a_scale():
    stored = Tensor(array("b", [2, 4]), (2, 1))
    scaled = Tensor(stored, scale=0.5)
    assert scaled.data is stored.data and scaled.real() == [[1], [2]]


def test_rows_may_be_arrays_or_ranges():
    assert Tensor([array("h", [5, 6]), range(2)]).tolist() == [[5, 6], [0, 1]]
    assert Tensor(range(6), (2, 3), "int8")[1, 2] == 5


def test_parts_may_be_lists():
    assert Tensor([1.0], tangent=[2.0]).tangent.tolist() == [2]
    assert str(Tensor.sparse([[1]], [5], (3,))).endswith("[5]")


@pytest.mark.parametrize("data", [None, {1: 2}, iter([1])])
def test_what_holds_no_numbers(data):
    with pytest.raises(TypeError):
        Tensor(data)


def test_float16_from_lists():
    """MicroPython's `struct` gets all of these wrong."""
    assert Tensor([1.9999, 2049, 3 / 65536], dtype="float16").data == pack("<3H", 0x4000, 0x6800, 0x300)
    assert Tensor([float("inf"), -0.0], dtype="float16").data == pack("<2H", 0x7C00, 0x8000)


def test_lists_of_a_given_type():
    assert Tensor([1.5, -2], dtype="float16").tolist() == [1.5, -2]
    assert Tensor([2**64 - 1], dtype="uint64")[0] == 2**64 - 1
    assert Tensor([[], []], dtype="int8").shape == (2, 0)
    assert Tensor(Vector([1, 2]), (2, 1)).tolist() == [[1], [2]]


@pytest.mark.parametrize(
    "data, dtype, values",
    [
        (b"\x00\x02", "bool", [False, True]),
        (b"\xf1\x87", "int4", [1, -1, 7, -8]),
        (b"\xf1", "uint4", [1, 15]),
        (b"\xe4", "int2", [0, 1, -2, -1]),
        (b"\xf1", "float4e2m1", [0.5, -6]),
        (b"\x7e\x81", "float8e4m3fn", [448, -1 / 512]),
        (b"\xc0\x3f\x20\xc1", "bfloat16", [1.5, -10]),
        (b"\x00\x3e", "float16", [1.5]),
    ],
)
def test_element_types(data, dtype, values):
    tensor = Tensor(data, dtype=dtype)
    assert tensor.tolist() == list(tensor) == values


def test_complex_values():
    first, second = complex_number(1, 2), complex_number(3, -4)
    tensor = Tensor([[1, first]])
    assert (tensor.dtype, tensor.shape, tensor.tolist()) == ("complex128", (1, 2), [[1, first]])
    tensor = Tensor(pack("<4f", 1, 2, 3, -4), dtype="complex64")
    assert tensor.tolist() == list(tensor) == [first, second]
    assert Tensor(ulab(pack("<2f", 1, 2), "c", 8, (1,), (8,))).tolist() == [first]
    with pytest.raises(ValueError, match="fit float32"):
        Tensor([first], None, "float32")


def test_an_odd_count_of_nibbles():
    assert Tensor(b"\x21\x03", (3,), "uint4").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "strides, expected",
    [((4, 2), [[1, 2], [3, 4]]), ((2, 4), [[1, 3], [2, 4]]), ((4, -2), [[2, 1], [4, 3]])],
)
def test_ulab(strides, expected):
    """ulab itself takes the last of these for dense."""
    source = ulab(pack("<4h", 1, 2, 3, 4), "h", 2, (2, 2), strides)
    tensor = Tensor(source)
    assert tensor.tolist() == expected and (tensor.data is source) == (strides == (4, 2))


def test_indexing():
    tensor = Tensor(array("i", range(24)), (2, 3, 4))
    assert (tensor[1, 2, 3], tensor[-1, 0, -2], tensor[1][2][3], len(tensor)) == (23, 14, 23, 2)
    assert tensor[1, 1].tolist() == [16, 17, 18, 19]
    assert Tensor(7)[()] == 7
    for index in 2, -3, (0, 3), (0, 0, 0, 0):
        with pytest.raises(IndexError, match="out of range for shape"):
            tensor[index]
    for use in lambda: tensor[0.0], lambda: tensor[:1], lambda: tensor[0, 1:]:
        with pytest.raises(TypeError, match="expected an int index"):
            use()
    with pytest.raises(ValueError, match="aligned"):
        Tensor(bytes(3), (2, 3), "int4")[1]


def test_reshape():
    tensor = Tensor(array("b", range(6)), scale=0.5)
    assert tensor.reshape(2, 3).shape == tensor.reshape([2, -1]).shape == (2, 3)
    assert tensor.reshape(-1, 2).real(2, 1) == 2.5
    for shape in (4,), (-1, 4), (-1, -1), (-2, -3):
        with pytest.raises(ValueError):
            tensor.reshape(shape)


def test_quantized_per_tensor():
    tensor = Tensor(array("b", [-128, 3, 127]), scale=0.1, zero_point=3)
    assert tensor.tolist() == [-128, 3, 127]
    assert tensor.real() == [single(single(0.1) * step) for step in (-131, 0, 124)]
    assert Tensor([1.5]).real(0) == 1.5


def test_quantized_per_channel():
    data = array("b", [2, 4, 6, 8])
    rows = Tensor(data, (2, 2), scale=array("f", [0.5, 2]), zero_point=[2, 0], axis=0)
    columns = Tensor(data, (2, 2), scale=(0.5, 2), axis=-1)
    assert rows.real() == [row.real() for row in rows] == [[0, 1], [12, 16]]
    assert columns.real() == [row.real() for row in columns] == [[1, 8], [3, 16]]
    with pytest.raises(ValueError, match="per channel"):
        rows.reshape(4)


@pytest.mark.parametrize("scale", [[], (), array("f")])
@pytest.mark.parametrize("zero_point", [None, 3, [], array("i")])
def test_quantized_along_an_axis_of_no_channels(scale, zero_point):
    tensor = Tensor(b"", (2, 0), "int8", scale=scale, zero_point=zero_point, axis=1)
    assert tensor.real() == [row.real() for row in tensor] == [[], []]
    assert len(tensor.zero_point) == 0
    assert str(tensor) == "int8[2,0] axis=1 scale=0..0 zero_point=0..0 real\n[]"
    with pytest.raises(ValueError, match="per channel"):
        Tensor(b"\0", (1,), "int8", scale=scale, zero_point=zero_point, axis=0)


@pytest.mark.parametrize(
    "arguments, options, cause",
    [
        ((bytes(4),), {}, "a dtype"),
        ((memoryview(array("f", [1])),), {}, "a dtype"),
        (([],), {}, "a dtype"),
        ((bytes(4), None, "float"), {}, "unknown dtype 'float'"),
        ((bytes(5), None, "float32"), {}, "4 bytes for shape"),
        ((array("f", [1, 2]), (3,)), {}, "12 bytes for shape"),
        ((array("d", [1, 2]), None, "float32"), {}, "8 bytes for shape"),
        ((bytes(4), (-2, -2), "int8"), {}, "non-negative"),
        ((bytes(4), (4.0,), "int8"), {}, "int dimensions"),
        ((bytes(1), (1,) * 65, "int8"), {}, "at most 64"),
        (([[1], [2, 3]],), {}, "ragged"),
        (([[1], 2],), {}, "ragged"),
        (([1, [2]],), {}, "numbers, got list"),
        ((["1"],), {}, "numbers, got str"),
        (([128], None, "int8"), {}, "fit int8, got 128"),
        (([-1], None, "uint8"), {}, "fit uint8"),
        (([1.5], None, "int8"), {}, "fit int8"),
        (([2**63],), {}, "fit int64"),
        (([65520.0], None, "float16"), {}, "fit float16"),
        (([200000], None, "float16"), {}, "fit float16"),
        (([10**39], None, "float32"), {}, "fit float32"),
        (([1], None, "int4"), {}, "a buffer"),
        (([1.0],), {"scale": 1}, "on integers"),
        (([1],), {"zero_point": 1}, "a scale"),
        (([1],), {"axis": 0}, "a scale"),
        (([1],), {"scale": 0}, "positive scale"),
        (([1],), {"scale": float("inf")}, "finite"),
        (([1],), {"scale": float("nan")}, "positive scale"),
        (([1],), {"scale": 1, "zero_point": float("inf")}, "finite"),
        (([1, 2],), {"scale": [1, 2]}, "axis"),
        (([1, 2],), {"scale": [1, 2], "axis": 1}, "an axis"),
        (([1, 2],), {"scale": [1], "axis": 0}, "per channel"),
        (([1, 2],), {"scale": [1, 2], "zero_point": [0], "axis": 0}, "per channel"),
        (([1, 2],), {"tangent": Tensor([1])}, "a tangent"),
    ],
)
def test_bad_input_is_named(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        Tensor(*arguments, **options)


@pytest.mark.parametrize(
    "indices, values, cause",
    [
        ([[0, 2], [0, 1]], [1, 2], "indices in range, got 2"),
        ([[0, 1], [0, -1]], [1, 2], "indices in range, got -1"),
        ([[0, 1], [0, 1]], [1], "values to match"),
        ([[0], [0], [0]], [1], "values to match"),
        ([[0]], [1], "values to match"),
        ([0, 1], [1, 2], "a matrix"),
        ([[0.0], [0.0]], [1], "int indices"),
    ],
)
def test_bad_sparse_tensors(indices, values, cause):
    with pytest.raises(ValueError, match=cause):
        Tensor.sparse(Tensor(indices), Tensor(values), (2, 3))


def test_a_sparse_tensor_is_only_for_printing():
    tensor = Tensor.sparse(Tensor([[1]]), Tensor([5]), (3,))
    for use in tensor.tolist, tensor.real, lambda: tensor[0], lambda: tensor.reshape(3):
        with pytest.raises(ValueError, match="sparse"):
            use()
