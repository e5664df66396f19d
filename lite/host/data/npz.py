"""Save captured tensors as an .npz, without NumPy.

The tensor NAME of run N is the array `runN/NAME`. What an array cannot say is in arrays beside it:
`runN/NAME@scale`, `@zero_point` and `@axis`, and `@dtype` for a type that NumPy lacks.
`split_key` takes such a key apart.
"""

from __future__ import annotations

import binascii
import hashlib
import math
import re
import struct
from pathlib import Path
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile, ZipInfo

from lite._base.dtypes import BITS, KINDS, code_of
from lite._base.narrow import read_element
from lite.frame import _DIGITS
from lite.host.wire.capture import Captured
from lite.tensor._npy_header import descr_of, header_of

_BFLOAT16 = code_of("bfloat16")  # NumPy has the types before it, and none from it on
WIDENED = {"f": "float32", "i": "int8", "u": "uint8"}  # by kind
_BASE64_BITS = 6
_LONGEST_NAME = 200  # in bytes; a file system takes 255
# What would be a path, a device or a field, or would confuse `numpy.load`, which drops a final `.npy`.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f%/\\:*?"<>|@]|\.(?=npy$)')
_KEY = re.compile(r"run(\d+)/([^/@]*)(?:@(scale|zero_point|axis|dtype))?")


def key(run: int, name: str) -> str:
    """The key of a tensor. Its name is percent-encoded where it would be unsafe in a file's name."""
    safe = _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name).encode()
    if len(safe) > _LONGEST_NAME:
        safe = safe[: _LONGEST_NAME - 17] + b"~" + hashlib.sha256(safe).hexdigest()[:16].encode()
    return f"run{run}/{safe.decode('utf-8', 'ignore')}"


def split_key(key: str) -> tuple[int, str, str | None] | None:
    """The run, the tensor's name and the field (None for the tensor itself), if `key` is one of ours."""
    found = _KEY.fullmatch(key)
    return (int(found[1]), unquote(found[2]), found[3]) if found else None


def _one_per_byte(data: bytes, bits: int) -> bytes | bytearray:
    """Packed elements, low bits first, spread out to a byte each."""
    if bits == _BASE64_BITS:  # read backwards, these are its digits
        digits = binascii.b2a_base64((data + bytes(-len(data) % 3))[::-1], newline=False)
        return digits[::-1].translate(bytes.maketrans(_DIGITS, bytes(range(64))))
    step = 8 // bits
    spread = bytearray(len(data) * step)
    for place in range(step):
        spread[place::step] = data.translate(bytes((byte >> (place * bits)) % 2**bits for byte in range(256)))
    return spread


def in_numpy_type(tensor: Captured) -> tuple[str, bytes | bytearray]:
    """The elements and NumPy's name for their type. One that it lacks is widened, exactly."""
    code, data = code_of(tensor.dtype), tensor.data
    kind, count = KINDS[code], math.prod(tensor.shape)
    if code < _BFLOAT16:
        return descr_of(code), data
    size = 4 if kind == "f" else 1
    wide = bytearray(count * size)
    if code == _BFLOAT16:
        wide[2::4], wide[3::4] = data[::2], data[1::2]
    else:
        patterns = _one_per_byte(data, BITS[code])[:count]
        meanings = [read_element(code, bytes([pattern]), 0) for pattern in range(256)]
        for place in range(size):
            byte_of_pattern = bytes((meaning >> (8 * place)) & 255 for meaning in meanings)
            wide[place::size] = patterns.translate(byte_of_pattern)
    return descr_of(code_of(WIDENED[kind])), wide


def _put(archive: ZipFile, key: str, descr: str, shape: tuple[int, ...], data: bytes | bytearray) -> None:
    with archive.open(ZipInfo(key + ".npy"), "w", force_zip64=len(data) >= 1 << 30) as member:
        member.write(header_of(descr, shape))
        member.write(data)


def save(archive: ZipFile, tensor: Captured) -> None:
    """Add a whole tensor to `archive`."""
    name = key(tensor.run, tensor.name)
    if code_of(tensor.dtype) >= _BFLOAT16:
        _put(archive, name + "@dtype", f"<U{len(tensor.dtype)}", (), tensor.dtype.encode("utf-32-le"))
    if tensor.scale is not None:
        for field, value in ("@scale", tensor.scale), ("@zero_point", tensor.zero_point):
            numbers, shape = (value, (len(value),)) if isinstance(value, list) else ([value], ())
            _put(archive, name + field, "<f8", shape, struct.pack(f"<{len(numbers)}d", *numbers))
    if tensor.axis is not None:
        _put(archive, name + "@axis", "<i8", (), struct.pack("<q", tensor.axis))
    descr, data = in_numpy_type(tensor)
    _put(archive, name, descr, tensor.shape, data)  # last, so that Ctrl-C cannot leave it without its scale


def is_capture_archive(path: Path) -> bool:
    """Whether the file holds nothing but what `save` adds. Workbooks and data sets are zip files too."""
    try:
        with ZipFile(path) as archive:
            names = archive.namelist()
    except BadZipFile:
        return False
    return all(name.endswith(".npy") and split_key(name.removesuffix(".npy")) for name in names)
