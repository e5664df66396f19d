"""Shorten the paths through a function.

The interpreter looks for Ctrl-C and scheduled callbacks at jumps, and board code relies on that: so no
jump is put between two effects that had none between them.
"""

from __future__ import annotations

from lite.host._optimizer.code import JUMPS, NOT, TWO_WAY, Function, Instruction, Op
from lite.host._optimizer.flow import ENDS, SETUPS, reached, states, successors
from lite.host._optimizer.mpy import size_of

_OPPOSITE = {Op.JUMP_IF_TRUE: Op.JUMP_IF_FALSE, Op.JUMP_IF_FALSE: Op.JUMP_IF_TRUE}
_LOADS = frozenset(op for op in Op if op.name.startswith("LOAD"))
_NO_EFFECT = _LOADS | {Op.UNARY, Op.BINARY, Op.DUP, Op.POP, Op.ROT_TWO, Op.BUILD_TUPLE, Op.RETURN, Op.JUMP}


def prune(function: Function) -> None:
    """Drop what cannot be reached, and labels that nothing names. Of adjacent labels, keep one."""
    live = reached(successors(function.code), [0])
    code: list[Instruction] = []
    merged = {}
    for index, each in enumerate(function.code):
        if each.op is Op.LABEL and code and code[-1].op is Op.LABEL:
            merged[each] = code[-1]
        elif index in live or each.op is Op.LABEL:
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


def _run_before(code: list[Instruction], end: int) -> list[Instruction]:
    """The instructions that lead to `code[end]` with no jump from or to them."""
    start = end
    while start and code[start - 1].op not in JUMPS | ENDS | {Op.LABEL, Op.END_FINALLY}:
        start -= 1
    return code[start:end]


def _common(run: list[Instruction], other: list[Instruction]) -> int:
    """How many of the last instructions of `run` can give way to a jump to those of `other`."""
    count = 0
    while count < min(len(run), len(other)) and run[-1 - count].same(other[-1 - count]):
        count += 1
    while count and not any(
        _NO_EFFECT >= {each.op for each in part} for part in (run[:-count], run[-count:])
    ):
        count -= 1
    return count


def share_tails(function: Function) -> None:
    """Where two paths end alike, let one jump into the other. One call does the best such pair."""
    code = function.code
    found = states(code)
    places = {each: index for index, each in enumerate(code)}

    def state(each: Instruction) -> object:
        """The interpreter tells a `try` block from its handler by their places."""
        depth, blocks = found[each]
        return depth, [(handler, places[handler] > places[each]) for handler in blocks]

    exits = [index for index, each in enumerate(code) if each.op in (Op.JUMP, Op.RETURN, Op.RAISE)]
    options = []
    for end in exits:
        run = _run_before(code, end)
        others = [index for index in exits if index != end and code[index].same(code[end])]
        if code[end].op is Op.JUMP:  # the path that runs into its label ends there too
            others.append(places[code[end].arg])
        for other in others:
            count = _common(run, _run_before(code, other))
            start = end - count
            if count and state(code[start]) == state(code[other - count]):
                free = code[start - 1].op in _OPPOSITE and code[start - 1].arg in code[end + 1 : end + 2]
                gain = sum(map(size_of, code[start : end + 1])) - (
                    0 if free else 2
                )  # `thread` will join the two jumps
                options.append((gain, start, end, other - count))
    gain, start, end, other = max(options, default=(0, 0, 0, 0))
    if gain > 0:
        target, label = code[other], Instruction(Op.LABEL)
        code[start : end + 1] = [Instruction(Op.JUMP, label)]
        code.insert(code.index(target), label)
