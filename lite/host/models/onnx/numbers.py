"""Numbers in bulk, through CPython's built-ins. The bytes equal those of the board's printer."""

from __future__ import annotations

import functools
import math
import re
import struct
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lite.onnx._wire import Source

if TYPE_CHECKING:
    from lite.onnx._wire import Form

    Real = Callable[[bytes], bytes]  # a float's bytes to its text, with the sign

_BLOCK = 1 << 15
_CONTINUED = bytes(range(128, 256))  # the bytes of a varint before its last
_UINT64_VARINTS = ("u", 64, True)
_SHORT = 16  # bytes of varints that are quicker to count one by one
_FLOAT32_SIZE = 4  # the bytes of a float32
_LEAST_EXPONENT = -125  # of a normal float32, as `frexp` gives it
_POWER_OF_TWO = 0.5  # its fraction, likewise


def _varint_blocks(source: Source, start: int, stop: int) -> Iterator[bytes]:
    """Packed varints, in blocks that end where a varint does."""
    while start < stop:
        block = source.read(start, min(_BLOCK, stop - start)).rstrip(_CONTINUED)
        if not block or re.search(rb"[\x80-\xff]{10}", block):
            Source.count(source, start, stop, _UINT64_VARINTS)  # raises, with the offset
        start += len(block)
        yield block


def count_numbers(source: Source, start: int, stop: int, form: Form) -> int:
    """As `Source.count`."""
    _, width, varint = form
    if varint and stop - start > _SHORT:
        return sum(len(block.translate(None, _CONTINUED)) for block in _varint_blocks(source, start, stop))
    size = width // 8
    if varint or (stop - start) % size:
        return Source.count(source, start, stop, form)
    return (stop - start) // size


def _unpack(data: bytes, letter: str) -> tuple[float, ...]:
    return struct.unpack(f"<{len(data) // struct.calcsize(letter)}{letter}", data)


def _number(data: bytes) -> float:
    return _unpack(data, "f" if len(data) == _FLOAT32_SIZE else "d")[0]


def classic_real(data: bytes) -> bytes:
    """A float's magnitude, to six digits."""
    return b"%g" % abs(_number(data))


def _shortest_float32(value: float) -> float | None:
    """The decimal with the fewest digits that reads back as `value`, where a few trials are sure of it."""
    fraction, exponent = math.frexp(value)
    if fraction == _POWER_OF_TWO or exponent < _LEAST_EXPONENT:  # the gaps differ, or few digits may do
        return None
    half_gap = math.ldexp(1, exponent - 25)
    for digits in range(6, 10):
        decimal = float("%.*g" % (digits, value))
        if abs(decimal - value) <= half_gap:
            return decimal if abs(decimal - value) < half_gap else None  # a double cannot settle a tie
    return None


def shortest_real(data: bytes, exact: Real) -> bytes:
    """A float's magnitude, in the default dialect. The board's `exact` takes the rare hard cases."""
    value = abs(_number(data))
    if not value or not math.isfinite(value):
        return b"%g" % value
    decimal = _shortest_float32(value) if len(data) == _FLOAT32_SIZE else value
    if decimal is None:
        return exact(data)
    text = repr(decimal)
    if "e" in text:
        scientific = text
    else:
        scientific = "%.*e" % (len(text.replace(".", "").strip("0")) - 1, decimal)
    plain = "%d" % value if value.is_integer() else text
    return min(plain, scientific, key=len).encode()


@functools.cache
def _scales() -> list[tuple[float, float]]:
    """Two numbers for each exponent of a float32; or NaN, where `_float32s` would not be exact.

    The first is the largest power of ten that scales the gap between floats to less than 1.
    The second is half of that scaled gap.
    """
    scales = [(math.nan, math.nan)] * 256
    for exponent in range(127 - 14, 127 + 16):
        gap = math.ldexp(1, exponent - 150)
        scale = 10.0 ** math.floor(-math.log10(gap))
        scales[exponent] = scale, scale * gap / 2
    return scales


def _float32s(data: bytes, real: Real) -> bytes:
    """The shortest text of each float32, with a comma after it.

    At most one decimal with a step above the gap between floats reads back as the float; if none
    does, the nearest with one more digit is sure to. From 2**-14 to 2**16, scaling by either power
    of ten is exact in a double, and so is the choice.
    """
    exponents = (int.from_bytes(data, "little") >> 23).to_bytes(len(data), "little")[::4]
    rounder = 1.5 * 2**52  # adding and subtracting it rounds half to even
    scales = _scales()
    decimals = []
    for value, exponent in zip(_unpack(data, "f"), exponents):
        scale, half_gap = scales[exponent]
        value *= scale
        rounded = value + rounder - rounder
        if -half_gap < rounded - value < half_gap:
            decimals.append(rounded / scale)
        else:
            decimals.append((value * 10.0 + rounder - rounder) / (scale * 10.0))
    text = b"%.9g," * len(decimals) % tuple(decimals)
    # 1e-04 is shorter than 0.0001.
    text = re.sub(rb"0\.000(?<!\d0\.000)(\d),", rb"\1e-04,", text)
    # What is out of that range has come out as "nan".
    first, *rest = text.split(b"nan")
    out_of_range = (_FLOAT32_SIZE * found.start() for found in re.finditer(rb"[^\x71-\x8e]", exponents))
    pieces = [real(data[at : at + _FLOAT32_SIZE]) + after for at, after in zip(out_of_range, rest)]
    return first + b"".join(pieces)


@functools.cache
def _byte_columns(kind: str) -> list[bytes]:
    """For each of the five places in `-128,`, what each byte has there; NUL for nothing."""
    values = _unpack(bytes(range(256)), "b" if kind == "i" else "B")
    texts = [(b"%d," % value).rjust(5, b"\0") for value in values]
    return [bytes(column) for column in zip(*texts)]


def _bytes(data: bytes, kind: str) -> bytes:
    text = bytearray(5 * len(data))
    for place, column in enumerate(_byte_columns(kind)):
        text[place::5] = data.translate(column)
    return bytes(text.translate(None, b"\0"))


def _varints(source: Source, start: int, stop: int, form: Form) -> Iterator[bytes]:
    kind, width, _ = form
    mask = (1 << width) - 1
    sign = 1 << (width - 1) if kind == "i" else 0

    @functools.lru_cache(1 << 12)
    def text(varint: bytes) -> bytes:
        value = sum((byte & 127) << (7 * place) for place, byte in enumerate(varint))
        return b"%d" % (((value & mask) ^ sign) - sign)

    for block in _varint_blocks(source, start, stop):
        yield b",".join(map(text, re.findall(rb"[\x80-\xff]*[^\x80-\xff]", block)))


def texts(source: Source, start: int, stop: int, form: Form, real: Real, classic: bool) -> Iterator[bytes]:
    """The numbers from `start` to `stop`, with commas between them, a block at a time."""
    kind, width, varint = form
    if varint:
        yield from _varints(source, start, stop, form)
        return
    size = width // 8
    for at in range(start, stop, _BLOCK):
        data = source.read(at, min(_BLOCK, stop - at))
        if kind != "f" and size == 1:
            text = _bytes(data, kind)
        elif kind != "f":
            letter = {2: "h", 4: "i", 8: "q"}[size]
            text = b"%d," * (len(data) // size) % _unpack(data, letter if kind == "i" else letter.upper())
        elif classic:
            text = b"%g," * (len(data) // size) % _unpack(data, "f" if size == _FLOAT32_SIZE else "d")
        else:
            text = _float32s(data, real) if size == _FLOAT32_SIZE else b""
        if not text or (classic and b"nan" in text):  # `%` drops the sign of a NaN
            text = b"".join([real(data[at : at + size]) + b"," for at in range(0, len(data), size)])
        yield text[:-1]
