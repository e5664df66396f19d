"""Put a private global where it is used: a function that has one call, or a constant."""

from __future__ import annotations

from collections.abc import Container

from lite.host._optimizer.code import CONSTANTS, JUMPS, LOCALS, Function, Instruction, Op, functions
from lite.host._optimizer.flow import count_locals, effect, has_small_frame, states
from lite.host._optimizer.mpy import size_of
from lite.host._optimizer.names import Name, is_private_global

_READS = Op.LOAD_GLOBAL, Op.LOAD_NAME
_GLOBALS = *_READS, Op.STORE_GLOBAL, Op.STORE_NAME, Op.DELETE_GLOBAL, Op.DELETE_NAME
_LOCAL = {Op.LOAD_NAME: Op.LOAD_FAST, Op.STORE_NAME: Op.STORE_FAST}


def _consumer(code: list[Instruction], load: Instruction) -> Instruction:
    """The instruction that takes from the stack what `load` puts there."""
    found = states(code)
    later = code[code.index(load) + 1 :]
    return next(
        each for each in later if each in found and found[each].depth - effect(each)[0] <= found[load].depth
    )


def _inline_call(caller: Function, load: Instruction, callee: Function) -> bool:
    call = _consumer(caller.code, load)
    if (
        not call.same(Instruction(Op.CALL, callee.arguments))
        or states(caller.code)[call].depth - callee.arguments - 1 != states(caller.code)[load].depth
        or caller is callee
        or callee.flags
        or callee.cells
        or any(each.op is Op.RETURN and state != (1, ()) for each, state in states(callee.code).items())
        # A large frame comes from the heap, which would slow the caller's other paths.
        or (has_small_frame(caller) and any(each.op in JUMPS for each in caller.code))
    ):
        return False
    first = count_locals(caller)
    end = Instruction(Op.LABEL)
    for each in callee.code:
        if each.op in LOCALS:
            each.arg += first
        elif each.op is Op.RETURN:
            each.op, each.arg = Op.JUMP, end
    stores = [Instruction(Op.STORE_FAST, first + slot) for slot in reversed(range(callee.arguments))]
    at = caller.code.index(call)
    caller.code[at : at + 1] = [*stores, *callee.code, end]
    caller.code.remove(load)
    return True


def _uses(module: Function, name: Name) -> list[tuple[Function, Instruction]]:
    """Each instruction that names the global."""
    uses = []
    for function in functions(module):
        named = [each for each in function.code if each.op in _GLOBALS and each.arg == name]
        if function is module or not any(each.op is Op.STORE_NAME for each in named):  # else a class's own
            uses += [(function, each) for each in named]
    return uses


def localize(module: Function, exports: Container[str]) -> None:
    """Make locals of the globals that only the import itself needs. They are gone when it ends."""
    for value, store in zip(module.code, module.code[1:]):
        internal = is_private_global(store.arg) or value.op in (Op.IMPORT_NAME, Op.IMPORT_FROM)
        if store.op is Op.STORE_NAME and internal and store.arg not in exports:
            uses = _uses(module, store.arg)
            if len(uses) > 1 and all(function is module and each.op in _LOCAL for function, each in uses):
                slot = count_locals(module)
                for _, each in uses:
                    each.op, each.arg = _LOCAL[each.op], slot


def _replace(value: Instruction, uses: list[tuple[Function, Instruction]]) -> bool:
    """Put `value` in place of each read of a global, if that is shorter."""
    if value.op is Op.MAKE_FUNCTION:
        if len(uses) > 1:
            return False
        if uses and uses[0][1].op is Op.LOAD_GLOBAL:  # else a class's body takes it for a method
            return _inline_call(*uses[0], value.arg)
    elif value.op not in CONSTANTS or size_of(value) > 3:
        return False
    for _, each in uses:
        each.op, each.arg = value.op, value.arg
    return True


def substitute(module: Function, exports: Container[str]) -> None:
    """`exports` are the globals that other modules use."""
    for value, store in list(zip(module.code, module.code[1:])):
        if store.op is Op.STORE_NAME and is_private_global(store.arg) and store.arg not in exports:
            uses = [use for use in _uses(module, store.arg) if use[1] is not store]
            if all(each.op in _READS for _, each in uses) and _replace(value, uses):
                module.code.remove(value)
                module.code.remove(store)
