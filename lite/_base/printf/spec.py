"""Read a conversion, `%[flags][width][.precision][length]letter`, into a printer."""

from builtins import int, len, type  # a global is found many times sooner than a built-in

from lite._base.ascii import (
    BLANK,
    DOT,
    LOWER_A,
    LOWER_C,
    LOWER_E,
    LOWER_G,
    LOWER_R,
    LOWER_S,
    LOWER_Z,
    NINE,
    PERCENT,
    ZERO,
)
from lite._base.compat import const
from lite._base.digit_loops import DECIMAL
from lite._base.missing import MISSING

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite._base.printf.printer import Printer

# The flags of a style, beside those of `lite._base.digits`.
CAPITALS = const(1 << 8)
REAL = const(1 << 9)  # the letter is `e`, `f` or `g`
TEXT = const(1 << 10)  # the letter is `r` or `s`
CHARACTER = const(1 << 11)  # the letter is `c`
STR = const(1 << 13)  # the value is a str
BYTES = const(1 << 14)  # the value is a bytes-like
FORMAT = const(1 << 16)  # the value is itself a format

# The format's flags lie between the blank and `0`. Each has the bit at its distance from the blank.
SPACE = const(1 << 12)
PLUS = const(SPACE << 11)
LEFT = const(SPACE << 13)
ZEROS = const(SPACE << 16)

# What can be wrong with a call.
BAD_FORMAT = const("bad conversion")
WRONG_TYPE = const("wrong type")

NO_PRECISION = const(-1)
_MAX_FIELD = const(9999)  # the largest width or precision

# Under each character is its role after a `%`: `F` is a flag, `9` a digit and `L` a length modifier.
# A small letter is the conversion that the character stands for.
#                 !"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz
_ROLES = const(b"F  F %    *F F. F999999999           efg    L           x         bcdefgLdL L  o LrsLd  x L")
_FLAG = const(70)  # F
_LENGTH = const(76)  # L
_STAR = const(42)


def take(out: "Printer") -> "Any":
    """The next value, or MISSING."""
    value = out.values[out.index]
    if value is not MISSING:
        out.index += 1
    return value


def _read_star(out: "Printer") -> bool:
    """Take the width or the precision from the values. Return whether it is an int."""
    value = take(out)
    if type(value) is not int:
        return False
    if out.precision >= 0:
        out.precision = value if value >= 0 else NO_PRECISION
    elif value >= 0:
        out.width = value
    elif value >= -_MAX_FIELD:
        out.width = -value
        out.style |= LEFT
    else:
        return False
    return True


def _read_modifier(out: "Printer", byte: int, role: int) -> bool:
    """Apply a character that comes before the letter. Return whether it is valid there."""
    has_dot = out.precision >= 0
    if role == _FLAG and not has_dot and not out.width:
        out.style |= SPACE << (byte - BLANK)
    elif role == DOT and not has_dot:
        out.precision = 0
    elif ZERO <= byte <= NINE:
        if has_dot:
            out.precision = out.precision * DECIMAL + byte - ZERO
        else:
            out.width = out.width * DECIMAL + byte - ZERO
    elif role != _LENGTH and not (role == _STAR and _read_star(out)):
        return False
    return out.width <= _MAX_FIELD and out.precision <= _MAX_FIELD


def read_spec(out: "Printer", data: bytes, at: int) -> int:
    """Read the conversion that follows a `%`, from `data[at]` on. Return where it ends, or 0 if it is bad."""
    out.style = out.width = 0
    out.precision = NO_PRECISION
    while at < len(data):
        byte = data[at]
        at += 1
        role = _ROLES[byte - BLANK] if BLANK <= byte <= LOWER_Z else BLANK
        if role >= LOWER_A or role == PERCENT:
            if LOWER_R <= role <= LOWER_S:
                role |= TEXT
            elif LOWER_E <= role <= LOWER_G:
                role |= REAL
            elif role == LOWER_C:
                role |= CHARACTER
            out.style |= role if byte >= LOWER_A else role | CAPITALS
            return at
        if not _read_modifier(out, byte, role):
            break
    return 0
