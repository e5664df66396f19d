"""The encoder of checksummed, text-safe frames. `lite decode` reads them; docs/formats.md has the payloads.

| Text   | Meaning                                                                          |
|--------|----------------------------------------------------------------------------------|
| `~`    | The start, anywhere in a line                                                    |
| base64 | A head byte, the payload, and the little-endian CRC-32 of both; no `=` padding   |
| `^`    | The end; a newline follows                                                       |

The head byte is 0xD4 plus the frame's kind. Its top six bits are the version, as that digit
in base64, so every frame of version 1 starts with `~1`.

These loops need no heap. `lite.capture` may use the heap, so it calls the faster built-ins instead.
"""

# emit: viper

from lite._base.ascii import NEWLINE
from lite._base.compat import const, ptr8

_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_DIGIT_BITS = const(6)
_DIGIT_MASK = const(0x3F)
_TILDE = const(126)
_CARET = const(94)

# The CRC is kept in halves, because a board boxes an int of 2**30 or more.
_HALF_BITS = const(16)
_HALF_MASK = const(0xFFFF)
_POLYNOMIAL_LOW = const(0x8320)
_POLYNOMIAL_HIGH = const(0xEDB8)
_BYTE = const(0xFF)


def _append_crc(data: ptr8, start: int, end: int) -> None:
    """Store the CRC-32 of `data[start:end]` in the four bytes that follow."""
    low = high = _HALF_MASK
    while start < end:
        low ^= data[start]
        start += 1
        for _ in range(8):
            odd = low & 1
            low = (low | ((high & 1) << _HALF_BITS)) >> 1
            high >>= 1
            if odd:
                low ^= _POLYNOMIAL_LOW
                high ^= _POLYNOMIAL_HIGH
    data[end] = ~low & _BYTE
    data[end + 1] = (~low >> 8) & _BYTE
    data[end + 2] = ~high & _BYTE
    data[end + 3] = (~high >> 8) & _BYTE


def _armour(frame: ptr8, size: int, line: ptr8) -> int:
    """Write `frame[:size]`, which ends in its CRC, to `line` as text, and return the text's length.

    It uses one more byte of `frame`, and `size * 4 // 3 + 4` bytes of `line`.
    """
    line[0] = _TILDE
    end = 1
    frame[size] = 0  # the last digit may reach into it
    bit = 0
    while bit < size * 8:
        at = bit >> 3
        pair = (frame[at] << 8) | frame[at + 1]  # a digit lies within two bytes
        below = _HALF_BITS - _DIGIT_BITS - (bit & 7)
        line[end] = int(_DIGITS[(pair >> below) & _DIGIT_MASK])
        end += 1
        bit += _DIGIT_BITS
    line[end] = _CARET
    line[end + 1] = NEWLINE
    return end + 2
