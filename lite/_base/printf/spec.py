"""Read a conversion, `%[flags][width][.precision][length]letter`, into a printer."""

# emit: viper

from lite._base.ascii import (
    BLANK,
    DOT,
    LOWER_A,
    LOWER_C,
    LOWER_CASE,
    LOWER_E,
    LOWER_G,
    LOWER_R,
    LOWER_S,
    LOWER_Z,
    NINE,
    PERCENT,
    ZERO,
)
from lite._base.compat import const, ptr8
from lite._base.digit_loops import DECIMAL
from lite._base.missing import MISSING

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite._base.printf.printer import Printer

# The flags of a style, beside those of `lite._base.digits`.
TEXT = const(1 << 7)  # the letter is `r` or `s`
REAL = const(1 << 8)  # the letter is `e`, `f` or `g`
CHARACTER = const(1 << 9)  # the letter is `c`
CAPITALS = const(1 << 10)
FORMAT = const(1 << 11)  # the value is itself a format
STR = const(1 << 13)  # the value is a str
BYTES = const(1 << 14)  # the value is a bytes-like

# The format's own flags lie between the blank and `0`. Each has the bit at its distance from the blank.
SPACE = const(1 << 12)
PLUS = const(SPACE << 11)
LEFT = const(SPACE << 13)
ZEROS = const(SPACE << 16)

# What can be wrong with a call.
BAD_FORMAT = const("bad conversion")
WRONG_TYPE = const("wrong type")

NO_PRECISION = const(-1)
_MAX_FIELD = const(9999)  # the largest width or precision

# Under each character is what it stands for after a `%`. `=` is a length modifier, and `?` is an error.
#                 !"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz
_ROLES = const(b" ??#?%????*+?-.?0123456789???????????EFG????=???????????X?????????bcdefg=d=?=??o?=rs=d??x?=")
_STAR = const(42)
_LENGTH = const(61)
_ERROR = const(63)  # the roles above it are letters


# @micropython.bytecode
def take(out: "Printer") -> "Any":
    """The next value, or MISSING."""
    value = out._values[out._index]
    if value is not MISSING:
        out._index += 1
    return value


# @micropython.bytecode
def _take_field(out: "Printer") -> int:
    """The value for a `*`, or one just out of range if it is further out or is no int."""
    value = take(out)
    return max(-_MAX_FIELD - 1, min(value, _MAX_FIELD + 1)) if type(value) is int else _MAX_FIELD + 1


def _style_of(letter: int) -> int:
    """The part of a style that a conversion's letter sets."""
    if letter >= LOWER_R:
        return letter | TEXT if letter <= LOWER_S else letter
    if letter >= LOWER_E:
        return letter | REAL if letter <= LOWER_G else letter
    if letter >= LOWER_A:
        return letter | CHARACTER if letter == LOWER_C else letter
    return letter if letter == PERCENT else int(_style_of(letter | LOWER_CASE)) | CAPITALS


def read_spec(out: "Printer", data: ptr8, at: int, end: int) -> int:
    """Read the conversion at `data[at:end]`, which follows a `%`. Return where it ends, or 0 if it is bad."""
    style = width = 0
    precision = NO_PRECISION
    while at < end:
        role = data[at]
        role = ptr8(_ROLES)[role - BLANK] if role >= BLANK and role <= LOWER_Z else _ERROR
        at += 1
        if role > _ERROR or role == PERCENT:
            out._style = int(_style_of(role)) | style
            out._width = width
            out._precision = precision
            return at
        if role == _STAR:
            if precision >= 0:  # a negative one is as good as none
                precision = int(_take_field(out))
            elif (width := int(_take_field(out))) < 0:
                style |= LEFT
                width = 0 - width
        elif precision >= 0 and role >= ZERO and role <= NINE:
            precision = precision * DECIMAL + role - ZERO
        elif role <= NINE and (role > ZERO or (role == ZERO and width > 0)):
            width = width * DECIMAL + role - ZERO
        elif role == DOT and precision < 0:
            precision = 0
        elif role <= ZERO and precision < 0 and not width:
            style = (SPACE << (role - BLANK)) | style
        elif role != _LENGTH:
            break
        if width > _MAX_FIELD or precision > _MAX_FIELD:
            break
    return 0
