"""The element-type table against onnx and ml_dtypes."""

import numpy as np
import onnx
import pytest

from lite._base import dtypes, narrow

CODES = [code for code in onnx.TensorProto.DataType.values() if code not in (0, onnx.TensorProto.STRING)]


def test_every_onnx_type_is_named():
    renamed = {"float": "float32", "double": "float64"}
    names = [name.lower() for name in onnx.TensorProto.DataType.keys()]
    assert dtypes.NAMES == [renamed.get(name, name) for name in names]
    assert len(dtypes.BITS) == len(dtypes.KINDS) == len(names)


@pytest.mark.parametrize("code", CODES, ids=dtypes.NAMES.__getitem__)
def test_elements_read_as_onnx_reads_them(code):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    width, kind = dtypes.BITS[code], dtypes.KINDS[code]
    if width <= 16:  # every pattern
        values = np.arange(2 if kind == "b" else 1 << width).astype(f"u{dtype.itemsize}").view(dtype)
    else:
        values = np.frombuffer(np.random.default_rng(code).bytes(1600), dtype)
    data = onnx.numpy_helper.from_array(values).raw_data
    assert len(data) == dtypes.byte_size(code, len(values))

    if kind == "c":
        values = values.view(f"f{width // 16}")
    got = [narrow.read_element(code, data, index) for index in range(len(values))]
    if kind in "fc":
        size = max(4, values.itemsize)
        with np.errstate(invalid="ignore"):
            expected = values.astype(f"f{size}")
        got = np.array(got, f"u{size}").view(f"f{size}")
        np.testing.assert_array_equal(got, expected)
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))
    else:
        assert got == [int(value) for value in values]


@pytest.mark.parametrize("name", ["float", "string", "undefined", "", None, 1, ("int8",)])
def test_unknown_names(name):
    with pytest.raises(ValueError, match="unknown dtype"):
        dtypes.code_of(name)
