"""The values that are not a plain int, float, str or bytes: buffers, spans, None, bools and other objects."""

# A global is found many times sooner than a built-in.
from builtins import bytes, float, int, str, type

from lite._base.ascii import CONTINUATION, DELETE, LOWER_R
from lite._base.compat import const
from lite._base.digits import LETTER
from lite._base.printf.loops import LAST_CODE_POINT
from lite._base.printf.numbers import put_integer, put_real
from lite._base.printf.spec import BYTES, CHARACTER, FORMAT, REAL, STR, TEXT, WRONG_TYPE
from lite._base.printf.text import put_text

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

    from lite._base.printf.printer import Printer

_CHARACTER_SIZE = const(4)


def kind_of(value: "Any") -> type:
    """The type of `value`, where bytes stands for all bytes-likes.

    A span stands for a value of its `_kind` (str, bytes or float), which is `_data[_start:_size]`.
    Only its class tells a span: any object may have a `_kind`, or a `__getattr__` that makes one up.
    """
    kind = type(value)
    if kind is int or kind is str or kind is float or kind is bool:
        return kind
    if hasattr(kind, "_is_span"):
        return value._kind  # type: ignore[no-any-return]
    is_bytes = kind is bytearray or (kind is memoryview and getattr(value, "itemsize", 1) == 1)
    return bytes if is_bytes else kind


def _put_code_point(out: "Printer", value: int) -> None:
    """Write a character as UTF-8, which is made from its last byte back."""
    at = _CHARACTER_SIZE - 1
    largest = DELETE  # that the first byte can hold
    while value > largest:
        out._data[at] = (value & 0x3F) | (CONTINUATION << 6)
        value >>= 6
        at -= 1
        largest = (8 << at) - 1
    out._data[at] = (~(2 * largest + 1) & 0xFF) | value
    put_text(out, out._data, at, _CHARACTER_SIZE - at)


def put_object(out: "Printer", value: "Any") -> None:
    """Write a value that must be converted first, which may raise.

    An `except` makes a frame large enough to come from the heap, so the common values do not pass here.
    """
    try:
        if out._style & REAL:
            put_real(out, value)
        elif not out._style & TEXT:
            put_integer(out, int(value))
        elif out._style & LETTER == LOWER_R:
            put_text(out, repr(value))
        else:
            try:
                put_text(out, str(value))
            except MemoryError:  # `print` needs no heap for the built-in types, but gives the text in pieces
                if out._style & FORMAT or out._width or out._precision >= 0:
                    raise
                print(value, end="", file=out._field)
    except Exception as error:
        out._complain(error)


def put_rare(out: "Printer", value: "Any") -> bool:
    """Write a buffer, a span, None, a bool or an int as a character. Return False for any other value."""
    kind = kind_of(value)
    is_int = kind is int or kind is bool
    if kind is str or kind is bytes:
        out._style |= STR if kind is str else BYTES
        if hasattr(type(value), "_is_span"):
            put_text(out, value._data, value._start, value._size - value._start)
        else:
            put_text(out, value)
    elif kind is float:
        put_real(out, value)
    elif out._style & TEXT and (kind is bool or value is None):
        put_text(out, "None" if value is None else "True" if value else "False")
    elif out._style & CHARACTER and is_int and 0 <= value <= LAST_CODE_POINT:
        _put_code_point(out, value)
    elif out._style & CHARACTER or value is None:
        out._complain(WRONG_TYPE, value)
    elif is_int and not out._style & REAL:
        put_integer(out, int(value))
    else:
        return False
    return True
