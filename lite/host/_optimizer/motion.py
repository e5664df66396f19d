"""Move a load to before an expression, where that spares a local or a jump."""

from __future__ import annotations

from collections.abc import Container

from lite.host._optimizer.code import CONSTANTS, JUMPS, LOCALS, Function, Instruction, Op
from lite.host._optimizer.flow import SETUPS, State, effect, liveness, states
from lite.host._optimizer.names import Name

_UNMOVABLE = *SETUPS, Op.UNWIND_JUMP, Op.POP_EXCEPT_JUMP, Op.END_FINALLY, Op.STORE_COMPREHENSION


def _start(code: list[Instruction], found: dict[Instruction, State], end: int, base: int) -> int | None:
    """Where the shortest run starts that ends before `code[end]`, and that no jump enters or leaves.

    It begins with `base` values on the stack, and leaves them alone.
    """
    for start in reversed(range(end)):
        each = code[start]
        if each.op in _UNMOVABLE or found[each].depth - effect(each)[0] < base:
            break
        if found[each].depth == base and each.op is not Op.LABEL:
            inside = set(code[start:end])
            if all((one in inside) == (one.arg in inside) for one in code if one.op in JUMPS):
                return start
    return None


def _stores(code: list[Instruction], load: Instruction) -> bool:
    return load.op is Op.LOAD_FAST and any(
        each.op in LOCALS and each.op is not Op.LOAD_FAST and each.arg == load.arg for each in code
    )


def spare_locals(function: Function, variable: Container[Name]) -> None:
    """`x = a + b; f(1, x)` becomes `f(1, a + b)`. `variable` are the globals that may change."""
    code = function.code
    found = states(code)
    live = dict(zip(code, liveness(code)[1]))
    for store in [each for each in code if each.op is Op.STORE_FAST]:
        end = at = code.index(store)
        while True:
            at += 1
            each = code[at]
            stable = each.op is Op.LOAD_GLOBAL and each.arg not in variable
            if not (stable or each.op in CONSTANTS or (each.op is Op.LOAD_FAST and each.arg != store.arg)):
                if each.op is not Op.LOAD_METHOD or at == end + 1:
                    break
        if each.same(Instruction(Op.LOAD_FAST, store.arg)) and not live[each] >> store.arg & 1:
            start = _start(code, found, end, found[store].depth - 1)
            loads = code[end + 1 : at]
            if start is not None and not any(_stores(code[start:end], load) for load in loads):
                code[start : at + 1] = loads + code[start:end]
                found = states(code)


def spare_jumps(function: Function) -> None:
    """`a if b else 0` becomes: load 0; if `b`, drop that and load `a`."""
    code = function.code
    unbound = liveness(code)[0] >> function.arguments << function.arguments
    for jump in [each for each in code if each.op is Op.JUMP]:
        at = code.index(jump)
        if code[at + 3 : at + 4] != [jump.arg] or code[at + 1].op is not Op.LABEL:
            continue
        otherwise, load = code[at + 1 : at + 3]
        if not (load.op in CONSTANTS or (load.op is Op.LOAD_FAST and not unbound >> load.arg & 1)):
            continue
        found = states(code)
        tests = [index for index, each in enumerate(code) if each.op in JUMPS and each.arg is otherwise]
        if any(index > at or code[index].op not in (Op.JUMP_IF_TRUE, Op.JUMP_IF_FALSE) for index in tests):
            continue
        end = tests[-1] + 1
        while code[end].op is Op.LABEL:
            end += 1
        start = _start(
            [*code[:end], otherwise, *code[end : at + 1], *code[at + 2 :]], found, end + 1, found[load].depth
        )
        if start is not None and not _stores(code[start:end], load):
            code[start : at + 3] = [load, *code[start:end], Instruction(Op.POP), *code[end:at], otherwise]
