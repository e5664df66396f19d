"""The one printf. `format_into`, the logger and the ring each borrow a `Printer` to run it.

MicroPython has no heap-free way to index a str's bytes, except that `print` hands a stream a view
of them. So a Printer is a stream, and a format is walked inside the `write` that receives it.
"""

from io import IOBase
from struct import pack_into

from lite._base.compat import MICROPYTHON, const
from lite._base.config import FULL, SINGLE_FLOATS
from lite._base.lock import Lock
from lite._base.missing import MISSING
from lite.fmt._kernels import insert, integer, text

if FULL:
    from lite._base.digits import WORK_SIZE, put_float

    FLOAT_SIZE = 4 if SINGLE_FLOATS or not float("1e-60") else 8
    FLOAT_FORMAT = "<d" if FLOAT_SIZE == 8 else "<f"

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any

BAD_FORMAT = "bad conversion"
_INT64_MIN = const(-(1 << 63))
_UINT64_MAX = const((1 << 64) - 1)

_RAW = const(72)  # 8 bytes of a number, then room to spell it in binary
_MAX_FIELD = const(9999)
_UNLIMITED = const(-1)  # as `room`: counting down, it never reaches 0
_NO_MARK = const(-1)
_QUOTE = const(39)
_C = const(99)
_D = const(100)
_R = const(114)
_S = const(115)
_PERCENT = const(37)
_ZERO = const(48)
_BACKSLASH = const(92)
_LOWER = const(32)

# The flag characters lie between space and `0`, so bit (character - 32) stands for each.
_SPACE = const(1 << 0)
_HASH = const(1 << 3)
_PLUS = const(1 << 11)
_MINUS = const(1 << 13)
_POINT = const(1 << 14)  # the precision has begun
_ZEROS = const(1 << 16)
_FLAGS = const(_SPACE | _HASH | _PLUS | _MINUS | _POINT | _ZEROS)

# Under each letter, what it means: `-` a length modifier, `s` a string, `0` a float, a space nothing.
# The others are integers, and give their base as a distance from `0`: so `:` is 10, and `@` is 16.
#                   EFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz
_MEANINGS = const(b"000    -           @         2s:000-:- -  8 -ss-:  @ -")
_E = const(69)
_NOTHING = const(32)
_LENGTH = const(45)


def kind_of(value: "Any") -> "Any":
    """The type of `value`, where bytes stands for all bytes-likes.

    A span stands for a value of its `_kind` (str, bytes or float), which is `_data[_start:_size]`.
    Only its class tells a span: any object may have a `_kind`, or a `__getattr__` that makes one up.
    """
    kind = type(value)
    if hasattr(kind, "_is_span"):
        return value._kind
    return bytes if kind is bytearray or (kind is memoryview and getattr(value, "itemsize", 1) == 1) else kind


class Printer(IOBase):
    """Writes text to `out[pos:end]`. `pos` goes on counting past `end`.

    Nothing here raises for a bad format, as raising needs the heap: the text says what was wrong,
    and `problem` keeps that phrase, or the exception that a value raised, for a caller who cares.
    """

    out: "Any"
    pos: int
    end: int
    strict: int  # 0: copy text as it is. Else escape this byte and the unprintable; plus 256: and non-ASCII
    mark: int  # `%` while a format arrives, the quote while `%r` writes text
    room: int  # characters that the field may still take
    values: "list[Any]"  # a queue of the next six, which is MISSING where they end
    rest: "Any"  # those that are not in it yet
    problem: "Any"

    def __init__(self) -> None:
        self.lock = Lock()
        self.work = bytearray(WORK_SIZE if FULL else _RAW)
        self.values = [None] * 6
        # Adding an attribute allocates, so all exist from the start.
        self.out = self.problem = self.rest = None
        self.pos = self.end = self.strict = self.mark = self.room = 0

    def release(self) -> None:
        """Let go of the caller's objects and return to the pool."""
        self.out = self.problem = self.rest = None
        self.lock.release()

    def finish(self, start: int) -> int:
        """Return where the text ends, after ending it in `...` if it did not fit."""
        if self.pos > self.end:
            pos = max(start, self.end - 3)
            while pos > start and self.out[pos] >> 6 == 2:  # inside a character
                pos -= 1
            self.pos = pos
            insert(self, pos, 3, 46)
        return min(self.pos, self.end)

    def format(
        self, fmt: object, a: object, b: object, c: object, d: object, e: object, f: object, rest: "Any"
    ) -> None:
        """Write `fmt % values`. Absent values are MISSING."""
        values = self.values
        values[0], values[1], values[2] = a, b, c
        values[3], values[4], values[5] = d, e, f
        self.rest = rest and list(rest)
        self.put(fmt, _PERCENT)
        while (value := self._next()) is not MISSING:
            self._complain("extra value", value)

    def put(self, value: "Any", mark: int = _NO_MARK) -> None:
        """Write `value` as `%s` does."""
        self.mark = mark
        if type(value) is not str:  # which is the commonest, and is spared these tests
            kind = kind_of(value)
            if kind is int or kind is float:
                return self._number(value, kind, _D if kind is int else _R, 0, 0, -1)
            if hasattr(type(value), "_is_span"):
                return self.write(value._data, value._start, value._size)  # type: ignore[return-value]
            if kind is bytes:
                return self.write(value)  # type: ignore[return-value]
        try:
            print(value, end="", file=self)
        except Exception as error:
            self._complain(error, None)

    def write(self, data: "Any", start: int = 0, stop: int = -1) -> int:
        if not MICROPYTHON and type(data) is not bytearray:
            data = data.encode("utf-8", "backslashreplace") if isinstance(data, str) else bytes(data)
        if stop < 0:
            stop = len(data)
        mark = self.mark
        while (start := text(self, data, start, stop, mark)) < stop:
            start = self._convert(data, start + 1, stop)
        return stop

    def _next(self) -> "Any":
        value = self.values.pop(0)  # first: the list keeps its storage, and need not grow
        self.values.append(self.rest.pop(0) if self.rest else MISSING)
        return value

    def _complain(self, problem: "str | Exception", value: object) -> None:
        self.room = _UNLIMITED
        self.problem = self.problem or problem
        if type(problem) is not str:
            problem, value = "failed", type(problem).__name__
        self.put("<")
        self.put(problem)
        if value is not MISSING:
            self.put(": ")
            self.put(value)
        self.put(">")

    def _convert(self, data: bytearray, start: int, stop: int) -> int:
        """Write the conversion that starts at `data[start]`, after its `%`. Return where it ends."""
        flags = width = field = conv = 0
        meaning = _NOTHING
        at = start
        while at < stop and field <= _MAX_FIELD and not conv:
            byte = data[at]
            at += 1
            if _E <= byte <= 122:
                meaning = _MEANINGS[byte - _E]
                if meaning != _LENGTH:
                    conv = byte
            elif _ZERO < byte < 58 or (byte == _ZERO and (field or flags & _POINT)):
                field = field * 10 + byte - _ZERO
            elif byte == 42:  # *
                field = self._next()
                if type(field) is not int:
                    break
                if field < 0:
                    if flags & _POINT:
                        field = -1  # no precision. It may be too large for a machine word
                    else:
                        flags |= _MINUS
                        field = -field
            elif byte > 31 and _FLAGS >> byte - 32 & 1 and not flags & _POINT and (byte == 46 or not field):
                flags |= 1 << byte - 32
                if flags & _POINT:
                    width, field = field, 0
            else:
                conv = byte or _ZERO
        precision = -1
        if flags & _POINT:
            precision = field
        else:
            width = field

        pos = self.pos
        if conv == _PERCENT:
            insert(self, pos, 1, conv)
        elif meaning < _ZERO:
            self._complain(BAD_FORMAT, MISSING)
            text(self, data, start - 1, start, _NO_MARK)
            return start
        elif (value := self._next()) is MISSING:
            self._complain("missing value", value)
        else:
            try:
                kind = kind_of(value)
                if meaning != _S:
                    self._number(value, kind, conv, flags, width, precision)
                    width -= self.pos - pos
                else:
                    self.room = room = _UNLIMITED if conv == _C else precision
                    _put_string(self, value, kind, conv)
                    width -= room - self.room
                insert(self, self.pos if flags & _MINUS else pos, width, 32)
            except Exception as error:
                self._complain(error, None)
            self.room = _UNLIMITED
        return at

    def _number(self, value: "Any", kind: type, conv: int, flags: int, width: int, precision: int) -> None:
        """Write the digits, then put zeros, the base's prefix and the sign before them."""
        start = self.pos
        raw = self.work
        room = self.room
        self.room = _UNLIMITED
        base = 0 if conv == _R else _MEANINGS[conv - _E] - _ZERO
        if kind is str or kind is bytes or value is None or (kind is float and base % 10):
            return self._complain("wrong type", value)
        if base and kind is not float:
            value = int(value)
            negative = value < 0
            if _INT64_MIN <= value <= _UINT64_MAX:
                pack_into("<q" if negative else "<Q", raw, 0, value)
                text(self, raw, integer(raw, _RAW, negative, base, conv & _LOWER), _RAW, _NO_MARK)
            else:
                self.put(("{:%c}" % (_D if base == 10 else conv)).format(abs(value)))
        elif not FULL:
            return self.put("<float>")
        else:
            at, size = len(raw) - 8, FLOAT_SIZE
            if hasattr(type(value), "_is_span"):
                raw, at, size = value._data, value._start, value._size - value._start
            else:
                pack_into(FLOAT_FORMAT, raw, at, value if MICROPYTHON else float(value))
            style, digits = _D, 0
            if not base:
                style, digits = conv | (flags & _HASH) << 5, 6 if precision < 0 and conv != _R else precision
                precision = 0
            self.pos = put_float(self.out, start, self.end, raw, at, size, style, digits, self.work)
            first = self.out[start] | _LOWER if start < self.end else 0
            # Python gives nan no sign, nor an integer zero.
            negative = raw[at + size - 1] > 127 and first != 110 and not (base and first == _ZERO)

        sign = 45 if negative else 43 if flags & _PLUS else 32 if flags & _SPACE else 0
        prefix = flags & _HASH and base % 10 and 2  # its length
        if flags & (_ZEROS | _MINUS) == _ZEROS:
            precision = max(precision, width - prefix - (sign > 0))
        insert(self, start, start + precision - self.pos, _ZERO)
        if prefix:
            insert(self, start, 1, conv)
            insert(self, start, 1, _ZERO)
        if sign:
            insert(self, start, 1, sign)
        if 0 <= room < self.pos - start:  # `%.3s` of a number
            self.pos = start + room
        self.room = room + start - self.pos


def _put_string(printer: Printer, value: "Any", kind: type, conv: int) -> None:
    """Write `%s`, `%r` or `%c`."""
    if not FULL:
        printer.put(repr(value) if conv == _R else chr(value) if conv == _C and kind is int else value)
    elif kind is str or kind is bytes:
        if conv != _R:
            return printer.put(value)
        strict = printer.strict
        printer.put("'" if kind is str else "b'")
        printer.strict = _BACKSLASH if kind is str else _BACKSLASH + 256
        printer.put(value, _QUOTE)
        printer.strict = strict
        printer.put("'" if printer.mark == _QUOTE else '"')
    elif conv != _C:
        plain = conv == _S or kind is int or kind is float or kind is bool or value is None  # `%r` too
        printer.put(value if plain else repr(value))
    elif kind is int and 0 <= value < 0x110000:
        work, at, limit = printer.work, 3, 128  # UTF-8, from the last byte back
        while value >= limit:  # of what the first byte can hold
            work[at] = value & 63 | 128
            value >>= 6
            at -= 1
            limit = 8 << at
        work[at] = -2 * limit & 255 | value
        text(printer, work, at, 4, _NO_MARK)
    else:
        printer._complain("wrong type", value)


_pool = (Printer(), Printer())  # for the program and for an interrupt


def borrow(out: object, start: int, end: int, strict: int) -> Printer:
    """A Printer aimed at `out[start:end]`, until its `release`. The pool grows if all are in use."""
    global _pool
    while True:
        for printer in _pool:
            if printer.lock.acquire(0):
                printer.out, printer.pos, printer.end = out, start, end
                printer.strict, printer.room = strict, _UNLIMITED
                return printer
        _pool += (Printer(),)  # type: ignore[assignment]
