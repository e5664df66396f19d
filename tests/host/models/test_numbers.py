"""The command's bulk numbers equal the board's, and onnx's."""

import io
import random
import struct

import numpy as np
import onnx
import pytest
from protos import field, graph, model, tensor, text, varint

from lite._base.dtypes import BITS
from lite.host.models.onnx import numbers
from lite.host.models.onnx.printers import FastClassic, FastPrinter
from lite.onnx import Model, ModelError, classic, printer
from lite.onnx._wire import Source


def weight(code, raw):
    return model(graph(initializers=[tensor("w", code, [len(raw) * 8 // BITS[code]], field(9, raw))]))


def fast_text(dialect, data):
    stream, fast = io.BytesIO(), dialect(None, False)
    fast.write(Model(data), stream)
    return stream.getvalue()


def hard_floats(dtype):
    """Powers of two, short decimals and whole numbers, with their neighbours; NaNs; and random bits."""
    bits = np.dtype(dtype).str.replace("f", "u")
    centres = [2.0**power for power in range(-149, 128)]
    centres += [
        float(f"{lead}e{power}") for lead in (1, 2, 9, 1.5, 1.0001, 7.038531) for power in range(-45, 38)
    ]
    centres = np.array(centres + [0, np.inf, np.nan, 65535.996, 10.0005], dtype).view(bits)
    noise = np.frombuffer(random.Random(1).randbytes(1600), bits)
    return np.concatenate(
        [centres - 1, centres, centres + 1, (-centres.view(dtype)).view(bits), noise]
    ).tobytes()


@pytest.mark.parametrize("code, dtype", [(1, "<f4"), (11, "<f8")])
def test_hard_floats(code, dtype):
    data = weight(code, hard_floats(dtype))
    expected = onnx.printer.to_text(onnx.load_from_string(data)).encode()
    assert fast_text(FastPrinter, data).split(b",") == expected.split(b",")
    assert text(printer, Model(data)).split(b",") == expected.split(b",")
    assert fast_text(FastClassic, data).split(b",") == text(classic, Model(data)).split(b",")


def test_many_floats_round_the_range_of_weights():
    bits = np.random.default_rng(1).integers(110 << 23, 146 << 23, 200_000).astype("<u4")
    bits[::2] &= 0xFFFFF000  # few binary digits make ties
    bits[::3] |= 1 << 31
    data = weight(1, bits.tobytes())
    assert fast_text(FastPrinter, data).decode().split(",") == onnx.printer.to_text(
        onnx.load_from_string(data)
    ).split(",")


@pytest.mark.parametrize(
    "code", [code for code, bits in enumerate(BITS) if bits and code not in (1, 11, 14, 15)]
)
def test_integers_and_bit_patterns(code):
    data = weight(code, bytes(range(256)) * 3 + b"\xff" * 24)
    assert fast_text(FastPrinter, data) == text(printer, Model(data))


def test_varints_across_blocks():
    values = [random.Random(index).randint(-(2**31), 2**31 - 1) >> index % 32 for index in range(9000)]
    packed = b"".join(map(varint, values))
    data = model(graph(initializers=[tensor("w", 6, [len(values)], field(5, packed))]))
    assert ",".join(map(str, values)).encode() in fast_text(FastPrinter, data)
    assert numbers.count_numbers(Source(io.BytesIO(packed)), 0, len(packed), ("i", 32, 1)) == len(values)


@pytest.mark.parametrize(
    "data, form",
    [
        (bytes(40) + b"\x80", ("i", 64, 1)),
        (bytes(40) + b"\x80" * 10 + bytes(9), ("i", 64, 1)),
        (struct.pack("9fx", *range(9)), ("f", 32, 0)),
    ],
)
def test_counting_refuses_what_the_board_refuses(data, form):
    errors = []
    for count in (numbers.count_numbers, Source.count):
        with pytest.raises(ModelError) as caught:
            count(Source(io.BytesIO(data)), 0, len(data), form)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]
