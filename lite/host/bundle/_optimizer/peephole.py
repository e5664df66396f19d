"""Replace short runs of instructions with shorter ones."""

from __future__ import annotations

from lite.host.bundle._optimizer.code import (
    CONSTANTS,
    EXCEPTION_MATCH,
    LESS,
    MORE,
    SHIFT_LEFT,
    Function,
    Instruction,
    Op,
)
from lite.host.bundle._optimizer.flow import maybe_unbound
from lite.host.bundle._optimizer.mpy import size_of
from lite.host.bundle._optimizer.names import FREE_GLOBALS

_HARMLESS = *CONSTANTS, Op.DUP
_REPEATABLE = Op.LOAD_STRING, Op.LOAD_OBJECT, Op.LOAD_NAME, Op.LOAD_GLOBAL
_STORES = {Op.LOAD_NAME: Op.STORE_NAME, Op.LOAD_GLOBAL: Op.STORE_GLOBAL, Op.LOAD_CELL: Op.STORE_CELL}

_IMPORT = Op.BUILD_TUPLE, Op.IMPORT_NAME
_LAST_IMPORTED = Op.IMPORT_FROM, Op.STORE_FAST, Op.POP
_COPY = Op.LOAD_FAST, Op.STORE_FAST
_SWAP = Op.ROT_TWO, Op.STORE_FAST, Op.STORE_FAST
_RANGE_TEST = Op.DUP_TWO, Op.ROT_TWO, Op.BINARY
_UNBIND = Op.LOAD_NONE, Op.LABEL, Op.LOAD_NONE, Op.STORE_FAST, Op.DELETE_FAST, Op.END_FINALLY


def _keep_exception(code: list[Instruction]) -> None:
    """Drop the hidden `finally` by which `except ... as name` unbinds the name."""
    _, handler, _, store, delete, _ = code[-len(_UNBIND) :]
    setup = next(index for index, each in enumerate(code) if each.arg is handler)
    hidden = code[setup - 1].same(store) and store.arg == delete.arg and _follows_match(code[: setup - 1])
    if hidden and not any(each.op is Op.UNWIND_JUMP for each in code[setup:]):  # that counts blocks
        del code[-len(_UNBIND) :], code[setup]


def _follows_match(code: list[Instruction]) -> bool:
    return len(code) > 2 and code[-2].key == (Op.BINARY, EXCEPTION_MATCH) and code[-1].op is Op.JUMP_IF_FALSE


def _shifted(load: Instruction) -> list[Instruction]:
    """A large round number, as a small one that is shifted."""
    zeros = (load.arg & -load.arg).bit_length() - 1
    parts = [
        Instruction(Op.LOAD_INT, load.arg >> zeros),
        Instruction(Op.LOAD_INT, zeros),
        Instruction(Op.BINARY, SHIFT_LEFT),
    ]
    return parts if load.arg > 0 and sum(map(size_of, parts)) < size_of(load) else [load]


def simplify(function: Function) -> None:
    """Each rule looks at the end of the code so far."""
    code = [Instruction(Op.LABEL)]

    def ends(ops: tuple[Op, ...]) -> bool:
        return code[-1].op is ops[-1] and tuple(each.op for each in code[-len(ops) :]) == ops

    for each in function.code:
        code.append(each)
        if ends(_IMPORT):  # of the names to import, it only asks whether there are any
            code[-2 - code[-2].arg : -1] = [Instruction(Op.LOAD_TRUE)]
        elif ends(_LAST_IMPORTED) and code[-3].arg in FREE_GLOBALS:  # another may be a module yet to load
            code[-3].op = Op.LOAD_ATTR
            del code[-1]
        elif ends(_COPY) and code[-2].arg == each.arg and each.arg not in maybe_unbound(function):
            del code[-2:]
        elif ends(_SWAP) and code[-2].arg != each.arg:
            code[-3:] = each, code[-2]
        elif ends(_RANGE_TEST) and each.arg == LESS:
            code[-2:] = [Instruction(Op.BINARY, MORE)]
        elif ends(_UNBIND):
            _keep_exception(code)
        elif each.op in _STORES and code[-2].key == (_STORES[each.op], each.arg):
            code[-2:] = Instruction(Op.DUP), code[-2]
        elif each.op is Op.LOAD_INT and size_of(each) > 3:
            code[-1:] = _shifted(each)
        elif each.op is Op.POP and code[-2].op in _HARMLESS:
            del code[-2:]
        elif each.op in _REPEATABLE and each.same(next(one for one in code[-2::-1] if one.op is not Op.DUP)):
            code[-1] = Instruction(Op.DUP)
    function.code = code[1:]
