"""Read and write `.mpy` files of version 6.

A file is a header, a table of names, a table of constants, and the module's function with its children.
"""

from __future__ import annotations

import io
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lite.host.bundle._optimizer.code import (
    JUMPS,
    MAKERS,
    NAMED,
    TWO_WAY,
    Function,
    Instruction,
    Native,
    Op,
    places_of,
    walk,
)
from lite.host.bundle._optimizer.names import FIRMWARE, Name

_FIRST_JUMP = min(JUMPS)  # a number follows each lower code
_WITH_EXTRA = Op.MAKE_CLOSURE, Op.MAKE_CLOSURE_DEFAULTS, Op.UNWIND_JUMP
_TEXTS, _NUMBERS, _TUPLE = (5, 6), (7, 8, 9), 10  # kinds of constant: str and bytes; int, float and complex
_ASSEMBLER = 3  # a kind of function. 0 is bytecode, 1 native and 2 viper
_NUMBERS_BY_NAME: dict[Name, int] = {name: number for number, name in FIRMWARE.items()}

# The arguments that have one-byte instructions, and the code of the first.
_SHORT = {
    Op.LOAD_INT: (range(-16, 48), 0x70),
    Op.LOAD_FAST: (range(16), 0xB0),
    Op.STORE_FAST: (range(16), 0xC0),
    Op.UNARY: (range(7), 0xD0),
    Op.BINARY: (range(35), 0xD7),
}
_SHORT_CODES = {
    code: (op, arg) for op, (args, first) in _SHORT.items() for code, arg in enumerate(args, first)
}

# A function starts with two groups of numbers whose bits are interleaved. These are the owners of the low
# seven bits, lowest first, of a group's first byte and of each later one. The top bit says that more follow.
_SIGNATURE = "AAESSSS", "DEAKSSF"  # arguments, handlers, frame - 1, defaults, keyword-only arguments, flags
_SIZES = "CIIIIII", "CIIIIII"  # cells, bytes of names


@dataclass
class File:
    """`names[0]` is the path of the source."""

    header: bytes
    names: list[Name]
    constants: list[bytes]
    module: Function

    @property
    def native(self) -> list[Native]:
        return [each for each in walk(self.module) if isinstance(each, Native)]


def _tables(names: Any, constants: Any, children: Any) -> dict[Op, Any]:
    """Which of these each instruction's number refers to."""
    return {Op.LOAD_OBJECT: constants, **dict.fromkeys(NAMED, names), **dict.fromkeys(MAKERS, children)}


def _layouts(group: tuple[str, str]) -> Iterator[str]:
    return itertools.chain(group[:1], itertools.repeat(group[1]))


class _Reader(io.BytesIO):
    def byte(self) -> int:
        return self.read(1)[0]

    def number(self, signed: bool = False) -> int:
        """Seven bits to a byte, high bits first."""
        byte = self.byte()
        value = (byte & 127) - (128 if signed and byte & 64 else 0)
        while byte > 127:
            byte = self.byte()
            value = value << 7 | byte & 127
        return value

    def group(self, group: tuple[str, str]) -> Counter[str]:
        values: Counter[str] = Counter()
        widths: Counter[str] = Counter()
        for layout in _layouts(group):
            byte = self.byte()
            for bit, owner in enumerate(layout):
                values[owner] |= (byte >> bit & 1) << widths[owner]
                widths[owner] += 1
            if byte < 128:
                break
        return values

    def entry(self) -> Name:
        head = self.number()
        return FIRMWARE.get(head >> 1, head >> 1) if head & 1 else self.read((head >> 1) + 1)[:-1].decode()

    def constant(self) -> bytes:
        start, kind = self.tell(), self.byte()
        if kind == _TUPLE:
            for _ in range(self.number()):
                self.constant()
        elif kind in _TEXTS + _NUMBERS:
            self.read(self.number() + (kind in _TEXTS))  # text ends in a NUL
        return self.getvalue()[start : self.tell()]

    def distance(self, op: Op) -> int:
        low = self.byte()
        value, middle = (low, 0x40) if low < 128 else (low & 127 | self.byte() << 7, 0x4000)
        return value - middle if op in TWO_WAY else value


def _read_code(data: _Reader, tables: Mapping[Op, Sequence[object]]) -> list[Instruction]:
    """The rest of `data`. `tables` holds what the numbers of some instructions stand for."""
    instructions: dict[int, Instruction] = {}  # by offset
    labels: dict[int, Instruction] = {}
    end = len(data.getvalue())
    while (offset := data.tell()) < end:
        code = data.byte()
        each = Instruction(*_SHORT_CODES[code]) if code in _SHORT_CODES else Instruction(Op(code))
        if each.op in JUMPS:
            each.arg = labels.setdefault(data.distance(each.op) + data.tell(), Instruction(Op.LABEL))
        elif each.op in tables:
            each.arg = tables[each.op][data.number()]
        elif code < _FIRST_JUMP:
            each.arg = data.number(signed=each.op is Op.LOAD_INT)
        if each.op in _WITH_EXTRA:
            each.extra = data.byte()
        instructions[offset] = each
    offsets = sorted({*instructions, *labels})
    return [table[offset] for offset in offsets for table in (labels, instructions) if offset in table]


def _read_function(file: _Reader, names: list[Name], constants: list[bytes]) -> Function | Native:
    head = file.number()
    kind, has_children, body = head & 3, head & 4, file.read(head >> 3)
    if kind == _ASSEMBLER:
        raise ValueError("the optimizer cannot read inline assembler")
    detail = file.number() if kind else 0
    children = [_read_function(file, names, constants) for _ in range(file.number() if has_children else 0)]
    if kind:
        return Native(kind, body, detail, children)

    data = _Reader(body)
    counts, sizes = data.group(_SIGNATURE), data.group(_SIZES)
    info = _Reader(data.read(sizes["I"]))  # it may end in line numbers, which are dropped
    name, *parameters = (names[info.number()] for _ in range(1 + counts["A"] + counts["K"]))
    return Function(
        name,
        parameters,
        keyword_only=counts["K"],
        defaults=counts["D"],
        flags=counts["F"],
        frame=counts["S"] + 1,
        handlers=counts["E"],
        cells=list(data.read(sizes["C"])),
        code=_read_code(data, _tables(names, constants, children)),
    )


def text_of(constant: bytes) -> str | None:
    """The str that a constant stands for, if it is one."""
    data = _Reader(constant)
    return data.read(data.number()).decode() if data.byte() == _TEXTS[0] else None


def read(data: bytes) -> File:
    """Parse what mpy-cross wrote."""
    file = _Reader(data)
    header = file.read(4)
    if header[:2] != b"M\6":
        raise ValueError("mpy-cross did not write version 6 of the .mpy format")
    name_count, constant_count = file.number(), file.number()
    names = [file.entry() for _ in range(name_count)]
    constants = [file.constant() for _ in range(constant_count)]
    module = _read_function(file, names, constants)
    assert isinstance(module, Function) and not file.read()
    return File(header, names, constants, module)


def _number(value: int, signed: bool = False) -> bytes:
    data = [value & 127]
    while value >> (6 if signed else 7) not in (0, -1):
        value >>= 7
        data.append(value & 127 | 128)
    return bytes(reversed(data))


def _group(group: tuple[str, str], **values: int) -> bytes:
    data = bytearray()
    for layout in _layouts(group):
        byte = 0
        for bit, owner in enumerate(layout):
            byte |= (values[owner] & 1) << bit
            values[owner] >>= 1
        data.append(byte | any(values.values()) << 7)
        if data[-1] < 128:
            break
    return bytes(data)


def _distance(op: Op, value: int, size: int) -> bytes:
    """`value` in at least `size` bytes."""
    short, long = (value + 0x40, value + 0x4000) if op in TWO_WAY else (value, value)
    return bytes([short] if size == 1 and 0 <= short < 128 else [long & 127 | 128, long >> 7])


def size_of(each: Instruction) -> int:
    """In bytes, if a jump is short and a name or a constant is early in its table."""
    if each.op in _SHORT:
        return len(_encode(each, {}))
    if each.arg is None:
        return 0 if each.op is Op.LABEL else 1
    return 2 + (each.op in _WITH_EXTRA)


def _encode(each: Instruction, tables: Mapping[Op, Mapping[object, int]]) -> bytes:
    """A jump's distance is left as one byte, to be filled in."""
    op, arg = each.op, each.arg
    if op in _SHORT and arg in _SHORT[op][0]:
        args, first = _SHORT[op]
        return bytes([first + args.index(arg)])
    if arg is None:
        return b"" if op is Op.LABEL else bytes([op])
    number = 0 if op in JUMPS else tables[op][arg] if op in tables else arg
    return bytes([op]) + _number(number, signed=op is Op.LOAD_INT) + _extra(each)


def _extra(each: Instruction) -> bytes:
    return bytes([each.extra]) if each.op in _WITH_EXTRA else b""


def _assemble(code: list[Instruction], tables: Mapping[Op, Mapping[object, int]]) -> bytes:
    pieces = {each: _encode(each, tables) for each in code}
    jumps = [each for each in code if each.op in JUMPS]
    settled = False
    while not settled:  # a jump that grows may push others out of reach
        settled = True
        ends = dict(zip(code, itertools.accumulate(map(len, pieces.values()))))
        for each in jumps:
            extra, size = _extra(each), len(pieces[each])
            distance = _distance(each.op, ends[each.arg] - ends[each] + len(extra), size - len(extra) - 1)
            pieces[each] = bytes([each.op]) + distance + extra
            settled &= len(pieces[each]) == size
    return b"".join(pieces.values())


def _prelude(function: Function, names: Mapping[Name, int]) -> bytes:
    signature = _group(
        _SIGNATURE,
        A=len(function.parameters) - function.keyword_only,
        K=function.keyword_only,
        D=function.defaults,
        F=function.flags,
        S=function.frame - 1,
        E=function.handlers,
    )
    info = b"".join(_number(names[name]) for name in (function.name, *function.parameters))
    return signature + _group(_SIZES, C=len(function.cells), I=len(info)) + info + bytes(function.cells)


def _write_function(
    function: Function | Native, names: Mapping[Name, int], constants: Mapping[bytes, int]
) -> bytes:
    children = function.children
    if isinstance(function, Native):
        kind, body, detail = function.kind, function.code, _number(function.detail)
    else:
        code = _assemble(function.code, _tables(names, constants, places_of(children)))
        kind, body, detail = 0, _prelude(function, names) + code, b""
    data = _number(len(body) << 3 | bool(children) << 2 | kind) + body + detail
    if children:
        data += _number(len(children))
    return data + b"".join(_write_function(each, names, constants) for each in children)


def _entry(name: Name) -> bytes:
    name = _NUMBERS_BY_NAME.get(name, name)
    if isinstance(name, int):
        return _number(name << 1 | 1)
    return _number(len(name.encode()) << 1) + name.encode() + b"\0"


def write(file: File) -> bytes:
    """The bytes of `file`, whose tables hold all that its functions use."""
    counts = _number(len(file.names)), _number(len(file.constants))
    module = _write_function(file.module, places_of(file.names), places_of(file.constants))
    return b"".join([file.header, *counts, *map(_entry, file.names), *file.constants, module])
