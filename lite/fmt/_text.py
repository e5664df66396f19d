"""The formatter's text: copied, escaped where the printer says so, and cut between characters.

Each function here and in the other modules that writes at `pos` returns where its text ends. It writes
nothing at or past `printer.end`, but goes on counting.
"""

# emit: viper

from builtins import hasattr, str, type  # a global is found ten times sooner than a built-in

from lite._base.ascii import (
    BACKSLASH,
    BLANK,
    CONTINUATION,
    DELETE,
    DOT,
    LOWER_N,
    LOWER_R,
    LOWER_T,
    LOWER_X,
    NEWLINE,
    RETURN,
    TAB,
)
from lite._base.compat import MICROPYTHON, const, ptr8
from lite._base.spelling import put_slice, spell

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.fmt._printer import Printer

# What a printer escapes. With the code of a quote added, that and the backslash too.
NOTHING = const(0)
UNPRINTABLE = const(1 << 7)
NON_ASCII = const(1 << 8)  # and the unprintable

WINDOW = const(72)  # bytes of text that are read at a time
NEARLY_FULL = const(WINDOW - 4)  # a window with this many may have more to follow
WINDOW_SIZE = const(WINDOW + 8)  # an escape is spelled after the text

_FIRST_LEAD = const(0xC2)  # the lowest first byte of a longer character
_LAST_CONTROL = const(0x9F)
_SEPARATORS = const(0x2028)  # of lines and of paragraphs
_SURROGATES = const(0xD800)
LAST_CODE_POINT = const(0x10FFFF)


def read(printer: "Printer", text: "Any", start: int, window: bytearray) -> int:
    """Copy whole characters from byte `start` of a str, a bytes-like or a span. Return how many bytes."""
    size = WINDOW
    if type(text) is not str and hasattr(type(text), "_is_span"):
        start += int(text._start)
        if int(text._size) - start < size:
            size = int(text._size) - start
        text = text._data
    if MICROPYTHON:  # only a stream gives out a str's bytes without allocating
        stream = printer.stream
        stream.seek(0)
        size = int(stream.write(text, start, size))
        stream.seek(0)
        stream.readinto(window)
    else:
        part = printer.encoded(text)[start : start + size]
        size = len(part)
        window[:size] = part
    if size == WINDOW:
        size -= 1
        while size > NEARLY_FULL and ptr8(window)[size] >> 6 == CONTINUATION:
            size -= 1
    return size


# @micropython.bytecode
def _spell_escape(window: bytearray, byte: int) -> int:
    """Put the escape for `byte` at `window[WINDOW:]`, and return its size."""
    text = ptr8(window)
    size = 2
    if byte == TAB:
        byte = LOWER_T
    elif byte == NEWLINE:
        byte = LOWER_N
    elif byte == RETURN:
        byte = LOWER_R
    elif byte < BLANK or byte >= DELETE:
        spell(window, WINDOW + 2, WINDOW + 4, byte, 16)
        byte = LOWER_X
        size = 4
    text[WINDOW] = BACKSLASH
    text[WINDOW + 1] = byte
    return size


def _plain_size(text: ptr8, at: int, stop: int, escape: int) -> int:
    """The bytes of the character at `at`, which is not plain ASCII, or 0 if it must be escaped."""
    lead = text[at]
    size = 1
    code = 0
    while at + size < stop and text[at + size] >> 6 == CONTINUATION and (lead << size) & 0x80:
        code = (code << 6) | (text[at + size] & 0x3F)
        size += 1
    if escape == NOTHING:
        return size
    if escape & NON_ASCII or lead < _FIRST_LEAD or (lead << size) & 0x80:  # or else it is cut short
        return 0
    code |= (lead & (0xFF >> size)) << (6 * size - 6)
    if code <= _LAST_CONTROL or code > LAST_CODE_POINT or not code >> (5 * size - 4):  # an overlong form
        return 0
    return 0 if (code & ~1) == _SEPARATORS or (code & ~0x7FF) == _SURROGATES else size


def put_window(printer: "Printer", pos: int, window: bytearray, at: int, stop: int) -> int:
    """Write `window[at:stop]`, or as many characters as the printer has `room` for."""
    data = printer.data
    end = int(printer.end)
    escape = int(printer.escape)
    room = left = int(printer.room)
    if escape == NOTHING and room < 0:
        return int(put_slice(data, pos, end, window, at, stop))
    text = ptr8(window)
    out = ptr8(data)
    quote = escape & DELETE
    while at < stop and left:
        byte = text[at]
        if byte >= BLANK and byte < DELETE and not (quote and (byte == quote or byte == BACKSLASH)):
            if pos < end:
                out[pos] = byte
            pos += 1
            at += 1
            left -= 1
        elif size := int(_plain_size(window, at, stop, escape)):
            pos = int(put_slice(data, pos, end, window, at, at + size))
            at += size
            left -= 1
        else:
            size = int(_spell_escape(window, byte))
            if left > 0 and size > left:
                size = left
            pos = int(put_slice(data, pos, end, window, WINDOW, WINDOW + size))
            at += 1
            left -= size
    if room >= 0:
        printer.room = left
    return pos


def put_text(printer: "Printer", pos: int, text: object) -> int:
    """Write a str, a bytes-like or a span."""
    window = printer.work
    done = 0
    size = NEARLY_FULL
    while size >= NEARLY_FULL:
        size = int(read(printer, text, done, window))
        pos = int(put_window(printer, pos, window, 0, size))
        done += size
    return pos


def insert(printer: "Printer", start: int, pos: int, count: int, byte: int) -> int:
    """Put `byte`, `count` times, before the text from `start` to `pos`."""
    if count > 0:
        out = ptr8(printer.data)
        pos += count
        at = int(printer.end)
        if at > pos:
            at = pos
        while at > start:
            at -= 1
            out[at] = out[at - count] if at - count >= start else byte
    return pos


# @micropython.bytecode
def cut(printer: "Printer", start: int) -> int:
    """End the text from `start` on, which did not fit, in `...`."""
    pos = max(start, printer.end - 3)
    while pos > start and printer.data[pos] >> 6 == CONTINUATION:
        pos -= 1
    return min(insert(printer, pos, pos, 3, DOT), printer.end)
