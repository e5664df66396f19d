"""The formatter against CPython's `%`. CPython runs the very kernels that boards do."""

import io
import math
import struct

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lite._base.digits import NARROW, SHORTEST, SINGLE, Digits, load_float, write_float
from lite.fmt import format_into
from lite.log import Logger


def text(fmt, *values):
    buffer = bytearray(1500)
    return buffer[: format_into(buffer, fmt, *values)].decode()


def specs(conversions):
    return st.builds(
        "%{}{}{}{}".format,
        st.text("-+ #0", max_size=3),
        st.just("") | st.integers(1, 30),
        st.just("") | st.integers(0, 25).map(".{}".format),
        st.sampled_from(conversions),
    )


any_double = st.floats() | st.binary(min_size=8, max_size=8).map(lambda bits: struct.unpack("<d", bits)[0])
ties = st.builds(lambda n, e: n / 2**e, st.integers(-(10**6), 10**6), st.integers(0, 12))
near_powers = st.builds(lambda e, to: math.nextafter(10.0**e, to), st.integers(-300, 300), st.floats(0))
doubles = any_double | ties | near_powers
printable = st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from("'\"\\\n\t\0\x7f "))
many = settings(max_examples=1500)


@many
@given(specs("diuxXo"), st.integers() | st.integers(-(2**63) - 2, 2**64 + 1) | st.booleans())
@example("%d", -(2**63))
@example("%x", 2**64 - 1)
def test_integers(spec, value):
    assert text(spec, value) == spec % value


@given(st.integers())
def test_binary(value):
    assert text("%b %#012b", value, value) == f"{value:b} {value:#012b}"


@many
@given(specs("fFeEgG"), doubles | st.integers(-(2**70), 2**70))
@example("%.1100f", 5e-324)
@example("%.770e", 2.2250738585072009e-308)
@example("%#.0f", 0.5)
def test_floats(spec, value):
    assert text(spec, value) == spec % value


@many
@given(specs("srd"), doubles.filter(math.isfinite))
def test_floats_as_text_and_as_integers(spec, value):
    assert text(spec, value) == spec % value


def test_shortest_digits_at_every_power_of_two():
    for exponent in range(-1074, 1024, 3):
        assert text("%r", 2.0**exponent) == repr(2.0**exponent)


def single_text(bits, style, precision):
    number = Digits()
    load_float(number, struct.pack("<I", bits), 0, SINGLE)
    write_float(number, style, precision)
    return number._data[number._first : number._end].decode() + "0" * number._zeros


@many
@given(st.integers(0, 0x7F7FFFFF) | st.integers(0, 254).map(lambda exponent: exponent << 23))
@example(1)
@example(1 << 23)
def test_shortest_float32_digits(bits):
    expected = np.format_float_scientific(np.uint32(bits).view(np.float32), trim="-")
    assert single_text(bits, ord("e"), SHORTEST) == expected


@many
@given(st.integers(1, 99999), st.integers(-20, 20), st.booleans())
@example(213, -1, False)
def test_shortest_digits_of_a_float_of_30_bits(digits, exponent, copied):
    """The ESP8266 drops a single's last two bits. Reading it back, it clears them or copies the next two."""
    value = float(f"{digits}e{exponent}")
    (bits,) = struct.unpack("<I", struct.pack("<f", value))
    stored = (bits & ~3) | ((bits >> 2) & 3 if copied else 0)
    assert single_text(stored, ord("r") | NARROW, SHORTEST) == repr(value)


def test_every_single_has_room_for_all_its_digits():
    for exponent in range(255):
        bits = exponent << 23 | 0x7FFFFF
        assert single_text(bits, ord("f"), 200) == "%.200f" % np.uint32(bits).view(np.float32)


@many
@given(specs("sr"), printable | st.none() | st.booleans() | st.integers() | st.tuples(st.integers()))
def test_text(spec, value):
    assert text(spec, value) == spec % (value,)


@given(specs("r"), st.binary())
def test_bytes_repr(spec, value):
    assert text(spec, value) == spec % value


@given(specs("c"), st.characters(codec="utf-8"))
def test_characters(spec, char):
    assert text(spec, char) == text(spec, ord(char)) == spec % char


@many
@given(specs("s"), st.text(), specs("fe"), doubles, st.integers(0, 5), st.integers(0, 60))
def test_cutting(first, words, second, number, start, room):
    fmt = f"{first}é{second}"
    whole = (fmt % (words, number)).encode()
    buffer = bytearray(b"\xff" * (start + room + 4))
    end = format_into(buffer, fmt, words, number, start=start, end=start + room)
    if len(whole) > room:
        whole = whole[: max(0, room - 3)].decode(errors="ignore").encode() + b"..."[:room]
    assert buffer[start:end] == whole
    assert buffer[:start] + buffer[start + room :] == b"\xff" * (start + 4)


@many
@given(specs("s"), st.text("a é€\n\t\0\x7f"), st.integers(8, 60))
def test_a_log_line_is_escaped_before_it_is_padded_and_cut(spec, words, size):
    stream = io.BytesIO()
    Logger("a", sink=stream, size=size).error(spec + "\n", words)
    escaped = "".join(char if char.isprintable() else repr(char)[1:-1] for char in words)
    line = ("[a][ERROR] " + spec % escaped + "\\n").encode()
    if len(line) >= size:
        line = line[: size - 4].decode(errors="ignore").encode() + b"..."
    assert stream.getvalue() == line + b"\n"
