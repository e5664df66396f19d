"""Argument checks. One that passes returns its value and allocates nothing.

One that fails raises TypeError or ValueError: `name: expected this, got that`, in at most 500 bytes.
"""

from array import array

from lite._base.ascii import CONTINUATION
from lite._base.compat import T, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, NoReturn, Sequence, TypeVar

    from lite.log import Logger
    from lite.string import String

    _Number = TypeVar("_Number", bound=float)

_MESSAGE_SIZE = const(500)
_CUT = const("...")

# Written out in a call, each of these tuples would be allocated every time.
_SCALARS = str, int, float, bool
_ARRAYS = list, tuple
_BUFFERS = array, bytearray, bytes, memoryview

_log: "Logger | None" = None


def set_debug(on: bool) -> None:
    """Also log each failure, as an error of the shared logger "check". Turning it on loads the logger."""
    global _log
    _log = None
    if on:
        from lite.log import get_logger

        _log = get_logger("check")


def _shortened(text: str) -> str:
    data = bytes(text, "utf-8")
    if len(data) <= _MESSAGE_SIZE:
        return text
    end = _MESSAGE_SIZE - len(_CUT)
    while data[end] >> 6 == CONTINUATION:
        end -= 1
    return str(data[:end], "utf-8") + _CUT


def _fail(
    kind: "type[Exception]", name: str, expected: str, value: object, limit: object = None
) -> "NoReturn":
    """Raise `kind`, with `limit` in place of the `{}` in `expected`."""
    try:
        text = type(value).__name__
        if type(value) is str:
            value = value[:_MESSAGE_SIZE]
        if kind is ValueError:
            text = repr(value)
        elif isinstance(value, _SCALARS):  # The repr of anything else may be huge, or raise.
            text += " " + repr(value)
        text = _shortened("%s: expected %s, got %s" % (name, expected.format(limit), text))
    except Exception:  # no memory, as in an interrupt handler: raise the type with no message
        raise kind
    if _log:
        _log.error("%s", text)
    raise kind(text)


def _ensure(is_valid: object, value: T, name: str, expected: str) -> T:
    if not is_valid:
        _fail(TypeError, name, expected, value)
    return value


def _is_int(value: object) -> bool:
    return isinstance(value, int) and type(value) is not bool


# A Vector is known by its `push_back`, and a String by its `c_str`, so that neither has to be loaded.


def ensure_object(value: T, name: str = "argument") -> T:
    """Refuse None, a bool, a number and a str."""
    return _ensure(value is not None and not isinstance(value, _SCALARS), value, name, "an object")


def ensure_string(value: T, name: str = "argument") -> T:
    """Accept a str or a String."""
    return _ensure(isinstance(value, str) or hasattr(value, "c_str"), value, name, "a string")


def ensure_number(value: T, name: str = "argument") -> T:
    """Accept an int or a float, but not a bool."""
    return _ensure(isinstance(value, float) or _is_int(value), value, name, "a number")


def ensure_array(value: T, name: str = "argument") -> T:
    """Accept a list, a tuple or a Vector."""
    is_vector = hasattr(value, "push_back") and not hasattr(value, "c_str")
    return _ensure(isinstance(value, _ARRAYS) or is_vector, value, name, "an array")


def ensure_typed_array(value: T, name: str = "argument") -> T:
    """Accept an array, a bytearray, bytes, a memoryview or a Vector with a typecode."""
    is_valid = isinstance(value, _BUFFERS) or getattr(value, "typecode", None)
    return _ensure(is_valid, value, name, "a typed array")


def ensure_not_none(value: "T | None", name: str = "argument") -> T:
    """Refuse None."""
    if value is None:
        _fail(TypeError, name, "a value", value)
    return value


def ensure_at_most(value: "_Number", limit: float, name: str = "argument") -> "_Number":
    """Accept a number that is no greater than `limit`. NaN is refused."""
    if not ensure_number(value, name) <= limit:
        _fail(ValueError, name, "at most {}", value, limit)
    return value


def ensure_ok(value: int, name: str = "status", message: str = "") -> int:
    """Accept the status code 0. The error for any other code also shows `message`."""
    _ensure(_is_int(value), value, name, "a status code")
    if value != 0:
        _fail(ValueError, name, "status 0", (value, message) if message else value)
    return value


def report_unknown_type(value: object, name: str = "type") -> "NoReturn":
    """Raise ValueError for the name or code of a type that the caller does not handle."""
    _fail(ValueError, name, "a known type", value)


def string_param(value: "str | String", name: str = "argument") -> "String":
    """Check a string, and return a new String with its text."""
    from lite.string import String

    return String(ensure_string(value, name))


def _shape(value: "Any", name: str) -> "Sequence[int]":
    """The checked dimensions of a tensor or a shape."""
    shape: "Sequence[int]" = ensure_array(getattr(value, "shape", value), name)
    for index in range(len(shape)):  # by index, as a Vector's iterator allocates
        size = shape[index]
        _ensure(_is_int(size), size, name, "an integer dimension")
        if size < 0:
            _fail(ValueError, name, "a dimension of 0 or more", size)
    return shape


def extract_shape(value: object, name: str = "shape") -> "tuple[int, ...]":
    """The dimensions of a tensor, or of an array of ints that are not negative, as a tuple."""
    return tuple(_shape(value, name))


def num_elements(value: object, name: str = "shape") -> int:
    """The number of elements in a tensor or a shape: 1 if it has no dimensions."""
    shape = _shape(value, name)
    count = 1
    for index in range(len(shape)):
        count *= shape[index]
    return count


def ensure_shape(value: T, expected: "Sequence[int | None]", name: str = "argument") -> T:
    """Accept a tensor or a shape with the `expected` dimensions, where None stands for any size."""
    shape = _shape(value, name)
    index = len(shape)
    is_valid = index == len(expected)
    while is_valid and index:
        index -= 1
        is_valid = expected[index] is None or expected[index] == shape[index]
    if not is_valid:
        _fail(ValueError, name, "shape {}", shape, expected)
    return value
