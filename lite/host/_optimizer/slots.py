"""Keep values on the stack where that will do, and fit the other locals into as few slots as will do."""

from __future__ import annotations

from collections import Counter

from lite.host._optimizer.code import JUMPS, LOCALS, Function, Instruction, Op
from lite.host._optimizer.flow import ENDS, count_locals, effect, live_after

_BOUNDS = JUMPS | ENDS | {Op.LABEL, Op.END_FINALLY, Op.WITH_CLEANUP}


def _pinned(function: Function) -> set[int]:
    """The locals that hold cells, which an inner function may read at any time."""
    return {
        *function.cells,
        *(
            each.arg
            for each in function.code
            if each.op in LOCALS and each.op not in (Op.LOAD_FAST, Op.STORE_FAST)
        ),
    }


def keep_on_stack(function: Function) -> None:
    """Drop the store and the load of a value that is read once, if it is then at or near the top."""
    code = function.code
    live = live_after(code)
    pinned = _pinned(function)
    for index, store in enumerate(code):
        if store.op is not Op.STORE_FAST or store.arg in pinned:
            continue
        if not live[index] >> store.arg & 1 and code[index - 1].op is Op.DUP:
            store.op, store.arg = Op.POP, None
            continue
        above = 0
        for at in range(index + 1, len(code)):
            each = code[at]
            if each.op in LOCALS and each.arg == store.arg:
                if each.op is Op.LOAD_FAST and above < 2 and not live[at] >> store.arg & 1:
                    store.op, each.op = Op.LABEL, Op.ROT_TWO if above else Op.LABEL
                    store.arg = each.arg = None
                break
            taken, given = effect(each)
            if each.op in _BOUNDS or taken > above:
                break
            above += given - taken


def share_slots(function: Function) -> None:
    """Give one slot to locals that are never live together, first to those that one is copied to."""
    code = function.code
    live = live_after(code)
    count = count_locals(function)
    pinned = _pinned(function)
    at_entry = live_after([Instruction(Op.LABEL), *code])[0] | (1 << function.arguments) - 1
    clashes = [-1 if slot in pinned else at_entry * (at_entry >> slot & 1) for slot in range(count)]
    copies = []
    for index, each in enumerate(code):
        if each.op is Op.STORE_FAST:
            source = code[index - 1]
            others = live[index]
            if source.op is Op.LOAD_FAST:
                copies.append((each.arg, source.arg))
                others &= ~(1 << source.arg)
            clashes[each.arg] |= others

    groups = {slot: [slot] for slot in range(count)}
    uses = Counter(each.arg for each in code if each.op in LOCALS)

    def join(one: int, other: int) -> None:
        left, right = groups[one], groups[other]
        if left is not right and not any(
            clashes[a] >> b & 1 or clashes[b] >> a & 1 for a in left for b in right
        ):
            left += right
            groups.update(dict.fromkeys(right, left))

    for one, other in copies:
        join(one, other)
    order = [*range(function.arguments), *(slot for slot, _ in uses.most_common())]
    for index, slot in enumerate(order):
        for earlier in order[:index]:
            join(earlier, slot)

    ranked = sorted(
        groups.values(),
        key=lambda group: (min(*group, function.arguments), -sum(uses[slot] for slot in group)),
    )
    firsts = list(
        dict.fromkeys(
            group[0]
            for group in ranked
            if min(group) < function.arguments or any(uses[slot] for slot in group) or group[0] in pinned
        )
    )
    slots = {slot: firsts.index(group[0]) for slot, group in groups.items() if group[0] in firsts}
    function.cells = [slots[slot] for slot in function.cells]
    for each in code:
        if each.op in LOCALS:
            each.arg = slots[each.arg]
