"""Move a load to before an expression, where that spares a local or a jump."""

from __future__ import annotations

from collections.abc import Container

from lite.host.bundle._optimizer.code import BRANCHES, CONSTANTS, JUMPS, Function, Instruction, Load, Op
from lite.host.bundle._optimizer.flow import SETUPS, State, effect, is_sealed, liveness, maybe_unbound, states

_UNMOVABLE = *SETUPS, Op.UNWIND_JUMP, Op.POP_EXCEPT_JUMP, Op.END_FINALLY, Op.STORE_COMPREHENSION
_LOOKUPS = Op.LOAD_GLOBAL, Op.LOAD_METHOD


def _start(code: list[Instruction], found: dict[Instruction, State], end: int, base: int) -> int | None:
    """Where the shortest run starts that ends before `code[end]`, and that no jump enters or leaves.

    It begins with `base` values on the stack, and leaves them alone.
    """
    for start in reversed(range(end)):
        each = code[start]
        if each.op in _UNMOVABLE or found[each].depth - effect(each)[0] < base:
            break
        if found[each].depth == base and each.op is not Op.LABEL and is_sealed(code, start, end):
            return start
    return None


def _is_plain(load: Instruction, unbound: Container[int]) -> bool:
    """Whether `load` cannot fail, and only the function itself can change its value."""
    return load.op in CONSTANTS or (load.op is Op.LOAD_FAST and load.arg not in unbound)


def _changes(run: list[Instruction], loads: list[Instruction]) -> bool:
    """Whether `run` assigns a local that one of `loads` reads."""
    stored = {each.arg for each in run if each.op is Op.STORE_FAST}
    return any(load.op is Op.LOAD_FAST and load.arg in stored for load in loads)


def spare_locals(function: Function, changing: Container[Load]) -> None:
    """`x = a + b; f(1, x)` becomes `f(1, a + b)`. `changing` are the loads that must stay where they are."""
    code = function.code
    found, unbound = states(code), maybe_unbound(function)
    live = dict(zip(code, liveness(code)[1]))

    def can_move(load: Instruction) -> bool:
        return _is_plain(load, unbound) or (load.op in _LOOKUPS and load.key not in changing)

    for store in [each for each in code if each.op is Op.STORE_FAST]:
        end, read = code.index(store), (Op.LOAD_FAST, store.arg)
        at = end + 1
        while code[at].key != read and can_move(code[at]):
            at += 1
        loads = code[end + 1 : at]
        if code[at].key != read or live[code[at]] >> store.arg & 1 or code[end + 1].op is Op.LOAD_METHOD:
            continue
        start = _start(code, found, end, found[store].depth - 1)
        if start is not None and not _changes(code[start:end], loads):
            code[start : at + 1] = loads + code[start:end]
            found = states(code)


def _spare_jump(function: Function, at: int) -> None:
    """The code is: a condition, a first branch, a jump at `at`, and a second branch that is one load."""
    code = function.code
    otherwise, load = code[at + 1 : at + 3]
    tests = [index for index, each in enumerate(code) if each.op in JUMPS and each.arg is otherwise]
    if any(index > at or code[index].op not in BRANCHES for index in tests):
        return
    end = tests[-1] + 1  # of the condition
    while code[end].op is Op.LABEL:
        end += 1
    found = states(code)
    # With the label moved to its end, the condition's jumps stay inside it.
    closed = [*code[:end], otherwise, *code[end : at + 1], *code[at + 2 :]]
    start = _start(closed, found, end + 1, found[load].depth)
    if start is not None and not _changes(code[start:end], [load]):
        code[start : at + 3] = [load, *code[start:end], Instruction(Op.POP), *code[end:at], otherwise]


def spare_jumps(function: Function) -> None:
    """`a if b else 0` becomes: load 0; if `b`, drop that and load `a`."""
    code, unbound = function.code, maybe_unbound(function)
    for jump in [each for each in code if each.op is Op.JUMP]:
        at = code.index(jump)
        if (
            code[at + 3 : at + 4] == [jump.arg]
            and code[at + 1].op is Op.LABEL
            and _is_plain(code[at + 2], unbound)
        ):
            _spare_jump(function, at)
