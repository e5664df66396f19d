"""Keep values on the stack where that will do, and fit the other locals into as few slots as will do."""

from __future__ import annotations

from collections import Counter

from lite.host.bundle._optimizer.code import LOCALS, Function, Instruction, Op, places_of
from lite.host.bundle._optimizer.flow import BOUNDS, count_locals, effect, liveness

_PLAIN = Op.LOAD_FAST, Op.STORE_FAST


def _pinned(function: Function) -> set[int]:
    """The locals that hold cells, which an inner function may read at any time, or that are deleted."""
    return {
        *function.cells,
        *(each.arg for each in function.code if each.op in LOCALS and each.op not in _PLAIN),
    }


def _next_use(code: list[Instruction], store: int) -> tuple[int, int] | None:
    """Where the local is next named, if the code runs straight there, and how many values it has pushed."""
    above = 0
    for at in range(store + 1, len(code)):
        each = code[at]
        if each.op in LOCALS and each.arg == code[store].arg:
            return at, above
        taken, given = effect(each)
        if each.op in BOUNDS or taken > above:
            break
        above += given - taken
    return None


def keep_on_stack(function: Function) -> None:
    """Drop the store and the load of a value that is read once, if it is then at or near the top."""
    code, pinned = function.code, _pinned(function)
    _, live = liveness(code)
    for index, store in enumerate(code):
        if store.op is not Op.STORE_FAST or store.arg in pinned:
            continue
        if not live[index] >> store.arg & 1:
            code[index] = Instruction(Op.POP)
        elif use := _next_use(code, index):
            at, above = use
            if code[at].op is Op.LOAD_FAST and above < 2 and not live[at] >> store.arg & 1:
                code[index] = Instruction(Op.LABEL)  # which nothing names, so it will be pruned
                code[at] = Instruction(Op.ROT_TWO if above else Op.LABEL)


def _clashes(function: Function) -> list[int]:
    """For each local, as bits: those whose values it would overwrite if they shared a slot."""
    code, pinned = function.code, _pinned(function)
    at_start, live = liveness(code)
    at_start |= (1 << function.arguments) - 1
    slots = range(count_locals(function))
    clashes = [-1 if slot in pinned else at_start if at_start >> slot & 1 else 0 for slot in slots]
    for source, each, others in zip(code, code[1:], live[1:]):
        if each.op is Op.STORE_FAST:
            clashes[each.arg] |= others & ~(1 << source.arg) if source.op is Op.LOAD_FAST else others
    return clashes


def share_slots(function: Function) -> None:
    """Give one slot to locals that are never live together, and first to a copy and its original."""
    if count_locals(function) == function.arguments:
        return
    code, arguments, clashes = function.code, function.arguments, _clashes(function)
    uses = Counter([*function.cells, *(each.arg for each in code if each.op in LOCALS)])
    order = list(dict.fromkeys([*range(arguments), *(slot for slot, _ in uses.most_common())]))
    copies = [(store.arg, load.arg) for load, store in zip(code, code[1:]) if (load.op, store.op) == _PLAIN]
    pairs = [(earlier, slot) for index, slot in enumerate(order) for earlier in order[:index]]

    groups: dict[int, tuple[int, ...]] = {slot: (slot,) for slot in order}
    for one, other in copies + pairs:
        left, right = groups[one], groups[other]
        if left != right and not any(clashes[a] >> b & 1 or clashes[b] >> a & 1 for a in left for b in right):
            groups.update(dict.fromkeys(left + right, left + right))

    def rank(group: tuple[int, ...]) -> tuple[int, int]:
        """Arguments stay where they are. Then the commonest, as 16 slots have one-byte instructions."""
        return min(*group, arguments), -sum(uses[slot] for slot in group)

    slots = places_of(sorted(dict.fromkeys(groups.values()), key=rank))
    function.cells = [slots[groups[slot]] for slot in function.cells]
    for each in code:
        if each.op in LOCALS:
            each.arg = slots[groups[each.arg]]
