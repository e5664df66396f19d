"""The encoder of checksummed, text-safe frames. `lite decode` reads them; docs/formats.md has the payloads.

| Text   | Meaning                                                                          |
|--------|----------------------------------------------------------------------------------|
| `~`    | The start, anywhere in a line                                                    |
| base64 | A head byte, the payload, and the little-endian CRC-32 of both; no `=` padding   |
| `^`    | The end; a newline follows                                                       |

The head byte is 0xD4 plus the frame's kind. Its top six bits are the version, as that digit
in base64, so every frame of version 1 starts with `~1`.

These loops need no heap. `lite.tensor._capture`, which may use it, has the built-ins do the same faster.
"""

# emit: viper

from lite._base.compat import ptr8

_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def _append_crc(data: ptr8, start: int, end: int) -> None:
    """Store the CRC-32 of `data[start:end]` in the four bytes that follow."""
    low = high = 0xFFFF  # in halves, because a board boxes an int of 2**30 or more
    while start < end:
        low ^= data[start]
        start += 1
        for _ in range(8):
            odd = low & 1
            low = (low | (high & 1) << 16) >> 1 ^ odd * 0x8320
            high = high >> 1 ^ odd * 0xEDB8
    for _ in range(4):
        data[end] = ~low & 255
        end += 1
        low = low >> 8 | high << 8
        high = 0


def _armour(frame: ptr8, size: int, line: ptr8) -> int:
    """Write `frame[:size]`, which ends in its CRC, to `line` as text, and return the text's length.

    It uses one more byte of `frame`, and `size * 4 // 3 + 4` bytes of `line`.
    """
    line[0] = 126  # ~
    end = 1
    frame[size] = bit = 0
    while bit < size * 8:
        at = bit >> 3
        line[end] = int(_DIGITS[(frame[at] << 8 | frame[at + 1]) >> 10 - (bit & 7) & 63])
        end += 1
        bit += 6
    line[end] = 94  # ^
    line[end + 1] = 10
    return end + 2
