"""The board's two ways to make a frame, the loops and the built-ins, against the standard library."""

import base64
import binascii
import io
import types
import zlib

import pytest

from lite import capture as _capture
from lite import frame
from tests.harness import targets


def encode(payload):
    """The frame of a head byte and a payload, as docs/formats.md has it."""
    digits = base64.b64encode(payload + zlib.crc32(payload).to_bytes(4, "little"))
    return b"~" + digits.rstrip(b"=") + b"^\n"


PAYLOADS = [b"\xd4" + bytes(255 - i for i in range(size)) for size in (0, 1, 2, 3, 100, 256)]


@pytest.mark.parametrize("payload", PAYLOADS, ids=len)
def test_the_loops(payload):
    size = len(payload)
    work, line = bytearray(payload + b"\xff" * 5), bytearray((size + 4) * 4 // 3 + 4)
    frame._append_crc(work, 0, size)
    assert line[: frame._armour(work, size + 4, line)] == encode(payload) and line.startswith(b"~1")


@pytest.mark.parametrize("crc32", [True, False])
@pytest.mark.parametrize("payload", PAYLOADS, ids=len)
def test_the_built_ins_and_a_build_without_crc32(monkeypatch, payload, crc32):
    if not crc32:
        monkeypatch.setattr(_capture, "binascii", types.SimpleNamespace(b2a_base64=binascii.b2a_base64))
    stream = io.BytesIO()
    _capture._send(stream, payload)
    assert stream.getvalue() == encode(payload)


SMALL_BUILD = """
import binascii, sys
from lite.trace import capture
class Small:
    b2a_base64 = binascii.b2a_base64
if {small}:
    (home,) = [each for each in sys.modules.values() if getattr(each, "binascii", None) is binascii]
    home.binascii = Small
capture("x", [n / 8 for n in range(200)])
"""


@pytest.mark.parametrize("target", ["x86", "arm-bundle"])
def test_a_board_without_crc32_sends_the_same(target):
    full = targets.run(target, "-c", SMALL_BUILD.format(small=False)).stdout
    assert (
        targets.run(target, "-c", SMALL_BUILD.format(small=True)).stdout == full and full.count(b"^\n") == 3
    )
