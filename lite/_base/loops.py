"""The byte loops of the containers and the sinks. A slice would be faster, but making one allocates.

Viper checks no bounds, so the callers do.
"""

# emit: viper

from lite._base.compat import ptr8


def copy(out: ptr8, pos: int, src: ptr8, start: int, stop: int) -> int:
    """Copy `src[start:stop]` to `out[pos:]`, lowest byte first, and return where it ends.

    Within one buffer, that moves bytes down, or repeats `out[start:pos]` as a pattern.
    """
    pos -= start  # so that the loop moves one index
    while start < stop:
        out[pos + start] = src[start]
        start += 1
    return pos + start


def reverse(items: ptr8, start: int, end: int) -> None:
    """Reverse `items[start:end]` in place."""
    while start < end:
        end -= 1
        items[start], items[end] = items[end], items[start]
        start += 1
