"""The one printf: walks a format, and writes each conversion."""

# emit: viper

from builtins import bytes, float, len, str, type  # see `_text`

from lite._base.ascii import (
    BLANK,
    CONTINUATION,
    DELETE,
    DOT,
    DOUBLE_QUOTE,
    LOWER_B,
    LOWER_C,
    LOWER_D,
    LOWER_F,
    LOWER_R,
    LOWER_S,
    LOWER_Z,
    NINE,
    PERCENT,
    QUOTE,
    ZERO,
)
from lite._base.compat import const, ptr8
from lite._base.missing import MISSING
from lite._base.spelling import DECIMAL
from lite.fmt._numbers import FIRST_FLAG, HASH, LEFT, put_integer, put_real
from lite.fmt._printer import UNCOUNTED, VALUES, kind_of
from lite.fmt._text import (
    LAST_CODE_POINT,
    NEARLY_FULL,
    NON_ASCII,
    UNPRINTABLE,
    insert,
    put_text,
    put_window,
    read,
)

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite.fmt._printer import Printer

BAD_FORMAT = "bad conversion"
_INT = int  # in viper, that name is a cast

_MAX_FIELD = const(9999)  # the largest width or precision
_ANY_ROOM = const(1 << 29)  # as `room`: characters are only counted
_LAST_START = const(48)  # a conversion further on in a full window waits for the next, so that it is whole
_DEFAULT_PRECISION = const(6)
_DOTTED = const(1 << 11)  # in a style: the precision has begun

# Under each character, what it means after a `%`: `F` is a flag, `9` a digit, `L` a length modifier and `f`
# a conversion of floats. Any other letter is a conversion, or stands for one that is like it.
#                 !"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz
_ROLES = const(b"F  F %    *F F. F999999999           fff    L           x         bcdfffLdL L  o LrsLd  x L")
_FLAG = const(70)  # F
_LENGTH = const(76)  # L
_STAR = const(42)


def put_value(printer: "Printer", pos: int, value: "Any") -> int:
    """Write `value` as `%s` does."""
    kind = kind_of(value)
    if kind is str or kind is bytes:
        return int(put_text(printer, pos, value))
    if kind is _INT:
        return int(put_integer(printer, pos, value, LOWER_D, 0, 0, 0))
    if kind is float:
        return int(put_real(printer, pos, value, LOWER_R, 0, -1))
    return int(printer.put_object(pos, value))


# @micropython.bytecode
def _complain(printer: "Printer", pos: int, problem: str, value: object) -> int:
    """Write `<problem: value>`, and keep the first problem."""
    printer.room, printer.problem = UNCOUNTED, printer.problem or problem
    pos = put_text(printer, put_text(printer, pos, "<"), problem)
    if value is not MISSING:
        pos = put_value(printer, put_text(printer, pos, ": "), value)
    return put_text(printer, pos, ">")


# @micropython.bytecode
def _quote_for(printer: "Printer", text: object) -> int:
    """As `repr` chooses it: the double quote only if that saves escapes."""
    window = printer.work
    quote = QUOTE
    done = 0
    size = NEARLY_FULL
    while size >= NEARLY_FULL:
        size = read(printer, text, done, window)
        if window.find(b'"', 0, size) >= 0:
            return QUOTE
        if window.find(b"'", 0, size) >= 0:
            quote = DOUBLE_QUOTE
        done += size
    return quote


# @micropython.bytecode
def _put_quoted(printer: "Printer", pos: int, text: object, kind: type) -> int:
    quote, escape = _quote_for(printer, text), printer.escape
    mark = "'" if quote == QUOTE else '"'
    pos = put_text(printer, pos if kind is str else put_text(printer, pos, "b"), mark)
    printer.escape = quote | (UNPRINTABLE if kind is str else NON_ASCII)
    pos = put_text(printer, pos, text)
    printer.escape = escape
    return put_text(printer, pos, mark)


# @micropython.bytecode
def _put_code_point(printer: "Printer", pos: int, code: int) -> int:
    work, at, most = printer.work, 3, DELETE  # UTF-8, from the last byte back
    while code > most:  # that the first byte can hold
        work[at] = (code & 0x3F) | 0x80
        code >>= 6
        at -= 1
        most = (8 << at) - 1
    work[at] = (~(2 * most + 1) & 0xFF) | code
    return put_window(printer, pos, work, at, 4)


# @micropython.bytecode
def _put_character(printer: "Printer", pos: int, value: "Any", kind: type) -> int:
    """Write `%c`, or return -1 if `value` is not one character."""
    if kind is _INT or kind is bool:
        if not 0 <= value <= LAST_CODE_POINT:
            return -1
        return _put_code_point(printer, pos, value)
    if kind is not str and kind is not bytes:
        return -1
    size = read(printer, value, 0, printer.work)
    starts = 0
    for i in range(size):
        if printer.work[i] >> 6 != CONTINUATION:
            starts += 1
    return put_text(printer, pos, value) if size == 1 or starts == 1 else -1


# @micropython.bytecode
def _put_rare(
    printer: "Printer", pos: int, value: "Any", role: int, style: int, width: int, precision: int
) -> int:
    """Write `%r`, `%c`, or a number that is not of its conversion's own type. Return -1 for a wrong type."""
    kind = kind_of(value)
    is_text = kind is str or kind is bytes
    try:
        if role == LOWER_C:
            return _put_character(printer, pos, value, kind)
        if role == LOWER_R:
            if is_text:
                return _put_quoted(printer, pos, value, kind)
            if kind is _INT or kind is float or kind is bool or value is None:
                return put_value(printer, pos, value)
            return printer.put_object(pos, value, LOWER_R)
        if is_text or value is None or (kind is float and role != LOWER_D and role != LOWER_F):
            return -1
        if role == LOWER_F:
            return put_real(printer, pos, value, style, width, precision)
        if kind is float:
            return put_real(printer, pos, value, (style & ~(DELETE | HASH)) | LOWER_D, width, precision)
        return put_integer(printer, pos, _INT(value), role, style, width, precision)
    except Exception as error:
        return printer.fail(pos, error)


def _take(printer: "Printer") -> object:
    """The next value, or MISSING. The printer lets go of it."""
    index = int(printer.taken)
    printer.taken = index + 1
    if index >= VALUES:
        return printer.rest[index - VALUES] if index - VALUES < int(len(printer.rest)) else MISSING
    values = printer.values
    value = values[index]
    values[index] = MISSING
    return value


# @micropython.bytecode
def _take_field(printer: "Printer", style: int) -> int:
    """The width or precision for a `*`. One that is no int is too large, and a negative precision is -1."""
    value = _take(printer)
    if type(value) is _INT and value < 0 and style & _DOTTED:
        return -1
    return value if type(value) is _INT and -_MAX_FIELD <= value <= _MAX_FIELD else _MAX_FIELD + 1


def _put_field(printer: "Printer", start: int, role: int, style: int, width: int, precision: int) -> int:
    """Write the next value, cut to `precision` characters if it is text, and padded to `width`."""
    value = _take(printer)
    if value is MISSING:
        return int(_complain(printer, start, "missing value", value))
    if width < 0:
        style |= LEFT
        width = -width
    room = precision if precision >= 0 and (role == LOWER_S or role == LOWER_R) else _ANY_ROOM
    counting = width > 0 or room != _ANY_ROOM
    if counting:
        printer.room = room
    if role == LOWER_F and precision < 0:
        precision = _DEFAULT_PRECISION

    if role == LOWER_S:
        pos = int(put_value(printer, start, value))
    elif type(value) is _INT and role != LOWER_F and role != LOWER_R and role != LOWER_C:
        pos = int(put_integer(printer, start, value, role, style, width, precision))
    elif role == LOWER_F and kind_of(value) is float:
        pos = int(put_real(printer, start, value, style, width, precision))
    else:
        pos = int(_put_rare(printer, start, value, role, style, width, precision))
        if pos < 0:
            return int(_complain(printer, start, "wrong type", value))
    if not counting:
        return pos
    count = room - int(printer.room)
    printer.room = UNCOUNTED
    if not count:  # digits are not counted as they are written
        count = pos - start if pos - start < room else room
        pos = start + count
    return int(insert(printer, pos if style & LEFT else start, pos, width - count, BLANK))


def _convert(printer: "Printer", pos: int, start: int, stop: int) -> int:
    """Write the conversion that follows a `%`, at `start` in the window. Leave its end in `printer.at`."""
    text = ptr8(printer.window)
    roles = ptr8(_ROLES)
    style = width = field = 0
    at = start
    while at < stop and field <= _MAX_FIELD and field >= -_MAX_FIELD:
        byte = text[at]
        at += 1
        role = roles[byte - BLANK] if byte >= BLANK and byte <= LOWER_Z else BLANK
        if role >= LOWER_B or role == PERCENT:
            printer.at = at
            if role == PERCENT:
                return int(insert(printer, pos, pos, 1, PERCENT))
            if not style & _DOTTED:
                width = field
                field = -1
            return int(_put_field(printer, pos, role, (style & ~_DOTTED) | byte, width, field))
        if role == _FLAG and not field and not style & _DOTTED:
            style |= 1 << (byte - BLANK + FIRST_FLAG)
        elif byte >= ZERO and byte <= NINE:
            field = field * DECIMAL + byte - ZERO
        elif role == _STAR:
            field = int(_take_field(printer, style))
        elif role == DOT and not style & _DOTTED:
            style |= _DOTTED
            width = field
            field = 0
        elif role != _LENGTH:
            break
    printer.at = start
    return int(put_text(printer, _complain(printer, pos, BAD_FORMAT, MISSING), "%"))


# @micropython.bytecode
def _text_of(printer: "Printer", fmt: object) -> str:
    """Another kind of object, as a format."""
    try:
        return str(fmt)
    except Exception as error:
        printer.problem = error
        return "<failed: " + type(error).__name__ + ">"


def put_format(
    printer: "Printer",
    pos: int,
    fmt: object,
    a: object,
    b: object,
    c: object,
    d: object,
    e: object,
    f: object,
    rest: "tuple[object, ...]",
) -> int:
    """Write `fmt % values`. Those that are absent are MISSING."""
    values = printer.values
    values[0], values[1], values[2] = a, b, c
    values[3], values[4], values[5] = d, e, f
    printer.rest = rest
    printer.taken = 0
    if type(fmt) is not str and kind_of(fmt) is not str and kind_of(fmt) is not bytes:
        fmt = _text_of(printer, fmt)
    window = printer.window
    done = 0
    size = NEARLY_FULL
    while size >= NEARLY_FULL:
        size = int(read(printer, fmt, done, window))
        at = 0
        while at < size:
            if ptr8(window)[at] != PERCENT:
                stop = int(window.find(b"%", at, size))
                if stop < 0:
                    stop = size
                pos = int(put_window(printer, pos, window, at, stop))
                at = stop
            elif at <= _LAST_START or size < NEARLY_FULL:
                pos = int(_convert(printer, pos, at + 1, size))
                at = int(printer.at)
            else:
                break
        done += at
    value = _take(printer)
    while value is not MISSING:
        pos = int(_complain(printer, pos, "extra value", value))
        value = _take(printer)
    return pos
