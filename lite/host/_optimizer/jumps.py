"""Shorten the paths through a function.

The interpreter looks for Ctrl-C and scheduled callbacks at jumps, and board code relies on that: so no
jump is put between two effects that had none between them.
"""

from __future__ import annotations

from lite.host._optimizer.code import JUMPS, NOT, TWO_WAY, Function, Instruction, Op
from lite.host._optimizer.flow import ENDS, SETUPS, states

_OPPOSITE = {Op.JUMP_IF_TRUE: Op.JUMP_IF_FALSE, Op.JUMP_IF_FALSE: Op.JUMP_IF_TRUE}
_LOADS = frozenset(op for op in Op if op.name.startswith("LOAD"))
_NO_EFFECT = _LOADS | {Op.UNARY, Op.BINARY, Op.DUP, Op.POP, Op.ROT_TWO, Op.BUILD_TUPLE, Op.RETURN, Op.JUMP}


def prune(function: Function) -> None:
    """Drop what cannot be reached, and labels that nothing names. Of adjacent labels, keep one."""
    reached = states(function.code)
    code: list[Instruction] = []
    merged = {}
    for each in function.code:
        if each.op is Op.LABEL and code and code[-1].op is Op.LABEL:
            merged[each] = code[-1]
        elif each in reached or each.op is Op.LABEL:
            code.append(each)
    for each in code:
        if each.op in JUMPS:
            each.arg = merged.get(each.arg, each.arg)
    named = {each.arg for each in code if each.op in JUMPS}
    function.code = [each for each in code if each.op is not Op.LABEL or each in named]


def thread(function: Function) -> None:
    """Go straight to where a jump leads."""
    code = function.code
    places = {each: index for index, each in enumerate(code)}
    dropped = set()
    for index, each in enumerate(code):
        if each.op not in JUMPS or each.op in SETUPS or each in dropped:
            continue
        there = code[places[each.arg] + 1]
        following = code[index + 1 : index + 3]
        if each.op is Op.JUMP and each.arg in following[:1]:
            dropped.add(each)
        elif there.op is Op.JUMP and (each.op in TWO_WAY or places[there.arg] > index):
            each.arg = there.arg
        elif each.op is Op.JUMP and there.op is Op.RETURN:
            each.op, each.arg = Op.RETURN, None
        elif each.op in _OPPOSITE and following[0].op is Op.JUMP and each.arg in following[1:]:
            each.op, each.arg = _OPPOSITE[each.op], following[0].arg
            dropped.add(following[0])
        elif each.op in _OPPOSITE and (code[index - 1].op, code[index - 1].arg) == (Op.UNARY, NOT):
            each.op = _OPPOSITE[each.op]
            dropped.add(code[index - 1])
    function.code = [each for each in code if each not in dropped]


def _size(code: list[Instruction]) -> int:
    """Roughly, in bytes."""
    return sum(
        1 if each.op > Op.FOR_ITER or each.op in (Op.LOAD_FAST, Op.STORE_FAST, Op.LOAD_INT) else 2
        for each in code
    )


def _run_before(code: list[Instruction], end: int) -> list[Instruction]:
    """The instructions that lead to `code[end]` with no jump from or to them."""
    start = end
    while start and code[start - 1].op not in JUMPS | ENDS | {Op.LABEL, Op.END_FINALLY}:
        start -= 1
    return code[start:end]


def share_tails(function: Function) -> None:
    """Where two paths end alike, let one jump into the other."""
    code = function.code
    found = states(code)
    places = {each: index for index, each in enumerate(code)}
    exits = [index for index, each in enumerate(code) if each.op in (Op.JUMP, Op.RETURN, Op.RAISE)]
    best = None
    for end in exits:
        last = code[end]
        run = _run_before(code, end)
        others = [index for index in exits if index != end and code[index].same(last)]
        for other in others + [places[last.arg]] if last.op is Op.JUMP else others:
            if [(label, places[label] > end) for label in found[last].blocks] != [
                (label, places[label] >= other) for label in found[code[other]].blocks
            ]:
                continue
            theirs = _run_before(code, other)
            count = 0
            while count < min(len(run), len(theirs)) and run[-1 - count].same(theirs[-1 - count]):
                count += 1
            while count and not any(
                all(each.op in _NO_EFFECT for each in part) for part in (run[:-count], run[-count:])
            ):
                count -= 1
            gain = _size(code[end - count : end + 1]) - 2
            if count and found[run[-count]].depth == found[theirs[-count]].depth and gain > (best or (0,))[0]:
                best = gain, run[-count], end, theirs[-count]
    if best:
        _, first, end, target = best
        label = Instruction(Op.LABEL)
        code[places[first] : end + 1] = [Instruction(Op.JUMP, label)]
        code.insert(code.index(target), label)
