"""The digits of whole numbers. They are found last first, so they end at a given place in `work`."""

# emit: viper

from lite._base.ascii import LOWER_A, LOWER_CASE, ZERO
from lite._base.compat import const, ptr8

DECIMAL = const(10)
GROUP = const(4)  # digits to a pass over a long number


def spell(work: ptr8, start: int, stop: int, value: int, base: int) -> int:
    """Spell `value`, 0 or more, to end at `stop`, with zeros back to `start`. Return where it starts.

    A negative `base` gives capital letters.
    """
    letters = LOWER_A - DECIMAL
    if base < 0:
        base = -base
        letters -= LOWER_CASE
    while value or stop > start:
        digit = value % base
        value //= base
        stop -= 1
        work[stop] = digit + (ZERO if digit < DECIMAL else letters)
    return stop


def spell_long(work: bytearray, low: int, high: int, stop: int, base: int) -> int:
    """Like `spell`, for the little-endian number in `work[low:high]`, which it destroys. Zero is `0`."""
    limbs = ptr8(work)
    divisor = base * base * base * base
    while True:
        remainder = 0
        at = high
        while at > low:
            at -= 1
            remainder = (remainder << 8) | limbs[at]
            limbs[at] = remainder // divisor
            remainder %= divisor
        while high > low and not limbs[high - 1]:
            high -= 1
        if high == low:
            return int(spell(work, stop - 1, stop, remainder, base))
        stop = int(spell(work, stop - GROUP, stop, remainder, base))


def put_slice(out: ptr8, pos: int, end: int, work: ptr8, start: int, stop: int) -> int:
    """Copy `work[start:stop]` to `out[pos:end]`, and return where it ends, or would if it is cut."""
    shift = pos - start
    end -= shift
    if end > stop:
        end = stop
    while start < end:
        out[start + shift] = work[start]
        start += 1
    return stop + shift
