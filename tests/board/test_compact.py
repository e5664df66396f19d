"""The compact style. Every interpreter must give these same bytes."""

import io
from array import array
from binascii import unhexlify

import pytest
from support import complex_number

from lite.tensor import Tensor, compact


def text(tensor, **options):
    stream = io.StringIO()
    compact.write(tensor, stream, **options)
    return stream.getvalue()


def body(tensor, **options):
    return text(tensor, **options).split("\n", 1)[1]


def numbers(tensor, **options):
    words = body(tensor, **options).replace("[", " ").replace("]", " ").split()
    return [int(word) for word in words if word != "..."]


def counting(*shape):
    count = 1
    for length in shape:
        count *= length
    return Tensor(array("h", range(count)), shape)


def test_print():
    tensor = Tensor(array("f", [1, -2.5, 30, 0.125]), (2, 2))
    expected = "float32[2,2]\n[[  1.0000  -2.5000]\n [ 30.0000   0.1250]]"
    assert str(tensor) == repr(tensor) == text(tensor) == expected


@pytest.mark.parametrize(
    "tensor, expected",
    [
        (Tensor(-1.5), "float64[]\n-1.5000"),
        (Tensor(b"", (1000, 0), "int8"), "int8[1000,0]\n[]"),
        (Tensor([True, False]), "bool[2]\n[ True False]"),
        (Tensor([2**63 - 1, -1]), "int64[2]\n[9223372036854775807                  -1]"),
        (Tensor(b"\xf1\x07", (3,), "int4"), "int4[3]\n[ 1 -1  7]"),
        (
            Tensor(unhexlify("807f80ffc07f0080"), None, "bfloat16"),
            "bfloat16[4]\n[    inf    -inf     nan -0.0000]",
        ),
        (counting(2, 1, 2), "int16[2,1,2]\n[[[0 1]]\n\n [[2 3]]]"),
        (Tensor([1], tangent=Tensor([2])), "int64[1]\n[1]\ntangent: int64[1]\n[2]"),
        (
            Tensor.sparse(Tensor([[0, 4]]), Tensor([7, 8], None, "int8"), (5,)),
            "int8[5] sparse\nindices: int64[1,2]\n[[0 4]]\nvalues: int8[2]\n[7 8]",
        ),
    ],
)
def test_kinds_of_tensor(tensor, expected):
    assert str(tensor) == expected, str(tensor)


@pytest.mark.parametrize(
    "values, options, expected",
    [
        ([0, 2**-20], {}, "[ 0.0000e+00  9.5367e-07]"),  # a zero hides nothing
        ([1, 2**-13], {}, "[ 1.0000  0.0001]"),
        ([0, 0], {}, "[ 0.0000  0.0000]"),
        ([1, 2**24], {}, "[ 1.0000e+00  1.6777e+07]"),
        ([1, 2**-20], {"scientific": False}, "[ 1.0000  0.0000]"),
        ([2**100], {"scientific": False, "precision": 0}, "[ 1267650600228229401496703205376]"),
        ([1, 25], {"scientific": True, "precision": 1}, "[ 1.0e+00  2.5e+01]"),
        ([0.125, 9.999], {"precision": 2}, "[  0.12  10.00]"),  # half to even; the carry widens the column
    ],
)
def test_one_number_format(values, options, expected):
    assert body(array("f", values), **options) == expected, body(array("f", values), **options)


def test_doubles_do_not_pass_through_the_boards_floats():
    tensor = Tensor(unhexlify("ffffffffffffef7f0100000000000000"), None, "float64")
    assert body(tensor) == "[ 1.7977e+308  4.9407e-324]"
    assert len(body(tensor, scientific=False, width=999)) == 2 * (309 + 6) + 3


def test_quantized():
    tensor = Tensor(array("b", [-128, 5]), scale=0.5, zero_point=1)
    assert text(tensor) == "int8[2] scale=0.5 zero_point=1 real\n[-64.5000   2.0000]"
    assert text(tensor, real=False) == "int8[2] scale=0.5 zero_point=1 stored\n[-128    5]"
    tensor = Tensor(array("B", [3, 3]), scale=[2, 0.25], zero_point=[0, 2], axis=0)
    assert text(tensor) == "uint8[2] axis=0 scale=0.25..2 zero_point=0..2 real\n[ 6.0000  0.2500]"


def test_abbreviation():
    assert body(counting(30, 10), edge=1) == "[[  0 ...   9]\n ...\n [290 ... 299]]"
    assert body(counting(201)) == "[  0   1   2 ... 198 199 200]"
    assert body(counting(9), max_values=3) == "[0 1 ... 8]"
    assert numbers(counting(200)) == list(range(200))
    assert numbers(counting(30, 10), max_values=None) == list(range(300))


def test_complex_values():
    tensor = Tensor([complex_number(1, 2), complex_number(-3, -0.5)])
    assert text(tensor) == "complex128[2]\n[ 1.0000+2.0000j -3.0000-0.5000j]"


def test_abbreviated_complex_values_stay_in_pairs():
    tensor = Tensor(array("f", range(20)), (10,), "complex64")
    assert body(tensor, max_values=2, precision=0) == "[     0+1j ...    18+19j]"


@pytest.mark.parametrize("shape", [(7, 7, 7), (6, 6, 6, 6), (2,) * 11, (1, 300, 1), (3, 1, 100)])
def test_no_shape_floods(shape):
    shown = numbers(counting(*shape))
    assert 6 <= len(shown) <= 200
    assert shown == sorted(set(shown)) and shown[0] == 0
    assert "..." in str(counting(*shape))


def test_a_tangent_shares_the_allowance():
    tensor = Tensor(array("b", bytes(150)), tangent=Tensor(array("b", bytes(150))))
    assert str(tensor).count("...") == 2


@pytest.mark.parametrize("width", [12, 20, 41, 80])
def test_rows_wrap_within_the_width(width):
    tensor = counting(2, 2, 40)
    assert width - 7 <= max(len(line) for line in body(tensor, width=width).split("\n")) <= width
    assert numbers(tensor, width=width) == list(range(160))


@pytest.mark.parametrize(
    "options", [{"precision": -1}, {"precision": 41}, {"width": 0}, {"edge": 0}, {"max_values": 0}]
)
def test_bad_options_print_nothing(options):
    stream = io.StringIO()
    with pytest.raises(ValueError, match=list(options)[0]):
        compact.write([1.0], stream, **options)
    assert stream.getvalue() == ""
