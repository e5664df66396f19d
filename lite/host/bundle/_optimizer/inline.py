"""Put a private global where it is used: a function that has one call, or a constant."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from lite.host.bundle._optimizer.code import CONSTANTS, JUMPS, LOCALS, Function, Instruction, Op, functions
from lite.host.bundle._optimizer.flow import (
    count_locals,
    effect,
    fit_frame,
    has_small_frame,
    in_loop,
    is_sealed,
    is_understood,
    maybe_unbound,
    reached,
    states,
    successors,
)
from lite.host.bundle._optimizer.mpy import size_of
from lite.host.bundle._optimizer.names import Name, is_private_global

_READS = Op.LOAD_GLOBAL, Op.LOAD_NAME
_GLOBALS = frozenset((*_READS, Op.STORE_GLOBAL, Op.STORE_NAME, Op.DELETE_GLOBAL, Op.DELETE_NAME))
_LOCAL = {Op.LOAD_NAME: Op.LOAD_FAST, Op.STORE_NAME: Op.STORE_FAST}

_Use = tuple[Function, Instruction]


def _find_call(code: list[Instruction], load: Instruction, arguments: int) -> int | None:
    """The place of the plain call, with so many arguments, of what `load` loads and of nothing else."""
    found, start = states(code), code.index(load)
    if load not in found:
        return None
    base = found[load].depth
    for at, each in enumerate(code[start + 1 :], start + 1):
        if each in found and found[each].depth - effect(each)[0] <= base:
            calls = each.key == (Op.CALL, arguments) and found[each].depth == base + 1 + arguments
            return at if calls and is_sealed(code, start, at) else None
    return None


def _can_inline(callee: Function) -> bool:
    """Whether its code means the same in another function, with jumps for its returns."""
    if callee.flags or callee.keyword_only or callee.cells or not is_understood(callee):
        return False
    for each, (depth, blocks) in states(callee.code).items():
        if each.op is Op.RAISE_LAST or (each.op is Op.RETURN and (depth > 1 or blocks)):
            return False  # a bare `raise` could find the caller's exception, and a jump unwinds nothing
    return True


def _slows(caller: Function, callee: Function) -> bool:
    """Whether a call that took no frame from the heap might now take one."""
    if not has_small_frame(caller):
        return False
    both = replace(caller, frame=caller.frame + callee.frame, handlers=callee.handlers)
    always_calls = not any(each.op in JUMPS for each in caller.code)
    return not always_calls or (has_small_frame(callee) and not has_small_frame(both))


def _inline_call(caller: Function, load: Instruction, callee: Function) -> bool:
    """Put the code of `callee` in place of its call, if that does no harm."""
    if caller is callee or not is_understood(caller) or not _can_inline(callee):
        return False
    at = _find_call(caller.code, load, callee.arguments)
    if at is None or (maybe_unbound(callee) and in_loop(successors(caller.code), at)):
        return False  # in a loop, a local would keep its value from the last call
    if _slows(caller, callee):
        return False
    first, end = count_locals(caller), Instruction(Op.LABEL)
    for each in callee.code:
        if each.op in LOCALS:
            each.arg += first
        elif each.op is Op.RETURN:
            each.op, each.arg = Op.JUMP, end
    stores = [Instruction(Op.STORE_FAST, first + slot) for slot in reversed(range(callee.arguments))]
    caller.code[at : at + 1] = [*stores, *callee.code, end]
    caller.code.remove(load)
    fit_frame(caller)
    return True


def _uses(module: Function) -> dict[Name, list[_Use]]:
    """For each global, the instructions that may mean it."""
    uses = defaultdict(list)
    for function in functions(module):
        read = {each.arg for each in function.code if each.op is Op.LOAD_NAME}
        for each in function.code:
            is_member = each.op is Op.STORE_NAME and function is not module and each.arg not in read
            if each.op in _GLOBALS and not is_member:  # until a class has a member, it reads the global
                uses[each.arg].append((function, each))
    return uses


def _is_stored_first(module: Function, uses: list[Instruction]) -> bool:
    """Whether no path leads to one of `uses` but through the first. If one does, it may mean a built-in."""
    first, *others = map(module.code.index, uses)
    avoidable = reached(successors(module.code), [0], barrier=first)
    return uses[0].op is Op.STORE_NAME and avoidable.isdisjoint(others)


def localize(module: Function, exports: Container[str]) -> None:
    """Make locals of the globals that only the import itself needs. They are gone when it ends."""
    every = _uses(module)
    for value, store in zip(module.code, module.code[1:]):
        if store.op is not Op.STORE_NAME or store.arg in exports:
            continue
        uses = [each for function, each in every[store.arg] if function is module and each.op in _LOCAL]
        if len(uses) == 1 or len(uses) < len(every[store.arg]):
            continue
        imported = value.op in (Op.IMPORT_NAME, Op.IMPORT_FROM)
        if is_private_global(store.arg) or (imported and _is_stored_first(module, uses)):
            slot = count_locals(module)
            for each in uses:
                each.op, each.arg = _LOCAL[each.op], slot


def _replace(value: Instruction, uses: list[_Use]) -> bool:
    """Put `value` in place of each read of a global, if that is shorter."""
    if value.op is Op.MAKE_FUNCTION:
        if len(uses) > 1:
            return False
        if uses and uses[0][1].op is Op.LOAD_GLOBAL:  # else it is made where it is read
            return _inline_call(*uses[0], value.arg)
    elif value.op not in CONSTANTS or size_of(value) > 3:
        return False
    for _, each in uses:
        each.op, each.arg = value.op, value.arg
    return True


def substitute(module: Function, exports: Container[str]) -> None:
    """Drop the private globals that are assigned once. `exports` are those that other modules use."""
    every = _uses(module)
    for value, store in list(zip(module.code, module.code[1:])):
        if store.op is Op.STORE_NAME and is_private_global(store.arg) and store.arg not in exports:
            uses = [use for use in every[store.arg] if use[1] is not store]
            if all(each.op in _READS for _, each in uses) and _replace(value, uses):
                module.code.remove(value)
                module.code.remove(store)
                if value.op is Op.MAKE_FUNCTION:  # its code has moved, or is gone
                    every = _uses(module)
