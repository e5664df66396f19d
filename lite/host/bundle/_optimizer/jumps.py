"""Shorten the paths through a function.

The interpreter looks for Ctrl-C and scheduled callbacks at jumps, and board code relies on that: so no
jump is put between two effects of a function that had none between them. A return may gain one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lite.host.bundle._optimizer.code import JUMPS, NOT, TWO_WAY, Function, Instruction, Op, places_of
from lite.host.bundle._optimizer.flow import BOUNDS, ENDS, SETUPS, reachable, states
from lite.host.bundle._optimizer.mpy import size_of

_OPPOSITE = {Op.JUMP_IF_TRUE: Op.JUMP_IF_FALSE, Op.JUMP_IF_FALSE: Op.JUMP_IF_TRUE}
_EXITS = Op.JUMP, Op.RETURN, Op.RAISE
_PAUSES = (JUMPS | ENDS) - {*SETUPS, Op.FOR_ITER}  # what follows one of these, follows a look for Ctrl-C
_LOADS = frozenset(op for op in Op if op.name.startswith("LOAD"))
_NO_EFFECT = _LOADS | {Op.LABEL, Op.UNARY, Op.BINARY, Op.DUP, Op.POP, Op.ROT_TWO, Op.BUILD_TUPLE}


def prune(function: Function) -> None:
    """Drop what cannot be reached, and labels that nothing names. Of adjacent labels, keep one."""
    live = reachable(function.code)
    code: list[Instruction] = []
    merged = {}
    for each in function.code:
        if each.op is Op.LABEL and code and code[-1].op is Op.LABEL:
            merged[each] = code[-1]
        elif each in live or each.op is Op.LABEL:
            code.append(each)
    for each in code:
        if each.op in JUMPS:
            each.arg = merged.get(each.arg, each.arg)
    named = {each.arg for each in code if each.op in JUMPS}
    function.code = [each for each in code if each.op is not Op.LABEL or each in named]


def thread(function: Function) -> None:
    """Go straight to where a jump leads."""
    code, places = function.code, places_of(function.code)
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
        elif each.op in _OPPOSITE and code[index - 1].key == (Op.UNARY, NOT):
            each.op = _OPPOSITE[each.op]
            dropped.add(code[index - 1])
    function.code = [each for each in code if each not in dropped]


def _common(code: list[Instruction], end: int, other: int) -> int:
    """How many instructions are alike before two places, with no jump from or to them."""
    for count in range(min(end, other)):
        each = code[end - 1 - count]
        if each.op in BOUNDS or not each.same(code[other - 1 - count]):
            return count
    return min(end, other)


def _is_quiet(run: Iterable[Instruction], guarded: bool) -> bool:
    """Whether `run` has no effect before it pauses. Only a handler could see a local, if it is `guarded`."""
    for each in run:
        if each.op in _PAUSES:
            break
        if each.op not in _NO_EFFECT and (guarded or each.op is not Op.STORE_FAST):
            return False
    return True


def _tails(code: list[Instruction]) -> Iterator[tuple[int, int, int]]:
    """Each `(start, end, other)` for which a jump to `other` can replace `code[start : end + 1]`."""
    places = places_of(code)
    exits = [index for index, each in enumerate(code) if each.op in _EXITS]
    pairs = [(end, other) for end in exits for other in exits if other != end and code[end].same(code[other])]
    pairs += [(end, places[code[end].arg]) for end in exits if code[end].op is Op.JUMP]  # what runs into it
    alike = [(end, other, count) for end, other in pairs if (count := _common(code, end, other))]
    found = states(code) if alike else {}

    def state(place: int) -> object:
        """The interpreter tells a `try` block from its handler by their places."""
        depth, blocks = found[code[place]]
        return depth, [(handler, places[handler] > place) for handler in blocks]

    for end, other, count in alike:
        guarded = bool(found[code[end]].blocks)
        for start in range(end - count, end):
            if _is_quiet(reversed(code[:start]), guarded) or _is_quiet(code[start:end], guarded):
                if state(start) == state(other - (end - start)):
                    yield start, end, other - (end - start)
                break


def share_tails(function: Function) -> None:
    """Where two paths end alike, let one jump into the other. One call does the best such pair."""
    code = function.code

    def gain(start: int, end: int) -> int:
        branch = code[start - 1]
        free = branch.op in _OPPOSITE and branch.arg in code[end + 1 : end + 2]  # `thread` joins the jumps
        return sum(map(size_of, code[start : end + 1])) - (0 if free else 2)

    options = [(gain(start, end), start, end, other) for start, end, other in _tails(code)]
    saved, start, end, other = max(options, default=(0, 0, 0, 0))
    if saved > 0:
        target, label = code[other], Instruction(Op.LABEL)
        code[start : end + 1] = [Instruction(Op.JUMP, label)]
        code.insert(code.index(target), label)
