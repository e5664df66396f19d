"""What the aten style does beyond the recorded cases."""

import io
from array import array
from binascii import unhexlify

import pytest
from support import complex_number

from lite.tensor import Tensor, aten


def text(tensor, linesize=80):
    stream = io.StringIO()
    aten.write(tensor, stream, linesize)
    return stream.getvalue()


def test_anything_that_makes_a_tensor_prints():
    assert text(array("h", [1, -20])) == "  1\n-20\n[ CPUShortType{2} ]"


@pytest.mark.parametrize("linesize", [1, 0, -5])
def test_a_line_too_short_for_a_column_gets_one(linesize):
    assert text([[1, 2]], linesize) == "Columns 1 to 1 1\n\nColumns 2 to 2 2\n[ CPULongType{1,2} ]"


def test_complex_values_keep_both_parts():
    tensor = Tensor([complex_number(1, 2), complex_number(3, -4)], dtype="complex64")
    assert text(tensor) == " 1  2\n 3 -4\n[ CPUComplexFloatType{2} ]"
    assert text(tensor, 3) == "Columns 1 to 1 1\n 3\n\nColumns 2 to 2 2\n-4\n[ CPUComplexFloatType{2} ]"


@pytest.mark.parametrize(
    "dtype, expected",
    [
        ("uint16", " 14648\n[ CPUUInt16Type{1} ]"),
        ("int4", "-8\n 3\n-7\n 3\n[ CPUInt4Type{4} ]"),
        ("float8e4m3fn", " 1.0000\n 1.1250\n[ CPUFloat8_e4m3fnType{2} ]"),
    ],
)
def test_types_that_the_cases_lack(dtype, expected):
    assert text(Tensor(b"89", dtype=dtype)) == expected


def test_rows_longer_than_a_run():
    row = " ".join("%3d" % value for value in range(100))
    assert text([list(range(100))] * 2, 10**9) == row + "\n" + row + "\n[ CPULongType{2,100} ]"


def test_a_tie_after_scaling_rounds_as_its_double_does():
    tensor = Tensor([100005.0, 100115.0, 999999.5], dtype="float32")
    assert text(tensor) == "100000 *\n 1.0001\n 1.0011\n10.0000\n[ CPUFloatType{3} ]"


def test_a_logarithm_that_rounds_up():
    just_under_1000 = unhexlify("ffffffffff3f8f40")
    assert text(Tensor(just_under_1000, dtype="float64")) == " 1000.0000\n[ CPUDoubleType{1} ]"


def test_a_bad_linesize_prints_nothing():
    stream = io.StringIO()
    with pytest.raises(TypeError):
        aten.write([[[1]]], stream, "80")
    assert stream.getvalue() == ""
