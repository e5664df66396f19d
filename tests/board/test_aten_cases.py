"""The aten style against text that libtorch printed."""

import io
import json
import math
from binascii import unhexlify
from struct import pack, unpack

import pytest
from support import case_path, need

from lite.tensor import Tensor, aten

SINGLE = 1 + 2**-30 == 1


def lines(name):
    with open(case_path("aten/" + name)) as file:
        yield from file


def double(text):
    """The bytes of a decimal literal. MicroPython's own parser can be a last place out."""
    if text[-3:] in ("inf", "nan"):
        return pack("<d", float(text))
    digits, _, exponent = text.partition("e")
    whole, _, fraction = digits.partition(".")
    power = int(exponent or "0") - len(fraction)
    top, bottom = abs(int(whole + fraction)) * 10 ** max(power, 0), 10 ** max(-power, 0)
    bits = 0
    if top:
        units = (top << 1075) // bottom  # halves of the smallest subnormal
        dropped = max(len(bin(units)) - 2 - 54, 0)
        bits, rest = divmod(top << 1074, bottom << dropped)
        bits += (dropped << 52) + (2 * rest + (bits & 1) > bottom << dropped)  # half to even
    return (bits | (text[0] == "-") << 63).to_bytes(8, "little")


def scale_of(line):
    """A number or a list; or where floats cannot hold a double, a float64 Tensor."""
    many = '"scales":[' in line
    texts = line.split('"scales":[')[1].split("]")[0] if many else line.split('"scale":')[1].split(",")[0]
    data = b"".join(double(text) for text in texts.split(","))
    scale = Tensor(data, None if many else (), "float64")
    return scale if SINGLE else scale.tolist()


def build(case, line):
    if case.get("undefined"):
        return None
    data, shape, dtype = unhexlify(case["data"]), case["shape"], case["dtype"]
    if "sparse" in case:
        indices = Tensor(case["sparse"]["indices"], dtype="int64")
        return Tensor.sparse(indices, Tensor(data, case["values_shape"], dtype), shape)
    if "tangent" in case:
        return Tensor(data, shape, dtype, tangent=Tensor(unhexlify(case["tangent"]), shape, dtype))
    if "quant" in case:
        quant = case["quant"]
        zero_point = quant.get("zero_points", quant.get("zero_point"))
        return Tensor(data, shape, dtype, scale=scale_of(line), zero_point=zero_point, axis=quant.get("axis"))
    return Tensor(data, shape, dtype)


def test_tensors():
    count = 0
    wrong = []
    for line in lines("tensors.jsonl"):
        case = json.loads(line)
        stream = io.BytesIO()
        aten.write(build(case, line), stream, case["linesize"])
        if stream.getvalue() != case["text"].encode():
            wrong.append(case["name"])
        count += 1
    assert (count, wrong) == (400, []), wrong


def value_of(kind, text):
    if kind == "complex":
        value = complex(text.strip("()"))
        # MicroPython gives the sign of the real part to a positive imaginary one.
        return complex(value.real, math.copysign(value.imag, 1)) if "+" in text else value
    if kind == "float":
        return unpack("<d", double(text))[0]
    return text == "True" if kind == "bool" else int(text)


@pytest.mark.skipif(SINGLE, reason="the cases are doubles")
def test_scalars():
    need("builtins", "complex")
    cases = [json.loads(line) for line in lines("scalars.jsonl")]
    assert len(cases) == 34
    for case in cases:
        assert aten.scalar(value_of(case["kind"], case["value"])) == case["text"], case
