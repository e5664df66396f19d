"""Keep values on the stack where that will do, and fit the other locals into as few slots as will do."""

from __future__ import annotations

from collections import Counter

from lite.host._optimizer.code import JUMPS, LOCALS, Function, Instruction, Op
from lite.host._optimizer.flow import ENDS, count_locals, effect, liveness

_BOUNDS = JUMPS | ENDS | {Op.LABEL, Op.END_FINALLY, Op.WITH_CLEANUP}
_PLAIN = Op.LOAD_FAST, Op.STORE_FAST


def _pinned(function: Function) -> set[int]:
    """The locals that hold cells, which an inner function may read at any time, or that are deleted."""
    return {
        *function.cells,
        *(each.arg for each in function.code if each.op in LOCALS and each.op not in _PLAIN),
    }


def keep_on_stack(function: Function) -> None:
    """Drop the store and the load of a value that is read once, if it is then at or near the top."""
    code = function.code
    _, live = liveness(code)
    pinned = _pinned(function)
    for index, store in enumerate(code):
        if store.op is not Op.STORE_FAST or store.arg in pinned:
            continue
        if not live[index] >> store.arg & 1:
            store.op, store.arg = Op.POP, None
            continue
        above = 0
        for at in range(index + 1, len(code)):
            each = code[at]
            if each.op in LOCALS and each.arg == store.arg:
                if each.op is Op.LOAD_FAST and above < 2 and not live[at] >> store.arg & 1:
                    store.op, each.op = (
                        Op.LABEL,
                        Op.ROT_TWO if above else Op.LABEL,
                    )  # an unnamed label is nothing
                    store.arg = each.arg = None
                break
            taken, given = effect(each)
            if each.op in _BOUNDS or taken > above:
                break
            above += given - taken


def share_slots(function: Function) -> None:
    """Give one slot to locals that are never live together, and first to a copy and its original."""
    code, arguments = function.code, function.arguments
    at_start, live = liveness(code)
    at_start |= (1 << arguments) - 1
    pinned = _pinned(function)
    slots = range(count_locals(function))
    clashes = [-1 if slot in pinned else at_start * (at_start >> slot & 1) for slot in slots]
    copies = []
    for source, each, others in zip([Instruction(Op.LABEL), *code], code, live):
        if each.op is Op.STORE_FAST:
            if source.op is Op.LOAD_FAST:
                copies.append((each.arg, source.arg))
                others &= ~(1 << source.arg)
            clashes[each.arg] |= others

    uses = Counter([*function.cells, *(each.arg for each in code if each.op in LOCALS)])
    order = list(dict.fromkeys([*range(arguments), *(slot for slot, _ in uses.most_common())]))
    groups: dict[int, tuple[int, ...]] = {slot: (slot,) for slot in order}
    for one, other in copies + [
        (earlier, slot) for index, slot in enumerate(order) for earlier in order[:index]
    ]:
        left, right = groups[one], groups[other]
        if left != right and not any(clashes[a] >> b & 1 or clashes[b] >> a & 1 for a in left for b in right):
            groups.update(dict.fromkeys(left + right, left + right))

    # Arguments stay where they are. Only the first 16 slots have one-byte instructions.
    ranked = sorted(
        dict.fromkeys(groups.values()),
        key=lambda group: (min(*group, arguments), -sum(map(uses.__getitem__, group))),
    )
    function.cells = [ranked.index(groups[slot]) for slot in function.cells]
    for each in code:
        if each.op in LOCALS:
            each.arg = ranked.index(groups[each.arg])
