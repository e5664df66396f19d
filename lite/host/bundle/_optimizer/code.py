"""MicroPython's instructions, as `.mpy` version 6 has them, and functions as lists of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, TypeVar

from lite.host.bundle._optimizer.names import Name

_Item = TypeVar("_Item")

GENERATOR, VAR_KEYWORDS, VAR_ARGUMENTS = 1, 2, 4  # among a function's flags


class Op(IntEnum):
    """The high digit of a code says what follows it: 1 a name, 2 and 3 a number, 4 a jump's distance."""

    LABEL = 0  # not in a file: the place to which jumps go

    LOAD_STRING, LOAD_NAME, LOAD_GLOBAL, LOAD_ATTR, LOAD_METHOD, LOAD_SUPER_METHOD = range(0x10, 0x16)
    STORE_NAME, STORE_GLOBAL, STORE_ATTR, DELETE_NAME, DELETE_GLOBAL = range(0x16, 0x1B)
    IMPORT_NAME, IMPORT_FROM = range(0x1B, 0x1D)

    MAKE_CLOSURE, MAKE_CLOSURE_DEFAULTS, LOAD_INT, LOAD_OBJECT = range(0x20, 0x24)
    LOAD_FAST, LOAD_CELL, STORE_FAST, STORE_CELL, DELETE_FAST, DELETE_CELL = range(0x24, 0x2A)
    BUILD_TUPLE, BUILD_LIST, BUILD_MAP, BUILD_SET, BUILD_SLICE, STORE_COMPREHENSION = range(0x2A, 0x30)
    UNPACK, UNPACK_STARRED, MAKE_FUNCTION, MAKE_FUNCTION_DEFAULTS = range(0x30, 0x34)
    CALL, CALL_STARRED, CALL_METHOD, CALL_METHOD_STARRED = range(0x34, 0x38)

    UNWIND_JUMP = 0x40
    JUMP, JUMP_IF_TRUE, JUMP_IF_FALSE, JUMP_IF_TRUE_OR_POP, JUMP_IF_FALSE_OR_POP = range(0x42, 0x47)
    SETUP_WITH, SETUP_EXCEPT, SETUP_FINALLY, POP_EXCEPT_JUMP, FOR_ITER = range(0x47, 0x4C)

    LOAD_FALSE, LOAD_NONE, LOAD_TRUE, LOAD_NULL, LOAD_BUILD_CLASS, LOAD_ITEM, STORE_ITEM = range(0x50, 0x57)
    DUP, DUP_TWO, POP, ROT_TWO, ROT_THREE, WITH_CLEANUP, END_FINALLY = range(0x57, 0x5E)
    GET_ITER, GET_ITER_STACK = range(0x5E, 0x60)
    STORE_MAP, RETURN, RAISE_LAST, RAISE, RAISE_FROM, YIELD, YIELD_FROM, IMPORT_STAR = range(0x62, 0x6A)

    UNARY, BINARY = 0xD0, 0xD7  # plus the operator's number


NOT = 3  # a unary operator
LESS, MORE, EXCEPTION_MATCH, SHIFT_LEFT = 0, 1, 8, 25  # binary ones

MAKERS = frozenset(op for op in Op if op.name.startswith("MAKE"))
CONSTANTS = Op.LOAD_NONE, Op.LOAD_TRUE, Op.LOAD_FALSE, Op.LOAD_INT, Op.LOAD_STRING, Op.LOAD_OBJECT
BRANCHES = Op.JUMP_IF_TRUE, Op.JUMP_IF_FALSE
LOCALS = frozenset(op for op in Op if Op.LOAD_FAST <= op <= Op.DELETE_CELL)
NAMED = frozenset(op for op in Op if op >> 4 == 1)
JUMPS = frozenset(op for op in Op if op >> 4 == 4)
TWO_WAY = Op.UNWIND_JUMP, Op.JUMP, *BRANCHES  # other jumps only go forward

Load = tuple[Op, Any]  # the key of an instruction that loads


@dataclass(eq=False)
class Instruction:
    """`arg` is a number, a Name, a label, a Function, or a constant as a file stores it."""

    op: Op
    arg: Any = None
    extra: int = 0  # the cells that a closure takes, or what UNWIND_JUMP unwinds

    @property
    def key(self) -> tuple[Op, Any]:
        return self.op, self.arg

    def same(self, other: Instruction) -> bool:
        return self.op is other.op and self.arg == other.arg and self.extra == other.extra


@dataclass(eq=False)
class Function:
    """A function, a class's body or a module. Its first locals are its parameters."""

    name: Name
    parameters: list[Name]  # without `*args` and `**kwargs`
    keyword_only: int
    defaults: int
    flags: int
    cells: list[int]  # the locals that inner functions capture
    frame: int  # words, for the locals and the stack
    handlers: int  # how deeply `try` blocks nest
    code: list[Instruction]

    @property
    def arguments(self) -> int:
        """How many locals a call fills."""
        return len(self.parameters) + bool(self.flags & VAR_ARGUMENTS) + bool(self.flags & VAR_KEYWORDS)

    @property
    def children(self) -> list[Function | Native]:
        return [each.arg for each in self.code if each.op in MAKERS]

    def copy(self) -> Function:
        """One with instructions of its own. Labels never change, and are shared, as are inner functions."""
        code = [each if each.op is Op.LABEL else Instruction(*each.key, each.extra) for each in self.code]
        return replace(self, code=code)


@dataclass(eq=False)
class Native:
    """Machine code. It refers to names, constants and `children` by their places in the file."""

    kind: int
    code: bytes
    detail: int  # where its signature lies, or viper's flags
    children: list[Function | Native]


def places_of(items: Iterable[_Item]) -> dict[_Item, int]:
    """The index of each item."""
    return {item: index for index, item in enumerate(items)}


def walk(function: Function | Native) -> Iterator[Function | Native]:
    """`function`, and all that are defined in it."""
    yield function
    for child in function.children:
        yield from walk(child)


def functions(module: Function) -> list[Function]:
    """All of the module that is bytecode."""
    return [each for each in walk(module) if isinstance(each, Function)]
