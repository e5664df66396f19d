"""Take a .tflite out of the C source that `xxd -i`, or a tool like it, made of it."""

from __future__ import annotations

import re

from lite.host._base.encoding import as_text
from lite.host.models.tflite import has_identifier

SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp", ".cxx", ".ino")

_CONTINUATION = re.compile(r"\\\r?\n")
_COMMENT_OR_STRING = re.compile(
    r"""//[^\r\n]* | /\*.*?(?:\*/|\Z) | "(?:[^"\\\r\n]|\\.)*" | '\\?"' """, re.DOTALL | re.VERBOSE
)
_ARRAY = re.compile(
    r"""\b(\w+) \s*                         # a name
        (?: \[[^][]*\] [^][{};]* | =\s* )?  # brackets and attributes; a std::array or a macro has neither
        \{+ (\s* [-+\d] [^{}]*) (\}?)       # a list of numbers, which may have lost its closing brace""",
    re.VERBOSE,
)
_INTEGER = re.compile(r"([+-]?)(0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*)u?", re.IGNORECASE)
_BYTES = range(-128, 256)  # of a signed or an unsigned char
_HEAD = 8  # bytes that tell a .tflite
_MOST_QUOTED = 20  # characters


def _byte(literal: str) -> int | None:
    found = _INTEGER.fullmatch(literal.strip())
    if not found:
        return None
    sign, digits = found.groups()
    is_octal = digits.startswith("0") and digits.isdigit()
    value = int(sign + digits, 8 if is_octal else 0)
    return value & 0xFF if value in _BYTES else None


def _starts_as_model(items: str) -> bool:
    head = [_byte(literal) or 0 for literal in items.split(",", _HEAD)[:_HEAD]]
    return has_identifier(bytes(head))


def _decode(name: str, items: str) -> bytes:
    literals = items.rstrip().removesuffix(",").split(",")
    values = {}
    for literal in dict.fromkeys(literals):  # there are few distinct ones
        value = _byte(literal)
        if value is None:
            shown = " ".join(literal.split())[:_MOST_QUOTED]
            raise ValueError(f"item {literals.index(literal)} of the array {name} is {shown!r}, not a byte")
        values[literal] = value
    return bytes(map(values.__getitem__, literals))


def find(source: bytes) -> bytes | None:
    """The model that C source holds, if any. A ValueError says why one cannot be read."""
    code = _COMMENT_OR_STRING.sub(" ", _CONTINUATION.sub("", as_text(source)))
    if "{" not in code and _starts_as_model(code):  # from a pipe, `xxd -i` writes only the items
        return _decode("in this file", code)
    arrays = [found for found in _ARRAY.finditer(code) if _starts_as_model(found[2])]
    if not arrays:
        return None
    if len(arrays) > 1:
        names = ", ".join(found[1] for found in arrays)
        raise ValueError(f"it holds {len(arrays)} models ({names}): copy one to a file of its own")
    name, items, closing_brace = arrays[0].groups()
    if not closing_brace:
        raise ValueError(f"cut short: the array {name} has no closing brace")
    return _decode(name, items)


def read(source: bytes) -> bytes:
    """The model that C source is meant to hold, or a ValueError."""
    model = find(source)
    if model is not None:
        return model
    if declared := re.search(r"\bextern\b[^;{}\[]*?(\w+)\s*\[", as_text(source)):
        raise ValueError(
            f"it only declares the array {declared[1]}: give the .cc or .cpp file that defines it"
        )
    raise ValueError(
        "C source with no .tflite in it: lite reads numbers with commas between, as xxd -i writes them, "
        "and no such list has TFL3 as its bytes 4 to 7"
    )
